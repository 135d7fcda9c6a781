"""Forecast the latest rows of a series from every origin at once.

With K = LLᵀ and the innovations e = L⁻¹y, a forecast of row j from the rows before i misses by
Σ L[j, k]·e[k], and has the variance Σ L[j, k]², both over k from i to j. That needs only the last
block of L, which factorises the covariance of the latest rows given all the earlier ones.
"""

import numpy as np
from scipy.linalg import blas

from gpsmith._gp.data import Data, fitted_noise
from gpsmith._gp.inference.exact import Factorised
from gpsmith._gp.inference.toeplitz import Toeplitz
from gpsmith._gp.inference.windowed import thinning
from gpsmith._gp.linalg import cholesky, inverse_factor
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_BEFORE = 400  # rows, thinned towards the past, that stand for all before the first one forecast
_IGNORED = 1e6  # an outlier's noise variance, where it must keep its place among the rows


def forecast_rolling(
    data: Data,
    is_used: np.ndarray,
    cov: Covariance,
    theta: Floats,
    rows: Ints,
    leads: Ints,
    time: int | None = None,
) -> tuple[Floats, Floats]:
    """Return the function's mean and variance at each of `rows`, from so many rows before it.

    Rows that are not used teach nothing. With `time`, the rows lie on a lattice along that column,
    and then no earlier row need be left out.
    """
    start, n = int(np.min(rows + 1 - leads)), len(data.y)
    kept = np.append(np.flatnonzero(is_used[:start]), np.arange(start, n))
    data, ignored = data.take(kept), _IGNORED * ~is_used[start:]
    found = None
    if time is not None and len(kept) - len(ignored) > _BEFORE:
        found = _on_a_lattice(Toeplitz(data, time), ignored, cov, theta)
    L, innovations = found or _thinned(data, ignored, cov, theta)
    latest = data.take(np.arange(len(kept) - len(ignored), len(kept)))
    noise = latest.noise(fitted_noise(cov, theta, latest.X)) + ignored
    own = np.arange(len(L))[:, None]
    unseen = own - np.arange(leads.max())  # those before the block are beyond every lead asked for
    shares, asked = L[own, unseen], (rows - start, leads - 1)
    mean = latest.y[:, None] - np.cumsum(shares * innovations[unseen], axis=1)
    variance = np.cumsum(shares**2, axis=1) - noise[:, None]
    return mean[asked], np.maximum(variance[asked], 0.0)


def _thinned(data: Data, ignored: Floats, cov: Covariance, theta: Floats) -> tuple[Floats, Floats]:
    """Return the last block of L and of e, by dense algebra."""
    n, first = len(data.y), len(data.y) - len(ignored)
    before = first - thinning(first, _BEFORE)[::-1]
    data, m = data.take(np.append(before, np.arange(first, n))), len(before)
    if ignored.any():
        known = data.noise(np.zeros(len(data.y))) + np.append(np.zeros(m), ignored)
        data = data._replace(known_noise=known)
    L = Factorised(data, cov, theta).L
    return L[m:, m:], blas.dtrsv(L, data.y, lower=True)[m:]


def _on_a_lattice(
    method: Toeplitz, ignored: Floats, cov: Covariance, theta: Floats
) -> tuple[Floats, Floats] | None:
    """Likewise from the last block of K⁻¹, which is the inverse of that covariance."""
    if (score := method.score(cov, theta)) is None:
        return None
    latest = np.arange(len(method.data.y))[-len(ignored) :]
    backwards = cholesky(np.ascontiguousarray(score.precision(latest)[::-1, ::-1]))[0]
    L = inverse_factor(backwards).T[::-1, ::-1]
    innovations = L.T @ score.alpha[score.grid.slots[latest]]
    if not ignored.any():
        return L, innovations
    L, residuals = np.asfortranarray(L), L @ innovations
    L = cholesky(blas.dsyrk(1.0, L, lower=True).T + np.diag(ignored))[0]
    return L, blas.dtrsv(L, residuals, lower=True)
