"""Trials in a user's table: read points and results from its rows, and spell them for one."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.spaces.variables import Choices, Variable, is_number, spelt
from gpsmith._optimizer.aims import DEFAULT_OBJECTIVES
from gpsmith._optimizer.optimizer import optimizer_of
from gpsmith._optimizer.recording import Recording, Row, cited, own_column
from gpsmith._optimizer.study import Study
from gpsmith._tables import Table
from gpsmith._tables.cells import NO_VALUE, listed, matches, quoted
from gpsmith._tables.columns import TypedColumn
from gpsmith._tables.names import folded, match, no_column

_FAILED = ("nan", "fail", "failed", "inf", "-inf")


class PointSheet:
    """A table with a column for each variable. One that is conditional or fixed may be left out."""

    def __init__(self, table: Table, space: Space):
        self.table, self.notes, self._space = table, list(table.notes), space
        positions = {name: _position(table, name) for name in space.names}
        optional = {*space.conditions, *space.context}
        if absent := [n for n, j in positions.items() if j is None and n not in optional]:
            raise ValueError(f"{no_column(table, absent)} The study needs {listed(space.names)}.")
        self.used = {j for j in positions.values() if j is not None}
        self._columns = {
            name: read_choices(self.texts(j), variable)
            if isinstance(variable, Choices)
            else self.numbers(j)
            for (name, j), variable in zip(positions.items(), space.variables, strict=True)
            if j is not None
        }

    def params(self, row: int) -> dict[str, Any]:
        """Raise a ValueError if the row is not a point."""
        cells = {name: column[row] for name, column in self._columns.items()}
        given = {n: v for n, v in cells.items() if not (isinstance(v, float) and math.isnan(v))}
        for name, value in self._space.context.items():
            if given.setdefault(name, value) != value:
                raise ValueError(f"{name} is {given[name]!r}, but it is fixed at {value!r}.")
        return self._space.check(given, strict=False)

    def where(self, row: int) -> str:
        return self.table.source.at(self.table.lines[row])

    def texts(self, position: int) -> list[str]:
        return [text or "" for text in self.table.columns[position].to_pylist()]

    def numbers(self, position: int) -> list[float]:
        if all(text.lower() in (*NO_VALUE, *_FAILED) for text in self.texts(position)):
            return [math.nan] * len(self.table.lines)
        column = TypedColumn(self._without_percent_signs(position), position)
        values = column.read("number", strict=False).tolist()
        self.notes += column.notes
        return values

    def _without_percent_signs(self, position: int) -> Table:
        """People type the sign in some cells and not in others, unless those hold fractions."""
        cells = self.table.columns[position]
        has_sign, is_bare = matches(cells, r".*\d\s*%"), matches(cells, r"[-+\d.,]*[1-9][\d.,]*")
        if not has_sign.any():
            return self.table
        if is_bare.any() and matches(cells.filter(is_bare), r"[-+]?0?[.,]\d+|1").all():
            raise ValueError(
                f"Column {quoted(self.table.names[position])} of {self.table.source.name} has "
                f"{self.table.cite(position, np.flatnonzero(has_sign)[:1])} beside what may be "
                "fractions. Write them all one way."
            )
        columns = list(self.table.columns)
        columns[position] = pc.replace_substring_regex(cells, r"\s*%$", "")
        return replace(self.table, columns=columns)


class ResultSheet(PointSheet):
    """Such a table, with a column for each outcome too. A row that cannot be read is left out."""

    def __init__(self, table: Table, study: Study, space: Space):
        super().__init__(table, space)
        self._rows: list[Row] = []
        self._skipped: list[str] = []
        self._remarks: list[str] = []
        names = study.aims.names
        positions = self._outcome_columns(names)
        numbers = np.transpose([self.numbers(j) for j in positions])
        texts = np.transpose([self.texts(j) for j in positions])
        words = np.strings.lower(texts)
        has_failed = np.isin(words, _FAILED)
        ids, states = (
            self._own_texts(own_column(name, study), positions) for name in ("id", "status")
        )
        has_failed |= np.isin(states, _FAILED)[:, None]
        is_blank = np.isin(words, (*NO_VALUE, *table.source.missing)) & ~has_failed
        is_unread = np.isnan(numbers) & ~is_blank & ~has_failed
        for row, k in np.argwhere(is_blank & ~np.isin(words, ("", *table.source.missing))).tolist():
            self._remarks.append(
                f"In {self.where(row)}, {names[k]!r} is {quoted(str(texts[row, k]))}, which "
                "is taken as not measured. If none was found, write 0; if the run failed, 'failed'."
            )
        for row in np.flatnonzero(~is_blank.all(axis=1)).tolist():
            try:
                if is_unread[row].any():
                    name = names[is_unread[row].argmax()]
                    raise ValueError(f"{name!r} is neither a number nor 'failed'.")
                filled = np.flatnonzero(~is_blank[row]).tolist()
                outcomes = {names[k]: float(numbers[row, k]) for k in filled}
                self._rows.append(Row(self.params(row), outcomes, ids[row], self.where(row)))
            except ValueError as error:
                self._skipped.append(f"In {self.where(row)}, {error}")
        if self._skipped and not self._rows:
            raise ValueError(f"No row of {table.source.name} can be added. {cited(self._skipped)}")

    def add_to(self, study: Study) -> list[str]:
        """Record the results, and return notes on what was done."""
        with study.current():
            recording = Recording(study, self._rows, PurePath(self.table.source.name).name)
            recording.record()
        counts = recording.counts
        counts["without a result"] = len(self.table.lines) - len(self._rows) - len(self._skipped)
        counts["left out"] = len(self._skipped)
        summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        notes = [
            *self.notes,
            cited(self._remarks),
            cited(self._skipped),
            f"Rows: {summary or 'none'}.",
        ]
        return [line for line in [*notes, *recording.notes] if line]

    def _own_texts(self, name: str, outcomes: list[int]) -> list[str]:
        j = match(self.table, name)
        return (
            [""] * len(self.table.lines)
            if j is None or j in (*self.used, *outcomes)
            else self.texts(j)
        )

    def _outcome_columns(self, names: list[str]) -> list[int]:
        """Find each outcome's column. The default objective takes the only one left, if any."""
        table = self.table
        positions = [None if (j := _position(table, name)) in self.used else j for name in names]
        others = (j for j in range(len(table.names)) if j not in self.used)
        rest = [
            j
            for j in others
            if table.names[j].lower().rstrip("_") not in ("id", "status", "feasible")
        ]
        if positions == [None] and names == list(DEFAULT_OBJECTIVES) and len(rest) == 1:
            self.notes.append(f"Column {table.names[rest[0]]!r} is taken as the value to minimise.")
            return rest
        if absent := [name for name, j in zip(names, positions, strict=True) if j is None]:
            raise ValueError(
                f"{no_column(table, absent)} Rename the results' column or, for a new study, name "
                "it as in --objective yield:max."
            )
        return [j for j in positions if j is not None]


