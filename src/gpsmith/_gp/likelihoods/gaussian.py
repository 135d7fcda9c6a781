"""Gaussian noise on the warped target."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gpsmith._gp.likelihoods.distributions import ALL, Distribution, Rows
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


def log_normal(residual: Floats, variance: Floats) -> Floats:
    return -0.5 * (residual**2 / variance + np.log(2 * math.pi * variance))


class WarpedNormal(Distribution):
    """A normal variable, unwarped and then held within the warping's limits."""

    def __init__(self, warping: Warping, centre: Floats, variance: Floats):
        self.warping, self.centre, self.sd = warping, centre, np.sqrt(variance)
        low, self.high = warping.limits(centre)
        self.low = np.broadcast_to(low, centre.shape)

    def _values(self) -> tuple[Floats, Floats]:
        """Return a quadrature's values, as (nodes, rows), and its weights."""
        z = self.centre + self.sd * _NODES[:, None]
        return self.warping.restore(z, self.centre), _WEIGHTS / _WEIGHTS.sum()

    def mean(self) -> Floats:
        if self.warping.transform is not None:
            values, weights = self._values()
            return np.clip(weights @ values, self.low, self.high)
        # The fit knows nothing of the floor, so its own mean is the one without a bias.
        return self.warping.restore(self.centre)

    def variance(self) -> Floats:
        if self.warping.transform is None:
            return (self.warping.scale * self.sd) ** 2
        values, weights = self._values()
        return weights @ (values - weights @ values) ** 2

    def log_density(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            jacobian = np.log(self.warping.slope(y))
        logs = self._log_density(self.warping.locate(y) - self.centre) + jacobian
        return np.where(self.warping.takes(y), logs, -np.inf)

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        inside = self._cdf(self.warping.locate(y) - self.centre[rows], rows)
        return np.where(y < self.low[rows], 0.0, np.where(y >= self.high, 1.0, inside))

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        quantile = self.warping.restore(self.centre + ndtri(p) * self.sd, self.centre)
        return quantile, quantile

    def _log_density(self, residual: Floats) -> Floats:
        return log_normal(residual, self.sd**2)

    def _cdf(self, residual: Floats, rows: Rows) -> Floats:
        return ndtr(residual / self.sd[rows])


@dataclass(frozen=True)
class Gaussian(Likelihood):
    name = "gaussian"

    def predictive(self, latent: Latent) -> Distribution:
        return WarpedNormal(self.warping, latent.mean[0], latent.variance[0] + latent.noise)

    def draw(self, f: Floats, latent: Latent, rng: np.random.Generator) -> Floats:
        return self.warping.restore(rng.normal(f, np.sqrt(latent.noise)), latent.mean[0])

    def describe(self) -> str:
        return "Gaussian noise"

    def needs_refining(self, y: Floats) -> bool:
        return False

    def log_probabilities(self, observed: Observed, latent: Latent) -> Floats:
        [data] = self.first_sites(observed)
        return log_normal(data.y - latent.mean[0], latent.variance[0] + data.noise(latent.noise))
