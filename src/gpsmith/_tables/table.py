"""A file's cells, still as text: first a ragged grid, then named columns."""

import datetime
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa

from gpsmith._runtime.arrays import Ints
from gpsmith._tables.cells import Cells, quoted, sample
from gpsmith._tables.limits import LimitError, check_shape
from gpsmith._tables.numbers import evident_mark


@dataclass(frozen=True)
class Source:
    """Where the cells came from, and what is known of how they are spelt."""

    name: str
    missing: tuple[str, ...] = ()
    date_format: str | None = None
    decimal: str | None = None
    delimiter: str | None = None  # " " if aligned by spaces; None unless the file is text
    has_series: bool = False  # then a label such as "Total" may be the name of one

    def at(self, line: int) -> str:
        return f"row {line}" if self.delimiter is None else f"line {line}"

    def spell(self, value: object) -> str:
        """Write a typed cell as text that reads back as the same value."""
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", self.decimal or ".")
        if isinstance(value, datetime.timedelta):  # as a clock whose hours run on past 24
            minutes, rest = divmod(abs(value), datetime.timedelta(minutes=1))
            sign = "-" if value.days < 0 else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.total_seconds():09.6f}"
        return "" if value is None else str(value)


@contextmanager
def damage_reported(source: Source, kind: str) -> Iterator[None]:
    """Report a damaged file, for which libraries raise errors of a dozen types."""
    try:
        yield
    except (LimitError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise ValueError(
            f"{source.name} is damaged, or is not {kind} ({quoted(str(error))}). "
            "Save it again, or export it as CSV."
        ) from None


@dataclass(frozen=True)
class Grid:
    """Every row of a file, titles and footers included."""

    source: Source
    rows: pa.LargeListArray
    lines: Ints
    places: Ints  # these count blank rows, but not comments or lines within a cell
    notes: list[str] = field(default_factory=list)
    last_comment: list[str] = field(default_factory=list)  # above the rows; it may name them
    texts: Collection[int] = ()  # the columns that the file marks as text


@dataclass(frozen=True)
class Table:
    """The data rows of a file, by column."""

    source: Source
    header: list[str] | None  # as written: names may be empty or repeated
    names: list[str]
    columns: list[Cells]
    lines: Ints
    places: Ints  # from 0, with a gap for each blank row or subtotal
    notes: list[str]
    zones: dict[int, str] = field(default_factory=dict)  # by position, if the file names them
    texts: frozenset[int] = frozenset()  # the columns that the file marks as text
    keys: frozenset[int | None] = frozenset()  # that name each series; their labels have no limit

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some column shows beyond doubt."""
        return {mark for cells in self.columns if (mark := evident_mark(sample(cells)))}

    def cite(self, position: int, rows: Sequence[int] | Ints) -> str:
        """Name the first few of these cells, such as "'?0.2' (line 567)"."""
        cells = self.columns[position]
        shown = [f"{quoted(cells[i].as_py())} ({self.source.at(self.lines[i])})" for i in rows[:5]]
        return ", ".join(shown) + (f" and {len(rows) - 5:,} more" if len(rows) > 5 else "")


def table_of(
    source: Source,
    header: list[str],
    columns: list[Cells],
    others: list[str],
    texts: Iterable[int] = (),
) -> Table:
    """Make the table of a format that names its columns and has nothing around them."""
    if not columns or not len(columns[0]):
        raise ValueError(f"{source.name} holds no data. Check that it was saved in full.")
    notes = [f"Left out {quoted(name)}, which holds no numbers, dates or text." for name in others]
    places = np.arange(len(columns[0]))
    names = unique_names(header)
    return Table(source, header, names, columns, places + 1, places, notes, texts=frozenset(texts))


def collect(
    source: Source, records: Iterable[tuple[int, list[str]]]
) -> tuple[pa.LargeListArray, Ints]:
    """Pack (line, cells) records into rows and lines, stopping as soon as a limit is passed."""
    rows = [pa.array([], pa.large_list(pa.large_string()))]
    lines: list[int] = []
    records, width = iter(records), 0
    while batch := list(islice(records, 256)):
        numbers, cells = zip(*batch, strict=True)
        lines += numbers
        width = max(width, *map(len, cells))
        check_shape(source.name, len(lines), width)
        rows.append(pa.array(cells, rows[0].type))
    return pa.concat_arrays(rows), np.array(lines, dtype=np.int64)


def unique_names(header: Sequence[str]) -> list[str]:
    """Name an unnamed column "column3", and two columns called y "y_1" and "y_2", by position."""
    names = [
        " ".join(unicodedata.normalize("NFC", name).split()) or f"column{position}"
        for position, name in enumerate(header, 1)
    ]
    while len(counts := Counter(names)) < len(names):
        names = [name if counts[name] == 1 else f"{name}_{i}" for i, name in enumerate(names, 1)]
    return names
