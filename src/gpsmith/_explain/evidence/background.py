"""What moves a series with no pattern to name: a random walk, and rough and smooth spells."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.optimize import minimize

from gpsmith._explain.evidence import kalman
from gpsmith._explain.evidence.rows import Rows
from gpsmith._runtime.arrays import Floats

_PENALTY = 3.0  # of having any: on white noise, its five numbers gain this much once in 50 series
_LONGEST = 0.15  # of the span. What is slower is a walk or a trend
_RATIOS = -12.0, 16.0  # the logarithms of a variance over the noise's
_SHAKE = 1e-4  # the step of finite differences
_TOLERANCE, _ITERATIONS = 0.03, 25  # in log likelihood; and of L-BFGS


class Background:
    """The covariance Σ of the rows about the named parts, in units of σ².

    `logs` holds the logarithms of the walk's variance over the span, and of the variance and the
    length of each kind of spell. Without it there is only noise.
    """

    def __init__(self, rows: Rows, logs: Floats | None = None):
        self.rows, self.logs = rows, logs
        self.penalty = 0.0 if logs is None else _PENALTY
        noise = rows.noise + rows.extra
        if logs is None:
            self._weights = noise**-0.5
        else:
            self._gains = np.empty((len(rows), 8))
            kalman.factor(rows.t, noise, np.exp(logs), np.zeros((4, 4)), self._gains)
            self._weights = self._gains[:, 7]
        self.log_determinant = -2 * float(np.log(self._weights).sum())

    def whiten(self, Y: Floats) -> Floats:
        """Return L⁻¹Y, for Σ = LLᵀ and Y of shape (rows, columns)."""
        return self._apply(kalman.whiten, Y)

    def solve(self, Y: Floats) -> Floats:
        return self._apply(kalman.finish, self.whiten(Y))

    def _apply(self, loop: object, Y: Floats) -> Floats:
        if self.logs is None:
            return Y * self._weights[:, None]
        out = np.empty(Y.shape)
        loop(self._gains, np.ascontiguousarray(Y), np.zeros((4, Y.shape[1])), out)  # type: ignore[operator]
        return out

    @cached_property
    def precisions(self) -> Floats:
        """vᵀΣ⁻¹v, for a spike v at each row and then for a step from each row on."""
        if self.logs is None:
            return np.array([self._weights**2, np.cumsum(self._weights[::-1] ** 2)[::-1]])
        out = np.empty((2, len(self.rows)))
        kalman.precisions(self._gains, np.zeros((4, 4)), np.zeros(4), out)
        return out

    def log_likelihood(self, parts: Floats) -> float:
        """Return the likelihood of the last column, given free multiples of the others."""
        W = self.whiten(parts)
        G = W.T @ W
        G.flat[:: len(G) + 1] *= 1 + 1e-12
        L, failed = dpotrf(G, lower=True)
        pivots = np.abs(L.diagonal()) + 1e-150
        if 0 < failed < len(G):
            return -1e300
        volume = 0.5 * self.log_determinant + float(np.log(pivots[:-1]).sum())
        scale = self.rows.scale(0.0 if failed else pivots[-1] ** 2)
        freed = 0.5 * (len(G) - 2) * math.log(scale)  # each multiple takes a degree of freedom
        return self.rows.log_likelihood(0.0 if failed else pivots[-1] ** 2) + freed - volume

    def refitted(self, parts: Floats) -> "Background":
        """Climb from the best of this background and a few plain ones."""
        rows, n = self.rows, len(self.rows)
        lengths = math.log(min(0.7 * rows.gap, _LONGEST / 2)), math.log(_LONGEST)
        middle, walk = sum(lengths) / 2, math.log(n)
        bounds = np.array([np.add(_RATIOS, walk), _RATIOS, lengths, _RATIOS, lengths])
        bounds[4, 0] += math.log(2)  # a smooth spell needs more rows to show

        def loss(logs: Floats) -> float:
            return -Background(rows, logs).log_likelihood(parts)

        def with_slope(logs: Floats) -> tuple[float, Floats]:
            here = loss(logs)
            slopes = [(loss(shaken) - here) / _SHAKE for shaken in logs + _SHAKE * np.eye(5)]
            return here, np.array(slopes)

        faint = np.array([1 - walk, -3.0, lengths[0] + 1, -3.0, middle + 0.5])
        starts = [faint] if self.logs is None else [self.logs, np.maximum(self.logs, faint - 1)]
        for i, sizes in ((0, (5 - walk, walk / 2, walk + 1)), (1, (0, 3)), (3, (0, 3, 7))):
            starts += [np.where(np.arange(5) == i, size, starts[0]) for size in sizes]
        start = min((np.clip(logs, *bounds.T) for logs in starts), key=loss)
        options = {"maxiter": _ITERATIONS, "ftol": _TOLERANCE / (abs(loss(start)) + n), "maxls": 5}
        best = minimize(with_slope, start, jac=True, bounds=bounds, options=options)
        return Background(rows, best.x)
