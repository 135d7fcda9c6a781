"""A large GP's exact mean with an estimate of its variance, for the price of the mean alone.

A variance costs the square of the rows, and moves a prediction only a little: through a warping, a
class's calibration, or caution far from the data. So it is regressed on cheap signs of it.
"""

import numpy as np

from gpsmith._gp.data import embed, sample_rows
from gpsmith._gp.inference.protocol import GlobalPosterior
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._gp.linalg import cholesky, inverse_factor
from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats

_MOST_EXACT = 400  # rows; with so few, the variance costs about as much as the mean
PROBES = 256  # points at which the true variance is learnt
_FEW = 128  # rows of the small GP
_BLOCK_ENTRIES = 2**17  # of the cross-covariance, which then stays in the cache


class QuickLatent:
    """Stands in for `gp.latent` at points like the `probes`."""

    def __init__(self, gp: GP, probes: Floats):
        expansions = [posterior.around(probes[:1]) for posterior in gp.posteriors]
        self._gp, Z = gp, expansions[0].Z
        self._weights = np.column_stack([expansion.weights for expansion in expansions])
        self._Z, self._few = embed(gp.cov, gp.theta, Z), sample_rows(len(Z), _FEW)
        self._halves = gp.cov.diagonal(self._Z) / 2
        K = gp.cov.matrix(embed(gp.cov, gp.theta, Z[self._few])) + np.diag(gp.noise(Z[self._few]))
        self._whitening = inverse_factor(cholesky(K)[0]).T
        self._least = 1e-4 * gp.likelihood.noise_variance + 1e-12 * self._halves.max()
        signs = self._read(probes)[1]
        self._range = signs.min(axis=0), signs.max(axis=0)
        logs = np.log(gp.posterior.predict(probes)[1] + self._least)
        self._slopes = np.linalg.lstsq(self._design(signs), logs, rcond=1e-6)[0]

    @staticmethod
    def suits(gp: GP) -> bool:
        posterior = gp.posterior
        is_global = isinstance(posterior, GlobalPosterior)
        return is_global and len(posterior.around(gp.problem.observed.X[:1]).Z) > _MOST_EXACT

    def __call__(self, X: Floats) -> Latent:
        mean, signs = self._read(X)
        variance = np.exp(self._design(signs) @ self._slopes)
        return Latent(mean, np.tile(variance, (len(mean), 1)), self._gp.noise(X))

    def _read(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the means, and the logarithms of the signs.

        Those are the variance under a few rows, and the squared distance to the nearest row.
        """
        cov, size = self._gp.cov, max(_BLOCK_ENTRIES // self._Z.n, 32)
        mean, signs = np.empty((len(X), self._weights.shape[1])), np.empty((len(X), 2))
        for rows in (slice(start, start + size) for start in range(0, len(X), size)):
            A = embed(cov, self._gp.theta, X[rows])
            K, prior = cov.matrix(A, self._Z), cov.diagonal(A)
            mean[rows] = K @ self._weights
            signs[rows, 0] = prior - np.sum((K[:, self._few] @ self._whitening) ** 2, axis=1)
            K -= self._halves
            signs[rows, 1] = prior - 2 * K.max(axis=1) + self._gp.likelihood.noise_variance
        return mean.T, np.log(np.maximum(signs, 0.0) + self._least)

    def _design(self, signs: Floats) -> Floats:
        """Return a quadratic in the signs, which goes on as a plane beyond those of the probes."""
        middle = np.mean(self._range, axis=0)
        a, b = (np.clip(signs, *self._range) - middle).T
        return np.column_stack([np.ones(len(a)), signs - middle, a * a, a * b, b * b])
