"""The rows of one series, and what the columns of a table of them are."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar, Clock
from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats, Ints

ALL = "(all)"  # in a total's name, a key that is summed over


class Roles(NamedTuple):
    """The columns by name. The time's also says whether it holds dates, and in which zone."""

    time: Column
    target: str
    keys: tuple[str, ...] = ()  # whose values name a series: as a tuple, if there are several
    covariates: tuple[Column, ...] = ()
    noise: str | None = None
    wide: tuple[str, ...] = ()  # the columns that are a series each, if any are
    bounds: tuple[float | None, float | None] | None = None  # from Prophet's `floor` and `cap`
    in_percent: bool = False  # whether the target is written so, and all of it lay within 0 to 100
    totals: tuple[tuple[str, ...], ...] = ()  # the keys that each level of totals keeps
    aggregate: str | None = None
    absent: str | None = None
    freq: str | None = None

    @property
    def has_one_origin(self) -> bool:
        """Whether every series is forecast from the table's last time."""
        return bool(self.totals) or self.absent == "zero"

    def labels(self, name: Any) -> tuple[Any, ...]:
        """Return a series' value of each key."""
        return name if len(self.keys) > 1 else (name,)

    def level(self, name: Any) -> tuple[bool, ...]:
        """Flag the keys that a series sums over."""
        return tuple(label == ALL for label in self.labels(name)) if self.totals else ()

    def is_total(self, name: Any) -> bool:
        return any(self.level(name))

    @property
    def past_only(self) -> list[str]:
        """The covariates that have no future."""
        return [column.name for column in self.covariates if column.role == "past"]

    def without_future(self, names: Collection[str]) -> Self:
        columns = (replace(c, role="past") if c.name in names else c for c in self.covariates)
        return self._replace(covariates=tuple(columns))


@dataclass(frozen=True, eq=False)
class Series:
    """Rows in order of time. Several may share a time, and the target may be missing."""

    name: Any
    stamps: pd.Index
    y: Floats
    covariates: Floats  # encoded, as (rows, covariates)
    noise: Floats | None = None  # variances
    calendar: Calendar | None = None  # the table's, in place of the one that its own times suggest

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent the rows alone."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: np.ndarray | slice) -> Self:
        noise = None if self.noise is None else self.noise[rows]
        return type(self)(
            self.name, self.stamps[rows], self.y[rows], self.covariates[rows], noise, self.calendar
        )

    @cached_property
    def _present(self) -> Self | None:
        missing = np.isnan(self.y)
        return self.take(np.flatnonzero(~missing)) if missing.any() else None

    @property
    def observed(self) -> Self:
        """The rows that have a target."""
        return self._present or self

    @cached_property
    def times(self) -> pd.Index:
        """The distinct times."""
        is_distinct = (np.diff(getattr(self.stamps, "asi8", self.stamps)) > 0).all()
        return self.stamps if is_distinct else self.stamps.unique()

    @cached_property
    def starts(self) -> Ints:
        """The first row at each distinct time, and then the number of rows."""
        return np.append(self.stamps.searchsorted(self.times), len(self.y))

    @cached_property
    def clock(self) -> Clock:
        """A fitted series has that of its schema instead."""
        return Clock.of(self.observed.times, self.calendar)

    def joined(self, new: Self) -> Self:
        """Add rows. They replace those at the same times, unless only the old have a target."""
        old = self.take(~self.stamps.isin(new.observed.stamps))
        old = old.take(~(np.isnan(old.y) & old.stamps.isin(new.stamps)))
        noise = None
        if old.noise is not None or new.noise is not None:
            noise = np.concatenate(
                [np.zeros(len(s.y)) if s.noise is None else s.noise for s in (old, new)]
            )
        whole = replace(
            self,
            stamps=old.stamps.append(new.stamps),
            y=np.append(old.y, new.y),
            covariates=np.vstack([old.covariates, new.covariates]),
            noise=noise,
        )
        return whole.take(whole.stamps.argsort(kind="stable"))

    def frame(self, roles: Roles) -> pd.DataFrame:
        """Return the time and the covariates as a user would give them."""
        pairs = zip(roles.covariates, self.covariates.T, strict=True)
        return pd.DataFrame(
            {roles.time.name: self.stamps, **{c.name: c.decode(x) for c, x in pairs}}
        )


def distinct_times(panel: Iterable[Series]) -> pd.Index:
    """Return all the times of at least one series, in order."""
    first, *others = (series.stamps for series in panel)
    return first.append(others).unique().sort_values()


def spell(time: Any) -> str:
    """Write a time for a message."""
    if isinstance(time, pd.Timestamp):
        return time.isoformat(" ").removesuffix(" 00:00:00")
    return f"{time:.10g}"
