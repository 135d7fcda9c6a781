"""A sparse GP's inducing rows: how they are chosen, and the posterior that rests on them."""

import numpy as np

from gpsmith._gp.data import embed, fitted_noise, sample_rows
from gpsmith._gp.inference.protocol import GlobalPosterior, LeftOut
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
    A = embed(cov, theta, X[pool])
    left = cov.diagonal(A)
    floor, factor = 1e-10 * left.max(), np.empty((count, len(pool)))
    taken = np.zeros(len(pool), dtype=bool)
    for k in range(count):
        i = int(left.argmax())
        if not left[i] > floor:
            break
        column = cov.matrix(embed(cov, theta, X[pool[[i]]]), A)[0]
        factor[k] = (column - factor[:k, i] @ factor[:k]) / np.sqrt(left[i])
        left -= factor[k] ** 2
        taken[i], left[i] = True, 0.0
    taken[np.flatnonzero(~taken)[: count - taken.sum()]] = True
    return np.sort(pool[taken])


class SparsePosterior(GlobalPosterior):
    def left_out(self, limit: int | None = None) -> LeftOut:
        """Given its inducing rows, a sparse GP is a linear regression, so leverages h give this."""
        rows = sample_rows(len(self.data.y), limit or len(self.data.y))
        data, expansion = self.data.take(rows), self._expansion
        mean, learnt, unseen = np.empty((3, len(rows)))
        for block, A, K in expansion.blocks(data.X):
            mean[block] = K @ expansion.weights
            seen, learnt[block] = (np.einsum("ij,ij->j", V, V) for V in expansion.whiten(K))
            unseen[block] = np.maximum(self.cov.diagonal(A) - seen, 0.0)
        noise = data.noise(fitted_noise(self.cov, self.theta, data.X))
        spare = np.maximum(1 - learnt / noise, 1e-12)  # 1 − h
        how = (
            f"Each of {len(rows):,} rows is predicted from the others, with the same inducing "
            "inputs."
        )
        return LeftOut(rows, data.y - (data.y - mean) / spare, learnt / spare + unseen, how)
