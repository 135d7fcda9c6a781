"""The scores seen so far, and the policy-aware surrogate that is fitted to them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from gpsmith._bayesopt.acquisition.confidence import exploration_weight
from gpsmith._bayesopt.surrogate.ranked import Surrogate
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.dtergens.divergence import policy_correlation
from gpsmith._search.strategies.dtergens.settings import Settings

_SIZE = 160  # observations kept


class Observation(NamedTuple):
    kernel: Kernel
    score: float
    traits: Floats
    z: Floats
    policies: Floats  # discretised, as they were when z was chosen


class Memory:
    """The covariance is k(traits)·(1 − s + s·k(θ)·k(policies)), where s is the `share`."""

    def __init__(self, settings: Settings):
        self._settings = settings
        self.observations: list[Observation] = []
        self._correlation = np.empty((0, 0))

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
        self.__dict__.pop("_surrogate", None)

    @property
    def is_ready(self) -> bool:
        return len(self.observations) >= self._settings.n_initial

    def upper_bound(self, traits: Floats, Z: Floats, policies: Floats | None = None) -> Floats:
        """Without `policies`, their factor is left out, which is far cheaper."""
        weight = self._settings.exploration * exploration_weight(len(self.observations))
        return self._surrogate.upper_bound(traits, weight, self._alike(Z, policies))

    def nearest(self, traits: Floats) -> Kernel | None:
        """Return a scored expression like this one and a good one, for a fit to start from."""
        if not self.observations:
            return None
        ranks = np.argsort(np.argsort(-self.column("score"), kind="stable"))
        distances = ((self.column("traits") - traits) ** 2).sum(axis=1)
        return self.observations[int(np.argmin(distances + np.log1p(ranks)))].kernel

    @cached_property
    def _surrogate(self) -> Surrogate:
        return Surrogate(self.column("traits"), self.column("score"), self._correlation)

    def _alike(self, Z: Floats, policies: Floats | None) -> Floats:
        alike = np.exp(-cdist(Z, self.column("z"), "sqeuclidean") / Z.shape[1])
        if policies is not None:
            alike *= policy_correlation(
                policies, self.column("policies"), self._settings.policy_scale
            )
        return 1 - self._settings.share + self._settings.share * alike
