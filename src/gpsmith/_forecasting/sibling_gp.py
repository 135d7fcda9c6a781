"""A GP for a new series, whose prior is made of its siblings' curves over the same times.

The logarithm f of its mean has the siblings' mean and covariance, plus a level, a random walk and
cycles of its own. Values are negative binomial in some unit: counts, or in the limit of a tiny unit
gamma amounts. The noise and the walk's rate are averaged over a grid, by Laplace's evidence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from gpsmith._runtime.arrays import Floats

# The noise's variance is the siblings' times exp(1.2 z). Among the tuning series of one collection,
# its logarithm has about that standard deviation.
_Z, _NOISE_SPREAD = np.linspace(-3, 3, 13), 1.2
_WALKS = np.array([0.001, 0.01, 0.1, 1.0])  # the variance of a step of the walk, over the noise's
_WALK_PRIOR = np.array([0.25, 0.35, 0.3, 0.1])
_NEWTON_STEPS = 5


class _Posterior(NamedTuple):
    """For each point of the grid: f = prior mean + K[:, past] @ alpha."""

    weights: Floats
    noise: Floats  # the squared coefficient of variation, beyond Poisson's
    walk: Floats
    sites: Floats  # the variance of each row's pseudo-observation
    inverse: Floats  # of K[past, past] + sites
    alpha: Floats


@dataclass(frozen=True, eq=False)
class SiblingGP:
    """The first rows are the past ones, which have `counts`; the others are forecast."""

    counts: Floats
    prior_mean: Floats
    features: Floats  # F, as (rows, features), with the prior covariance F Fᵀ
    steps: Floats  # since the first row
    growth: Floats  # the variance that the siblings' own forecasts gain, at each later row
    noise: float  # the siblings'

    @cached_property
    def _posterior(self) -> _Posterior:
        n, y = len(self.counts), self.counts
        noise = np.repeat(self.noise * np.exp(_NOISE_SPREAD * _Z), len(_WALKS))[:, None]
        walk = noise[:, 0] * np.tile(_WALKS, len(_Z))
        K, centre = self._covariance(slice(n), walk[:, None, None]), self.prior_mean[:n]
        f = np.tile(np.logaddexp(np.log(y + 1e-9), centre) - np.log(2), (len(walk), 1))
        for _ in range(_NEWTON_STEPS):
            mean = np.exp(f)
            sites = noise + 1 / mean
            A = K + sites[..., None] * np.eye(n)
            alpha = np.linalg.solve(A, (f + np.minimum(y / mean - 1, 3) - centre)[..., None])
            f = centre + (K @ alpha)[..., 0]
        alpha, size = alpha[..., 0], 1 / noise
        odds = np.exp(f) / size
        fit = gammaln(y + size) - gammaln(size) - y * np.log1p(1 / odds) - size * np.log1p(odds)
        penalty = (alpha * (f - centre) - np.log(sites)).sum(axis=1) + np.linalg.slogdet(A)[1]
        prior = (np.log(_WALK_PRIOR) - _Z[:, None] ** 2 / 2).ravel()
        weights = softmax(prior + fit.sum(axis=1) - penalty / 2)
        kept = weights > 1e-3
        parts = weights / weights[kept].sum(), noise[:, 0], walk, sites, A, alpha
        found = _Posterior(*(part[kept] for part in parts))
        return found._replace(inverse=np.linalg.inv(found.inverse).astype(np.float64))

    def _covariance(self, rows: slice, walk: Floats | float) -> Floats:
        """Return that between these rows and the past ones."""
        past, F = slice(len(self.counts)), self.features
        return F[rows] @ F[past].T + walk * np.minimum(self.steps[rows, None], self.steps[past])

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and the variance of the later rows' values."""
        later, first, second = slice(len(self.counts), None), 0.0, 0.0
        for weight, noise, walk, _, inverse, alpha in zip(*self._posterior, strict=True):
            K = self._covariance(later, walk)
            known = np.sum(self.features[later] ** 2, axis=1) - np.sum(K @ inverse * K, axis=1)
            mean = np.exp(self.prior_mean[later] + K @ alpha)
            variance = np.minimum(known + walk * self.steps[later] + self.growth, 20)
            first = first + weight * mean
            second = second + weight * (mean + mean**2 * np.exp(variance) * (1 + noise))
        return np.asarray(first), np.maximum(second - np.square(first), 0.0)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw the later rows' values jointly, as (rows, size), by Matheron's rule."""
        n, later, draws = len(self.counts), slice(len(self.counts), None), []
        sizes = rng.multinomial(size, self._posterior.weights)
        for m, _, noise, walk, sites, inverse, alpha in zip(sizes, *self._posterior, strict=True):
            gains = walk * self.steps + np.append(np.zeros(n), self.growth)
            sd = np.sqrt(np.maximum(np.diff(gains, prepend=0.0), 0.0))
            f = np.cumsum(sd[:, None] * rng.standard_normal((len(sd), m)), axis=0)
            f += self.features @ rng.standard_normal((self.features.shape[1], m))
            seen = f[:n] + np.sqrt(sites)[:, None] * rng.standard_normal((n, m))
            K = self._covariance(later, walk)
            known = np.sum(self.features[later] ** 2, axis=1) - np.sum(K @ inverse * K, axis=1)
            # Doubt widens the values and leaves their mean, as a gamma's dispersion does.
            f = f[later] - K @ inverse @ seen - (known + gains[later])[:, None] / 2
            mean = np.exp(f + (self.prior_mean[later] + K @ alpha)[:, None])
            draws.append(rng.poisson(np.minimum(mean * rng.gamma(1 / noise, noise, f.shape), 1e15)))
        return rng.permutation(np.hstack(draws), axis=1).astype(np.float64)
