"""Once the main search has converged, further runs start elsewhere and look for a better basin.

A restart sees its own trials, and those of the main search that are far from every place where an
earlier run began or ended. The history says which run made each trial, so nothing else is stored.
The main search sees all trials, and so takes over whatever a restart finds.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpsmith._bayesopt.acquisition.criteria import Feasibility
from gpsmith._bayesopt.history import Goal, History
from gpsmith._bayesopt.spaces.design import random_points
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._runtime.arrays import Floats

# Quantiles of how alike the model takes a trial and a random point to be.
_FAR, _NEAR = 0.6, 0.97
_RANDOM_POINTS = 128
_FEWEST_RESULTS = 6  # before a restart relies on a model


class Restart:
    def __init__(
        self,
        number: int,
        space: Space,
        goal: Goal,
        history: History,
        model: AdditiveModel,
        rng: np.random.Generator,
    ):
        self.number, self._goal, self._all, self._model = number, goal, history, model
        self._random = random_points(space, _RANDOM_POINTS, rng)
        runs, ranking = history.runs, history.ranking(goal)
        self._ranks = np.argsort(ranking)
        self._own = ranking[runs[ranking] == number]  # best first
        ends, beginnings = set(), set()
        for run in np.unique(runs[runs <= number]).tolist():
            if first := int(np.argmax(runs == run)):
                ends.add(ranking[ranking < first][0])  # where the main search then stood
            if run < number:
                ends.add(ranking[runs[ranking] == run][0])
                beginnings |= {first} if run else set()
        self._ends, self._visited = sorted(ends), sorted(ends | beginnings)
        kept = (runs == number) | (
            (runs == 0) & ~self._is_like(history.X, self._visited, _FAR).any(1)
        )
        ours = history.pending_runs == number
        self.history = replace(
            history.take(kept),
            pending=history.pending[ours],
            pending_runs=history.pending_runs[ours],
        )

    @property
    def is_ready(self) -> bool:
        known = ~np.isnan(self.history.Y)
        return (
            known.sum(axis=0).min() >= _FEWEST_RESULTS
            and np.ptp(self.history.Y[known[:, 0], 0] / 2) > 0
        )

    @property
    def is_retracing(self) -> bool:
        """Say whether its best trial is heading for where an earlier run did better."""
        if not len(self._own):
            return False
        better = [row for row in self._ends if self._ranks[row] < self._ranks[self._own[0]]]
        return bool(better) and bool(self._is_like(self._all.X[self._own[:1]], better, _NEAR).any())

    def fresh_points(self, success: Sequence[Feasibility]) -> Floats:
        """Return random points, the least like the earlier ends and the pending trials first."""
        taken = np.vstack([self._all.X[self._ends], self._all.pending, self._all.X[self._own]])
        risky = sum(
            (c(self._random) < c.power * np.log(0.5) for c in success), np.zeros(_RANDOM_POINTS)
        )
        few = self._random[
            np.argsort(risky, kind="stable")[:8]
        ]  # the farthest of many would always be a corner
        return few[np.argsort(self._likeness(few, taken).max(axis=1))]

    def _is_like(self, points: Floats, rows: list[int], quantile: float) -> np.ndarray:
        X = self._all.X[rows]
        usual = np.quantile(self._likeness(self._random, X), quantile, axis=0)
        return self._likeness(points, X) >= usual

    def _likeness(self, points: Floats, others: Floats) -> Floats:
        return self._model.kernel.gram(self._model.weights(self._model.theta), points, others)
