"""A data frame's columns, read by the rules for a file's. Those that pandas has typed stay.

Nobody sees a note at once in Python, so a column with an unreadable cell is left for its reader
to refuse.
"""

import re

import pandas as pd
import pyarrow as pa

from gpsmith._data.columns import converted, without_arrow
from gpsmith._tables.cells import tidy
from gpsmith._tables.columns import Kind, TypedColumn
from gpsmith._tables.numbers import shared_symbol
from gpsmith._tables.table import Source, Table, table_of

# A number that spells a date has from five digits, as in 20201 for a quarter, to eight.
_LEAST_DATE, _GREATEST_DATE = 1e4, 1e8
IN_PERCENT = "in percent"  # the key of `attrs` that lists the columns whose cells had the sign


def frame_table(frame: pd.DataFrame) -> Table:
    """Spell a frame's cells as a file would."""
    texts = (pa.array(values.astype("string"), pa.large_string()) for _, values in frame.items())
    columns = [tidy(pa.chunked_array(cells).combine_chunks().fill_null("")) for cells in texts]
    return table_of(Source("the table"), [str(name) for name in frame], columns, [])


def typed_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the frame with its dates and numbers read as such, and notes on what was assumed."""
    frame, notes = frame.copy(deep=False), []
    for name, values in frame.items():
        if column := _column(values):
            frame[name] = _read(column, values, column.infer_kind())
            notes += column.notes if frame[name].dtype != values.dtype else []
    return frame, notes


def as_kind(values: pd.Series, kind: Kind) -> pd.Series:
    """Read a column that a model knows. If it is not of that kind, it is returned as it is."""
    column = _column(values) if kind == "date" or values.dtype.kind == "O" else None
    return _read(column, values, kind) if column else values


def is_percentage(values: pd.Series) -> bool:
    """Say whether a column is written in percent: in its name, or in its cells."""
    if values.name in values.attrs.get(IN_PERCENT, ()):
        return True
    if re.search(r"%|per ?cent(age)?(?![a-z])|(?<![a-z])pct(?![a-z])", str(values.name).lower()):
        return True
    column = _column(values) if values.dtype.kind == "O" else None
    return bool(column and shared_symbol(column.cells) == "%")


def _read(column: TypedColumn, values: pd.Series, kind: Kind) -> pd.Series:
    """Plain digits stay text, since they may be labels."""
    if kind == "category" or (kind == "number" and converted(values).dtype.kind != "O"):
        return values
    try:
        read = column.parse(kind)
    except ValueError as error:
        raise ValueError(f"{error}\nIn Python, convert the column to {kind}s first.") from None
    is_whole = read.count() == column.n_present
    return read.set_axis(values.index).rename(values.name) if is_whole else values


def _column(values: pd.Series) -> TypedColumn | None:
    """Return None unless the column holds text, or numbers that may be dates."""
    values = without_arrow(values)
    present = values.dropna()
    if present.dtype.kind in "iuf":
        if not present.between(_LEAST_DATE, _GREATEST_DATE).all():
            return None
        values = values if (present % 1).any() else values.astype("Int64")
    elif pd.api.types.infer_dtype(present) not in ("string", "mixed", "mixed-integer"):
        return None
    return TypedColumn(frame_table(values.to_frame()), 0) if len(present) else None
