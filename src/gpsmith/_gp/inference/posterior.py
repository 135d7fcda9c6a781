"""Predictions of a conditioned GP, exact or sparse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._gp.data import row_noise
from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats

_BLOCK_ENTRIES = 2**20  # of the cross-covariance held at once


def new_noise(cov: Covariance, theta: Floats, X: Floats) -> Floats:
    if not cov.is_white.any():
        return np.full(len(X), np.exp(theta[-1]))
    return row_noise(cov, theta, cov.embed(theta[:-1], X), None)


@dataclass(frozen=True)
class Posterior:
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
        """Return the mean and the variance (0 if not asked for) of the function without noise.

        With `terms`, of the part of the function that those terms describe.
        """
        Z = self._embed(self.Z)
        means, variances = np.empty(len(X)), np.zeros(len(X))
        size = max(256, _BLOCK_ENTRIES // Z.n)
        for start in range(0, len(X), size):
            rows = slice(start, start + size)
            A = self._embed(X[rows])
            K = self.cov.matrix(A, Z, terms=terms)
            means[rows] = K @ self.weights
            if variance:
                lost, regained = (np.einsum("ij,ij->j", V, V) for V in self._whiten(K))
                variances[rows] = np.maximum(self.cov.diagonal(A, terms) - lost + regained, 0.0)
        return means, variances

    def term_means(self, X: Floats) -> Floats:
        """Return each term's part of the mean, as (terms, rows)."""
        terms = range(len(self.cov.variances))
        return np.array([self.predict(X, variance=False, terms=[t])[0] for t in terms])

    def covariance(self, X: Floats) -> Floats:
        """Return the joint covariance of the function at X, without noise."""
        A = self._embed(X)
        V, V_B = self._whiten(self.cov.matrix(A, self._embed(self.Z)))
        return self.cov.matrix(A) - V.T @ V + V_B.T @ V_B

    def noise(self, X: Floats) -> Floats:
        """Return the variance of a new observation about the function."""
        return new_noise(self.cov, self.theta, X)

    def _embed(self, X: Floats) -> Embedding:
        return self.cov.embed(self.theta[:-1], X)

    def _whiten(self, K: Floats) -> tuple[Floats, Floats]:
        V = solve_triangular(self.L, K.T, lower=True, overwrite_b=True, check_finite=False)
        if self.L_B is None:
            return V, V[:0]
        return V, solve_triangular(self.L_B, V, lower=True, check_finite=False)
