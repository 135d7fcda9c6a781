"""Training data as the engine sees it, and the noise on each row.

The engine's theta is the covariance's parameters followed by the log noise variance.
"""

from typing import NamedTuple

import numpy as np

from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._runtime.arrays import Floats


class Data(NamedTuple):
    """Standardised rows."""

    X: Floats  # (n, columns)
    y: Floats
    known_noise: Floats | None = None  # a variance per row, on top of the fitted noise

    def take(self, rows: np.ndarray | slice) -> "Data":
        known = None if self.known_noise is None else self.known_noise[rows]
        return Data(np.asfortranarray(self.X[rows]), self.y[rows], known)


def row_noise(cov: Covariance, theta: Floats, A: Embedding, known: Floats | None) -> Floats:
    """Return each row's noise variance: the fitted level, the WN terms and what is known."""
    noise = cov.white(A) + np.exp(theta[-1])
    return noise if known is None else noise + known


def row_noise_gradient(cov: Covariance, theta: Floats, A: Embedding, w: Floats) -> Floats:
    """Differentiate Σ w·row_noise by theta."""
    return np.append(cov.contract_white(w, A), np.exp(theta[-1]) * w.sum())
