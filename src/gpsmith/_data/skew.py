"""Find the warping that may suit an input."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats

_KNEES = 2.0 ** np.arange(-7.0, 2.0)  # tried, in standard deviations
_LEAST_VALUES = 4  # with fewer, a lengthscale does about as well
_LEAST_MISFIT = 0.05  # of a skewed column; a little over that of evenly spread values
_LEAST_RATIO = 2.0  # of the largest value to the least; over less, a logarithm is nearly straight
_LOG_KNEE = 1 / 8  # of the least value, at which the warping is a logarithm to within 0.004


def evened(column: Column, x: Floats) -> tuple[Column, bool] | None:
    """Return the column under a warping that is worth a try, and whether x is skewed.

    It is skewed if a warping halves its misfit, the 1 − r² of a normal probability plot. (A
    likelihood would have no maximum where many values are tied at one end.) A plain logarithm
    turns products into sums, so it is preferred, and is offered even without skew.
    """
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    if column.kind != "number" or column.role == "time" or len(values) < _LEAST_VALUES:
        return None
    shares = counts / counts.sum()
    normal = ndtri(np.cumsum(shares) - shares / 2)
    normal -= shares @ normal

    def misfit(option: Column) -> float:
        z = option.warp(values)
        z = (z - shares @ z) / np.ptp(z)
        return float(1 - (shares @ (z * normal)) ** 2 / (shares @ z**2) / (shares @ normal**2))

    best = column
    if misfit(column) > _LEAST_MISFIT:
        anchors = np.unique(values[[0, np.abs(normal).argmin(), -1]]).tolist()
        knees = (column.scale * _KNEES).tolist()
        best = min((replace(column, anchor=a, knee=k) for a in anchors for k in knees), key=misfit)
    is_skewed = misfit(column) > 2 * misfit(best) and best is not column
    best = best if is_skewed else column
    if values[-1] >= _LEAST_RATIO * values[0] > 1e-150 * values[-1] > 0:
        logged = replace(column, knee=float(_LOG_KNEE * values[0]))
        best = logged if misfit(logged) < misfit(best) + _LEAST_MISFIT / 2 else best
    if best is column:
        return None
    warped = best.warp(values)
    centre = float(shares @ warped)
    scale = float(np.sqrt(shares @ (warped - centre) ** 2))
    return replace(best, centre=centre, scale=scale), is_skewed
