"""Trials in a user's table: read points and results from its rows, and spell them for one."""

import json
import math
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.spaces.variables import Choices, is_number, spelt
from gpsmith._optimizer.aims import DEFAULT_OBJECTIVES, Aims
from gpsmith._optimizer.events import Added, Cancelled, Told
from gpsmith._optimizer.optimizer import optimizer_of
from gpsmith._optimizer.study import Study
from gpsmith._tables import Table
from gpsmith._tables.cells import NO_VALUE, listed
from gpsmith._tables.columns import TypedColumn
from gpsmith._tables.names import folded, match, no_column

_FAILED = ("nan", "fail", "failed", "inf", "-inf")
_SAME = 1e-6  # in codes: a spreadsheet saves about nine digits
_ROUNDED = 0.05  # and a person two. With its id too, such a row replaces the pending trial
_MOST_CITED = 5


class PointSheet:
    """A table with a column for each variable. One that is conditional may be left out."""

    def __init__(self, table: Table, space: Space):
        self.table, self.notes, self._space = table, list(table.notes), space
        positions = {name: match(table, name) for name in space.names}
        if absent := [n for n, j in positions.items() if j is None and n not in space.conditions]:
            raise ValueError(f"{no_column(table, absent)} The study needs {listed(space.names)}.")
        self.used = {j for j in positions.values() if j is not None}
        self._columns = {
            name: self._choices(j, variable) if isinstance(variable, Choices) else self.numbers(j)
            for (name, j), variable in zip(positions.items(), space.variables, strict=True)
            if j is not None
        }

    def params(self, row: int) -> dict[str, Any]:
        """Raise a ValueError if the row is not a point."""
        cells = {name: column[row] for name, column in self._columns.items()}
        given = {n: v for n, v in cells.items() if not (isinstance(v, float) and math.isnan(v))}
        return self._space.check(given, strict=False)

    def where(self, row: int) -> str:
        return self.table.source.at(self.table.lines[row])

    def texts(self, position: int) -> list[str]:
        return [text or "" for text in self.table.columns[position].to_pylist()]

    def numbers(self, position: int) -> list[float]:
        column = TypedColumn(self.table, position)
        if all(text.lower() in (*NO_VALUE, *_FAILED) for text in self.texts(position)):
            return [math.nan] * len(self.table.lines)
        values = column.read("number", strict=False).tolist()
        self.notes += column.notes
        return values

    def _choices(self, position: int, variable: Choices) -> list[Any]:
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

        return list(map(read, self.texts(position)))


