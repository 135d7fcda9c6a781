"""Choose a table's columns for a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gpsmith._data.columns import read_column
from gpsmith._runtime.arrays import Floats
from gpsmith._tables.cells import listed, quoted
from gpsmith._tables.columns import Kind, TypedColumn
from gpsmith._tables.frames import IN_PERCENT
from gpsmith._tables.names import find
from gpsmith._tables.numbers import parse_numbers, shared_symbol
from gpsmith._tables.numeric_time import are_years, default_target
from gpsmith._tables.table import Table
from gpsmith._tables.times import JOINT, joined_time

ROW = "row"  # the input of a file that has only a target


@dataclass(frozen=True)
class TrainingData:
    """Inputs and target in the file's order, and what to tell the user about them."""

    X: pd.DataFrame
    y: pd.Series  # numbers, or labels as a categorical
    errors: pd.Series | None  # the target's standard errors
    unknown: pd.DataFrame  # the inputs of the rows that lack only their target
    n_dropped: int
    summary: str
    notes: list[str]
    table: Table
    weights: pd.Series | None = None
    groups: pd.Series | None = None

    @property
    def noise(self) -> Floats | None:
        """The variances that an estimator's `fit` takes."""
        return None if self.errors is None else self.errors.to_numpy() ** 2

    def input_named(self, name: str) -> str:
        """Return the column of `X` that a flag gives by a loose name, a position, or as a part."""
        if name in self.X:
            return name
        own = self.table.names[find(self.table, name)]
        for column in self.X:
            if own == column or own in column.split(JOINT):
                return column
        raise ValueError(
            f"{quoted(own)} is not among the inputs, {listed(list(self.X))}. Check that it has "
            "values, and is not the target."
        )


def training_data(
    table: Table,
    *,
    target: str | None = None,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    noise: str | None = None,
    weights: str | None = None,
    groups: str | None = None,
    labels: bool | None = False,
    series: bool = False,
) -> TrainingData:
    """Type the chosen columns, and drop the rows that lack their target or a date.

    By default the target is the last column and the inputs are the others. The target is read as
    labels if `labels` is True or, if it is None, unless the column is mostly numbers and not
    `categorical`. For a `series`, columns such as a year and a month become one time. The column of
    `groups` is an input only if `columns` names it, and then holds labels.
    """
    errors = None if noise is None else TypedColumn(table, find(table, noise))
    weighing, grouping = (
        TypedColumn(table, find(table, n)) if n else None for n in (weights, groups)
    )
    aside = {column.position for column in (errors, weighing, grouping) if column}
    free = [j for j in range(len(table.names)) if j not in aside]
    named = [j for j in free if not table.header or table.header[j]] or free or [0]
    if target is None and series and columns is None:
        target = _only_amounts([TypedColumn(table, j) for j in named if j not in table.keys])
    output = TypedColumn(table, named[-1] if target is None else find(table, target))
    notes = list(table.notes)
    if columns is None:
        others = [TypedColumn(table, j) for j in free if j != output.position]
        inputs = _default_inputs(others, named, notes)
    else:
        inputs = [TypedColumn(table, j) for j in dict.fromkeys(find(table, n) for n in columns)]
    _check_choice(output, inputs, errors)

    for flag, column in ("--weights", weighing), ("--groups", grouping):
        if column and column.position == output.position:
            raise ValueError(f"{output.title} is the target. Name another column in {flag}.")

    coded = {find(table, name) for name in (*categorical, *filter(None, [groups]))}
    if labels is None:
        labels = output.position in coded or output.holds_labels()
    y = output.read("category" if labels else "number")
    kinds: dict[str, Kind] = {
        c.name: "category" if c.position in coded else c.infer_kind() for c in inputs
    }
    X = pd.DataFrame({c.name: c.read(kinds[c.name]) for c in inputs}, index=y.index)
    for c in inputs:  # digits that the file marks as text stay text, as in a data frame
        if kinds[c.name] == "number" and c.is_text_of_digits():
            X[c.name] = c.cells.to_pandas().where(X[c.name].notna())
            kinds[c.name] = read_column(c.name, X[c.name]).kind
            c.notes = c.notes if kinds[c.name] == "number" else []
    if not inputs:
        name = ROW if output.name != ROW else f"{ROW} number"
        X[name], kinds[name] = table.places + 1.0, "number"
        notes.append("There is one column, so it is read as a series in the order of its rows.")
    elif series and (joined := joined_time([c for c in inputs if c.position not in coded], kinds)):
        parts, times = joined
        X = pd.concat([times, X.drop(columns=[part.name for part in parts])], axis=1)
        kinds = {name: kinds.get(name, "date") for name in X}

    is_undated = X.select_dtypes(["datetime", "datetimetz"]).isna().any(axis=1)
    lacks = {"no target": y.isna(), "no date": is_undated & y.notna()}
    kept = y.notna() & ~is_undated
    if errors:
        sizes = _not_negative(errors, "--noise names standard errors")
        lacks["no standard error"], kept = kept & sizes.isna(), kept & sizes.notna()
    heaviness = _not_negative(weighing, "--weights names weights") if weighing else None
    owners = grouping.read("category").rename(grouping.name) if grouping else None
    for why, values in ("no weight", heaviness), ("no group", owners):
        if values is not None:
            lacks[why], kept = kept & values.isna(), kept & values.notna()
    if not kept.any():
        raise ValueError(
            f"No row of {table.source.name} has a value of {quoted(output.name)} and its dates. "
            "Check --target, --columns and --missing."
        )
    dropped = " and ".join(f"{n:,} with {why}" for why, rows in lacks.items() if (n := rows.sum()))
    summary = (
        f"Read {kept.sum():,} row{'s' * int(kept.sum() > 1)} from {table.source.name}. "
        f"Target: {quoted(output.name)}{' (labels)' * labels}. Inputs: {_describe(kinds)}. "
        + (f"Standard errors: {quoted(errors.name)}. " if errors else "")
        + (f"Weights: {quoted(weighing.name)}. " if weighing else "")
        + (f"Groups: {quoted(grouping.name)}. " if grouping else "")
        + f"Rows dropped: {dropped or 'none'}."
    )
    notes += dict.fromkeys(note for c in (*inputs, output, errors) if c for note in c.notes)
    y_kept = _rows(y.to_frame(), kept)[y.name]
    y_kept.attrs = {IN_PERCENT: [y.name]} if shared_symbol(output.cells) == "%" else {}
    return TrainingData(
        X=_rows(X, kept),
        y=y_kept,
        errors=sizes[kept].reset_index(drop=True) if errors else None,
        unknown=_rows(X, y.isna() & ~is_undated),
        n_dropped=int((~kept).sum()),
        summary=summary,
        notes=notes,
        table=table,
        weights=None if heaviness is None else heaviness[kept].reset_index(drop=True),
        groups=None if owners is None else owners[kept].reset_index(drop=True),
    )


