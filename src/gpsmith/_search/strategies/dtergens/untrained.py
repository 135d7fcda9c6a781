"""DTERGENS in the paper's form: choose θ, generate, score the way there, and learn."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.grammar import MAX_TERM_LENGTH, MAX_TERMS
from gpsmith._search.strategies.dtergens.cells import Cells
from gpsmith._search.strategies.dtergens.memory import Memory, Observation, on_sphere, sampled_rows
from gpsmith._search.strategies.dtergens.policy import Policy
from gpsmith._search.strategies.dtergens.rollouts import (
    CHANCE_SHAPE,
    gram_at,
    steps_of,
    terms_at,
    walk,
)
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.strategies.dtergens.traits import count_factors, traits
from gpsmith._search.trials import Context, Proposal

_POOL, _SHORTLIST = 192, 2
_ATTEMPTS = 12  # pools in a row with nothing new, each for longer expressions
_STOP_CHANCES = (0.3, 0.55)  # of the expression and a term, at the start
_OTHER_STEPS = 2  # the most that are fitted, of those on the way to an expression and just past it
_FACTOR_PENALTY = 0.02  # off the bound, since a long expression is slow to fit


class Trajectory(NamedTuple):
    z: Floats
    grid: Ints
    shape: Ints
    policies: Floats  # discretised


def untrained_search(context: Context, settings: DTERGENS) -> Iterator[list[Proposal]]:
    yield from batches(Learner(context, settings))


def batches(learner: "Learner") -> Iterator[list[Proposal]]:
    """Follow `batch_size` trajectories side by side, each proposing its next unscored step."""
    counter = itertools.count()
    lanes = [_follow(learner, counter) for _ in range(learner.context.batch_size)]
    while batch := [proposal for lane in lanes if (proposal := next(lane, None))]:
        yield batch


def _follow(learner: "Learner", counter: Iterator[int]) -> Iterator[Proposal]:
    seen, memory, build = learner.context.seen, learner.memory, learner.context.grammar.build
    while trajectory := learner.choose():
        z, grid, shape, policies = trajectory
        iteration, shapes, whole = next(counter), steps_of(shape), shape.sum() - 1
        kernels = [build(terms_at(grid, step)) for step in shapes]
        described = learner.describe(np.broadcast_to(grid, (len(shapes), *grid.shape)), shapes)
        wanted = np.zeros(len(shapes), dtype=bool)
        if memory.is_ready:  # another step is worth a fit if it may beat the whole
            bounds = memory.upper_bound(described, z[None]) - _FACTOR_PENALTY * shapes.sum(axis=1)
            wanted[np.argsort(-bounds, kind="stable")[:_OTHER_STEPS]] = True
            wanted &= bounds > bounds[whole]
        wanted[whole] = True
        for kernel, row in itertools.compress(zip(kernels, described, strict=True), wanted):
            if kernel not in seen and kernel not in learner.proposed:
                learner.proposed.add(kernel)
                yield Proposal(kernel, memory.nearest(row), iteration=iteration)
                memory.add(Observation(kernel, seen[kernel].score, row, z, policies))
        scores = np.array([seen[kernel].score if kernel in seen else np.nan for kernel in kernels])
        learner.learn(trajectory, shapes, described, scores)


class Learner:
    """The generator's cells, the two policies, and the surrogate's memory."""

    def __init__(self, context: Context, settings: DTERGENS):
        self.context, self.settings, self._rng = context, settings, context.rng
        self.memory = Memory(settings)
        self.proposed: set[Kernel] = set()
        rows, target = sampled_rows(context, settings.n_sampled_rows)
        self._grams = context.grammar.base_grams(rows)
        self._cells = Cells(len(self._grams), settings.n_embedding, self._rng)
        pairs = zip(self._cells.sizes, _STOP_CHANCES, strict=True)
        self.policies = [Policy(size, target, chance) for size, chance in pairs]

    def choose(self) -> Trajectory | None:
        """Take the θ of highest bound, passing over those whose expression is already scored."""
        for attempt in range(_ATTEMPTS):
            Z = self.memory.pool(_POOL, self._rng)
            Z = self._rng.standard_normal(Z.shape) if attempt else Z
            if trajectory := self.choose_among(Z, reluctance=attempt / 4):
                return trajectory
        return None

    def choose_among(self, Z: Floats, reluctance: float = 0.0) -> Trajectory | None:
        """Generate from each row of Z, and take the best new expression."""
        memory, build, seen = self.memory, self.context.grammar.build, self.context.seen
        Z = on_sphere(Z)
        grids, shapes = self.generate(Z, reluctance)
        described = self.describe(grids, shapes)
        penalties = _FACTOR_PENALTY * shapes.sum(axis=1) * memory.is_ready
        rows = np.arange(len(Z))
        if memory.is_ready:
            rows = np.argsort(penalties - memory.upper_bound(described, Z))
        kernels = ((i, build(terms_at(grids[i], shapes[i]))) for i in rows.tolist())
        fresh = (i for i, k in kernels if k not in seen and k not in self.proposed)
        if not (new := list(itertools.islice(fresh, _SHORTLIST))):
            return None
        k, held = memory.best(
            described[new],
            Z[new],
            self.policies,
            self._cells.weights(Z[new]),
            lambda rows, bounds: bounds - penalties[new][rows],
        )
        return Trajectory(Z[new[k]], grids[new[k]], shapes[new[k]], held)

    def generate(self, Z: Floats, reluctance: float) -> tuple[Ints, Ints]:
        """Return each θ's grid, and where a draw of w stops. `reluctance` lowers each logit."""
        grids = self._cells.grids(Z, MAX_TERMS, MAX_TERM_LENGTH)
        pairs = zip(self.policies, self._cells.weights(Z), strict=True)
        primary, secondary = (policy.at(theta).draw(self._rng) for policy, theta in pairs)
        chance = self._rng.logistic(reluctance, size=(len(Z), *CHANCE_SHAPE))
        return grids, walk(self._grams, grids, primary, secondary, chance)

    def describe(self, grids: Ints, shapes: Ints) -> Floats:
        return traits(count_factors(grids, shapes, len(self._grams)))

    def learn(
        self, trajectory: Trajectory, shapes: Ints, described: Floats, scores: Floats
    ) -> None:
        """Tell the policies whether each next factor raised the score.

        Where one of the two steps was not fitted, the surrogate says.
        """
        if not self.memory.is_ready:
            return
        guesses = self.memory.estimate(described, trajectory.z[None])
        guesses -= _FACTOR_PENALTY * shapes.sum(axis=1)
        thetas = self._cells.weights(trajectory.z[None])
        for after in range(1, len(shapes)):
            before = shapes[after].sum() - 2
            values = guesses if np.isnan(scores[[before, after]]).any() else scores
            in_term = int(np.count_nonzero(shapes[after]) == np.count_nonzero(shapes[before]))
            policy, theta = self.policies[in_term], thetas[in_term][0]
            K = gram_at(self._grams, trajectory.grid, shapes[before])
            error = (values[after] > values[before]) - expit(-policy.at(theta).mean_logit(K))
            policy.learn(theta, K, self.settings.policy_rate * error / (len(shapes) - 1))
