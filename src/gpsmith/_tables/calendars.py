"""Read one column as dates: under which format, in which century and in which zone."""

import re
import shlex

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._tables import dates, formats, zones
from gpsmith._tables.cells import Cells, matches, quoted
from gpsmith._tables.periods import NOUNS, Periods
from gpsmith._tables.table import Table

_LEAST_TIMES = 5  # with fewer, a reading could be even by chance
# Shares of a span that its steps fill. With day and month swapped, days leap by months, which
# leaves a thirtieth; and the readings of times that are truly scattered lie in between.
_FULL, _SPARSE = 0.8, 0.2


def _evenly_spaced(readings: dict[str, dates.Dates]) -> dict[str, dates.Dates]:
    """Keep one reading alone, if its times keep a step and those of all the others leap."""
    shares = {}
    for form, values in readings.items():
        gaps = np.diff(np.unique(values[~np.isnat(values)]).astype(np.int64))
        if len(gaps) + 1 < _LEAST_TIMES or formats.lacks_year(form):  # whose years are made up
            return readings
        shares[form] = np.minimum(gaps, np.median(gaps)).sum() / gaps.sum()
    best, *others = sorted(shares, key=shares.__getitem__, reverse=True)
    is_clear = shares[best] > _FULL and all(shares[form] < _SPARSE for form in others)
    return {best: readings[best]} if is_clear else readings


class DateReader:
    """Reads `cells`, which are the column at `position` without its missing values."""

    def __init__(self, table: Table, position: int, cells: Cells, notes: list[str]):
        self._table, self._position, self._cells, self._notes = table, position, cells, notes
        self._title = f"Column {quoted(table.names[position])}"

    def read(self) -> pd.Series:
        name = self._table.names[self._position]
        if not self._table.source.date_format and dates.are_day_counts(name, self._cells):
            self._notes.append(f"{self._title} is read as a spreadsheet's count of days.")
            return pd.Series(dates.parse_day_counts(self._cells))
        periods = Periods(self._cells)
        if periods.has_lost_zeros():
            raise ValueError(
                f"{self._title} of {self._table.source.name} seems to hold months, but October "
                "has lost its zero and looks like January. Write them as 2020-10, or as text."
            )
        cells = periods.restored(self._cells)
        if form := self._table.source.date_format:
            values = formats.parse_with_format(cells, form)
        if not form or np.isnat(values).all():  # the format may be meant for another column
            if form := periods.evident_format():
                values = formats.parse_with_format(cells, form)
                if form not in ("%Y-%m", "%Y/%m"):
                    self._notes.append(f"{self._title} is read as {NOUNS[form[-2:]]}.")
            else:
                form, values = self._only_reading(self._readings(cells, periods))
        if not np.isnat(values).all():
            self._check_years(form, values[~np.isnat(values)].astype("datetime64[Y]"))
        return self._in_its_zone(pd.Series(values))

    def _readings(self, cells: Cells, periods: Periods) -> dict[str, dates.Dates]:
        readings = dates.best_readings(cells)
        form, values = next(iter(readings.items()))
        if periods.formats and np.isnat(values).all() and not periods.is_dotted:
            return {form: formats.parse_with_format(cells, form) for form in periods.formats}
        if form == "%b-%y":  # "Jan 01, Jan 02" are days, unless they are three Januaries
            steps = np.diff(values[~np.isnat(values)].astype("datetime64[M]")).astype(np.int64)
            first = cells.filter(~np.isnat(values))[:1].to_pylist()
            if 2 * (steps % 12 == 0)[steps != 0].sum() > (steps != 0).sum():
                month = "%B" if re.match("[A-Za-z]{4}", first[0]) else "%b"
                start = month + re.sub(r"^[A-Za-z]+|\d+$", "", first[0])
                days = formats.parse_with_format(cells, start + "%d")
                if np.isnat(days).sum() <= np.isnat(values).sum():
                    return {start + "%d": days, start + "%y": values}
        return readings

    def _only_reading(self, readings: dict[str, dates.Dates]) -> tuple[str, dates.Dates]:
        (form, values), *rivals = _evenly_spaced(readings).items()
        is_short = form in ("%y-%m", "%m-%y") and not np.isnat(values).all()
        if not rivals and not is_short:
            if len(readings) > 1:
                self._notes.append(
                    f"{self._title} is read as {form}, which alone spaces it evenly."
                )
            return form, values
        row = int(np.argmax(~np.isnat(values) & (values != rivals[0][1] if rivals else True)))
        mark = "/" if "/" in (self._cells[row].as_py() or "") else "-"
        choices = " or ".join(
            f"--date-format {shlex.quote(form.replace('-', mark))} for "
            f"{reading[row].astype('datetime64[D]')}"
            for form, reading in readings.items()
        )
        raise ValueError(
            f"{self._title} of {self._table.source.name} is ambiguous: it is not clear which date "
            f"{self._table.cite(self._position, [row])} is. Use {choices}, or leave the column "
            "out with --columns."
        )

    def _check_years(self, form: str, years: dates.Dates) -> None:
        first, last = years.min(), years.max()
        if formats.lacks_year(form):
            self._notes.append(
                f"{self._title} has no years, so they are counted from {first}, and weekdays "
                "and holidays are not the true ones."
            )
        elif "%y" in form:
            message = f"{self._title} has two-digit years, which read as {first} to {last}."
            if last - first > np.timedelta64(90, "Y"):
                raise ValueError(f"{message} Write the years with four digits.")
            self._notes.append(message)

    def _in_its_zone(self, times: pd.Series) -> pd.Series:
        """Give times that were read as UTC the zone that they were written in, if any."""
        form = self._table.source.date_format or ""
        is_zoned = (matches(self._cells, dates.ZONED) | ("%z" in form)) & times.notna().to_numpy()
        if not is_zoned.any():
            return times
        if n_bare := times.count() - is_zoned.sum():
            self._notes.append(
                f"{self._title} lacks a time zone in {n_bare:,} cells, taken as UTC."
            )
        if name := self._table.zones.get(self._position):
            return times.dt.tz_localize("UTC").dt.tz_convert(name)
        offsets = zones.written_offsets(pc.filter(self._cells, is_zoned))
        zone = zones.find_zone(pd.DatetimeIndex(times[is_zoned]), offsets)
        if np.ptp(offsets):
            self._notes.append(
                f"{self._title} has several UTC offsets. Its zone is taken as {zone}."
            )
        return times.dt.tz_localize("UTC").dt.tz_convert(zone)
