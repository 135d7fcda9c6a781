"""Find the series that are too new to know their own cycles, and those that they borrow from."""

import hashlib
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from gpsmith._data.calendar.clock import Clock, wall_numbers
from gpsmith._forecasting.inputs import MAX_HISTORY
from gpsmith._forecasting.panel import LEAST_TIMES
from gpsmith._forecasting.series import Roles, Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._runtime.arrays import Floats

# Ages, in the longest cycle. A series borrows all its forecast up to the first, and less and less
# up to the second, from which it lends.
_NEW, _GROWN = 1.0, 2.0
_MOST_LENDERS = 40
_COMPARED = 200  # series, whose pairs show how much each key matters
_LEAST_LIKENESS = 0.02  # the correlation that a shared key adds, even if the pairs show none


class Loan(NamedTuple):
    lenders: list[Any]
    weights: Floats
    share: float  # of the forecast; the rest is that of the series' own model
    cycles: list[float]  # in steps
    swing: float  # the variance of the logarithm of a lender's values, over a cycle


def find_loans(
    fits: dict[Any, SeriesModel], waiting: dict[Any, Series], roles: Roles
) -> dict[Any, Loan]:
    """Siblings have the same step. Totals borrow nothing, as their parts do."""
    if not roles.keys:
        return {}
    groups = defaultdict(list)
    for name in sorted(fits, key=lambda name: hashlib.sha256(ascii(name).encode()).digest()):
        if not roles.is_total(name) and (clock := fits[name].clock).grid.is_even:
            groups[f"{clock.step:.2g}"].append(fits[name])
    unfitted = [
        series
        for name, series in waiting.items()
        if not roles.is_total(name) and 0 < len(series.observed.times) < LEAST_TIMES
    ]
    loans: dict[Any, Loan] = {}
    for group in sorted(groups.values(), key=len):  # the commonest step has the last word
        cycles = _cycles(group)
        ages = np.array([_age(fitted.clock) for fitted in group]) / max(cycles, default=1)
        is_grown = ages >= (min(_GROWN, ages.max()) if cycles else 0)
        new = [
            (fitted.series, min((_GROWN - age) / (_GROWN - _NEW), 1.0))
            for fitted, age in zip(group, ages, strict=True)
            if cycles and age < min(_GROWN, ages.max() - 0.5)  # or the others know no more
        ]
        if new := new + [(series, 1.0) for series in unfitted]:
            lenders = _Lenders([group[i] for i in np.flatnonzero(is_grown)], cycles, roles)
            found = {series.name: lenders.lend(series, share) for series, share in new}
            loans |= {name: loan for name, loan in found.items() if loan}
    return loans


def _age(clock: Clock) -> float:
    return min(round(1 + np.ptp(clock.places) / clock.step, 6), MAX_HISTORY)


def _cycles(group: list[SeriesModel]) -> list[float]:
    """Return the lengths in steps of the calendar's cycles, or else of those that models found."""
    oldest = sorted(group, key=lambda fitted: -_age(fitted.clock))[:5]
    clock = oldest[0].clock
    lengths = [period / clock.step for period in clock.cycles.values()]
    if not clock.has_dates and not lengths:
        found = Counter(
            length
            for fitted in oldest
            for length in {round(period / clock.step) for period in fitted.model.lead.periods()}
        )
        lengths = [length for length, n in found.items() if 2 * n > len(oldest) and length > 1]
    return [round(length, 6) for length in lengths if 1.5 * length < _age(clock)]


class _Lenders:
    """A series' shape is a sum of one that all share, one for each of its keys, and its own.

    The lenders' pairs give the variance of each, and kriging then gives their weights.
    """

    def __init__(self, fits: list[SeriesModel], cycles: list[float], roles: Roles):
        self._fits, self._cycles, self._roles = fits, cycles, roles
        labels = zip(*(roles.labels(fitted.series.name) for fitted in fits), strict=True)
        codes, self._labels = zip(
            *(pd.factorize(pd.Series(each, dtype=object)) for each in labels), strict=True
        )
        self._codes = np.column_stack(codes)
        self._spans = np.array([wall_numbers(fitted.clock.times[[0, -1]]) for fitted in fits])
        self._length = max([*cycles, LEAST_TIMES]) * fits[0].clock.step
        shapes = np.array([self._shape(fitted.series.observed) for fitted in fits[:_COMPARED]])
        self._swing = float(np.median(shapes.var(axis=1)))
        self._likeness = self._fit_likeness(shapes)

    def _shape(self, rows: Series) -> Floats:
        """Return the logarithm of the latest cycle, at the same times for each series."""
        step = self._fits[0].clock.step
        times = self._spans[:, 1].max() - np.arange(0, self._length - step / 2, step)
        y = np.interp(times, wall_numbers(rows.stamps), rows.y)
        y = np.log(y - min(y.min(), 0) + 0.1 * np.abs(y).mean() + 1e-300)
        return y - y.mean()

    def _fit_likeness(self, shapes: Floats) -> Floats:
        """Return the correlation of any two shapes, and what each shared key adds to it."""
        unit = shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300)
        i, j = np.triu_indices(len(shapes), 1)
        design = np.column_stack([np.ones(len(i)), self._codes[i] == self._codes[j]])
        found = nnls(design, (unit @ unit.T)[i, j])[0] if len(i) else np.zeros(design.shape[1])
        found += _LEAST_LIKENESS
        return found / max(found.sum() + _LEAST_LIKENESS, 1)

    def lend(self, series: Series, share: float) -> Loan | None:
        """A lender must have seen the series' times, or at least reach within a cycle of them."""
        times, clock = series.observed.times, self._fits[0].clock
        steps = clock.place(times) / clock.step - clock.places[0] / clock.step
        first, last = wall_numbers(times[[0, -1]])
        is_able = (self._spans[:, 0] <= first) & (self._spans[:, 1] >= last - self._length)
        if not is_able.any() or len(np.unique(np.rint(steps))) < len(times):
            return None
        pairs = zip(self._labels, self._roles.labels(series.name), strict=True)
        own = [labels.get_loc(label) if label in labels else -1 for labels, label in pairs]
        able = np.flatnonzero(is_able)
        alike = self._correlation(self._codes[able], np.array([own]))[:, 0]
        best = np.argsort(-alike, kind="stable")[:_MOST_LENDERS]
        K = self._correlation(self._codes[able[best]], self._codes[able[best]])
        np.fill_diagonal(K, 1.0)
        weights = np.maximum(np.linalg.solve(K, alike[best]), 0.0)
        names = [self._fits[i].series.name for i in able[best][weights > 0]]
        return Loan(names, weights[weights > 0] / weights.sum(), share, self._cycles, self._swing)

    def _correlation(self, these: np.ndarray, those: np.ndarray) -> Floats:
        return self._likeness[0] + (these[:, None] == those) @ self._likeness[1:]
