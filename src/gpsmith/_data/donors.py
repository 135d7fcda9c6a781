"""Stand-ins for missing inputs, from the training rows that are nearest on the other columns."""

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints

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
                values = pool[known, column][_nearest(distances[rows][:, known])]
            filled[:, start + rows, column] = values.T[np.arange(N_DONORS) % values.shape[1]]
    return filled


def _nearest(distances: Floats) -> Ints:
    """Return the first N_DONORS of each row's stable sort, in a tenth of its time."""
    distances, count = np.fmin(distances, np.inf), min(N_DONORS, distances.shape[1])  # NaN is last
    last = np.partition(distances, count - 1, axis=1)[:, [count - 1]]
    is_nearer, is_tied = distances < last, distances == last
    room = count - is_nearer.sum(axis=1, keepdims=True)
    is_kept = is_nearer | (is_tied & (is_tied.cumsum(axis=1, dtype=np.int32) <= room))
    kept = np.nonzero(is_kept)[1].reshape(-1, count)
    order = np.argsort(np.take_along_axis(distances, kept, axis=1), axis=1, kind="stable")
    return np.take_along_axis(kept, order, axis=1)
