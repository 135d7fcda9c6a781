"""Give one column its type. Whatever is assumed or lost on the way gets a note or an error."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._runtime.arrays import Floats
from gpsmith._tables import dates, numbers, zones
from gpsmith._tables.cells import BLANK, NO_VALUE, Cells, among, keep, matches, quoted, sample
from gpsmith._tables.limits import check_limit
from gpsmith._tables.table import Table

Kind = Literal["number", "date", "category"]

_DATE_NAME = r"(?i)\b(date|day|week|month|quarter)\b"


@dataclass
class TypedColumn:
    """Reads `table.columns[position]`, and gathers the notes on it."""

    table: Table
    position: int
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source = self.table.source
        self.name = self.table.names[self.position]
        self.title = f"Column {quoted(self.name)}"
        self.cells = self._without(NO_VALUE)
        self.n_present = len(self.cells) - self.cells.null_count

    def infer_kind(self) -> Kind:
        """Choose the kind from the cells. A few stray words do not make a category."""
        cells = sample(self.cells)
        form = self.source.date_format
        if form and np.mean(~np.isnat(dates.parse_with_format(cells, form))) > 0.5:
            return "date"
        if dates.are_numeric_dates(cells):
            return "date"
        is_number = matches(numbers.normalise(cells), f"{numbers.NUMBER}|{dates.CLOCK}")
        is_date = matches(cells, f"{dates.DATE}|{dates.SHORT}")
        if is_date.any():  # "18.00.00" and "18-24" have only the look of a date
            is_read = ~np.isnat(next(iter(dates.best_readings(cells).values())))
            is_date &= is_read | ~matches(cells, f"{dates.CLOCK}|{dates.SHORT}")
        kind: Kind = "date" if is_date.any() and is_date.sum() >= is_number.sum() else "number"
        fits = is_date if kind == "date" else is_number
        n_values, n_labels = (len(cells.filter(mask).unique()) for mask in (fits, ~fits))
        if _are_few((~fits).sum(), len(cells)) or n_values > max(10, n_labels):
            return kind
        if fits.any():
            self.notes.append(f"{self.title} mixes {kind}s and text, so it is read as categories.")
        return "category"

    def read(self, kind: Kind, *, strict: bool = True) -> pd.Series:
        """Return the column as `kind`. Unreadable cells become missing, if there are few."""
        if kind == "category":
            return pd.Series(self._categories(), name=self.name)
        values = self._numbers() if kind == "number" else self._dates()
        bad = np.flatnonzero(pd.isna(values) & np.asarray(self.cells.is_valid()))
        if len(bad):
            cited = self.table.cite(self.position, bad)
            if len(bad) == self.n_present or (strict and not _are_few(len(bad), self.n_present)):
                flag = "--date-format" if kind == "date" else "--decimal"
                raise ValueError(
                    f"{self.title} of {self.source.name} should hold {kind}s, but has {cited}. "
                    f"Correct these cells, list them with --missing, check {flag}, or choose "
                    "other columns with --target or --columns."
                )
            self.notes.append(f"{self.title} has unreadable {kind}s, taken as missing: {cited}.")
        series = pd.Series(values, name=self.name)
        return self._without_sentinels(series) if kind == "number" else self._in_its_zone(series)

    def _without(self, markers: tuple[str, ...]) -> Cells:
        cells = self.table.columns[self.position]
        return keep(cells, ~among(cells, markers + self.source.missing))

    def _categories(self) -> pd.Categorical:
        cells = self._without(BLANK)
        labels = cells.drop_null().unique()
        remedy = "Leave it out with --columns or, if it holds dates, give --date-format."
        check_limit(f"{self.title} of {self.source.name}", "categories", len(labels), remedy)
        if len(labels) > 10 and (len(labels) == len(cells) or matches(labels, r"\d.*").all()):
            self.notes.append(
                f"{self.title} is read as {len(labels):,} categories, such as "
                f"{quoted(labels[0].as_py())}. {remedy}"
            )
        return pd.Categorical(pc.utf8_normalize(cells, "NFC").to_pylist())

    def _numbers(self) -> Floats:
        if 2 * matches(cells := sample(self.cells), dates.CLOCK).sum() > len(cells):
            self.notes.append(f"{self.title} holds times, which are read as hours.")
            return dates.parse_hours(self.cells)
        if len(cells) > 1 and matches(cells, r"(?:19|20)\d\d(?:0[1-9]|1[0-2])").all():
            self.notes.append(f"If {quoted(self.name)} holds months, add --date-format %Y%m.")
        elif re.search(_DATE_NAME, self.name) and matches(cells, r"[2-5]\d{4}(\.\d+)?").all():
            self.notes.append(f"{self.title} looks like a spreadsheet's day count, not dates.")
        elif symbol := numbers.shared_symbol(cells):
            self.notes.append(f"{self.title} is read as the numbers beside its {symbol} signs.")
        return numbers.parse_numbers(self.cells, self._decimal_mark())

    def _decimal_mark(self) -> str:
        """Ask the user's flag, then this column, then the other columns and the delimiter."""
        if self.source.decimal:
            return self.source.decimal
        own, delimiter = numbers.evident_mark(self.cells), self.source.delimiter
        # A workbook's true numbers have points, whatever was typed as text beside them.
        if own == "." or (own and delimiter):
            return own
        rows = numbers.doubtful(self.cells)
        written = self.cells.take(rows)
        has_points = matches(written, "[^,]*")
        if not len(rows) or (own and not has_points.any()):
            return own or "."
        marks, cited = self.table.decimal_marks, self.table.cite(self.position, rows[:1])
        if not own and (marks == {"."} or (marks == {","} and delimiter not in (",", None))):
            return next(iter(marks))
        if not own and has_points.all():
            if delimiter is None or (delimiter == "," and not marks):
                return "."
            # No program writes both "990" and "1.200" unless the point divides thousands.
            is_grouped = matches(written, ".*0").any() and matches(self.cells, r"[1-9]\d\d?").any()
            if not marks and delimiter != ";" and not is_grouped:
                self.notes.append(f"If the point in {cited} divides thousands, add --decimal ,")
                return "."
        raise ValueError(
            f"{self.title} of {self.source.name} is ambiguous: the mark in {cited} could divide "
            "decimals or thousands. Name the decimal mark with --decimal . or --decimal ,"
        )

    def _without_sentinels(self, values: pd.Series) -> pd.Series:
        """Apply --missing by value, so -200 covers "-200,0", and point out a likely sentinel."""
        for word in self.source.missing:
            if re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", word):
                values = values.mask(values == float(word.replace(",", ".")))
        lowest = values.min()
        count, others = (values == lowest).sum(), values[values > lowest]
        is_usual = count > 2 or re.fullmatch(r"-9+(\.9+)?", f"{lowest:.12g}")
        if lowest <= -99 and is_usual and others.min() > lowest / 2:
            self.notes.append(
                f"{self.title} has {lowest:.12g} in {count:,} of its rows, far below the rest. "
                f"If that means no value, add --missing={lowest:.12g}."
            )
        return values

    def _in_its_zone(self, times: pd.Series) -> pd.Series:
        """Give times that were read as UTC the zone that they were written in, if any."""
        is_zoned = matches(self.cells, dates.ZONED) | ("%z" in (self.source.date_format or ""))
        is_zoned &= times.notna().to_numpy()
        if not is_zoned.any():
            return times
        if n_bare := times.count() - is_zoned.sum():
            self.notes.append(f"{self.title} lacks a time zone in {n_bare:,} cells, taken as UTC.")
        if name := self.table.zones.get(self.position):
            return times.dt.tz_localize("UTC").dt.tz_convert(name)
        offsets = zones.written_offsets(self.cells.filter(is_zoned))
        zone = zones.find_zone(pd.DatetimeIndex(times[is_zoned]), offsets)
        if np.ptp(offsets):
            self.notes.append(f"{self.title} has several UTC offsets. Its zone is taken as {zone}.")
        return times.dt.tz_localize("UTC").dt.tz_convert(zone)

    def _dates(self) -> dates.Dates:
        if form := self.source.date_format:
            values = dates.parse_with_format(self.cells, form)
        if not form or np.isnat(values).all():  # the format may be meant for another column
            form, values = self._only_reading()
        if "%y" in form and not np.isnat(values).all():
            years = values[~np.isnat(values)].astype("datetime64[Y]")
            first, last = years.min(), years.max()
            message = f"{self.title} has two-digit years, which read as {first} to {last}."
            if last - first > np.timedelta64(90, "Y"):
                raise ValueError(f"{message} Write the years with four digits.")
            self.notes.append(message)
        return values

    def _only_reading(self) -> tuple[str, dates.Dates]:
        readings = dates.best_readings(self.cells)
        (form, values), *rivals = readings.items()
        is_short = form in ("%y-%m", "%m-%y") and not np.isnat(values).all()
        if not rivals and not is_short:
            return form, values
        row = int(np.argmax(~np.isnat(values) & (values != rivals[0][1] if rivals else True)))
        mark = "/" if "/" in self.cells[row].as_py() else "-"
        choices = " or ".join(
            f"--date-format {form.replace('-', mark)} for {reading[row].astype('datetime64[D]')}"
            for form, reading in readings.items()
        )
        raise ValueError(
            f"{self.title} of {self.source.name} is ambiguous: the order of day, month and year "
            f"in {self.table.cite(self.position, [row])} is not clear. Use {choices}, or leave "
            "the column out with --columns."
        )


def _are_few(n_bad: int, n_cells: int) -> bool:
    return n_bad <= max(3, n_cells / 10) and 2 * n_bad <= n_cells
