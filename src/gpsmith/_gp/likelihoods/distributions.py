"""Predictive distributions in the user's units, one for each of some rows, and their mixtures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import logsumexp, ndtr, ndtri

from gpsmith._runtime.arrays import Floats, Ints

Rows = Ints | slice
ALL = slice(None)

# Means, standard deviations and draws cut heavy-tailed noise at this probability on either side.
# Under a logarithm, they would otherwise be infinite.
TAIL = 0.005
_USABLE = 0.001


class Distribution(ABC):
    is_discrete = False  # on the whole numbers

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def variance(self) -> Floats: ...

    @abstractmethod
    def log_density(self, y: Floats) -> Floats:
        """Return the log density, or the log probability of a value that has one."""

    @abstractmethod
    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        """Return P(Y ≤ y), with one y for each of `rows`."""

    @abstractmethod
    def bracket(self, p: float) -> tuple[Floats, Floats]:
        """Return values between which the quantile lies; the quantile twice, if it is known."""

    def components(self) -> list[tuple[float, "Distribution"]]:
        """Return a mixture of roughly normal distributions that stands for this one."""
        return [(1.0, self)]

    def quantile(self, p: float) -> Floats:
        """Return the least y with P(Y ≤ y) ≥ p."""
        return self.quantiles([p])[:, 0]

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Return (rows, levels). All are sought at once, since a search has a large overhead."""
        low, high = (np.concatenate(ends) for ends in zip(*map(self.bracket, levels), strict=True))
        n = len(low) // len(levels)
        p, rows = np.repeat(levels, n), np.flatnonzero(low < high)

        def excess(y: Floats, rows: Ints) -> Floats:
            """Return how far P(Y ≤ y) is above p, relative to the nearer tail."""
            rows = rows.astype(np.int64)
            return (self.cdf(y, rows % n) - p[rows]) / np.minimum(p[rows], 1 - p[rows])

        if self.is_discrete:
            while len(rows):
                middle = np.floor((low[rows] + high[rows]) / 2)
                enough = excess(middle, rows) >= 0
                high[rows[enough]] = middle[enough]
                low[rows[~enough]] = np.maximum(middle + 1, np.nextafter(middle, np.inf))[~enough]
                rows = rows[low[rows] < high[rows]]
            return high.reshape(len(levels), n).T
        # Probability may pile up on either end, where there is then no root to find.
        at_low = excess(low[rows], rows) >= 0
        high[rows[at_low]], rows = low[rows[at_low]], rows[~at_low]
        below = np.nextafter(high, -np.inf)
        rows = rows[excess(below[rows], rows) > 0]
        if len(rows):
            high[rows] = find_root(
                excess, (low[rows], below[rows]), args=(rows,), tolerances={"fatol": 1e-11}
            ).x
        return high.reshape(len(levels), n).T


@dataclass(frozen=True)
class Mixture(Distribution):
    parts: Sequence[Distribution]
    weights: Floats  # which sum to 1

    @classmethod
    def of(cls, parts: Sequence[Distribution], weights: Floats) -> Distribution:
        return parts[0] if len(parts) == 1 else cls(parts, weights / weights.sum())

    def components(self) -> list[tuple[float, Distribution]]:
        pairs = zip(self.weights, self.parts, strict=True)
        return [(weight * own, each) for weight, part in pairs for own, each in part.components()]

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return all(part.is_discrete for part in self.parts)

    def _average(self, values: list[Floats]) -> Floats:
        return np.tensordot(self.weights, values, axes=1)

    def mean(self) -> Floats:
        means = [part.mean() for part in self.parts]
        # Rounding must not carry the average past a bound on which all the parts lie.
        return np.clip(self._average(means), np.min(means, axis=0), np.max(means, axis=0))

    def variance(self) -> Floats:
        means = [part.mean() for part in self.parts]
        mean = self._average(means)
        pairs = zip(self.parts, means, strict=True)
        return self._average([part.variance() + (own - mean) ** 2 for part, own in pairs])

    def log_density(self, y: Floats) -> Floats:
        logs = [part.log_density(y) for part in self.parts]
        return logsumexp(logs, axis=0, b=self.weights[:, None])

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        return self._average([part.cdf(y, rows) for part in self.parts])

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        ends = np.array([part.bracket(p) for part in self.parts])
        return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)


@dataclass(frozen=True)
class RowMixture(Mixture):
    """Each row has weights of its own, so they are (parts, rows)."""

    def _average(self, values: list[Floats]) -> Floats:
        return np.sum(self.weights * values, axis=0)

    def log_density(self, y: Floats) -> Floats:
        return logsumexp([part.log_density(y) for part in self.parts], axis=0, b=self.weights)

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        return np.sum(self.weights[:, rows] * [part.cdf(y, rows) for part in self.parts], axis=0)


@dataclass(frozen=True)
class Monotone(Distribution):
    """A rising function of a standard normal variable, from its values at SCORES."""

    SCORES = np.linspace(-6, 6, 49)

    values: Floats  # (scores, rows)

    def _average(self, values: Floats) -> Floats:
        return np.average(values, axis=0, weights=np.exp(-0.5 * self.SCORES**2))

    def mean(self) -> Floats:
        return self._average(self.values)

    def variance(self) -> Floats:
        return self._average((self.values - self.mean()) ** 2)

    def log_density(self, y: Floats) -> Floats:
        raise NotImplementedError

    def cdf(self, y: Floats, rows: Rows = ALL) -> Floats:
        values, each = self.values[:, rows], np.arange(len(y))
        k = np.clip((values <= y).sum(axis=0), 1, len(values) - 1)
        low, high = values[k - 1, each], values[k, each]
        part = np.where(y >= high, 1.0, np.maximum(y - low, 0) / np.maximum(high - low, 1e-300))
        return ndtr(self.SCORES[k - 1] + part * (self.SCORES[1] - self.SCORES[0]))

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        hats = [np.interp(ndtri(p), self.SCORES, hat) for hat in np.eye(len(self.SCORES))]
        return hats @ self.values, hats @ self.values


def usable_mean(predictive: Distribution) -> Floats:
    """Return the mean, but no further out than the 0.1% tails.

    Under a logarithm and much doubt, values that will never be seen could carry it anywhere.
    """
    mean = predictive.mean()
    if predictive.is_discrete:
        is_far = (mean > 1) & (predictive.cdf(mean) > 1 - _USABLE) if mean.ndim == 1 else False
    else:
        is_far = np.abs(predictive.cdf(mean) - 0.5) > 0.5 - _USABLE
    if not np.any(is_far):
        return mean
    return np.where(is_far, np.clip(mean, *predictive.quantiles([_USABLE, 1 - _USABLE]).T), mean)


def normal_scores(predictive: Distribution, y: Floats) -> Floats:
    """Return quantile residuals, which are standard normal if the predictions are right.

    A value with a probability of its own takes a random place in it (Dunn and Smyth 1996).
    """
    below, reached = predictive.cdf(np.nextafter(y, -np.inf)), predictive.cdf(y)
    places = below + (reached - below) * np.random.default_rng(0).random(len(y))
    return ndtri(np.clip(places, 1e-12, 1 - 1e-12))
