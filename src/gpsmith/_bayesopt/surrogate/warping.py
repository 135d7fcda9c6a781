"""Put objective values on a scale that a GP can model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._runtime.arrays import Floats

_WARP_COST = 2.0  # in log likelihood
_KNEES = 32
_TELLING = 0.01  # the least deviation of a standardised value, given those before it
_PENALTY_GAP = 1000  # times the range of the other values


class Warped(NamedTuple):
    z: Floats  # of mean 0 and variance 1, unless constant
    restore: Callable[[Floats], Floats]  # maps the scale of z back to that of y


def with_failures_marked(y: Floats) -> Floats:
    """Put NaN for each value that is not finite, and for a penalty such as 1e9.

    A penalty is a highest value so far above all others that no warp could show their differences.
    """
    y = np.where(np.isfinite(y), y, np.nan)
    levels = np.unique(y[~np.isnan(y)]) / 2  # halves cannot overflow
    if len(levels) > 3 and (levels[-1] - levels[-2]) / _PENALTY_GAP > levels[-2] - levels[0]:
        y[y / 2 == levels[-1]] = np.nan
    return y


def standardised(y: Floats) -> Warped:
    return _warped(y, math.inf)


def likeliest_warp(y: Floats, L: Floats) -> Warped:
    """Return y, or ln(y − min y + knee), standardised: whichever the GP finds likeliest.

    L is the Cholesky factor of the GP's covariance, whose overall scale is profiled out. A
    logarithm tames values that span many orders of magnitude, but it also breaks additivity, so
    the data decide. A knee is never far below the typical value, where it would make a spike.
    """
    u = _unit_range(y)
    if not u.any():
        return standardised(y)
    # Trials that crowd round a minimum follow from the earlier ones, and are not typical.
    telling = (u > 0) & (L.diagonal() > _TELLING)
    typical = max(float(np.median(u[telling if telling.any() else u > 0])), 1e-300)
    knees = np.geomspace(typical, 10.0, _KNEES)
    Z = np.column_stack([u, np.log1p(u[:, None] / knees)])
    log_slopes = np.append(0.0, -np.log(u[:, None] + knees).sum(axis=0) - _WARP_COST)
    whitened = solve_triangular(L, Z - Z.mean(axis=0), lower=True, check_finite=False)
    best = np.argmax(log_slopes - len(y) * np.log(np.linalg.norm(whitened, axis=0)))
    return _warped(y, knees[best - 1] if best else math.inf)


def _warped(y: Floats, knee: float) -> Warped:
    """The knee is a fraction of the range of y. An infinite one leaves the shape as it is."""
    u, bent = _unit_range(y), math.isfinite(knee)
    w = np.log1p(u / knee) if bent else u
    centre, spread = w.mean(), w.std() or 1.0

    def restore(z: Floats) -> Floats:
        v = centre + spread * z
        return y.min() + 2 * (y.max() / 2 - y.min() / 2) * (knee * np.expm1(v) if bent else v)

    return Warped((w - centre) / spread, restore)


def _unit_range(y: Floats) -> Floats:
    u = y / 2 - y.min() / 2  # halves cannot overflow
    return u / (u.max() or 1.0)
