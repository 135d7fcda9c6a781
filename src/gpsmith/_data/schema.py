"""What each column is, and what part it plays. The search, inference, words and plots ask this."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar
from gpsmith._data.columns import Column, encode_frame
from gpsmith._data.identifiers import is_identifier
from gpsmith._data.time_role import is_lone_time
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

Label = str | int | float | bool


@dataclass(frozen=True)
class Schema:
    """At most one column has the role "time". Beside it, the inputs are covariates."""

    columns: tuple[Column, ...]
    target_name: str
    classes: tuple[Label, ...] = ()  # of a target of labels, which holds their positions
    calendar: Calendar | None = None  # of a series that is to be forecast

    @classmethod
    def learn(
        cls,
        columns: list[Column],
        X: Floats,
        y: pd.Series,
        *,
        time: str | Literal[False] | None = None,
        drop_identifiers: bool = False,
        needed: Collection[str] = (),
    ) -> Self:
        """Scale the columns and give them roles, from the usable rows.

        Those in `needed` stay, as zeros, even if they are constant. `time` names the time, or is
        False if there is none; by default only an input that stands alone may be it.
        """
        _check_time(time, columns)
        needed = {*needed, *([time] if time else [])}
        columns = [_scaled(column, x) for column, x in zip(columns, X.T, strict=True)]
        for i, column in enumerate(columns):
            used = [j for j, other in enumerate(columns) if j != i and not other.ignored]
            beside = ((columns[j], X[:, j]) for j in used)
            wanted = drop_identifiers and used and not (column.ignored or column.name in needed)
            if wanted and is_identifier(column, X[:, i], y.values, beside):
                columns[i] = replace(column, ignored="identifier", levels=())
        if all(column.ignored for column in columns):
            needed = {columns[0].name}
        columns = [
            replace(c, ignored="", scale=0.0) if c.ignored and c.name in needed else c
            for c in columns
        ]
        inputs = [(c, x) for c, x in zip(columns, X.T, strict=True) if not c.ignored]
        if time is None and len(inputs) == 1 and is_lone_time(*inputs[0]):
            time = inputs[0][0].name
        others: Literal["timeless", "input"] = "timeless" if time is False else "input"
        columns = [replace(c, role="time" if c.name == time else others) for c in columns]
        return cls(tuple(columns), str(y.name))

    def with_levels_of(self, frame: pd.DataFrame) -> Self:
        columns = (
            column
            if column.ignored or column.blank_of is not None
            else column.with_levels_of(frame.iloc[:, i])
            for i, column in enumerate(self.columns)
        )
        return replace(self, columns=tuple(columns))

    @cached_property
    def used(self) -> list[bool]:
        return [not column.ignored for column in self.columns]

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that the GP reads."""
        return [column for column in self.columns if not column.ignored]

    @property
    def categorical(self) -> list[str]:
        return [column.name for column in self.inputs if column.kind == "category"]

    @cached_property
    def time(self) -> int | None:
        """The place of time among the inputs, if the rows are a series."""
        return next((j for j, column in enumerate(self.inputs) if column.role == "time"), None)

    @property
    def is_series(self) -> bool:
        return self.time is not None

    @property
    def is_curve(self) -> bool:
        """Whether one curve shows the whole model, as the one input is no category."""
        return len(self.inputs) == 1 and self.inputs[0].kind != "category"

    @property
    def axis(self) -> int | None:
        """The input along which the rows lie in order: time, or a curve's."""
        return 0 if self.is_curve else self.time

    def encode(self, frame: pd.DataFrame) -> Floats:
        return encode_frame(self.columns, frame)

    def standardise(self, X: Floats) -> Floats:
        """Map encoded rows to the GP's inputs. Missing values stay NaN."""
        centres, scales = np.array([(c.centre, c.scale) for c in self.inputs]).T
        X = X[:, self.used]
        for j, column in enumerate(self.inputs):
            X[:, j] = column.warp(X[:, j])
        X -= centres
        return np.where(scales > 0, X / np.where(scales > 0, scales, 1.0), 0.0)


def _check_time(time: object, columns: list[Column]) -> None:
    names = [column.name for column in columns if column.kind != "category"]
    if not (time is None or time is False or (isinstance(time, str) and time in names)):
        raise ValueError(
            f"time is {time!r:.80}. Use False, or the name of a column of numbers or dates: "
            f"{names[:20]}.{suggestion(str(time), names)}"
        )


def _scaled(column: Column, x: Floats) -> Column:
    x = np.sort(x[~np.isnan(x)])
    if not len(x) or x[-1] - x[0] <= 1e-14 * abs(x[0]):
        return replace(column, ignored="constant")
    if column.kind == "category":
        return column
    return replace(column, centre=float(x.mean()), scale=float(np.ptp(x) * (x / np.ptp(x)).std()))
