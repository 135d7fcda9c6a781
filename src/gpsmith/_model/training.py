"""The rows that a model learnt from, and how they are standardised."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gpsmith._data.columns import MAX_COLUMNS, Column, encode_frame, read_column
from gpsmith._data.donors import complete
from gpsmith._data.identifiers import is_identifier
from gpsmith._gp.data import Data
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._model.target import Target, Transform
from gpsmith._runtime.arrays import Floats, Ints

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Training:
    """Every row given, in the order given. Those in `rows` are used, and make up `data`."""

    columns: tuple[Column, ...]
    target_name: str
    X: Floats  # encoded, not standardised
    y: Floats  # NaN where missing
    noise: Floats | None  # known variances, in the target's units
    target: Target = Target()  # noqa: RUF009
    outliers: tuple[int, ...] = ()

    @classmethod
    def read(
        cls,
        frame: pd.DataFrame,
        y: pd.Series,
        noise: Floats | None,
        *,
        drop_identifiers: bool = False,
        needed: Collection[str] = (),
    ) -> "Training":
        """Learn the columns. Those in `needed` stay, as zeros, even if they are constant."""
        if len(frame) > MAX_ROWS or frame.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has shape {frame.shape}, and the limits are {MAX_ROWS:,} rows and "
                f"{MAX_COLUMNS:,} columns. Use a part of it."
            )
        columns = [read_column(name, values) for name, values in frame.items()]
        X, values = encode_frame(columns, frame), y.to_numpy()
        usable = ~np.isnan(values) & ~np.isnan(X).all(axis=1)
        if usable.sum() < 2:
            raise ValueError(
                f"There are too few rows: n_samples={usable.sum()} with both an input and a target "
                "that is not NaN. Give at least 2."
            )
        columns = [_scaled(column, x) for column, x in zip(columns, X[usable].T, strict=True)]
        for i, column in enumerate(columns):
            others = sum(not other.ignored for other in columns) > 1
            wanted = (
                drop_identifiers and others and not column.ignored and column.name not in needed
            )
            if wanted and is_identifier(column, X[usable, i], values[usable]):
                columns[i] = replace(column, ignored="identifier", levels=())
        if all(column.ignored for column in columns):
            needed = {columns[0].name}
        columns = [
            replace(c, ignored="", scale=0.0) if c.ignored and c.name in needed else c
            for c in columns
        ]
        return cls(tuple(columns), str(y.name), X, values, noise).warped(None)

    def warped(self, transform: Transform, floor: bool = False) -> "Training":
        return replace(self, target=Target.learn(self.y[self.rows], transform, floor))

    def extended(self, frame: pd.DataFrame, y: pd.Series, noise: Floats | None) -> "Training":
        """Add rows, keeping the scaling."""
        columns = tuple(
            column if column.ignored else column.with_levels_of(frame.iloc[:, i])
            for i, column in enumerate(self.columns)
        )
        known = None
        if noise is not None or self.noise is not None:
            parts = ((self.noise, len(self.y)), (noise, len(y)))
            known = np.concatenate([np.zeros(n) if part is None else part for part, n in parts])
        X = np.vstack([self.X, encode_frame(columns, frame)])
        return replace(self, columns=columns, X=X, y=np.append(self.y, y), noise=known)

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that the GP reads."""
        return [column for column in self.columns if not column.ignored]

    @property
    def is_series(self) -> bool:
        return len(self.inputs) == 1 and self.inputs[0].kind != "category"

    @cached_property
    def rows(self) -> Ints:
        """The rows in use, sorted by their contents, so that the order given does not matter."""
        X = self.X[:, [not column.ignored for column in self.columns]]
        usable = ~np.isnan(self.y) & ~np.isnan(X).all(axis=1)
        usable[list(self.outliers)] = False
        rows = np.flatnonzero(usable if usable.any() else ~np.isnan(self.y))
        return rows[np.lexsort([self.y[rows], *X[rows].T[::-1]])]

    @cached_property
    def data(self) -> Data:
        X, y = self.standardise(self.X[self.rows]), self.y[self.rows]
        gaps = np.isnan(X).any(axis=1)
        if gaps.any():
            X[gaps] = self.completions(X[gaps]).mean(axis=0)
        known = None if self.noise is None else self.noise[self.rows] * self.target.slope(y) ** 2
        return Data(X, self.target.standardise(y), known)

    def standardise(self, X: Floats) -> Floats:
        """Map encoded rows to the GP's inputs. Missing values stay NaN."""
        centres, scales = np.array([(c.centre, c.scale) for c in self.inputs]).T
        X = X[:, [not column.ignored for column in self.columns]] - centres
        return np.where(scales > 0, X / np.where(scales > 0, scales, 1.0), 0.0)

    def completions(self, X: Floats) -> Floats:
        numeric = np.array([column.kind != "category" for column in self.inputs])
        return complete(X, self.standardise(self.X[self.rows]), numeric)

    def bind(self, kernel: Kernel) -> Covariance:
        categorical = [column.name for column in self.inputs if column.kind == "category"]
        return Covariance(kernel, [column.name for column in self.inputs], categorical)

    def geometry(self, rows: Ints) -> Geometry:
        """Describe these rows of `data`. A series' periods are sought in all of its rows."""
        X, y, _ = self.data
        return Geometry(X, y).thinned(rows) if self.is_series else Geometry(X[rows], y[rows])

    def notes(self) -> list[str]:
        """Say what was left out or filled in."""
        notes = []
        if n := int(np.isnan(self.y).sum()):
            notes.append(f"Dropped {_rows(n)} with a missing target.")
        if n := len(self.y) - len(self.rows) - len(self.outliers) - n:
            notes.append(f"Dropped {_rows(n)} with no input.")
        for column, x in zip(self.columns, self.X[self.rows].T, strict=True):
            if column.ignored == "identifier":
                notes.append(f"Ignored column {column.name!r}, which only identifies the rows.")
            elif column.ignored or not column.scale:
                notes.append(f"Ignored column {column.name!r}, which is constant in training.")
            elif n := int(np.isnan(x).sum()):
                notes.append(f"Filled in column {column.name!r} from similar rows, in {_rows(n)}.")
        notes += [f"Left out {self.describe_row(row)} as an outlier." for row in self.outliers]
        if np.ptp(self.y[self.rows]) == 0:
            notes.append(
                f"The target is constant, so every prediction is {self.y[self.rows[0]]:g}."
            )
        return notes

    def describe_row(self, row: int) -> str:
        where = ""
        if self.is_series:
            i = self.columns.index(self.inputs[0])
            value = self.columns[i].decode(self.X[[row], i]).astype(str).iloc[0]
            where = f"{self.columns[i].name} = {value}, "
        return f"row {row + 1} (index {row}; {where}{self.target_name} = {self.y[row]:g})"


def _scaled(column: Column, x: Floats) -> Column:
    x = np.sort(x[~np.isnan(x)])
    if not len(x) or x[-1] - x[0] <= 1e-14 * abs(x[0]):
        return replace(column, ignored="constant")
    if column.kind == "category":
        return column
    return replace(column, centre=float(x.mean()), scale=float(np.ptp(x) * (x / np.ptp(x)).std()))


def _rows(n: int) -> str:
    return "1 row" if n == 1 else f"{n:,} rows"
