"""Large errors come in runs, so a series whose latest forecasts missed widely is given more room.

A kernel's variances hold for all time. They cannot say that a quiet series has begun to take off.
"""

import math

import numpy as np
from scipy.special import softmax

from gpsmith._runtime.arrays import Floats

# In rows. The errors' size may follow its running mean of any of these half-lives, or none.
# On the tuning series that lowers the loss one step ahead by 0.1%, and leaves the rest level.
_HALF_LIVES = np.array([1.5, 4.0, 12.0])
_PRIOR = np.array([1, 1, 1, 3]) / 6  # so that it has even odds of following none
_DEGREES = 5  # of the errors' Student's t, so that a lone far row is no evidence of a run
_MEAN_SIZE = 0.95  # of that distribution
_LASTS = 0.9  # of the excess, from one step to the next; as the shortest half-life implies


def unrest(scores: Floats, usual: float) -> float:
    """Return the next error's variance over the usual one, and at least 1.

    `scores` are a few hundred one-step errors in order of time, whose mean size is `usual`.
    """
    sizes, n = np.nan_to_num(np.abs(scores)) / usual, len(scores)
    keeps, totals = 0.5 ** (1 / _HALF_LIVES[:, None]), np.zeros((len(_HALF_LIVES), n + 1))
    totals[:, 1:] = np.cumsum(sizes / keeps ** np.arange(n), axis=1) * keeps ** np.arange(n)
    counts = (1 - keeps ** np.arange(n + 1)) / (1 - keeps)
    expected = (totals + 1) / (counts + 1)  # before each row; the usual size counts for one
    expected = np.vstack([expected, np.ones(n + 1)])
    squares = (_MEAN_SIZE * sizes / expected[:, :-1]) ** 2
    logs = -np.log(expected[:, :-1]) - (_DEGREES + 1) / 2 * np.log1p(squares / _DEGREES)
    return max(float(softmax(logs.sum(axis=1) + np.log(_PRIOR)) @ expected[:, -1]), 1.0) ** 2


def at_leads(factor: float, leads: Floats) -> Floats:
    """Return the factor on a forecast's variance: the mean over the steps that lead up to it."""
    decay = -math.log(_LASTS) * np.maximum(leads - 1, 1e-9)
    return np.where(leads > 0, 1 + (factor - 1) * -np.expm1(-decay) / decay, 1.0)
