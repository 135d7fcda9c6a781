"""Ways to number the times of a series, so that the next time is the next integer."""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._runtime.arrays import Ints

DAY, WEEK, YEAR = 86_400.0, 604_800.0, 31_556_952.0  # in seconds

_MONDAY = np.datetime64("1970-01-05", "us")
_ONE_DAY, _ZERO = np.timedelta64(1, "D"), np.timedelta64(0, "us")
_UNITS = {
    "week": np.timedelta64(1, "W"),
    "day": np.timedelta64(1, "D"),
    "hour": np.timedelta64(1, "h"),
    "minute": np.timedelta64(1, "m"),
    "second": np.timedelta64(1, "s"),
    "millisecond": np.timedelta64(1, "ms"),
    "microsecond": np.timedelta64(1, "us"),
}


class TimeSlots(NamedTuple):
    name: str  # completes "The rows are …"
    seconds: float | None  # in a step, on average; None for plain numbers
    slots: Ints  # the nearest to each of the series' times
    at: Callable[[Ints], pd.Index]
    cycle: int = 1  # steps in a week or a year, within which some slots may be closed
    follows_wall_clock: bool = True


def most_common(values: Any) -> Any:
    """Return the mode; of several, the least."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def date_lattices(times: pd.DatetimeIndex, recent: slice) -> Iterator[TimeSlots]:
    """Yield what the `recent` times suggest, in the order that settles a tie."""
    wall = times.tz_localize(None).to_numpy()
    yield from _month_lattices(wall, times.tz, recent)
    gaps = np.abs(np.diff(wall[recent]))
    if (gaps := gaps[gaps > _ZERO]).size:
        usual = most_common(gaps)
        # Mondays and Thursdays are 3 and 4 days apart, on a lattice of days.
        finest = np.gcd(usual.astype(np.int64), 86_400 * 10**6).astype(usual.dtype)
        for step in dict.fromkeys([usual, gaps.min(), finest]):
            yield _even(times, recent, step, wall_clock=True)
    if times.tz is not None:
        step = most_common(np.diff(times[recent].tz_convert(None).to_numpy()))
        yield _even(times, recent, step, wall_clock=False)
    yield from _several_a_month(wall, times.tz, recent)


def rough_date_lattice(times: pd.DatetimeIndex, recent: slice) -> TimeSlots:
    """Go on from the last of uneven times by their usual gap: a month, or a round duration."""
    wall = times.tz_localize(None).to_numpy()
    gaps = np.sort(np.diff(times[recent].to_numpy("datetime64[us]")))
    gap = gaps[len(gaps) // 2]
    if monthly := next(_month_lattices(wall, times.tz, recent), None):
        assert monthly.seconds is not None
        if abs(gap / _UNITS["second"] / monthly.seconds - 1) < 0.1:
            return monthly
    rounded = (round(gap / unit) * unit for unit in _UNITS.values())
    step = next(step for step in rounded if abs(step / gap - 1) < 0.05).astype(gap.dtype)
    return _even(times, slice(-1, None), step, wall_clock=step >= _ONE_DAY)._replace(cycle=1)


def _even(
    times: pd.DatetimeIndex, recent: slice, step: np.timedelta64, *, wall_clock: bool
) -> TimeSlots:
    """Count steps of one length from a Monday, on the local clock or in elapsed time."""
    clock = (times.tz_localize(None) if wall_clock else times.to_numpy("datetime64[us]")) - _MONDAY
    clock = np.asarray(clock)
    phase = most_common(clock[recent] % step)

    def at(slots: Ints) -> pd.Index:
        moments = _MONDAY + phase + slots * step
        if wall_clock or times.tz is None:
            return _local(moments, times.tz)
        return pd.DatetimeIndex(moments, tz="UTC").tz_convert(times.tz)

    unit = next(name for name, length in _UNITS.items() if step % length == _ZERO)
    has_weeks = wall_clock and step >= _UNITS["second"] and _ONE_DAY % step == _ZERO
    return TimeSlots(
        f"{_counted(int(step // _UNITS[unit]), unit)} apart",
        float(step / _UNITS["second"]),
        (clock - phase + step // 2) // step,
        at,
        int(_UNITS["week"] // step) if has_weeks else 1,
        wall_clock,
    )


@dataclass(frozen=True)
class _Months:
    """Every `step` months, at the moment that `within` picks from each."""

    step: int
    phase: int
    within: Callable[[Any], Any]
    time_of_day: np.timedelta64
    zone: datetime.tzinfo | None

    def __call__(self, slots: Ints) -> pd.Index:
        months = (self.phase + self.step * slots).astype("datetime64[M]")
        return _local(self.within(months) + self.time_of_day, self.zone)


def _month_lattices(wall: Any, zone: datetime.tzinfo | None, recent: slice) -> Iterator[TimeSlots]:
    months, days = wall.astype("datetime64[M]"), wall.astype("datetime64[D]")
    numbers = months.astype(np.int64)
    step = int(most_common(np.diff(numbers[recent])))
    if step < 1:
        return
    phase, hour = int(most_common(numbers[recent] % step)), most_common((wall - days)[recent])
    day = int(most_common((days - months)[recent].astype(np.int64)))
    weekday = pd.Timestamp(wall[-1]).day_name()
    rules: dict[str, Callable[[Any], Any]] = {
        f"on day {day + 1}": partial(_day, day),
        "at month ends": partial(_day, 30),
        "on the first weekday": partial(_weekday, "1111100", 0),
        "on the last weekday": partial(_weekday, "1111100", -1),
        **{
            f"on the {word} {weekday}": partial(_weekday, weekday[:3], place)
            for place, word in enumerate(("last", "first", "second", "third", "fourth"), -1)
        },
        "in mid-month": _middle,
    }
    if day >= 27 and (days == _day(30, months))[recent].all():  # not "the 30th" for June and April
        del rules[f"on day {day + 1}"]
    length = _counted(step // 12, "year") if step % 12 == 0 else _counted(step, "month")
    for name, within in rules.items():
        yield TimeSlots(
            f"{length} apart, {name}",
            step * YEAR / 12,
            (numbers - phase + step // 2) // step,
            _Months(step, phase, within, _ZERO if within is _middle else hour, zone),
            12 // step if 12 % step == 0 else 1,
        )


def _several_a_month(wall: Any, zone: datetime.tzinfo | None, recent: slice) -> Iterator[TimeSlots]:
    """Yield a lattice such as the 1st and the 15th, or the 10th, the 20th and the last day."""
    months, days = wall.astype("datetime64[M]"), wall.astype("datetime64[D]")
    places = np.where(days == _day(30, months), 30, (days - months).astype(np.int64))
    distinct, counts = np.unique(places[recent], return_counts=True)
    usual = distinct[(counts > counts.max() / 2) & (counts > 1)]
    if not 2 <= (count := len(usual)) <= 6:
        return
    hour = most_common((wall - days)[recent])

    def at(slots: Ints) -> pd.Index:
        days = _day(usual[slots % count], (slots // count).astype("datetime64[M]"))
        return _local(days + hour, zone)

    slots = count * months.astype(np.int64) + np.abs(places[:, None] - usual).argmin(axis=1)
    yield TimeSlots(f"on {count} days of each month", YEAR / 12 / count, slots, at)


def _first_day(months: Any, ahead: int = 0) -> Any:
    return (months + np.timedelta64(ahead, "M")).astype("datetime64[D]")


def _day(place: Any, months: Any) -> Any:
    """Return the day `place` days into each month, or its last."""
    return np.minimum(_first_day(months) + place * _ONE_DAY, _first_day(months, 1) - _ONE_DAY)


def _weekday(weekmask: str, place: int, months: Any) -> Any:
    """Return each month's day number `place` among those in `weekmask`; −1 is the last."""
    return np.busday_offset(_first_day(months, int(place < 0)), place, "forward", weekmask)


def _middle(months: Any) -> Any:
    start = _first_day(months).astype("datetime64[us]")
    return start + (_first_day(months, 1) - start) // 2


def _local(wall: Any, zone: datetime.tzinfo | None) -> pd.Index:
    """Place wall-clock times in a zone. An hour that comes twice is taken the first time."""
    times = pd.DatetimeIndex(wall).as_unit("us")
    return times.tz_localize(zone, np.ones(len(times), dtype=bool), "shift_forward")


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count > 1)}"
