"""A scale that outliers do not move."""

import numpy as np

from gpsmith._runtime.arrays import Floats

# Quantiles of |z| for a standard normal z. More digits would move the standardised targets.
_NORMAL = {0.5: 1 / 1.4826, 0.8: 1.2816, 0.9: 1.645}


def robust_std(deviations: Floats, quantile: float = 0.9, *, interpolate: bool = False) -> float:
    """Estimate a normal standard deviation from a quantile of the absolute deviations.

    `quantile` is 0.5, 0.8 or 0.9, and the caller subtracts the centre. Unless `interpolate`, it is
    taken at the deviation just below, so that an outlier just above has no say. At 0.5,
    interpolated, this is the scaled median absolute deviation.
    """
    size = np.quantile(np.abs(deviations), quantile, method="linear" if interpolate else "lower")
    return float(size) / _NORMAL[quantile]
