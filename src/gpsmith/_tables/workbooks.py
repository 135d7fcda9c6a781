"""Spreadsheets. Their cells become text too, so that one set of rules types every file."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gpsmith._runtime.checks import suggestion
from gpsmith._tables.cells import listed, quoted
from gpsmith._tables.table import Grid, Source, collect, damage_reported

_KIND = "a workbook without a password"
_UNMERGED = "In an .ods file, a merged cell fills only its first row. To fill all, save as .xlsx."


def workbook_grid(source: Source, content: bytes, wanted: str | None) -> Grid:
    """Read the sheet `wanted`, or else the first visible one that holds a number or a date."""
    with damage_reported(source, _KIND):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [_find_sheet(source, [s.name for s in sheets], wanted)]
    with damage_reported(source, _KIND), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        filled = filter(_holds_numbers, map(book.get_sheet_by_name, names))
        sheet = next(filled, None) or book.get_sheet_by_name(names[0])
        is_xlsx = b"xl/workbook.xml" in content
        values = _xlsx_values(content, sheet.name) if is_xlsx else sheet.to_python(False)
        rows, lines = collect(source, _records(source, values, sheet))
        notes = [_UNMERGED] if _is_ods_with_merged_rows(content) else []
    if others := listed([name for name in names if name != sheet.name]):
        notes.append(f"Read the sheet {quoted(sheet.name)}. Choose another with --sheet: {others}.")
    return Grid(source, rows, lines, lines, notes)


def _is_ods_with_merged_rows(content: bytes) -> bool:
    """calamine does not say where they are."""
    if b"opendocument.spreadsheet" not in content[:200]:
        return False
    cells = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    return bool(re.search(rb'number-rows-spanned="(?!1")', cells))


def _find_sheet(source: Source, names: list[str], wanted: str) -> str:
    known = {str(i): name for i, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (found := known.get(wanted.strip().casefold())) is None:
        raise ValueError(
            f"{source.name} has no sheet {quoted(wanted)}.{suggestion(wanted, names)} "
            f"Give --sheet one of {listed(names)}."
        )
    return found


def _holds_numbers(sheet: CalamineSheet) -> bool:
    return any(not isinstance(value, str) for row in sheet.to_python(nrows=1000) for value in row)


def _xlsx_values(content: bytes, name: str) -> Iterator[Sequence[object]]:
    """calamine would lose dates before 1900, and errors such as #DIV/0!."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    with closing(book):
        book[name].reset_dimensions()  # some programs record a wrong size
        yield from book[name].iter_rows(values_only=True)


def _records(
    source: Source, values: Iterable[Sequence[object]], sheet: CalamineSheet
) -> Iterator[tuple[int, list[str]]]:
    """A merged cell's value belongs to each row that it covers."""
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        merged.setdefault(top, []).append((column, bottom))
    carried: dict[int, tuple[str, int]] = {}
    for i, row in enumerate(values):
        if sheet.end is None or i > sheet.end[0]:  # formatting can reach far beyond the data
            return
        cells = [source.spell(value) for value in row[: sheet.end[1] + 1]]
        if not any(cells):
            continue
        cells += [""] * (sheet.end[1] + 1 - len(cells))
        carried |= {j: (cells[j], bottom) for j, bottom in merged.get(i, ()) if j < len(cells)}
        for j, (cell, bottom) in carried.items():
            if i <= bottom:
                cells[j] = cell
        yield i + 1, cells
