"""The holidays of a country, or a user's own list of special days."""

import datetime
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._data.columns import converted
from gpsmith._runtime.arrays import Ints
from gpsmith._runtime.checks import suggestion
from gpsmith._tables.frames import as_kind

JOINT = "; "  # between the names of holidays that fall together
WINDOWS = ["lower_window", "upper_window"]  # Prophet's columns

_EPOCH = datetime.date(1970, 1, 1)
_WIDEST = 366  # days of a window, beyond which it would meet the next year's
# What the package adds to a name in some years only: "Eid (observed, estimated)", and
# "Day off (substituted from 04/28/2024)".
_REMARK = re.compile(r" \(estimated\)|, estimated(?=\))| from \d+/\d+/\d+(?=\))")


class _Year(NamedTuple):
    names: dict[int, str]
    weekend: list[int]
    is_covered: bool


@dataclass(frozen=True)
class Holidays:
    """Days are counted from 1970."""

    code: str | None = None
    listed: tuple[tuple[int, str], ...] = ()
    windows: tuple[tuple[int, str, int, int], ...] = ()  # a day, a name, the first and last offset
    leads: tuple[tuple[int, int], ...] = ()  # rows of so many days begin so many before their date
    verbatim: bool = False  # as version 0.2.0 read them: names as given, and Saturday and Sunday

    @classmethod
    def read(cls, given: Any) -> "Holidays | None":
        if given is None:
            return None
        if isinstance(given, str):
            _region(given)
            return cls(given)
        frame = given.to_pandas() if hasattr(given, "to_pandas") else given
        if isinstance(frame, pd.DataFrame):
            for date, name in ("date", "name"), ("ds", "holiday"):  # the latter are Prophet's
                if date in frame and name in frame:
                    frame = frame.reset_index(drop=True)
                    days, names = _days(frame[date], frame[name]), frame[name].astype(str)
                    by_day = names.groupby(days).agg(lambda same: JOINT.join(sorted({*same})))
                    listed = tuple((int(day), label) for day, label in by_day.items())
                    return cls(None, listed, _windows(frame, days, names))
        raise ValueError(
            f"holidays is {given!r:.80}. Give a country's code such as 'DE' or 'US-NY', or a table "
            "with the columns 'date' and 'name'."
        )

    def as_given(self) -> Any:
        frame = pd.DataFrame(list(self.listed), columns=["date", "name"])
        if self.windows:
            frame = pd.DataFrame(list(self.windows), columns=["date", "name", *WINDOWS])
        return self.code or frame.assign(date=pd.to_datetime(frame["date"], unit="D"))

    def between(self, first: int, last: int) -> dict[int, list[str]]:
        """Return each day's holidays, under names that stay the same from year to year."""
        days = dict(self.listed)
        for year in self._years(first, last).values():
            days |= year.names
        return {day: self._names(label) for day, label in days.items() if first <= day <= last}

    def _names(self, label: str) -> list[str]:
        if self.verbatim:
            return [label]
        return sorted(set((_REMARK.sub("", label) if self.code else label).split(JOINT)))

    def in_windows(self) -> dict[int, list[str]]:
        """Name the days around the holidays that the user has given a window."""
        days = defaultdict(list)
        for day, name, first, last in self.windows:
            for offset in filter(None, range(first, last + 1)):
                days[day + offset].append(day_near(name, offset))
        return days

    def is_weekday(self, days: Ints) -> np.ndarray:
        """Flag the days that are not in the country's weekend, as it was at the time."""
        if self.code is None or self.verbatim:
            return np.is_busday(days.astype("datetime64[D]"))
        years = self._years(days.min(), days.max()).values()
        return ~np.isin(days, [day for year in years for day in year.weekend])

    def unknown_years(self, first: int, last: int) -> list[int]:
        """Return the years of these days whose holidays the package does not know."""
        wanted = range(_year_of(first), _year_of(last) + 1)
        years = self._years(first, last).items()
        return [number for number, year in years if number in wanted and not year.is_covered]

    def _years(self, first: int, last: int) -> dict[int, _Year]:
        """With a year on either side, whose holidays may be observed across New Year."""
        if self.code is None:
            return {}
        years = range(max(_year_of(first) - 1, 1), min(_year_of(last) + 2, datetime.MAXYEAR))
        return {year: _of_year(self.code, year) for year in years}


def day_near(name: str, offset: int) -> str:
    distance = "the day" if abs(offset) == 1 else f"{abs(offset)} days"
    return f"{distance} {'before' if offset < 0 else 'after'} {name}"


def _year_of(day: int) -> int:
    return _EPOCH.year + int(np.datetime64(int(day), "D").astype("datetime64[Y]").astype(int))


def _days(dates: pd.Series, names: pd.Series) -> Ints:
    times = converted(as_kind(dates, "date"))
    bad = times.isna() | names.isna() | (times.dtype.kind != "M")
    if bad.any():
        raise ValueError(
            f"holidays has the row {dates[bad].iloc[0]!s:.40}, {names[bad].iloc[0]!s:.40}. Give "
            "each row a date such as 2024-12-25, and a name."
        )
    return pd.DatetimeIndex(times).tz_localize(None).to_numpy("datetime64[D]").astype(np.int64)


def _windows(
    frame: pd.DataFrame, days: Ints, names: pd.Series
) -> tuple[tuple[int, str, int, int], ...]:
    given = frame.reindex(columns=WINDOWS).astype(object).fillna(0)
    first, last = (pd.to_numeric(given[name], errors="coerce") for name in WINDOWS)
    is_sound = first.isin(range(-_WIDEST, 1)) & last.isin(range(_WIDEST + 1))
    if not is_sound.all():
        row = is_sound.argmin()
        raise ValueError(
            f"holidays gives {names[row]!r:.80} the window {first[row]:g} to {last[row]:g}. Give "
            f"whole days: lower_window from -{_WIDEST} to 0, and upper_window from 0 to {_WIDEST}."
        )
    rows = zip(days.tolist(), names, map(int, first), map(int, last), strict=True)
    return tuple(sorted(set(rows))) if first.any() or last.any() else ()


@lru_cache
def _region(code: str) -> tuple[str, str | None]:
    """Return the country and its region as the package spells them."""
    import holidays  # takes a fifth of a second

    country, _, region = code.strip().upper().partition("-")
    known = codes = holidays.list_supported_countries()
    if country in known:
        names = [*known[country], *holidays.country_holidays(country).subdivisions_aliases]
        regions = {"": None} | {name.upper(): name for name in names}
        if region in regions:
            return country, regions[region]
        codes = {f"{country}-{name}": [] for name in names}
    raise ValueError(
        f"holidays is {code!r}, which is no country or region that the package 'holidays' "
        f"knows. Give a code such as 'DE' or 'US-NY'.{suggestion(code, codes)}"
    )


@lru_cache(maxsize=512)
def _of_year(code: str, year: int) -> _Year:
    import holidays

    # The package warns of a year for which it lacks some of a country's feasts.
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        # A fixed language, or the names in a saved model would depend on the user's locale.
        found = holidays.country_holidays(*_region(code), year, expand=False, language="en_US")
    is_whole = not any(warning.category is UserWarning for warning in caught or ())
    days = np.arange(f"{year:04}", f"{year + 1:04}", dtype="datetime64[D]").tolist()
    return _Year(
        {(day - _EPOCH).days: name for day, name in found.items()},
        [(day - _EPOCH).days for day in days if found.is_weekend(day)],
        is_whole and found.start_year <= year <= found.end_year,
    )
