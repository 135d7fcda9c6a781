"""Counts: a negative binomial whose log mean is the function. Poisson is its limit.

With mean μ and size r, the variance is μ + μ²/r.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betainc, betaln, expit, logsumexp

from gpsmith._gp.data import Data
from gpsmith._gp.likelihoods.distributions import ALL, Distribution, Rows
from gpsmith._gp.likelihoods.gaussian import log_normal
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed, Sites, Tilt, climb
from gpsmith._runtime.arrays import Floats

_LEAST_SIZE, _MOST_SIZE = 0.02, 1e6
_LOG_RATES = -40.0, 34.0  # beyond the upper one, floats skip whole numbers
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_NODES, _WEIGHTS = _NODES[:, None], _WEIGHTS / _WEIGHTS.sum()
# Of the function's variance, this share widens each node's own distribution until its neighbours
# overlap, but only up to the variance at which a gamma still passes for a lognormal.
_SMOOTHED_SHARE, _MOST_SMOOTHED = 0.2, 0.2


def _log_pmf(y: Floats, log_mean: Floats, size: Floats | float) -> Floats:
    odds = log_mean - np.log(size)
    ways = -betaln(size, y + 1) - np.log(size + y)
    return ways + y * odds - (size + y) * np.logaddexp(0.0, odds)


def _cdf(y: Floats | float, p: Floats, size: Floats | float) -> Floats:
    """p is r/(r + μ)."""
    return np.where(np.less(y, 0), 0.0, betainc(size, np.floor(np.maximum(y, 0.0)) + 1, p))


class Counts(Distribution):
    """A negative binomial with a normal log mean, by quadrature, and held within bounds."""

    is_discrete = True

    def __init__(self, mean: Floats, variance: Floats, size: float, bounds: tuple[float, float]):
        smoothed = np.minimum(_SMOOTHED_SHARE * variance, _MOST_SMOOTHED)
        logs = mean + smoothed / 2 + np.sqrt(variance - smoothed) * _NODES
        self.rates, self.size = (
            np.exp(np.clip(logs, *_LOG_RATES)),
            1 / np.expm1(smoothed + math.log1p(1 / size)),
        )
        self.p, (self.low, self.high) = self.size / (self.size + self.rates), bounds

    def _moments(self, cap: float) -> Floats:
        """Return E min(Y, cap) and E min(Y, cap)², by shifting the size."""
        r, first = self.size, self.rates
        second, rest = first**2 * (1 + 1 / r), np.zeros((2, 1, 1))
        if cap == 0:
            return np.zeros((2, 1))
        if math.isfinite(cap):
            first, second = (
                first * _cdf(cap - 2, self.p, r + 1),
                second * _cdf(cap - 3, self.p, r + 2),
            )
            rest = np.multiply.outer([cap, cap**2], 1 - _cdf(cap - 1, self.p, r))
        return _WEIGHTS @ (np.array([first, first + second]) + rest)

    def _held(self) -> Floats:
        return self._moments(self.high) - self._moments(self.low) + [[self.low], [self.low**2]]

    def mean(self) -> Floats:
        return np.clip(self._held()[0], self.low, self.high)

    def variance(self) -> Floats:
        first, second = self._held()
        return np.maximum(second - first**2, 0.0)

    def log_density(self, y: Floats) -> Floats:
        logs = _log_pmf(np.maximum(y, 0), np.log(self.rates), self.size)
        logs = logsumexp(logs, axis=0, b=_WEIGHTS[:, None])
        if (on_edge := (y >= self.high) | ((y <= self.low) & (y != 0))).any():
            with np.errstate(divide="ignore"):
                logs = np.where(on_edge, np.log(self.cdf(y) - self.cdf(y - 1)), logs)
        return logs

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        inside = _WEIGHTS @ _cdf(y, self.p[:, rows], self.size[rows])
        return np.where(y < self.low, 0.0, np.where(y >= self.high, 1.0, inside))

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        """Cantelli's inequality."""
        mean, sd = self.mean(), np.sqrt(self.variance())
        ends = (
            np.floor(mean - sd * math.sqrt((1 - p) / p)),
            np.ceil(mean + sd * math.sqrt(p / (1 - p))),
        )
        return np.clip(ends[0], self.low, self.high), np.clip(ends[1], self.low, self.high)


