"""Which pairs of variables the trials show to interact.

The search takes up an edge on slight evidence, since a stray one costs it little. A reader who is
told of a pair will act on it, so there the bar is higher.
"""

import math

import numpy as np

from gpsmith._bayesopt.graphs.graph import Edge
from gpsmith._bayesopt.surrogate.fitting import fit, scheduled_effort
from gpsmith._bayesopt.surrogate.held_out import left_out
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._gp.inference.exact import log_density
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_PLAIN = 30.0  # a gain in log likelihood that no refit makes up for, which spares the refit
_MOST_REFITS = 12
_STANDARD_ERRORS = 2.0


def borne_out(model: AdditiveModel, X: Floats, z: Floats) -> list[Edge]:
    """Return the edges that pass two tests against the model without them, the strongest first.

    The likelihood must rise by more than the number of pairs that could have been named. And
    trials that are held out must be predicted better, by more than a few odd ones could explain.
    """
    if not model.graph:
        return []
    D, data = model.space.dimension, model.observed(X, z)
    effort = scheduled_effort("auto", 1.0, D)
    model = fit(model, data, effort)
    whole, densities = _scores(model, X, z)
    rivals = {edge: model.with_graph(model.graph - {edge}, {}) for edge in sorted(model.graph)}
    gains = {e: whole - log_density(cholesky(m.gram(X))[0], z)[0] for e, m in rivals.items()}
    bar, ranked = math.log(D * (D - 1) / 2), sorted(gains, key=lambda edge: -gains[edge])
    kept = [edge for edge in ranked if gains[edge] > _PLAIN]
    for edge in [e for e in ranked if bar < gains[e] <= _PLAIN][:_MOST_REFITS]:
        part, others = _scores(fit(rivals[edge], data, effort), X, z)
        better = densities - others
        if whole - part > bar and better.mean() > _STANDARD_ERRORS * better.std() / len(z) ** 0.5:
            kept.append(edge)
    return kept


def _scores(model: AdditiveModel, X: Floats, z: Floats) -> tuple[float, Floats]:
    """Return the log likelihood, and each value's log density given the others."""
    L = cholesky(model.gram(X))[0]
    errors, variances = left_out(L, z)
    return log_density(L, z)[0], -0.5 * (errors**2 / variances + np.log(variances))
