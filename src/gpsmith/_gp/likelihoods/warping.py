"""The map between the user's target and the standardised one that the GP models."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from gpsmith._runtime.arrays import Floats

_LARGEST_EXPONENT = 340.0  # so that a square is still finite


class Curve(NamedTuple):
    """A rising map from the target's range to the real line."""

    words: str  # completes "the … of the target"
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    low: float = -math.inf  # the range
    high: float = math.inf


def _exp(w: Floats) -> Floats:
    return np.exp(np.minimum(w, _LARGEST_EXPONENT))


def _square(w: Floats) -> Floats:
    return np.maximum(w, 0.0) ** 2


def _asinh(pivot: float, width: float) -> Curve:
    """Straight within `width` of `pivot`, and like a logarithm far to either side."""
    return Curve(
        "inverse hyperbolic sine",
        lambda y: np.arcsinh((y - pivot) / width),
        lambda w: pivot + width * (_exp(w) - _exp(-w)) / 2,
        lambda y: 1 / np.hypot(y - pivot, width),
    )


CURVES: dict[str | None, Curve] = {
    None: Curve("", np.positive, np.positive, np.ones_like),
    "sqrt": Curve("square root", np.sqrt, _square, lambda y: 0.5 / np.sqrt(y), low=0.0),
    "log": Curve("logarithm", np.log, _exp, np.reciprocal, low=0.0),
    "asinh": _asinh(0.0, 1.0),
}


def _link(low: float, high: float, y: Floats) -> Floats:
    above = np.log(y - low) if math.isfinite(low) else 0 * y
    return above - np.log(high - y) if math.isfinite(high) else above


def _unlink(low: float, high: float, w: Floats) -> Floats:
    if math.isfinite(high - low):
        return low + (high - low) * expit(w)
    return low + _exp(w) if math.isfinite(low) else high - _exp(-w)


def _link_slope(low: float, high: float, y: Floats) -> Floats:
    return 1 / (y - low) + 1 / (high - y)


def link_between(low: float, high: float) -> Curve:
    """Return the logit between two bounds, or the log of the distance from one."""
    words = "logit" if math.isfinite(high - low) else "log distance from the bound"
    forward, inverse, slope = (partial(f, low, high) for f in (_link, _unlink, _link_slope))
    return Curve(words, forward, inverse, slope, low, high)


@dataclass(frozen=True)
class Warping:
    """z = (curve(y) − centre)/scale."""

    transform: str | None = None  # a name in CURVES, or "link"
    centre: float = 0.0
    scale: float = 1.0
    floor: bool = False  # predictions stop at 0
    soft_floor: bool = False  # they stop at 0 unless their centre lies below it
    low: float | None = None  # the user's bounds
    high: float | None = None
    bend: tuple[float, float] = (0.0, 1.0)  # the pivot and the width of "asinh"

    @property
    def curve(self) -> Curve:
        if self.transform == "link":
            return link_between(*self.bounds)
        return _asinh(*self.bend) if self.transform == "asinh" else CURVES[self.transform]

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.low, self.high
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def has_bounds(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def is_straight(self) -> bool:
        return self.transform is None and not self.has_bounds

    def side(self, y: Floats) -> Floats:
        """Return −1 for a value on the lower bound, 1 on the upper one, and else 0."""
        low, high = self.bounds
        return (y >= high) * 1.0 - (y <= low)

    def scaled_to(self, y: Floats) -> Self:
        warped = self.warp(y)
        if np.ptp(warped) == 0:  # the intervals of a constant are then a hair wide
            level = float(warped[0])
            return replace(self, centre=level, scale=1e-9 * (abs(level) or 1.0))
        return replace(self, centre=float(warped.mean()), scale=float(warped.std()))

    def takes(self, y: Floats) -> np.ndarray:
        """Say which values the curve maps to a finite number."""
        with np.errstate(all="ignore"):
            return np.isfinite(self.curve.forward(y))

    def within_reach(self, y: Floats) -> Floats:
        """Move a value on a bound that the curve never reaches to the nearest of the others."""
        if not self.has_bounds or not (taken := self.takes(y)).any():
            return y
        return np.where(~taken & (self.side(y) != 0), np.clip(y, y[taken].min(), y[taken].max()), y)

    def warp(self, y: Floats) -> Floats:
        if not (taken := self.takes(y)).all():
            raise ValueError(
                f"The target holds {y[~taken].min():g}, which the {self.transform} transform "
                "cannot take. Fit again with warping='auto' or None."
            )
        return self.curve.forward(y)

    def standardise(self, y: Floats) -> Floats:
        return (self.warp(y) - self.centre) / self.scale

    def locate(self, y: Floats) -> Floats:
        """Standardise any value: one past the curve's range counts as the range's end."""
        curve = self.curve
        with np.errstate(divide="ignore"):
            return (curve.forward(np.clip(y, curve.low, curve.high)) - self.centre) / self.scale

    def slope(self, y: Floats) -> Floats:
        """Return dz/dy. At 0 under a root, it is taken halfway to the least positive value."""
        curve = self.curve
        if self.transform == "sqrt":
            inside = y[y > curve.low].min(initial=np.inf)
            y = np.maximum(y, (curve.low + inside) / 2)
        return curve.slope(y) / self.scale

    def limits(self, centre: Floats) -> tuple[Floats | float, float]:
        """Return where predictions stop, for those with these standardised centres."""
        low, high = max(self.bounds[0], self.curve.low), min(self.bounds[1], self.curve.high)
        if self.soft_floor and low < 0:
            return np.where(self.unwarp(centre) >= 0, 0.0, low), high
        return 0.0 if self.floor else low, high

    def unwarp(self, z: Floats) -> Floats:
        return self.curve.inverse(self.centre + self.scale * z)

    def restore(self, z: Floats, centre: Floats | None = None) -> Floats:
        """Return to the user's units, within the limits of a prediction around `centre`."""
        return np.clip(self.unwarp(z), *self.limits(z if centre is None else centre))


def rests_on_zero(y: Floats) -> bool:
    """Say whether a target is never negative and piles up at its low end, as amounts do."""
    piles_up = np.median(y) - y.min() < 0.4 * np.ptp(y) or np.sum(y == 0) > 2
    return bool(len(y) >= 10 and y.min() >= 0 and piles_up)
