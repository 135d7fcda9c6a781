"""Inference on a long series, in time linear in its rows, for any covariance.

The likelihood is a product over blocks of rows, each conditioned on a part of its past: all the
latest rows, and ever fewer of the older ones (a block form of Vecchia's approximation, 1988). A
prediction is that of an exact GP on the nearest segment and a like part of the rest. Unlike
inducing rows, this keeps short cycles and fast variation. The rows are sorted by time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import MAX_SERIES, Exact, Factorised
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.protocol import Effort, Inference, LeftOut, Needs, Posterior
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_FITTED_BLOCKS = 64  # beyond these, more blocks move the parameters little
_BLOCK_WORK = 2e9  # of a whole fit, for each block, in the unit of SPEED
_BLOCK, _PAST = 320, 256  # rows, in the likelihood
_SEGMENT, _AROUND = 1000, 1200  # rows, in a prediction


def thinning(available: int, count: int) -> Ints:
    """Return `count` distances from 1 to `available`, with gaps that grow from 1."""
    steps = np.arange(1, min(count, available) + 1)
    return steps + np.rint((available - len(steps)) * (steps / count) ** 5).astype(int)


@dataclass(frozen=True, eq=False)
class Windowed(Inference):
    """With `max_blocks`, the likelihood is that of so many blocks, spread evenly."""

    name = "windowed"
    is_exact = False

    time: int = 0  # the input by which the rows are sorted
    max_blocks: int | None = None

    @classmethod
    def offer(cls, data: Data, needs: Needs) -> Self | None:
        if needs.n_inducing != "auto" or needs.time is None or len(data.y) <= MAX_SERIES:
            return None
        # A few times that repeat are better served as inducing rows.
        is_long = len(np.unique(data.X[:, needs.time])) > MAX_SERIES // 2
        return cls(data, needs.time) if is_long else None

    def for_fitting(self, effort: Effort) -> tuple[Ints, Inference, Effort]:
        blocks = int(np.clip(effort.work / _BLOCK_WORK, 2, _FITTED_BLOCKS))
        return np.arange(len(self.data.y)), replace(self, max_blocks=blocks), effort

    def forecast(
        self, cov: Covariance, theta: Floats, known: Ints, X: Floats
    ) -> tuple[Floats, Floats]:
        """Condition on the latest known rows and a thinning of the rest."""
        return Exact(self.data).forecast(cov, theta, known[-thinning(len(known), _SEGMENT)], X)

    def check(self, needs: Needs) -> None:
        if needs.time is None or self.state() != {"time": needs.time, "max_blocks": None}:
            raise ValueError("Only a series can be windowed.")

    def pieces(self, cov: Covariance, theta: Floats) -> Iterator[tuple[int, Factorised]]:
        """Yield exact likelihoods and their signs: ln p(block | past) is a difference of two."""
        starts = np.arange(0, len(self.data.y), _BLOCK)
        count = min(len(starts), self.max_blocks or len(starts))
        for start in starts[np.linspace(len(starts) - 1, 0, count).round().astype(int)]:
            past = start - thinning(start, _PAST)
            rows = np.append(past, np.arange(start, min(start + _BLOCK, len(self.data.y))))
            yield 1, Factorised(self.data.take(rows), cov, theta)
            if len(past):
                yield -1, Factorised(self.data.take(past), cov, theta)

    def at(self, cov: Covariance, theta: Floats) -> "_Point":
        return _Point(self, cov, theta)

    def value(self, cov: Covariance, theta: Floats) -> float:
        return sum(sign * piece.value for sign, piece in self.pieces(cov, theta))

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        parts = [sign * np.append(p.value, p.gradient()) for sign, p in self.pieces(cov, theta)]
        total = np.sum(parts, axis=0)
        return total[0], total[1:]

    def condition(self, cov: Covariance, theta: Floats) -> "LocalPosterior":
        return LocalPosterior(self, cov, theta)


class _Point:
    def __init__(self, engine: Windowed, cov: Covariance, theta: Floats):
        self.theta, self.value = theta, 0.0
        self._gradient, self._information = np.zeros(len(theta)), np.zeros((len(theta),) * 2)
        for sign, piece in engine.pieces(cov, theta):
            gradient, information = piece.gradient_and_information()
            self.value += sign * piece.value
            self._gradient += sign * gradient
            self._information += sign * information

    def gradient(self) -> Floats:
        return self._gradient.copy()

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """A difference of informations may be indefinite, so its curvatures are made positive."""
        root = np.sqrt(np.abs(self._information.diagonal())) + 1e-9
        scale = np.outer(root, root)
        curvatures, axes = np.linalg.eigh(np.nan_to_num(self._information / scale))
        return self._gradient.copy(), (axes * np.abs(curvatures)) @ axes.T * scale


class LocalPosterior(Posterior):
    def __init__(self, windowed: Windowed, cov: Covariance, theta: Floats):
        self.data, self.cov, self.theta, self._time = windowed.data, cov, theta, windowed.time
        n = len(self.data.y)
        self._edges = np.linspace(0, n, -(-n // _SEGMENT) + 1).astype(int)
        self._latest: tuple[int, Expansion] | None = None

    def regions(self, X: Floats) -> Ints:
        times = self.data.X[self._edges[1:-1], self._time]
        return np.searchsorted(times, X[:, self._time], side="right")

    def expansions(self, X: Floats) -> Iterator[tuple[np.ndarray, Expansion]]:
        segments = self.regions(X)
        for segment in np.unique(segments):
            yield segments == segment, self._near(segment)

    def left_out(self, limit: int | None = None) -> LeftOut:
        runs = np.split(np.arange(len(self.data.y)), self._edges[1:-1])
        if limit is not None:
            kept = np.linspace(0, len(runs) - 1, -(-limit // _SEGMENT)).astype(int)
            runs = [runs[i] for i in np.unique(kept)]
        engines = (Exact(self.data.take(run)) for run in runs)
        parts = (engine.condition(self.cov, self.theta).left_out() for engine in engines)
        columns = [np.array([part.mean, part.variance, part.innovations]) for part in parts]
        mean, variance, innovations = np.concatenate(columns, axis=1)
        how = (
            f"In {len(runs)} stretches of about {len(runs[0]):,} rows, each row is predicted from "
            "the others of its stretch."
        )
        return LeftOut(np.concatenate(runs), mean, variance, how, innovations)

    def _near(self, segment: int) -> Expansion:
        latest = self._latest
        if latest is None or latest[0] != segment:
            start, end, n = self._edges[segment], self._edges[segment + 1], len(self.data.y)
            after = thinning(n - end, _AROUND - min(start, _AROUND // 2))
            before = thinning(start, _AROUND - len(after))
            rows = np.concatenate([start - before, np.arange(start, end), end - 1 + after])
            latest = segment, Exact(self.data.take(rows)).condition(self.cov, self.theta).whole()
            self._latest = latest
        return latest[1]
