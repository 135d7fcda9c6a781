"""Dates under a given format: strptime's codes, with weeks, quarters and days that lack a year."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._tables.cells import Cells
from gpsmith._tables.dates import Dates, each_once, split, strptime


def check_date_format(form: str) -> None:
    try:
        if "%" not in form:
            raise ValueError("it has no % codes")
        pd.to_datetime(["?"], format=_completed(form)[0], errors="coerce")
    except (ValueError, re.error) as error:
        raise ValueError(
            f"--date-format is {form!r}: {error}. Use strptime codes, such as %d/%m/%Y."
        ) from None


def lacks_year(form: str) -> bool:
    return "%d" in form and not re.search("%[YyGcx]", form)


def parse_with_format(cells: Cells, form: str) -> Dates:
    """Read with the user's format, which may leave out the time of day."""
    if form.startswith("%y"):
        cells = pc.replace_substring_regex(cells, r"^(\d\D)", r"0\1")
    dates = _parse(cells, form)
    if (np.isnat(dates) & np.asarray(cells.is_valid())).any():
        days, times = split(cells)
        dates = np.where(np.isnat(dates), _parse(days, form) + times, dates)
    if "%q" in form:  # so far read as a month
        months = dates.astype("datetime64[M]")
        quarters = months.astype(np.int64) % 12
        starts = months + (2 * quarters).astype("timedelta64[M]")
        return np.where(quarters < 4, starts, np.datetime64("NaT", "M")).astype(dates.dtype)
    return _with_years(dates) if lacks_year(form) else dates


def _parse(cells: Cells, form: str) -> Dates:
    form, suffix = _completed(form)
    return each_once(
        cells,
        lambda distinct: strptime(
            pc.replace_substring_regex(distinct, "(.)$", rf"\1{suffix}"), form
        ),
    )


def _completed(form: str) -> tuple[str, str]:
    """Return a format that strptime reads rightly, and what each cell must gain for it."""
    form = form.replace("%q", "%m")
    if "%V" in form:
        form = form.replace("%Y", "%G")
    if re.search("%[UVW]", form) and not re.search("%[aAuwd]", form):  # else the week is ignored
        return f"{form} %w", " 0" if "%U" in form else " 1"
    return (f"{form} %Y", " 1904") if lacks_year(form) else (form, "")


def _with_years(dates: Dates) -> Dates:
    """Count years from about 1900, as strptime does, moving on whenever the rows pass December."""
    rows = np.flatnonzero(~np.isnat(dates))
    if not len(rows):
        return dates
    months = dates[rows].astype("datetime64[M]")
    within, month = dates[rows] - months, months.astype(np.int64) % 12
    count = np.unwrap(month, period=12).astype(np.int64)
    count -= 12 * (count.min() // 12)
    for year in range(1900, 1905):  # the first that makes each 29 February a day
        starts = np.datetime64(f"{year}-01") + count
        if ((starts + within).astype("datetime64[M]") == starts).all():
            break
    dates[rows] = starts + within
    return dates
