"""A GP on ranked scores, which orders a pool of points by their upper confidence bound."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from gpsmith._gp.inference.exact import log_density
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_NOISES = (0.05, 0.4)
_LENGTHSCALES = (0.1, 0.25, 0.6, 1.5)  # times √dimension


class Surrogate:
    """A Gaussian kernel on points of about unit variance, times any further `correlation` matrix.

    Scores are replaced by normal quantiles of their ranks, so that their scale and their outliers
    do not matter. The lengthscale and the noise are the likeliest of a small grid.
    """

    def __init__(self, points: Floats, scores: Floats, correlation: Floats | float = 1.0):
        self._points = points
        from scipy.stats import rankdata  # slow to import, and a forecast has no use for it

        y = ndtri((rankdata(scores) - 0.5) / len(scores))
        distances, options = cdist(points, points, "sqeuclidean"), []
        for lengthscale in _LENGTHSCALES:
            rate = 0.5 / (lengthscale**2 * points.shape[1])
            K = np.exp(-np.minimum(rate * distances, 100)) * correlation
            for noise in _NOISES:
                L = cholesky(K + noise * np.eye(len(y)))[0]
                options.append((*log_density(L, y), rate, L))
        _, self._alpha, self._rate, self._L = max(options, key=lambda option: option[0])

    def upper_bound(self, pool: Floats, weight: float, correlation: Floats | float = 1.0) -> Floats:
        """Return the pool's upper confidence bounds. `correlation` multiplies the kernel."""
        distances = cdist(pool, self._points, "sqeuclidean")
        K = np.exp(-np.minimum(self._rate * distances, 100)) * correlation
        V = solve_triangular(self._L, K.T, lower=True, check_finite=False)
        return K @ self._alpha + weight * np.sqrt(np.maximum(1 - (V * V).sum(axis=0), 0.0))


def candidate_pool(points: Floats, scores: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Draw where the bound may be highest: anywhere, and at many distances from the best points."""
    fresh = rng.standard_normal((size, points.shape[1]))
    incumbents = points[np.argsort(-scores, kind="stable")[:5]]
    centres = incumbents[rng.integers(len(incumbents), size=size)]
    reach = np.minimum(np.exp(rng.uniform(np.log(0.05), np.log(2.0), (size, 1))), 1.0)
    return np.sqrt(1 - reach**2) * centres + reach * fresh
