"""How well a model predicts each trial from the others."""

import numpy as np

from gpsmith._gp.linalg import inverse_factor, solve
from gpsmith._runtime.arrays import Floats


def left_out(L: Floats, z: Floats) -> tuple[Floats, Floats]:
    """Return each value's error, and its variance with noise. L factorises the covariance."""
    precision = np.square(inverse_factor(L)).sum(axis=0)
    return solve(L, z) / precision, 1 / precision


def log_densities(L: Floats, z: Floats) -> Floats:
    """Return each value's log density given the others, up to a constant."""
    errors, variances = left_out(L, z)
    return -0.5 * (errors**2 / variances + np.log(variances))
