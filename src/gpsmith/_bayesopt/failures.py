"""Where trials fail, if they show any pattern at all."""

import numpy as np

from gpsmith._bayesopt.acquisition.criteria import Feasibility
from gpsmith._bayesopt.history import History
from gpsmith._bayesopt.surrogate.held_out import left_out
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.posterior import SurrogatePosterior
from gpsmith._bayesopt.surrogate.warping import standardised
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_BORDER_STD = 0.15  # of the gap between success and failure: a smooth model of a border is too sure
_SUREST = 0.95  # a normal model of a yes or a no can stray beyond 0 and 1
_PATTERN = 3.0  # in log score, or odds of 20 to 1


def chance_of_success(history: History, model: AdditiveModel) -> Feasibility | None:
    """Return a power of the chance that a trial does not fail, or None if failures seem random.

    Improvement spans so many magnitudes that a fixed power either smothers it or is ignored. So
    the power rises tenfold for each recent failure, but only for three turns after the last one.
    """
    failed = history.failed
    z, L = standardised(1.0 * failed).z, cholesky(model.gram(history.X))[0]
    if _gain_on_chance(failed, z, L) < _PATTERN:
        return None
    posterior = SurrogatePosterior(model, history.X, z, L)
    power = 5.0 * 10.0 ** (failed[-20:].sum() if failed[-3:].any() else 0)
    extra_variance = posterior.noise_variance + (_BORDER_STD * np.ptp(z)) ** 2
    return Feasibility(posterior, (z.min() + z.max()) / 2, 1.0, power, extra_variance)


def _gain_on_chance(failed: np.ndarray, z: Floats, L: Floats) -> float:
    """Return how much better the model foretells each held-out trial than the rate alone does."""
    by_model = failed - left_out(L, z)[0] / (np.ptp(z) or 1.0)
    chances = np.clip([by_model, np.full(len(z), failed.mean())], 1 - _SUREST, _SUREST)
    scores = np.log(np.where(failed, chances, 1 - chances)).sum(axis=1)
    return float(scores[0] - scores[1])
