"""The two stopping policies. One ends a term, and the other the expression.

With K the Gram matrix of the expression so far on the sampled rows, a policy stops with probability
σ(wᵀKw / tr K + b). It learns from whether the next factor raised the score.
"""

import math
from typing import NamedTuple

import numpy as np

from gpsmith._runtime.arrays import Floats

_TARGET_SHARE = 0.2  # of the standardised target in w, so that wᵀKw / tr K starts below 1
_FIRST_STD = 0.3


class PolicyDistribution(NamedTuple):
    """A distribution of (w, b), with diagonal covariance."""

    mean: Floats
    log_std: Floats

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.mean + np.exp(self.log_std) * rng.standard_normal(self.mean.shape)

    def mean_logit(self, K: Floats) -> Floats:
        spread = np.exp(2 * self.log_std[..., :-1]) @ K.diagonal()
        return stop_logit(self.mean, K) + spread / _trace(K)


def stop_logit(policy: Floats, K: Floats) -> Floats:
    w = policy[..., :-1]
    return ((w @ K) * w).sum(axis=-1) / _trace(K) + policy[..., -1]


def _trace(K: Floats) -> float:
    return float(K.trace()) + 1e-300


class Policy:
    """(w, b) ~ N(φᵀζ, Σ). φ is θ at unit length, after a 1 that carries what all θ share.

    w starts at the target on the sampled rows. So an expression is likelier to stop the better it
    is aligned with the target, and wᵀKw has a gradient from the start.
    """

    def __init__(self, n_weights: int, target: Floats, stop_chance: float):
        w = _TARGET_SHARE * (target - target.mean()) / (target.std() or 1.0)
        bias = math.log(stop_chance / (1 - stop_chance)) - _TARGET_SHARE**2 - _FIRST_STD**2
        self.zeta = np.zeros((1 + n_weights, len(w) + 1))
        self.zeta[0] = *w, bias
        self.log_std = np.full(len(w) + 1, math.log(_FIRST_STD))
        self.first = PolicyDistribution(self.zeta[0].copy(), self.log_std.copy())

    def at(self, theta: Floats) -> PolicyDistribution:
        mean = _features(theta) @ self.zeta
        return PolicyDistribution(mean, np.broadcast_to(self.log_std, mean.shape))

    def learn(self, theta: Floats, K: Floats, step: float) -> None:
        """Lower the mean logit of stopping at K along its gradient, by `step` times that.

        With a step of (raised − the chance given to that), this is logistic regression. The
        policy sees ζ only through its mean at θ, so ζ gets the smallest change, of rank one.
        """
        phi, w = _features(theta), self.at(theta).mean[:-1]
        gradient = np.append(2 * K @ w / _trace(K), 1.0)
        self.zeta -= step * np.outer(phi, gradient) / (phi @ phi)
        by_std = 2 * np.exp(2 * self.log_std[:-1]) * K.diagonal() / _trace(K)
        self.log_std[:-1] = np.clip(self.log_std[:-1] - step * by_std, math.log(0.1), 0.0)


def _features(theta: Floats) -> Floats:
    direction = theta / np.linalg.norm(theta, axis=-1, keepdims=True)
    return np.concatenate([np.ones((*theta.shape[:-1], 1)), direction], axis=-1)
