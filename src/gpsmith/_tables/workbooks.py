"""Spreadsheets. Their cells become text too, so that one set of rules types every file.

openpyxl opens .xlsx, of which calamine would lose the dates before 1900 and errors such as
#DIV/0!. calamine opens the other formats.
"""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from gpsmith._runtime.checks import suggestion
from gpsmith._tables.cells import listed, quoted
from gpsmith._tables.limits import check_limit
from gpsmith._tables.table import Grid, Source, collect, damage_reported

_UNMERGED = "In an .ods file, a merged cell fills only its first row. To fill all, save as .xlsx."


class _Sheet(NamedTuple):
    """Rows and columns count from 0."""

    name: str
    is_visible: bool
    values: dict[tuple[int, int], Any]  # by row and column, without the empty cells
    merged: list[tuple[int, int, int]]  # the top row, the left column and the bottom row


def workbook_grid(source: Source, content: bytes, wanted: str | None) -> Grid:
    """Read the sheet `wanted`, or else the first visible one that holds a number or a date."""
    with damage_reported(source, "a workbook without a password"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        sheets = list((_xlsx if b"xl/workbook.xml" in content else _others)(io.BytesIO(content)))
        shown = [sheet for sheet in sheets if sheet.is_visible] or [sheets[0]]
        notes = [_UNMERGED] if _is_ods_with_merged_rows(content) else []
    if wanted is not None:
        shown = [_find_sheet(source, sheets, wanted)]
    sheet = next(filter(_typed_columns, shown), shown[0])
    if others := listed([other.name for other in shown if other is not sheet]):
        notes.append(f"Read the sheet {quoted(sheet.name)}. Choose another with --sheet: {others}.")
    rows, lines = collect(source, _records(source, sheet))
    typed = _typed_columns(sheet)
    texts = {j for _, j in sheet.values} - typed if typed else set()
    return Grid(source, rows, lines, lines, notes, texts=texts)


def _xlsx(file: io.BytesIO) -> Iterator[_Sheet]:
    import openpyxl

    for sheet in openpyxl.load_workbook(file, data_only=True).worksheets:
        # `iter_rows` would make a cell for each place up to the last one that has a style.
        values = {(i - 1, j - 1): cell.value for (i, j), cell in sheet._cells.items()}
        filled = {place: value for place, value in values.items() if value not in (None, "")}
        merged = [(r.min_row - 1, r.min_col - 1, r.max_row - 1) for r in sheet.merged_cells.ranges]
        yield _Sheet(sheet.title, sheet.sheet_state == "visible", filled, merged)


def _others(file: io.BytesIO) -> Iterator[_Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = not _is_ods(file.getvalue())
    book = CalamineWorkbook.from_filelike(file)
    for about in (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
        rows = enumerate(sheet.to_python(skip_empty_area=False))
        filled = {(i, j): value for i, row in rows for j, value in enumerate(row) if value != ""}
        ranges = sheet.merged_cell_ranges if has_merges else ()
        merged = [(*first, last[0]) for first, last in ranges]
        yield _Sheet(about.name, about.visible == SheetVisibleEnum.Visible, filled, merged)


def _is_ods(content: bytes) -> bool:
    return b"opendocument.spreadsheet" in content[:200]


def _is_ods_with_merged_rows(content: bytes) -> bool:
    """calamine does not say where they are."""
    if not _is_ods(content):
        return False
    cells = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    return bool(re.search(rb'number-rows-spanned="(?!1")', cells))


def _find_sheet(source: Source, sheets: list[_Sheet], wanted: str) -> _Sheet:
    names = [sheet.name for sheet in sheets]
    known = {str(i): sheet for i, sheet in enumerate(sheets, 1)}
    known |= {sheet.name.strip().casefold(): sheet for sheet in sheets}
    if (found := known.get(wanted.strip().casefold())) is None:
        raise ValueError(
            f"{source.name} has no sheet {quoted(wanted)}.{suggestion(wanted, names)} "
            f"Give --sheet one of {listed(names)}."
        )
    return found


def _typed_columns(sheet: _Sheet) -> set[int]:
    return {j for (_, j), value in sheet.values.items() if not isinstance(value, str)}


def _records(source: Source, sheet: _Sheet) -> Iterator[tuple[int, list[str]]]:
    """A merged cell's value belongs to each row that it covers."""
    height, width = (max((place[k] + 1 for place in sheet.values), default=0) for k in (0, 1))
    check_limit(source.name, "cells", height * width, "Clear any stray cell far out.")
    rows: dict[int, list[str]] = defaultdict(lambda: [""] * width)
    for (i, j), value in sheet.values.items():
        rows[i][j] = source.spell(value)
    for top, j, bottom in (cell for cell in sheet.merged if cell[:2] in sheet.values):
        for i in filter(rows.__contains__, range(top, bottom + 1)):
            rows[i][j] = rows[top][j]
    return ((i + 1, rows[i]) for i in sorted(rows))
