"""How much the model still expects to gain in the first objective, and where it would bet."""

from typing import NamedTuple

import numpy as np

from gpsmith._bayesopt.acquisition.candidates import TrustRegion
from gpsmith._bayesopt.acquisition.criteria import Acquisition
from gpsmith._bayesopt.acquisition.moves import Move, step
from gpsmith._bayesopt.novelty import untried
from gpsmith._bayesopt.spaces.design import random_points
from gpsmith._bayesopt.study_posterior import StudyPosterior
from gpsmith._runtime.arrays import Floats

_RANDOM_POINTS = 1000
_SHORTLIST, _DRAWS = 400, 2000  # of points, and of their values: a few percent of sampling error
# A Gaussian knows of no ceiling, such as a yield of 100%, but the best results crowd under one. So
# no draw gains more than this many of them span. On the tables for tuning that halved the squared
# error of the gain; 3 did as well there, but worse on functions of real numbers.
_LEADERS = 5


class Outlook(NamedTuple):
    """Expected gains on the recommended trial, in the objective's units."""

    next_trial: float  # from the most promising one
    in_all: float  # from the best of all untried points, whichever that turns out to be


def outlook(posterior: StudyPosterior, rng: np.random.Generator) -> Outlook:
    """Draw the function at the promising points together, and see how far they beat the best."""
    model, best = posterior.outcomes[0], posterior.points[[posterior.recommended_row()]]
    points = untried(_promising(posterior, rng), posterior.history)
    if not len(points):
        return Outlook(0.0, 0.0)
    chances = Acquisition(posterior.limits)
    gain = Acquisition([posterior.improvement(1.0), *posterior.limits, *posterior.success])
    points = gain.best_first(points)[:_SHORTLIST]
    values = posterior.warps[0].restore(model.draws(np.vstack([best, points]), _DRAWS, rng))
    is_feasible = rng.random((_DRAWS, len(points))) < np.exp(chances(points))
    for success in posterior.success:
        is_feasible &= success(points) > success.power * np.log(0.5)
    with np.errstate(over="ignore", invalid="ignore"):
        gains = np.clip(values[:, :1] - values[:, 1:], 0.0, _headroom(posterior))
        gains = np.nan_to_num(gains * is_feasible) / _DRAWS
        return Outlook(float(gains.sum(axis=0).max()), float(gains.max(axis=1).sum()))


def best_guess(posterior: StudyPosterior, rng: np.random.Generator) -> Floats | None:
    """Return the point with the best mean among those likely to be feasible, tried or not."""
    points = _promising(posterior, rng)
    if not len(points):
        return None
    doubt = -np.minimum(Acquisition(posterior.limits)(points), np.log(0.5))
    return points[np.lexsort((posterior.predict(0, points)[0], doubt))[0]]


def _headroom(posterior: StudyPosterior) -> float:
    """Return the span of the best few distinct results, or infinity while there are too few."""
    history = posterior.history
    levels = np.unique(history.Y[posterior.feasible[: len(history)], 0])
    return levels[_LEADERS - 1] - levels[0] if len(levels) >= _LEADERS else np.inf


def _promising(posterior: StudyPosterior, rng: np.random.Generator) -> Floats:
    space, row = posterior.space, posterior.recommended_row()
    if space.pool is not None:
        return space.pool
    moves = step(space.dimension), Move("roam", np.ones(space.dimension), 1.0)
    found = [TrustRegion(posterior, row, move, rng).ranked_points() for move in moves]
    points = np.vstack([*found, random_points(space, _RANDOM_POINTS, rng)])
    points = points[space.allows(points)]
    return points[space.polytope.holds(points)] if space.polytope else points
