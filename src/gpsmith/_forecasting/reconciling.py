"""Make forecasts add up, by weighted least squares (MinT with a diagonal covariance).

With the parts' forecasts b, the totals' a, the summing matrix A and variances V:

    b ← b + V_b Aᵀ (V_a + A V_b Aᵀ)⁻¹ (a − A b)

That system is of totals by totals, and sparse. Every total is then the sum of the new parts.

Parts' models share their faults: noisy parts all miss a trend that their total shows. The sum of k
parts then has k times the variance that a diagonal gives it, so V_a is divided by k. A missed trend
also grows with a part's size, so amounts take their shares of a correction by sd × √mean. Together
these lowered the CRPS of three tuning hierarchies by 1% to 2%.

A total's model has seen little of a new part, and would take its sales away again. So a new part is
not moved, and its mean square counts as doubt about its totals.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from gpsmith._runtime.arrays import Floats

_RIDGE = 1e-9  # of the parts' summed variance: the least for a total, which may be constant


class Draws(NamedTuple):
    """Forecasts of several series."""

    means: Floats  # (series, steps)
    variances: Floats  # likewise
    paths: Floats  # (series, steps, size)


def reconcile(
    parts: Draws, totals: Draws, A: sparse.csr_array, supports: Floats, newness: Floats, seed: int
) -> None:
    """Move the parts' means and paths.

    `supports` has each one's low, high and is_whole, and `newness` the share that it borrows.
    """
    rng = np.random.default_rng([seed, 3])
    low, high, is_whole = supports[:, :1], supports[:, 1:2], supports[:, 2] > 0
    sizes, are_amounts = A.sum(axis=1), (low >= 0).all()
    for step in range(parts.means.shape[1]):
        means, variances = parts.means[:, step], parts.variances[:, step]
        movable = (1 - newness) * variances
        shares = (1 - newness) * np.sqrt(variances * np.abs(means)) if are_amounts else movable
        gains = sparse.diags_array(shares) @ A.T
        summed = A @ gains
        doubt = totals.variances[:, step] / sizes + A @ (newness * (variances + means**2))
        # A total keeps the weight that the variances give it against its parts.
        ratios = doubt / np.maximum(A @ movable, _RIDGE * doubt + 1e-300) + _RIDGE
        own = np.where(summed.diagonal() > 0, ratios * summed.diagonal(), 1.0)
        solver = splu((summed + sparse.diags_array(own)).tocsc(), "MMD_AT_PLUS_A", 0.0)
        b, a = (np.column_stack([d.means[:, step], d.paths[:, step]]) for d in (parts, totals))
        b = np.clip(b + gains @ solver.solve(a - A @ b), low, high)
        mean, paths = b[:, :1], b[:, 1:]
        # Cutting the paths off at a floor raised their mean, and a total would add all that up.
        cut = np.flatnonzero((paths == low).any(axis=1) & (paths.shape[1] > 1))
        above = paths[cut] - low[cut]
        factors = (mean[cut] - low[cut]) / (above.mean(axis=1, keepdims=True) + 1e-300)
        paths[cut] = low[cut] + np.minimum(factors, 1.0) * above
        paths[is_whole] = np.floor(paths[is_whole] + rng.random(paths[is_whole].shape))
        parts.means[:, step], parts.paths[:, step] = mean[:, 0], paths
