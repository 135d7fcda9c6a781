"""The posterior of f(x), and that of the change f(x) − f(anchor), whole and term by term.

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


class SurrogatePosterior:
    """A model conditioned on values z at the first rows of X, and on its own means at the rest."""

    def __init__(self, model: AdditiveModel, X: Floats, z: Floats, L: Floats):
        n = len(z)
        self.model, self.X, self._whiten = model, X, inverse_factor(L)
        self._alpha = np.append(solve(L[:n, :n], z), np.zeros(len(X) - n))
        # Deviations are rescaled to what these values show, in case the last fit is stale.
        self.scale = math.sqrt(z @ self._alpha[:n] / n) or 1.0
        self.noise_variance = self.scale**2 * model.noise_variance
        self.means = L @ (L.T @ self._alpha) - model.noise_variance * self._alpha  # at X
        self._weights = model.weights(model.theta)
        self._sections = Sections(model.space, model.kernel, self._weights, X)
        self._prior = np.exp(self._weights[: len(model.kernel.terms)]).sum()  # k(x, x)
        self._least_variance = 1e-14 * self._prior  # what rounding leaves

    def at(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation at each row of `points`."""
        return self._moments(self._cross(points), self._prior)

    def draws(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return joint draws of f at the rows of `points`, one draw a row."""
        k = self._cross(points)
        V = k @ self._whiten.T
        variances, vectors = np.linalg.eigh(self.model.kernel.gram(self._weights, points) - V @ V.T)
        root = vectors * (self.scale * np.sqrt(np.maximum(variances, 0.0)))
        return k @ self._alpha + rng.standard_normal((count, len(points))) @ root.T

    def with_gradients(self, x: Floats) -> tuple[float, float, Floats, Floats]:
        """Return the mean and the standard deviation at one point, then their gradients by x."""
        k, slopes = self._sections.with_slopes(x)
        return self._differentiated(k, slopes, self._prior, 0.0)

    def _cross(self, points: Floats) -> Floats:
        return self.model.kernel.gram(self._weights, points, self.X)

    def _moments(self, k: Floats, prior: Floats | float) -> tuple[Floats, Floats]:
        V = blas.dtrmm(1.0, self._whiten, k.T, lower=True)
        variances = np.maximum(prior - np.einsum("ij,ij->j", V, V), 0.0) + self._least_variance
        return k @ self._alpha, self.scale * np.sqrt(variances)

    def _differentiated(
        self, k: Floats, slopes: Floats, prior: float, half_by_prior: Floats | float
    ) -> tuple[float, float, Floats, Floats]:
        v = self._whiten @ k
        sd = math.sqrt(max(prior - v @ v, 0.0) + self._least_variance)
        by_sd = (half_by_prior - slopes @ (v @ self._whiten)) * (self.scale / sd)
        return float(k @ self._alpha), self.scale * sd, slopes @ self._alpha, by_sd


class Change:
    """The posterior of f(x) − f(anchor), where the anchor is one of its rows.

    As the kernel is stationary, the prior variance is 2·(k(x, x) − k(x, anchor)) = −2·d[row].
    """

    def __init__(self, posterior: SurrogatePosterior, row: int):
        self.model, self._posterior, self._row = posterior.model, posterior, row
        self.anchor, self.anchor_mean = posterior.X[row], posterior.means[row]
        self._at_anchor = posterior._cross(self.anchor[None])[0]

    def at(self, points: Floats) -> tuple[Floats, Floats]:
        return self._moments(self._posterior._cross(points) - self._at_anchor)

    def with_gradients(self, x: Floats) -> tuple[float, float, Floats, Floats]:
        k, slopes = self._posterior._sections.with_slopes(x)
        d = k - self._at_anchor
        return self._posterior._differentiated(d, slopes, -2 * d[self._row], -slopes[:, self._row])

    def by_term(self, terms: Sequence[int], grid: Grid) -> list[tuple[Floats, Floats]]:
        """Tabulate the mean and the standard deviation of each SE term's own change.

        A table has an axis for each member of the term that is in `grid`. The others stay put.
        """
        parts = [self._posterior._sections.change_on_grid(t, self.anchor, grid) for t in terms]
        rows = [d.reshape(-1, len(self._at_anchor)) for d in parts]
        cuts = np.cumsum(list(map(len, rows)))[:-1]
        means, sds = (np.split(flat, cuts) for flat in self._moments(np.concatenate(rows)))
        return [
            (mean.reshape(d.shape[:-1]), sd.reshape(d.shape[:-1]))
            for d, mean, sd in zip(parts, means, sds, strict=True)
        ]

    def _moments(self, d: Floats) -> tuple[Floats, Floats]:
        return self._posterior._moments(d, -2 * d[:, self._row])
