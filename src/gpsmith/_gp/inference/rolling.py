"""Forecast the latest rows of a series from every origin at once.

With K = LLᵀ and the innovations e = L⁻¹y, a forecast of row j from the rows before i misses by
Σ L[j, k]·e[k], and has the variance Σ L[j, k]², both over k from i to j.
"""

import numpy as np
from scipy.linalg import blas

from gpsmith._gp.data import Data, row_noise
from gpsmith._gp.inference.exact import Factorised
from gpsmith._gp.inference.windowed import thinning
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_BEFORE = 400  # rows, thinned towards the past, that stand for all before the first one forecast


def forecast_rolling(
    data: Data, cov: Covariance, theta: Floats, first: int, leads: Ints
) -> tuple[Floats, Floats]:
    """Return the function's mean and variance at each row from `first` on, at each lead in turn."""
    n = len(data.y)
    data = data.take(np.append(first - thinning(first, _BEFORE)[::-1], np.arange(first, n)))
    exact = Factorised(data, cov, theta)
    A, L, noise = exact.A, exact.L, row_noise(cov, theta, exact.A, data)
    innovations = blas.dtrsv(L, data.y, lower=True)
    rows = np.arange(A.n - (n - first), A.n)[:, None]
    unseen = rows - np.arange(leads[-1])
    shares = L[rows, unseen]
    mean = data.y[rows] - np.cumsum(shares * innovations[unseen], axis=1)[:, leads - 1]
    variance = np.cumsum(shares**2, axis=1)[:, leads - 1] - noise[rows]
    return mean.ravel(), np.maximum(variance, 0.0).ravel()
