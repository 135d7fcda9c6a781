"""Find the column that a user, or a model, names."""

from gpsmith._data.columns import folded
from gpsmith._runtime.checks import suggestion
from gpsmith._tables.cells import listed, quoted
from gpsmith._tables.table import Table


def match(table: Table, name: str) -> int | None:
    """Find a name as it is written, or else regardless of case and spacing."""
    if name in table.names:
        return table.names.index(name)
    key = folded(name)
    found = [j for j, own in enumerate(table.header or table.names) if folded(own) == key]
    if len(found) > 1:
        raise ValueError(
            f"{quoted(name)} fits several columns of {table.source.name}: "
            f"{listed([table.names[j] for j in found])}. Use one of these names, or rename them."
        )
    return found[0] if found else None


def find(table: Table, name: str) -> int:
    """Return the position of a column that a flag gives by name, or by position from 1."""
    position = match(table, name)
    if position is not None:
        return position
    if name.strip().isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    raise ValueError(
        f"{no_column(table, [name])} Give a name, or a position from 1 to {len(table.names)}."
    )


def no_column(table: Table, absent: list[str]) -> str:
    return (
        f"{table.source.name} has no column {listed(absent)}."
        f"{suggestion(absent[0], table.names)} Its columns are {listed(table.names)}."
    )


def has_column(table: Table, name: str) -> bool:
    return match(table, name) is not None
