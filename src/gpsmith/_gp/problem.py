"""Observations, their likelihood, and the inference that solves for them through sites."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from gpsmith._gp.data import fitted_noise
from gpsmith._gp.inference.protocol import Inference, Posterior
from gpsmith._gp.inference.stacked import Stacked
from gpsmith._gp.inference.tempered import Tempered
from gpsmith._gp.likelihoods.gaussian import log_normal
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed, Sites, Tilt
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

LEFT_OUT_ROWS = 4000  # where each one costs time
_STEP = 0.8  # all the sites move at once, so whole steps overshoot and may never settle


class Sweep(NamedTuple):
    """How the sites stood before an update."""

    excess: float  # of the log evidence, over that of the sites as Gaussian data
    move: float  # the mean squared change of their pull, in their own standard deviations
    gain: float  # in log evidence that the update promises, if the changes are independent


@dataclass(frozen=True, eq=False)
class Problem:
    """Several latent functions, as for classes, share one kernel and one method."""

    observed: Observed
    likelihood: Likelihood
    sites: Sites
    inference: Inference  # on the first function's sites
    excess: float | None = None  # of the log evidence over that of the sites, as last measured

    @property
    def needs_refining(self) -> bool:
        return self.likelihood.needs_refining(self.observed.y)

    @cached_property
    def engines(self) -> list[Inference]:
        return [self.inference, *map(self.inference.on, self.sites[1:])]

    @property
    def engine(self) -> Inference:
        """What scores the parameters, on the sites of all the functions."""
        engine = self.inference if len(self.sites) == 1 else cast(Inference, Stacked(self.engines))
        power = len(self.sites) * self.observed.lost_weight
        return cast(Inference, Tempered(engine, power)) if power else engine

    @property
    def excess_noise(self) -> Floats:
        """By how much heavy tails have multiplied each row's noise."""
        factor, given = self.sites[0].noise_factor, self.observed.noise_factor
        if factor is None or not self.likelihood.weighs_rows:
            return np.ones(len(self.observed.y))
        return factor if given is None else factor / given

    def with_sites(self, sites: Sites) -> Self:
        return replace(self, sites=sites, inference=self.inference.on(sites[0]))

    def take(self, rows: Ints, inference: Inference) -> Self:
        """Return the problem on some rows, for which `inference` was made."""
        sites = (inference.data, *(data.take(rows) for data in self.sites[1:]))
        return type(self)(self.observed.take(rows), self.likelihood, sites, inference)

    def condition(self, cov: Covariance, theta: Floats) -> list[Posterior]:
        return list(Stacked(self.engines).conditions(cov, theta))

    def cavity(self, cov: Covariance, theta: Floats) -> Latent:
        """Return the belief about each row from all the others."""
        one_at_a_time = Stacked(self.engines).conditions(cov, theta)
        return self.left_out(cov, theta, one_at_a_time, limit=None)[1]

    def left_out(
        self,
        cov: Covariance,
        theta: Floats,
        posteriors: Iterable[Posterior],
        limit: int | None = LEFT_OUT_ROWS,
    ) -> tuple[Ints, Latent]:
        """Return some rows, the same for any kernel, and the belief about each from the others."""
        parts = [posterior.left_out(limit) for posterior in posteriors]
        mean, variance = (np.array([part[i] for part in parts]) for i in (1, 2))
        rows = parts[0].rows
        return rows, Latent(mean, variance, fitted_noise(cov, theta, self.observed.X[rows]))

    def forecast(self, cov: Covariance, theta: Floats, known: Ints, X: Floats) -> Latent:
        """Return the belief at X from the `known` rows alone."""
        parts = np.array([engine.forecast(cov, theta, known, X) for engine in self.engines])
        return Latent(parts[:, 0], parts[:, 1], fitted_noise(cov, theta, X))

    def likelihood_excess(self, cov: Covariance, theta: Floats) -> float:
        """Return what the log likelihood has over that of the sites as Gaussian data."""
        if not self.needs_refining:
            return 0.0
        return (
            self.refined(self.cavity(cov, theta), learn=False)[1].excess
            - self.likelihood.log_prior()
        )

    def refined(
        self, cavity: Latent, *, learn: bool, noise: Floats | None = None
    ) -> tuple[Self, Sweep]:
        """Update every site at once; with `learn`, the likelihood's own parameters too.

        The new sites go with `noise`, if that is to replace the cavity's fitted noise.
        """
        variances = np.array([data.noise(cavity.noise) for data in self.sites])
        cavity = cavity if noise is None else cavity._replace(noise=noise)
        likelihood = self.likelihood.learnt(self.observed, cavity) if learn else self.likelihood
        tilt = likelihood.tilt(self.observed, cavity)
        if self.observed.noise_factor is not None and not likelihood.fits_noise:
            weights = self.observed.weights
            tilt = Tilt(tilt.log_probability * weights, tilt.target, tilt.variance / weights)
        targets = np.array([data.y for data in self.sites])
        as_gaussian = log_normal(targets - cavity.mean, cavity.variance + variances).sum()
        excess = float(tilt.log_probability.sum() + likelihood.log_prior() - as_gaussian)
        before, after = cavity.variance + variances, cavity.variance + tilt.variance
        change = (tilt.target - cavity.mean) / after - (targets - cavity.mean) / before
        moves = change**2 * np.minimum(before, after) + (
            1 - np.minimum(before / after, after / before)
        ) ** 2 * cavity.variance / np.minimum(before, after)
        gain = 0.5 * np.sum(change**2 * cavity.variance * after / tilt.variance)
        if likelihood.fits_noise:  # which the rows' new weights will move
            gain += 0.25 * np.sum(np.log(after / before) ** 2)
        sites = likelihood.sites(self.observed, *_damped(targets, variances, tilt), cavity.noise)
        return replace(self.with_sites(sites), likelihood=likelihood, excess=excess), Sweep(
            excess, float(moves.mean()), float(gain)
        )


def _damped(targets: Floats, variances: Floats, tilt: Tilt) -> tuple[Floats, Floats]:
    """Go part of the way to the new sites, in natural parameters.

    A site that keeps its target moves in its log variance, which may have to grow a millionfold.
    """
    old, new = (1 - _STEP) / variances, _STEP / tilt.variance
    keeps = tilt.target == targets
    target = np.where(keeps, targets, (old * targets + new * tilt.target) / (old + new))
    return target, np.where(keeps, variances ** (1 - _STEP) * tilt.variance**_STEP, 1 / (old + new))
