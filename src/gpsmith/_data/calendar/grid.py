"""The times that a series keeps: a frequency, less the slots that are closed, such as nights."""

import calendar as names
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpsmith._data.calendar.frequency import (
    DAY,
    RECENT,
    WEEK,
    YEAR,
    DaysOfMonth,
    Duration,
    Frequency,
    Monthly,
    date_frequencies,
    rough_frequency,
)
from gpsmith._data.calendar.numbers import Numbers, number_frequency
from gpsmith._runtime.arrays import Ints

Mask = NDArray[np.bool_]

MAX_HORIZON = 100_000

_RECENT_CYCLES = 26  # the weeks or years that show which slots are closed
_LEAST_ON_GRID, _LEAST_ADJACENT = 0.8, 0.25  # shares of the times, and of their gaps
_RARE = 0.2  # a slot is closed if it is filled this rarely, relative to the others,
_CHANCE = 0.05  # and rows that go missing at random would explain that this seldom


class TimeGrid(msgspec.Struct, frozen=True, dict=True):
    """Uneven times have a grid too, by which a forecast continues them."""

    frequency: Duration | Monthly | DaysOfMonth | Numbers
    closed: tuple[tuple[int, int], ...] = ()  # the starts and ends of runs of slots, in a cycle
    is_even: bool = True

    def __post_init__(self) -> None:
        if self.closed and not self.is_open.any():
            raise ValueError("Every slot of its calendar is closed")

    @classmethod
    def of(cls, frequency: Frequency, times: pd.Index, is_even: bool = True) -> Self:
        is_open = _open_slots(frequency, frequency.slots(times))
        edges = np.flatnonzero(np.diff(is_open, prepend=True, append=True)).tolist()
        return cls(frequency, tuple(zip(edges[::2], edges[1::2], strict=True)), is_even)  # type: ignore[arg-type]

    @cached_property
    def is_open(self) -> Mask:
        """A flag for each slot of one cycle."""
        is_open = np.ones(self.frequency.cycle, dtype=bool)
        for start, end in self.closed:
            is_open[start:end] = False
        return is_open

    def after(self, times: pd.Index, horizon: int) -> pd.Index:
        """Return the `horizon` times that follow the last of `times`."""
        frequency, opened = self.frequency, np.flatnonzero(self.is_open)
        last = frequency.slots(times[-1:])
        spare = 2 + horizon // 100 + int(3600 // max(frequency.seconds or DAY, 1))
        ranks = self.ranks(last) + 1 + np.arange(horizon + spare)
        slots = ranks // len(opened) * frequency.cycle + opened[ranks % len(opened)]
        if isinstance(times, pd.DatetimeIndex) and frequency.seconds:
            years = (slots[horizon - 1] - last[0]) * frequency.seconds / YEAR
            if times[-1].year + years > 9990:
                raise ValueError(f"{horizon:,} steps go past the year 9990. Shorten --horizon.")
        # An hour that summer time skips falls on the next.
        later = frequency.at(slots, getattr(times, "tz", None)).unique()
        return later[later > times[-1]][:horizon]

    def ranks(self, slots: Ints) -> Ints:
        """Number the open slots in turn. A closed one has the number of the open one before it."""
        cycles, places = np.divmod(slots, len(self.is_open))
        return cycles * self.is_open.sum() + np.cumsum(self.is_open)[places] - 1

    def seasons(self) -> list[int]:
        """Return the lengths, in slots, of the hour, the day, the week and the year."""
        seconds = self.frequency.seconds
        if seconds is None:
            return []
        lengths = [round(season / seconds) for season in (3600, DAY, WEEK, 52 * WEEK, YEAR)]
        return sorted({length for length in lengths[: 5 if seconds >= DAY else 3] if length > 1})

    def describe(self) -> str:
        if not self.is_even:
            return f"The times are uneven, so the forecast's are {self.frequency.name}."
        closed = ""
        if not self.is_open.all():
            closed = ", at certain times only"
            if len(self.is_open) == 7:
                days = [names.day_abbr[day] for day in range(7) if self.is_open[day]]
                closed = f", on {', '.join(days)} only"
        return f"The times are {self.frequency.name}{closed}."


def find_grid(times: pd.Index) -> TimeGrid:
    """Infer the grid of distinct, sorted dates or numbers."""
    if len(times) < 2:
        raise ValueError("All the rows have the same time. A forecast needs at least two times.")
    if not isinstance(times, pd.DatetimeIndex):
        frequency, is_even = number_frequency(times.to_numpy(dtype=np.float64))
        return TimeGrid.of(frequency, times, is_even)
    times, best, most = times.as_unit("us"), None, (0.0, 0)
    for grid in (TimeGrid.of(frequency, times) for frequency in date_frequencies(times)):
        if (score := _score(grid, times[RECENT])) > most:
            best, most = grid, score
    return best or TimeGrid(rough_frequency(times), is_even=False)  # type: ignore[arg-type]


def _score(grid: TimeGrid, times: pd.DatetimeIndex) -> tuple[float, int]:
    """Reward times on the grid and in neighbouring slots. The second part breaks ties."""
    frequency = grid.frequency
    slots = frequency.slots(times)
    is_on = (frequency.at(slots, times.tz) == times) & grid.is_open[slots % frequency.cycle]
    adjacent = np.mean(np.diff(grid.ranks(slots)) == 1)
    if is_on.mean() < _LEAST_ON_GRID or adjacent < _LEAST_ADJACENT:
        return 0.0, 0
    preference = 0
    if isinstance(frequency, Duration) and frequency.seconds <= 3600:
        # Opening hours follow the wall clock. Otherwise, no hour is lost when summer time ends.
        preference = 2 * bool(grid.closed) + (not frequency.wall_clock)
    return float(is_on.mean() * adjacent), preference


def _open_slots(frequency: Frequency, slots: Ints) -> Mask:
    """Close the slots of a cycle that the series passes over, such as nights and weekends."""
    cycle, last = frequency.cycle, slots[-1]
    is_open = np.ones(cycle, dtype=bool)
    if cycle == 1:
        return is_open
    slots = np.unique(slots[slots > last - _RECENT_CYCLES * cycle])
    places = np.arange(cycle)
    filled = np.bincount(slots % cycle, minlength=cycle)
    passed = (last - places) // cycle - (slots[0] - 1 - places) // cycle
    groupings = [places]
    if frequency.seconds is not None and frequency.seconds <= DAY:
        per_day = cycle // 7
        weekend, days = places >= 5 * per_day, np.unique(slots // per_day)
        if passed[weekend].all() and not filled[weekend].any():  # even one shows the habit,
            is_open[weekend] = len(days) < 0.4 * (np.ptp(days) + 1)  # unless most days are empty
        groupings = [places % per_day, places]
    for groups in groupings:
        counts = (np.bincount(groups, n * is_open) for n in (filled, passed))
        is_open &= ~_are_closed(*counts)[groups]
    return is_open


def _are_closed(filled: np.ndarray, passed: np.ndarray) -> Mask:
    """Flag the groups of slots that are too seldom filled, of the times that they came round."""
    rates = filled / np.maximum(passed, 1)
    usual = filled @ rates / max(filled.sum(), 1)
    rare = (rates <= _RARE * usual) & (passed >= 2)
    miss = 1 - filled[~rare].sum() / (passed[~rare].sum() + 1)
    by_chance = len(filled) * miss ** np.maximum(passed - 2 * filled, 0)
    return rare & (by_chance < _CHANCE * rare.sum())
