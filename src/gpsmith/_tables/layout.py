"""Find the table in a grid: below the titles, under its header, above the footers.

The columns that hold numbers or dates are the guide. A header has words in them, and data has not.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpsmith._runtime.arrays import Ints
from gpsmith._tables.cells import NO_VALUE, Cells, Mask, among, keep, listed, matches, quoted, tidy
from gpsmith._tables.dates import CLOCK, DATE
from gpsmith._tables.numbers import NUMBER, normalise
from gpsmith._tables.table import Grid, Table, unique_names
from gpsmith._tables.writing import unescaped

_EDGE = 200  # how many rows at each end may be something other than data
_TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|average|mean)\s*:?", re.I)
_RULE = re.compile(r"[-=_:+]{4,}")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_UNIT = re.compile(
    r"[(\[].*[)\]]|%|°.?|deg.{0,5}|[kcmµn]?[gmlsWV]|k?Wh|[hk]?Pa|pp[mb]|\w{1,3}/\w{1,3}|"
    r"USD|EUR|GBP|(?i:(unit|second|minute|hour|day|year|metre|meter)s|.*yyyy.*)"
)


@dataclass(frozen=True)
class _Rows:
    """A grid's rows that are not empty. Row i is `cells[starts[i]:][:lengths[i]]`."""

    cells: Cells
    starts: Ints
    lengths: Ints
    extents: Ints  # the lengths, less the empty cells at the end
    lines: Ints
    places: Ints

    def row(self, i: int) -> list[str]:
        return self.cells.slice(self.starts[i], self.extents[i]).to_pylist()

    def block(self, rows: Ints, columns: Ints) -> Cells:
        """Return these cells, row by row; "" where a row is too short."""
        beyond = columns >= self.extents[rows, None]
        places = pa.array((self.starts[rows, None] + columns).ravel(), mask=beyond.ravel())
        return self.cells.take(places).fill_null("")


def find_table(grid: Grid) -> Table:
    source, rows = grid.source, _rows_of(grid)
    header_row, first, stop, width = _find_body(grid, rows)
    if first >= stop:
        raise ValueError(f"{source.name} holds no data rows. Check that it was saved in full.")
    body = np.arange(first, stop)
    notes = list(grid.notes)
    above = [i for i in range(first) if i != header_row]
    for skipped, where in (above, "above"), (range(stop, len(rows.lines)), "below"):
        if skipped:
            text = quoted(" ".join(filter(None, rows.row(skipped[0]))))
            more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
            at = source.at(rows.lines[skipped[0]])
            notes.append(f"Skipped {at} ({text}){more}, {where} the data.")

    header = _header(grid, rows, header_row, body, width)
    if header is None:
        notes.append(
            f"Found no header, so {source.at(rows.lines[first])} is data and the columns are "
            "named by position."
        )
    elif header_row is not None and matches(pa.array(header), NUMBER).any():
        notes.append(f"Took {source.at(rows.lines[header_row])} as the header, numbers and all.")
    width = len(header) if header else width
    notes += _check_lengths(grid, rows, body, width)
    columns = [rows.block(body, np.array([j])) for j in range(width)]
    labels = header or [""] * width
    used = [j for j in range(width) if labels[j] or pc.max(columns[j]).as_py()]
    span = slice(used[0], used[-1] + 1)
    names = unique_names(labels[span])
    header, places = header and header[span], _places(rows, first, stop)
    texts = frozenset(j - span.start for j in grid.texts)
    return Table(source, header, names, columns[span], rows.lines[body], places, notes, texts=texts)


def _places(rows: _Rows, first: int, stop: int) -> Ints:
    """Number the data rows, with gaps for blank ones, unless the whole file is double-spaced."""
    places = rows.places[max(first - 1, 0) : stop]
    steps = np.diff(places)
    places = (places - places[0]) // (np.gcd.reduce(steps) if len(steps) > 1 else 1)
    return places[1:] - 1 if first else places


