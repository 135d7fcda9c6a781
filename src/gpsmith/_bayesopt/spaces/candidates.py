"""A table whose rows are the only points to suggest, and the space that its columns make."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from gpsmith._bayesopt.spaces.reading import MAX_INTEGER, plain
from gpsmith._bayesopt.spaces.variables import Interval, Variable, is_number, spelt
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

MAX_CANDIDATES = 100_000
MAX_CELLS = 10_000_000  # every command reads them all from the study's file
_LOG_RATIO = 30  # under this ratio of its ends, a range has much the same shape on either scale

Columns = dict[str, list[Any]]  # with None in an empty cell


def read_candidates(table: Any, outcomes: Collection[str] = ()) -> Columns:
    """Return the columns of a data frame, or of what makes one, but for those of `outcomes`."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        try:
            is_frame = hasattr(table, "columns")
            table = pd.DataFrame(
                {n: table[n].to_list() for n in table.columns} if is_frame else table
            )
        except (ValueError, TypeError):
            raise ValueError(
                f"candidates is a {type(table).__name__}. Use a data frame with a row for each."
            ) from None
    check_size(*table.shape)
    if table.columns.has_duplicates or not all(isinstance(n, str) for n in table.columns):
        raise ValueError(f"candidates has the columns {list(table)}. Give each a name of its own.")
    columns = {}
    for name, column in table.items():
        if name not in outcomes:
            cells = column.astype(object).where(column.notna(), None).tolist()
            is_plain = column.dtype.kind in "biuf" and not np.isinf(column.dropna()).any()
            label = f"Column {name!r} of candidates"
            columns[name] = cells if is_plain else [plain(label, cell) for cell in cells]
    return columns


def check_size(n_rows: int, n_columns: int) -> None:
    if not n_rows or not n_columns:
        raise ValueError(
            "candidates is empty. Give a row for each, and a column for each variable."
        )
    if n_rows > MAX_CANDIDATES or n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"candidates has {n_rows:,} rows and {n_columns:,} columns, and the limits are "
            f"{MAX_CANDIDATES:,} rows and {MAX_CELLS:,} cells. Use a part of it."
        )


def spanned_space(columns: Columns) -> dict[str, dict[str, Any]]:
    """Return a range for each column of numbers, and choices for any other."""
    return {name: _spanning(name, cells) for name, cells in columns.items()}


def _spanning(name: str, cells: list[Any]) -> dict[str, Any]:
    kinds = set(map(type, cells))
    if kinds - {type(None)} <= {int, float} and None in cells:
        raise ValueError(
            f"Column {name!r} of candidates is empty in row {cells.index(None) + 1}. Fill it in, "
            "or leave out the row or the column."
        )
    if not kinds <= {int, float} or len(levels := np.unique(np.array(cells, dtype=float))) == 1:
        return {"choices": list({(isinstance(c, str), spelt(c)): c for c in cells}.values())}
    low, high = min(cells), max(cells)
    fields: dict[str, Any] = {"low": low, "high": high}
    if low > 0 and high > _LOG_RATIO * low:  # take the scale on which the median is more central
        middle = float(np.median(levels))
        on_log = (math.log(middle) - math.log(low)) / (math.log(high) - math.log(low))
        fields["log"] = abs(on_log - 0.5) < abs((middle - low) / (high - low) - 0.5)
    if kinds == {int} and max(-low, high) <= MAX_INTEGER:
        fields["type"] = "int"
    return fields


def encode_columns(
    columns: Columns, variables: Mapping[str, Variable], optional: Collection[str]
) -> Floats:
    """Return each row's codes, with NaN where an `optional` variable has no value."""
    for name in variables:
        if name not in columns:
            raise ValueError(
                f"candidates has no column {name!r}. Give one for each variable."
                f"{suggestion(name, columns.keys() - variables.keys())}"
            )
    if len({len(cells) for cells in columns.values()}) > 1:
        raise ValueError("The columns of candidates differ in length.")
    codes = [_encode(name, columns[name], v, name in optional) for name, v in variables.items()]
    return np.column_stack(codes)


def _encode(name: str, cells: list[Any], variable: Any, is_optional: bool) -> Floats:
    if isinstance(variable, Interval) and set(map(type, cells)) <= {int, float}:
        values = np.array([variable.low, variable.high, *cells], dtype=float)
        if values.min() >= variable.low and values.max() <= variable.high:
            values = np.array(list(map(math.log, values))) if variable.log else values  # as encode
            return (values[2:] - values[0]) / (values[1] - values[0])
    known: dict[tuple[type, Any], float] = {}
    codes = np.empty(len(cells))
    for row, cell in enumerate(cells):
        key = type(cell), cell if isinstance(cell, str) or is_number(cell) else spelt(cell)
        if key not in known:
            if cell is None and is_optional and None not in getattr(variable, "values", ()):
                known[key] = math.nan
            else:
                label = f"In row {row + 1} of candidates, {name!r}"
                known[key] = variable.encode(variable.check(label, cell))
        codes[row] = known[key]
    return codes
