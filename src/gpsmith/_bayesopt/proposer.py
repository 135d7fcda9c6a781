"""Choose the next point from arrays of points and values. It keeps no state of its own."""

from collections.abc import Iterable, Iterator

import numpy as np

from gpsmith._bayesopt.acquisition.candidates import Region
from gpsmith._bayesopt.acquisition.confidence import exploration_weight
from gpsmith._bayesopt.acquisition.criteria import Hazard, Improvement, caution
from gpsmith._bayesopt.acquisition.moves import choose_move
from gpsmith._bayesopt.graphs.edge_sampling import random_forest
from gpsmith._bayesopt.graphs.graph import Graph
from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.belief import Belief
from gpsmith._bayesopt.surrogate.effects import Effect, effect_curves
from gpsmith._bayesopt.surrogate.learning import GraphLearner, Learnt
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.warping import likeliest_warp, standardised, with_failures_marked
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.workers import one_thread

_DESIGN_SIZE = 10
MAX_MODELLED = 1000  # finished trials; beyond it, the best half and the latest half
_MAX_PENDING = 500


class Proposer:
    """Points are rows of codes in the unit cube. A value that is not finite marks a failure.

    Examples
    --------
    >>> proposer, learnt = Proposer(Space.cube(2), seed=0), None
    >>> X, y = np.empty((0, 2)), np.empty(0)
    >>> for _ in range(25):
    ...     x, learnt = proposer.propose(X, y, learnt=learnt)
    ...     X, y = np.vstack([X, x]), np.append(y, ((x - 0.2) ** 2).sum())
    >>> X[y.argmin()].round(1)
    array([0.2, 0.2])
    """

    def __init__(
        self,
        space: Space,
        *,
        seed: int,
        structure: str | Graph = "auto",
        fitter: str = "auto",
        expected_evaluations: int = 200,
    ):
        self._space, self._seed = space, seed
        self._learner = GraphLearner(space, structure, fitter, expected_evaluations)

    def propose(
        self,
        X: Floats,
        y: Floats,
        pending: Floats | None = None,
        *,
        learnt: Learnt | None = None,
        turn: int | None = None,
    ) -> tuple[Floats, Learnt | None]:
        """Return a point, and the `learnt` to pass next time.

        `turn` selects the random numbers, and is by default the number of trials so far.
        """
        pending = X[:0] if pending is None else pending
        y = with_failures_marked(y)
        turn = len(X) + len(pending) if turn is None else turn
        rng = np.random.default_rng([self._seed, 0, turn])
        with one_thread():
            if self._can_model(y, len(pending)):
                learnt = self._updated(X, y, learnt)
                ranked = self._search(X, y, pending[-_MAX_PENDING:], learnt, rng)
            else:
                ranked = self._design()[turn:]
        return self._first_new(ranked, X, pending, rng), learnt

    def graph(self, X: Floats, y: Floats, learnt: Learnt | None) -> Graph:
        """Return the graph that the next suggestion would rest on."""
        y = with_failures_marked(y)
        if self._can_model(y, 0):
            with one_thread():
                learnt = self._updated(X, y, learnt)
        return self._current_model(learnt, len(y)).graph

    def effects(self, X: Floats, y: Floats, learnt: Learnt | None) -> list[Effect]:
        """Return each variable's fitted curve, or nothing while the results are too few."""
        y = with_failures_marked(y)
        if not self._can_model(y, 0):
            return []
        with one_thread():
            model, rows = self._current_model(self._updated(X, y, learnt), len(y)), _modelled(y)
            rows = rows[~np.isnan(y[rows])]
            return effect_curves(model, X[rows], y[rows])

    def _can_model(self, y: Floats, n_pending: int) -> bool:
        values = y[~np.isnan(y)]
        return (
            len(y) + n_pending >= _DESIGN_SIZE and len(values) >= 3 and values.min() < values.max()
        )

    def _design(self) -> Floats:
        """Return the centre, then a Latin hypercube."""
        rng, shape = (
            np.random.default_rng([self._seed, 1]),
            (_DESIGN_SIZE - 1, self._space.dimension),
        )
        cells = rng.random(shape).argsort(axis=0)
        return np.vstack([np.full(shape[1], 0.5), (cells + rng.random(shape)) / shape[0]])

    def _updated(self, X: Floats, y: Floats, learnt: Learnt | None) -> Learnt:
        if learnt is not None and not self._learner.is_due(learnt, y[_modelled(y)], len(y)):
            return learnt
        rng, rows = np.random.default_rng([self._seed, 2, len(y)]), _modelled(y)
        return self._learner.learn(learnt, len(y), X[rows], y[rows], rng)

    def _current_model(self, learnt: Learnt | None, n: int) -> AdditiveModel:
        model = self._learner.value_model(learnt)
        if self._learner.structure == "random":
            rng = np.random.default_rng([self._seed, 3, n])
            return model.with_graph(random_forest(self._space.dimension, rng), {})
        return model

    def _search(
        self,
        X: Floats,
        y: Floats,
        pending: Floats,
        learnt: Learnt,
        rng: np.random.Generator,
    ) -> Floats:
        model, rows = self._current_model(learnt, len(y)), _modelled(y)
        X, y = X[rows], y[rows]
        ok = ~np.isnan(y)
        known = np.vstack([X[ok], pending, X[~ok]])  # nothing more can be learnt at a failed point
        L = cholesky(model.gram(known))[0]
        z = likeliest_warp(y[ok], L[: ok.sum(), : ok.sum()]).z
        belief = Belief(model, known, z, L, eligible=ok.sum() + len(pending))
        hazard = None if ok.all() else self._hazard(X, ok, learnt)
        reach, boldness = choose_move(X[ok], y[ok], rng)
        worth = Improvement(belief, hazard, boldness)
        return Region(worth, reach, rng).ranked_points(exploration_weight(len(y)))

    def _hazard(self, X: Floats, ok: np.ndarray, learnt: Learnt) -> Hazard:
        model, z = self._learner.failure_model(learnt), standardised(1.0 - ok).z
        belief = Belief(model, X, z, cholesky(model.gram(X))[0])
        return Hazard(belief, (z.min() + z.max()) / 2, np.ptp(z), caution(ok))

    def _first_new(
        self, ranked: Iterable[Floats], X: Floats, pending: Floats, rng: np.random.Generator
    ) -> Floats:
        """Repeat a point only once a finite space is used up, and a pending one last of all."""

        def choices() -> Iterator[Floats]:
            yield from ranked
            yield from rng.random((100, self._space.dimension))
            yield from self._space.every_point()

        for avoided in (np.vstack([X, pending]), pending):
            taken = {point.tobytes() for point in avoided}
            for point in choices():
                if self._space.snap(point).tobytes() not in taken:
                    return point
        return next(choices())


def _modelled(y: Floats) -> np.ndarray:
    if len(y) <= MAX_MODELLED:
        return np.arange(len(y))
    half = MAX_MODELLED // 2
    return np.union1d(np.argsort(y, kind="stable")[:half], np.arange(len(y) - half, len(y)))
