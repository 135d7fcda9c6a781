"""Exact inference on evenly spaced times, in O(n²) time and O(n) memory. See `toeplitz_score.py`.

What a lattice cannot hold, such as LIN * SE or a noise for each row, is handed to dense algebra, or
to windows if the rows are many.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import MAX_SERIES, Exact, ExactPosterior
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.protocol import Effort, Inference, Needs, Posterior, Score
from gpsmith._gp.inference.toeplitz_score import EvenRows, ToeplitzScore, find_grid, sort_terms
from gpsmith._gp.inference.windowed import Windowed
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_LEAST_ROWS = 150  # with fewer, dense algebra is the quicker
_MOST_ROWS = 60_000  # at which a step takes a second
_FITTED_ROWS = 20_000  # the latest; beyond these, more rows move the parameters little
_MOST_GAPS = 600  # each costs what a feature does; nor may they be over half as many as the rows
_STEPS = 500  # that a time limit should leave room for; each is n² of work, in the unit of SPEED


@dataclass(frozen=True, kw_only=True)
class ToeplitzExpansion(Expansion):
    """It has no factor L: K⁻¹ is a difference of squares, which `whiten` applies."""

    score: ToeplitzScore = field(repr=False)

    def whiten(self, K: Floats) -> tuple[Floats, Floats]:
        K = self.score.grid.spread(K)
        first, second = self.score.T.halves(K)
        return first.T, np.hstack([second, K @ self.score.R.T]).T


class ToeplitzPosterior(ExactPosterior):
    def __init__(self, data: Data, score: ToeplitzScore):
        self._score, weights = score, score.alpha[score.grid.slots]
        parts = score.cov, score.theta, data.X, weights, np.empty(0)
        super().__init__(data, ToeplitzExpansion(*parts, score=score))

    def whole(self) -> Expansion | None:  # type: ignore[override]
        if len(self.data.y) > MAX_SERIES:
            return None
        return Exact(self.data).condition(self.cov, self.theta).whole()

    @cached_property
    def _precision(self) -> Floats:
        score = self._score
        precision = score.T.inverse_diagonal() - np.einsum("ij,ij->j", score.R, score.R)
        return precision[score.grid.slots]

    def _innovations(self) -> Floats:
        return self._score.innovations()


@dataclass(frozen=True, eq=False)
class Toeplitz(Inference):
    name = "lattice"  # as saved files and the docs call it

    time: int = 0  # the input by which the rows are sorted

    @classmethod
    def offer(cls, data: Data, needs: Needs) -> Self | None:
        if needs.time is None or needs.n_inducing not in ("auto", None):
            return None
        method = cls(data, needs.time)
        if len(data.y) < _LEAST_ROWS or method._grid is None:
            return None
        if needs.cov is not None and not method.suits(needs.cov):
            return None
        # Only a kernel that is known to suit can be promised to stay exact.
        is_sure = needs.n_inducing == "auto" or needs.cov or len(data.y) <= MAX_SERIES
        return method if is_sure else None

    @cached_property
    def _grid(self) -> EvenRows | None:
        n = len(self.data.y)
        if self.data.has_row_noise or n > _MOST_ROWS:
            return None
        return find_grid(self.data.X, self.time, min(_MOST_GAPS, n // 2))

    @property
    def _fallback(self) -> Inference:
        if len(self.data.y) <= MAX_SERIES:
            return Exact(self.data)
        return Windowed(self.data, self.time)

    def suits(self, cov: Covariance) -> bool:
        return self._grid is not None and sort_terms(cov, self._grid.clocks) is not None

    def score(self, cov: Covariance, theta: Floats) -> ToeplitzScore | None:
        if self._grid is None:
            return None
        try:
            return ToeplitzScore(self._grid, self.data.y, cov, theta)
        except FitError:
            return None

    def at(self, cov: Covariance, theta: Floats) -> Score:
        return self.score(cov, theta) or self._fallback.at(cov, theta)

    def value(self, cov: Covariance, theta: Floats) -> float:
        score = self.score(cov, theta)
        return score.value if score else self._fallback.value(cov, theta)

    def condition(self, cov: Covariance, theta: Floats) -> Posterior:
        if score := self.score(cov, theta):
            return ToeplitzPosterior(self.data, score)
        return self._fallback.condition(cov, theta)

    def settled(self, cov: Covariance, theta: Floats) -> Inference:  # type: ignore[override]
        return self if self.suits(cov) else self._fallback

    def for_fitting(self, effort: Effort) -> tuple[Ints, Inference, Effort]:
        if self._grid is None:
            return self._fallback.for_fitting(effort)
        size = int(np.clip(np.sqrt(effort.work / _STEPS), MAX_SERIES, _FITTED_ROWS))
        rows = np.arange(len(self.data.y))[-size:]
        method = self if len(rows) == len(self.data.y) else self.on(self.data.take(rows))
        return rows, method, effort

    def forecast(
        self, cov: Covariance, theta: Floats, known: Ints, X: Floats
    ) -> tuple[Floats, Floats]:
        if self.suits(cov):
            return super().forecast(cov, theta, known, X)
        return self._fallback.forecast(cov, theta, known, X)

    def check(self, needs: Needs) -> None:
        if needs.time is None or self.time != needs.time or not isinstance(self.time, int):
            raise ValueError("Only a series can lie on a lattice.")

    def describe(self) -> str:
        return "exact, on a lattice" if self._grid else self._fallback.describe()
