"""Columns that the calendar gives each row: its holiday, its day of the month and the like."""

import numpy as np

from gpsmith._data.columns import Kind
from gpsmith._forecasting.holidays import Holidays
from gpsmith._runtime.arrays import Floats, Ints

HOLIDAY, NEAR_HOLIDAY, DAY_OFF = "holiday name", "next to a holiday", "holiday on a weekday"
DAY_OF_MONTH, MONTH_LENGTH, WEEKDAYS = (
    "day of the month",
    "days in the month",
    "weekdays in the month",
)
OF_HOLIDAYS = (HOLIDAY, NEAR_HOLIDAY, DAY_OFF)
TITLES = {
    HOLIDAY: "Holidays",
    NEAR_HOLIDAY: "Days around holidays",
    DAY_OFF: "Holidays on weekdays",
    DAY_OF_MONTH: "Day of the month",
    MONTH_LENGTH: "Days in the month",
    WEEKDAYS: "Weekdays in the month",
}
FEATURES: dict[str, Kind] = {
    name: "number" if name in (DAY_OFF, MONTH_LENGTH, WEEKDAYS) else "category" for name in TITLES
}
ORDINARY, LAST_DAY = "none", "the last day"

_DAYS = np.array([*(f"day {day}" for day in range(1, 32)), LAST_DAY], dtype=object)
_LEAST_MONTHS = 4  # in the rows, for a day of the month to be told from chance


def suitable_features(step: float, span: float, holidays: Holidays | None) -> list[str]:
    """Name the columns that make sense for a step and a span of so many days."""
    names: list[str] = []
    if holidays is not None:
        names += OF_HOLIDAYS if step <= 1 else [HOLIDAY]
    if step <= 1 and span > 30 * _LEAST_MONTHS:
        names.append(DAY_OF_MONTH)
    if 28 < step < 32:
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
    counts = np.busday_count(first, end, "1111111" if name == MONTH_LENGTH else "1111100")
    return counts[rows].astype(np.float64)


def _holiday_feature(name: str, days: Ints, step: float, holidays: Holidays) -> np.ndarray:
    starts, ends = days, days + max(round(step), 1)
    if step > 28:  # a month or a quarter is dated by its first day or by a later one
        count, months = round(step / 30.44), days.astype("datetime64[D]").astype("datetime64[M]")
        first = months.astype(np.int64) // count * count
        starts, ends = (
            m.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
            for m in (first, first + count)
        )
    named = holidays.between(int(starts[0]) - 1, int(ends[-1]) + 1)
    if name == DAY_OFF:
        return (np.isin(days, list(named)) & np.is_busday(days.astype("datetime64[D]"))) * 1.0
    if name == NEAR_HOLIDAY:
        near = {day - 1: f"the day before {label}" for day, label in named.items()}
        near |= {day + 1: f"the day after {label}" for day, label in named.items()}
        named = {day: label for day, label in near.items() if day not in named}
    labels = [
        "; ".join(dict.fromkeys(named[day] for day in range(start, end) if day in named))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
    return np.array([label or ORDINARY for label in labels], dtype=object)
