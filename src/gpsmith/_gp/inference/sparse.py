"""Sparse inference by the collapsed variational bound (vDTC), streamed over blocks of rows.

With inducing rows u, K_uu = L Lᵀ, noise variances λ on the diagonal of Λ, and Q = K_fu K_uu⁻¹ K_uf,

    bound = ln N(y | 0, Q + Λ) − ½ tr Λ⁻¹(K − Q).

Notation: V = Λ^−½ K_fu L⁻ᵀ, r = Λ^−½ y, B = I + VᵀV, μ = B⁻¹Vᵀr and C = I − B⁻¹.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from gpsmith._gp.data import Data, row_noise, row_noise_gradient
from gpsmith._gp.inference.posterior import Posterior
from gpsmith._gp.linalg import cholesky, half_log_determinant, inverse_factor, solve
from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats

_BLOCK_ROWS = 512
_KEPT_ENTRIES = 2**23  # of V, kept for the gradient's pass; the rest is computed again
_JITTER = 1e-10  # K_uu has no noise to keep it positive definite


class _Block(NamedTuple):
    A: Embedding
    noise: Floats
    diagonal: Floats  # of K
    r: Floats
    V: Floats


class _Bound(NamedTuple):
    value: float
    Z: Embedding
    L: Floats
    L_inverse: Floats
    jitter: float
    B: Floats  # lower triangle
    L_B: Floats
    mu: Floats
    kept: list[_Block]


class Sparse:
    """The bound and the posterior of one data set and inducing rows Z, for any covariance."""

    def __init__(self, data: Data, Z: Floats):
        self.data, self.Z = data, np.asfortranarray(Z)
        starts = range(0, len(data.y), _BLOCK_ROWS)
        self._parts = [data.take(slice(start, start + _BLOCK_ROWS)) for start in starts]

    def value(self, cov: Covariance, theta: Floats) -> float:
        return self._bound(cov, theta, keep=0).value

    def condition(self, cov: Covariance, theta: Floats) -> Posterior:
        bound = self._bound(cov, theta, keep=0)
        return Posterior(cov, theta, self.Z, bound.L_inverse.T @ bound.mu, bound.L, bound.L_B)

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        m = len(self.Z)
        bound = self._bound(cov, theta, keep=_KEPT_ENTRIES // (m * _BLOCK_ROWS))
        Z, L_inverse, mu = bound.Z, bound.L_inverse, bound.mu
        R = inverse_factor(bound.L_B)
        C = blas.dtrmm(-1.0, R, R, lower=True, trans_a=True)
        C.T.flat[:: m + 1] += 1.0
        M = blas.dtrmm(1.0, L_inverse, C, lower=True, side=1)
        weights = blas.dtrmv(L_inverse, mu, lower=True, trans=True)

        # d/dK_uu = −½ L⁻ᵀ(μμᵀ + B − I − C)L⁻¹, and the jitter follows K_uu's trace.
        inner = blas.dsymm(1.0, bound.B, L_inverse, beta=-1.0, c=M + L_inverse, lower=True)
        W = blas.dtrmm(-0.5, L_inverse, inner, lower=True, trans_a=True, overwrite_b=True)
        W = blas.dger(-0.5, weights, weights, a=W, overwrite_a=True).T
        W.flat[:: m + 1] += bound.jitter * W.trace() / m
        gradient = np.append(cov.contract(W, Z), 0.0)

        # With one noise level, Σ vᵀCv over the rows is a trace, and needs no pass of its own.
        uniform = self.data.known_noise is None and not cov.is_white.any()
        if uniform:
            gradient[-1] -= 0.5 * (bound.B.trace() - m - C.trace())
        for i, part in enumerate(self._parts):
            block = bound.kept[i] if i < len(bound.kept) else _block(cov, theta, part, Z, L_inverse)
            A, noise, V = block.A, block.noise, block.V
            residual = block.r - blas.dgemv(1.0, V, mu)
            # d/dK_fu = Λ^−½ (V C + (r − Vμ) μᵀ) L⁻¹
            W = blas.dger(1.0, residual, weights, a=blas.dgemm(1.0, V, M), overwrite_a=True).T
            W *= noise**-0.5
            gradient[:-1] += cov.contract(W, Z, A) + cov.contract_diagonal(-0.5 / noise, A)
            by_log_noise = residual**2 - 1 + block.diagonal / noise
            if not uniform:
                by_log_noise -= np.einsum("ij,ij->i", blas.dgemm(1.0, V, C), V)
            gradient += row_noise_gradient(cov, theta, A, 0.5 * by_log_noise / noise)
        return bound.value, gradient

    def _bound(self, cov: Covariance, theta: Floats, keep: int) -> _Bound:
        m, Z = len(self.Z), cov.embed(theta[:-1], self.Z)
        K = cov.matrix(Z, mirror=False)
        K.flat[:: m + 1] += 1e-30  # for a kernel that is all noise
        L, jitter = cholesky(K, _JITTER)
        L_inverse = inverse_factor(L)
        B, c, misfit = np.eye(m, order="F"), np.zeros(m), 0.0
        kept: list[_Block] = []
        for part in self._parts:
            block = _block(cov, theta, part, Z, L_inverse)
            B = blas.dsyrk(1.0, block.V, beta=1.0, c=B, trans=True, lower=True, overwrite_c=True)
            c += blas.dgemv(1.0, block.V, block.r, trans=True)
            misfit += block.r @ block.r + (np.log(block.noise) + block.diagonal / block.noise).sum()
            if len(kept) < keep:
                kept.append(block)
        L_B = cholesky(B.T)[0]
        mu = solve(L_B, c)
        misfit += len(self.data.y) * math.log(2 * math.pi) - c @ mu - (B.trace() - m)
        value = -0.5 * misfit - half_log_determinant(L_B)
        return _Bound(value, Z, L, L_inverse, jitter, B, L_B, mu, kept)


def _block(cov: Covariance, theta: Floats, part: Data, Z: Embedding, L_inverse: Floats) -> _Block:
    A = cov.embed(theta[:-1], part.X)
    noise = row_noise(cov, theta, A, part.known_noise)
    K, root = cov.matrix(Z, A), noise**-0.5
    K *= root
    V = blas.dtrmm(1.0, L_inverse, K.T, side=1, lower=True, trans_a=True, overwrite_b=True)
    return _Block(A, noise, cov.diagonal(A), part.y * root, V)
