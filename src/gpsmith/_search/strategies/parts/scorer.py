"""Score a sum of parts by its evidence, under the parts' own priors."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.inference.windowed import thinning
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.problem import Problem
from gpsmith._model.gp import GP
from gpsmith._model.problems import pose, scaled
from gpsmith._model.spec import Spec
from gpsmith._runtime.arrays import Ints
from gpsmith._search.rows import is_toeplitz, on_rows
from gpsmith._search.trials import Job, Outcome, Status

_TOEPLITZ_ROWS = 10_000  # the latest, on which hyperparameters are fitted: over a year of hours
DENSE_ROWS = 700  # likewise where the times are uneven, thinned towards the past
SITE_ROWS = 400  # and where each fit takes several turns


class _Setting(NamedTuple):
    """What the fits under one likelihood share."""

    dataset: Dataset
    rows: Ints | None
    problem: Problem
    geometry: Geometry
    log_jacobian: float


class PartsScorer:
    """A score is the log evidence in the user's units, less the parts' penalties.

    The fits are kept in `members`, where the strategy reads their residuals.
    """

    def __init__(self, dataset: Dataset, max_steps: int, tolerance: float):
        """`tolerance`, times √rows as the likelihood's scatter is, is not worth another step."""
        self._dataset = dataset
        self._pains = max_steps, tolerance
        self._effort = Effort(max_steps, tolerance * math.sqrt(len(dataset.rows)))
        self._settings: dict[tuple[Likelihood, tuple[int, ...]], _Setting] = {}
        self.members: dict[Spec, GP] = {}
        self._status: dict[Spec, Status] = {}

    def on(self, dataset: Dataset) -> Self:
        """Return a scorer of other rows that takes the same pains."""
        return type(self)(dataset, *self._pains)

    def __call__(self, job: Job) -> Outcome:
        spec, parent = job.spec, job.parent
        assert isinstance(spec, Spec)
        threshold = parent.score if parent and job.may_stop else -math.inf
        self.fit(spec, parent and parent.spec, job.deadline, threshold)  # type: ignore[arg-type]
        return self.outcome(spec)

    def outcome(self, spec: Spec) -> Outcome:
        member = self.members[spec]
        evidence, theta = float(member.log_evidence), tuple(member.theta.tolist())
        return Outcome(evidence + float(self._offset(spec)), theta, evidence, self._status[spec])

    def fit(
        self,
        spec: Spec,
        start: Spec | None,
        deadline: float,
        threshold: float = -math.inf,
        before: GP | None = None,
    ) -> GP:
        """Fit from the values of `start`'s parts, and give up if `threshold` is out of reach.

        `before` is the fit of `start`, if that was to other rows.
        """
        if spec in self.members:
            return self.members[spec]
        dataset, rows, problem, geometry, _ = self._setting(spec)
        cov = dataset.bind(spec.kernel)
        prior = spec.prior(cov, problem.likelihood)
        theta = prior.centre.copy()
        if start is not None and type(start.likelihood) is type(spec.likelihood):
            is_alike = before is None and self._setting(start) is self._setting(spec)
            before = before or self.members[start]
            places, sources = spec.places(cov), start.places(before.cov)
            for name in places.keys() & sources.keys():
                theta[places[name]] = before.theta[sources[name]]
            if is_alike:
                problem = before.problem  # with its sites
        effort = self._effort._replace(bar=threshold - self._offset(spec), deadline=deadline)
        parent = Parent(cov, prior.clip(theta))
        fit, problem = fit_problem(problem, cov, geometry, effort, parent=parent, prior=prior)
        self._status[spec] = "ok" if fit.finished else "stopped"
        self.members[spec] = GP.of(
            dataset,
            cov,
            fit.theta,
            problem,
            names=spec.names,
            rows=rows,
            log_evidence=fit.log_evidence,
        )
        return self.members[spec]

    def _offset(self, spec: Spec) -> float:
        return self._setting(spec).log_jacobian - sum(part.penalty for part in spec.parts)

    def _setting(self, spec: Spec) -> _Setting:
        key = spec.likelihood, spec.outliers
        if key not in self._settings:
            dataset = self._dataset
            if spec.outliers:
                dataset = replace(dataset, outliers=spec.outliers)
            whole, n = pose(dataset, scaled(spec.likelihood, dataset)), len(dataset.rows)
            rows = np.arange(n)[-_TOEPLITZ_ROWS:]
            if not is_toeplitz(whole):
                rows = n - thinning(n, SITE_ROWS if whole.needs_refining else DENSE_ROWS)[::-1]
            problem = on_rows(whole, rows)
            self._settings[key] = _Setting(
                dataset,
                rows if len(rows) < n else None,
                problem,
                Geometry(problem.observed.X),
                problem.likelihood.log_jacobian(problem.observed.y),
            )
        return self._settings[key]
