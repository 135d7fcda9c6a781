"""The two stopping policies, and their update by randomised gradients."""

import math
from typing import NamedTuple

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.strategies.dtergens.rollouts import CHANCE_SHAPE, walk

_N_PERTURBATIONS, _N_DRAWS, _N_ROLLOUTS = 8, 3, 4  # n_ε (in opposite pairs), n_w and n_ℓ
# The sizes of perturbations, and so of steps. Noise in w can only raise wᵀKw, which would shorten
# expressions for no reason, so w moves slowly.
_PACE_W, _PACE_B, _PACE_LOG_STD = 0.15, 1.0, 0.1


class PolicyDistribution(NamedTuple):
    """A distribution of (w, b), with diagonal covariance."""

    mean: Floats
    log_std: Floats

    def draw(self, noise: Floats) -> Floats:
        return self.mean + np.exp(self.log_std) * noise


class Policy:
    """(w, b) ~ N(φᵀζ, Σ). φ is θ at unit length, after a 1 that carries what all θ share."""

    def __init__(self, n_weights: int, n_rows: int, stop_chance: float):
        self.zeta = np.zeros((1 + n_weights, n_rows + 1))
        self.log_std = np.full(n_rows + 1, math.log(0.5))
        # At the start, wᵀKw / tr K has mean 0.5².
        self.zeta[0, -1] = math.log(stop_chance / (1 - stop_chance)) - 0.25

    def at(self, theta: Floats) -> PolicyDistribution:
        mean = _features(theta) @ self.zeta
        return PolicyDistribution(mean, np.broadcast_to(self.log_std, mean.shape))

    def move(self, theta: Floats, step: PolicyDistribution) -> None:
        """Add `step` to the distribution at θ, by the smallest change of ζ, which has rank one."""
        phi = _features(theta)
        self.zeta += np.outer(phi, step.mean) / (phi @ phi)
        self.log_std = np.clip(self.log_std + step.log_std, math.log(0.1), 0.0)


def _features(theta: Floats) -> Floats:
    direction = theta / np.linalg.norm(theta, axis=-1, keepdims=True)
    return np.concatenate([np.ones((*theta.shape[:-1], 1)), direction], axis=-1)


def update_policies(
    policies: tuple[Policy, Policy],
    thetas: tuple[Floats, Floats],
    base_grams: Floats,
    grid: Ints,
    target: Floats,
    rate: float,
    rng: np.random.Generator,
) -> None:
    """Move each policy in turn, the other held fixed, towards the Gram matrix `target`.

    The loss sees ζ only through the mean of (w, b), so that is what is perturbed.
    """
    size = policies[0].log_std.size
    pace = np.append(np.full(size - 1, _PACE_W), _PACE_B)
    for moving in (0, 1):
        current = [policy.at(theta) for policy, theta in zip(policies, thetas, strict=True)]
        noise = rng.standard_normal((2, _N_DRAWS, 1, size))
        epsilon = rng.standard_normal((2, _N_PERTURBATIONS, 1, 1, size))
        epsilon[0] *= pace
        epsilon[1] *= _PACE_LOG_STD
        both_ways = np.concatenate([epsilon, -epsilon], axis=1)
        mean, log_std = current[moving]
        current[moving] = PolicyDistribution(mean + both_ways[0], log_std + both_ways[1])
        # Every perturbation meets the same draws, so that their noise cancels.
        chance = rng.logistic(size=(_N_DRAWS, _N_ROLLOUTS, *CHANCE_SHAPE))
        K = walk(base_grams, grid, current[0].draw(noise[0]), current[1].draw(noise[1]), chance)[1]
        losses = policy_loss(K, target).mean(axis=(1, 2))
        rises = losses[:_N_PERTURBATIONS] - losses[_N_PERTURBATIONS:]
        gradient = rises @ epsilon[:, :, 0, 0] / (2 * _N_PERTURBATIONS)
        policies[moving].move(thetas[moving], PolicyDistribution(*(-rate * gradient)))


def policy_loss(K: Floats, target: Floats) -> Floats:
    """‖K − K*‖_F over ‖K‖_F + ‖K*‖_F: unscaled, it would fear long expressions for their size."""
    norms = [np.sqrt(np.einsum("...ij,...ij->...", M, M)) for M in (K - target, K, target)]
    return norms[0] / (norms[1] + norms[2] + 1e-300)
