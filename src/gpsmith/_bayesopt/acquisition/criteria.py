"""Acquisition functions. Each criterion is a logarithm, so their values add."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import erfcx, log_ndtr

from gpsmith._bayesopt.surrogate.posterior import Change, SurrogatePosterior
from gpsmith._runtime.arrays import Floats

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_CHUNK = 1024  # points at once, which bounds the memory


class Criterion(Protocol):
    def __call__(self, points: Floats) -> Floats:
        """Return the value at each row of `points`."""

    def with_gradient(self, x: Floats) -> tuple[float, Floats]:
        """Return the value at one point, and its gradient."""


@dataclass(frozen=True)
class Acquisition:
    """The log acquisition function: the sum of some criteria."""

    criteria: Sequence[Criterion]

    def __call__(self, points: Floats) -> Floats:
        total = np.zeros(len(points))
        for start in range(0, len(points), _CHUNK):
            for criterion in self.criteria:
                total[start : start + _CHUNK] += criterion(points[start : start + _CHUNK])
        return total

    def best_first(self, points: Floats) -> Floats:
        return points[np.argsort(-self(points), kind="stable")]

    def with_gradient(self, x: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(len(x))
        for criterion in self.criteria:
            value, slopes = criterion.with_gradient(x)
            total, gradient = total + value, gradient + slopes
        return float(total), gradient


@dataclass(frozen=True)
class ExpectedImprovement:
    """The expected improvement on the anchor's value plus `margin`."""

    change: Change
    exploration: float = 1.0  # multiplies the standard deviation
    margin: float = 0.0

    def __call__(self, points: Floats) -> Floats:
        mean, sd = self.change.at(points)
        return log_improvement(self.margin - mean, sd * self.exploration)[0]

    def with_gradient(self, x: Floats) -> tuple[float, Floats]:
        mean, sd, by_mean, by_sd = self.change.with_gradients(x)
        value, to_gap, to_sd = log_improvement(self.margin - mean, sd * self.exploration)
        return float(value), to_sd * self.exploration * by_sd - to_gap * by_mean


@dataclass(frozen=True)
class Feasibility:
    """A power of the probability that an outcome is below `bound`, or above if `sign` is −1."""

    posterior: SurrogatePosterior
    bound: float
    sign: float = 1.0
    power: float = 1.0
    extra_variance: float = 0.0  # added to the model's

    def __call__(self, points: Floats) -> Floats:
        mean, sd = self.posterior.at(points)
        spread = np.sqrt(sd**2 + self.extra_variance)
        return self.power * log_ndtr(self.sign * (self.bound - mean) / spread)

    def with_gradient(self, x: Floats) -> tuple[float, Floats]:
        mean, sd, by_mean, by_sd = self.posterior.with_gradients(x)
        spread = math.sqrt(sd**2 + self.extra_variance)
        t = self.sign * (self.bound - mean) / spread
        by_t = -(self.sign * by_mean + t * sd * by_sd / spread) / spread
        return self.power * log_ndtr(t), self.power * by_t / _mills(t)

    def slack(self, x: Floats, deviations: float) -> tuple[float, Floats]:
        """Return how far inside the bound x is, less some deviations, and the gradient of that."""
        mean, sd, by_mean, by_sd = self.posterior.with_gradients(x)
        slack = self.sign * (self.bound - mean) - deviations * sd
        return slack, -self.sign * by_mean - deviations * by_sd


def log_improvement(gap: Floats | float, sd: Floats | float) -> tuple[Floats, Floats, Floats]:
    """Return ln E[max(0, gap + sd·N(0, 1))], and its derivatives by the gap and by sd."""
    t = gap / sd
    value, slope = _log_unit_improvement(t)
    return np.log(sd) + value, slope / sd, (1 - slope * t) / sd


def _mills(t: Floats | float) -> Floats:
    """Return Φ(t)/φ(t), which stops growing where Φ is 1 to every digit."""
    return math.sqrt(math.pi / 2) * erfcx(np.minimum(t, 30.0) * -math.sqrt(0.5))


def _log_unit_improvement(t: Floats | float) -> tuple[Floats, Floats]:
    """Return ln(φ(t) + tΦ(t)) and its derivative, without underflow."""
    near = np.minimum(t, 30.0)  # beyond this, the improvement is t
    ratio = _mills(near)
    # Far below zero, 1 + tΦ/φ cancels, and 1/(t² + 3) is both a lower bound and its limit.
    factor = np.maximum(1 + near * ratio, 1 / (near * near + 3))
    beyond = np.maximum(t, 30.0) / 30.0
    return np.log(factor * beyond) - 0.5 * near * near - _LOG_ROOT_TWO_PI, ratio / factor / beyond
