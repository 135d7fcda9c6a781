"""Find the training rows that a kernel takes to be nearest to a point."""

import numpy as np
from scipy.spatial import KDTree

from gpsmith._gp.data import sample_rows
from gpsmith._kernels.base import linear_map
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import terms_of
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._runtime.worker_side import thread_count

_AXES = 16  # that are searched, the widest; with more, a tree is no faster than trying every row
_LEVEL_AXES = 8  # on which a category's levels are laid out
_SAMPLE = 5000  # rows, on which the axes are found
_BLOCK_ROWS = 50_000
_SLACK = 0.5  # a neighbour may be this much farther than the true one, which halves the time


def kernel_metric(cov: Covariance, theta: Floats) -> Floats:
    """Return M such that δᵀMδ is about the variance of the function's change over a step δ.

    For a category, δ is 1 between different levels.
    """
    M = np.zeros((len(cov.columns),) * 2)
    for t, term in enumerate(terms_of(cov.kernel)):
        for factor, slots in zip(term, cov.slots[t], strict=True) if not cov.is_white[t] else ():
            columns = cov.columns_of(factor)
            roles = ("lengthscale", "scale", "closeness", "roughness", "period")
            lengths = np.exp(sum((theta[slots[r]] for r in roles if r in slots), np.zeros(1)))
            lengths = np.broadcast_to(
                lengths / (2 * np.pi if "period" in slots else 1), len(columns)
            )
            A = linear_map(lengths, theta[slots["mixing"]] if "mixing" in slots else np.zeros(1))
            M[np.ix_(columns, columns)] += np.exp(theta[cov.variances[t]]) * A.T @ A
    return M


class NeighbourIndex:
    """A k-d tree on the rows, along the metric's principal axes."""

    def __init__(self, X: Floats, metric: Floats | None, cov: Covariance):
        categorical = [cov.columns.index(name) for name in cov.categorical]
        metric = np.eye(X.shape[1]) if metric is None else metric
        self._numeric = np.setdiff1d(np.arange(X.shape[1]), categorical)
        scales, axes = np.linalg.eigh(metric[np.ix_(self._numeric, self._numeric)])
        self._root = axes * np.sqrt(np.maximum(scales, 0.0))
        self._corners = {j: _corners(X[:, j], metric[j, j]) for j in categorical}
        sample = self._spread(X[sample_rows(len(X), _SAMPLE)])
        self._axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False)[2][:_AXES].T
        self.places = self._place(X)
        self._tree = KDTree(self.places, leafsize=32, balanced_tree=False)

    def _spread(self, X: Floats) -> Floats:
        parts = [X[:, self._numeric] @ self._root]
        for j, (levels, corners) in self._corners.items():
            codes = np.minimum(np.searchsorted(levels, X[:, j]), len(levels) - 1)
            parts.append(corners[codes] * (levels[codes] == X[:, j])[:, None])
        return np.hstack(parts)

    def _place(self, X: Floats) -> Floats:
        starts = range(0, max(len(X), 1), _BLOCK_ROWS)
        return np.vstack([self._spread(X[s : s + _BLOCK_ROWS]) @ self._axes for s in starts])

    def nearest(self, X: Floats, count: int, but: Ints | None = None) -> Ints:
        """Return up to `count` rows for each point, the nearest first, never its row in `but`."""
        wanted = min(count + (but is not None), self._tree.n)
        found = self._tree.query(self._place(X), wanted, eps=_SLACK, workers=thread_count())[1]
        found = np.reshape(found, (len(X), wanted))
        if but is None:
            return found
        is_own = found == but[:, None]
        is_own[~is_own.any(axis=1), -1] = True  # among many equal rows, it may not have come up
        return found[~is_own].reshape(len(X), wanted - 1)


def _corners(codes: Floats, weight: float) -> tuple[Floats, Floats]:
    """Place the levels √weight apart: exactly if they are few, and else at random."""
    levels = np.unique(codes)
    corners = np.eye(min(len(levels), _LEVEL_AXES))
    if len(levels) > _LEVEL_AXES:
        corners = np.random.default_rng(0).normal(size=(len(levels), _LEVEL_AXES))
    return levels, corners * np.sqrt(weight / 2) / np.linalg.norm(corners, axis=1, keepdims=True)
