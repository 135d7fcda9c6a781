"""Training data as inference sees it, and the noise on each row.

Inference solves a GP with Gaussian noise. Its theta is the covariance's parameters followed by the
log variance of that noise, which the likelihood owns; only `split` and `join` know the order.
"""

import math
from typing import NamedTuple

import numpy as np

from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats, Ints

NOISE = -1  # the noise's place in theta, and in whatever is laid out like it


class Data(NamedTuple):
    """Standardised rows. A row's noise variance is noise_factor × the fitted one + known_noise."""

    X: Floats  # (n, columns)
    y: Floats
    known_noise: Floats | None = None
    noise_factor: Floats | None = None

    def take(self, rows: np.ndarray | slice) -> "Data":
        known, factor = (None if part is None else part[rows] for part in self[2:])
        return Data(np.asfortranarray(self.X[rows]), self.y[rows], known, factor)

    @property
    def has_row_noise(self) -> bool:
        return self.known_noise is not None or self.noise_factor is not None

    def noise(self, fitted: Floats) -> Floats:
        """Return each row's noise variance, given the fitted one."""
        if self.noise_factor is not None:
            fitted = fitted * self.noise_factor
        return fitted if self.known_noise is None else fitted + self.known_noise


def split(theta: Floats) -> tuple[Floats, float]:
    """Return the covariance's parameters, and the noise variance."""
    return theta[:NOISE], math.exp(theta[NOISE])


def join(kernel_theta: Floats, log_noise_variance: float) -> Floats:
    return np.append(kernel_theta, log_noise_variance)


def embed(cov: Covariance, theta: Floats, X: Floats) -> Embedding:
    return cov.embed(split(theta)[0], X)


def fitted_noise(cov: Covariance, theta: Floats, X: Floats) -> Floats:
    """Return the noise variance of a new row at X: the common level and the WN terms."""
    white = cov.white(embed(cov, theta, X)) if cov.is_white.any() else np.zeros(len(X))
    return white + split(theta)[1]


def row_noise(cov: Covariance, theta: Floats, A: Embedding, data: Data) -> Floats:
    """Return the noise variance of each row of `data`, whose embedding is A."""
    return data.noise(cov.white(A) + split(theta)[1])


def row_noise_gradient(
    cov: Covariance, theta: Floats, A: Embedding, data: Data, w: Floats
) -> Floats:
    """Differentiate Σ w·row_noise by theta."""
    if data.noise_factor is not None:
        w = w * data.noise_factor
    return join(cov.contract_white(w, A), split(theta)[1] * w.sum())


def sample_rows(n: int, size: int, seed: int = 0) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(n)[:size])
