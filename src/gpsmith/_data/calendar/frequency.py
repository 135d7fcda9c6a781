"""Frequencies: ways to number the times of a series, so that the next time is the next integer.

Each numbered time is a slot. Saved forecasters hold these structs as they are.
"""

import datetime
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd

from gpsmith._runtime.arrays import Ints

DAY, WEEK, YEAR = 86_400.0, 604_800.0, 31_556_952.0  # in seconds
RECENT = slice(-500, None)  # the times that set the frequency, in case it has changed

_MONDAY = np.datetime64("1970-01-05", "us")
_ONE_DAY, _MICROSECOND = np.timedelta64(1, "D"), np.timedelta64(1, "us")
DAYS = {
    "year": YEAR / DAY,
    "month": YEAR / DAY / 12,
    "week": 7.0,
    "day": 1.0,
    "hour": 1 / 24,
    "minute": 1 / 1440,
    "second": 1 / DAY,
}
# The units of a fixed length, in microseconds.
_UNITS = {unit: round(days * DAY * 1e6) for unit, days in DAYS.items() if days <= 7}
_UNITS |= {"millisecond": 1000, "microsecond": 1}
_WEEKDAYS, _LAST_DAY = "1111100", 30

Zone = datetime.tzinfo | None
_Day = Annotated[int, msgspec.Meta(ge=0, le=_LAST_DAY)]  # of the month, from 0
_Microseconds = Annotated[int, msgspec.Meta(ge=0, lt=2**58)]


