"""Give one column its type. Whatever is assumed or lost on the way gets a note or an error."""

import re
import shlex
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats
from gpsmith._tables import dates, formats, numbers
from gpsmith._tables.calendars import DateReader
from gpsmith._tables.cells import (
    BLANK,
    NO_VALUE,
    Cells,
    among,
    keep,
    listed,
    matches,
    quoted,
    sample,
)
from gpsmith._tables.limits import check_limit
from gpsmith._tables.periods import NOUNS, Periods, fiscal_years
from gpsmith._tables.table import Table

Kind = Literal["number", "date", "category"]

_DATE_NAME = r"(?i)\b(date|time|day|week|month|quarter|period)\b"
_CODE_NAME = r"(?i)(^|[\W_])(zip|plz|id|sku|(zip|post|postal)?code)$"
_CODE = r"\pL+-?\d+\pL*|\d+\pL"
# Beside these, "NA" is North America or Namibia.
_PLACE = r"[A-Z]{2}|EMEA|APAC|APJ|LATAM|MEA|MENA|ANZ|EUR|ASIA|Europe|Asia"


@dataclass(eq=False)
class TypedColumn:
    """Reads `table.columns[position]`, and gathers the notes on it."""

    table: Table
    position: int
    levels: tuple[str, ...] = ()  # that a model knows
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
        if form and np.mean(~np.isnat(formats.parse_with_format(cells, form))) > 0.5:
            return "date"
        if len(cells.unique()) > 1 and fiscal_years(cells) is not None:
            return "number"
        if (
            dates.are_numeric_dates(cells)
            or (dates.are_day_counts(self.name, self.cells) and not form)
            or (Periods(cells).formats and Periods(self.cells).is_evident())
        ):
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
            if kind == "number":
                self._hint_at_other_kinds(cells)
            return kind
        if fits.any():
            self.notes.append(f"{self.title} mixes {kind}s and text, so it is read as categories.")
        return "category"

    def holds_labels(self) -> bool:
        """Say whether a target is text, rather than mostly numbers or dates."""
        cells = sample(self.cells)
        is_value = matches(numbers.normalise(cells), f"{numbers.NUMBER}|{dates.CLOCK}|{dates.DATE}")
        return bool(2 * is_value.sum() <= len(cells))

    def is_text_of_digits(self) -> bool:
        """Say whether the file marks whole numbers as text: by their type, quotes or zeros."""
        cells = self.cells.drop_null()
        is_marked = self.position in self.table.texts or matches(cells, r"0\d\d+").any()
        return bool(is_marked and matches(cells, r"\d+").all())

    def parse(self, kind: Kind) -> pd.Series:
        """Return numbers or dates, with each unreadable cell missing."""
        if kind == "number":
            return pd.Series(self._numbers())
        return DateReader(self.table, self.position, self.cells, self.notes).read()

    def read(self, kind: Kind, *, strict: bool = True) -> pd.Series:
        """Return the column as `kind`. Unreadable cells become missing, if there are few."""
        if kind == "category":
            return pd.Series(self._categories(), name=self.name)
        values = self.parse(kind)
        bad = np.flatnonzero(pd.isna(values) & np.asarray(self.cells.is_valid()))
        if len(bad):
            cited = self.table.cite(self.position, bad)
            if len(bad) == self.n_present or (strict and not _are_few(len(bad), self.n_present)):
                flag = "--date-format" if kind == "date" else "--decimal"
                flag += " and --delimiter" * (len(self.table.names) == 1)
                raise ValueError(
                    f"{self.title} of {self.source.name} should hold {kind}s, but has {cited}. "
                    f"Correct these cells, list them with --missing, check {flag}, or choose "
                    f"other columns with --target or --columns.{self._if_codes() * strict}"
                )
            self.notes.append(
                f"{self.title} has unreadable {kind}s, taken as missing: {cited}."
                + self._if_codes() * bool(strict and matches(self.cells.take(bad), _CODE).any())
            )
        values = values.rename(self.name)
        return self._without_sentinels(values) if kind == "number" else values

    def _if_codes(self) -> str:
        return f" If it is an input that holds codes, add --categorical {shlex.quote(self.name)}."

    def _hint_at_other_kinds(self, cells: Cells) -> None:
        """Say which flag to add if what is read as numbers may be periods or codes."""
        forms = Periods(cells).formats if len(cells) > 1 else []
        code = r"\d+" if re.search(_CODE_NAME, self.name) else r"\d{5}"
        if forms and (not matches(cells, r"\d{5}").all() or re.search(_DATE_NAME, self.name)):
            hints = [f"{NOUNS[form[-2:]]}, add --date-format {form}" for form in forms]
            self.notes.append(f"If {quoted(self.name)} holds {'; if '.join(hints)}.")
        elif re.search(_DATE_NAME, self.name) and matches(cells, r"[2-5]\d{4}(\.\d+)?").all():
            self.notes.append(f"{self.title} looks like a spreadsheet's day count, not dates.")
        elif re.search(_DATE_NAME, self.name) and matches(cells, r"1\d{9}(\d{3})?").all():
            self.notes.append(f"{self.title} looks like Unix times, which are read as numbers.")
        elif matches(cells, code).all() and 2 * len(cells.unique()) <= len(cells):
            self.notes.append(f"{self.title} is read as amounts.{self._if_codes()}")

    def _without(self, markers: tuple[str, ...]) -> Cells:
        cells = self.table.columns[self.position]
        return keep(cells, ~among(cells, markers + self.source.missing))

    def _categories(self) -> pd.Categorical:
        cells = self._without(BLANK)
        if self._is_na_a_label(cells.drop_null().unique()):
            written = self.table.columns[self.position]
            cells = pc.if_else(matches(written, "NA"), written, cells)
        labels = cells.drop_null().unique()
        remedy = "Leave it out with --columns or, if it holds dates, give --date-format."
        if not (is_key := self.position in self.table.keys):
            check_limit(f"{self.title} of {self.source.name}", "categories", len(labels), remedy)
        is_meant = is_key or self.levels or matches(labels, r"\d+").all()
        if (
            not is_meant
            and len(labels) > 10
            and (len(labels) == len(cells) or matches(labels, r"\d.*").all())
        ):
            self.notes.append(
                f"{self.title} is read as {len(labels):,} categories, such as "
                f"{quoted(labels[0].as_py())}. {remedy}"
            )
        composed = [unicodedata.normalize("NFC", label) for label in labels.to_pylist()]
        codes = np.asarray(pc.index_in(cells, labels).fill_null(-1))
        values = pd.Categorical(composed).take(codes, allow_fill=True)
        if not (is_key or self.levels):  # a series' times, or a model, decide for those
            series = pd.Series(values)
            levels = Column(self.name, "category").with_levels_of(series).levels
            if odd := sorted(set(values.categories) - set(levels)):
                self.notes.append(f"{self.title} has other spellings of its labels: {listed(odd)}.")
        return values

    def _is_na_a_label(self, others: Cells) -> bool:
        if (
            "na" in self.source.missing
            or not matches(self.table.columns[self.position], "NA").any()
        ):
            return False
        if self.levels:
            return "NA" in self.levels
        is_label = 2 * matches(others, _PLACE).sum() > len(others)
        if is_label:
            self.notes.append(f"{self.title} has 'NA' as a label. If it is none, add --missing NA.")
        return bool(is_label)

    def _numbers(self) -> Floats:
        if 2 * matches(cells := sample(self.cells), dates.CLOCK).sum() > len(cells):
            self.notes.append(f"{self.title} holds times, which are read as hours.")
            return dates.parse_hours(self.cells)
        if fiscal_years(cells) is not None and (years := fiscal_years(self.cells)) is not None:
            self.notes.append(f"{self.title} holds fiscal years, read as the first year in each.")
            return years
        if flags := numbers.flags_in(self.table.columns[self.position]):
            self.notes.append(f"{self.title} is read without its flags: {listed(flags)}.")
        if symbol := numbers.shared_symbol(cells):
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
        # No program writes both "990" and "1,200" unless the mark divides thousands.
        is_grouped = (
            matches(written, r".*0\D*").any() and matches(self.cells, r"\D*[1-9]\d\d?\D*").any()
        )
        is_money = matches(written, r"[-(]?[$£¥₹].*").all()  # signs that go with decimal points
        is_thousands = is_money or (is_grouped and delimiter != ";")
        if not own and not has_points.any() and "," not in marks and is_thousands:
            return "."
        if not own and has_points.all():
            if delimiter is None or (delimiter == "," and not marks):
                return "."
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


def _are_few(n_bad: int, n_cells: int) -> bool:
    return n_bad <= max(3, n_cells / 10) and 2 * n_bad <= n_cells
