"""The scores seen so far, and the policy-aware surrogate that is fitted to them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from gpsmith._bayesopt.acquisition.confidence import exploration_weight
from gpsmith._bayesopt.surrogate.ranked import Surrogate, candidate_pool
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.strategies.dtergens.divergence import discretise, policy_correlation
from gpsmith._search.strategies.dtergens.policy import Policy
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.trials import Context

_SIZE = 160  # observations kept
_N_INITIAL = 10  # before the surrogate has a say
_SHARE = 0.3  # of the surrogate's covariance, that depends on θ and the policies
_POLICY_SCALE = 4.0  # λ
_FINALISTS = 2  # of a pool, that are judged with the policies' factor, which is slow


def sampled_rows(context: Context, count: int) -> tuple[Floats, Floats]:
    """Return the rows that the policies see, and the target there; for a black box, noise."""
    rows = context.rng.permutation(len(context.grammar.X))[:count]
    target = context.reader.target[rows] if context.reader else context.rng.normal(size=len(rows))
    return context.grammar.X[rows], target


def on_sphere(Z: Floats) -> Floats:
    """Scale each row to a mean square of 1."""
    return Z / np.sqrt(np.mean(Z**2, axis=1, keepdims=True) + 1e-300)


class Observation(NamedTuple):
    kernel: Kernel
    score: float
    traits: Floats
    z: Floats
    policies: Floats  # discretised, as they were when z was chosen


class Memory:
    """The covariance is k(traits)·(1 − s + s·k(θ)·k(policies)), where s is a share."""

    def __init__(self, settings: DTERGENS):
        self._settings = settings
        self.observations: list[Observation] = []
        self._correlation = np.empty((0, 0))
        self._fitted: Surrogate | None = None

    def column(self, field: str) -> Floats:
        return np.array([getattr(observation, field) for observation in self.observations])

    def add(self, observation: Observation) -> None:
        self.observations.append(observation)
        self._correlation = np.pad(self._correlation, (0, 1))
        row = self._alike(observation.z[None], observation.policies[None])[0]
        self._correlation[-1] = self._correlation[:, -1] = row
        if len(self.observations) > _SIZE:  # forget a middling one of the older half
            scores = self.column("score")[: _SIZE // 2]
            gone = int(np.argsort(scores, kind="stable")[_SIZE // 6])
            del self.observations[gone]
            self._correlation = np.delete(np.delete(self._correlation, gone, 0), gone, 1)
        self._fitted = None

    @property
    def is_ready(self) -> bool:
        return len(self.observations) >= _N_INITIAL

    def upper_bound(self, traits: Floats, Z: Floats, policies: Floats | None = None) -> Floats:
        """Return upper confidence bounds. Leaving out the factor of `policies` is far cheaper."""
        weight = self._settings.exploration * exploration_weight(len(self.observations))
        return self._surrogate.upper_bound(traits, weight, self._alike(Z, policies))

    def estimate(self, traits: Floats, Z: Floats) -> Floats:
        return self._surrogate.upper_bound(traits, 0.0, self._alike(Z, None))

    def pool(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw z anywhere, and near those that did best."""
        if not self.is_ready:
            return rng.standard_normal((size, self._settings.n_embedding))
        return candidate_pool(self.column("z"), self.column("score"), size, rng)

    def best(
        self,
        traits: Floats,
        Z: Floats,
        policies: Iterable[Policy],
        thetas: Sequence[Floats],
        objective: Callable[[Ints, Floats], Floats],
    ) -> tuple[int, Floats]:
        """Return the row that maximises `objective`, and the policies there, discretised.

        `thetas` has each policy's θ for every row, and `objective` takes rows and their bounds.
        """
        bounds = self.upper_bound(traits, Z) if self.is_ready else np.zeros(len(Z))
        rows = np.argsort(-objective(np.arange(len(Z)), bounds), kind="stable")[:_FINALISTS]
        pairs = zip(policies, thetas, strict=True)
        held = np.hstack([discretise(policy.at(theta[rows])) for policy, theta in pairs])
        bounds = self.upper_bound(traits[rows], Z[rows], held) if self.is_ready else bounds[rows]
        winner = int(np.argmax(objective(rows, bounds)))
        return int(rows[winner]), held[winner]

    def nearest(self, traits: Floats) -> Kernel | None:
        """Return a scored expression like this one and a good one, for a fit to start from."""
        if not self.observations:
            return None
        ranks = np.argsort(np.argsort(-self.column("score"), kind="stable"))
        distances = ((self.column("traits") - traits) ** 2).sum(axis=1)
        return self.observations[int(np.argmin(distances + np.log1p(ranks)))].kernel

    @property
    def _surrogate(self) -> Surrogate:
        if self._fitted is None:
            self._fitted = Surrogate(self.column("traits"), self.column("score"), self._correlation)
        return self._fitted

    def _alike(self, Z: Floats, policies: Floats | None) -> Floats:
        alike = np.exp(-cdist(Z, self.column("z"), "sqeuclidean") / Z.shape[1])
        if policies is not None:
            alike *= policy_correlation(policies, self.column("policies"), _POLICY_SCALE)
        return 1 - _SHARE + _SHARE * alike
