"""One time from the columns that each hold a part of it, such as a year and a month."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._tables import dates, formats
from gpsmith._tables.cells import matches, sample
from gpsmith._tables.columns import TypedColumn

JOINT = " + "  # between the parts' names, in the name of the whole

_PARTS = {
    "year": r"year|yr|yyyy|jahr|ann[ée]e|a[ñn]o",
    "quarter": r"quarter|qtr|q|quartal|trimestre",
    "month": r"month|mo?n?th|mon?|mm|monat|mois|mes",
    "week": r"week|wk|woche|kw|semaine|semana",
    "day": r"day|dy|da|dd|tag|jour|d[íi]a",
    "hour": r"hour|hr|hh|stunde|heure|hora|time|zeit|uhrzeit",
    "minute": r"minute",
}
_CALENDARS = {
    ("year", "month", "day"): "%Y-%m-%d",
    ("year", "week"): "%G-%V",
    ("year", "month"): "%Y-%m",
    ("year", "quarter"): "%Y-%q",
}


def part_named(name: str) -> str:
    """Return the part of a time that a column's name stands for, or ""."""
    pattern = r"(?i)(iso|calendar)?[ _]?({})([ _]?(no\.?|number|name))?"
    found = (part for part, names in _PARTS.items() if re.fullmatch(pattern.format(names), name))
    return next(found, "")


def joined_time(
    columns: list[TypedColumn], kinds: Mapping[str, str], *, surely: bool = False
) -> tuple[list[TypedColumn], pd.Series] | None:
    """Return the columns that are parts of one time, and that time. `surely`, all are."""
    named = {part_named(c.name): c for c in reversed(columns) if kinds[c.name] != "date"}
    days = [column for column in columns if kinds[column.name] == "date"]
    if days:
        parts, times = days[:1], days[0].read("date")
        if len(days) > 1 or (times.dropna() != times.dropna().dt.normalize()).any():
            return None
    elif found := _from_calendar(named):
        parts, times = found
    else:
        return None

    clocks = [c for c in columns if 2 * matches(s := sample(c.cells), dates.CLOCK).sum() > len(s)]
    clock = named.get("hour") or (clocks[0] if clocks else None)
    if clock and kinds[clock.name] == "number":
        is_clock, hours = clock in clocks, clock.read("number")
        if not is_clock and "minute" in named:
            hours = hours + named["minute"].read("number") / 60
        # A number of hours, or the time of sunrise, is a part only if it tells rows apart.
        divides_days = surely or hours.groupby(times).nunique().mean() > 1
        if hours.dropna().between(0, 24).all() and (divides_days or (is_clock and "hour" in named)):
            parts += [clock] + ([named["minute"]] if not is_clock and "minute" in named else [])
            times = times + pd.to_timedelta(hours, "h").dt.round("ms").dt.as_unit("us")
            clock.notes.clear()
    if len(parts) == 1:
        return None
    return parts, times.rename(JOINT.join(part.name for part in parts))


def _from_calendar(named: dict[str, TypedColumn]) -> tuple[list[TypedColumn], pd.Series] | None:
    """Read the finest calendar whose parts are there, and spell dates in nearly every row."""
    for names, form in _CALENDARS.items():
        if not set(names) <= set(named):
            continue
        parts = [named[name] for name in names]
        cells = [
            pc.replace_substring_regex(part.cells, r"^(?i:[qmw]|week )?(\d+)(\.0+)?$", r"\1")
            for part in parts
        ]
        if is_sparse := 2 * cells[0].null_count > len(cells[0]):  # as a pivot table writes years
            cells[0] = pc.fill_null_forward(cells[0])
        if "month" in names and matches(cells[1], r"\pL.*").any():
            cells[1], form = pc.utf8_slice_codeunits(cells[1], 0, 3), form.replace("%m", "%b")
        text = pc.binary_join_element_wise(*(c.cast("string") for c in cells), "-")
        times = formats.parse_with_format(text, form)
        if np.mean(~np.isnat(times)) > 0.9 * np.mean(text.is_valid()):
            parts[0].notes += [f"{parts[0].title} is filled down its empty cells."] * is_sparse
            return parts, pd.Series(times)
    return None