def _only_amounts(columns: list[TypedColumn]) -> str | None:
    """Name the column to forecast. The others need only a rough reading, which cannot fail."""
    columns = [column for column in columns if column.n_present]
    kinds = {column.name: column.infer_kind() for column in columns}
    parts = (joined_time(columns[:-1], kinds) or [[]])[0]
    rough = {
        c.name: pd.Series(parse_numbers(c.cells, ".")).fillna(0.5) if kind == "number" else None
        for c, kind in zip(columns, kinds.values(), strict=True)
        if kind != "date" and c not in parts
    }
    return default_target(rough, has_time=len(rough) < len(columns)) if rough else None


def _rows(frame: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    frame = frame[chosen].reset_index(drop=True)
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def _not_negative(column: TypedColumn, use: str) -> pd.Series:
    sizes = column.read("number").rename(column.name)
    if len(negative := sizes.index[sizes < 0].to_numpy()):
        raise ValueError(
            f"{use}, but {quoted(column.name)} has "
            f"{column.table.cite(column.position, negative)}. Correct these cells, or list them "
            "with --missing."
        )
    return sizes


def _default_inputs(
    others: list[TypedColumn], named: list[int], notes: list[str]
) -> list[TypedColumn]:
    """Take the other columns that hold values. Unnamed ones are mostly row numbers or remarks."""
    filled = [column for column in others if column.n_present]
    inputs = [column for column in filled if column.position in named or _is_index(column)]
    inputs = inputs or filled
    used = {column.name for column in inputs}
    if left_out := [column.name for column in others if column.name not in used]:
        notes.append(f"Left out columns with no name or no values: {listed(left_out)}.")
    return inputs


def _is_index(column: TypedColumn) -> bool:
    """Say whether a column is the times that pandas writes first, without a name."""
    years = pd.Series(parse_numbers(column.cells, "."))
    return not column.position and (column.infer_kind() == "date" or are_years(years))


def _check_choice(
    output: TypedColumn, inputs: list[TypedColumn], errors: TypedColumn | None
) -> None:
    taken = [column.position for column in inputs]
    if output.position in taken:
        raise ValueError(
            f"{output.title} is both the target and an input. Take it out of --columns, or name "
            "another --target."
        )
    if errors and errors.position in (*taken, output.position):
        raise ValueError(
            f"{errors.title} holds the standard errors, so it cannot be the target or an input. "
            "Change --noise, --target or --columns."
        )
    for flag, column in (
        ("--target", output),
        ("--noise", errors),
        *(("--columns", c) for c in inputs),
    ):
        if column and not column.n_present:
            raise ValueError(
                f"{column.title} of {output.source.name} has no values. Change {flag}."
            )


def _describe(kinds: Mapping[str, Kind]) -> str:
    """Say "'day' (date); 'a', 'b' (number)"."""
    return "; ".join(
        f"{listed([name for name in kinds if kinds[name] == kind])} ({kind})"
        for kind in dict.fromkeys(kinds.values())
    )
