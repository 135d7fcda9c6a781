"""Find the calendar that a series keeps, and continue it."""

import calendar as names
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpsmith._forecasting.lattices import (
    DAY,
    WEEK,
    YEAR,
    TimeSlots,
    date_lattices,
    rough_date_lattice,
)
from gpsmith._forecasting.numbers import is_even, number_lattice
from gpsmith._runtime.arrays import Ints

Mask = NDArray[np.bool_]

MAX_HORIZON = 100_000

_RECENT = slice(-500, None)  # the times that set the step, in case it has changed
_RECENT_CYCLES = 26  # the weeks or years that show which slots are closed
_LEAST_ON_LATTICE, _LEAST_ADJACENT = 0.8, 0.25  # shares of the times, and of their gaps
_RARE = 0.2  # a slot is closed if it is filled this rarely, relative to the others,
_CHANCE = 0.05  # and rows that go missing at random would explain that this seldom


@dataclass(frozen=True)
class Calendar:
    """The slots of a lattice that are open, and where the series' distinct times lie on it."""

    lattice: TimeSlots
    is_open: Mask  # for each slot of one cycle
    last: pd.Timestamp | float
    is_even: bool = True

    def future(self, horizon: int) -> pd.Index:
        """Return the next `horizon` times."""
        opened, cycle = np.flatnonzero(self.is_open), len(self.is_open)
        spare = 2 + horizon // 100 + int(3600 // max(self.lattice.seconds or DAY, 1))
        ranks = self.ranks(self.lattice.slots[-1:]) + 1 + np.arange(horizon + spare)
        slots = ranks // len(opened) * cycle + opened[ranks % len(opened)]
        if isinstance(self.last, pd.Timestamp) and self.lattice.seconds:
            years = (slots[horizon - 1] - self.lattice.slots[-1]) * self.lattice.seconds / YEAR
            if self.last.year + years > 9990:
                raise ValueError(f"{horizon:,} steps go past the year 9990. Shorten --horizon.")
        times = self.lattice.at(slots).unique()  # an hour that summer time skips falls on the next
        return times[times > self.last][:horizon]

    def ranks(self, slots: Ints) -> Ints:
        """Number the open slots in turn. A closed one has the number of the open one before it."""
        cycles, places = np.divmod(slots, len(self.is_open))
        return cycles * self.is_open.sum() + np.cumsum(self.is_open)[places] - 1

    def seasons(self) -> list[int]:
        """Return the lengths, in slots, of the hour, the day, the week and the year."""
        seconds = self.lattice.seconds
        if seconds is None:
            return []
        lengths = [round(season / seconds) for season in (3600, DAY, WEEK, 52 * WEEK, YEAR)]
        return sorted({length for length in lengths[: 5 if seconds >= DAY else 3] if length > 1})

    def describe(self) -> str:
        if not self.is_even:
            return f"The times are uneven, so the forecast's are {self.lattice.name}."
        closed = ""
        if not self.is_open.all():
            closed = ", at certain times only"
            if len(self.is_open) == 7:
                days = [names.day_abbr[day] for day in range(7) if self.is_open[day]]
                closed = f", on {', '.join(days)} only"
        return f"The times are {self.lattice.name}{closed}."


def find_calendar(times: pd.Index) -> Calendar:
    """Read the calendar of distinct, sorted dates or numbers."""
    if len(times) < 2:
        raise ValueError("All the rows have the same time. A forecast needs at least two times.")
    if not isinstance(times, pd.DatetimeIndex):
        numbers = times.to_numpy(dtype=np.float64)
        lattice = number_lattice(numbers, _RECENT)
        even = is_even(numbers, lattice, _RECENT)
        return Calendar(lattice, _open_slots(lattice), float(numbers[-1]), even)
    times = times.as_unit("us")
    calendars = [Calendar(x, _open_slots(x), times[-1]) for x in date_lattices(times, _RECENT)]
    best = max(calendars, key=lambda calendar: _merit(calendar, times))
    if _merit(best, times)[0]:
        return best
    return Calendar(rough_date_lattice(times, _RECENT), np.ones(1, dtype=bool), times[-1], False)


def _merit(calendar: Calendar, times: pd.DatetimeIndex) -> tuple[float, int]:
    """Reward times on the lattice and in neighbouring slots. The second part breaks ties."""
    lattice = calendar.lattice
    slots, times = lattice.slots[_RECENT], times[_RECENT]
    on_lattice = np.mean((lattice.at(slots) == times) & calendar.is_open[slots % lattice.cycle])
    adjacent = np.mean(np.diff(calendar.ranks(slots)) == 1)
    if on_lattice < _LEAST_ON_LATTICE or adjacent < _LEAST_ADJACENT:
        return 0.0, 0
    preference = 0
    if (lattice.seconds or DAY) <= 3600:
        # Opening hours follow the wall clock. Otherwise, no hour is lost when summer time ends.
        preference = 2 * (not calendar.is_open.all()) + (not lattice.follows_wall_clock)
    return float(on_lattice * adjacent), preference


def _open_slots(lattice: TimeSlots) -> Mask:
    """Close the slots of a cycle that the series passes over, such as nights and weekends."""
    cycle, last = lattice.cycle, lattice.slots[-1]
    is_open = np.ones(cycle, dtype=bool)
    if cycle == 1:
        return is_open
    slots = np.unique(lattice.slots[lattice.slots > last - _RECENT_CYCLES * cycle])
    places = np.arange(cycle)
    filled = np.bincount(slots % cycle, minlength=cycle)
    passed = (last - places) // cycle - (slots[0] - 1 - places) // cycle
    groupings = [places]
    if lattice.seconds is not None and lattice.seconds <= DAY:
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
