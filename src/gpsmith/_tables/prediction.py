"""Read a model's inputs from a table, and point out what the model has not met."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._data.columns import respelt
from gpsmith._tables.cells import listed, quoted
from gpsmith._tables.columns import Kind, TypedColumn
from gpsmith._tables.names import match, no_column
from gpsmith._tables.table import Table
from gpsmith._tables.times import JOINT, joined_time


class KnownColumn(NamedTuple):
    """What training showed of a column: its levels, or its least and greatest value."""

    levels: Sequence[str] = ()
    span: Sequence[Any] = ()


def prediction_inputs(
    table: Table, kinds: Mapping[str, Kind], known: Mapping[str, KnownColumn] | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Return a model's columns, under the model's names and with one row per data row.

    The index counts the file's rows from 0, and so passes over blank rows and subtotals.
    """
    read = {name: times for name in kinds if (times := from_parts(table, name)) is not None}
    notes = list(table.notes)
    wanted = [name for name in kinds if name not in read]
    for name, position in zip(wanted, _positions(table, wanted), strict=True):
        seen = (known or {}).get(name, KnownColumn())
        column = TypedColumn(table, position, tuple(seen.levels))
        read[name] = column.read(kinds[name], strict=False)
        if seen.levels:
            read[name] = _with_known_levels(column, read[name])
        elif len(seen.span):
            _note_far_values(column, read[name], pd.Series(seen.span))
        notes += column.notes
    frame = pd.DataFrame({name: read[name] for name in kinds}, index=range(len(table.lines)))
    return frame.set_axis(table.places), notes


def from_parts(table: Table, name: str) -> pd.Series | None:
    """Join a time again that training joined from several columns."""
    if JOINT not in name or match(table, name) is not None:
        return None
    found = [match(table, part) for part in name.split(JOINT)]
    parts = [TypedColumn(table, j) for j in found if j is not None]
    joined = joined_time(parts, {part.name: part.infer_kind() for part in parts}, surely=True)
    return joined[1] if joined and len(joined[0]) == len(found) else None


def _positions(table: Table, names: list[str]) -> list[int]:
    if table.header is None and not set(names) <= set(table.names):
        if len(table.names) != len(names):
            raise ValueError(
                f"{table.source.name} has no header and {len(table.names)} columns, but the model "
                f"needs {len(names)}: {listed(names)}. Add a header that names them."
            )
        return list(range(len(names)))
    found = {name: match(table, name) for name in names}
    positions = [j for j in found.values() if j is not None]
    taken = Counter(positions)  # "T" must not stand in for a missing "t" as well
    if absent := [
        name for name, j in found.items() if j is None or (taken[j] > 1 and table.names[j] != name)
    ]:
        raise ValueError(f"{no_column(table, absent)} The model needs {listed(names)}.")
    return positions


def _with_known_levels(column: TypedColumn, values: pd.Series) -> pd.Series:
    """Match labels whatever their case and spacing, and codes that a spreadsheet has respelt."""
    new = [label for label in values.cat.categories if label not in column.levels]
    matched = respelt(new, column.levels)
    if matched:
        label, level = min(matched.items())
        column.notes.append(
            f"{column.title} has labels that are spelt otherwise in the model: {quoted(label)} "
            f"is read as {quoted(level)}{', and so on' * (len(matched) > 1)}."
        )
    if unknown := [label for label in new if label not in matched]:
        column.notes.append(
            f"{column.title} has labels that the model never saw, so it knows nothing of their "
            f"effect: {listed(unknown)}. It knows {listed(list(column.levels))}."
        )
    return values.astype(object).replace(matched).astype("category") if matched else values


def _note_far_values(column: TypedColumn, values: pd.Series, span: pd.Series) -> None:
    """Far is further from the training range than that range is wide."""
    if values.dtype.kind == "M":  # hours do not matter here
        values, span = values.dt.tz_localize(None), span.dt.tz_localize(None).dt.floor("s")
    low, high = span.min(), span.max()
    is_far = ((low - values) > high - low) | ((values - high) > high - low)
    if values.dtype.kind == "M":
        seen = f"{low} to {high}".replace(" 00:00:00", "")
    else:
        seen, sizes = f"{low:.6g} to {high:.6g}", values.abs()
        is_tiny = sizes.max() <= span.abs().max() / 50  # 0.12 for 12% may lie within the range
        for factor, size, is_odd in (100, "small", is_tiny), (0.01, "large", is_far.any()):
            scaled, margin = factor * values.dropna(), (high - low) / 4
            fits = scaled.between(low - margin, high + margin).all() and sizes.max() > 0
            if is_odd and fits and (sizes if factor > 1 else span.abs()).max() <= 2:
                column.notes.append(
                    f"{column.title} looks 100 times too {size}: in training it ran from {seen}. "
                    "12% is 12 in a text file but 0.12 in a workbook. If that is the cause, "
                    "rescale the column."
                )
                return
    if is_far.any():
        column.notes.append(
            f"{column.title} is far outside its range in training, {seen}, so these predictions "
            f"rest on little: {column.table.cite(column.position, np.flatnonzero(is_far))}."
        )
