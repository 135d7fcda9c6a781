"""Dates and times of day. One format reads a whole column, so no two cells can disagree on it."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpsmith._runtime.arrays import Floats
from gpsmith._tables.cells import Cells, keep, matches

Dates = NDArray[np.datetime64]

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]{0,6},? "
_DAY_NUMBER = r"\d\d?(?:st|nd|rd|th|\.)?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?",
        r"\d\d?\. ?\d\d?\. ?\d\d(?:\d\d)?",
        r"\d{4}[-/Mm]\d\d?|\d\d?[-/]\d{4}|\d{4}[- ]?[Ww]\d\d?",
        r"\d{4}[-/. ]?[Qq][1-4]|(?:[Qq][1-4][-/' ]{0,2}|[1-4]Q ?)\d\d(?:\d\d)?",
        r"\d{4}年\d\d?月(?:\d\d?日)?",
        rf"(?:{_DAY_NUMBER}[-/ ]?)?{_MONTH}[-/ ]?\d\d(?:\d\d)?",
        rf"{_MONTH}[-/ ]{_DAY_NUMBER},?[-/ ]\d{{4}}|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?",
    ]
)
_ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
_TIME = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:{_ZONE}))?"
DATE = rf"(?:{_WEEKDAY})?(?:{_DAY})(?:(?:T|,? +){_TIME})?"
CLOCK = r"-?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?|[0-2]\d\.[0-5]\d\.[0-5]\d"
ZONED = rf".*:\d\d(?:[.,]\d+)? ?(?:{_ZONE})"
SHORT = r"\d\d?[-/]\d\d?"  # a year and a month, or a month and a day
# Numbers that are dates if the whole column agrees: 20200301, and 03.2020 by its leading zero.
_COMPACT = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_DOTTED_MONTH = r"(?:0[1-9]|1[0-2])\.(?:19|20)\d\d"
_SPREADSHEET_EPOCH = "1899-12-30"
# Not "time" or "period", under which such numbers are as often seconds or Julian days.
_DAY_NAME = r"(?i)(\b|_)(date|datum|datetime|ds|day|week|month|quarter)(\b|_)"

# Formats of the day after `_plain_days`. Dots put the day first in every country that uses them.
_FORMATS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%Y-%m", "%m-%Y", "%m.%Y", "%y-%m", "%m-%y"),
    *("%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%Y", "%Y-%b", "%b-%y"),
    "%G-W%V-%u",
)


def are_numeric_dates(cells: Cells) -> bool:
    cells = cells.drop_null()
    return bool(
        matches(cells, _COMPACT).all()
        or (matches(cells, _DOTTED_MONTH).all() and matches(cells, "0.*").any())
    )


def are_day_counts(name: str, cells: Cells) -> bool:
    """Say whether a column named as a date holds a spreadsheet's numbers for 1957 to 2064."""
    is_count = matches(cells.drop_null(), r"(?:2[1-9]|[3-5]\d)\d{3}(?:[.,]\d+)?")
    return bool(re.search(_DAY_NAME, name) and is_count.all())


def parse_day_counts(cells: Cells) -> Dates:
    days = np.asarray(pc.replace_substring(cells, ",", ".").cast("float64"))
    times = pd.to_datetime(days, unit="D", origin=_SPREADSHEET_EPOCH).round("s")
    return times.as_unit("us").to_numpy()


def best_readings(cells: Cells) -> dict[str, Dates]:
    """Return, by format, the different readings that leave the fewest cells unread."""
    days, times = split(cells)
    coded = days.dictionary_encode(null_encoding="encode")
    plain, rows = _plain_days(coded.dictionary), np.asarray(coded.indices)
    counts = np.bincount(rows)
    iso = strptime(plain, _FORMATS[0])
    if not np.isnat(iso).any():  # then no other format reads a cell
        return {_FORMATS[0]: iso[rows] + times}
    readings = {form: strptime(plain, form) for form in _FORMATS}
    n_read = {form: counts[~np.isnat(dates)].sum() for form, dates in readings.items()}
    most = max(n_read.values())
    distinct = {readings[f].tobytes(): f for f in reversed(_FORMATS) if n_read[f] == most}
    return {form: readings[form][rows] + times for form in _FORMATS if form in distinct.values()}


