"""Notice rows that are copies of others, and so are no second look at the noise."""

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints

# Replicates agree more often than any two rows do, as they share their signal. This many times
# the odds takes a noise of under a twentieth of the target's spread, at the target's own rounding.
_EXCESS_ODDS = 20.0
_DESIGNED_REPEATS = 3.0


def find_copies(X: Floats, y: Floats) -> Ints:
    """Return the rows that repeat the one before them, in rows sorted by X and then by y.

    There are none if agreement is as common as chance would have it, as it is for small counts.
    Nor are there in a design that repeats most settings of its inputs several times: if those
    agree, the function is exact.
    """
    X = np.nan_to_num(X, nan=np.inf)
    same_inputs = np.append(False, (X[1:] == X[:-1]).all(axis=1))
    copies = same_inputs & np.append(False, y[1:] == y[:-1])
    if not copies.any():
        return np.flatnonzero(copies)
    n_inputs = np.sum(~same_inputs)
    log_settings = sum(np.log(len(np.unique(x))) for x in X.T)
    is_design = len(y) >= _DESIGNED_REPEATS * n_inputs and np.log(2 * n_inputs) >= log_settings
    replicates, tied = _pairs(np.cumsum(~same_inputs)), _pairs(np.cumsum(~copies))
    others = len(y) * (len(y) - 1) / 2 - replicates
    others_tied = _pairs(y) - tied
    is_excess = (
        tied * (others - others_tied) > _EXCESS_ODDS * (replicates - tied + 0.5) * others_tied
    )
    return np.flatnonzero(copies & is_excess & (not is_design))


def _pairs(labels: np.ndarray) -> float:
    counts = np.unique(labels, return_counts=True)[1]
    return float(counts @ (counts - 1.0) / 2)
