"""Score several independent functions that share one kernel, as the classes' do."""

from dataclasses import dataclass

import numpy as np

from gpsmith._gp.inference.protocol import Inference, Score
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats


class _Sum:
    def __init__(self, scores: list[Score]):
        self._scores, self.theta = scores, scores[0].theta
        self.value = sum(score.value for score in scores)

    def gradient(self) -> Floats:
        return np.sum([score.gradient() for score in self._scores], axis=0)

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        pairs = [score.gradient_and_information() for score in self._scores]
        gradient, information = (np.sum(each, axis=0) for each in zip(*pairs, strict=True))
        return gradient, information


@dataclass(frozen=True)
class Stacked:
    """Has as much of `Inference` as a fit needs."""

    engines: list[Inference]

    def __getattr__(self, name: str) -> object:
        return getattr(self.engines[0], name)

    def at(self, cov: Covariance, theta: Floats) -> Score:
        return _Sum([engine.at(cov, theta) for engine in self.engines])

    def value(self, cov: Covariance, theta: Floats) -> float:
        return sum(engine.value(cov, theta) for engine in self.engines)

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        pairs = [engine.value_and_gradient(cov, theta) for engine in self.engines]
        return sum(pair[0] for pair in pairs), np.sum([pair[1] for pair in pairs], axis=0)
