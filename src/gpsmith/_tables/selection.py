"""Choose a table's columns for a search or a prediction."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gpsmith._runtime.checks import suggestion
from gpsmith._tables.cells import quoted
from gpsmith._tables.columns import Kind, TypedColumn
from gpsmith._tables.table import Table


@dataclass(frozen=True)
class TrainingData:
    """Inputs and target in the file's order, and what to tell the user about them."""

    X: pd.DataFrame
    y: pd.Series
    n_dropped: int
    summary: str
    notes: list[str]


def training_data(
    table: Table, *, target: str | None = None, columns: Sequence[str] | None = None
) -> TrainingData:
    """Type the chosen columns, and drop the rows that lack their target or a date.

    By default the target is the last column and the inputs are the others.
    """
    named = [j for j in range(len(table.names)) if not table.header or table.header[j]]
    output = TypedColumn(table, named[-1] if target is None else _find(table, target))
    notes = list(table.notes)
    if columns is None:
        inputs = _default_inputs(table, output.position, named, notes)
    else:
        inputs = [
            TypedColumn(table, j) for j in dict.fromkeys(_find(table, name) for name in columns)
        ]
    _check_choice(output, inputs)

    y = output.read("number")
    kinds = {column.name: column.infer_kind() for column in inputs}
    X = pd.concat([column.read(kinds[column.name]) for column in inputs], axis=1)
    lacks = {"no target": y.isna()}
    lacks["no date"] = X.select_dtypes("datetime").isna().any(axis=1) & y.notna()
    kept = ~(lacks["no target"] | lacks["no date"])
    if not kept.any():
        raise ValueError(
            f"No row of {table.source.name} has a value of {quoted(output.name)} and its dates. "
            "Check --target, --columns and --missing."
        )
    X, y = X[kept].reset_index(drop=True), y[kept].reset_index(drop=True)
    for name in X.select_dtypes("category"):
        X[name] = X[name].cat.remove_unused_categories()

    dropped = " and ".join(
        f"{rows.sum():,} with {why}" for why, rows in lacks.items() if rows.any()
    )
    summary = (
        f"Read {len(y):,} row{'s' * (len(y) > 1)} from {table.source.name}. "
        f"Target: {quoted(output.name)}. Inputs: {_describe(kinds)}. "
        f"Rows dropped: {dropped or 'none'}."
    )
    notes += [note for column in (*inputs, output) for note in column.notes]
    return TrainingData(X, y, int((~kept).sum()), summary, notes)


def prediction_inputs(table: Table, kinds: Mapping[str, Kind]) -> tuple[pd.DataFrame, list[str]]:
    """Return a model's columns, under the model's names and with one row per data row."""
    if table.header is None and not set(kinds) <= set(table.names):
        if len(table.names) != len(kinds):
            raise ValueError(
                f"{table.source.name} has no header and {len(table.names)} columns, but the model "
                f"needs {len(kinds)}: {_listed(list(kinds))}. Add a header that names them."
            )
        positions = list(range(len(kinds)))
    else:
        found = {name: _match(table, name) for name in kinds}
        positions = [j for j in found.values() if j is not None]
        taken = Counter(positions)  # "T" must not stand in for a missing "t" as well
        if absent := [
            name
            for name, j in found.items()
            if j is None or (taken[j] > 1 and table.names[j] != name)
        ]:
            raise ValueError(f"{_no_column(table, absent)} The model needs {_listed(list(kinds))}.")
    columns = [TypedColumn(table, j) for j in positions]
    frame = pd.DataFrame(
        {
            name: column.read(kind, strict=False)
            for (name, kind), column in zip(kinds.items(), columns, strict=True)
        },
        index=range(len(table.lines)),
    )
    return frame, table.notes + [note for column in columns for note in column.notes]


def _default_inputs(
    table: Table, target: int, named: list[int], notes: list[str]
) -> list[TypedColumn]:
    """Take the other columns that hold values. Unnamed ones are row numbers or remarks."""
    others = [TypedColumn(table, j) for j in range(len(table.names)) if j != target]
    filled = [column for column in others if column.n_present]
    inputs = [column for column in filled if column.position in named] or filled
    used = {column.name for column in inputs}
    if left_out := [column.name for column in others if column.name not in used]:
        notes.append(f"Left out columns with no name or no values: {_listed(left_out)}.")
    return inputs


def _check_choice(output: TypedColumn, inputs: list[TypedColumn]) -> None:
    source = output.source.name
    if not inputs:
        raise ValueError(
            f"{source} has no input column beside the target, {quoted(output.name)}. Add one, "
            "such as a date or a row number, and divide cells by commas, semicolons or tabs."
        )
    if any(column.position == output.position for column in inputs):
        raise ValueError(
            f"{output.title} is both the target and an input. Take it out of --columns, or name "
            "another --target."
        )
    for column in output, *inputs:
        if not column.n_present:
            flag = "--target" if column is output else "--columns"
            raise ValueError(f"{column.title} of {source} has no values. Change {flag}.")


def _match(table: Table, name: str) -> int | None:
    """Find a name as it is written, or else regardless of case and spacing."""

    def folded(text: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

    if name in table.names:
        return table.names.index(name)
    key = folded(name)
    found = [j for j, own in enumerate(table.header or table.names) if folded(own) == key]
    if len(found) > 1:
        raise ValueError(
            f"{quoted(name)} fits several columns of {table.source.name}: "
            f"{_listed([table.names[j] for j in found])}. Use one of these names, or rename them."
        )
    return found[0] if found else None


def _find(table: Table, name: str) -> int:
    position = _match(table, name)
    if position is not None:
        return position
    if name.strip().isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    raise ValueError(
        f"{_no_column(table, [name])} Give a name, or a position from 1 to {len(table.names)}."
    )


def _no_column(table: Table, absent: list[str]) -> str:
    return (
        f"{table.source.name} has no column {_listed(absent)}."
        f"{suggestion(absent[0], table.names)} Its columns are {_listed(table.names)}."
    )


def _describe(kinds: Mapping[str, Kind]) -> str:
    """Say "'day' (date); 'a', 'b' (number)"."""
    return "; ".join(
        f"{_listed([name for name in kinds if kinds[name] == kind])} ({kind})"
        for kind in dict.fromkeys(kinds.values())
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return ", ".join(map(quoted, names[:20])) + more
