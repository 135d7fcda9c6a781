"""A fitted GP on the user's own columns: the function, without a model of the noise."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.data import NOISE, fitted_noise, join, sample_rows, split
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.refit import refitted
from gpsmith._gp.fitting.sites import settle_sites
from gpsmith._gp.inference.groups import groups_left_out
from gpsmith._gp.inference.protocol import Effort, Inference, Posterior
from gpsmith._gp.inference.rolling import forecast_rolling
from gpsmith._gp.inference.toeplitz import Toeplitz
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.indicators import Indicators
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._gp.problem import LEFT_OUT_ROWS, Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._model.problems import PILOT_ROWS, geometry_of, pose, scaled
from gpsmith._model.validation import LeadByLead, RollingOrigins
from gpsmith._runtime.arrays import Floats, Ints

FAR = 25.0  # times the usual noise variance: a row that is some ten scales of Student's t away

_RUN = 3  # far rows in a row; Cauchy's tails give as many about 1 time in 1,500


@dataclass(frozen=True, eq=False)
class GP:
    """Its posteriors are computed when first needed."""

    dataset: Dataset = field(repr=False)
    cov: Covariance = field(repr=False)
    kernel_theta: Floats
    problem: Problem = field(repr=False)
    names: tuple[str, ...] = ()  # of its terms, if it is a sum of parts
    rows: Ints | None = field(default=None, repr=False)  # of `problem`, if it lacks some in use
    log_evidence: float = math.nan  # of the standardised target, where a fit gave it

    @classmethod
    def of(
        cls, dataset: Dataset, cov: Covariance, theta: Floats, problem: Problem, **others: Any
    ) -> Self:
        """Share a fit's theta out between the kernel and the likelihood."""
        likelihood = replace(problem.likelihood, log_noise_variance=float(theta[NOISE]))
        problem = replace(problem, likelihood=likelihood)
        return cls(dataset, cov, split(theta)[0], problem, **others)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the posteriors, whose size is the square of the rows'."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def kernel(self) -> Kernel:
        return self.cov.kernel

    @property
    def likelihood(self) -> Likelihood:
        return self.problem.likelihood

    @property
    def warping(self) -> Warping:
        return self.likelihood.warping

    @property
    def inference(self) -> Inference:
        return self.problem.inference

    @property
    def n_rows(self) -> int:
        return len(self.problem.observed.y)

    @cached_property
    def theta(self) -> Floats:
        """The hyperparameters as inference takes them."""
        return join(self.kernel_theta, self.likelihood.log_noise_variance)

    @cached_property
    def posteriors(self) -> list[Posterior]:
        return self.problem.condition(self.cov, self.theta)

    @property
    def posterior(self) -> Posterior:
        """That of the first latent function, which is the only one but for several classes."""
        return self.posteriors[0]

    @property
    def target_log_evidence(self) -> float:
        """The log evidence in the user's units, by which warpings can be compared."""
        observed = self.problem.observed
        return self.log_evidence + self.likelihood.log_jacobian(observed.y, observed.weights)

    def periods(self) -> list[float]:
        """Return the period of each PER, in its column's own unit."""
        pairs = zip(self.cov.parameters, self.kernel_theta, strict=True)
        inputs = self.dataset.inputs
        return [math.exp(v) * inputs[p.column].scale for p, v in pairs if p.role == "period"]

    def noise(self, X: Floats) -> Floats:
        """Return the variance of the Gaussian noise at each row."""
        return fitted_noise(self.cov, self.theta, X)

    def latent(self, X: Floats, *, variance: bool = True) -> Latent:
        own = len(self.posteriors) if self.problem.needs_refining else 1  # else they share it
        parts = [p.predict(X, variance=variance and k < own) for k, p in enumerate(self.posteriors)]
        mean, spread = np.array(parts).transpose(1, 0, 2)
        return Latent(mean, spread[np.arange(len(parts)) % own], self.noise(X))

    def calibrated(self, left_out: tuple[Ints, Latent] | None = None) -> Self:
        """Learn how a classifier's functions give probabilities, and keep the factorisations."""
        if not isinstance(self.likelihood, Indicators):
            return self
        rows, latent = left_out if left_out and not self.dataset.groups else self.unseen
        likelihood = self.likelihood.learnt(self.problem.observed.take(rows), latent)
        gp = replace(self, problem=replace(self.problem, likelihood=likelihood))
        kept = {"posteriors", "left_out", "unseen"} & vars(self).keys()
        vars(gp).update({name: vars(self)[name] for name in kept})
        return gp

    @cached_property
    def left_out(self) -> tuple[Ints, Latent]:
        """Some of its rows, the same for every kernel, and the function at each from the others."""
        return self.problem.left_out(self.cov, self.theta, self.posteriors)

    @cached_property
    def unseen(self) -> tuple[Ints, Latent]:
        """As `left_out`, but each row is predicted without its whole group, if it has one."""
        if self.dataset.groups is None:
            return self.left_out
        groups = self.dataset.groups.codes[
            self.dataset.rows[self.among_used(np.arange(self.n_rows))]
        ]
        rows, moments = groups_left_out(
            self.problem.engines, self.posteriors, groups, LEFT_OUT_ROWS
        )
        return rows, Latent(moments[0], moments[1], self.noise(self.problem.observed.X[rows]))

    def among_used(self, own: Ints) -> Ints:
        """Return the places of some of its rows in the data set's `observed`."""
        return own if self.rows is None else self.rows[own]

    @cached_property
    def known_noise(self) -> Floats:
        """The user's known variances, on the function's scale."""
        y, noise = self.problem.observed.y, self.problem.observed.noise
        if noise is None or not self.likelihood.fits_noise:
            return np.zeros(len(y))
        return noise * self.warping.slope(self.warping.within_reach(y)) ** 2

    def forecast_rolling(
        self, validation: RollingOrigins | LeadByLead
    ) -> tuple[Ints, Floats, Latent, Floats]:
        """Return each forecast's row in the data set, its inputs, the function and known noise."""
        dataset, data, known = self.dataset, self.inference.data, self.known_noise
        is_used = np.ones(len(known), dtype=bool)
        if dataset.outliers:
            dataset = replace(dataset, outliers=())
            is_used = ~np.isin(dataset.rows, self.dataset.outliers)
            nearest = np.maximum(np.cumsum(is_used) - 1, 0)
            data, known = data.take(nearest)._replace(X=dataset.observed.X), known[nearest]
        rows, leads = validation.forecasts
        time = self.inference.time if isinstance(self.inference, Toeplitz) else None
        mean, variance = forecast_rolling(data, is_used, self.cov, self.theta, rows, leads, time)
        latent = Latent(mean[None], variance[None], self.noise(data.X[rows]))
        return dataset.rows[rows], data.X[rows], latent, known[rows]

    def conditioned(
        self, dataset: Dataset, n_inducing: Any = "auto", factors: Floats | None = None
    ) -> Self:
        """Return the same GP on other rows, each with one of `factors` on its noise.

        A negative value lifts a floor at 0, and shows that the target was no count.
        """
        likelihood, cov = self.likelihood, self.cov
        if dataset.schema.inputs != self.dataset.inputs:
            cov = dataset.bind(self.kernel)
        if np.nanmin(dataset.y) < 0 and not likelihood.fits_noise:
            problem = pose(dataset, scaled(Gaussian(), dataset), n_inducing, cov)
            geometry = geometry_of(dataset, problem, sample_rows(len(dataset.rows), PILOT_ROWS))
            start = self.of(dataset, cov, self.theta, problem, names=self.names)
            return start.refitted(geometry, Effort())
        if np.nanmin(dataset.y) < 0:
            warping = replace(self.warping, floor=False, soft_floor=False)
            likelihood = replace(likelihood, warping=warping)
        kept = "" if self.inference.is_exact else self.inference.name
        problem = pose(dataset, likelihood, n_inducing, cov, kept=kept, factors=factors)
        problem = replace(problem, inference=problem.inference.settled(cov, self.theta))
        problem = settle_sites(problem, cov, self.theta)
        if dataset.schema.axis is not None:
            problem = _with_latest_run(problem)
        return replace(self, dataset=dataset, cov=cov, problem=problem, rows=None).calibrated()

    def refitted(self, geometry: Geometry, effort: Effort) -> Self:
        """Climb on from these hyperparameters, on as many of its rows as help."""
        theta, problem = refitted(self.problem, self.cov, self.theta, geometry, effort)
        return self.of(self.dataset, self.cov, theta, problem, names=self.names, rows=self.rows)

    def by_method(self, inference: Inference) -> Self:
        problem = replace(self.problem, inference=inference.on(self.inference.data))
        return replace(self, problem=problem)


def _with_latest_run(problem: Problem) -> Problem:
    """Give full weight to far rows that end a series, if they are too many in a row for chance.

    Heavy tails would set them all aside, as the hyperparameters are not fitted again.
    """
    data, excess = problem.sites[0], problem.excess_noise
    start = np.flatnonzero(excess <= FAR).max(initial=-1) + 1
    if data.noise_factor is None or len(data.y) - start < _RUN:
        return problem
    factor = data.noise_factor / np.where(np.arange(len(data.y)) < start, 1.0, excess)
    return problem.with_sites((data._replace(noise_factor=factor),))