class Frequency(msgspec.Struct, frozen=True, tag_field="kind"):
    def slots(self, times: pd.Index) -> Ints:
        """Return the slot nearest to each time."""
        raise NotImplementedError

    def at(self, slots: Ints, zone: Zone = None) -> pd.Index:
        """Return each slot's time."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        """Words that complete "The times are …"."""
        raise NotImplementedError

    @property
    def seconds(self) -> float | None:
        """The mean length of a step; None for plain numbers."""
        raise NotImplementedError

    @property
    def cycle(self) -> int:
        """The steps in a week or a year, within which some slots may be closed."""
        return 1


class Duration(Frequency, frozen=True, tag="duration"):
    """Steps of one length, counted from a Monday on the local clock or in elapsed time."""

    step: Annotated[int, msgspec.Meta(gt=0, lt=2**58)]  # in microseconds
    phase: _Microseconds
    wall_clock: bool

    def slots(self, times: pd.Index) -> Ints:
        return (_since_monday(times, self.wall_clock) - self.phase + self.step // 2) // self.step

    def at(self, slots: Ints, zone: Zone = None) -> pd.Index:
        moments = _MONDAY + (self.phase + slots * self.step) * _MICROSECOND
        if self.wall_clock or zone is None:
            return _local(moments, zone)
        return pd.DatetimeIndex(moments, tz="UTC").tz_convert(zone)

    @property
    def name(self) -> str:
        unit = next(name for name, length in _UNITS.items() if self.step % length == 0)
        return f"{_counted(self.step // _UNITS[unit], unit)} apart"

    @property
    def seconds(self) -> float:
        return self.step / _UNITS["second"]

    @property
    def cycle(self) -> int:
        fills_days = self.step >= _UNITS["second"] and _UNITS["day"] % self.step == 0
        return _UNITS["week"] // self.step if self.wall_clock and fills_days else 1


class Monthly(Frequency, frozen=True, tag="monthly"):
    """Every `step` months: on a day, on one of the days in `weekmask`, or in the exact middle."""

    step: Annotated[int, msgspec.Meta(gt=0, le=120_000)]
    phase: Annotated[int, msgspec.Meta(ge=0, le=120_000)]
    time_of_day: _Microseconds
    words: str
    rule: Literal["day", "weekday", "middle"]
    place: Annotated[int, msgspec.Meta(ge=-1, le=_LAST_DAY)] = 0  # from 0; −1 is the last weekday
    weekmask: str = _WEEKDAYS

    def slots(self, times: pd.Index) -> Ints:
        months = _wall(times).astype("datetime64[M]").astype(np.int64)
        return (months - self.phase + self.step // 2) // self.step

    def at(self, slots: Ints, zone: Zone = None) -> pd.Index:
        months = (self.phase + self.step * slots).astype("datetime64[M]")
        if self.rule == "middle":
            start = _first_day(months).astype("datetime64[us]")
            return _local(start + (_first_day(months, 1) - start) // 2, zone)
        if self.rule == "day":
            days = _day(self.place, months)
        else:
            start = _first_day(months, int(self.place < 0))
            days = np.busday_offset(start, self.place, "forward", self.weekmask)
        return _local(days + self.time_of_day * _MICROSECOND, zone)

    @property
    def name(self) -> str:
        years, months = divmod(self.step, 12)
        length = _counted(self.step, "month") if months else _counted(years, "year")
        return f"{length} apart, {self.words}"

    @property
    def seconds(self) -> float:
        return self.step * YEAR / 12

    @property
    def cycle(self) -> int:
        return 12 // self.step if 12 % self.step == 0 else 1


class DaysOfMonth(Frequency, frozen=True, tag="days of the month"):
    """Such as the 1st and the 15th, or the 10th, the 20th and the last day."""

    days: Annotated[tuple[_Day, ...], msgspec.Meta(min_length=1)]
    time_of_day: _Microseconds

    def slots(self, times: pd.Index) -> Ints:
        wall = _wall(times)
        nearest = np.abs(_days_of_month(wall)[:, None] - np.array(self.days)).argmin(axis=1)
        return len(self.days) * wall.astype("datetime64[M]").astype(np.int64) + nearest

    def at(self, slots: Ints, zone: Zone = None) -> pd.Index:
        months, places = np.divmod(slots, len(self.days))
        days = _day(np.array(self.days)[places], months.astype("datetime64[M]"))
        return _local(days + self.time_of_day * _MICROSECOND, zone)

    @property
    def name(self) -> str:
        return f"on {len(self.days)} days of each month"

    @property
    def seconds(self) -> float:
        return YEAR / 12 / len(self.days)


def date_frequencies(times: pd.DatetimeIndex) -> Iterator[Frequency]:
    """Yield the frequencies that the recent times suggest, in the order that settles a tie."""
    times = times[RECENT]
    wall = _wall(times)
    yield from _monthly(wall)
    gaps = np.abs(np.diff(_since_monday(times, True)))
    if (gaps := gaps[gaps > 0]).size:
        usual = _mode(gaps)
        # Mondays and Thursdays are 3 and 4 days apart, on a grid of days.
        for step in dict.fromkeys([usual, gaps.min(), np.gcd(usual, _UNITS["day"])]):
            yield _duration(times, step, wall_clock=True)
    if times.tz is not None:
        yield _duration(times, _mode(np.diff(_since_monday(times, False))), wall_clock=False)
    days, counts = np.unique(_days_of_month(wall), return_counts=True)
    if 2 <= len(days := days[(counts > counts.max() / 2) & (counts > 1)]) <= 6:
        yield DaysOfMonth(tuple(days.tolist()), _time_of_day(wall))


def rough_frequency(times: pd.DatetimeIndex) -> Frequency:
    """Go on from the last of uneven times by their median gap: a month, or a round duration."""
    gaps = np.sort(np.diff(_since_monday(times[RECENT], False)))
    gap = int(gaps[len(gaps) // 2])
    monthly = next(_monthly(_wall(times[RECENT])), None)
    if monthly and abs(gap / _UNITS["second"] / monthly.seconds - 1) < 0.1:
        return monthly
    rounded = (round(gap / unit) * unit for unit in _UNITS.values())
    step = next(step for step in rounded if abs(step / gap - 1) < 0.05)
    return _duration(times[-1:], step, wall_clock=step >= _UNITS["day"])


def _duration(times: pd.Index, step: int, *, wall_clock: bool) -> Duration:
    return Duration(int(step), _mode(_since_monday(times, wall_clock) % step), wall_clock)


def _monthly(wall: Any) -> Iterator[Monthly]:
    months, days = wall.astype("datetime64[M]"), wall.astype("datetime64[D]")
    step = _mode(np.diff(months.astype(np.int64)))
    if step < 1:
        return
    shared = step, _mode(months.astype(np.int64) % step), _time_of_day(wall)
    day = _mode((days - months).astype(np.int64))
    if day < 27 or (days != _day(_LAST_DAY, months)).any():  # not "the 30th" for June and April
        yield Monthly(*shared, f"on day {day + 1}", "day", day)
    yield Monthly(*shared, "at month ends", "day", _LAST_DAY)
    yield Monthly(*shared, "on the first weekday", "weekday", 0)
    yield Monthly(*shared, "on the last weekday", "weekday", -1)
    weekday = pd.Timestamp(wall[-1]).day_name()
    for place, word in enumerate(("last", "first", "second", "third", "fourth"), -1):
        yield Monthly(*shared, f"on the {word} {weekday}", "weekday", place, weekday[:3])
    yield Monthly(*shared, "in mid-month", "middle")


def _mode(values: Ints) -> int:
    """Return the commonest value; of several, the least."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _wall(times: pd.Index) -> Any:
    return (times if times.tz is None else times.tz_localize(None)).to_numpy("datetime64[us]")


def _since_monday(times: pd.Index, wall_clock: bool) -> Ints:
    moments = _wall(times) if wall_clock else times.to_numpy("datetime64[us]")
    return (moments - _MONDAY).astype(np.int64)


def _time_of_day(wall: Any) -> int:
    return _mode((wall - wall.astype("datetime64[D]")).astype(np.int64))


def _days_of_month(wall: Any) -> Ints:
    """Count from 0, but give every month's last day the same number."""
    months, days = wall.astype("datetime64[M]"), wall.astype("datetime64[D]")
    return np.where(days == _day(_LAST_DAY, months), _LAST_DAY, (days - months).astype(np.int64))


def _first_day(months: Any, ahead: int = 0) -> Any:
    return (months + np.timedelta64(ahead, "M")).astype("datetime64[D]")


def _day(place: Any, months: Any) -> Any:
    """Return the day `place` days into each month, or its last."""
    return np.minimum(_first_day(months) + place * _ONE_DAY, _first_day(months, 1) - _ONE_DAY)


def _local(wall: Any, zone: Zone) -> pd.Index:
    """Place wall-clock times in a zone. An hour that comes twice is taken the first time."""
    times = pd.DatetimeIndex(wall.astype("datetime64[us]"))
    if zone is None:
        return times
    return times.tz_localize(zone, np.ones(len(times), dtype=bool), "shift_forward")


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count > 1)}"
