"""Stand-ins for missing inputs, from the training rows that are nearest on the other columns."""

import numpy as np

from gpsmith._runtime.arrays import Floats

N_DONORS = 12
_POOL, _BLOCK = 2000, 500


def complete(X: Floats, training: Floats, numeric: np.ndarray) -> Floats:
    """Return N_DONORS completions of each row of X, as (N_DONORS, rows, columns).

    `numeric` marks the columns on which distance is measured.
    """
    from sklearn.metrics.pairwise import nan_euclidean_distances  # slow to import

    pool = training[np.random.default_rng(0).permutation(len(training))[:_POOL]]
    filled = np.repeat(X[None], N_DONORS, axis=0)
    for start in range(0, len(X), _BLOCK):
        block = X[start : start + _BLOCK]
        distances = nan_euclidean_distances(block[:, numeric], pool[:, numeric])
        for column in np.flatnonzero(np.isnan(block).any(axis=0)):
            rows, known = np.flatnonzero(np.isnan(block[:, column])), ~np.isnan(pool[:, column])
            values = np.zeros((len(rows), 1))  # the column's mean, if the pool has no value
            if known.any():
                nearest = np.argsort(distances[rows][:, known], axis=1, kind="stable")
                values = pool[known, column][nearest[:, :N_DONORS]]
            filled[:, start + rows, column] = values.T[np.arange(N_DONORS) % values.shape[1]]
    return filled
