"""The periodogram of a target along one column, its peaks, and a test for harmonics."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which imports its parts when they are first used

from gpsmith._runtime.arrays import Floats, Ints

NOISE_STRENGTH = 10.0  # of a peak, which noise alone reaches
CLEAR_STRENGTH = 25.0  # well above that
_OVERSAMPLING = 8  # frequencies per cycle over the span
_MAX_BINS = 2**17
_MOST = 0.8  # of the rows, which mark out the main stretch


class Peak(NamedTuple):
    strength: float  # power over that of nearby frequencies
    period: float


def is_harmonic(
    frequency: float,
    fundamental: float,
    *,
    resolution: float = 0.0,
    error: float = 0.0,
    highest: float = math.inf,
) -> bool:
    """Say whether `frequency` is k times `fundamental`, for a whole k from 1 to `highest`.

    It may miss by `resolution`, plus k times the `error` of the fundamental. All are frequencies.
    """
    k = max(round(frequency / fundamental), 1)
    return bool(k <= highest and abs(frequency - k * fundamental) < resolution + k * error)


def main_stretch(x: Floats) -> Ints:
    """Return the rows in the order of `x`, without a few that lie far before or after the rest.

    Those would split each peak into a comb of fringes, against which it does not stand out.
    """
    order, count = np.argsort(x, kind="stable"), math.ceil(_MOST * len(x))
    spans = x[order[count - 1 :]] - x[order[: len(x) - count + 1]]
    low, span = x[order[spans.argmin()]], spans.min()
    is_near = np.abs(x[order] - low - span / 2) <= span
    return order[is_near] if span else order


def find_periods(x: Floats, y: Floats, resolution: float, count: int) -> list[Peak]:
    """Return up to `count` peaks of the detrended periodogram that are no harmonic of a higher one.

    Times may be uneven: they are binned on a grid much finer than `resolution`, their usual gap,
    so one FFT serves every frequency.
    """
    rows = main_stretch(x)
    x, y = x[rows], y[rows]
    span = np.ptp(x)
    if span < 5 * resolution:
        return []
    t = (x - x.min()) / span
    powers = np.vander(2 * t - 1, 4 if span > 20 * resolution else 2)
    residual = y - powers @ np.linalg.lstsq(powers, y)[0]
    bins = min(int(8 * span / resolution), _MAX_BINS)
    binned = np.bincount(np.rint(t * bins).astype(int), residual)
    size = scipy.fft.next_fast_len(_OVERSAMPLING * bins)
    cycles = np.arange(size // 2 + 1) * bins / size  # over the span
    wanted = cycles <= min(span / resolution, bins / 2) / 2
    cycles, power = cycles[wanted], np.abs(scipy.fft.rfft(binned, size)[wanted]) ** 2 + 1e-300

    # Padded here, because SciPy 1.15 mishandles an array that is shorter than the filter.
    padded = np.pad(power[::_OVERSAMPLING], 10, "symmetric")
    background = scipy.ndimage.median_filter(padded, size=21)[10:-10]
    strength = power / np.repeat(background, _OVERSAMPLING)[: len(power)]
    tops = np.flatnonzero(power == scipy.ndimage.maximum_filter1d(power, 3 * _OVERSAMPLING))
    tops = tops[cycles[tops] >= 1.5]
    # Power alone favours slow drift, and strength alone sharp harmonics, so rank by both.
    tops = tops[np.argsort(-np.sqrt(power[tops]) * strength[tops])[: 8 * count]]

    def is_overtone(i: int, of: int) -> bool:
        if strength[of] <= NOISE_STRENGTH or cycles[i] < 1.5 * cycles[of]:
            return False
        return is_harmonic(cycles[i], cycles[of], error=0.2, highest=6)

    kept = [i for i in tops if not any(is_overtone(i, j) for j in tops[power[tops] > power[i]])]
    # The first peak may be a harmonic of a weaker one, which then comes next.
    kept[1:] = sorted(kept[1:], key=lambda j: not is_overtone(kept[0], j))
    return [Peak(float(strength[i]), float(span / cycles[i])) for i in kept[:count]]
