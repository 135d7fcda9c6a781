"""Rows that only sum up other rows: subtotals, and years or quarters among months.

A subtotal's label raises the suspicion, and the arithmetic decides.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._tables.cells import Cells, Mask, matches, sample
from gpsmith._tables.dates import DATE
from gpsmith._tables.numbers import NUMBER, evident_mark, parse_numbers
from gpsmith._tables.table import Table
from gpsmith._tables.times import part_named

_SUM = r"totals?|totale|sum|summe|gesamt|ergebnis|insgesamt"
_SUBTOTAL = r"(?i:(.*\PL)?(sub[- ]?totals?|sous-total|zwischensumme)(\PL.*)?)"
_SUMMARY = rf"{_SUBTOTAL}|(?i:(.*\PL)?({_SUM})(\PL.*)?)"
_PLAIN = rf"(?i:(.*\s)?({_SUM}):?)"
_GRAINS = r"\d{4}", r"(?i:\d{4}[-/. ]?q[1-4]|q[1-4][-/ ]?\d{4})", DATE  # years, quarters, finer
ROUNDING = 5e-3  # a sum of cells that were rounded to three digits can be this far off


def without_subtotals(table: Table) -> Table:
    is_skipped, notes = np.zeros(len(table.lines), bool), list(table.notes)
    for j, cells in enumerate(table.columns):
        if (is_coarse := _coarser_periods(cells)).any():
            is_skipped |= is_coarse
            cited = table.cite(j, np.flatnonzero(is_coarse))
            notes.append(f"Kept the shortest periods, and skipped longer ones: {cited}.")
        is_suspect = matches(cells, _SUMMARY)
        if not is_suspect.any() or is_suspect.all() or _names_series(table, j):
            continue
        rows, values = np.flatnonzero(is_suspect), _numbers(table)
        labels = cells.take(rows)
        is_proven = _add_up(values, is_suspect, rows) | matches(labels, _SUBTOTAL)
        codes = np.asarray(labels.dictionary_encode().indices)
        is_proven = ~np.isin(codes, codes[~is_proven])  # else the label is one among others
        if is_proven.any():
            is_skipped[rows[is_proven]] = True
            notes.append(f"Skipped subtotals: {table.cite(j, rows[is_proven])}.")
        if len(doubtful := rows[~is_proven & matches(labels, _PLAIN)]):
            notes.append(
                f"Kept as data, since they are not the sums of the rows beside them: "
                f"{table.cite(j, doubtful)}."
            )
    if is_skipped.all() or not is_skipped.any():
        return replace(table, notes=notes)
    kept = ~is_skipped
    columns = [cells.filter(kept) for cells in table.columns]
    lines, places = table.lines[kept], table.places[kept]
    return replace(table, columns=columns, lines=lines, places=places, notes=notes)


def names_a_total(labels: list[str]) -> Mask:
    return matches(pa.array(labels, pa.string()), rf"{_SUMMARY}|(?i:\(?all\)?)")


def _names_series(table: Table, j: int) -> bool:
    """A forecast keeps such a series, as its place among the rows says nothing of it."""
    is_time = 2 * matches(some := sample(table.columns[j]), rf"{DATE}|{NUMBER}").sum() > len(some)
    return table.source.has_series and not is_time and not part_named(table.names[j])


def _coarser_periods(cells: Cells) -> Mask:
    """In a column of periods, flag those that are longer than most."""
    grains = np.zeros(len(cells), int)
    if 2 * matches(some := sample(cells), DATE).sum() > len(some):
        grains = np.select([matches(cells, p) for p in _GRAINS], range(1, len(_GRAINS) + 1))
    return (grains > 0) & (grains < np.bincount(grains).argmax())


def _numbers(table: Table) -> list[Floats]:
    """Return each column's numbers, under both decimal marks if it leaves the mark open."""
    return [
        np.nan_to_num(parse_numbers(cells, mark))
        for cells in table.columns
        for mark in table.source.decimal or evident_mark(cells) or ".,"
    ]


def _add_up(columns: list[Floats], is_suspect: Mask, rows: Ints) -> Mask:
    """Flag the rows that hold, in some column, the sum of the group above, below, or of all."""
    is_sum = np.zeros(len(rows), bool)
    for values in columns:
        so_far = np.cumsum(np.where(is_suspect, 0, values))
        groups = np.diff(so_far[rows], prepend=0, append=so_far[-1])
        is_outside = (so_far[rows] == 0) | (so_far[rows] == so_far[-1])
        for sums in groups[:-1], groups[1:], so_far[-1] * is_outside:
            is_sum |= np.isclose(sums, values[rows], rtol=ROUNDING, atol=0) & (sums != 0)
    return is_sum
