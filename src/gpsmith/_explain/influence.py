"""How much each column of a table moves the prediction.

A column's total effect is ½ E[(f(x) − f(x with that column from another row))²] (Jansen, 1999).
"""

import math

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._explain.terms import Terms
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats

_PREDICTIONS = 4000  # that the total effects may take, over all columns
_BACKGROUND = 40  # rows that a curve averages over
_MAX_LEVELS, _REPEATS = 12, 3
_TAIL_ROWS = 20  # beyond either end of a curve, at most
_ACTING = 0.03  # of the leading column's effect on a term


def entries(dataset: Dataset) -> dict[int, int]:
    """Return the place of the input that says where a column is blank, by that column's place."""
    names = [column.name for column in dataset.inputs]
    own = {
        j: dataset.columns[c.blank_of].name
        for j, c in enumerate(dataset.inputs)
        if c.blank_of is not None
    }
    return {names.index(name): j for j, name in own.items() if name in names}


def column_grid(
    dataset: Dataset, j: int, size: int = 40, period: float = math.inf, tail: float | None = None
) -> Floats:
    """Return a column's commonest levels, or points across its values without either `tail`.

    Of a column with many cycles, they cover the last few.
    """
    x = dataset.observed.X[:, j]
    if dataset.inputs[j].kind == "category":
        levels, counts = np.unique(x, return_counts=True)
        return np.sort(levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]])
    tail = min(0.02, _TAIL_ROWS / len(x)) if tail is None else tail
    low, high = np.quantile(x, [tail, 1 - tail], method="nearest")
    low, high = (low, high) if low < high else (x.min(), x.max())
    low = max(low, high - _REPEATS * period)  # an even grid over all would alias it
    values = np.unique(x[(low <= x) & (x <= high)])
    return values if len(values) <= min(size, 8) else np.linspace(low, high, size)


class Influence:
    """Effects are variances of the standardised target, under the chosen candidate."""

    def __init__(self, terms: Terms, model: Model):
        self.terms, self.model, self.dataset = terms, model, model.dataset
        X = self.dataset.observed.X
        size = int(np.clip(_PREDICTIONS / X.shape[1], _BACKGROUND, 600))
        self._X, self._other = X[np.random.default_rng(0).integers(len(X), size=(2, size))]
        self.means = self._swapped()  # (terms, rows); several classes' rows side by side
        read = {j for t in terms.signal for j in terms.columns(t)}
        changes = np.zeros((X.shape[1], *self.means.shape))
        for j in read:
            changes[j] = self._swapped(j) - self.means
        self.by_term = 0.5 * (changes**2).mean(axis=2)  # (columns, terms)
        totals = 0.5 * (changes.sum(axis=1) ** 2).mean(axis=1)
        self.shares = totals / (totals.sum() or 1.0)
        self.ranked: list[int] = np.argsort(-totals, kind="stable").tolist()

    def _swapped(self, *columns: int) -> Floats:
        X = self._X.copy()
        X[:, columns] = self._other[:, columns]
        return np.hstack([each.term_means(X) for each in self.terms.member.posteriors])

    def acting_in(self, t: int) -> list[int]:
        """Return the columns that move a term, the strongest first."""
        effects = self.by_term[:, t]
        ranked = sorted(self.terms.columns(t), key=lambda j: -effects[j])
        return [j for j in ranked if effects[j] >= _ACTING * effects.max()]

    def grid(self, j: int, size: int = 40) -> Floats:
        terms = self.terms
        periods = [
            math.exp(terms.theta[i])
            for i, parameter in enumerate(terms.cov.parameters)
            if (parameter.role, parameter.column) == ("period", j)
            and self.by_term[j, parameter.term] >= terms.least_variance
        ]
        return column_grid(self.dataset, j, size, min(periods, default=math.inf))

    def scenarios(self, columns: list[int], points: Floats, rows: int = _BACKGROUND) -> Floats:
        """Set `columns` to each of `points` in some training rows; (points, rows, all columns).

        The rows span the target evenly, so that their average is that of all.
        """
        X, y = self.dataset.observed[:2]
        usual = np.argsort(y, kind="stable")[((np.arange(rows) + 0.5) * len(y) / rows).astype(int)]
        X = np.repeat(X[None, usual], len(points), axis=0)
        X[:, :, [entry for j, entry in entries(self.dataset).items() if j in columns]] = 0  # given
        points = points.reshape(len(points), -1)
        for j, values in zip(columns, points.T, strict=True):
            if parents := self._parents(j):
                examples = (self.dataset.observed.X[:, j] == values[:, None]).argmax(axis=1)
                X[:, :, parents] = self.dataset.observed.X[examples][:, None, parents]
        X[:, :, columns] = points[:, None]
        return X

    def _parents(self, j: int) -> list[int]:
        """Return the columns that a category settles, as a patient does a ward and an age."""
        X = self.dataset.observed.X
        if self.dataset.inputs[j].kind != "category":
            return []
        _, first, codes = np.unique(X[:, j], return_index=True, return_inverse=True)
        is_settled = (X[first][codes] == X).all(axis=0)
        return [k for k in np.flatnonzero(is_settled).tolist() if k != j]

    def outcomes(self, columns: list[int], points: Floats, rows: int = _BACKGROUND) -> Floats:
        """Return the standardised predictions for `scenarios`, as (points, rows)."""
        X = self.scenarios(columns, points, rows)
        return self.terms.average(self.model, X.reshape(-1, X.shape[2])).reshape(X.shape[:2])

    def chances(self, columns: list[int], points: Floats, rows: int = _BACKGROUND) -> Floats:
        """Return each class's average chance in `scenarios`, as (points, classes)."""
        X, member = self.scenarios(columns, points, rows), self.terms.member
        chances = member.likelihood.predictive(member.latent(np.vstack(list(X)))).mean()
        return chances.reshape(*X.shape[:2], -1).mean(axis=1)
