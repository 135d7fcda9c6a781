"""A GP from groups of inputs to several leads, which share its kernel and so one factorisation.

K = s·MAT32(r) + Σ v[g]·G[g] + 1 + noise·I, where G[g] holds the inner products of group g, and r²
sums each group's squared distances times w[g]. `theta` is the log of (w, v, s, noise).
"""

import time
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import OptimizeResult, minimize

from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

# On two markets' prices, a load and two transformers' readings, all from training rows, the error
# moved by under 1% with a spread from 0.4 to 1.5 and a count of leads from 3 to 8.
_SPREAD = 1.5  # of theta's prior
_INDEPENDENT = 3  # leads that a window counts for, as its neighbouring leads say much the same
_STEPS = 15  # 6 gave 2% more error
_SHRINKAGE = 25  # windows; with 1, series of 30 to 40 windows had 5% more error
_ROUNDING = 1e-9  # of standardised values


class Rolling(NamedTuple):
    """Each window's outputs, predicted from the windows that had ended by its origin."""

    mean: Floats  # (windows, leads)
    variance: Floats  # (windows,), up to a factor for each lead


def standardised(groups: list[Floats], n_ended: int) -> list[Floats]:
    """Centre each group, and give it a total variance of 1, over the first windows.

    A group that is constant there has nothing to teach, and is set to 0.
    """
    centred = [x - x[:n_ended].mean(axis=0) for x in groups]
    sizes = [np.sqrt(np.sum(x[:n_ended] ** 2) / n_ended) for x in centred]
    return [x / size if size > _ROUNDING else 0 * x for x, size in zip(centred, sizes, strict=True)]


def prior_centre(n_groups: int) -> Floats:
    """All groups count alike, and typical windows lie within a lengthscale of each other."""
    return np.log([*[0.25 / n_groups] * n_groups, *[0.5 / n_groups] * n_groups, 1.0, 0.5])


def _covariance(X: Floats, owners: np.ndarray, theta: Floats) -> tuple[Floats, Floats, Floats]:
    """Return K, its MAT32 term, and that term's derivative by r²."""
    (w, v), (s, noise) = np.exp(theta[:-2]).reshape(2, -1), np.exp(theta[-2:])
    inner = (X * w[owners]) @ X.T
    sizes = inner.diagonal()
    r = np.sqrt(3 * np.maximum(sizes[:, None] + sizes - 2 * inner, 0.0))
    decay = s * np.exp(-r)
    smooth = (1 + r) * decay
    K = smooth + (X * v[owners]) @ X.T + 1.0
    K.flat[:: len(K) + 1] += noise
    return K, smooth, -1.5 * decay


def _side_by_side(groups: list[Floats]) -> tuple[Floats, np.ndarray]:
    return np.hstack(groups), np.repeat(np.arange(len(groups)), [x.shape[1] for x in groups])


def loss_and_gradient(theta: Floats, groups: list[Floats], Y: Floats) -> tuple[float, Floats]:
    """Return minus the log evidence for each lead, with the outputs' common scale profiled out."""
    (X, owners), (n, n_leads) = _side_by_side(groups), Y.shape
    K, smooth, slope = _covariance(X, owners, theta)
    L = cholesky(K)[0]
    inverse = np.tril(lapack.dpotri(L, lower=True)[0])
    inverse += np.tril(inverse, -1).T
    alpha = inverse @ Y
    misfit = np.vdot(alpha, Y) / (n * n_leads) + 1e-300
    W = 0.5 * (inverse - alpha @ alpha.T / (n_leads * misfit))
    S = W * slope
    by_distance = 2 * (S.sum(axis=1) @ X**2 - np.sum(X * (S @ X), axis=0))
    by_product = np.sum(X * (W @ X), axis=0)
    by_group = [np.bincount(owners, each, len(groups)) for each in (by_distance, by_product)]
    gradient = np.append(np.ravel(by_group) * np.exp(theta[:-2]), [np.vdot(W, smooth), 0.0])
    gradient[-1] = np.trace(W) * np.exp(theta[-1])
    return float(0.5 * n * np.log(misfit) + np.log(L.diagonal()).sum()), gradient


def fit(groups: list[Floats], basis: Floats, Y: Floats, deadline: float) -> Floats:
    """Return the most probable `theta` for what the basis leaves of the outputs."""
    Y = Y - basis @ _slopes(basis - basis.mean(axis=0), Y - Y.mean(axis=0))[-1]
    Y = Y - Y.mean(axis=0)
    Y = Y / (Y.std(axis=0) + 1e-12)
    centre, count = prior_centre(len(groups)), min(_INDEPENDENT, Y.shape[1])

    def loss(theta: Floats) -> tuple[float, Floats]:
        value, gradient = loss_and_gradient(theta, groups, Y)
        shift = (theta - centre) / _SPREAD
        return count * value + float(shift @ shift) / 2, count * gradient + shift / _SPREAD

    def stop_when_late(intermediate_result: OptimizeResult) -> None:
        if time.time() > deadline:
            raise StopIteration

    bounds = np.column_stack([centre - 5 * _SPREAD, centre + 5 * _SPREAD])
    options = {"maxiter": _STEPS}
    return minimize(
        loss, centre, jac=True, bounds=bounds, callback=stop_when_late, options=options
    ).x


def _slopes(basis: Floats, Y: Floats) -> Floats:
    """Return the slopes that all leads share, given no window, the first, the first two, and so on.

    Each is drawn to 0 as by some more windows.
    """
    grams = np.cumsum(basis.swapaxes(1, 2) @ basis, axis=0)
    counts = 1 + np.arange(len(Y))[:, None]
    ridges = grams.diagonal(axis1=1, axis2=2) * _SHRINKAGE / counts + 1e-12
    products = np.cumsum(basis.swapaxes(1, 2) @ Y[..., None], axis=0)
    slopes = np.linalg.solve(grams + ridges[..., None] * np.eye(basis.shape[-1]), products)
    return np.vstack([np.zeros(basis.shape[-1]), slopes[..., 0]])


def forecast_rolling(
    groups: list[Floats], basis: Floats, Y: Floats, theta: Floats, ended: np.ndarray
) -> Rolling:
    """Predict every window. `ended` counts those that each may use, from the first on.

    Y has the outputs of the first windows. With K = LLᵀ and the innovations e = L⁻¹y, the first m
    windows give window i the mean Σ L[i, k]·e[k] over k < m, and leave it the variance Σ L[i, k]²
    over the other k. The same goes for each feature of the basis, whose slopes explain the rest.
    """
    L, m = cholesky(_covariance(*_side_by_side(groups), theta)[0])[0], len(Y)
    both = np.concatenate([basis[:m], Y[..., None]], axis=-1)
    white = solve_triangular(L[:m, :m], both.reshape(m, -1), lower=True, check_finite=False)
    is_known = np.arange(len(L)) < ended[:, None]
    foreseen = ((L * is_known)[:, :m] @ white).reshape(len(L), *both.shape[1:])
    white = white.reshape(both.shape)
    slopes = _slopes(white[..., :-1], white[..., -1])[ended, :, None]
    mean = foreseen[..., -1] + ((basis - foreseen[..., :-1]) @ slopes)[..., 0]
    return Rolling(mean, np.sum((np.tril(L) * ~is_known) ** 2, axis=1))
