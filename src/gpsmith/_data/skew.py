"""Find the warping that evens out a skewed input."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats

_KNEES = 2.0 ** np.arange(-7.0, 2.0)  # tried, in standard deviations
_LEAST_VALUES = 4  # with fewer, a lengthscale does about as well
_LEAST_MISFIT = 0.05  # a little over that of evenly spread values


def evened(column: Column, x: Floats) -> Column | None:
    """Warp a column so that x is most like a normal sample, if that halves the misfit.

    The misfit is 1 − r² of a normal probability plot. A likelihood would have no maximum where
    many values are tied at one end.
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

    if (plain := misfit(column)) < _LEAST_MISFIT:
        return None
    anchors = np.unique(values[[0, np.abs(normal).argmin(), -1]]).tolist()
    knees = (column.scale * _KNEES).tolist()
    best = min((replace(column, anchor=a, knee=k) for a in anchors for k in knees), key=misfit)
    if plain < 2 * misfit(best):
        return None
    warped = best.warp(values)
    centre = float(shares @ warped)
    return replace(best, centre=centre, scale=float(np.sqrt(shares @ (warped - centre) ** 2)))