@dataclass(frozen=True)
class Count(Likelihood):
    """The warping is the logarithm, and serves as the link from the function to the mean."""

    name = "count"
    fits_noise = is_symmetric = False
    fixes_noise = True

    size: float = 10.0

    @property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.warping.bounds
        return float(np.ceil(max(low, 0.0))), float(np.floor(high))

    def predictive(self, latent: Latent) -> Distribution:
        centre, scale = self.warping.centre, self.warping.scale
        mean, variance = centre + scale * latent.mean[0], scale**2 * latent.variance[0]
        return Counts(mean, variance, self.size, self._bounds)

    def draw(self, f: Floats, latent: Latent, rng: np.random.Generator) -> Floats:
        rates = np.exp(np.clip(self.warping.centre + self.warping.scale * f, *_LOG_RATES))
        counts = rng.poisson(rng.gamma(self.size, rates / self.size))
        return np.clip(counts.astype(float), *self._bounds)

    def describe(self) -> str:
        return "counts (a negative binomial, with Poisson as its limit)"

    def scatter(self, size: str) -> str:
        level = math.exp(self.warping.centre)
        ratio = math.sqrt(1 + level / self.size)
        spread = "as counts do by chance (Poisson)"
        if ratio >= 1.1:
            spread = f"{ratio:.1f} times as much as counts do by chance (negative binomial)"
        usual, sd = f"{level:,.{2 if level < 1 else 0}f}", float(f"{ratio * math.sqrt(level):.2g}")
        return f"values near {usual} scatter by about ±{sd:,g}, {spread}"

    def scaled_to(self, y: Floats) -> Self:
        """The Gaussian noise is never added. It is that of a usual row, as a yardstick."""
        level = (y.sum() + 0.5) / len(y)
        scale = max(float(np.log(y + 0.5).std()), 1 / math.sqrt(1 + level))
        warping = replace(self.warping, transform="log", centre=math.log(level), scale=scale)
        noise = (1 / level + 1 / self.size) / scale**2
        return replace(self, warping=warping, log_noise_variance=math.log(noise))

    def recentred(self, observed: Observed, cavity: Latent) -> Self:
        """Far from the data the function is 0, which should be the mean log, not the log mean."""
        scaled = self.scaled_to(observed.y)
        centre = scaled.warping.centre - self.warping.scale**2 * self._variance(cavity) / 2
        return replace(scaled, warping=replace(scaled.warping, centre=centre))

    def _variance(self, cavity: Latent) -> float:
        """Return that of a normal function whose exponential varies as much as the rates do."""
        logs = self.warping.scale * cavity.mean[0]
        rates = np.exp(logs - logs.max())
        return math.log1p(rates.var() / rates.mean() ** 2) / self.warping.scale**2

    def takes(self, y: Floats) -> np.ndarray:
        return y >= 0

    def first_sites(self, observed: Observed) -> Sites:
        y, warping = observed.y, self.warping
        if y.min() < 0:
            raise ValueError(
                f"The target holds {y.min():g}, which is no count. Fit again with "
                "likelihood='gaussian'."
            )
        shift = min(math.exp(warping.centre), 0.5)  # so that a zero lies below the mean
        target = (np.log(y + shift / 2) - warping.centre) / warping.scale
        variance = (1 / (y + shift) + 1 / self.size) / warping.scale**2
        return (Data(observed.X, target, variance, np.zeros(len(y))),)

    def tilt(self, observed: Observed, cavity: Latent) -> Tilt:
        nodes, log_weights, mean, variance = self._quadrature(observed, cavity)
        logs = log_weights + self._log_likelihood(observed.y, nodes, self.size)
        log_probability = logsumexp(logs, axis=0)
        weights, scale = np.exp(logs - log_probability), self.warping.scale
        shift = (weights * (nodes - mean)).sum(axis=0)
        spread = (weights * (nodes - mean - shift) ** 2).sum(axis=0)
        first, second = scale * shift / variance, scale**2 * (spread - variance) / variance**2
        return Tilt.of(log_probability, first[None], second[None], cavity)

    def learnt(self, observed: Observed, cavity: Latent) -> Self:
        nodes, log_weights, _, _ = self._quadrature(observed, cavity)

        def objective(log_size: float) -> float:
            logs = log_weights + self._log_likelihood(observed.y, nodes, math.exp(log_size))
            return observed.weights @ logsumexp(logs, axis=0)

        best = climb(objective, *np.log([self.size, _LEAST_SIZE, _MOST_SIZE]))
        return replace(self, size=math.exp(best))

    def _log_likelihood(self, y: Floats, log_rates: Floats, size: float) -> Floats:
        logs, side = _log_pmf(y, log_rates, size), self._side(y)
        if side.any():
            edge, p = side != 0, expit(math.log(size) - log_rates[:, side != 0])
            below = _cdf(y[edge] - (side[edge] > 0), p, size)
            logs[:, edge] = np.log(np.where(side[edge] > 0, 1 - below, below) + 1e-300)
        return logs

    def _side(self, y: Floats) -> Floats:
        low, high = self._bounds
        return (y >= high) * 1.0 - ((y <= low) & (y > 0))

    def _quadrature(self, observed: Observed, cavity: Latent) -> tuple[Floats, ...]:
        """Return log rates around each row's mode and their log weights; then its belief."""
        y, scale = observed.y, self.warping.scale
        mean = self.warping.centre + scale * cavity.mean[0]
        variance = scale**2 * cavity.variance[0] + 1e-8
        if observed.noise is not None:  # to first order, on the log scale
            variance = variance + observed.noise / (y + 0.5) ** 2
        mode, pull = mean, self._side(y) == 0  # a row on a bound takes the belief's own nodes
        for _ in range(30):
            share = expit(mode - math.log(self.size))
            slope = pull * (y - (y + self.size) * share) - (mode - mean) / variance
            precision = pull * (y + self.size) * share * (1 - share) + 1 / variance
            mode = mode + np.clip(slope / precision, -1, 1)
            if (slope**2 / precision).max() < 1e-2:
                break
        nodes = mode + _NODES / np.sqrt(precision)
        ratios = log_normal(nodes - mean, variance) - log_normal(nodes - mode, 1 / precision)
        return nodes, np.log(_WEIGHTS)[:, None] + ratios, mean, variance

    def check(self) -> None:
        if not (isinstance(self.size, float) and _LEAST_SIZE / 2 <= self.size <= 2 * _MOST_SIZE):
            raise ValueError("The spread of its counts is out of range.")
