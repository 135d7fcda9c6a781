"""Exact inference. K = L Lᵀ is the covariance with noise, α = K⁻¹y, and W is dL/dK."""

import math
from dataclasses import dataclass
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
from gpsmith._gp.inference.protocol import SPEED, Effort, GlobalPosterior, Inference, LeftOut, Needs
from gpsmith._gp.linalg import cholesky, half_log_determinant, inverse_factor, solve
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

MAX_SERIES, MAX_TABLE = 2500, 4000  # rows, under n_inducing="auto"
_FITTED_ROWS = 2500  # beyond these, more rows move the parameters little


def log_density(L: Floats, y: Floats) -> tuple[float, Floats]:
    """Return ln N(y | 0, L Lᵀ) = −½ yᵀα − ½ ln|K| − (n/2) ln 2π, and α."""
    alpha = solve(L, y)
    misfit = float(y @ alpha) + len(y) * math.log(2 * math.pi)
    return -0.5 * misfit - half_log_determinant(L), alpha


class Factorised:
    """The likelihood at one theta. Derivatives cost twice as much again, so they wait."""

    def __init__(self, data: Data, cov: Covariance, theta: Floats):
        self.data, self.cov, self.theta = data, cov, theta
        self.A = A = embed(cov, theta, data.X)
        K = cov.matrix(A, mirror=False)
        K.flat[:: A.n + 1] += row_noise(cov, theta, A, data)
        self.L = cholesky(K)[0]
        self.value, self.alpha = log_density(self.L, data.y)

    def gradient(self) -> Floats:
        return self._gradient(inverse_factor(self.L))

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """Return the gradient and the average information, ½ (∂_p K α)ᵀ K⁻¹ (∂_q K α).

        That is the mean of the observed and the expected Hessian of the negative log likelihood
        (Gilmour, Thompson and Cullis 1995). It is positive semidefinite, and costs O(n²) per
        parameter where either of those costs O(n³).
        """
        L_inverse = inverse_factor(self.L)
        factor = self.data.noise_factor
        weighted = self.alpha if factor is None else self.alpha * factor
        by_kernel = self.cov.derivative_products(self.alpha, self.A, weighted)
        products = np.vstack([by_kernel, split(self.theta)[1] * weighted])
        M = blas.dtrmm(1.0, L_inverse, products.T, lower=True, overwrite_b=True)
        return self._gradient(L_inverse), 0.5 * (M.T @ M)

    def _gradient(self, L_inverse: Floats) -> Floats:
        """Contract ∂K with the upper triangle of W = ½(ααᵀ − K⁻¹), which overwrites L⁻¹."""
        W = lapack.dlauum(L_inverse, lower=True, overwrite_c=True)[0]
        W = blas.dsyrk(0.5, self.alpha[:, None], beta=-0.5, c=W, lower=True, overwrite_c=True).T
        w = np.array(W.diagonal())
        gradient = row_noise_gradient(self.cov, self.theta, self.A, self.data, w)
        gradient[:NOISE] += self.cov.contract(W, self.A)
        return gradient


class ExactPosterior(GlobalPosterior):
    def left_out(self, limit: int | None = None) -> LeftOut:
        """A row's residual is α/p and its variance 1/p, where p is K⁻¹'s diagonal."""
        data, (precision, innovations) = self.data, self._precision_and_innovations()
        noise = data.noise(fitted_noise(self.cov, self.theta, data.X))
        mean = data.y - self._expansion.weights / precision
        variance = np.maximum(1 / precision - noise, 0.0)
        how = f"Each of the {len(mean):,} rows is predicted from all the others."
        return LeftOut(np.arange(len(mean)), mean, variance, how, innovations)

    def _precision_and_innovations(self) -> tuple[Floats, Floats]:
        L, alpha = self._expansion.L, self._expansion.weights
        L_inverse = inverse_factor(L)
        return np.einsum("ij,ij->j", L_inverse, L_inverse), alpha @ L


@dataclass(frozen=True, eq=False)
class Exact(Inference):
    name = "exact"

    @classmethod
    def offer(cls, data: Data, needs: Needs) -> Self | None:
        n, most = len(data.y), MAX_TABLE if needs.time is None else MAX_SERIES
        suits = needs.n_inducing == "auto" and n <= most and n**3 / 8 < SPEED * needs.seconds
        return cls(data) if suits or needs.n_inducing is None else None

    def at(self, cov: Covariance, theta: Floats) -> Factorised:
        return Factorised(self.data, cov, theta)

    def condition(self, cov: Covariance, theta: Floats) -> ExactPosterior:
        point = Factorised(self.data, cov, theta)
        return ExactPosterior(self.data, Expansion(cov, theta, self.data.X, point.alpha, point.L))

    def for_fitting(self, effort: Effort) -> tuple[Ints, Inference, Effort]:
        rows = sample_rows(len(self.data.y), int(min(_FITTED_ROWS, 200 + math.cbrt(effort.work))))
        return rows, Exact(self.data.take(rows)), effort

    def matrix_size(self) -> int:
        return len(self.data.y)