def _rows_of(grid: Grid) -> _Rows:
    cells, offsets = tidy(unescaped(grid.rows.flatten())), np.asarray(grid.rows.offsets)
    is_filled = np.asarray(pc.binary_length(cells)) > 0
    if not is_filled.any():
        raise ValueError(f"{grid.source.name} is empty. Check that it was saved in full.")
    starts, lengths = offsets[:-1], np.diff(offsets)
    extents = np.maximum.reduceat(np.arange(1, len(cells) + 1) * is_filled, starts) - starts
    if grid.source.delimiter is None:  # a sheet has no short rows, only empty cells
        lengths = np.full_like(lengths, lengths.max())
    kept = extents > 0
    return _Rows(
        cells, *(part[kept] for part in (starts, lengths, extents, grid.lines, grid.places))
    )


def _classify(grid: Grid, rows: _Rows, chosen: Ints) -> tuple[Mask, Mask]:
    """Flag the values and the words in these rows. Missing and mangled values are neither."""
    cells = rows.block(chosen, np.arange(rows.extents.max()))
    is_value = matches(normalise(cells), rf"{NUMBER}|{DATE}|{CLOCK}|\d\d?[-/]\d\d?")
    cells = keep(cells, ~is_value & ~among(cells, NO_VALUE + grid.source.missing))
    is_word = matches(cells, r"(?s).*\pL.*|\D+") & ~matches(cells, r"#.*[!?]|(?i:[-+]?inf)")
    return is_value.reshape(len(chosen), -1), is_word.reshape(len(chosen), -1)


def _find_body(grid: Grid, rows: _Rows) -> tuple[int | None, int, int, int]:
    """Return the header's row if there is one, the range of the data rows, and their length."""
    n = len(rows.lines)
    top = np.arange(min(n, 2 * _EDGE))
    is_value, is_word = _classify(grid, rows, top)
    if not is_value.any():
        header = int(np.argmax(rows.extents[top]))
        return header, header + 1, n, int(rows.lengths[header])
    guides = 2 * is_value.sum(axis=0) >= is_value.sum(axis=0).max()
    values, words = is_value[:, guides].sum(axis=1), is_word[:, guides].sum(axis=1)
    width = int(np.bincount(rows.lengths[top], weights=values).argmax())
    is_typical = (values >= np.median(values[values > 0])) & (words == 0)
    typical = int(np.argmax(is_typical if is_typical.any() else values))

    seen = {cell for i in top[is_typical][:20] for cell in enumerate(rows.row(i)) if cell[1]}

    def repeats_data(i: int) -> bool:
        return not seen.isdisjoint(enumerate(rows.row(i)))

    def merit(i: int) -> tuple[int, ...]:
        cells = set(rows.row(i)) - {""}
        fits = rows.lengths[i] == width or rows.extents[i] == width
        n_units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        return fits, words[i], len(cells), not repeats_data(i), -n_units, i

    def is_heading(i: int) -> bool:
        """Check for units, a second header row or a rule."""
        if values[i] or repeats_data(i):
            return False
        return bool(words[i] or rows.lengths[i] < width or _RULE.fullmatch("".join(rows.row(i))))

    best = max((i for i in range(typical) if words[i]), key=merit, default=None)
    if best is None or rows.extents[best] == 1:
        best = next((i for i in range(min(typical + 1, n - 1)) if _counts_up(rows, i)), best)
    first = 0 if best is None else best + 1
    while first < typical and is_heading(first):
        first += 1
    # Several more rows that have a word where the data have values: a list of details, with no
    # header below it. Its first line is the nearest thing to one.
    if best is not None and typical - first > 1 and is_word[first:typical, guides.argmax()].all():
        best, first = next(int(i) for i in top if rows.lengths[i] == width or i == best), typical

    return best, first, _end_of_data(grid, rows, guides, width, first, typical), width


