"""Score weighted rows by the product of their likelihoods, each to the power of its weight.

N(y | f, σ²)^w is N(y | f, σ²/w) · σ^(1 − w), but for a constant. Inference computes the first part.
Without the second, rows of slight weight would pass for proof that there is little noise.
"""

from dataclasses import dataclass

import numpy as np

from gpsmith._gp.data import NOISE
from gpsmith._gp.inference.protocol import Inference, Score, ScoreSum
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats


class _NoisePower:
    def __init__(self, theta: Floats, power: float):
        self.theta, self.value, self._power = theta, power * float(theta[NOISE]) / 2, power

    def gradient(self) -> Floats:
        slopes = np.zeros(len(self.theta))
        slopes[NOISE] = self._power / 2
        return slopes

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        return self.gradient(), np.zeros((len(self.theta),) * 2)


@dataclass(frozen=True)
class Tempered:
    """Has as much of `Inference` as a fit needs. `power` is Σ (1 − w), that of σ."""

    engine: Inference
    power: float

    def __getattr__(self, name: str) -> object:
        return getattr(self.engine, name)

    def at(self, cov: Covariance, theta: Floats) -> Score:
        return ScoreSum([self.engine.at(cov, theta), _NoisePower(theta, self.power)])

    def value(self, cov: Covariance, theta: Floats) -> float:
        return self.engine.value(cov, theta) + _NoisePower(theta, self.power).value

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        value, gradient = self.engine.value_and_gradient(cov, theta)
        extra = _NoisePower(theta, self.power)
        return value + extra.value, gradient + extra.gradient()
