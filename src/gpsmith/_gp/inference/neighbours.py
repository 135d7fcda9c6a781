"""Nearest-neighbour inference: each point is predicted by an exact GP on the rows nearest to it.

Inducing rows smooth a rough function away, and this keeps it. The likelihood is Vecchia's: in a
random order, each row is conditioned on its neighbours among earlier rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpsmith._gp.data import Data, sample_rows
from gpsmith._gp.inference.exact import MAX_TABLE, Exact
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.neighbours_algebra import Conditionals, condition_sets, in_chunks
from gpsmith._gp.inference.neighbours_index import NeighbourIndex, kernel_metric
from gpsmith._gp.inference.neighbours_score import SetScore
from gpsmith._gp.inference.protocol import SPEED, Effort, Inference, LeftOut, Needs, Posterior
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

# Counts of neighbours. With the point itself, they fill the evaluator's lanes. The most give up to
# 3% less error than the middle count, at three times the cost, which is repeated for sites.
_FEWEST, _MIDDLE, _MOST = 31, 63, 127
_MANY_ROWS = 100_000  # beyond which the middle count is taken
_SCORED_ROWS = 5000  # by a fit; it then has about 100 for each parameter of a large MAP
_ROW_WORK = SPEED * 2e-3  # of a whole fit, for each row scored
_STEPS = 4  # of a fit, before the neighbours are found again
# On protein's training rows, the left-out RMSE is 3.12 if the density alone is fitted, since it
# gains most from being very sure of near-duplicate rows; 3.03 at 0.3, and 3.00 at this share.
_DENSITY_SHARE = 0.1
_BLOCK_ROWS = 20_000  # whose neighbours are held at once
_JOINT_ROWS = 2000  # that a joint covariance is conditioned on
_SKETCH_ROWS, _SKETCH_INDUCING = 20_000, 400


class NeighbourPosterior(Posterior):
    def __init__(self, data: Data, cov: Covariance, theta: Floats, count: int):
        self.data, self.cov, self.theta, self.count = data, cov, theta, count

    @cached_property
    def index(self) -> NeighbourIndex:
        return NeighbourIndex(self.data.X, kernel_metric(self.cov, self.theta), self.cov)

    def predict(
        self, X: Floats, *, variance: bool = True, terms: Sequence[int] | None = None
    ) -> tuple[Floats, Floats]:
        mean, spread = self._gather(X, lambda found: found[:2], 2, terms)
        return mean, spread * variance

    def term_means(self, X: Floats) -> Floats:
        terms = range(len(self.cov.variances))

        def parts(found: Conditionals) -> list[Floats]:
            matrices = (self.cov.set_matrices(found.A, found.a.shape[1], [t]) for t in terms)
            return [(K[:, :, -1] * found.a).sum(axis=1) for K in matrices]

        return self._gather(X, parts, len(terms))

    def left_out(self, limit: int | None = None) -> LeftOut:
        rows = sample_rows(len(self.data.y), limit or len(self.data.y))
        mean, variance = self._gather(self.data.X[rows], lambda found: found[:2], 2, own=rows)
        how = f"Each of {len(rows):,} rows is predicted from the {self.count} others nearest to it."
        return LeftOut(rows, mean, variance, how)

    def expansions(self, X: Floats) -> Iterator[tuple[slice, Expansion]]:
        for i, rows in enumerate(self.index.nearest(X, self.count)):
            yield slice(i, i + 1), self._exact(rows)

    def covariance(self, X: Floats) -> Floats:
        """The correlations are those of one GP on the rows nearest to any of the points."""
        rows = self.index.nearest(X, int(np.clip(_JOINT_ROWS // len(X), 1, self.count)))
        rows = np.unique(rows)
        K = self._exact(rows[sample_rows(len(rows), _JOINT_ROWS)]).covariance(X)
        stretch = np.sqrt(self.predict(X)[1] / np.where(K.diagonal() > 0, K.diagonal(), np.inf))
        return K * np.outer(stretch, stretch)

    def around(self, x: Floats) -> Expansion:
        """All points are in one region, for which a sparse GP stands in."""
        return self._sketch

    @cached_property
    def _sketch(self) -> Expansion:
        data = self.data.take(sample_rows(len(self.data.y), _SKETCH_ROWS))
        sparse = Sparse(data, data.X[:_SKETCH_INDUCING]).settled(self.cov, self.theta)
        return sparse.condition(self.cov, self.theta).whole()

    def _exact(self, rows: Ints) -> Expansion:
        return Exact(self.data.take(rows)).condition(self.cov, self.theta).whole()

    def _gather(
        self,
        X: Floats,
        read: Callable[[Conditionals], Sequence[Floats]],
        n_results: int,
        terms: Sequence[int] | None = None,
        own: Ints | None = None,
    ) -> Floats:
        """Condition on each point's neighbours but its `own` row; return (results, points)."""

        def block(rows: slice) -> Iterator[Sequence[Floats]]:
            sets = self.index.nearest(X[rows], self.count, None if own is None else own[rows])

            def work(part: slice) -> Sequence[Floats]:
                points = X[rows][part]
                return read(
                    condition_sets(self.cov, self.theta, self.data, sets[part], points, terms)
                )

            return in_chunks(work, *sets.shape)

        blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, len(X), _BLOCK_ROWS))
        return np.hstack([np.empty((n_results, 0)), *(p for rows in blocks for p in block(rows))])


