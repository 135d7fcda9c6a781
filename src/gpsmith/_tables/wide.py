"""Tables with a row for each series and a column for each time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from gpsmith._tables.columns import TypedColumn
from gpsmith._tables.names import find, match
from gpsmith._tables.table import Source, Table, table_of, unique_names

TIME, VALUE, SERIES = "time", "value", "series"  # for what a wide table leaves unnamed

_LEAST_TIMES = 4


def header_times(header: Sequence[str], source: Source | None = None) -> pd.Series | None:
    """If most columns are named by distinct dates or numbers, return those, by position."""
    places = [j for j, name in enumerate(header) if any(sign.isdigit() for sign in name)]
    if len(places) < max(_LEAST_TIMES, len(header) / 2):
        return None
    cells = pa.array([header[j] for j in places], pa.large_string())
    column = TypedColumn(table_of(source or Source("the header"), ["header"], [cells], []), 0)
    if (kind := column.infer_kind()) == "category":
        return None
    try:
        times = column.read(kind, strict=False).set_axis(places).dropna()
    except ValueError:
        return None
    return times if len(times) >= 0.9 * len(places) and times.is_unique else None


def naming_column(others: pd.DataFrame, given: str | None) -> str | None:
    """Return the one of the columns beside the times that names each row. None numbers them."""
    unique = [name for name in others if others[name].is_unique and others[name].notna().all()]
    if given in unique or (given is None and (unique or others.empty or len(others) == 1)):
        return given or next(iter(unique), None)
    subject = "no other column names" if given is None else f"{given!r} does not name"
    raise ValueError(
        f"The table has a column for each time, but {subject} each row once. Give one row for "
        "each series, with its name in one column."
    )


def keyed(table: Table, by: str | None) -> Table:
    """Mark the column that names each series, if the table has it."""
    return replace(table, key=None if by is None else match(table, by))


def long_table(table: Table, by: str | None) -> tuple[Table, str] | None:
    """Return a wide table with a row for each series and time, and its column of names."""
    header = table.header or [cells[0].as_py() or "" for cells in table.columns]
    if (times := header_times(header, table.source)) is None:
        return None
    if table.header is None:  # a line of times looks like data, from which their order tells it
        is_even = times.dtype.kind == "M" or times.diff().nunique() == 1
        if len(table.lines) < 2 or not (is_even and times.is_monotonic_increasing):
            return None
        notes = [note for note in table.notes if "no header" not in note]
        columns, names = [cells[1:] for cells in table.columns], unique_names(header)
        table = replace(table, names=names, columns=columns, lines=table.lines[1:], notes=notes)
    others = {name: j for j, name in enumerate(table.names) if j not in times.index}
    if any(TypedColumn(table, j).infer_kind() == "date" for j in others.values()):
        return None
    n, cells = len(table.lines), {name: table.columns[j].to_pylist() for name, j in others.items()}
    by = naming_column(pd.DataFrame(cells, range(n)), by and table.names[find(table, by)])
    labels = cells[by] if by else [str(i + 1) for i in range(n)]
    texts = [labels * len(times), [header[j] for j in times.index for _ in range(n)]]
    columns = [pa.array(text, pa.large_string()) for text in texts]
    columns.append(pa.concat_arrays([table.columns[j] for j in times.index]))
    header = [by or SERIES, TIME, VALUE]
    long = replace(
        table,
        header=header,
        names=unique_names(header),
        columns=columns,
        lines=np.tile(table.lines, len(times)),
        places=np.arange(n * len(times)),
        notes=[*table.notes, f"Each row is a series, and {len(times):,} columns are its times."],
        zones={},
    )
    return long, long.names[0]
