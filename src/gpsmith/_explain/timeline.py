"""Which input is time, which periods its calendar has, and each row's moment."""

from calendar import month_name
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.calendar.frequency import DAYS
from gpsmith._data.dataset import Dataset
from gpsmith._data.time_role import is_named_time
from gpsmith._explain.evidence.rows import Rows
from gpsmith._explain.scales import Scale
from gpsmith._kernels.base import BASES
from gpsmith._kernels.expression import Kernel, terms_of
from gpsmith._runtime.arrays import Floats

_LEAST_TIMES = 25  # with fewer, a column such as "hour" is a place in a cycle, not a moment
_ROUNDING = 0.1  # of a month, as February may be written 1974.08


@dataclass(frozen=True)
class Hints:
    """What a Forecaster knows of the model's columns. Periods are in the time column's unit."""

    periods: Mapping[str, float] | None = None
    times: tuple[Floats, pd.Index] | None = None  # the column's values, and the times they mean
    titles: Mapping[str, str] = field(default_factory=dict)  # of the columns that it made
    occasions: Mapping[str, tuple[str | None, list[str]]] = field(default_factory=dict)
    """Columns of rare labels, each with its ordinary label and the columns that go with it."""
    asked: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """What the user gave in another form, such as holidays, and the columns made from it."""


def time_of(dataset: Dataset, kernel: Kernel) -> int | None:
    """Return the input along which findings are told as trends, cycles and shifts.

    That is a series' time, a curve's input if it has cycles or steps, or a table's one column of
    dates or with a time's name.
    """
    schema, X = dataset.schema, dataset.observed.X
    names = {factor.name for term in terms_of(kernel) for factor in term}
    if schema.axis is not None:
        is_told = schema.is_series or any(n == "PER" or BASES[n].is_step for n in names)
        return schema.axis if is_told and np.ptp(X[:, schema.axis]) else None
    inputs = [(j, column) for j, column in enumerate(dataset.inputs) if column.role == "input"]
    found = [j for j, column in inputs if column.kind == "date"] or [
        j for j, c in inputs if c.kind == "number" and is_named_time(c.name)
    ]
    is_moment = len(found) == 1 and len(np.unique(X[:, found[0]])) >= max(_LEAST_TIMES, len(X) / 50)
    return found[0] if is_moment else None


class Timeline:
    def __init__(self, dataset: Dataset, rows: Rows, hints: Hints):
        assert rows.time is not None
        self.scale, self.rows, self.hints = Scale(dataset, rows.time), rows, hints
        self.name, self.has_dates = self.scale.name, self.scale.column.kind == "date"

    @cached_property
    def stamps(self) -> pd.Index:
        """Each row's time as the user gave it."""
        values = self.scale.column.restore(self.rows.x)
        if self.hints.times is not None:
            places, times = self.hints.times
            return times[np.searchsorted((places[1:] + places[:-1]) / 2, values)]
        stamps = pd.Index(self.scale.column.decode(values))
        is_naive = self.has_dates and not self.scale.column.timezone
        return stamps.tz_localize(None) if is_naive else stamps

    @cached_property
    def local(self) -> pd.Index:
        return self.stamps.tz_localize(None) if self.has_dates else self.stamps

    @cached_property
    def clock(self) -> Floats:
        """`Rows.t`, moved as the local clocks were."""
        if not self.scale.column.timezone or self.hints.times is not None:
            return self.rows.t
        ahead = (self.local - self.stamps.tz_convert(None)) / pd.Timedelta(days=1)
        return self.rows.t + ahead.to_numpy() / self.scale.column.scale / self.rows.span

    @cached_property
    def periods(self) -> dict[str, float]:
        """The known periods by name, in standardised time."""
        periods, days = self.hints.periods, self.scale.days
        if periods is None:
            periods = {name: DAYS[name] / days for name in ("day", "week", "year")} if days else {}
        return {name: period / self.scale.column.scale for name, period in periods.items()}

    def row(self, t: float) -> int:
        return min(int(np.searchsorted(self.rows.t, t)), len(self.rows) - 1)

    def at(self, row: int) -> Any:
        return self.stamps[row] if self.has_dates else float(self.stamps[row])

    def month(self, row: int) -> tuple[str, int]:
        """Return a row's month and year, for dates and for calendar years with fractions."""
        if self.has_dates:
            return month_name[self.local[row].month], self.local[row].year
        year, month = divmod(int(12 * self.stamps[row] + _ROUNDING), 12)
        return month_name[month + 1], year

    @cached_property
    def _is_monthly(self) -> bool:
        """Quarters count too."""
        days = self.scale.gap * self.scale.column.scale * (self.scale.days or 0.0)
        return (self.has_dates or self.scale.holds_years) and 27 < days < 360

    def place(self, row: int) -> str:
        if self._is_monthly:
            return "{} {}".format(*self.month(row))
        if self.has_dates:
            return self.scale.date(self.local[row].to_datetime64())
        return self.scale.place(self.rows.x[row])

    def when(self, row: int) -> str:
        """Return a phrase such as "in March 2020" or "at depth = 4"."""
        place = self.place(row)
        if self._is_monthly or (place.isdigit() and len(place) == len("2020")):
            return f"in {place}"
        return f"{'on' if self.has_dates and len(place) == len('2020-03-01') else 'at'} {place}"

    def length(self, t: float) -> str:
        return self.scale.length(t * self.rows.span, 2)