@dataclass(frozen=True, eq=False)
class Neighbours(Inference):
    name = "neighbours"
    is_exact = False
    rounds = 3

    count: int = _MOST
    metric: Floats | None = None  # by which the score finds neighbours; None for plain distance

    @classmethod
    def offer(cls, data: Data, needs: Needs) -> Self | None:
        n = len(data.y)
        if needs.n_inducing != "auto" or needs.time is not None or n <= MAX_TABLE:
            return None
        return cls(data, _MIDDLE if n > _MANY_ROWS or data.has_row_noise else _MOST)

    def settled(self, cov: Covariance, theta: Floats) -> Self:
        return replace(self, metric=kernel_metric(cov, theta))

    def at(self, cov: Covariance, theta: Floats) -> SetScore:
        if cov.categorical not in self._scored:
            self._scored[cov.categorical] = self._choose_sets(cov)
        return SetScore(self.data, cov, theta, *self._scored[cov.categorical])

    @cached_property
    def _scored(self) -> dict[tuple[str, ...], tuple[Ints, Ints, float]]:
        return {}

    def _choose_sets(self, cov: Covariance) -> tuple[Ints, Ints, float]:
        """Return the rows, their sets, and the share of the density in the score.

        The earlier rows are searched in stages, each half as large again as the last.
        """
        X, order = self.data.X, np.random.default_rng(0).permutation(len(self.data.y))
        sets, known = np.full((len(X), self.count), -1), min(self.count + 1, len(X))
        for i in range(known):
            sets[i, :i] = order[:i]
        while known < len(X):
            stage = slice(known, known + known // 2)
            index = NeighbourIndex(X[order[:known]], self.metric, cov)
            sets[stage], known = order[index.nearest(X[order[stage]], self.count)], stage.stop
        return order, sets, 1.0

    def condition(self, cov: Covariance, theta: Floats) -> NeighbourPosterior:
        return NeighbourPosterior(self.data, cov, theta, self.count)

    def for_fitting(self, effort: Effort) -> tuple[Ints, Inference, Effort]:
        """Rows with a noise of their own, as sites have, are fitted by the likelihood."""
        n, scored = len(self.data.y), min(effort.work / _ROW_WORK, _SCORED_ROWS)
        scored = max(int(scored / effort.n_functions), 200)  # each has an error at every row
        effort = effort._replace(max_iter=min(effort.max_iter, _STEPS), tolerance=0.3)
        if self.data.has_row_noise:
            rows = sample_rows(n, scored)
            return rows, Neighbours(self.data.take(rows), _FEWEST, self.metric), effort
        return np.arange(n), _LeavingOut(self.data, _FEWEST, self.metric, scored), effort

    def check(self, needs: Needs) -> None:
        if type(self.count) is not int or not 1 <= self.count <= 1000:
            raise ValueError("Its count of neighbours is not a whole number from 1 to 1,000.")
        if self.metric is not None and np.shape(self.metric) != (self.data.X.shape[1],) * 2:
            raise ValueError("Its metric does not suit its columns.")

    def describe(self) -> str:
        return f"local, on the {self.count} rows nearest to each point"


@dataclass(frozen=True, eq=False)
class _LeavingOut(Neighbours):
    """Scores some rows by their neighbours among all others, as new rows will be predicted.

    That is no likelihood, and serves only to fit.
    """

    scored: int = _SCORED_ROWS

    def _choose_sets(self, cov: Covariance) -> tuple[Ints, Ints, float]:
        # `left_out` takes its rows from the other end of this permutation.
        rows = np.random.default_rng(0).permutation(len(self.data.y))[-self.scored :]
        index = NeighbourIndex(self.data.X, self.metric, cov)
        return rows, index.nearest(self.data.X[rows], self.count, rows), _DENSITY_SHARE
