"""Stretches of days that stand out every year, such as Christmas to New Year.

Each is a label, such as "24 Dec to 1 Jan", from which its days can be read again.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpsmith._forecasting.features import ORDINARY
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._stats.robust import robust_std

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])  # in a leap year
_DATES = 366
_DATE = rf"(\d\d?) ({'|'.join(_MONTHS)})"
_WEEKEND = " at weekends"  # which a closure may change less, or more

_FAR = 2.5  # robust standard deviations; chance gives that twice on a date in 1 series of 35
_SHORTEST = 3  # days; a single one is a holiday, or a day of the month
_HOLE = 2  # days within a stretch that need not stand out, as a weekend may not
_MOST = 4  # with more, they belong to the month or to the shape of the year


def find_stretches(wall: Floats, departures: Floats) -> tuple[str, ...]:
    """Return the labels, given how far each row is from like rows nearby, or NaN."""
    by_day = pd.Series(departures).groupby(_days(wall)).mean().dropna()
    spread = robust_std(by_day.to_numpy(), 0.8) if len(by_day) else 0.0
    dates, found = _dates(by_day.index.to_numpy()), []
    years = np.bincount(dates, minlength=_DATES)
    for sign in (1, -1) if spread > 0 else ():
        far = np.bincount(dates, sign * by_day.to_numpy() > _FAR * spread, _DATES)
        found += _runs(np.flatnonzero((far >= 2) & (far > years / 2)))
    if not 0 < len(found) <= _MOST:
        return ()
    names = [f"{_spelt(first)} to {_spelt(last)}" for first, last in found]
    return ORDINARY, *names, *(name + _WEEKEND for name in names)


def stretch_labels(wall: Floats, levels: Sequence[str]) -> np.ndarray:
    """Return each row's label. `wall` is in days since 1970 on the local clock."""
    days = _days(wall)
    dates, labels = _dates(days), np.full(len(days), ORDINARY, dtype=object)
    is_weekend = ~np.is_busday(days.astype("datetime64[D]"))
    for level in levels:
        if match := re.fullmatch(rf"{_DATE} to {_DATE}({_WEEKEND})?", level):
            first, last = (_STARTS[_MONTHS.index(match[i + 1])] + int(match[i]) - 1 for i in (1, 3))
            is_within = (dates - first) % _DATES <= (last - first) % _DATES
            labels[is_within & (is_weekend == bool(match[5]))] = level
    return labels


def _days(wall: Floats) -> Ints:
    return np.floor(wall + 1e-9).astype(np.int64)


def _dates(days: Ints) -> Ints:
    """Number the days within their years, so that a date always has the same number."""
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    into_month = days - months.astype("datetime64[D]").astype(np.int64)
    return _STARTS[months.astype(np.int64) % 12] + into_month


def _runs(dates: Ints) -> list[tuple[int, int]]:
    """Return the first and the last date of each run. One may go on into the next year."""
    runs = np.split(dates, 1 + np.flatnonzero(np.diff(dates) > _HOLE + 1))
    if len(runs) > 1 and runs[0][0] + _DATES - runs[-1][-1] <= _HOLE + 1:
        runs = [np.append(runs[-1], runs[0]), *runs[1:-1]]
    return [(int(run[0]), int(run[-1])) for run in runs if len(run) >= _SHORTEST]


def _spelt(date: int) -> str:
    month = int(np.searchsorted(_STARTS, date, side="right")) - 1
    return f"{date - _STARTS[month] + 1} {_MONTHS[month]}"
