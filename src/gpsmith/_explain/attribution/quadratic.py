"""A stand-in for a function, of main effects and pairs, whose Shapley values are known.

Against one row b, a pair u·w gives u's column (u(x) − u(b)) (w(x) + w(b)) / 2. That costs next to
nothing on every training row, so it corrects for the few that sampling has time for.
"""

import numpy as np
from scipy.linalg import solve

from gpsmith._explain.attribution.function import FittedFunction
from gpsmith._runtime.arrays import Floats

_KNOTS, _LEVELS = 9, 30  # of a column's effect
_MOST_FEATURES = 900  # of all the effects; a wider table gets coarser ones
_PAIRED = 10  # players, those with the largest effects
_RIDGE = 1.0  # a feature must show itself in more rows than this


class Quadratic:
    """Fitted by ridge regression to `values` at the rows X, which may have blanks."""

    def __init__(self, function: FittedFunction, X: Floats, values: Floats):
        self._kinds = [column.kind for column in function.dataset.inputs]
        most = max(_MOST_FEATURES // X.shape[1], 2)
        self._knots = [_knots(x, kind, most) for x, kind in zip(X.T, self._kinds, strict=True)]
        self._owners, self._n_players = function.owners, len(function.players)
        bases, values = self._bases(X), values - values.mean()
        self._of_basis = self._owners.repeat([basis.shape[1] for basis in bases])
        main = np.hstack(bases)
        self._shapes = _ridge(main, values)  # which the pairs are products of
        sizes = self._by_player(main * self._shapes, self._of_basis).std(axis=0)
        self._paired = np.argsort(-sizes, kind="stable")[:_PAIRED]
        self._ranked = [
            j
            for j, kind in enumerate(self._kinds)
            if kind != "category" and self._owners[j] in self._paired
        ]
        self._of_trait = np.append(self._paired, self._owners[self._ranked]).astype(int)
        traits = self._raw_traits(X, main)
        self._centre, self._unit = traits.mean(axis=0), traits.std(axis=0) + 1e-150
        traits = (traits - self._centre) / self._unit
        left, right = np.nonzero(self._of_trait[:, None] < self._of_trait)
        slopes = _ridge(np.hstack([main, traits[:, left] * traits[:, right]]), values)
        self._slopes, self._Q = slopes[: main.shape[1]], np.zeros((traits.shape[1],) * 2)
        self._Q[left, right] = self._Q[right, left] = slopes[main.shape[1] :] / 2

    def describe(self, X: Floats) -> Floats:
        """Return what `shapley` needs of some rows. It is linear in that of the background."""
        main = np.hstack(self._bases(X))
        traits = (self._raw_traits(X, main) - self._centre) / self._unit
        own = self._by_player(main * self._slopes, self._of_basis)
        own += self._by_player(traits * (traits @ self._Q), self._of_trait)
        return np.hstack([own, traits])

    def shapley(self, x: Floats, b: Floats) -> Floats:
        """Return the players' values, from descriptions of rows and of their backgrounds."""
        d = self._n_players
        u, w = x[..., d:], b[..., d:]
        crossed = u * (w @ self._Q) - w * (u @ self._Q)
        return x[..., :d] - b[..., :d] + self._by_player(crossed, self._of_trait)

    def _by_player(self, parts: Floats, owners: np.ndarray) -> Floats:
        return parts @ (owners[:, None] == np.arange(self._n_players))

    def _raw_traits(self, X: Floats, main: Floats) -> Floats:
        """Return the leading players' effects, and roughly the ranks of their values."""
        effects = self._by_player(main * self._shapes, self._of_basis)[:, self._paired]
        ranks = (
            np.interp(np.nan_to_num(X[:, j]), self._knots[j], np.arange(len(self._knots[j])))
            for j in self._ranked
        )
        return np.column_stack([effects, *ranks])

    def _bases(self, X: Floats) -> list[Floats]:
        bases = []
        for x, knots, kind in zip(X.T, self._knots, self._kinds, strict=True):
            if kind == "category":
                bases.append((x[:, None] == knots) * 1.0)
            else:
                hats = [np.interp(x, knots, hat) for hat in np.eye(len(knots))]
                bases.append(np.nan_to_num(np.column_stack(hats)))  # a blank has none of them
        return bases


def _knots(x: Floats, kind: str, most: int) -> Floats:
    x = x[~np.isnan(x)] if np.isfinite(x).any() else np.zeros(1)
    if kind == "category":
        levels, counts = np.unique(x, return_counts=True)
        return levels[np.argsort(-counts, kind="stable")[: min(_LEVELS, 2 * most)]]
    # Half by rank and half by distance, which serves a column that is mostly one value.
    levels = np.linspace(0, 1, min(_KNOTS, most))
    values = np.unique(x)
    return np.unique([*np.quantile(x, levels[::2]), *np.quantile(values, levels[1::2]), values[-1]])


def _ridge(A: Floats, y: Floats) -> Floats:
    A = A - A.mean(axis=0)
    return solve(A.T @ A + _RIDGE * np.eye(A.shape[1]), A.T @ y, assume_a="pos")
