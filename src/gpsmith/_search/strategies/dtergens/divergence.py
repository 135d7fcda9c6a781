"""The surrogate's factor for policies: exp(−JS/λ)."""

import numpy as np

from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.dtergens.policy import PolicyDistribution

_GRID = np.linspace(-4.0, 4.0, 17)


def discretise(policy: PolicyDistribution) -> Floats:
    """Return each coordinate's probabilities on a common grid, flattened together."""
    z = (_GRID - policy.mean[..., None]) * np.exp(-policy.log_std[..., None])
    squares = z**2 - (z**2).min(axis=-1, keepdims=True)
    p = np.exp(-0.5 * np.minimum(squares, 100.0))
    return (p / p.sum(axis=-1, keepdims=True)).reshape(*p.shape[:-2], p.shape[-2] * len(_GRID))


def policy_correlation(P: Floats, Q: Floats, scale: float) -> Floats:
    """Return exp(−JS/scale) between the rows of P and of Q, summing JS over the coordinates.

    JS between discrete distributions is a squared Hilbert distance, and so is a sum of them, so
    the result is positive semidefinite.
    """
    mixed = np.array([_entropy((p + Q) / 2) for p in P])
    divergence = mixed - (_entropy(P)[:, None] + _entropy(Q)) / 2
    return np.exp(-np.maximum(divergence, 0.0) / scale)


def _entropy(p: Floats) -> Floats:
    return -np.einsum("...i,...i->...", p, np.log(p))
