"""Exact inference. K = L Lᵀ is the covariance with noise, α = K⁻¹y, and W is dL/dK."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from gpsmith._gp.data import (
    NOISE,
    Data,
    embed,
    fitted_noise,
    row_noise,
    row_noise_gradient,
    sample_rows,
    split,
)
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.protocol import (
    SPEED,
    Effort,
    GlobalPosterior,
    Inference,
    LeftOut,
    Needs,
    Score,
)
from gpsmith._gp.linalg import cholesky, half_log_determinant, inverse_factor, solve
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

MAX_SERIES, MAX_TABLE = 2500, 4000  # rows, under n_inducing="auto"
_FITTED_ROWS = 2500  # beyond these, more rows move the parameters little


def log_density(L: Floats, y: Floats) -> tuple[float, Floats]:
    """Return ln N(y | 0, L Lᵀ) = −½ yᵀα − ½ ln|K| − (n/2) ln 2π, and α.

    If y has several columns, the first is summed over them.
    """
    alpha = solve(L, y)
    misfit = float(np.vdot(y, alpha)) + y.size * math.log(2 * math.pi)
    return -0.5 * misfit - half_log_determinant(L) * (y.size // len(y)), alpha


class Factorised:
    """The likelihood at one theta. Derivatives cost twice as much again, so they wait.

    The columns of Y, if it is given, are independent targets in place of the data's own.
    """

    def __init__(self, data: Data, cov: Covariance, theta: Floats, Y: Floats | None = None):
        self.data, self.cov, self.theta = data, cov, theta
        self.A = A = embed(cov, theta, data.X)
        K = cov.matrix(A, mirror=False)
        K.flat[:: A.n + 1] += row_noise(cov, theta, A, data)
        self.L = cholesky(K)[0]
        self.value, self.alpha = log_density(self.L, data.y if Y is None else Y)

    def gradient(self) -> Floats:
        return self._gradient(inverse_factor(self.L))

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """Return the gradient and the average information, ½ (∂_p K α)ᵀ K⁻¹ (∂_q K α).

        That is the mean of the observed and the expected Hessian of the negative log likelihood
        (Gilmour, Thompson and Cullis 1995). It is positive semidefinite, and costs O(n²) per
        parameter where either of those costs O(n³). Several targets' α are added up with
        alternating signs, which gives their summed information but for cross terms of mean 0.
        """
        L_inverse = inverse_factor(self.L)
        factor = self.data.noise_factor
        alpha = self.alpha
        alpha = alpha if alpha.ndim == 1 else alpha @ (-1.0) ** np.arange(alpha.shape[1])
        weighted = alpha if factor is None else alpha * factor
        by_kernel = self.cov.derivative_products(alpha, self.A, weighted)
        products = np.vstack([by_kernel, split(self.theta)[1] * weighted])
        M = blas.dtrmm(1.0, L_inverse, products.T, lower=True, overwrite_b=True)
        return self._gradient(L_inverse), 0.5 * (M.T @ M)

    def _gradient(self, L_inverse: Floats) -> Floats:
        """Contract ∂K with the upper triangle of W = ½(ααᵀ − K⁻¹), which overwrites L⁻¹."""
        W = lapack.dlauum(L_inverse, lower=True, overwrite_c=True)[0]
        alpha = self.alpha.reshape(len(W), -1)
        W = blas.dsyrk(0.5, alpha, beta=-0.5 * alpha.shape[1], c=W, lower=True, overwrite_c=True).T
        w = np.array(W.diagonal())
        gradient = row_noise_gradient(self.cov, self.theta, self.A, self.data, w)
        gradient[:NOISE] += self.cov.contract(W, self.A)
        return gradient


class ExactPosterior(GlobalPosterior):
    _first: "ExactPosterior | None" = None  # whose factorisation this one borrows

    def of_target(self, y: Floats) -> "ExactPosterior":
        """Return the posterior of another target, with the same factorisation."""
        expansion = replace(self._expansion, weights=solve(self._expansion.L, y))
        other = ExactPosterior(self.data._replace(y=y), expansion)
        other._first = self
        return other

    def left_out(self, limit: int | None = None) -> LeftOut:
        """A row's residual is α/p and its variance 1/p, where p is K⁻¹'s diagonal."""
        data, precision = self.data, (self._first or self)._precision
        noise = data.noise(fitted_noise(self.cov, self.theta, data.X))
        mean = data.y - self._expansion.weights / precision
        variance = np.maximum(1 / precision - noise, 0.0)
        how = f"Each of the {len(mean):,} rows is predicted from all the others."
        return LeftOut(np.arange(len(mean)), mean, variance, how, self._innovations())

    @cached_property
    def _precision(self) -> Floats:
        L_inverse = inverse_factor(self._expansion.L)
        return np.einsum("ij,ij->j", L_inverse, L_inverse)

    def _innovations(self) -> Floats:
        return self._expansion.weights @ self._expansion.L


@dataclass(frozen=True, eq=False)
class Exact(Inference):
    name = "exact"

    @classmethod
    def offer(cls, data: Data, needs: Needs) -> Self | None:
        n, most = len(data.y), MAX_TABLE if needs.time is None else MAX_SERIES
        suits = needs.n_inducing == "auto" and n <= most and n**3 / 8 < SPEED * needs.seconds
        return cls(data) if suits or needs.n_inducing is None else None

    def at(self, cov: Covariance, theta: Floats, Y: Floats | None = None) -> Score:
        return Factorised(self.data, cov, theta, Y)

    def condition(self, cov: Covariance, theta: Floats) -> ExactPosterior:
        point = Factorised(self.data, cov, theta)
        return ExactPosterior(self.data, Expansion(cov, theta, self.data.X, point.alpha, point.L))

    def for_fitting(self, effort: Effort) -> tuple[Ints, Inference, Effort]:
        rows = sample_rows(len(self.data.y), int(min(_FITTED_ROWS, 200 + math.cbrt(effort.work))))
        return rows, Exact(self.data.take(rows)), effort

    def matrix_size(self) -> int:
        return len(self.data.y)
