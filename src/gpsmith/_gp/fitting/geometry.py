"""What the data says about sensible hyperparameters, before any fit."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._stats.harmonics import best_periods
from gpsmith._stats.spectrum import CLEAR_STRENGTH, Peak, find_periods


class Geometry:
    """Each column's range and resolution, and the periods seen along it."""

    def __init__(self, X: Floats, y: Floats | None = None, fixed_noise: float | None = None):
        self._X, self._y = X, y
        self.fixed_noise = fixed_noise  # a variance, if the likelihood fits none
        self.low, self.high = X.min(axis=0), X.max(axis=0)
        self.span = np.where(self.high > self.low, self.high - self.low, 1.0)
        self.resolution = np.array([_resolution(x) for x in X.T])

    @cached_property
    def peaks(self) -> Sequence[list[Peak]]:
        if self._y is None:
            return [[] for _ in self.span]
        found, y = [], _less_effects(self._X, self._y)
        for x, resolution in zip(self._X.T, self.resolution, strict=True):
            peaks = find_periods(x, y, resolution, count=4)
            if peaks and (self._X.shape[1] == 1 or peaks[0].strength > CLEAR_STRENGTH):
                peaks = best_periods(x, y, resolution, peaks)
            found.append(peaks[:3])
        return found

    @cached_property
    def noise(self) -> float:
        """A guess at the noise variance: on one column, from second differences."""
        if self.fixed_noise is not None:
            return self.fixed_noise
        if self._y is None or self._X.shape[1] != 1 or len(self._y) < 10:
            return 0.1
        bends = np.diff(self._y[np.argsort(self._X[:, 0], kind="stable")], n=2)
        return max(float(np.mean(bends**2)) / 6, 1e-5)

    def thinned(self, rows: Ints) -> "Geometry":
        """Return a copy that holds only these rows, but keeps the ranges and periods of all."""
        part = copy.copy(self)
        part.peaks = self.peaks
        part._X, part._y = self._X[rows], None if self._y is None else self._y[rows]
        return part

    def jumps(self, column: int) -> list[float]:
        """Return where the target's level changes most, over a few rows and over many."""
        if self._y is None or len(self._y) < 12:
            return []
        order = np.argsort(self._X[:, column], kind="stable")
        x, sums = self._X[order, column], np.append(0.0, np.cumsum(self._y[order]))
        places = []
        for window in (2, max(3, len(x) // 12)):
            rises = sums[2 * window :] - 2 * sums[window:-window] + sums[: -2 * window]
            i = window + int(np.abs(rises - np.median(rises)).argmax())
            places.append(float(x[i - 1] + x[i]) / 2)
        return places

    def along(self, column: int) -> tuple[Floats, Floats] | None:
        """Return a column and the target, if there is one."""
        return None if self._y is None else (self._X[:, column], self._y)

    def quantiles(self, column: int, levels: Floats) -> Floats:
        return np.quantile(self._X[:, column], levels)


def _less_effects(X: Floats, y: Floats) -> Floats:
    """Take a cubic in each column off the target, as one column's effect hides another's wave."""
    n_terms = 1 + 3 * X.shape[1]
    if X.shape[1] == 1 or len(y) < 4 * n_terms:
        return y
    basis = np.column_stack([np.ones(len(y)), X, X**2, X**3])
    return np.asarray(y - basis @ np.linalg.lstsq(basis, y)[0])


def _resolution(x: Floats) -> float:
    """Return the lower quartile of the gaps, which finds the grid even of a sparse sample."""
    gaps = np.diff(np.unique(x))
    gaps = gaps[gaps > 1e-9 * np.ptp(x)]
    return float(np.quantile(gaps, 0.25, method="lower")) if len(gaps) else 1.0
