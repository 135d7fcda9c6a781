"""The likelihoods under which a series' parts are fitted."""

from dataclasses import replace

import numpy as np

from gpsmith._discovery.pilot import Assumptions, may_count, warpings
from gpsmith._gp.likelihoods.count import Count
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.likelihoods.registry import LIKELIHOODS
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._model.training import Training

_SMALL_COUNT = 10  # a median from which a square root serves as well, and stays on the lattice
_SPIKE = 6.0  # robust standard deviations from the median
_GENTLE = (
    0.1  # the most that a known variance may be of the value's square, for a curve to carry it
)


def label(likelihood: Likelihood) -> str:
    return f"{likelihood.name} {likelihood.warping.transform}"


def likelihoods_for(training: Training, assumed: Assumptions) -> list[Likelihood]:
    """Return one for each warping worth trying. Under "auto", counts may come last."""
    _, y, noise = training.observed
    counts = Count(Warping("log", low=assumed.low, high=assumed.high))
    if assumed.likelihood == Count.name:
        return [counts]
    options, middle = warpings(y, assumed), float(np.median(y))
    width = 1.4826 * float(np.median(np.abs(y - middle)))
    if noise is not None:
        options = options if (noise < _GENTLE * y**2).all() else options[:1]
    elif y.min() <= 0 < _SPIKE * width < np.abs(y - middle).max():  # where no logarithm tames them
        options.append(replace(options[0], transform="asinh", bend=(middle, width)))
    if assumed.likelihood != "auto":
        return [LIKELIHOODS[assumed.likelihood](warping) for warping in options]
    is_count = may_count(training, assumed) and middle < _SMALL_COUNT and np.ptp(y) > 0
    return [*map(Gaussian, options), *([counts] if is_count else [])]