def _end_of_data(grid: Grid, rows: _Rows, guides: Mask, width: int, first: int, known: int) -> int:
    """Walk up over the footers, but not past row `known`, which is data."""
    bottom = np.arange(max(len(rows.lines) - _EDGE, known), len(rows.lines))
    is_value, is_word = (mask[:, guides] for mask in _classify(grid, rows, bottom))

    for i in bottom[::-1]:
        has_value, has_word = is_value[i - bottom[0]].any(), is_word[i - bottom[0]].any()
        if rows.lengths[i] != width:
            is_footer = has_word or not has_value
        else:  # a single word may be a bad cell, whose row must keep its place in a prediction
            is_footer = has_word and not has_value and " " in "".join(rows.row(i))
        is_named = grid.source.has_series and is_value[i - bottom[0]].all() and guides.sum() > 1
        if not (is_footer or (not is_named and _is_total(rows, i, first))):
            break
    return int(i) + 1


def _counts_up(rows: _Rows, i: int) -> bool:
    """Check for numbers that are names: a run of years, or the 0, 1, 2 that pandas writes."""
    row, below = rows.row(i), rows.row(i + 1)
    numbers = [cell for cell in row if re.fullmatch(NUMBER, cell)]
    run = [int(cell) for cell in numbers if re.fullmatch(r"\d{1,4}", cell)]
    if len(run) < max(2, len(numbers)) or run != list(range(run[0], run[0] + len(run))):
        return False
    if run[0] == 0:
        return len(row) > 2 and "." in "".join(below)
    return bool(_YEAR.fullmatch(row[-1])) and not any(map(_YEAR.fullmatch, below))


def _is_total(rows: _Rows, i: int, first: int) -> bool:
    """Check for a label such as "Total" that the data above does not use."""
    column, label = next((j, cell) for j, cell in enumerate(rows.row(i)) if cell)
    return bool(_TOTAL.fullmatch(label)) and not (
        among(rows.block(np.arange(first, i), np.array([column])), (label.lower(),)).any()
    )


def _header(grid: Grid, rows: _Rows, i: int | None, body: Ints, width: int) -> list[str] | None:
    """Return the names in row `i`, or None if that row is only a title."""
    if i is None:
        return grid.last_comment if len(grid.last_comment) == width > 1 else None
    names = rows.row(i) + [""] * (rows.lengths[i] - rows.extents[i])
    extent = rows.extents[body].max()
    counter = rows.block(body[:3], np.array([0])).to_pylist()
    if len(names) == width - 1 == extent - 1 and counter == ["1", "2", "3"] and len(names) > 1:
        return ["", *names]  # R writes no name above its row numbers
    is_title = len(names) == 1 < extent == width or (
        grid.source.delimiter == " " and len(names) != width
    )
    return None if is_title else names


def _check_lengths(grid: Grid, rows: _Rows, body: Ints, width: int) -> list[str]:
    """Refuse rows whose cells cannot be assigned to columns, and note rows that end early."""
    source = grid.source
    is_short = rows.lengths[body] < min(width, rows.extents[body].max())
    is_wrong = (rows.extents[body] > width) | (is_short & (source.delimiter == " "))
    notes, long = [], body[rows.extents[body] > width]
    if source.delimiter == " " and len(long):  # a word after the last value, such as "Provisional"
        ends = rows.block(long, np.arange(width - 1, rows.extents[long].max()))
        is_value = matches(normalise(ends), NUMBER) | (among(ends, NO_VALUE) & ~among(ends, ("",)))
        is_value = is_value.reshape(len(long), -1)
        if is_value[:, 0].all() and not is_value[:, 1:].any():
            remarks = rows.block(long, np.array([width])).unique().to_pylist()
            notes, is_wrong = (
                [f"Left out remarks after the last column: {listed(remarks)}."],
                is_short,
            )
    if is_wrong.any():
        i = body[is_wrong.argmax()]
        raise ValueError(
            f"In {source.name}, {source.at(rows.lines[i])} has {rows.extents[i]} cells where the "
            f"table has {width}: {quoted((source.delimiter or ' ').join(rows.row(i)))}. Give every "
            "column a name and a cell, put quotes around a cell that holds the separator, or "
            "name the separator with --delimiter."
        )
    if not is_short.any():
        return notes
    at = source.at(rows.lines[body[is_short.argmax()]])
    return [
        *notes,
        f"Rows that end early ({is_short.sum():,}, first at {at}) have missing last cells.",
    ]
