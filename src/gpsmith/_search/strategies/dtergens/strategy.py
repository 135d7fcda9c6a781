"""DTERGENS's outer loop: choose θ, generate, score the way there, and learn."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpsmith._bayesopt.surrogate.ranked import candidate_pool
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.grammar import MAX_TERM_LENGTH, MAX_TERMS
from gpsmith._search.strategies.dtergens.divergence import discretise
from gpsmith._search.strategies.dtergens.generator import Generator
from gpsmith._search.strategies.dtergens.memory import Memory, Observation
from gpsmith._search.strategies.dtergens.policy import Policy, update_policies
from gpsmith._search.strategies.dtergens.rollouts import (
    CHANCE_SHAPE,
    gram_at,
    prefixes,
    terms_at,
    walk,
)
from gpsmith._search.strategies.dtergens.settings import Settings
from gpsmith._search.strategies.dtergens.traits import count_factors, traits
from gpsmith._search.trials import Context, Proposal

_POOL, _SHORTLIST = 192, 2
_ATTEMPTS = 12  # pools in a row with nothing new, each for longer expressions


class Trajectory(NamedTuple):
    z: Floats
    grid: Ints
    shape: Ints
    policies: Floats  # discretised


def dtergens(context: Context, settings: Settings | None = None) -> Iterator[list[Proposal]]:
    yield from batches(Learner(context, settings or Settings()))


def batches(learner: "Learner") -> Iterator[list[Proposal]]:
    """Follow `batch_size` trajectories side by side, each proposing its next unscored step."""
    counter = itertools.count()
    lanes = [_follow(learner, counter) for _ in range(learner.context.batch_size)]
    while batch := [proposal for lane in lanes if (proposal := next(lane, None))]:
        yield batch


def _follow(learner: "Learner", counter: Iterator[int]) -> Iterator[Proposal]:
    seen, memory, build = learner.context.seen, learner.memory, learner.context.grammar.build
    while trajectory := learner.choose():
        z, grid, _, policies = trajectory
        iteration, shapes = next(counter), prefixes(trajectory.shape)
        kernels = [build(terms_at(grid, shape)) for shape in shapes]
        described = learner.describe(np.broadcast_to(grid, (len(shapes), *grid.shape)), shapes)
        wanted = np.arange(len(shapes)) == len(shapes) - 1
        if memory.is_ready:  # a step on the way is worth a fit if it may beat the whole
            bounds = memory.upper_bound(described, z[None])
            wanted[np.argsort(-bounds, kind="stable")[: learner.settings.n_prefixes]] = True
            wanted[:-1] &= bounds[:-1] > bounds[-1]
        for kernel, row in itertools.compress(zip(kernels, described, strict=True), wanted):
            if kernel not in seen and kernel not in learner.proposed:
                learner.proposed.add(kernel)
                yield Proposal(kernel, memory.nearest(row), iteration=iteration)
                memory.add(Observation(kernel, seen[kernel].score, row, z, policies))
        scores = [seen[kernel].score if kernel in seen else -np.inf for kernel in kernels]
        learner.learn(trajectory, max(scores), shapes[int(np.argmax(scores))])


class Learner:
    """The generator, the two policies, and the surrogate's memory."""

    def __init__(self, context: Context, settings: Settings):
        self.context, self.settings, self._rng = context, settings, context.rng
        self.memory = Memory(settings)
        self.proposed: set[Kernel] = set()
        self._grams = context.grammar.base_grams(settings.n_rows, self._rng)
        self._generator = Generator(
            len(self._grams), settings.dimension, settings.gain, settings.bias, self._rng
        )
        primary, secondary = (
            Policy(size, self._grams.shape[1], chance)
            for size, chance in zip(self._generator.sizes, settings.stop_chances, strict=True)
        )
        self._policies = primary, secondary

    def choose(self) -> Trajectory | None:
        """Take the θ of highest bound, passing over those whose expression is already scored."""
        guided = self.settings.guided and self.memory.is_ready
        for attempt in range(_ATTEMPTS):
            Z = self._pool(near_leaders=guided and not attempt)
            if trajectory := self.choose_among(Z, guided=guided, reluctance=attempt / 4):
                return trajectory
        return None

    def choose_among(
        self, Z: Floats, *, guided: bool = False, reluctance: float = 0.0
    ) -> Trajectory | None:
        """Generate from each row of Z, and take the best new expression; unguided, the first."""
        memory, build, seen = self.memory, self.context.grammar.build, self.context.seen
        Z = Z * np.sqrt(Z.shape[1]) / np.linalg.norm(Z, axis=1, keepdims=True)
        grids = self._generator.grids(Z, MAX_TERMS, MAX_TERM_LENGTH)
        shapes = self._shapes(Z, grids, reluctance)
        described = self.describe(grids, shapes)
        prices = self.settings.factor_price * shapes.sum(axis=1)
        order = np.argsort(prices - memory.upper_bound(described, Z)) if guided else range(len(Z))
        kernels = ((i, build(terms_at(grids[i], shapes[i]))) for i in order)
        fresh = (i for i, k in kernels if k not in seen and k not in self.proposed)
        if not (new := list(itertools.islice(fresh, _SHORTLIST))):
            return None
        held, best = self._discretised(Z[new]), 0
        if guided:
            best = int(np.argmin(prices[new] - memory.upper_bound(described[new], Z[new], held)))
        return Trajectory(Z[new[best]], grids[new[best]], shapes[new[best]], held[best])

    def describe(self, grids: Ints, shapes: Ints) -> Floats:
        return traits(count_factors(grids, shapes, len(self._grams)))

    def learn(self, trajectory: Trajectory, score: float, best: Ints) -> None:
        """Move the policies towards the best step in hindsight, the more the better it scored."""
        standing = np.mean(score >= self.memory.column("score")) if self.memory.is_ready else 0.0
        if rate := self.settings.policy_rate * max(0.0, 2 * float(standing) - 1):
            theta_p, theta_s = self._generator.weights(trajectory.z[None])
            thetas, target = (theta_p[0], theta_s[0]), gram_at(self._grams, trajectory.grid, best)
            update_policies(
                self._policies, thetas, self._grams, trajectory.grid, target, rate, self._rng
            )

    def _pool(self, *, near_leaders: bool) -> Floats:
        if near_leaders:
            memory = self.memory
            return candidate_pool(memory.column("z"), memory.column("score"), _POOL, self._rng)
        return self._rng.standard_normal((_POOL, self.settings.dimension))

    def _discretised(self, Z: Floats) -> Floats:
        pairs = zip(self._policies, self._generator.weights(Z), strict=True)
        return np.hstack([discretise(policy.at(theta)) for policy, theta in pairs])

    def _shapes(self, Z: Floats, grids: Ints, reluctance: float) -> Ints:
        """Draw w_p and w_s for each θ, and walk its grid. `reluctance` lowers each stop's logit."""
        pairs = zip(self._policies, self._generator.weights(Z), strict=True)
        primary, secondary = (
            policy.at(theta).draw(self._rng.standard_normal((len(Z), policy.log_std.size)))
            for policy, theta in pairs
        )
        chance = self._rng.logistic(reluctance, size=(len(Z), *CHANCE_SHAPE))
        return walk(self._grams, grids, primary, secondary, chance)[0]
