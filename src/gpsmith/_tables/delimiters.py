"""What divides a line into cells. CleverCSV decides, but it knows no single or aligned columns."""

import re

from gpsmith._tables.dates import CLOCK, DATE
from gpsmith._tables.numbers import NUMBER

_SPACE = re.compile(r"[ \t]+")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")  # between cells that have spaces in them
# Cells whose commas are their own: "1,5", "Mar 1, 2020" or "Smith, J" beside a stronger mark.
_CELL = rf" *(?:{NUMBER}|{DATE}|[^\t;|,]*, [^\t;|,]*) *"
_WHOLE_CELL = re.compile(rf"^{_CELL}(?=[\t;|])|(?<=[\t;|]){_CELL}(?=[\t;|]|$)")
_ONLY_VALUES = re.compile(rf"{DATE}|{CLOCK}|(?!.*, )(?:{NUMBER})(?: +(?:{NUMBER}))*")
_GAPPED = re.compile(r"\s[-+.]?\d|\d\s")  # a number with a space beside it
_SNIFFED = 40  # lines, the last of those read, which are clear of any titles


def check_delimiter(given: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter is {given!r}. Give one character, or tab or space.")
    return delimiter


def find_delimiter(lines: list[str], decimal: str | None) -> str:
    """Return the character between cells: " " for any run of spaces, a tab for one column."""
    lines = [re.sub(r'"[^"]*"', "0", line)[:1000].replace("\0", "") for line in lines]
    values = [i for i, line in enumerate(lines) if _ONLY_VALUES.fullmatch(line)]
    header = lines[values[0] - 1] if values and values[0] else ""
    # "1,5" is one cell under a header without a comma, or among lines like "2". Any sniffer would
    # split it, as it would "Mar 1, 2020" and "1,5 2,5".
    is_whole = "," not in header if header else decimal or any(lines[i].isdigit() for i in values)
    for i in values:
        is_spaced = " " in lines[i] and ":" not in lines[i] and not re.search(r",\S", header)
        if is_spaced or (is_whole and decimal != "."):
            lines[i] = "0" if re.fullmatch(DATE, lines[i]) else lines[i].replace(",", "")
    sample = [_WHOLE_CELL.sub("0", line) for line in lines[-_SNIFFED:]]
    data = [line for line in sample if re.search(r"\d", line)] or sample
    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in data) >= len(data) > 0]
    if marks:
        is_aligned = "\t\t" in "".join(sample) and _is_even(lines, _SPACE)
        return " " if is_aligned else _most_consistent(marks, sample)
    gapped = [i for i, line in enumerate(lines) if _GAPPED.search(re.sub(DATE, "0", line))]
    if 2 * len(gapped) < len(data) or not gapped:
        return "\t"
    return "\t" if gapped[0] and re.fullmatch(r"\w+", lines[gapped[0] - 1]) else " "


def _most_consistent(marks: list[str], lines: list[str]) -> str:
    if len(marks) == 1:
        return marks[0]
    from clevercsv import Detector  # slow to import

    dialect = Detector().detect("\n".join(lines), marks, method="consistency")
    return (dialect and dialect.delimiter) or marks[0]


def gap_between_cells(lines: list[str]) -> re.Pattern[str]:
    """Return what divides the cells of lines that are aligned by spaces."""
    return _WIDE_GAP if _is_even(lines, _WIDE_GAP) and not _is_even(lines, _SPACE) else _SPACE


def _is_even(lines: list[str], gap: re.Pattern[str]) -> bool:
    """Check that `gap` divides every line, and each into as many cells."""
    counts = {len(gap.findall(line)) for line in lines}
    return len(counts) == 1 and 0 not in counts
