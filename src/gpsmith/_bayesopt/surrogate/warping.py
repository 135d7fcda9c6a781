"""Put objective values on a scale that a GP can model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._runtime.arrays import Floats

_WARP_COST = 2.0  # in log likelihood
_KNEES = 32
_TELLING = 0.01  # the least deviation of a standardised value, given those before it
_PENALTY_GAP = 1000  # times the range of the other values
_TWICE_BELOW = 1e-3  # of the range: under such a knee, one logarithm still leaves a cliff


class Warped(NamedTuple):
    z: Floats  # of mean 0 and variance 1, unless constant
    restore: Callable[[Floats], Floats]  # maps the scale of z back to that of y
    apply: Callable[[float], float]  # and a value on the scale of y to that of z
    logarithms: int


def penalties(y: Floats) -> np.ndarray:
    """Mark the values that stand for a failure, such as 1e9, rather than measure anything.

    They are the highest, they are far above all others, and they repeat to the last digit.
    """
    levels = np.unique(y[~np.isnan(y)]) / 2  # halves cannot overflow
    if len(levels) > 3 and (levels[-1] - levels[-2]) / _PENALTY_GAP > levels[-2] - levels[0]:
        highest = y / 2 == levels[-1]
        return highest & (highest.sum() > 1)
    return np.zeros(len(y), dtype=bool)


def standardised(y: Floats) -> Warped:
    return _warped(y, 1.0, 0)


def logarithmic(y: Floats, knee: float) -> Warped:
    """Return ln(y − min y + knee), standardised. The knee is a fraction of the range."""
    return _warped(y, knee, 1)


def likeliest_warp(y: Floats, L: Floats, mildest: float = 10.0) -> Warped:
    """Return y, or ln(y − min y + knee), standardised: whichever the GP finds likeliest.

    L is the Cholesky factor of the GP's covariance, whose overall scale is profiled out. A
    logarithm tames values that span many orders of magnitude, but it also breaks additivity, so
    the data decide. A knee is never far below the typical value, where it would make a spike.
    Values that dwarf all others may get the logarithm twice. No knee exceeds `mildest` ranges.
    """
    u = _unit_range(y)
    if not u.any():
        return standardised(y)
    # Trials that crowd round a minimum follow from the earlier ones, and are not typical.
    telling = (u > 0) & (L.diagonal() > _TELLING)
    typical = max(float(np.median(u[telling if telling.any() else u > 0])), 1e-300)
    if typical > mildest:
        return standardised(y)
    knees = np.geomspace(typical, mildest, _KNEES)
    once = np.log1p(u[:, None] / knees)
    sharp = knees < _TWICE_BELOW
    twice = np.log1p(once[:, sharp])
    Z = np.column_stack([u, once, twice])
    by_once = -np.log(u[:, None] + knees).sum(axis=0) - _WARP_COST
    log_slopes = np.concatenate([[0.0], by_once, by_once[sharp] - twice.sum(axis=0) - _WARP_COST])
    whitened = solve_triangular(L, Z - Z.mean(axis=0), lower=True, check_finite=False)
    best = np.argmax(log_slopes - len(y) * np.log(np.linalg.norm(whitened, axis=0)))
    options = [(1.0, 0), *((k, 1) for k in knees), *((k, 2) for k in knees[sharp])]
    return _warped(y, *options[best])


def _warped(y: Floats, knee: float, logarithms: int) -> Warped:
    """Warp y by repeated logarithms beyond `knee`, a fraction of its range, and standardise."""
    low, half_range = float(y.min()), float(y.max() / 2 - y.min() / 2) or 1.0

    def bend(v: Floats) -> Floats:
        for _ in range(logarithms):  # straight below the lowest value, where a bound may lie
            v = np.minimum(v, 0.0) + np.log1p(np.maximum(v, 0.0))
        return v

    w = bend(_unit_range(y) / knee)
    centre, spread = w.mean(), w.std() or 1.0

    def restore(z: Floats) -> Floats:
        v = centre + spread * z
        if logarithms:  # which would blow up far beyond the values seen
            v = np.minimum(v, bend(np.array(2 / knee)))
        for _ in range(logarithms):
            v = np.expm1(v)
        with np.errstate(over="ignore"):
            return low + 2 * (half_range * (knee * v))

    def apply(value: float) -> float:
        u = min(max((float(value) / 2 - low / 2) / half_range, -1e6), 1e6)  # far enough
        return float((bend(np.array(max(u / knee, -1e6))) - centre) / spread)

    return Warped((w - centre) / spread, restore, apply, logarithms)


def _unit_range(y: Floats) -> Floats:
    u = y / 2 - y.min() / 2  # halves cannot overflow
    return u / (u.max() or 1.0)
