"""Tables with a row for each series and a column for each time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from gpsmith._tables.cells import listed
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


def naming_columns(others: pd.DataFrame, given: Sequence[str]) -> tuple[str, ...]:
    """Return those of the columns beside the times that name each row. Without any, numbers do."""
    whole = [name for name in given or others if name in others and others[name].notna().all()]
    found = telling_columns(others, whole, beside=[])
    if given and found and len(whole) == len(given):
        return tuple(given)
    if not given and (found or others.empty or len(others) == 1):
        return found
    subject = f"{listed(list(given))} does not name" if given else "no other column names"
    raise ValueError(
        f"The table has a column for each time, but {subject} each row once. Give one row for "
        "each series, and the columns that name it in series= or --by."
    )


def telling_columns(frame: pd.DataFrame, names: list[str], beside: list[str]) -> tuple[str, ...]:
    """Return one of the columns that tells all the rows apart, or else as few as together do."""

    def tells(columns: list[str]) -> bool:
        return bool(columns) and not frame.duplicated([*columns, *beside]).any()

    kept = next(([name] for name in names if tells([name])), names if tells(names) else [])
    for name in reversed(kept):
        kept = fewer if tells(fewer := [other for other in kept if other != name]) else kept
    return tuple(kept)


def keyed(table: Table, by: Sequence[str]) -> Table:
    """Mark the columns that name each series, as far as the table has them."""
    return replace(table, keys=frozenset(match(table, name) for name in by))


def long_table(table: Table, by: Sequence[str]) -> tuple[Table, list[str]] | None:
    """Return a wide table with a row for each series and time, and its columns of names."""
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
    by = naming_columns(pd.DataFrame(cells, range(n)), [table.names[find(table, k)] for k in by])
    keys = {key: cells[key] for key in by} or {SERIES: [str(i + 1) for i in range(n)]}
    texts = [labels * len(times) for labels in keys.values()]
    texts.append([header[j] for j in times.index for _ in range(n)])
    columns = [pa.array(text, pa.large_string()) for text in texts]
    columns.append(pa.concat_arrays([table.columns[j] for j in times.index]))
    header = [*keys, TIME, VALUE]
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
    return long, long.names[:-2]
