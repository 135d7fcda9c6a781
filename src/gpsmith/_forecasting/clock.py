"""The time that a model reads: the local clock, with every step of the calendar made equally long.

So months are 30.44 days apart, Monday follows Friday as Friday follows Thursday, and 8 o'clock
stays 24 hours after 8 o'clock when summer time begins. The rows then lie on a lattice.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._forecasting.calendar import Calendar, find_calendar
from gpsmith._forecasting.lattices import DAY, WEEK, YEAR
from gpsmith._runtime.arrays import Floats

_SNAP = 0.2  # of a step; a time so near a slot is taken to mean it
_CYCLES = {"hour": 3600.0, "day": DAY, "week": WEEK, "year": YEAR}
_FINEST_FOR_HOURS = 900.0  # seconds in a step; with longer ones, the day's shape holds the hours'


def wall_numbers(times: pd.Index) -> Floats:
    """Return dates as days since 1970 on the local clock, and numbers as they are."""
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(dtype=np.float64)
    wall = times if times.tz is None else times.tz_localize(None)
    return wall.to_numpy("datetime64[us]").astype(np.int64) / (1e6 * DAY)


class Clock:
    """`calendar` continues the times as they were given. Series with equal times share a clock."""

    def __init__(self, times: pd.Index):
        self.times, self.calendar = times, find_calendar(times)
        self.has_dates = isinstance(times, pd.DatetimeIndex)
        self._futures: dict[int, pd.Index] = {}

    @staticmethod
    def of(times: pd.Index) -> "Clock":
        """`times` are distinct and sorted."""
        return _shared(_Times(times))

    def future(self, horizon: int) -> pd.Index:
        if horizon not in self._futures:
            self._futures = {horizon: self.calendar.future(horizon)}
        return self._futures[horizon]

    @cached_property
    def _local(self) -> Calendar:
        if getattr(self.times, "tz", None) is None:
            return self.calendar
        wall = self.times.tz_localize(None).unique().sort_values()
        return find_calendar(wall) if len(wall) > 1 else self.calendar

    @cached_property
    def _slot(self) -> float:
        """The length of a slot, open or closed."""
        lattice = self._local.lattice
        if self.has_dates and lattice.seconds:
            return lattice.seconds / DAY
        if lattice.cycle > 1:  # parts of a decimal year
            return 1 / lattice.cycle
        return float(np.ptp(wall_numbers(lattice.at(np.array([0, 10**6]))))) / 10**6

    @cached_property
    def step(self) -> float:
        """The usual distance between the places of two rows."""
        return self._slot / self._local.is_open.mean()

    @cached_property
    def places(self) -> Floats:
        return self._place(self.times)

    def place(self, times: pd.Index) -> Floats:
        """Return the model's time for any times. It stays near `wall_numbers`."""
        return (
            self.places if times is self.times or times.equals(self.times) else self._place(times)
        )

    def _place(self, times: pd.Index) -> Floats:
        calendar, x = self._local, wall_numbers(times)
        if not calendar.is_even:
            return x
        lattice, first = calendar.lattice, calendar.lattice.slots[:1]  # which new rows leave alone
        origin = wall_numbers(lattice.at(first))[0]
        guesses = first + np.rint(np.nan_to_num(x - origin) / self._slot).astype(np.int64)
        near = guesses + np.array([[0], [-1], [1]])
        offsets = (x - wall_numbers(lattice.at(near.ravel())).reshape(near.shape)) / self._slot
        nearest = np.abs(offsets).argmin(axis=0), np.arange(len(x))
        slots, offsets = near[nearest], offsets[nearest]
        offsets[np.abs(offsets) < _SNAP] = 0.0
        offsets[~calendar.is_open[slots % lattice.cycle] & ~np.isnan(x)] = 0.5
        return origin + (calendar.ranks(slots) - calendar.ranks(first) + offsets) * self.step

    @cached_property
    def cycles(self) -> dict[str, float]:
        """The calendar's periods that are at least two steps long, the shortest first."""
        seconds, is_open = self._local.lattice.seconds, self._local.is_open
        if seconds is None:
            is_yearly = self.times[0] > 1000 and self.times[-1] < 3000 and self.step < 0.5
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


class _Times:
    """Times as a key."""

    def __init__(self, times: pd.Index):
        self.times = times
        self._key = times.dtype, np.asarray(getattr(times, "asi8", times)).tobytes()

    def __hash__(self) -> int:
        return hash(self._key[1])

    def __eq__(self, other: Any) -> bool:
        return bool(self._key == other._key)


@lru_cache(maxsize=256)
def _shared(key: _Times) -> Clock:
    return Clock(key.times)