def _position(table: Table, name: str) -> int | None:
    """Find a column, also behind the apostrophe that keeps a spreadsheet from running its name."""
    found = match(table, name)
    return match(table, f"'{name}") if found is None else found


def read_choices(texts: list[str], variable: Choices) -> list[Any]:
    """Take a choice as it is spelt, or regardless of case, or as the same number or JSON."""
    exact = {spelt(choice): choice for choice in variable.values}
    loose = {folded(text): choice for text, choice in exact.items()}
    if None in variable.values:
        loose = {"": None, "none": None} | loose

    def read(text: str) -> Any:
        for known, key in (exact, text), (exact, text.removeprefix("'")), (loose, folded(text)):
            if key in known:
                return known[key]
        for spelling in (text, text.replace(",", ".")):
            with suppress(ValueError, RecursionError):
                if variable.holds(value := json.loads(spelling)):
                    return value
        return text or math.nan

    return list(map(read, texts))


def typed_frame(table: Table, variables: Mapping[str, Variable]) -> pd.DataFrame:
    """Return a table's columns as those `variables` hold them, and others as numbers or text."""
    names = {j: name for name in variables if (j := _position(table, name)) is not None}
    columns: dict[str, Any] = {}
    for j, name in enumerate(table.names):
        column, variable = TypedColumn(table, j), variables.get(names.get(j, ""))
        texts = [text or "" for text in table.columns[j].to_pylist()]
        if isinstance(variable, Choices):
            values = pd.Series(read_choices(texts, variable), dtype=object)
        elif (
            column.n_present
            and (variable or not column.holds_labels())
            and column.infer_kind() == "number"
        ):
            values = column.read("number")
            if values.notna().all() and (values % 1 == 0).all() and values.abs().max() < 2**53:
                values = values.astype(int)
        else:
            values = pd.Series([text or None for text in texts], dtype=object)
        columns[names.get(j, name)] = values
    return pd.DataFrame(columns)


def descriptor_rows(table: Table) -> dict[str, list[float]]:
    """Return the numbers of each row, by the choice in its first column. Text is passed over."""
    choices = [text or "" for text in table.columns[0].to_pylist()]
    if len(set(choices)) < len(choices):
        twice = next(choice for choice in choices if choices.count(choice) > 1)
        raise ValueError(f"{table.source.name} has two rows for {quoted(twice)}. Remove one.")
    columns = []
    for j in range(1, len(table.names)):
        try:  # there may be thousands of columns, and most are plain
            columns.append(table.columns[j].cast("float64").to_numpy(zero_copy_only=False))
        except ValueError:
            if (column := TypedColumn(table, j)).n_present and not column.holds_labels():
                columns.append(column.read("number").to_numpy())
    return dict(zip(choices, np.reshape(columns, (-1, len(choices))).T.tolist(), strict=True))


def trials_table(study: Study) -> pd.DataFrame:
    """Return `to_frame()`, with the choices spelt so that they read back."""
    with study.current():
        frame = optimizer_of(study).to_frame()
        params = [trial.params for trial in study.trials.values()]
    for name, variable in zip(study.space.names, study.space.variables, strict=True):
        if isinstance(variable, Choices) and not all(map(is_number, variable.values)):
            frame[name] = [spelt(p[name]) if name in p else None for p in params]
    return frame
