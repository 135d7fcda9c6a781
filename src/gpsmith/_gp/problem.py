"""Observations, their likelihood, and the inference that solves for them through sites."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpsmith._gp.data import Data, fitted_noise
from gpsmith._gp.inference.protocol import Inference, Posterior
from gpsmith._gp.likelihoods.gaussian import log_normal
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed, Sites
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Problem:
    """Several latent functions, as for classes, share one kernel and one method."""

    observed: Observed
    likelihood: Likelihood
    sites: Sites
    inference: Inference  # on the first function's sites

    @property
    def needs_refining(self) -> bool:
        return self.likelihood.needs_refining(self.observed.y)

    @cached_property
    def engines(self) -> list[Inference]:
        return [self.inference, *map(self.inference.on, self.sites[1:])]

    def with_sites(self, sites: Sites) -> Self:
        return replace(self, sites=sites, inference=self.inference.on(sites[0]))

    def take(self, rows: Ints, inference: Inference) -> Self:
        """Return the problem on some rows, for which `inference` was made."""
        sites = (inference.data, *(data.take(rows) for data in self.sites[1:]))
        return replace(self, observed=self.observed.take(rows), sites=sites, inference=inference)

    def condition(self, cov: Covariance, theta: Floats) -> list[Posterior]:
        return [engine.condition(cov, theta) for engine in self.engines]

    def cavity(self, cov: Covariance, theta: Floats) -> Latent:
        """Return the belief about each row from all the others."""
        parts = [engine.condition(cov, theta).left_out() for engine in self.engines]
        mean, variance = (np.array([part[i] for part in parts]) for i in (1, 2))
        return Latent(mean, variance, fitted_noise(cov, theta, self.observed.X))

    def forecast(self, cov: Covariance, theta: Floats, known: Ints, X: Floats) -> Latent:
        """Return the belief at X from the `known` rows alone."""
        parts = np.array([engine.forecast(cov, theta, known, X) for engine in self.engines])
        return Latent(parts[:, 0], parts[:, 1], fitted_noise(cov, theta, X))

    def refined(self, cavity: Latent, *, learn: bool) -> tuple[Self, float, float]:
        """Update every site at once; with `learn`, the likelihood's own parameters too.

        Also returns what the log evidence has over that of the old sites as Gaussian data, and
        the mean squared move of the posterior mean, in posterior standard deviations.
        """
        likelihood = self.likelihood.learnt(self.observed, cavity) if learn else self.likelihood
        sites, log_probabilities = likelihood.refine(self.observed, self.sites, cavity)
        excess, moves = log_probabilities.sum() + likelihood.log_prior(), []
        for old, new, mean, variance in zip(self.sites, sites, *cavity[:2], strict=True):
            excess -= log_normal(old.y - mean, variance + old.noise(cavity.noise)).sum()
            (before, _), (after, spread) = (_pull(d, mean, variance, cavity) for d in (old, new))
            moves.append(np.mean((after - before) ** 2 / (spread + 1e-12)))
        problem = replace(self.with_sites(sites), likelihood=likelihood)
        return problem, float(excess), float(max(moves))


def _pull(site: Data, mean: Floats, variance: Floats, cavity: Latent) -> tuple[Floats, Floats]:
    """Return how far its own site moves the belief about each row, and the variance left."""
    noise = site.noise(cavity.noise)
    share = variance / (variance + noise)
    return share * (site.y - mean), share * noise
