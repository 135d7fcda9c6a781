"""The course of a curve as a reader would tell it: its few legs, and where most of one lies."""

import numpy as np

from gpsmith._runtime.arrays import Floats

MOST_LEGS = 3  # that one sentence can tell

_LEAST_LEG = 0.2  # of the range
_SHARP = 0.1  # the doubt, as a share of the range, up to which a curve's shape is known
_WIDTH, _PLACES = 0.025, 161  # of the smoothing, in a span of 1: that of the slowest shift
_MOST, _SHORT = 0.75, 0.4  # so much of a change within so much of the span is worth a remark


def smoothed(t: Floats, y: Floats) -> Floats:
    """Return a local linear regression on t, from 0 to 1. It does not shrink the ends."""
    places = np.unique(t[np.linspace(0, len(t) - 1, _PLACES).round().astype(int)])
    d = (t - places[:, None]) / _WIDTH
    w = np.exp(-0.5 * d**2)
    w /= w.sum(axis=1, keepdims=True)
    centre = (w * d).sum(axis=1)
    d -= centre[:, None]
    slope = (w * d) @ y / ((w * d**2).sum(axis=1) + 1e-9)
    return np.interp(t, places, w @ y - slope * centre)


def turns(y: Floats, most: int | None = None, doubt: float = 0.0) -> list[int]:
    """Return the ends and the turning points, without slight legs and with `most` at most.

    A leg must also stand out from the `doubt` in y, which is a share of its range.

    >>> turns(np.array([0.0, 5, 4.5, 10, 3, 3.5]))
    [0, 3, 5]
    """
    moves = np.flatnonzero(np.diff(y))
    ways = np.sign(np.diff(y)[moves])
    points = [0, *moves[1:][np.diff(ways) != 0].tolist(), len(y) - 1]
    least = np.clip(2 * doubt, _LEAST_LEG, 2 * _LEAST_LEG) * np.ptp(y)
    while len(points) > 2:
        legs = np.abs(np.diff(y[points]))
        i = int(legs.argmin())
        if legs[i] >= least and len(legs) <= (most or len(legs)):
            break
        del points[max(i, 1) : min(i + 2, len(points) - 1)]
    return points


def steepest(x: Floats, y: Floats, doubt: float) -> tuple[int, int] | None:
    """Return the ends of a short stretch that holds most of the change, if there is one."""
    done = np.maximum.accumulate((y - y[0]) / (y[-1] - y[0] or 1.0))
    ends = np.searchsorted(done, done + _MOST)
    starts = np.flatnonzero((ends < len(y)) & (done <= 1 - _MOST))
    if not len(starts) or doubt > _SHARP:
        return None
    start = int(starts[np.argmin(x[ends[starts]] - x[starts])])
    return (start, int(ends[start])) if x[ends[start]] - x[start] < _SHORT * np.ptp(x) else None


def most_of_it(x: Floats, stretch: tuple[int, int], first: str, last: str) -> str:
    """Word a stretch whose ends have these names. One near an end of x reaches that end."""
    before, after = x[stretch[0]] - x[0], x[-1] - x[stretch[1]]
    if min(before, after) > np.ptp(x) / 20:
        return f"most of it between {first} and {last}"
    return f"most of it by {last}" if before < after else f"most of it after {first}"
