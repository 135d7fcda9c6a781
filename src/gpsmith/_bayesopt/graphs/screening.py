"""Rank every possible edge without factorising a covariance for any of them.

An edge's kernel is nearly Φ Φᵀ, where Φ holds the products of its two variables' leading
eigenfunctions. A score test on those features shortlists pairs, at a cost of O(nD²) for all. The
gain in log likelihood from each shortlisted pair then follows from a low-rank update.
"""

import itertools
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._bayesopt.graphs.graph import Edge
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._gp.linalg import inverse_factor
from gpsmith._runtime.arrays import Floats

_RANK = 4  # of a number's kernel, whose eigenvalues fall fast
_NODES = 12
# The eigenvalues of unrelated choices are all equal, so none can be dropped. This many of the
# commonest choices are kept, as long as the score test has no more features than 500 numbers have.
_MOST_CHOICES, _MOST_FEATURES = 16, 2000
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
    features = [_eigenfunctions(model, i, X[:, i]) for i in range(X.shape[1])]
    residuals = solve_triangular(L, z, lower=True, check_finite=False)
    whiten = inverse_factor(L)
    prospects: list[Prospect] = []
    pairs = _shortlist(model, features, whiten, residuals, rng)

    def rank(pair: Edge) -> int:
        return len(features[pair[0]]) * len(features[pair[1]])

    for size, group in itertools.groupby(sorted(pairs, key=rank), key=rank):
        while chunk := list(itertools.islice(group, max(1, _SHORTLIST * _RANK**2 // size))):
            products = np.array(
                [(features[i][:, None] * features[j]).reshape(size, -1) for i, j in chunk]
            )
            V = (products.reshape(-1, len(X)) @ whiten.T).reshape(products.shape)
            gains = _gains(V, residuals)
            best = _LOG_VARIANCES[gains.argmax(axis=0)]
            prospects += map(Prospect, chunk, gains.max(axis=0), best)
    return sorted(prospects, key=lambda prospect: -prospect.gain)


def _gains(V: Floats, residuals: Floats) -> Floats:
    """Return the gain at each variance v, for each pair's whitened features V.

    With V Vᵀ = Q diag(λ) Qᵀ and b = QᵀV L⁻¹z, gain(v) = ½ Σ [v b²/(1 + vλ) − ln(1 + vλ)].
    """
    if V.shape[1] > V.shape[2]:  # more features than results: only VᵀV matters
        V = np.asarray(np.linalg.qr(V, mode="r"))
    spectra, Q = np.linalg.eigh(V @ V.transpose(0, 2, 1))
    b = np.einsum("pfg,pf->pg", Q, V @ residuals)
    v = np.exp(_LOG_VARIANCES)[:, None, None]
    growth = 1 + v * np.maximum(spectra, 1e-14 * spectra[:, -1:])
    return 0.5 * (v * b**2 / growth - np.log(growth)).sum(axis=2)


def _shortlist(
    model: AdditiveModel,
    features: list[Floats],
    whiten: Floats,
    residuals: Floats,
    rng: np.random.Generator,
) -> list[Edge]:
    """Return the likeliest new edges, by a score test of each product φ of features.

    It compares (φᵀK⁻¹z)² with its mean over values drawn from the model.
    """
    D, n = len(features), len(residuals)
    shapes = np.vstack([F[1:] for F in features])  # the first eigenfunction is nearly constant
    counts = np.array([len(F) - 1 for F in features])
    owners = np.repeat(np.eye(D), counts, axis=1)

    def squared_scores(white: Floats) -> Floats:
        return ((shapes * (white @ whiten)) @ shapes.T) ** 2

    expected = reduce(np.add, map(squared_scores, rng.standard_normal((_PROBES, n))))
    excess = _PROBES * squared_scores(residuals) / (expected + 1e-300) - 1
    rows, columns = np.triu_indices(D, 1)
    spreads = np.sqrt(np.maximum(np.outer(counts, counts), 1))
    statistic = (owners @ excess @ owners.T / spreads)[rows, columns]
    size = _SHORTLIST + D
    ranked = np.argsort(-statistic, kind="stable")[: size + len(model.graph)]
    pairs = zip(rows[ranked].tolist(), columns[ranked].tolist(), strict=True)
    return [pair for pair in pairs if pair not in model.graph][:size]


def _eigenfunctions(model: AdditiveModel, index: int, x: Floats) -> Floats:
    """Return F with n columns, and FᵀF near the variable's correlation matrix (Nyström)."""
    nodes, rank = np.linspace(0, 1, _NODES), _RANK
    if model.space.categorical[index]:
        levels, counts = np.unique(x, return_counts=True)
        rank = min(_MOST_CHOICES, _MOST_FEATURES // model.space.dimension)
        nodes = levels[np.argsort(-counts, kind="stable")[:rank]]
    values, vectors = np.linalg.eigh(model.correlation(index, nodes, nodes))
    leading = (vectors / np.sqrt(np.maximum(values, 1e-12)))[:, ::-1][:, :rank]
    return leading.T @ model.correlation(index, nodes, x)
