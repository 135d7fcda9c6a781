"""What a user may say of the rows beside their values: which belong together, and their weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats, Ints

_LEAST_WEIGHT = 1e-12  # of the usual one; a row's noise is divided by it


@dataclass(frozen=True, eq=False)
class RowGroups:
    """Each row's position in `labels`. `name` is empty if the user's values came without one."""

    name: str
    labels: tuple[str, ...]
    codes: Ints

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        return cls(str(values.name), (), np.empty(0, dtype=np.int64)).extended(values)

    def extended(self, values: pd.Series) -> Self:
        column = Column(self.name, "category", self.labels).with_levels_of(values)
        codes = column.encode(values).astype(np.int64)
        return replace(self, labels=column.levels, codes=np.append(self.codes, codes))


@dataclass(frozen=True, eq=False)
class RowWeights:
    """The user's weights, of which `usual` counts as one row.

    It makes those of the first fit add up to as many rows as they are worth (Kish 1965).
    """

    name: str
    values: Floats
    usual: float

    @classmethod
    def of(cls, values: pd.Series, is_usable: np.ndarray) -> Self:
        used = values.to_numpy()[is_usable]
        return cls(str(values.name), values.to_numpy(), float(used @ (used / used.sum())))

    def extended(self, values: pd.Series | None, n_rows: int) -> Self:
        new = np.full(n_rows, self.usual) if values is None else values.to_numpy()
        return replace(self, values=np.append(self.values, new))

    @property
    def relative(self) -> Floats:
        return np.maximum(self.values / self.usual, _LEAST_WEIGHT)


def by_weight(weights: Floats) -> Ints:
    """Return positions that come as often as their weights say, by systematic resampling.

    There are as many as the weights are worth, so no test takes repeats for evidence.
    """
    size = round(weights.sum() ** 2 / (weights @ weights))
    return np.searchsorted(np.cumsum(weights), (np.arange(size) + 0.5) * weights.sum() / size)
