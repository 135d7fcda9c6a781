"""Further starts for parameters that the user has bounded, where the usual ones may lie outside."""

import math

import numpy as np

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.priors import Prior
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats

_STARTS = 4
_OVERSAMPLING = 5  # frequencies across a peak, whose width is one cycle over the span
_MOST_WORK = 2e7  # rows × frequencies; a wider range is scanned more coarsely


def with_bounded_starts(
    indices: list[int], options: Floats, cov: Covariance, geometry: Geometry, prior: Prior
) -> tuple[list[int], Floats]:
    """Return a choice of starts with its options inside the user's bounds, and a few more."""
    pinned = [k for k, i in enumerate(indices) if i in cov.limits]
    if not pinned:
        return indices, options
    lower, upper = prior.lower[indices], prior.upper[indices]
    options = np.clip(options, lower, upper)
    for k in (k for k in pinned if lower[k] < upper[k]):
        parameter = cov.parameters[indices[k]]
        values = np.linspace(lower[k], upper[k], 2 * _STARTS + 1)[1::2]
        if parameter.role == "period" and (seen := geometry.along(parameter.column)):
            values = np.append(_log_periods(*seen, lower[k], upper[k]), values[1])
        more = np.tile(options[0], (len(values), 1))
        more[:, k] = values
        options = np.vstack([options, more])
    return indices, options[np.sort(np.unique(options, axis=0, return_index=True)[1])]


def _log_periods(x: Floats, y: Floats, shortest: float, longest: float) -> Floats:
    """Return the highest peaks of the periodogram between two log periods."""
    y = y - np.polyval(np.linalg.lstsq(np.vander(x, 2), y)[0], x)
    low, high = math.exp(-longest), math.exp(-shortest)
    count = int(np.clip(_OVERSAMPLING * (high - low) * np.ptp(x), 20, _MOST_WORK / len(x)))
    frequencies = np.linspace(low, high, count)
    blocks = np.array_split(frequencies, count * len(x) // 2**18 + 1)
    power = np.concatenate([np.abs(np.exp(2j * np.pi * np.outer(f, x)) @ y) for f in blocks])
    beside = np.pad(power, 1)
    peaks = np.flatnonzero((power >= beside[:-2]) & (power >= beside[2:]))
    return -np.log(frequencies[peaks[np.argsort(-power[peaks])[:_STARTS]]])