def parse_hours(cells: Cells) -> Floats:
    """Read times of day and durations, such as 18:30, as hours."""
    pattern = r"^-?(?P<h>\d+)[:.](?P<m>\d\d)(?:[:.](?P<s>[\d.]+))? ?(?P<half>[AaPp]?)"
    *parts, half = pc.extract_regex(keep(cells, matches(cells, CLOCK)), pattern).flatten()
    h, m, s = (np.asarray(pc.utf8_lpad(part, 1, "0").cast("float64")) for part in parts)
    h = np.where(matches(half, ".+"), h % 12 + 12 * matches(half, "[Pp]"), h)
    return np.where(matches(cells, "-.*"), -1, 1) * (h + m / 60 + s / 3600)


def split(cells: Cells) -> tuple[Cells, NDArray[np.timedelta64]]:
    """Split cells into the day, as text, and the time since midnight UTC."""
    days = pc.replace_substring_regex(cells, f"(?:T|,? +){_TIME}$", "")
    times = pc.extract_regex(cells, f"(?:T| )(?P<time>{_TIME})$").flatten()[0].fill_null("00:00")

    def on_one_day(distinct: Cells) -> Dates:
        is_next = matches(distinct, "24:00.*")  # the midnight that ends the day
        distinct = pc.replace_substring_regex(distinct, "^24:00", "00:00")
        distinct = pc.replace_substring(distinct, ",", ".")
        times = strptime(pc.replace_substring_regex(distinct, "^(.)", r"2000-01-01 \1"), "mixed")
        return times + is_next * np.timedelta64(1, "D")

    return days, each_once(times, on_one_day) - np.datetime64("2000-01-01")


def _plain_days(days: Cells) -> Cells:
    """Bring the spellings of one order of fields to one form: "March 1st, 2020" is "Mar-1-2020"."""
    quarters = [
        (pattern.replace("#", str(quarter)), plain.replace("#", month))
        for quarter, month in enumerate(("Jan", "Apr", "Jul", "Oct"), 1)
        for pattern, plain in (
            (r"^(\d{4})[-/. ]?[Qq]#$", r"# \1"),
            (r"^(?:[Qq]#[-/' ]*|#Q ?)(\d+)$", r"# \1"),
        )
    ]
    days = keep(days, matches(days, f"{DATE}|{SHORT}|{_COMPACT}|{_DOTTED_MONTH}"))
    for pattern, plain in (
        *quarters,
        (f"^{_WEEKDAY}", ""),
        (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
        (r"\.? ?([A-Za-z]{3})[A-Za-z]*\.?", r"-\1-"),
        (r"(\d)\. ", r"\1."),
        (r"(\d)[Mm](\d)", r"\1-\2"),
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
        (r"[- ]?[Ww](\d\d?)$", r"-W\1-1"),
        (r"^(\d[-/]\d\d?)$", r"0\1"),
        (r"[-/, 年月日]+", "-"),
    ):
        days = pc.replace_substring_regex(days, pattern, plain)
    return pc.utf8_trim(days, "-")


def each_once(cells: Cells, parse: Callable[[Cells], Dates]) -> Dates:
    coded = cells.dictionary_encode(null_encoding="encode")
    return parse(coded.dictionary)[np.asarray(coded.indices)]


def strptime(cells: Cells, form: str) -> Dates:
    # pandas reads "now" and "today" under any format, so a cell must have a digit.
    texts = keep(cells, matches(cells, r".*\d.*")).to_numpy(zero_copy_only=False)
    dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return dates.tz_localize(None).as_unit("us").to_numpy()
