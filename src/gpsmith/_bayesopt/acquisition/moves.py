"""The trust region of the next suggestion: how many variables may move, and how far.

A step moves every variable a little, which suits a smooth valley. A leap moves a few variables
anywhere, which finds the better basins of an additive function. Each gets a share of the
suggestions that follows what it has lately gained. Once progress stalls, the model is likely too
sure of itself, so leaps become more frequent and explore more. With few variables, a model can
also judge the whole space, and some suggestions roam over all of it. So they do along a front.
"""

from typing import Literal, NamedTuple

import numpy as np

from gpsmith._bayesopt.study_posterior import StudyPosterior
from gpsmith._runtime.arrays import Floats

_LEAPING = 3  # variables
_LEAP_SHARES = (0.15, 0.6)
_STEP_REACH = 0.2
_STEP_EXPLORATION = 0.7
_LEAP_EXPLORATION, _STALLED_EXPLORATION = (1.0, 1.5), (2.0, 10.0)
_STALLED_LEAP_SHARE = 0.7
_STALL_TRIALS, _STALL_GAIN = 20, 0.02
_MEMORY = 30  # trials
_ROAMING_SHARE = 0.4
_COVERED_DIMENSION = 6
_MAKING_UP = 0.1  # how far a leap lets the other variables move, to stay within limits


class Move(NamedTuple):
    kind: Literal["step", "leap", "roam"]
    reach: Floats  # how far each code may move from the anchor
    exploration: float  # the exploration weight, which multiplies the model's standard deviation


def coverage(dimension: int) -> float:
    """Return how far a run can hope to explore the whole space: 1, and then falling as a cube."""
    return min(1.0, _COVERED_DIMENSION / dimension) ** 3


def step(dimension: int) -> Move:
    return Move("step", np.full(dimension, _STEP_REACH), _STEP_EXPLORATION)


def leap(active: np.ndarray, is_limited: bool, stalled: bool, rng: np.random.Generator) -> Move:
    limits = _STALLED_EXPLORATION if stalled else _LEAP_EXPLORATION
    exploration = np.exp(rng.uniform(*np.log(limits)))
    reach = np.full(len(active), _MAKING_UP * is_limited)
    reach[rng.permutation(np.flatnonzero(active))[: _leaping(active)]] = 1.0
    return Move("leap", reach, exploration)


def _leaping(active: np.ndarray) -> int:
    return min(_LEAPING, int(active.sum() + 1) // 2)


def choose_move(posterior: StudyPosterior, row: int, rng: np.random.Generator) -> Move:
    """Choose how to move from the trial in `row`."""
    history, goal = posterior.history, posterior.goal
    done = history.take(~history.failed & posterior.rivals[: len(history)])
    X, y, active = done.X, done.progress(goal), posterior.active(row)
    few, is_limited = _leaping(active), bool(goal.limits)
    scope = 1.0 if goal.n_objectives > 1 else coverage(int(active.sum()))
    if rng.random() < _ROAMING_SHARE * scope:
        return Move("roam", np.ones(len(active)), 1.0)
    stalled = _is_stalled(y)
    if rng.random() < (_STALLED_LEAP_SHARE if stalled else _leap_share(X, y, few)):
        return leap(active, is_limited, stalled, rng)
    return step(len(active))


def _is_stalled(y: Floats) -> bool:
    """Say whether the latest trials gained next to nothing, beside the whole latter half."""
    if len(y) < 2 * _STALL_TRIALS:
        return False
    best = np.minimum.accumulate(y / 2)  # halves cannot overflow
    return best[-_STALL_TRIALS] - best[-1] <= _STALL_GAIN * (best[len(y) // 2] - best[-1])


def _leap_share(X: Floats, y: Floats, few: int) -> float:
    """Return the share of suggestions that should leap, by what leaps have lately gained.

    A leap is known by its few differences from an earlier point, so nothing need be stored.
    """
    recent = np.arange(max(1, len(y) - _MEMORY), len(y))
    leapt = np.array([(X[:t] != X[t]).sum(axis=1).min() <= few for t in recent])
    gains = -np.diff(np.minimum.accumulate(y / 2))[recent - 1]
    if not gains.any() or leapt.all() or not leapt.any():
        return 0.5
    gains /= gains.max()
    by_leap, by_step = gains[leapt].mean(), gains[~leapt].mean()
    return np.clip(by_leap / (by_leap + by_step), *_LEAP_SHARES)
