"""Choose the next point from a history. It keeps no state of its own."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpsmith._bayesopt.acquisition.candidates import TrustRegion
from gpsmith._bayesopt.acquisition.moves import choose_move, coverage, leap, step
from gpsmith._bayesopt.failures import chance_of_success
from gpsmith._bayesopt.graphs.edge_sampling import random_forest
from gpsmith._bayesopt.graphs.evidence import borne_out
from gpsmith._bayesopt.graphs.graph import Edge, Graph
from gpsmith._bayesopt.history import Goal, History
from gpsmith._bayesopt.novelty import first_apart, first_new, nothing_allowed, open_rows
from gpsmith._bayesopt.restarts import Restart
from gpsmith._bayesopt.spaces.design import design_size, first_design, nearest_first
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.study_posterior import StudyPosterior
from gpsmith._bayesopt.surrogate.learning import GraphLearner, Learnt
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.workers import one_thread

_MAX_PENDING = 500
# Listed points with choices are ranked on a logarithmic scale, so that one bad result does not
# condemn each of its choices. With the wider deviations, that lowered the regret on the tables for
# tuning by an eighth, alike for knees of 0.15 to 0.5 ranges. Tables of numbers gained nothing.
_CHOICE_KNEE, _CHOICE_EXPLORATION = 0.25, 1.5
# A run has converged when a step's expected gain, in standard deviations of the results, is below
# this. A restart costs more with more variables, so the threshold falls with the coverage.
_CONVERGED = 1e-3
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
        self._converged = _CONVERGED * coverage(space.dimension)

    def propose(
        self, history: History, learnt: Learnt | None, turn: int, part: Space | None = None
    ) -> Suggestion:
        """Return the next point. `turn` counts the trials so far, and seeds the random numbers.

        `part` is the space with a context fixed. If its points are listed, all of them are scored.
        """
        rng, history = np.random.default_rng([self._seed, 0, turn]), history.without_penalties()
        space, posterior = part or self._space, None
        with one_thread():
            begun = len(history) + len(history.pending) >= design_size(space)
            if begun and _can_model(history):
                learnt = self._updated(history, learnt)
                knee = _CHOICE_KNEE if self._ranks_choices(space) else None
                posterior = self._posterior(space, history, learnt, knee)
            if space.pool is not None:
                ranked = self._rank_pool(space, space.pool, history, posterior, turn, rng)
                return Suggestion(first_apart(space, ranked, history.pending), 0, learnt)
            if posterior is None:
                ranked, run = self._design(space, turn), 0
            else:
                ranked, run = self._search(history, posterior, rng)
            return Suggestion(first_new(space, ranked, history, rng), run, learnt)

    def interactions(self, history: History, learnt: Learnt | None) -> list[list[Edge]]:
        """Return each outcome's edges: those given or drawn, or those that the trials bear out."""
        structure, history = self._learner.structure, history.without_penalties()
        if not isinstance(structure, str) or structure == "random":
            return [sorted(model.graph) for model in self._models(history, learnt)]
        if len(history) < design_size(self._space) or not (
            found := self.posterior(history, learnt)
        ):
            return [[] for _ in history.Y.T]
        rng = np.random.default_rng([self._seed, 5, len(history)])
        with one_thread():
            return [
                borne_out(each.model, found.history.X[~np.isnan(y)], y[~np.isnan(y)], rng)
                for each, y in zip(found.outcomes, found.history.Y.T, strict=True)
            ]

    def posterior(
        self, history: History, learnt: Learnt | None, part: Space | None = None
    ) -> StudyPosterior | None:
        """Return the posterior given the finished trials, or None if too few or all equal."""
        if (learnt := self.learnt(history, learnt)) is None:
            return None
        history = replace(history, pending=history.pending[:0])
        with one_thread():
            return self._posterior(part or self._space, history, learnt)

    def learnt(self, history: History, learnt: Learnt | None) -> Learnt | None:
        """Return the models as the next suggestion would have them, if there can be any."""
        if not _can_model(history):
            return None
        with one_thread():
            return self._updated(history.without_penalties(), learnt)

    def _design(self, space: Space, turn: int) -> Floats:
        return first_design(space, np.random.default_rng([self._seed, 1]))[turn:]

    def _ranks_choices(self, space: Space) -> bool:
        return space.is_screen and space.pool is not None and self._goal.n_objectives == 1

    def _rank_pool(
        self,
        space: Space,
        pool: Floats,
        history: History,
        posterior: StudyPosterior | None,
        turn: int,
        rng: np.random.Generator,
    ) -> Floats:
        if not len(pool):
            raise nothing_allowed(space)
        rows = open_rows(pool, history)
        if posterior is not None:
            exploration = _CHOICE_EXPLORATION if self._ranks_choices(space) else 1.0
            return posterior.acquisition(exploration, rng).best_first(rows)
        design = self._design(space, turn)
        return nearest_first(space, pool, rows, design[0]) if len(design) else rng.permutation(rows)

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

    def _posterior(
        self, space: Space, history: History, learnt: Learnt, knee: float | None = None
    ) -> StudyPosterior:
        part = replace(history.modelled(self._goal), pending=history.pending[-_MAX_PENDING:])
        models, success = self._models(history, learnt), None
        if part.failed.any():
            success = chance_of_success(part, self._learner.failure_model(learnt))
        if success is None:  # then a failure says nothing, as if it had been cancelled
            part = part.take(np.flatnonzero(~np.isnan(part.Y).all(axis=1)))
        return StudyPosterior(space, self._goal, part, models, [success] if success else [], knee)

    def _search(
        self, history: History, posterior: StudyPosterior, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """Return ranked candidates and their run. The less a step gains, the more often explore.

        Leaps find the better basins of an additive function, and restarts those of any other.
        """
        gain = self._expected_gain(posterior, rng)
        share = max(math.sqrt(gain / self._converged), _LEAST_MAIN_SHARE)
        if rng.random() < share:
            return self._move(posterior, rng), 0
        if rng.random() < _MOST_LEAPS * posterior.outcomes[0].model.additive_share(rng) ** 2:
            row = posterior.incumbents[0]
            move = leap(posterior.active(row), bool(posterior.limits), True, rng)
            return TrustRegion(posterior, row, move, rng).ranked_points(), 0
        return self._restart(history.within(posterior.space), posterior, rng)

    def _restart(
        self, history: History, main: StudyPosterior, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """Take a step in the latest restart or, if that one is over, in a new one."""
        latest = max(history.runs.max(), history.pending_runs.max(initial=1))
        for number in itertools.count(int(latest)):
            restart = Restart(number, main.space, self._goal, history, main.outcomes[0].model, rng)
            if restart.is_retracing:
                continue
            if not restart.is_ready:
                break
            # What was learnt in one basin misleads in another, so the models start afresh.
            part = restart.history.modelled(self._goal)
            own = StudyPosterior(
                main.space, self._goal, part, self._learner.afresh(part), main.success
            )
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
        if not posterior.space.in_context(posterior.history.X).any():
            return math.inf
        values = np.where(posterior.feasible, posterior.standing[:, 0], np.inf)
        earlier = values[: len(posterior.history) - self._space.dimension // 2 - 2]
        lately = earlier.min(initial=np.inf) - values.min()
        if lately > _PLAINLY_GAINING * self._converged and not len(posterior.history.pending):
            return math.inf
        region = TrustRegion(posterior, posterior.incumbents[0], step(self._space.dimension), rng)
        return math.exp(min(region.best_acquisition(), 0.0))

    def _move(self, posterior: StudyPosterior, rng: np.random.Generator) -> Floats:
        row = int(rng.choice(posterior.incumbents))
        return TrustRegion(posterior, row, choose_move(posterior, row, rng), rng).ranked_points()


def _can_model(history: History) -> bool:
    columns = [y[~np.isnan(y)] for y in history.Y.T]
    return (
        min(map(len, columns)) >= 3
        and any(y.min() < y.max() for y in columns)
        and not history.failed.all()
    )
