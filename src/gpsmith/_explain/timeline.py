"""Which input is time, which periods its calendar has, and each row's moment."""

from calendar import month_name
from collections.abc import Mapping, Sequence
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
from gpsmith._runtime.arrays import Floats, Ints

_LEAST_TIMES = 25  # with fewer, a column such as "hour" is a place in a cycle, not a moment
_ORDINALS = "first", "second", "third", "fourth"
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
    delays: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # the covariate, and steps
    seasonal: Sequence[str] = ()  # columns that repeat every year, and so are part of its cycle
    episodes: Sequence[tuple[Ints, pd.Index, Floats]] = ()
    """The stretches that were set aside: their rows in the data set, their times and values."""


def time_of(dataset: Dataset, kernel: Kernel) -> int | None:
    """Return the input along which findings are told as trends, cycles and shifts.

    That is a series' time, a curve's input if it has cycles or steps, or a table's one column of
    dates or with a time's name.
    """
    schema, X = dataset.schema, dataset.observed.X
    terms = ({factor.name for factor in term} for term in terms_of(kernel))
    names = {name for term in terms if "WN" not in term for name in term}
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

    def month(self, stamp: Any) -> tuple[int, int]:
        """Return the month, from 1, and the year of a date or of a year with a fraction."""
        if self.has_dates:
            return stamp.month, stamp.year
        year, month = divmod(int(12 * stamp + _ROUNDING), 12)
        return month + 1, year

    @cached_property
    def days_apart(self) -> float:
        """The usual gap between rows; 0 if they have no calendar."""
        days = self.scale.gap * self.scale.column.scale * (self.scale.days or 0.0)
        return days if self.has_dates or self.scale.holds_years else 0.0

    @property
    def _is_monthly(self) -> bool:
        """Quarters count too."""
        return 27 < self.days_apart < 360

    def season(self, row: int) -> str:
        """Return a phrase such as "around March" or "in the first quarter"."""
        month = self.month(self.local[row])[0]
        if 85 < self.days_apart < 95:
            return f"in the {_ORDINALS[(month - 1) // 3]} quarter"
        return f"around {month_name[month]}"

    def spelt(self, stamp: Any) -> str:
        """Write one of `stamps`, or a time like them."""
        if self._is_monthly:
            month, year = self.month(stamp)
            return f"{month_name[month]} {year}"
        if self.has_dates:
            return self.scale.date(stamp.tz_localize(None).to_datetime64())
        column = self.scale.column
        return self.scale.place(float(column.warp(stamp) - column.centre) / column.scale)

    def place(self, row: int) -> str:
        return self.spelt(self.stamps[row])

    def when(self, row: int) -> str:
        """Return a phrase such as "in March 2020" or "at depth = 4"."""
        place = self.place(row)
        if self._is_monthly or (place.isdigit() and len(place) == len("2020")):
            return f"in {place}"
        return f"{'on' if self.has_dates and len(place) == len('2020-03-01') else 'at'} {place}"

    def length(self, t: float) -> str:
        return self.scale.length(t * self.rows.span, 2)
