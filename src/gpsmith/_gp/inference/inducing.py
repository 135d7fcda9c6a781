"""Choose a sparse GP's inducing rows."""

import numpy as np

from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_POOL = 10_000  # rows considered


def greedy_rows(cov: Covariance, theta: Floats, X: Floats, count: int, seed: int) -> Ints:
    """Take, one by one, the row whose variance is least explained by those taken.

    This is a pivoted Cholesky factorisation. Once nothing is left to explain, the rest are taken
    at random, since other parameters may need them. No two of the rows are equal.
    """
    pool = np.random.default_rng(seed).permutation(len(X))[: max(_POOL, count)]
    pool = pool[np.sort(np.unique(X[pool], axis=0, return_index=True)[1])]
    if len(pool) <= count:
        return np.sort(pool)
    A = cov.embed(theta[:-1], X[pool])
    left = cov.diagonal(A)
    floor, factor = 1e-10 * left.max(), np.empty((count, len(pool)))
    taken = np.zeros(len(pool), dtype=bool)
    for k in range(count):
        i = int(left.argmax())
        if not left[i] > floor:
            break
        column = cov.matrix(cov.embed(theta[:-1], X[pool[[i]]]), A)[0]
        factor[k] = (column - factor[:k, i] @ factor[:k]) / np.sqrt(left[i])
        left -= factor[k] ** 2
        taken[i], left[i] = True, 0.0
    taken[np.flatnonzero(~taken)[: count - taken.sum()]] = True
    return np.sort(pool[taken])
