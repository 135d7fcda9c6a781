"""Choose the next point from a history. It keeps no state of its own."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpsmith._bayesopt.acquisition.candidates import TrustRegion
from gpsmith._bayesopt.acquisition.moves import choose_move, leap, step
from gpsmith._bayesopt.graphs.edge_sampling import random_forest
from gpsmith._bayesopt.graphs.graph import Graph
from gpsmith._bayesopt.history import Goal, History
from gpsmith._bayesopt.restarts import Restart
from gpsmith._bayesopt.spaces.design import design_size, first_design, random_points
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.study_posterior import StudyPosterior, chance_of_success
from gpsmith._bayesopt.surrogate.learning import GraphLearner, Learnt
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.workers import one_thread

_MAX_PENDING = 500
_MAX_LISTED = 100_000  # points of a finite space, in the search for one that is new
_APART = 0.025  # of a range: pending trials differ by this much in at least one variable
# A run has converged when a step's expected gain, in standard deviations of the results, is below
# this. A restart costs more with more variables, so beyond six the threshold falls as a cube.
_CONVERGED, _CONVERGED_DIMENSION = 1e-3, 6
_PLAINLY_GAINING = 30  # times that threshold, over the last few trials: the test is then spared
_LEAST_MAIN_SHARE = 0.15  # of the suggestions, which go on refining the best point
_MOST_LEAPS = 0.75  # of the others, so that restarts go on even if the function looks additive


class Suggestion(NamedTuple):
    point: Floats
    run: int
    learnt: Learnt | None  # to pass next time


class Proposer:
    def __init__(
        self,
        space: Space,
        goal: Goal,
        *,
        seed: int,
        structure: str | Graph = "auto",
        fitter: str = "auto",
        expected_evaluations: int = 200,
    ):
        self._space, self._goal, self._seed = space, goal, seed
        self._learner = GraphLearner(space, structure, fitter, expected_evaluations)
        self._converged = _CONVERGED * min(1.0, _CONVERGED_DIMENSION / space.dimension) ** 3

    def propose(self, history: History, learnt: Learnt | None, turn: int) -> Suggestion:
        """Return the next point. `turn` counts the trials so far, and seeds the random numbers."""
        rng, history = np.random.default_rng([self._seed, 0, turn]), history.without_penalties()
        with one_thread():
            begun = len(history) + len(history.pending) >= design_size(self._space)
            if begun and _can_model(history):
                learnt = self._updated(history, learnt)
                ranked, run = self._search(history, learnt, rng)
            else:
                ranked = first_design(self._space, np.random.default_rng([self._seed, 1]))[turn:]
                run = 0
            return Suggestion(self._first_new(ranked, history, rng), run, learnt)

    def graphs(self, history: History, learnt: Learnt | None) -> list[Graph]:
        """Return each outcome's graph, as the next suggestion would have it."""
        history = history.without_penalties()
        if len(history) >= design_size(self._space) and _can_model(history):
            with one_thread():
                learnt = self._updated(history, learnt)
        return [model.graph for model in self._models(history, learnt)]

    def posterior(self, history: History, learnt: Learnt | None) -> StudyPosterior | None:
        """Return the posterior given the finished trials, or None if too few or all equal."""
        if not _can_model(history):
            return None
        history = replace(history, pending=history.pending[:0])
        with one_thread():
            return self._posterior(history, self._updated(history.without_penalties(), learnt))

    def _updated(self, history: History, learnt: Learnt | None) -> Learnt:
        if learnt is not None and not self._learner.is_due(learnt, history):
            return learnt
        rng = np.random.default_rng([self._seed, 2, len(history)])
        return self._learner.learn(learnt, len(history), history.modelled(self._goal), rng)

    def _models(self, history: History, learnt: Learnt | None) -> list[AdditiveModel]:
        models = self._learner.outcome_models(learnt, history.Y.shape[1])
        if self._learner.structure == "random":
            rng = np.random.default_rng([self._seed, 3, len(history)])
            return [m.with_graph(random_forest(self._space.dimension, rng), {}) for m in models]
        return models

    def _posterior(self, history: History, learnt: Learnt) -> StudyPosterior:
        part = replace(history.modelled(self._goal), pending=history.pending[-_MAX_PENDING:])
        success = []
        if part.failed.any():
            success.append(chance_of_success(part, self._learner.failure_model(learnt)))
        return StudyPosterior(self._goal, part, self._models(history, learnt), success)

    def _search(
        self, history: History, learnt: Learnt, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """Return ranked candidates and their run. The less a step gains, the more often explore.

        Leaps find the better basins of an additive function, and restarts those of any other.
        """
        posterior = self._posterior(history, learnt)
        gain = self._expected_gain(posterior, rng)
        share = max(math.sqrt(gain / self._converged), _LEAST_MAIN_SHARE)
        if rng.random() < share:
            return self._move(posterior, rng), 0
        if rng.random() < _MOST_LEAPS * posterior.outcomes[0].model.additive_share(rng) ** 2:
            row = posterior.incumbents[0]
            move = leap(posterior.active(row), bool(posterior.limits), True, rng)
            return TrustRegion(posterior, row, move, rng).ranked_points(), 0
        return self._restart(history, posterior, rng)

    def _restart(
        self, history: History, main: StudyPosterior, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """Take a step in the latest restart or, if that one is over, in a new one."""
        latest = max(history.runs.max(), history.pending_runs.max(initial=1))
        for number in itertools.count(int(latest)):
            restart = Restart(number, self._goal, history, main.outcomes[0].model, rng)
            if restart.is_retracing:
                continue
            if not restart.is_ready:
                break
            # What was learnt in one basin misleads in another, so the models start afresh.
            part = restart.history.modelled(self._goal)
            own = StudyPosterior(self._goal, part, self._learner.afresh(part), main.success)
            if self._expected_gain(own, rng) > self._converged:
                move = step(self._space.dimension)
                return TrustRegion(own, own.incumbents[0], move, rng).ranked_points(), number
            if len(part.pending) or number > latest:
                break
        return restart.fresh_points(main.success), number

    def _expected_gain(self, posterior: StudyPosterior, rng: np.random.Generator) -> float:
        """Return the expected gain of a step, or infinity if the run is plainly not over."""
        if self._goal.n_objectives > 1 or not posterior.feasible.any():
            return math.inf
        values = np.where(posterior.feasible, posterior.means[:, 0], np.inf)
        earlier = values[: len(posterior.history) - self._space.dimension // 2 - 2]
        lately = earlier.min(initial=np.inf) - values.min()
        if lately > _PLAINLY_GAINING * self._converged and not len(posterior.history.pending):
            return math.inf
        region = TrustRegion(posterior, posterior.incumbents[0], step(self._space.dimension), rng)
        return math.exp(min(region.best_acquisition(), 0.0))

    def _move(self, posterior: StudyPosterior, rng: np.random.Generator) -> Floats:
        row = int(rng.choice(posterior.incumbents))
        return TrustRegion(posterior, row, choose_move(posterior, row, rng), rng).ranked_points()

    def _first_new(
        self, ranked: Iterable[Floats], history: History, rng: np.random.Generator
    ) -> Floats:
        """Keep clear of pending points. Repeat a point only once a finite space is used up."""
        space, pending = self._space, history.pending

        def candidates() -> Iterator[Floats]:
            yield from map(space.settle, ranked)
            yield from map(space.settle, random_points(space, 50, rng))

        def listed() -> Iterator[Floats]:
            points = itertools.islice(space.every_point(), _MAX_LISTED)
            return (space.snap(p) for p in points if space.breach(space.decode(p)) is None)

        tried, waiting = ({p.tobytes() for p in points} for points in (history.X, pending))
        apart, near = np.where(space.categorical, 0.0, _APART), []
        for point in candidates():
            if point.tobytes() not in tried and (np.abs(pending - point) > apart).any(axis=1).all():
                return point
            near.append(point)
        for avoided in (tried | waiting, waiting):
            for point in itertools.chain(near, listed()):
                if point.tobytes() not in avoided:
                    return point
        return near[0]


def _can_model(history: History) -> bool:
    columns = [y[~np.isnan(y)] for y in history.Y.T]
    return (
        min(map(len, columns)) >= 3
        and any(y.min() < y.max() for y in columns)
        and not history.failed.all()
    )
