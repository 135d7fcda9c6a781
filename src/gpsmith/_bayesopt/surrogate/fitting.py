"""Bounded hyperparameter fitting, with an accuracy that rises over the run.

An accurate fit to few points suits the current graph so well that no other graph can beat it.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._gp.fitting.descent import descend
from gpsmith._gp.inference.exact import Exact
from gpsmith._runtime.arrays import Floats

FITTERS = ("auto", "lbfgs", "tnc")
_AUTO_CALLS = (15, 30)  # at the start and at the end
_FEWEST_TNC_CALLS = 8  # with fewer, TNC can return its starting point
_MOST_ITERATIONS = 500

M = TypeVar("M", bound=AdditiveModel)


class Accuracy(NamedTuple):
    method: str
    options: dict[str, Any]


def scheduled_effort(fitter: str, progress: float, dimension: int) -> Accuracy:
    """Return SciPy's settings once `progress`, a fraction, of the expected evaluations is done."""
    progress = min(progress, 1.0)
    if fitter == "tnc":
        most = max(4 * dimension, 4 * _FEWEST_TNC_CALLS)
        return Accuracy("TNC", {"maxfun": _ramp(_FEWEST_TNC_CALLS, most, progress)})
    if fitter == "lbfgs":
        factr = 10 ** (18 - 10 * progress)
        options = {"ftol": factr * np.finfo(float).eps, "maxiter": _MOST_ITERATIONS}
        return Accuracy("L-BFGS-B", options)
    calls = _ramp(*_AUTO_CALLS, progress)
    return Accuracy("L-BFGS-B", {"maxfun": calls, "ftol": 1e-6})


def fit(model: M, data: Exact, effort: Accuracy) -> M:
    """Return the model with hyperparameters of higher posterior density, starting from its own."""

    def loss(theta: Floats) -> tuple[float, Floats]:
        likelihood, by_likelihood = model.log_likelihood(theta, data)
        prior, by_prior = model.log_prior(theta)
        return -likelihood - prior, -by_likelihood - by_prior

    bounds = model.by_group("lower"), model.by_group("upper")
    steps = np.minimum(model.by_group("spread"), 1.0)
    descent = descend(
        loss, model.theta, *bounds, method=effort.method, options=effort.options, steps=steps
    )
    return model.at(model.graph, descent.x)


def _ramp(first: int, last: int, progress: float) -> int:
    return round(first * (last / first) ** progress)
