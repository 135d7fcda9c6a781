"""A conditioned GP as a weighted sum of kernels, which is how every method predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._gp.data import embed
from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats

_BLOCK_ENTRIES = 2**20  # of the cross-covariance held at once


@dataclass(frozen=True)
class Expansion:
    """With k = k(Z, x) and v = L⁻¹k, the mean is kᵀ·weights.

    The variance is k(x, x) − |v|², plus |L_B⁻¹v|² when the GP is sparse. Z is the training rows of
    an exact GP, and the inducing rows of a sparse one.
    """

    cov: Covariance
    theta: Floats
    Z: Floats
    weights: Floats
    L: Floats
    L_B: Floats | None = None

    def predict(
        self, X: Floats, *, variance: bool = True, terms: Sequence[int] | None = None
    ) -> tuple[Floats, Floats]:
        means, variances = np.empty(len(X)), np.zeros(len(X))
        for rows, A, K in self.blocks(X, terms):
            means[rows] = K @ self.weights
            if variance:
                lost, regained = (np.einsum("ij,ij->j", V, V) for V in self.whiten(K))
                variances[rows] = np.maximum(self.cov.diagonal(A, terms) - lost + regained, 0.0)
        return means, variances

    def term_means(self, X: Floats) -> Floats:
        terms = range(len(self.cov.variances))
        return np.array([self.predict(X, variance=False, terms=[t])[0] for t in terms])

    def covariance(self, X: Floats) -> Floats:
        A = self._embed(X)
        V, V_B = self.whiten(self.cov.matrix(A, self._embed(self.Z)))
        return self.cov.matrix(A) - V.T @ V + V_B.T @ V_B

    def blocks(
        self, X: Floats, terms: Sequence[int] | None = None
    ) -> Iterator[tuple[slice, Embedding, Floats]]:
        """Yield some rows of X at a time, with their embedding and k(X, Z)."""
        Z = self._embed(self.Z)
        size = max(256, _BLOCK_ENTRIES // Z.n)
        for start in range(0, len(X), size):
            A = self._embed(X[start : start + size])
            yield slice(start, start + size), A, self.cov.matrix(A, Z, terms=terms)

    def whiten(self, K: Floats) -> tuple[Floats, Floats]:
        """Return v and L_B⁻¹v, as columns, for each row of K = k(X, Z). K is overwritten."""
        V = solve_triangular(self.L, K.T, lower=True, overwrite_b=True, check_finite=False)
        if self.L_B is None:
            return V, V[:0]
        return V, solve_triangular(self.L_B, V, lower=True, check_finite=False)

    def _embed(self, X: Floats) -> Embedding:
        return embed(self.cov, self.theta, X)
