"""Columns that hold a covariate as it was some steps earlier, for effects that take time."""

from collections.abc import Sequence

import numpy as np

from gpsmith._data.calendar.clock import Clock
from gpsmith._data.columns import NO_LEVEL, Column
from gpsmith._forecasting.series import Series
from gpsmith._runtime.arrays import Floats

_LONGEST = 7  # steps: a week of days. The GP on windows sees further
_MOST_COVARIATES = 8


def delayed_columns(covariates: Sequence[Column]) -> dict[str, tuple[int, int]]:
    """Return the place of each such column's covariate and its delay, by name."""
    taken = {column.name for column in covariates}
    usable = [j for j, c in enumerate(covariates) if c.role != "past" and c.kind != "date"]
    found = {
        f"{covariates[j].name} {delay} step{'s' * (delay > 1)} earlier": (j, delay)
        for j in usable[:_MOST_COVARIATES]
        for delay in range(1, _LONGEST + 1)
    }
    return {name: source for name, source in found.items() if name not in taken}


class CovariateHistory:
    """The covariates by step: those of some rows, and else those of their series."""

    def __init__(self, series: Series, rows: Series, clock: Clock):
        self._steps = self._steps_of(rows, clock)
        steps = np.append(self._steps, self._steps_of(series, clock))
        self._known, first = np.unique(steps, return_index=True)
        self._values = np.vstack([rows.covariates, series.covariates])[first]
        self._past = series.observed.covariates

    @staticmethod
    def _steps_of(rows: Series, clock: Clock) -> Floats:
        return np.rint((clock.place(rows.stamps) - clock.places[0]) / clock.step)

    def earlier(self, j: int, delay: int, *, is_category: bool) -> Floats:
        """Return covariate j at the rows, delayed. Where that is not known, it is the usual one."""
        wanted = self._steps - delay
        at = np.minimum(np.searchsorted(self._known, wanted), len(self._known) - 1)
        values = np.where(self._known[at] == wanted, self._values[at, j], np.nan)
        seen = self._past[~np.isnan(self._past[:, j]), j]
        if is_category or not len(seen):
            return np.nan_to_num(values, nan=NO_LEVEL)
        return np.nan_to_num(values, nan=np.sort(seen)[len(seen) // 2])
