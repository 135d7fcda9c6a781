"""Score a kernel by fitting a GP with it."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from gpsmith._gp.data import fitted_noise, sample_rows
from gpsmith._gp.fitting.fit import bic_score, fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Fit
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._gp.fitting.sites import fit_problem, settle_sites
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.protocol import Observed
from gpsmith._gp.linalg import FitError
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel, is_flat, length
from gpsmith._runtime.arrays import Floats
from gpsmith._search.grammar import Grammar
from gpsmith._search.trials import Job, Outcome

CRITERIA = ("auto", "bic", "holdout")

_FACTOR_PENALTY = 1.0  # minus the log prior of an expression, per factor
_FLAT_ODDS = 2.0  # for "no structure", which faces the luckiest of all the other candidates
# Times √rows, as the evidence's scatter is: a gain that is not worth another step. With Newton's
# short last step, it took a third off the time on eight tables, and added 0.6% to their error.
_TOLERANCE = 0.005
_DENSE_ROWS = 1000
_TABLE_STEPS = 12  # a fit that needs more is creeping along a ridge
_MAP_STEPS = 8  # each costs twice the usual; a map's edits go on from where it stopped
_STOP_MARGIN = 2.0  # a fit that can come this near its parent's evidence is worth finishing
_PARENT_SWEEPS, _KEPT_PARENTS = 6, 50


@dataclass(frozen=True)
class GPScorer:
    """Scores are log probabilities of the standardised target.

    "auto" is the evidence with a penalty per factor, "bic" is −BIC/2, and "holdout" is the density
    of `held_out`, rows that the problem lacks.
    """

    scores_evidence = True

    problem: Problem
    grammar: Grammar
    geometry: Geometry
    criterion: str = "auto"
    held_out: Observed | None = None
    _parents: dict[Kernel, Problem] = field(default_factory=dict, repr=False, compare=False)

    def __call__(self, job: Job) -> Outcome:
        cov = self.grammar.bind(job.kernel)
        parent, bar, problem = None, -math.inf, self.problem
        if job.parent is not None:
            inherited = job.parent.outcome
            parent = Parent(self.grammar.bind(job.parent.kernel), np.array(inherited.theta))
            problem = self._sites_of(parent)
            if job.may_stop and self.follows_evidence and inherited.evidence is not None:
                bar = inherited.evidence - _STOP_MARGIN
        tolerance = _TOLERANCE * math.sqrt(len(problem.observed.y))
        effort = Effort(tolerance=tolerance, bar=bar, deadline=job.deadline)
        if self.grammar.maps_and_ties:
            effort = effort._replace(max_iter=_TABLE_STEPS)
        if any(parameter.role == "mixing" for parameter in cov.parameters):
            effort = effort._replace(max_iter=_MAP_STEPS)
        if self.problem.inference.suits(cov) or len(self.problem.observed.y) <= _DENSE_ROWS:
            found, problem = fit_problem(
                problem, cov, self.geometry, effort, parent=parent, seed=job.seed
            )
        else:
            found = self._fit_on_some(cov, effort, parent, job.seed)
        return self._outcome(problem, cov, found)

    def rate(self, kernel: Kernel, theta: Floats) -> Outcome:
        """Score a kernel that was fitted elsewhere, at its own hyperparameters."""
        cov = self.grammar.bind(kernel)
        prior = make_prior(cov, self.geometry)
        start, effort = Parent(cov, prior.clip(theta)), Effort(max_iter=0)
        try:
            found, problem = fit_problem(
                self.problem, cov, self.geometry, effort, parent=start, prior=prior
            )
        except FitError:
            return Outcome(-math.inf)
        return self._outcome(problem, cov, found)

    def _outcome(self, problem: Problem, cov: Covariance, found: Fit) -> Outcome:
        score, theta = float(self.score(problem, cov, found)), tuple(found.theta.tolist())
        return Outcome(
            score, theta, float(found.log_evidence), "ok" if found.finished else "stopped"
        )

    def _fit_on_some(
        self, cov: Covariance, effort: Effort, parent: Parent | None, seed: int
    ) -> Fit:
        """Fit a kernel that is slow on all the rows on a sample, and then score it on them all."""
        whole = self.problem.inference
        part, rest = Exact(whole.data.take(sample_rows(len(whole.data.y), _DENSE_ROWS))), None
        if parent is not None and effort.bar > -math.inf:
            rest = whole.value(*parent) - part.value(*parent)
            effort = effort._replace(bar=effort.bar - rest)
        found = fit(part, cov, self.geometry, effort, parent=parent, seed=seed)
        if rest is None or found.log_evidence > effort.bar:
            rest = whole.value(cov, found.theta) - found.log_likelihood
        return found.shifted(rest)

    def _sites_of(self, parent: Parent) -> Problem:
        """They are worked out from the parent's parameters, so no file or worker must hold them."""
        if (problem := self._parents.get(parent.cov.kernel)) is None:
            if len(self._parents) >= _KEPT_PARENTS:
                self._parents.clear()
            problem = settle_sites(self.problem, *parent, learn=True, sweeps=_PARENT_SWEEPS)
            self._parents[parent.cov.kernel] = problem
        return problem

    @property
    def target(self) -> Floats:
        return self.problem.inference.data.y

    def residuals(self, cov: Covariance, theta: Floats) -> Floats:
        """These are of the first function, on the sites that the search starts from."""
        data, z = self.problem.inference.data, np.zeros(len(self.target))
        with suppress(FitError), np.errstate(all="ignore"):
            rows, mean, variance, *_ = self.problem.inference.condition(cov, theta).left_out()
            noise = data.noise(fitted_noise(cov, theta, data.X))[rows]
            z[rows] = (data.y[rows] - mean) / np.sqrt(variance + noise)
        return np.nan_to_num(z, posinf=0.0, neginf=0.0)

    @property
    def follows_evidence(self) -> bool:
        """Whether a fit that falls short in evidence will also score badly."""
        return self.held_out is None

    def score(self, problem: Problem, cov: Covariance, found: Fit) -> float:
        if self.criterion == "bic":
            return bic_score(found.log_likelihood, cov, len(problem.observed.y))
        if self.held_out is None:
            penalty = _FACTOR_PENALTY * length(cov.kernel) - _FLAT_ODDS * is_flat(cov.kernel)
            return found.log_evidence - penalty - self.grammar.column_penalty(cov.kernel)
        known = np.arange(len(problem.observed.y))
        latent = problem.forecast(cov, found.theta, known, self.held_out.X)
        return problem.likelihood.tilt(self.held_out, latent).log_probability.sum()