class ResultSheet(PointSheet):
    """Such a table, with a column for each outcome too. A row that cannot be read is left out."""

    def __init__(self, table: Table, space: Space, aims: Aims):
        super().__init__(table, space)
        self._rows: list[tuple[dict[str, Any], dict[str, float], str]] = []
        self._skipped: list[str] = []
        positions = self._outcome_columns(aims.names)
        numbers = np.transpose([self.numbers(j) for j in positions])
        words = np.transpose([[text.lower() for text in self.texts(j)] for j in positions])
        has_failed = np.isin(words, _FAILED)
        if (j := match(table, "status")) is not None and j not in (*self.used, *positions):
            has_failed |= np.isin(self.texts(j), _FAILED)[:, None]
        j = match(table, "id")
        labels = [""] * len(words) if j is None else self.texts(j)
        is_blank = np.isin(words, (*NO_VALUE, *table.source.missing)) & ~has_failed
        is_unread = np.isnan(numbers) & ~is_blank & ~has_failed
        for row in np.flatnonzero(~is_blank.all(axis=1)).tolist():
            try:
                if is_unread[row].any():
                    name = aims.names[is_unread[row].argmax()]
                    raise ValueError(f"{name!r} is neither a number nor 'failed'.")
                outcomes = dict(zip(aims.names, numbers[row].tolist(), strict=True))
                self._rows.append((self.params(row), outcomes, labels[row]))
            except ValueError as error:
                self._skipped.append(f"In {self.where(row)}, {error}")
        if self._skipped and not self._rows:
            raise ValueError(f"No row of {table.source.name} can be added. {_cited(self._skipped)}")

    def add_to(self, study: Study) -> list[str]:
        """Record the results, and return notes on what was done.

        A row at the point of a pending trial is that trial's result. A row that the study already
        holds is passed over, so a table may be added again once it has grown or been mended.
        """
        space, counts, outside = self._space, Counter[str](), 0
        replaced: list[str] = []
        with study.current():
            known = list(study.trials.values())
            codes = np.reshape([space.encode(t.params) for t in known], (-1, space.dimension))
            for params, outcomes, label in self._rows:
                gaps = np.abs(codes - space.encode(params)).max(axis=1)
                here = np.flatnonzero(gaps <= _SAME)
                waiting = [i for i in here if known[i].status == "pending"]
                same = [i for i in here if i not in waiting and _agree(known[i].outcomes, outcomes)]
                if same:
                    counts["already in the study"] += 1
                elif waiting:
                    study.record(Told(known[waiting[0]].id, study.result(outcomes)))
                    counts["told to pending trials"] += 1
                else:
                    study.record(Added(study.next_id(), params, study.result(outcomes)))
                    counts["added"] += 1
                    outside += space.breach(params) is not None
                    for i in np.flatnonzero(gaps <= _ROUNDED):
                        trial = study.trials[known[i].id]
                        if trial.status == "pending" and str(trial.id) == label:
                            study.record(Cancelled(trial.id))
                            replaced.append(label)
                codes[(same or waiting)[:1]] = np.inf  # a trial stands for one row, not replicates
        counts["without a result"] = len(self.table.lines) - len(self._rows) - len(self._skipped)
        counts["left out"] = len(self._skipped)
        summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        notes = [*self.notes, _cited(self._skipped), f"Rows: {summary or 'none'}."]
        if replaced:
            notes.append(
                f"Pending trials that rows with rounded settings replace: {', '.join(replaced)}."
            )
        if outside:
            notes.append(f"Added rows outside the space, which only inform the model: {outside:,}.")
        return [line for line in notes if line]

    def _outcome_columns(self, names: list[str]) -> list[int]:
        """Find each outcome's column. The default objective takes the only one left, if any."""
        table = self.table
        positions = [None if (j := match(table, name)) in self.used else j for name in names]
        others = (j for j in range(len(table.names)) if j not in self.used)
        rest = [j for j in others if table.names[j].lower() not in ("id", "status", "feasible")]
        if positions == [None] and names == list(DEFAULT_OBJECTIVES) and len(rest) == 1:
            self.notes.append(f"Column {table.names[rest[0]]!r} is taken as the value to minimise.")
            return rest
        if absent := [name for name, j in zip(names, positions, strict=True) if j is None]:
            raise ValueError(
                f"{no_column(table, absent)} Rename the results' column or, for a new study, name "
                "it as in --objective yield:max."
            )
        return [j for j in positions if j is not None]


def _agree(held: dict[str, float], read: dict[str, float]) -> bool:
    values = [held.get(name, math.nan) for name in read]
    return np.allclose(values, list(read.values()), rtol=1e-8, atol=0, equal_nan=True)


def _cited(skipped: list[str]) -> str:
    more = f"\nAnd {len(skipped) - _MOST_CITED:,} more rows." * (len(skipped) > _MOST_CITED)
    return "\n".join(skipped[:_MOST_CITED]) + more


def trials_table(study: Study) -> pd.DataFrame:
    """Return `to_frame()`, with the choices spelt so that they read back."""
    with study.current():
        frame = optimizer_of(study).to_frame()
        params = [trial.params for trial in study.trials.values()]
    for name, variable in zip(study.space.names, study.space.variables, strict=True):
        if isinstance(variable, Choices) and not all(map(is_number, variable.values)):
            frame[name] = [spelt(p[name]) if name in p else None for p in params]
    return frame
