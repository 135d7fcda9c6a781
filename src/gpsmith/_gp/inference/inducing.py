"""A sparse GP's inducing rows: how they are chosen, and the posterior that rests on them."""

import numpy as np

from gpsmith._gp.data import embed, fitted_noise, sample_rows
from gpsmith._gp.inference.protocol import GlobalPosterior, LeftOut
from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats, Ints

_POOL = 10_000  # rows considered


def pivoted_cholesky(
    cov: Covariance, A: Embedding, most: int, tolerance: float, terms: list[int] | None = None
) -> tuple[Floats, Ints]:
    """Return Φ, of up to `most` rows, such that ΦᵀΦ is nearly k(A, A); and the pivots.

    Each pivot is the row least explained by those before it. They end once no row has more than
    `tolerance` of the largest variance left.
    """
    left = cov.diagonal(A, terms)
    floor, features = tolerance * left.max(), np.empty((most, A.n))
    pivots: list[int] = []
    while (rank := len(pivots)) < most and left[pivot := int(left.argmax())] > floor:
        row = cov.matrix(A.take([pivot]), A, terms=terms)[0]
        features[rank] = (row - features[:rank, pivot] @ features[:rank]) / np.sqrt(left[pivot])
        left -= features[rank] ** 2
        left[pivot] = 0.0
        pivots.append(pivot)
    return features[:rank], np.array(pivots, dtype=np.int64)


def greedy_rows(cov: Covariance, theta: Floats, X: Floats, count: int) -> Ints:
    """Return `count` distinct rows: the pivots, then random ones, which other thetas may need."""
    pool = np.random.default_rng(0).permutation(len(X))[: max(_POOL, count)]
    pool = pool[np.sort(np.unique(X[pool], axis=0, return_index=True)[1])]
    if len(pool) <= count:
        return np.sort(pool)
    pivots = pivoted_cholesky(cov, embed(cov, theta, X[pool]), count, 1e-10)[1]
    return np.sort(np.append(pool[pivots], np.delete(pool, pivots))[:count])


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
