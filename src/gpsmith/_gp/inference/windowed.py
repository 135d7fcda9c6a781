"""Inference on a long series, in time linear in its rows, for any covariance.

The likelihood is a product over blocks of rows, each conditioned on a part of its past: all the
latest rows, and ever fewer of the older ones (a block form of Vecchia's approximation, 1988). A
prediction is that of an exact GP on the nearest segment and a like part of the rest. Unlike
inducing rows, this keeps short cycles and fast variation. The rows are sorted by time.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact, Factorised
from gpsmith._gp.inference.posterior import Posterior, new_noise
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_BLOCK, _PAST = 320, 256  # rows, in the likelihood
_SEGMENT, _AROUND = 1000, 1200  # rows, in a prediction


def _thinning(available: int, count: int) -> Ints:
    """Return `count` distances from 1 to `available`, with gaps that grow from 1."""
    steps = np.arange(1, min(count, available) + 1)
    return steps + np.rint((available - len(steps)) * (steps / count) ** 5).astype(int)


def from_past(data: Data, end: int, cov: Covariance, theta: Floats) -> Posterior:
    """Condition on a part of the rows before `end`, for a quick forecast from there."""
    return Exact(data.take(end - _thinning(end, _SEGMENT))).condition(cov, theta)


class Windowed:
    """With `max_blocks`, the likelihood is that of so many blocks, spread evenly."""

    def __init__(self, data: Data, max_blocks: int | None = None):
        self.data = data
        starts = np.arange(0, len(data.y), _BLOCK)
        count = min(len(starts), max_blocks or len(starts))
        self._starts = starts[np.linspace(len(starts) - 1, 0, count).round().astype(int)]

    def pieces(self, cov: Covariance, theta: Floats) -> Iterator[tuple[int, Factorised]]:
        """Yield exact likelihoods and their signs: ln p(block | past) is a difference of two."""
        for start in self._starts:
            past = start - _thinning(start, _PAST)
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
        return LocalPosterior(self.data, cov, theta)


class _Point:
    def __init__(self, engine: Windowed, cov: Covariance, theta: Floats):
        self.theta, self.value = theta, 0.0
        self._gradient, self._information = np.zeros(len(theta)), np.zeros((len(theta),) * 2)
        for sign, piece in engine.pieces(cov, theta):
            gradient, information = piece.gradient_and_information()
            self.value += sign * piece.value
            self._gradient += sign * gradient
            self._information += sign * information

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """A difference of informations may be indefinite, so its curvatures are made positive."""
        root = np.sqrt(np.abs(self._information.diagonal())) + 1e-9
        scale = np.outer(root, root)
        curvatures, axes = np.linalg.eigh(np.nan_to_num(self._information / scale))
        return self._gradient.copy(), (axes * np.abs(curvatures)) @ axes.T * scale


class LocalPosterior:
    """Has the methods of `Posterior`."""

    def __init__(self, data: Data, cov: Covariance, theta: Floats):
        self.data, self.cov, self.theta = data, cov, theta
        n = len(data.y)
        self._edges = np.linspace(0, n, -(-n // _SEGMENT) + 1).astype(int)
        self._latest: tuple[int, Posterior] | None = None

    def predict(
        self, X: Floats, *, variance: bool = True, terms: Sequence[int] | None = None
    ) -> tuple[Floats, Floats]:
        out, segments = np.empty((2, len(X))), self._segments(X)
        for segment in np.unique(segments):
            rows = segments == segment
            out[:, rows] = self._near(segment).predict(X[rows], variance=variance, terms=terms)
        return out[0], out[1]

    def term_means(self, X: Floats) -> Floats:
        out, segments = np.empty((len(self.cov.variances), len(X))), self._segments(X)
        for segment in np.unique(segments):
            out[:, segments == segment] = self._near(segment).term_means(X[segments == segment])
        return out

    def covariance(self, X: Floats) -> Floats:
        """Points in different segments are taken as independent, given the data."""
        K, segments = np.zeros((len(X), len(X))), self._segments(X)
        for segment in np.unique(segments):
            rows = np.flatnonzero(segments == segment)
            K[np.ix_(rows, rows)] = self._near(segment).covariance(X[rows])
        return K

    def noise(self, X: Floats) -> Floats:
        return new_noise(self.cov, self.theta, X)

    def _segments(self, X: Floats) -> Ints:
        return np.searchsorted(self.data.X[self._edges[1:-1], 0], X[:, 0], side="right")

    def _near(self, segment: int) -> Posterior:
        latest = self._latest
        if latest is None or latest[0] != segment:
            start, end, n = self._edges[segment], self._edges[segment + 1], len(self.data.y)
            after = _thinning(n - end, _AROUND - min(start, _AROUND // 2))
            before = _thinning(start, _AROUND - len(after))
            rows = np.concatenate([start - before, np.arange(start, end), end - 1 + after])
            latest = segment, Exact(self.data.take(rows)).condition(self.cov, self.theta)
            self._latest = latest
        return latest[1]
