"""Fit parameters on batches of rows, at a cost that grows in step with the rows.

The batches count as independent, which makes a composite likelihood.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact, ExactPosterior, Factorised
from gpsmith._gp.inference.neighbours_index import NeighbourIndex, kernel_metric
from gpsmith._gp.inference.protocol import Effort, LeftOut, ScoreSum
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Batches(Exact):
    name = "batches"

    batches: tuple[Ints, ...] = ()

    @classmethod
    def at_random(cls, data: Data, size: int) -> Self:
        order = np.random.default_rng(0).permutation(len(data.y))
        return cls(data, tuple(map(np.sort, np.array_split(order, -(-len(order) // size)))))

    @classmethod
    def nearby(cls, data: Data, size: int, cov: Covariance, theta: Floats) -> Self:
        """Put together rows that the kernel takes to be near, which shows the fine detail."""
        places = NeighbourIndex(data.X, kernel_metric(cov, theta), cov).places
        return cls(data, tuple(_divided(places, np.arange(len(places)), -(-len(places) // size))))

    @cached_property
    def _parts(self) -> list[Data]:
        return [self.data.take(rows) for rows in self.batches]

    def at(self, cov: Covariance, theta: Floats, Y: Floats | None = None) -> ScoreSum:
        pairs = zip(self._parts, self.batches, strict=True)
        return ScoreSum([Factorised(d, cov, theta, None if Y is None else Y[r]) for d, r in pairs])

    def for_fitting(self, effort: Effort) -> tuple[Ints, Self, Effort]:
        return np.arange(len(self.data.y)), self, effort

    def condition(self, cov: Covariance, theta: Floats) -> "BatchPosterior":  # type: ignore[override]
        return BatchPosterior(self.batches, [Exact(d).condition(cov, theta) for d in self._parts])


class BatchPosterior(NamedTuple):
    """Has as much of a posterior as a fit and a search need."""

    batches: tuple[Ints, ...]
    parts: list[ExactPosterior]

    def of_target(self, y: Floats) -> "BatchPosterior":
        return self._replace(parts=[p.of_target(y[r]) for r, p in zip(*self, strict=True)])

    def left_out(self, limit: int | None = None) -> LeftOut:
        rows, order = np.unique(np.concatenate(self.batches), return_index=True)
        each = [part.left_out() for part in self.parts]
        mean, variance = (np.concatenate([part[i] for part in each])[order] for i in (1, 2))
        return LeftOut(rows, mean, variance, "Each row is predicted from the rest of its batch.")


def _divided(places: Floats, rows: Ints, count: int) -> list[Ints]:
    """Halve the rows along their widest axis, again and again."""
    if count == 1:
        return [np.sort(rows)]
    centred = places[rows] - places[rows].mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    rows = rows[np.argsort(centred @ axis, kind="stable")]
    cut = len(rows) * (count // 2) // count
    return _divided(places, rows[:cut], count // 2) + _divided(places, rows[cut:], (count + 1) // 2)
