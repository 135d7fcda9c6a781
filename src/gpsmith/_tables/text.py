"""Delimited and space-aligned text, split into a grid."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from gpsmith._tables.delimiters import find_delimiter, gap_between_cells
from gpsmith._tables.limits import LIMITS, check_limit
from gpsmith._tables.table import Grid, Source, collect

_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%(?=\s|%)|//|```)")  # but not "#DIV/0!"


def text_grid(source: Source, text: str, delimiter: str | None, notes: list[str]) -> Grid:
    check_limit(source.name, "rows", max(text.count("\n"), text.count("\r")))

    head = list(islice(filter(str.strip, _lines(source, text[:2_000_000])), 20_000))
    comments = next((i for i, line in enumerate(head) if not _COMMENT.match(line)), 0)
    body = [line.strip(" \n") for line in head if not _COMMENT.match(line)][:200]
    is_given, delimiter = delimiter is not None, delimiter or find_delimiter(body, source.decimal)
    source = replace(source, delimiter=delimiter)

    lines = _lines(source, text)
    if delimiter == " ":
        gap = gap_between_cells(body)
        lines = (gap.sub("\t", line.strip()) for line in lines)
        delimiter = "\t"
    elif (
        delimiter == "\t"
        and not (is_given or source.decimal)
        and re.fullmatch(r"-?\d+,\d+", "".join(body[-1:]))
    ):
        notes.append("Read as one column. If its commas divide two columns, add --delimiter ,")
    blanks: list[int] = []
    rows, numbers = collect(source, _records(source, lines, delimiter, blanks, notes))
    places = np.arange(len(numbers)) + np.searchsorted(blanks, numbers)
    comment = head[comments - 1].strip().lstrip("#%/ ") if comments else ""
    names = comment.split(None if source.delimiter == " " else delimiter)
    names = names if re.search(r"[^\W\d_]", comment) else []  # not a rule or disused data
    names = [name.strip(' "') for name in names]
    return Grid(source, rows, numbers, places, notes, names, _quoted_columns(body, delimiter))


def _quoted_columns(lines: list[str], delimiter: str) -> list[int]:
    """Return the columns in quotes, if numbers go without them, as R writes its files."""
    cells = re.sub(r'"[^"]*"', '"', lines[len(lines) // 2] if lines else "").split(delimiter)
    is_telling = any(re.fullmatch(r"[-+\d.,]+", cell) for cell in cells)
    return [j for j, cell in enumerate(cells) if is_telling and cell == '"']


def _lines(source: Source, text: str) -> Iterator[str]:
    longest = LIMITS["characters"]
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    while line := stream.readline(longest + 1):
        if len(line) > longest:
            check_limit(f"A line of {source.name}", "characters", len(line))
        yield line


def _records(
    source: Source, lines: Iterable[str], delimiter: str, blanks: list[int], notes: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row that is not a comment or blank."""
    start = end = 0  # the lines of the row being read; start is 0 between rows
    has_begun = False
    spanning = []

    def is_comment(line: str) -> bool:
        if not _COMMENT.match(line):
            return False
        is_label = re.match(r"#\w", line) and delimiter in line  # as in "#12,3.5"
        return not (has_begun and is_label)

    def feed() -> Iterator[str]:
        nonlocal start, end, has_begun
        for end, line in enumerate(lines, 1):
            if not start:
                if not line.strip():
                    blanks.append(end)
                if not line.strip() or is_comment(line):
                    continue
                start, has_begun = end, True
            yield line
        if start:
            raise csv.Error("a quote opens there and never closes")

    try:
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            if end > start:
                spanning.append((start, end))
            yield start, cells
            start = 0
    except csv.Error as error:
        raise ValueError(
            f"Cannot split line {start} of {source.name} into cells: {error}. Check its quotes."
        ) from None
    if spanning:
        first, last = max(spanning, key=lambda span: span[1] - span[0])
        notes.append(f"Lines {first} to {last} are one row, as a quoted cell runs over them.")
