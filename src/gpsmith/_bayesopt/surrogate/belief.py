"""The posterior of the change f(x) − f(anchor), whole and term by term.

K = L Lᵀ is the covariance of the observations, α = K⁻¹z, and d = k(x, X) − k(anchor, X). The data
cannot tell which term owns a constant, so a term's own variance never shrinks; the variance of its
change does.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas

from gpsmith._bayesopt.acquisition.zooming import Grid
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.sections import Sections
from gpsmith._gp.linalg import inverse_factor, solve
from gpsmith._runtime.arrays import Floats


class Belief:
    """A model conditioned on values z at the first rows of X, and on its predictions at the rest.

    The anchor is the row with the lowest posterior mean, among the first `eligible`.
    """

    def __init__(
        self, model: AdditiveModel, X: Floats, z: Floats, L: Floats, eligible: int | None = None
    ):
        n = len(z)
        self.model, self._X, self._whiten = model, X, inverse_factor(L)
        self._alpha = np.append(solve(L[:n, :n], z), np.zeros(len(X) - n))
        # Deviations are rescaled to what these values show, in case the last fit is stale.
        self.scale = math.sqrt(z @ self._alpha[:n] / n) or 1.0
        self.noise_variance = self.scale**2 * model.noise_variance

        means = L @ (L.T @ self._alpha) - model.noise_variance * self._alpha
        self._row = int(np.argmin(means[:eligible]))
        self.anchor, self.anchor_mean = X[self._row], means[self._row]
        self._weights = model.weights(model.theta)
        self._sections = Sections(model.space, model.kernel, self._weights, X)
        self._at_anchor = model.kernel.gram(self._weights, self.anchor[None], X)[0]
        self._least_variance = 1e-14 * self._at_anchor[self._row]  # what rounding leaves

    def change(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of the change, at each row of `points`."""
        d = self.model.kernel.gram(self._weights, points, self._X) - self._at_anchor
        return self._moments(d)

    def change_with_gradients(self, x: Floats) -> tuple[float, float, Floats, Floats]:
        """Like `change` at one point, then the gradients of both results by x."""
        k, slopes = self._sections.with_slopes(x)
        d = k - self._at_anchor
        v = self._whiten @ d
        sd = math.sqrt(max(-2 * d[self._row] - v @ v, 0.0) + self._least_variance)
        pull = v @ self._whiten
        pull[self._row] += 1
        by_sd = slopes @ pull * (-self.scale / sd)
        return d @ self._alpha, self.scale * sd, slopes @ self._alpha, by_sd

    def term_changes(self, terms: Sequence[int], grid: Grid) -> list[tuple[Floats, Floats]]:
        """Tabulate the mean and the standard deviation of each SE term's own change.

        A table has an axis for each member of the term that is in `grid`. The others stay put.
        """
        parts = [self._sections.change_on_grid(t, self.anchor, grid) for t in terms]
        rows = [d.reshape(-1, len(self._X)) for d in parts]
        cuts = np.cumsum(list(map(len, rows)))[:-1]
        means, sds = (np.split(flat, cuts) for flat in self._moments(np.concatenate(rows)))
        return [
            (mean.reshape(d.shape[:-1]), sd.reshape(d.shape[:-1]))
            for d, mean, sd in zip(parts, means, sds, strict=True)
        ]

    def _moments(self, d: Floats) -> tuple[Floats, Floats]:
        prior = -2 * d[:, self._row]  # 2·(k(x, x) − k(x, anchor)), as the kernel is stationary
        V = blas.dtrmm(1.0, self._whiten, d.T, lower=True)
        variances = np.maximum(prior - np.einsum("ij,ij->j", V, V), 0.0) + self._least_variance
        return d @ self._alpha, self.scale * np.sqrt(variances)
