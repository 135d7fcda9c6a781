"""How much each column of a table moves the prediction, alone and in pairs.

A column's total effect is ½ E[(f(x) − f(x with that column from another row))²] (Jansen, 1999),
and a pair's interaction is ¼ of the mean square of the matching second difference.
"""

import itertools
import math
from functools import cached_property

import numpy as np

from gpsmith._explain.findings import Yardstick
from gpsmith._explain.terms import Terms
from gpsmith._runtime.arrays import Floats

_PREDICTIONS = 8000  # that the total effects may take, over all columns
_BACKGROUND = 80  # rows that a curve averages over
_PAIRED_COLUMNS = 6
_MAJOR_SHARE, _LEAST_SHARE = 0.02, 0.001  # of the sum of the total effects
_MAX_LEVELS, _REPEATS = 12, 3


class Influence:
    """Effects are variances of the standardised target."""

    def __init__(self, terms: Terms):
        self.terms, self.training = terms, terms.member.training
        X = self.training.data.X
        size = int(np.clip(_PREDICTIONS / X.shape[1], 30, 1000))
        self._X, self._other = X[np.random.default_rng(0).integers(len(X), size=(2, size))]
        noise = float(terms.member.noise(self._X).mean())
        self.yardstick = Yardstick(len(X), noise)
        self.means = self._swapped()  # (terms, rows); several classes' rows side by side
        read = {j for t in terms.signal for j in terms.columns(t)}
        self._changes = np.array(
            [
                self._swapped(j) - self.means if j in read else 0 * self.means
                for j in range(X.shape[1])
            ]
        )
        self.by_term = 0.5 * (self._changes**2).mean(axis=2)  # (columns, terms)
        self.totals = 0.5 * (self._changes.sum(axis=1) ** 2).mean(axis=1)
        self.shares = self.totals / (self.totals.sum() or 1.0)
        self.ranked: list[int] = np.argsort(-self.totals, kind="stable").tolist()
        seen = (self.totals >= self.yardstick.least_variance) & (self.shares >= _LEAST_SHARE)
        self.seen = [j for j in self.ranked if seen[j]]
        self.major = [j for j in self.seen if self.shares[j] >= min(_MAJOR_SHARE, 0.5 / len(seen))]

    def _swapped(self, *columns: int) -> Floats:
        X = self._X.copy()
        X[:, columns] = self._other[:, columns]
        return np.hstack([each.term_means(X) for each in self.terms.member.posteriors])

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The leading columns whose effects depend on each other, the strongest pair first."""
        effects = {}
        for i, j in itertools.combinations(self.seen[:_PAIRED_COLUMNS], 2):
            second = self._swapped(i, j) - self.means - self._changes[i] - self._changes[j]
            effects[i, j] = 0.25 * np.mean(second.sum(axis=0) ** 2)
        least = max(self.yardstick.least_variance, 0.005 * self.totals.sum())
        return sorted((p for p in effects if effects[p] >= least), key=lambda p: -effects[p])

    def period(self, j: int) -> float:
        """Return the shortest period of a cycle along a column, or infinity."""
        periods = [
            math.exp(self.terms.theta[i])
            for i, parameter in enumerate(self.terms.cov.parameters)
            if (parameter.role, parameter.column) == ("period", j)
            and self.by_term[j, parameter.term] >= self.yardstick.least_variance
        ]
        return min(periods, default=math.inf)

    def grid(self, j: int, size: int = 40) -> Floats:
        """Return a column's commonest levels, or points across the middle 96% of its values.

        Of a column with many cycles, they cover the last few.
        """
        x = self.training.data.X[:, j]
        if self.training.inputs[j].kind == "category":
            levels, counts = np.unique(x, return_counts=True)
            return np.sort(levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]])
        low, high = np.quantile(x, [0.02, 0.98], method="nearest")
        low, high = (low, high) if low < high else (x.min(), x.max())
        if high - low > _REPEATS * (period := self.period(j)):  # an even grid would alias it
            low = high - _REPEATS * period
        values = np.unique(x[(low <= x) & (x <= high)])
        return values if len(values) <= 8 else np.linspace(low, high, size)

    def scenarios(self, columns: list[int], points: Floats, rows: int = _BACKGROUND) -> Floats:
        """Set `columns` to each of `points` in some training rows; (points, rows, all columns)."""
        X = np.repeat(self._X[None, :rows], len(points), axis=0)
        X[:, :, columns] = points.reshape(len(points), 1, -1)
        return X

    def outcomes(self, columns: list[int], points: Floats, rows: int = _BACKGROUND) -> Floats:
        """Return the standardised predictions for `scenarios`, as (points, rows)."""
        X = self.scenarios(columns, points, rows)
        means = self.terms.member.posterior.predict(X.reshape(-1, X.shape[2]), variance=False)[0]
        return means.reshape(X.shape[:2])
