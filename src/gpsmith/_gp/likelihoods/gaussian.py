"""Gaussian noise on the warped target. A value on a bound stands for any value beyond it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from gpsmith._gp.data import Data
from gpsmith._gp.likelihoods.distributions import ALL, Distribution, Rows
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed, Sites, Tilt
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
# Where a bound puts a kink in the integrand, many even nodes do better than a few of Hermite's.
_EVEN = np.linspace(-6, 6, 121)


def log_normal(residual: Floats, variance: Floats | float) -> Floats:
    return -0.5 * (residual**2 / variance + np.log(2 * math.pi * variance))


class WarpedNormal(Distribution):
    """A normal variable, unwarped and then held within the warping's limits."""

    def __init__(self, warping: Warping, centre: Floats, variance: Floats):
        self.warping, self.centre, self.sd = warping, centre, np.sqrt(variance)
        low, self.high = warping.limits(centre)
        self.low = np.broadcast_to(low, centre.shape)

    def mean(self) -> Floats:
        if self.warping.is_straight:  # the fit knows of no floor, so its own mean has no bias
            return self.warping.restore(self.centre)
        values, weights = self._values()
        return np.clip(weights @ values, self.low, self.high)

    def variance(self) -> Floats:
        if self.warping.is_straight:
            return self.warping.scale**2 * self._spread()
        values, weights = self._values()
        return weights @ (values - weights @ values) ** 2

    def log_density(self, y: Floats) -> Floats:
        residual, side = self.warping.locate(y) - self.centre, self.warping.side(y)
        with np.errstate(all="ignore"):
            logs = self._log_density(residual) + np.log(self.warping.slope(y))
            if side.any():  # the noise is symmetric
                logs = np.where(side, np.log(self._cdf(-side * residual, ALL)), logs)
        return np.where(self.warping.takes(y), logs, -np.inf)

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        inside = self._cdf(self.warping.locate(y) - self.centre[rows], rows)
        return np.where(y < self.low[rows], 0.0, np.where(y >= self.high, 1.0, inside))

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        quantile = self.warping.restore(self.centre + ndtri(p) * self.sd, self.centre)
        return quantile, quantile

    def _values(self) -> tuple[Floats, Floats]:
        """Return a quadrature's values, as (nodes, rows), and its weights."""
        deviations, weights = self._deviations()
        return self.warping.restore(self.centre + deviations, self.centre), weights / weights.sum()

    def _deviations(self) -> tuple[Floats, Floats]:
        if self.warping.has_bounds:
            return self.sd * _EVEN[:, None], np.exp(-0.5 * _EVEN**2)
        return self.sd * _NODES[:, None], _WEIGHTS

    def _spread(self) -> Floats:
        return self.sd**2

    def _log_density(self, residual: Floats) -> Floats:
        return log_normal(residual, self.sd**2)

    def _cdf(self, residual: Floats, rows: Rows) -> Floats:
        return ndtr(residual / self.sd[rows])


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """A subclass may mix several multiples of the noise variance, through `multiples`."""

    name = "gaussian"

    def predictive(self, latent: Latent) -> Distribution:
        return WarpedNormal(self.warping, latent.mean[0], latent.variance[0] + latent.noise)

    def draw(self, f: Floats, latent: Latent, rng: np.random.Generator) -> Floats:
        return self.warping.restore(rng.normal(f, np.sqrt(latent.noise)), latent.mean[0])

    def describe(self) -> str:
        return "Gaussian noise"

    def scatter(self, size: str) -> str:
        return f"single values scatter by about {size} (one standard deviation, Gaussian)"

    def needs_refining(self, y: Floats) -> bool:
        return bool(self.warping.side(y).any())

    def multiples(self, squares: Floats) -> tuple[Floats, Floats]:
        """Return multiples of the noise variance and their log weights, as (multiples, rows).

        `squares` are the residuals that they must account for, in units of that variance.
        """
        return np.ones((1, 1)), np.zeros((1, 1))

    def tilt(self, observed: Observed, cavity: Latent) -> Tilt:
        """A row between the bounds keeps its value, with the noise that gives the right mean."""
        [data], side = Likelihood.first_sites(self, observed), self.warping.side(observed.y)
        mean, variance = cavity.mean[0], cavity.variance[0]
        residual, known = data.y - mean, data.noise(np.zeros(len(mean)))
        fitted = data._replace(known_noise=None).noise(cavity.noise)
        multiples, log_weights = self.multiples(residual**2 / fitted)
        noises = known + multiples * fitted
        totals = variance + noises
        logs = log_weights + log_normal(residual, totals)
        log_probability = logsumexp(logs, axis=0)
        shares = np.exp(logs - log_probability) / totals
        tilt = Tilt(log_probability, data.y[None], ((shares * noises).sum(0) / shares.sum(0))[None])
        if not side.any():
            return tilt
        z = -side * residual / np.sqrt(totals)
        log_probability = logsumexp(log_weights + log_ndtr(z), axis=0)
        slopes = np.exp(log_weights + log_normal(z, 1.0) - log_probability) / np.sqrt(totals)
        first = slopes.sum(axis=0)
        second = -(slopes * z / np.sqrt(totals)).sum(axis=0) - first**2
        beyond = Tilt.of(log_probability, side * first[None], second[None], cavity)
        return Tilt(*(np.where(side, b, a) for a, b in zip(tilt, beyond, strict=True)))

    def sites(self, observed: Observed, target: Floats, variance: Floats, noise: Floats) -> Sites:
        """The fitted noise stays a part of each site's, so that parameter steps can move it."""
        [data], side = Likelihood.first_sites(self, observed), self.warping.side(observed.y)
        known = data.noise(np.zeros(len(noise)))
        least = 1e-3 * (1.0 if data.noise_factor is None else data.noise_factor)
        factor = np.where(side, 1.0, np.maximum((variance[0] - known) / noise, least))
        known = np.where(side, np.maximum(variance[0] - noise, 0.0), known)
        return (Data(data.X, target[0], known, factor),)
