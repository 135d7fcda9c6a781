"""Classes, by the probit: each has a function, and the largest wins after unit normal noise.

Two classes need only one function, their difference. The target holds the classes' positions.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from gpsmith._gp.likelihoods.distributions import ALL, Distribution, Rows
from gpsmith._gp.likelihoods.gaussian import log_normal
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed, Sites, Tilt
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats

# Probits per unit of the function. The prior's usual variance of 0.2 then gives chances from about
# 10% to 90%, and the unit noise is about what the priors expect of a regression's.
_SCALE = 3.0
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_NODES, _LOG_WEIGHTS = _NODES[:, None], np.log(_WEIGHTS / _WEIGHTS.sum())[:, None]


@dataclass(frozen=True)
class Chances(Distribution):
    """Its mean is that of the classes' indicators, which is their probabilities."""

    probabilities: Floats  # (rows, classes)
    is_discrete = True

    def mean(self) -> Floats:
        return self.probabilities

    def variance(self) -> Floats:
        return self.probabilities * (1 - self.probabilities)

    def log_density(self, y: Floats) -> Floats:
        return np.log(self.probabilities[np.arange(len(y)), y.astype(int)] + 1e-300)

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        reached = np.arange(self.probabilities.shape[1]) <= y[:, None]
        return (self.probabilities[rows] * reached).sum(axis=1)

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        n, count = self.probabilities.shape
        return np.zeros(n), np.full(n, count - 1.0)


def _contest(mean: Floats, sd: Floats, winner: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """Integrate over the winner's value. Return z and ln Φ(z) of each rival, and the log terms."""
    rows = np.arange(len(winner))
    values = mean[winner, rows] + sd[winner, rows] * _NODES
    z = (values - mean[:, None]) / sd[:, None]  # (classes, nodes, rows)
    logs = log_ndtr(z)
    logs[winner, :, rows] = 0.0
    return z, logs, _LOG_WEIGHTS + logs.sum(axis=0)


@dataclass(frozen=True)
class Classes(Likelihood):
    name = "class"
    fits_noise = is_symmetric = False
    fixes_noise = True

    offsets: tuple[float, ...] = (0.0,)  # each function's probit far from the data

    @property
    def n_classes(self) -> int:
        return max(len(self.offsets), 2)

    def _probits(self, latent: Latent) -> tuple[Floats, Floats]:
        scale = self.warping.scale
        mean = np.array(self.offsets)[:, None] + scale * latent.mean
        return mean, np.sqrt(1 + scale**2 * latent.variance)

    def predictive(self, latent: Latent) -> Distribution:
        mean, sd = self._probits(latent)
        if len(mean) == 1:
            return Chances(ndtr(np.outer(mean / sd, [-1, 1])))
        winners = (np.full(mean.shape[1], k) for k in range(len(mean)))
        chances = np.array([np.exp(_contest(mean, sd, k)[2]).sum(axis=0) for k in winners])
        return Chances((chances / chances.sum(axis=0)).T)

    def chance(self, function: int, z: Floats) -> Floats:
        """Return roughly the chance of one function's class, where that function is z."""
        return ndtr(self.offsets[function] + self.warping.scale * z)

    def describe(self) -> str:
        return "classes (the probit)"

    def scaled_to(self, y: Floats) -> Self:
        offsets = ndtri(np.bincount(y.astype(int)) / len(y))
        offsets = offsets[1:] if len(offsets) == 2 else offsets
        noise = -2 * math.log(_SCALE)
        return type(self)(Warping(scale=_SCALE), noise, tuple(offsets.tolist()))

    def learnt(self, observed: Observed, cavity: Latent) -> Self:
        """Take a Newton step on the offsets, as the spread of the functions dilutes them."""
        tilt = self.tilt(observed, cavity)
        precision = 1 / (tilt.variance + cavity.variance)
        slope = ((tilt.target - cavity.mean) * precision).sum(axis=1)
        step = np.clip(self.warping.scale * slope / (precision.sum(axis=1) + 1), -1, 1)
        return replace(self, offsets=tuple((self.offsets + step / 2).tolist()))

    def first_sites(self, observed: Observed) -> Sites:
        shape = len(self.offsets), len(observed.y)
        if not np.isin(observed.y, range(self.n_classes)).all():
            raise ValueError("The target holds a class that the model lacks.")
        noise = np.full(shape[1], self.noise_variance)
        tilt = self.tilt(observed, Latent(np.zeros(shape), np.tile(noise, (shape[0], 1)), noise))
        return self.sites(observed, tilt.target, tilt.variance, noise)

    def tilt(self, observed: Observed, cavity: Latent) -> Tilt:
        (mean, sd), y = self._probits(cavity), observed.y.astype(int)
        if len(mean) == 1:
            z = (2 * y - 1) * mean / sd
            log_probability = log_ndtr(z[0])
            ratio = np.exp(log_normal(z, 1.0) - log_probability)
            first, second = (2 * y - 1) * ratio, -ratio * (z + ratio)
        else:
            z, logs, terms = _contest(mean, sd, y)
            log_probability, rows = logsumexp(terms, axis=0), np.arange(len(y))
            weights = np.exp(terms - log_probability)
            ratios = weights * np.exp(log_normal(z, 1.0) - logs)
            first, second = -ratios.sum(axis=1), -(z * ratios).sum(axis=1)
            first[y, rows] = (weights * _NODES).sum(axis=0)
            second[y, rows] = (weights * _NODES**2).sum(axis=0) - 1
            second -= first**2
        unit = self.warping.scale / sd
        return Tilt.of(log_probability, unit * first, unit**2 * second, cavity)

    def check(self) -> None:
        if not (
            isinstance(self.offsets, tuple) and self.offsets and np.max(np.abs(self.offsets)) < 1e3
        ):
            raise ValueError("The offsets of its classes are out of range.")
