"""Exact inference. K = L Lᵀ is the covariance with noise, α = K⁻¹y, and W is dL/dK."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from gpsmith._gp.data import Data, row_noise, row_noise_gradient
from gpsmith._gp.inference.posterior import Posterior
from gpsmith._gp.linalg import cholesky, half_log_determinant, inverse_factor, solve
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats


def log_density(L: Floats, y: Floats) -> tuple[float, Floats]:
    """Return ln N(y | 0, L Lᵀ) = −½ yᵀα − ½ ln|K| − (n/2) ln 2π, and α."""
    alpha = solve(L, y)
    return -0.5 * (float(y @ alpha) + len(y) * math.log(2 * math.pi)) - half_log_determinant(
        L
    ), alpha


def density_weights(L: Floats, alpha: Floats) -> Floats:
    """Return the upper triangle of W = ½(ααᵀ − K⁻¹)."""
    return _weights(inverse_factor(L), alpha)


def _weights(L_inverse: Floats, alpha: Floats) -> Floats:
    inverse = lapack.dlauum(L_inverse, lower=True, overwrite_c=True)[0]
    return blas.dsyrk(0.5, alpha[:, None], beta=-0.5, c=inverse, lower=True, overwrite_c=True).T


class Factorised:
    """The likelihood at one theta. Derivatives cost twice as much again, so they wait."""

    def __init__(self, data: Data, cov: Covariance, theta: Floats):
        self.cov, self.theta = cov, theta
        self.A = A = cov.embed(theta[:-1], data.X)
        K = cov.matrix(A, mirror=False)
        K.flat[:: A.n + 1] += row_noise(cov, theta, A, data.known_noise)
        self.L = cholesky(K)[0]
        self.value, self.alpha = log_density(self.L, data.y)

    def gradient(self) -> Floats:
        return self._contract(density_weights(self.L, self.alpha))

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """Return the gradient and the average information, ½ (∂_p K α)ᵀ K⁻¹ (∂_q K α).

        That is the mean of the observed and the expected Hessian of the negative log likelihood
        (Gilmour, Thompson and Cullis 1995). It is positive semidefinite, and costs O(n²) per
        parameter where either of those costs O(n³).
        """
        L_inverse = inverse_factor(self.L)
        by_noise = math.exp(self.theta[-1]) * self.alpha
        products = np.vstack([self.cov.derivative_products(self.alpha, self.A), by_noise])
        M = blas.dtrmm(1.0, L_inverse, products.T, lower=True, overwrite_b=True)
        return self._contract(_weights(L_inverse, self.alpha)), 0.5 * (M.T @ M)

    def left_out(self) -> tuple[Floats, Floats]:
        """Return each row's residual and its variance, when it is predicted from all the others."""
        precision = (inverse_factor(self.L) ** 2).sum(axis=0)
        return self.alpha / precision, 1 / precision

    def _contract(self, W: Floats) -> Floats:
        gradient = row_noise_gradient(self.cov, self.theta, self.A, np.array(W.diagonal()))
        gradient[:-1] += self.cov.contract(W, self.A)
        return gradient


class Exact:
    """The log marginal likelihood and the posterior of one data set, for any covariance."""

    def __init__(self, data: Data):
        self.data = data.take(slice(None))

    def at(self, cov: Covariance, theta: Floats) -> Factorised:
        return Factorised(self.data, cov, theta)

    def value(self, cov: Covariance, theta: Floats) -> float:
        return Factorised(self.data, cov, theta).value

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        point = Factorised(self.data, cov, theta)
        return point.value, point.gradient()

    def condition(self, cov: Covariance, theta: Floats) -> Posterior:
        point = Factorised(self.data, cov, theta)
        return Posterior(cov, theta, self.data.X, point.alpha, point.L)
