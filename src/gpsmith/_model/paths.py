"""Draw correlated normal variables; along a long series, in time and memory linear in its rows."""

from collections.abc import Callable

import numpy as np

from gpsmith._gp.inference.windowed import thinning
from gpsmith._runtime.arrays import Floats

# Rows that are drawn at once, and earlier ones, thinned towards the past, that they are conditioned
# on (Vecchia 1988). A test holds the spread of a long path's total to that of exact draws.
_BLOCK, _PAST = 400, 200
_ROUNDING = 1e-9  # of the largest eigenvalue; smaller ones say nothing


def correlated_normals(
    correlation: Callable[[Floats], Floats],
    X: Floats,
    time: int | None,
    size: int,
    rng: np.random.Generator,
) -> Floats:
    """Return (size, rows), given the correlation at any rows. `time` is a series' column of X."""
    if time is None or len(X) <= _BLOCK + _PAST:
        return _draw(correlation(X), size, rng)
    order, z = np.argsort(X[:, time], kind="stable"), np.empty((len(X), size))
    for start in range(0, len(X), _BLOCK):
        past, block = order[start - thinning(start, _PAST)], order[start : start + _BLOCK]
        K, m = correlation(X[np.append(past, block)]), len(past)
        slopes = K[m:, :m] @ np.linalg.pinv(K[:m, :m], _ROUNDING, hermitian=True)
        z[block] = slopes @ z[past] + _draw(K[m:, m:] - slopes @ K[:m, m:], size, rng).T
    return z.T


def _draw(K: Floats, size: int, rng: np.random.Generator) -> Floats:
    return rng.multivariate_normal(np.zeros(len(K)), K, size, "ignore", method="eigh")
