"""Delimited and space-aligned text, split into a grid."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import clevercsv
import numpy as np

from gpsmith._tables.dates import CLOCK, DATE
from gpsmith._tables.limits import LIMITS, check_limit
from gpsmith._tables.numbers import NUMBER
from gpsmith._tables.table import Grid, Source, collect

_DELIMITERS = "\t;,|"
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%(?=\s|%)|//|```)")  # but not "#DIV/0!"
_SPACE = re.compile(r"[ \t]+")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")  # between cells that have spaces in them


def check_delimiter(given: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter is {given!r}. Give one character, or tab or space.")
    return delimiter


def text_grid(source: Source, text: str, delimiter: str | None, notes: list[str]) -> Grid:
    check_limit(source.name, "rows", max(text.count("\n"), text.count("\r")))

    head = list(islice(filter(str.strip, _lines(source, text[:2_000_000])), 20_000))
    comments = next((i for i, line in enumerate(head) if not _COMMENT.match(line)), 0)
    body = [line.strip(" \n") for line in head if not _COMMENT.match(line)][:200]
    is_given, delimiter = delimiter is not None, delimiter or _delimiter(body, source.decimal)
    source = replace(source, delimiter=delimiter)

    lines = _lines(source, text)
    if delimiter == " ":
        gap = _WIDE_GAP if _is_even(body, _WIDE_GAP) and not _is_even(body, _SPACE) else _SPACE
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
    return Grid(source, rows, numbers, places, notes, [name.strip(' "') for name in names])


def _lines(source: Source, text: str) -> Iterator[str]:
    longest = LIMITS["characters"]
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    while line := stream.readline(longest + 1):
        if len(line) > longest:
            check_limit(f"A line of {source.name}", "characters", len(line))
        yield line


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """Return the character between cells: " " for any run of spaces, a tab for one column."""
    lines = [re.sub(r'"[^"]*"', "?0", line)[:1000] for line in lines]
    data = [line for line in lines if re.search(r"\d", line)][-40:] or lines[-40:]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, line)) for line in data) > len(data)

    def header_above(pattern: str) -> str:
        first = next(i for i, line in enumerate(lines) if re.fullmatch(pattern, line))
        return lines[first - 1] if first else ""

    # A sniffer would split "Mar 1, 2020", "1,5" and "1,5 2,5" at their commas.
    time = f"{DATE}|{CLOCK}"
    if mostly(time) and "," not in header_above(time) and not mostly(r".*:\d\d,\d+"):
        return "\t"
    if mostly(NUMBER) and decimal != ".":
        header = header_above(NUMBER)
        has_whole_number = any(re.fullmatch(r"[-+]?\d+", line) for line in lines)
        if ("," not in header) if header else (decimal or has_whole_number):
            return "\t"
    spaced = rf"(?:{NUMBER})(?: +(?:{NUMBER}))+"
    if mostly(spaced) and not mostly(".*, .*") and not re.search(r",\S", header_above(spaced)):
        return "\t" if re.fullmatch(r"\w+", header_above(spaced)) else " "

    found = [d for d in _DELIMITERS if 2 * sum(d in line for line in data) >= max(len(data), 1)]
    if len(found) > 1:
        dialect = clevercsv.Detector().detect("\n".join(lines[-40:]), delimiters=found)
        return (dialect and dialect.delimiter) or found[0]
    if found == ["\t"] and _is_even(lines, _SPACE) and not _is_even(lines, re.compile("\t")):
        return " "  # the tabs only align the columns
    if found:
        return found[0]
    gapped = r".*\s[-+.]?\d.*|.*\d\s.*"
    return " " if mostly(gapped) and not re.fullmatch(r"\w+", header_above(gapped)) else "\t"


def _is_even(lines: list[str], gap: re.Pattern[str]) -> bool:
    """Check that `gap` divides every line, and each into as many cells."""
    counts = {len(gap.findall(line)) for line in lines}
    return len(counts) == 1 and 0 not in counts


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
