"""The time that a model reads: the local clock, with every step of the calendar made equally long.

So months are 30.44 days apart, Monday follows Friday as Friday follows Thursday, and 8 o'clock
stays 24 hours after 8 o'clock when summer time begins. A stationary kernel is then Toeplitz.
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from gpsmith._data.calendar.frequency import DAY, WEEK, YEAR
from gpsmith._data.calendar.grid import TimeGrid, find_grid
from gpsmith._data.calendar.numbers import Numbers
from gpsmith._runtime.arrays import Floats

_SNAP = 0.2  # of a step; a time so near a slot is taken to mean it
_CYCLES = {"hour": 3600.0, "day": DAY, "week": WEEK, "year": YEAR}
_FINEST_FOR_HOURS = 900.0  # seconds in a step; with longer ones, the day's shape holds the hours'


class Calendar(msgspec.Struct, frozen=True):
    """Inferred once, and saved with the schema. Without `local`, a model reads times as given."""

    grid: TimeGrid  # which continues the times
    local: TimeGrid | None = None  # the same on the local clock, by which the steps are evened


def wall_numbers(times: pd.Index) -> Floats:
    """Return dates as days since 1970 on the local clock, and numbers as they are."""
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(dtype=np.float64)
    wall = times if times.tz is None else times.tz_localize(None)
    return wall.to_numpy("datetime64[us]").astype(np.int64) / (1e6 * DAY)


def find_calendar(times: pd.Index) -> Calendar:
    grid = find_grid(times)
    if getattr(times, "tz", None) is None:
        return Calendar(grid, grid)
    wall = times.tz_localize(None).unique().sort_values()
    return Calendar(grid, find_grid(wall) if len(wall) > 1 else grid)


class Clock:
    """A calendar, applied to the distinct, sorted times of a series."""

    def __init__(self, times: pd.Index, calendar: Calendar):
        self.times, self.calendar, self.grid = times, calendar, calendar.grid
        self.has_dates = isinstance(times, pd.DatetimeIndex)
        self._local = calendar.local or calendar.grid
        self._futures: dict[int, pd.Index] = {}

    @staticmethod
    def of(times: pd.Index, calendar: Calendar | None = None) -> "Clock":
        """Infer the calendar unless it is given. Series with equal times share their clock."""
        key = _Times(times, times.dtype, np.asarray(getattr(times, "asi8", times)).tobytes())
        return _shared(key, calendar or _inferred(key))

    def future(self, horizon: int) -> pd.Index:
        if horizon not in self._futures:
            self._futures = {horizon: self.grid.after(self.times, horizon)}
        return self._futures[horizon]

    @cached_property
    def _slot(self) -> float:
        """The length of a slot, open or closed."""
        frequency = self._local.frequency
        return frequency.step if isinstance(frequency, Numbers) else frequency.seconds / DAY

    @cached_property
    def step(self) -> float:
        """The usual distance between the places of two rows."""
        return self._slot / self._local.is_open.mean()

    @cached_property
    def places(self) -> Floats:
        return self._place(self.times)

    def place(self, times: pd.Index) -> Floats:
        """Return the model's time for any times. It stays near `wall_numbers`."""
        if times is self.times or times.equals(self.times):
            return self.places
        return self._place(times)

    def _place(self, times: pd.Index) -> Floats:
        if self.calendar.local is None:
            return wall_numbers(times.tz_convert(None) if getattr(times, "tz", None) else times)
        grid, x = self._local, wall_numbers(times)
        if not grid.is_even:
            return x
        frequency, start = grid.frequency, self.times[:1]  # which new rows leave alone
        first = frequency.slots(start.tz_localize(None) if self.has_dates else start)
        origin = wall_numbers(frequency.at(first))[0]
        guesses = first + np.rint(np.nan_to_num(x - origin) / self._slot).astype(np.int64)
        near = guesses + np.array([[0], [-1], [1]])
        offsets = (x - wall_numbers(frequency.at(near.ravel())).reshape(near.shape)) / self._slot
        nearest = np.abs(offsets).argmin(axis=0), np.arange(len(x))
        slots, offsets = near[nearest], offsets[nearest]
        offsets[np.abs(offsets) < _SNAP] = 0.0
        offsets[~grid.is_open[slots % frequency.cycle] & ~np.isnan(x)] = 0.5
        return origin + (grid.ranks(slots) - grid.ranks(first) + offsets) * self.step

    @cached_property
    def cycles(self) -> dict[str, float]:
        """The calendar's periods that are at least two steps long, the shortest first."""
        frequency, is_open = self._local.frequency, self._local.is_open
        seconds = frequency.seconds
        if seconds is None:
            is_yearly = isinstance(frequency, Numbers) and frequency.in_years and self.step < 0.5
            return {"year": 1.0} if is_yearly else {}
        unit = DAY if self.has_dates else YEAR
        periods = {name: length / unit for name, length in _CYCLES.items()}
        if seconds >= _FINEST_FOR_HOURS or not is_open.all():
            del periods["hour"]
        if seconds < DAY and not is_open.all():  # closed days stretch the open ones
            periods["day"] *= 7 / is_open.reshape(7, -1).any(axis=1).sum()
        return {name: period for name, period in periods.items() if period > 1.99 * self.step}

    @property
    def days_in_step(self) -> float | None:
        return self._slot if self.has_dates else None


@dataclass(frozen=True)
class _Times:
    """Times as a key."""

    times: pd.Index = field(compare=False)
    dtype: Any
    content: bytes


@lru_cache(maxsize=256)
def _inferred(key: _Times) -> Calendar:
    return find_calendar(key.times)


@lru_cache(maxsize=256)
def _shared(key: _Times, calendar: Calendar) -> Clock:
    return Clock(key.times, calendar)
