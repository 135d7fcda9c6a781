"""Columns that the calendar gives each row: its holiday, its day of the month and the like."""

from collections.abc import Sequence

import numpy as np

from gpsmith._data.columns import Kind
from gpsmith._forecasting.holidays import JOINT, Holidays, day_near
from gpsmith._runtime.arrays import Floats, Ints

HOLIDAY, NEAR_HOLIDAY, DAY_OFF = "holiday name", "next to a holiday", "holiday on a weekday"
DAY_OF_MONTH, MONTH_LENGTH, WEEKDAYS = (
    "day of the month",
    "days in the month",
    "weekdays in the month",
)
MONTH_END, STRETCH = "working day of the month", "stretch of the year"
OF_HOLIDAYS = (HOLIDAY, NEAR_HOLIDAY, DAY_OFF)
TITLES = {
    HOLIDAY: "Holidays",
    NEAR_HOLIDAY: "Days around holidays",
    DAY_OFF: "Holidays on weekdays",
    STRETCH: "Stretches of the year",
    MONTH_END: "The last working day",
    DAY_OF_MONTH: "Day of the month",
    MONTH_LENGTH: "Days in the month",
    WEEKDAYS: "Weekdays in the month",
}
FEATURES: dict[str, Kind] = {
    name: "number" if name in (DAY_OFF, MONTH_LENGTH, WEEKDAYS) else "category" for name in TITLES
}
ORDINARY, LAST_DAY = "none", "the last day"
SHORTEST_MONTH = 28  # days; longer rows follow the months

_DAYS = np.array([*(f"day {day}" for day in range(1, 32)), LAST_DAY], dtype=object)
_MONTH_ENDS = np.array([ORDINARY, "the last working day of the month"], dtype=object)
_LEAST_MONTHS = 4  # in the rows, for a day of the month to be told from chance


def suitable_features(step: float, span: float, holidays: Holidays | None) -> list[str]:
    """Name the columns that make sense for a step and a span of so many days."""
    names: list[str] = []
    if holidays is not None:
        names += OF_HOLIDAYS if step <= 1 else [HOLIDAY]
    if step <= 1 and span > 30 * _LEAST_MONTHS:
        names += [MONTH_END, DAY_OF_MONTH]
    if SHORTEST_MONTH < step < 32:
        names += [MONTH_LENGTH, WEEKDAYS]
    return names


def feature(name: str, wall: Floats, step: float, holidays: Holidays | None) -> np.ndarray:
    """Return numbers, or labels as objects. `wall` is in days since 1970 on the local clock."""
    days, rows = np.unique(np.floor(wall + 1e-9).astype(np.int64), return_inverse=True)
    if name in OF_HOLIDAYS:
        assert holidays is not None
        return _holiday_feature(name, days, step, holidays)[rows]
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    first, end = (m.astype("datetime64[D]") for m in (months, months + np.timedelta64(1, "M")))
    if name == DAY_OF_MONTH:
        is_last = days + 1 == end.astype(np.int64)
        return _DAYS[np.where(is_last, -1, days - first.astype(np.int64))][rows]
    start, stop = first.astype(np.int64), end.astype(np.int64)
    if name == MONTH_LENGTH:
        return (stop - start)[rows].astype(np.float64)
    every = np.arange(start[0], stop[-1])
    is_open = (holidays or Holidays()).is_weekday(every)
    if name == MONTH_END and holidays:
        is_open &= ~np.isin(every, list(holidays.between(int(start[0]), int(stop[-1]))))
    so_far = np.append(0.0, is_open).cumsum()
    if name == MONTH_END:
        is_last = is_open[days - start[0]] & (
            so_far[stop - start[0]] == so_far[days + 1 - start[0]]
        )
        return _MONTH_ENDS[1 * is_last][rows]
    return (so_far[stop - start[0]] - so_far[start - start[0]])[rows]


def nearest_label(label: str, levels: Sequence[str]) -> str:
    """For holidays that have not met before, return the first of `levels` that shares one.

    A level that has no other holiday goes before one that has.
    """
    own = set(label.split(JOINT))
    sharing = [level for level in levels if own & set(level.split(JOINT))]
    within = [level for level in sharing if own >= set(level.split(JOINT))]
    return label if label in levels else [*within, *sharing, label][0]


def _holiday_feature(name: str, days: Ints, step: float, holidays: Holidays) -> np.ndarray:
    length = max(round(step), 1)
    starts = days - dict(holidays.leads).get(length, 0)
    ends = starts + length
    if step > SHORTEST_MONTH:  # a month or a quarter is dated by its first day or by a later one
        count, months = round(step / 30.44), days.astype("datetime64[D]").astype("datetime64[M]")
        first = months.astype(np.int64) // count * count
        starts, ends = (
            m.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
            for m in (first, first + count)
        )
    named = holidays.between(int(starts[0]) - 1, int(ends[-1]) + 1)
    if name == DAY_OFF:
        return (np.isin(days, list(named)) & holidays.is_weekday(days)) * 1.0
    near = holidays.in_windows()
    if name == NEAR_HOLIDAY:
        beside = {
            day + offset: [day_near(each, offset) for each in names]
            for offset in (-1, 1)
            for day, names in named.items()
        }
        named = {day: names for day, names in (beside | near).items() if day not in named}
    elif length > 1:  # such rows have no column for the days nearby
        named = near | named
    labels = [
        JOINT.join(dict.fromkeys(each for day in range(start, end) for each in named.get(day, ())))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
    return np.array([label or ORDINARY for label in labels], dtype=object)
