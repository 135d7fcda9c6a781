"""Sparse inference by the collapsed variational bound (vDTC), streamed over blocks of rows.

With inducing rows u, K_uu = L Lᵀ, noise variances λ on the diagonal of Λ, and Q = K_fu K_uu⁻¹ K_uf,

    bound = ln N(y | 0, Q + Λ) − ½ tr Λ⁻¹(K − Q).

Notation: V = Λ^−½ K_fu L⁻ᵀ, r = Λ^−½ y, B = I + VᵀV, μ = B⁻¹Vᵀr and C = I − B⁻¹.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas

from gpsmith._gp.data import NOISE, Data, embed, join, row_noise, row_noise_gradient, sample_rows
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.inducing import SparsePosterior, greedy_rows
from gpsmith._gp.inference.protocol import SPEED, Effort, Inference, Needs
from gpsmith._gp.linalg import cholesky, half_log_determinant, inverse_factor, solve
from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats, Ints

_PASS_WORK = 5e11  # rows × inducing², under n_inducing="auto"
_FIT_WORK = 3e11  # rows × inducing² × steps
_MIN_STEPS = 12
# With more, an exact fit on some rows is quicker than the bound, which also smooths too much.
_MANY_INDUCING = 1000
_BLOCK_ROWS = 512
_KEPT_ENTRIES = 2**23  # of V, kept for the gradient's pass; the rest is computed again
_JITTER = 1e-10  # K_uu has no noise to keep it positive definite


class _Block(NamedTuple):
    A: Embedding
    noise: Floats
    diagonal: Floats  # of K
    r: Floats
    V: Floats


class _Bound:
    """The bound at one theta. With `keeps`, its pass leaves some blocks for the gradient's."""

    def __init__(self, sparse: "Sparse", cov: Covariance, theta: Floats, *, keeps: bool):
        self.sparse, self.cov, self.theta = sparse, cov, theta
        m, self.Z = len(sparse.Z), embed(cov, theta, sparse.Z)
        K = cov.matrix(self.Z, mirror=False)
        K.flat[:: m + 1] += 1e-30  # for a kernel that is all noise
        self.L, self.jitter = cholesky(K, _JITTER)
        self.L_inverse = inverse_factor(self.L)
        B, c, misfit = np.eye(m, order="F"), np.zeros(m), 0.0
        self.kept: list[_Block] = []
        for part in sparse.parts:
            block = _block(cov, theta, part, self.Z, self.L_inverse)
            B = blas.dsyrk(1.0, block.V, beta=1.0, c=B, trans=True, lower=True, overwrite_c=True)
            c += blas.dgemv(1.0, block.V, block.r, trans=True)
            misfit += block.r @ block.r + (np.log(block.noise) + block.diagonal / block.noise).sum()
            if keeps and len(self.kept) < _KEPT_ENTRIES // (m * _BLOCK_ROWS):
                self.kept.append(block)
        self.B, self.L_B = B, cholesky(B.T)[0]  # B holds its lower triangle
        self.mu = solve(self.L_B, c)
        misfit += len(sparse.data.y) * math.log(2 * math.pi) - c @ self.mu - (B.trace() - m)
        self.value = -0.5 * misfit - half_log_determinant(self.L_B)

    def gradient(self) -> Floats:
        cov, theta = self.cov, self.theta
        Z, m, L_inverse, mu = self.Z, self.Z.n, self.L_inverse, self.mu
        R = inverse_factor(self.L_B)
        C = blas.dtrmm(-1.0, R, R, lower=True, trans_a=True)
        C.T.flat[:: m + 1] += 1.0
        M = blas.dtrmm(1.0, L_inverse, C, lower=True, side=1)
        weights = blas.dtrmv(L_inverse, mu, lower=True, trans=True)

        # d/dK_uu = −½ L⁻ᵀ(μμᵀ + B − I − C)L⁻¹, and the jitter follows K_uu's trace.
        inner = blas.dsymm(1.0, self.B, L_inverse, beta=-1.0, c=M + L_inverse, lower=True)
        W = blas.dtrmm(-0.5, L_inverse, inner, lower=True, trans_a=True, overwrite_b=True)
        W = blas.dger(-0.5, weights, weights, a=W, overwrite_a=True).T
        W.flat[:: m + 1] += self.jitter * W.trace() / m
        gradient = join(cov.contract(W, Z), 0.0)

        # With one noise level, Σ vᵀCv over the rows is a trace, and needs no pass of its own.
        uniform = not (self.sparse.data.has_row_noise or cov.is_white.any())
        if uniform:
            gradient[NOISE] -= 0.5 * (self.B.trace() - m - C.trace())
        for i, part in enumerate(self.sparse.parts):
            block = self.kept[i] if i < len(self.kept) else _block(cov, theta, part, Z, L_inverse)
            A, noise, V = block.A, block.noise, block.V
            residual = block.r - blas.dgemv(1.0, V, mu)
            # d/dK_fu = Λ^−½ (V C + (r − Vμ) μᵀ) L⁻¹
            W = blas.dger(1.0, residual, weights, a=blas.dgemm(1.0, V, M), overwrite_a=True).T
            W *= noise**-0.5
            gradient[:NOISE] += cov.contract(W, Z, A) + cov.contract_diagonal(-0.5 / noise, A)
            by_log_noise = residual**2 - 1 + block.diagonal / noise
            if not uniform:
                by_log_noise -= np.einsum("ij,ij->i", blas.dgemm(1.0, V, C), V)
            gradient += row_noise_gradient(cov, theta, A, part, 0.5 * by_log_noise / noise)
        return gradient

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Sparse(Inference):
    name = "sparse"
    has_information = is_exact = False

    Z: Floats  # the inducing rows

    @classmethod
    def offer(cls, data: Data, needs: Needs) -> Self:
        """Any rows stand in for the inducing ones, until `settled` chooses them."""
        n, count = len(data.y), needs.n_inducing
        if not isinstance(count, int):
            affordable = max(min(math.sqrt(SPEED * needs.seconds / n), n), 20)
            count = int(min(np.clip(math.sqrt(_PASS_WORK / n), 200, 3500), affordable))
        return cls(data, data.X[:count])

    def settled(self, cov: Covariance, theta: Floats) -> Self:
        X = self.data.X
        return replace(self, Z=X[greedy_rows(cov, theta, X, len(self.Z))])

    def for_fitting(self, effort: Effort) -> tuple[Ints, Inference, Effort]:
        m, work = len(self.Z), min(effort.work, _FIT_WORK)
        if m > _MANY_INDUCING:
            return Exact(self.data).for_fitting(effort)
        rows = sample_rows(len(self.data.y), max(int(work / (_MIN_STEPS * m * m)), 4 * m))
        steps = min(effort.max_iter, max(int(work / (len(rows) * m * m)), _MIN_STEPS))
        return rows, self.on(self.data.take(rows)), effort._replace(max_iter=steps)

    def check(self, needs: Needs) -> None:
        if np.ndim(self.Z) != 2 or self.Z.shape[1] != self.data.X.shape[1] or not len(self.Z):
            raise ValueError("Its inducing rows do not suit its columns.")

    def matrix_size(self) -> int:
        return len(self.Z)

    def describe(self) -> str:
        return f"sparse, with {len(self.Z):,} inducing rows"

    @cached_property
    def parts(self) -> list[Data]:
        starts = range(0, len(self.data.y), _BLOCK_ROWS)
        return [self.data.take(slice(start, start + _BLOCK_ROWS)) for start in starts]

    def at(self, cov: Covariance, theta: Floats) -> _Bound:
        return _Bound(self, cov, theta, keeps=True)

    def condition(self, cov: Covariance, theta: Floats) -> SparsePosterior:
        bound = _Bound(self, cov, theta, keeps=False)
        weights = bound.L_inverse.T @ bound.mu
        expansion = Expansion(cov, theta, self.Z, weights, bound.L, bound.L_B)
        return SparsePosterior(self.data, expansion)


def _block(cov: Covariance, theta: Floats, part: Data, Z: Embedding, L_inverse: Floats) -> _Block:
    A = embed(cov, theta, part.X)
    noise = row_noise(cov, theta, A, part)
    K, root = cov.matrix(Z, A), noise**-0.5
    K *= root
    V = blas.dtrmm(1.0, L_inverse, K.T, side=1, lower=True, trans_a=True, overwrite_b=True)
    return _Block(A, noise, cov.diagonal(A), part.y * root, V)
