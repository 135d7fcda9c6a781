"""Sobol's indices of a model's prediction, with independent inputs distributed as in training.

With two samples A and B, and A_j that is A with B's column j, the main index of j is
E[f(B) (f(A_j) − f(A))] (Saltelli et al. 2010) and the total one E[(f(A) − f(A_j))²] / 2 (Jansen
1999), each over the variance of f. Several classes' variances are added up (Gamboa et al. 2013).
"""

from typing import NamedTuple

import numpy as np
from scipy.stats.qmc import Sobol

from gpsmith._explain.attribution.function import FittedFunction
from gpsmith._runtime.arrays import Floats

_FIRST, _LEAST, _MOST = 512, 128, 16_384  # rows of each sample
_SETTLED = 0.004  # the most that an index may move when the samples are doubled
_SECONDS = 1.5  # as planned
_BLOCK_ENTRIES = 2**21


class Indices(NamedTuple):
    """Shares of the prediction's variance, for each of the user's columns."""

    main: Floats
    total: Floats


def sobol_indices(function: FittedFunction) -> Indices:
    d, rows = len(function.players), function.dataset.filled(function.rows)
    cost = sum(share.cost for share in function.shares)
    affordable = np.clip(_SECONDS / (cost * (d + 2)), _LEAST, _MOST)
    most = 2 ** int(np.log2(affordable))
    # Each player's rows in order of its value, so that even points give even quantiles.
    orders = [np.lexsort(rows[:, function.owners == j].T) for j in range(d)]
    points = (Sobol(2 * d, seed=0).random(most) * len(rows)).astype(int).reshape(most, d, 2)
    A, B = (
        np.column_stack(
            [rows[orders[j][points[:, j, k]], i] for i, j in enumerate(function.owners)]
        )
        for k in (0, 1)
    )
    values, found, count = [], np.full((2, d), np.inf), 0
    while count < most:
        start, count = count, min(max(2 * count, _FIRST), most)
        values.append(_predictions(function, A[start:count], B[start:count]))
        before, found = found, _estimates(np.concatenate(values, axis=1))
        if np.abs(found - before).max() < _SETTLED:
            break
    wide = np.zeros((2, len(function.names)))
    wide[:, function.players] = found
    return Indices(*wide)


def _predictions(function: FittedFunction, A: Floats, B: Floats) -> Floats:
    """Return f at A, at B and at each A_j, as (2 + players, rows, outputs)."""
    players = range(len(function.players))
    taken = np.array(
        [function.owners < 0, function.owners >= 0, *(function.owners == j for j in players)]
    )
    parts = []
    for some in np.array_split(taken, min(len(taken) * A.size // _BLOCK_ENTRIES + 1, len(taken))):
        X = np.where(some[:, None], B, A).reshape(-1, A.shape[1])
        parts.append(function(X).reshape(len(some), len(A), -1))
    return np.concatenate(parts)


def _estimates(values: Floats) -> Floats:
    """Return the main and the total indices, as (2, players)."""
    rounding = 1e-10 * np.abs(values).max()
    values = values - values[:2].mean(axis=(0, 1))
    at_a, at_b, changes = values[0], values[1], values[2:] - values[0]
    variance = np.sum(at_a**2 + at_b**2) / 2
    if variance <= at_a.size * rounding**2:  # the prediction is a constant
        return np.zeros((2, len(changes)))
    if len(changes) == 1:
        return np.ones((2, 1))
    total = np.minimum(np.sum(changes**2, axis=(1, 2)) / (2 * variance), 1.0)
    return np.array([np.clip(np.sum(at_b * changes, axis=(1, 2)) / variance, 0.0, total), total])
