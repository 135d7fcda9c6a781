"""Rank every possible edge without factorising a covariance for any of them.

An edge's kernel is nearly Φ Φᵀ, where Φ holds the products of its two variables' leading
eigenfunctions. A score test on those features shortlists pairs, at a cost of O(nD²) for all. The
gain in log likelihood from each shortlisted pair then follows from a low-rank update.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._bayesopt.graphs.graph import Edge
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._gp.linalg import inverse_factor
from gpsmith._runtime.arrays import Floats

_RANK = 4
_NODES = 12
_PROBES = 16
_SHORTLIST = 100
_LOG_VARIANCES = np.arange(-20.0, 8.0)


class Prospect(NamedTuple):
    edge: Edge
    gain: float  # in log likelihood, at the best variance
    log_variance: float


def screen(
    model: AdditiveModel, X: Floats, z: Floats, L: Floats, rng: np.random.Generator
) -> list[Prospect]:
    """Return the promising edges that the model lacks, best first. L factorises its covariance."""
    features = np.stack([_eigenfunctions(model, i, X[:, i]) for i in range(X.shape[1])])
    residuals = solve_triangular(L, z, lower=True, check_finite=False)
    whiten = inverse_factor(L)
    prospects: list[Prospect] = []
    pairs = _shortlist(model, features, whiten, residuals, rng)
    for start in range(0, len(pairs), _SHORTLIST):
        chunk = pairs[start : start + _SHORTLIST]
        i, j = np.transpose(chunk)
        products = (features[i, :, None] * features[j, None]).reshape(-1, len(X))
        V = (products @ whiten.T).reshape(len(chunk), _RANK**2, len(X))
        # With V Vᵀ = Q diag(λ) Qᵀ and b = QᵀV L⁻¹z, gain(v) = ½ Σ [v b²/(1 + vλ) − ln(1 + vλ)].
        spectra, Q = np.linalg.eigh(V @ V.transpose(0, 2, 1))
        b = np.einsum("pfg,pf->pg", Q, V @ residuals)
        v = np.exp(_LOG_VARIANCES)[:, None, None]
        growth = 1 + v * np.maximum(spectra, 1e-14 * spectra[:, -1:])
        gains = 0.5 * (v * b**2 / growth - np.log(growth)).sum(axis=2)
        prospects += map(Prospect, chunk, gains.max(axis=0), _LOG_VARIANCES[gains.argmax(axis=0)])
    return sorted(prospects, key=lambda prospect: -prospect.gain)


def _shortlist(
    model: AdditiveModel,
    features: Floats,
    whiten: Floats,
    residuals: Floats,
    rng: np.random.Generator,
) -> list[Edge]:
    """Return the likeliest new edges, by a score test of each product φ of features.

    It compares (φᵀK⁻¹z)² with its mean over values drawn from the model.
    """
    D, _, n = features.shape
    shapes = features[:, 1:].reshape(-1, n)  # the first eigenfunction is nearly constant

    def squared_scores(white: Floats) -> Floats:
        return ((shapes * (white @ whiten)) @ shapes.T) ** 2

    expected = reduce(np.add, map(squared_scores, rng.standard_normal((_PROBES, n))))
    ratios = squared_scores(residuals) / (expected + 1e-300)
    rows, columns = np.triu_indices(D, 1)
    statistic = ratios.reshape(D, _RANK - 1, D, _RANK - 1).sum(axis=(1, 3))[rows, columns]
    size = _SHORTLIST + D
    ranked = np.argsort(-statistic, kind="stable")[: size + len(model.graph)]
    pairs = zip(rows[ranked].tolist(), columns[ranked].tolist(), strict=True)
    return [pair for pair in pairs if pair not in model.graph][:size]


def _eigenfunctions(model: AdditiveModel, index: int, x: Floats) -> Floats:
    """Return F of shape (_RANK, n), with FᵀF near the variable's correlation matrix (Nyström)."""
    categorical = model.space.categorical[index]
    nodes = np.unique(x)[: 4 * _NODES] if categorical else np.linspace(0, 1, _NODES)
    rate = 0.5 * np.exp(-2 * model.theta[model.lengthscales][index])

    def correlation(codes: Floats) -> Floats:
        gaps = nodes[:, None] - codes
        return np.exp(-rate * (gaps != 0 if categorical else gaps**2))

    values, vectors = np.linalg.eigh(correlation(nodes))
    leading = (vectors / np.sqrt(np.maximum(values, 1e-12)))[:, ::-1][:, :_RANK]
    return np.pad(leading.T @ correlation(x), ((0, _RANK - leading.shape[1]), (0, 0)))
