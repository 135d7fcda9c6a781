"""Score several independent functions that share one kernel, as the classes' do."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Inference, Posterior, Score, ScoreSum
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats


@dataclass(frozen=True)
class Stacked:
    """Has as much of `Inference` as a fit needs."""

    engines: list[Inference]

    def __getattr__(self, name: str) -> object:
        return getattr(self.engines[0], name)

    @cached_property
    def _shared(self) -> tuple[Exact, Floats] | None:
        """The engine and the targets, if one factorisation serves them all."""
        first = self.engines[0]
        if not isinstance(first, Exact) or first.data.known_noise is not None:
            return None
        return first, np.column_stack([engine.data.y for engine in self.engines])

    def at(self, cov: Covariance, theta: Floats) -> Score:
        if self._shared:
            return self._shared[0].at(cov, theta, self._shared[1])
        return ScoreSum([engine.at(cov, theta) for engine in self.engines])

    def value(self, cov: Covariance, theta: Floats) -> float:
        if self._shared:
            return self.at(cov, theta).value
        return sum(engine.value(cov, theta) for engine in self.engines)

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        if self._shared:
            return (score := self.at(cov, theta)).value, score.gradient()
        pairs = [engine.value_and_gradient(cov, theta) for engine in self.engines]
        return sum(pair[0] for pair in pairs), np.sum([pair[1] for pair in pairs], axis=0)

    def conditions(self, cov: Covariance, theta: Floats) -> Iterator[Posterior]:
        """Yield each function's posterior. Those with a factorisation of their own wait."""
        if self._shared:
            first = self._shared[0].condition(cov, theta)
            return iter([first, *(first.of_target(e.data.y) for e in self.engines[1:])])
        return (engine.condition(cov, theta) for engine in self.engines)
