"""The rows that a model learns from, with their schema. A data set knows no likelihood."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from gpsmith._data.columns import MAX_COLUMNS, Column, encode_frame, own_columns, read_column
from gpsmith._data.copies import find_copies
from gpsmith._data.donors import complete
from gpsmith._data.row_roles import RowGroups, RowWeights
from gpsmith._data.schema import Schema
from gpsmith._gp.likelihoods.protocol import Observed
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats, Ints

MAX_ROWS = 20_000_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every row given, in the order given. Those in `rows` are used, and make up `observed`."""

    schema: Schema
    X: Floats  # encoded, not standardised
    y: Floats  # NaN where missing
    noise: Floats | None  # known variances, in the target's units
    outliers: tuple[int, ...] = ()  # far rows, which are kept from bending the curve
    copies: tuple[int, ...] = ()  # of other rows, which stand for them
    weights: RowWeights | None = None
    groups: RowGroups | None = None

    @classmethod
    def read(
        cls,
        frame: pd.DataFrame,
        y: pd.Series,
        noise: Floats | None,
        weights: pd.Series | None = None,
        groups: pd.Series | None = None,
        **roles: Any,
    ) -> Self:
        """Learn the columns; `roles` are the options of `Schema.learn`.

        The target must be missing where the weight is 0.
        """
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
        schema = Schema.learn(columns, X[usable], y[usable], **roles)
        dataset = cls(
            schema,
            X,
            values,
            noise,
            weights=None if weights is None else RowWeights.of(weights, usable),
            groups=None if groups is None else RowGroups.of(groups),
        )
        if dataset.n_groups == 1:
            raise ValueError("groups puts every row in one group. Give at least 2, or none.")
        needed = roles.get("needed", ())  # a kernel that a search found may name such entries
        return dataset.with_entries([i for i, c in enumerate(columns) if _entry(c) in needed])

    def with_entries(self, positions: list[int]) -> Self:
        """Add an input for each of these columns, which says whether it is blank."""
        names = {column.name for column in self.columns}
        if not (positions := [i for i in positions if _entry(self.columns[i]) not in names]):
            return self
        entries = (
            Column(_entry(self.columns[i]), "category", ("given", "blank"), blank_of=i)
            for i in positions
        )
        schema = replace(self.schema, columns=(*self.columns, *entries))
        return replace(self, schema=schema, X=np.hstack([self.X, np.isnan(self.X[:, positions])]))

    def as_labels(self, name: str) -> Self:
        """Read a column of whole numbers as a category."""
        i = [column.name for column in self.columns].index(name)
        values, columns, X = pd.Series(self.X[:, i]), list(self.columns), self.X.copy()
        columns[i] = Column(name, "category").with_levels_of(values)
        X[:, i] = columns[i].encode(values)
        return replace(self, schema=replace(self.schema, columns=tuple(columns)), X=X)

    def without_copies(self) -> Self:
        """Set copies of rows aside while the noise is judged. They would pass for proof of none."""
        if self.schema.classes:  # which have no noise to hide
            return self
        rows = self.rows
        copies = rows[find_copies(self.X[rows][:, self.schema.used], self.y[rows])]
        if not len(copies) or len(rows) - len(copies) < 2:
            return self
        return replace(self, copies=tuple(sorted(copies.tolist())))

    @property
    def n_usable(self) -> int:
        return len(self.rows) + len(self.outliers) + len(self.copies)

    @property
    def n_groups(self) -> int:
        return 0 if self.groups is None else len(np.unique(self.groups.codes[self.rows]))

    def names_groups(self, j: int) -> bool:
        """Say whether most values of an input occur in one group only, as no new one's will."""
        if self.groups is None:
            return False
        pairs = np.unique([self.observed.X[:, j], self.groups.codes[self.rows]], axis=1)
        return bool(np.median(np.unique(pairs[0], return_counts=True)[1]) == 1)

    def extended(
        self,
        frame: pd.DataFrame,
        y: pd.Series,
        noise: Floats | None,
        weights: pd.Series | None = None,
        groups: pd.Series | None = None,
    ) -> Self:
        """Add rows, keeping the scaling. Without `weights`, they have the usual one."""
        if self.groups is None and groups is not None:
            raise ValueError("The model was fitted without groups. Leave them out, or fit again.")
        if self.groups is not None and groups is None:
            raise ValueError("The model was fitted with groups. Give those of the new rows too.")
        grouped = None if self.groups is None else self.groups.extended(groups)
        weighed = self.weights
        if weighed is None and weights is not None:
            weighed = RowWeights(str(weights.name), np.ones(len(self.y)), 1.0)
        weighed = weighed and weighed.extended(weights, len(y))
        schema, known = self.schema.with_levels_of(frame), None
        if noise is not None or self.noise is not None:
            parts = ((self.noise, len(self.y)), (noise, len(y)))
            known = np.concatenate([np.zeros(n) if part is None else part for part, n in parts])
        X = np.vstack([self.X, schema.encode(frame)])
        both = replace(self, schema=schema, X=X, y=np.append(self.y, y), noise=known)
        return replace(both, weights=weighed, groups=grouped)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.columns

    @property
    def inputs(self) -> list[Column]:
        return self.schema.inputs

    @property
    def target_name(self) -> str:
        return self.schema.target_name

    @cached_property
    def rows(self) -> Ints:
        """The rows in use, sorted by time and contents, so that the order given does not matter."""
        X, own = self.X[:, self.schema.used], len(own_columns(self.inputs))
        usable = ~np.isnan(self.y) & ~np.isnan(X[:, :own]).all(axis=1)
        usable[[*self.outliers, *self.copies]] = False
        rows = np.flatnonzero(usable if usable.any() else ~np.isnan(self.y))
        first = [X[rows, self.schema.time]] if self.schema.time else []
        return rows[np.lexsort([self.y[rows], *X[rows].T[::-1], *first])]

    @cached_property
    def observed(self) -> Observed:
        X = self.filled(self.schema.standardise(self.X[self.rows]))
        noise, factors = None if self.noise is None else self.noise[self.rows], None
        if self.weights is not None:
            weights = self._with_copies(self.weights.relative) / self.counts
            factors = None if np.allclose(weights, 1, rtol=1e-12, atol=0) else 1 / weights
        return Observed(X, self.y[self.rows], noise, factors)

    @cached_property
    def blanks(self) -> np.ndarray:
        """Which inputs of `observed` were filled in."""
        return np.isnan(self.X[self.rows][:, self.schema.used])

    @cached_property
    def counts(self) -> Floats:
        """How many rows each of `observed` stands for: itself and its copies."""
        return self._with_copies(np.ones(len(self.y)))

    def _with_copies(self, values: Floats) -> Floats:
        """Return, for each row in use, the sum of `values` over it and its copies."""
        if not self.copies:
            return values[self.rows]
        rows = np.append(self.rows, self.copies).astype(int)
        table = np.column_stack([self.X[rows][:, self.schema.used], self.y[rows]])
        groups = np.unique(np.nan_to_num(table, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
        used = groups[: len(self.rows)]
        return np.bincount(groups, values[rows])[used] / np.bincount(used)[used]

    def filled(self, X: Floats) -> Floats:
        """Return standardised rows with one value for each missing input."""
        if (gaps := np.isnan(X).any(axis=1)).any():
            X = X.copy()
            X[gaps] = self.completions(X[gaps]).mean(axis=0)
        return X

    def on_columns(self, used: Collection[str]) -> Self:
        """Drop the inputs that are not in `used`."""
        kept = [column.name in used or bool(column.ignored) for column in self.columns]
        if all(kept):
            return self
        schema = replace(self.schema, columns=tuple(compress(self.columns, kept)))
        return replace(self, schema=schema, X=self.X[:, kept])

    def has_rows_of(self, other: Self) -> bool:
        """Say whether the two use the same rows, and so give a model the same information."""
        pairs = zip(self.observed, other.observed, strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)  # type: ignore[arg-type]

    def completions(self, X: Floats) -> Floats:
        """Return several ways to fill in standardised rows, as (completions, rows, columns)."""
        numeric = np.array([column.kind != "category" for column in self.inputs])
        return complete(X, self.schema.standardise(self.X[self.rows]), numeric)

    def bind(self, kernel: Kernel) -> Covariance:
        """Return the kernel as a covariance function of these inputs."""
        names = [column.name for column in self.inputs]
        return Covariance(kernel, names, self.schema.categorical, self.inputs)

    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in own_columns(self.inputs)}

    def levels(self) -> dict[str, list[str]]:
        return {c.name: list(c.levels) for c in own_columns(self.inputs) if c.kind == "category"}

    def ranges(self) -> dict[str, tuple[Any, Any]]:
        """Return the least and the greatest value of each input that is a number or a date."""
        X = self.X[self.rows]
        return {
            column.name: tuple(column.decode(np.array([np.fmin.reduce(x), np.fmax.reduce(x)])))
            for column, x in zip(self.columns, X.T, strict=True)
            if column.kind != "category" and not column.ignored
        }

    def notes(self) -> list[str]:
        """Say what was left out or filled in."""
        notes = []
        n_lacking = int(np.isnan(self.y).sum())
        if n_weightless := 0 if self.weights is None else int(np.sum(self.weights.values == 0)):
            notes.append(f"Dropped {_rows(n_weightless)} with a weight of 0.")
        if n := n_lacking - n_weightless:
            notes.append(f"Dropped {_rows(n)} with a missing target.")
        if n := len(self.y) - self.n_usable - n_lacking:
            notes.append(f"Dropped {_rows(n)} with no input.")
        for column, x in zip(self.columns, self.X[self.rows].T, strict=True):
            if column.ignored == "identifier":
                notes.append(f"Ignored column {column.name!r}, which only identifies the rows.")
            elif column.ignored or not column.scale:
                notes.append(f"Ignored column {column.name!r}, which is constant in training.")
            elif n := int(np.isnan(x).sum()):
                notes.append(f"Filled in column {column.name!r} from similar rows, in {_rows(n)}.")
        if warped := [repr(column.name) for column in self.inputs if column.knee]:
            notes.append(f"Read these columns on a scale like a logarithm: {', '.join(warped)}.")
        if self.groups is not None:
            named = f" of {self.groups.name!r}" if self.groups.name else ""
            notes.append(
                f"Held out each of the {self.n_groups:,} groups{named} as a whole, so the accuracy "
                "and the intervals are those for a new one."
            )
        if self.observed.noise_factor is not None:
            worth = self.observed.weights.sum()
            notes.append(f"Weighed the rows, which are worth {worth:,.0f} of equal weight.")
        if self.copies:
            notes.append(
                f"Counted {_rows(len(self.copies))} once only in judging the noise, being exact "
                f"copies of others, such as {self.describe_row(self.copies[0])}."
            )
        notes += [f"Left out {self.describe_row(row)} as an outlier." for row in self.outliers]
        if np.ptp(self.observed.y) == 0:
            notes.append(
                f"The target is constant, so every prediction is {self.y[self.rows[0]]:g}."
            )
        return notes

    def describe_row(self, row: int) -> str:
        where = ""
        if self.schema.time is not None:
            i = self.columns.index(self.inputs[self.schema.time])
            value = self.columns[i].decode(self.X[[row], i]).astype(str).iloc[0]
            where = f"{self.columns[i].name} = {value}, "
        return f"row {row + 1} (index {row}; {where}{self.target_name} = {self.y[row]:g})"


def _entry(column: Column) -> str:
    return f"the entry for {column.name}"


def _rows(n: int) -> str:
    return "1 row" if n == 1 else f"{n:,} rows"
