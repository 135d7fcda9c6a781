"""What divides a line into cells. CleverCSV decides, but it knows no single or aligned columns."""

import re

from gpsmith._tables.dates import CLOCK, DATE
from gpsmith._tables.numbers import NUMBER

_SPACE = re.compile(r"[ \t]+")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")  # between cells that have spaces in them
# Cells whose commas are their own: "1,5", "Mar 1, 2020" or "Smith, J" beside a stronger mark.
_CELL = rf" *(?:{NUMBER}|{DATE}|[^\t;|,]*, [^\t;|,]*) *"
_WHOLE_CELL = re.compile(rf"^{_CELL}(?=[\t;|])|(?<=[\t;|]){_CELL}(?=[\t;|]|$)")


def check_delimiter(given: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter is {given!r}. Give one character, or tab or space.")
    return delimiter


def find_delimiter(lines: list[str], decimal: str | None) -> str:
    """Return the character between cells: " " for any run of spaces, a tab for one column."""
    lines = [re.sub(r'"[^"]*"', "?0", line)[:1000].replace("\0", "") for line in lines]
    data = [line for line in lines if re.search(r"\d", line)][-40:] or lines[-40:]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, line)) for line in data) > len(data)

    def header_above(pattern: str) -> str:
        first = next(i for i, line in enumerate(lines) if re.fullmatch(pattern, line))
        return lines[first - 1] if first else ""

    # Any sniffer would split "Mar 1, 2020", "1,5" and "1,5 2,5" at their commas.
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

    tabbed = [line for line in lines if "\t" in line]
    # A title or a footer has no tab, and may by chance have as many words as a row.
    is_tabbed = _is_even(tabbed, re.compile("\t")) and any(" " in line for line in tabbed)
    is_aligned = _is_even(lines, _SPACE) and not (is_tabbed or _is_even(lines, re.compile("\t")))
    sample = "\n".join(_WHOLE_CELL.sub("0", line) for line in lines[-40:])
    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in data) >= len(data) > 0]
    if len(marks) > 1:
        from clevercsv import Detector  # slow to import

        dialect = Detector().detect(sample, delimiters=marks)
        return (dialect and dialect.delimiter) or marks[0]
    if marks:
        return " " if marks == ["\t"] and is_aligned else marks[0]
    gapped = r".*\s[-+.]?\d.*|.*\d\s.*"
    return " " if mostly(gapped) and not re.fullmatch(r"\w+", header_above(gapped)) else "\t"


def gap_between_cells(lines: list[str]) -> re.Pattern[str]:
    """Return what divides the cells of lines that are aligned by spaces."""
    return _WIDE_GAP if _is_even(lines, _WIDE_GAP) and not _is_even(lines, _SPACE) else _SPACE


def _is_even(lines: list[str], gap: re.Pattern[str]) -> bool:
    """Check that `gap` divides every line, and each into as many cells."""
    counts = {len(gap.findall(line)) for line in lines}
    return len(counts) == 1 and 0 not in counts
