"""Which pairs of variables the trials show to interact.

The search takes up an edge on slight evidence, since a stray one costs it little. A reader who is
told of a pair will act on it, so there the bar is higher.
"""

import math

import numpy as np

from gpsmith._bayesopt.graphs.graph import Edge
from gpsmith._bayesopt.graphs.graph_search import learn_graph
from gpsmith._bayesopt.surrogate.fitting import fit, scheduled_effort
from gpsmith._bayesopt.surrogate.held_out import left_out, log_densities
from gpsmith._bayesopt.surrogate.models import AdditiveModel, LayeredModel
from gpsmith._bayesopt.surrogate.warping import standardised
from gpsmith._gp.inference.exact import log_density
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_PLAIN = 30.0  # a gain in log likelihood that no refit makes up for, which spares the refit
_MOST_REFITS = 12
_STANDARD_ERRORS = 2.0


def borne_out(model: AdditiveModel, X: Floats, y: Floats, rng: np.random.Generator) -> list[Edge]:
    """Return the pairs that interact, the strongest first.

    A warping makes effects that add up interact, and the reverse. So a pair must show both in the
    values as they are and as the model warps them.
    """
    plain, warped = standardised(y).z, model.warp(X, y).z
    edges = _tested_edges(model, X, warped, rng)
    if not edges or np.allclose(plain, warped):
        return edges
    confirmed = _tested_edges(model, X, plain, rng)
    return [edge for edge in edges if edge in confirmed]


def _tested_edges(
    model: AdditiveModel, X: Floats, z: Floats, rng: np.random.Generator
) -> list[Edge]:
    """Return the edges that pass two tests against the model without them, the strongest first.

    The likelihood must rise by more than the number of pairs that could have been named. And
    trials that are held out must be predicted better, by more than a few odd ones could explain.
    """
    D, data = model.space.dimension, model.observed(X, z)
    effort = scheduled_effort("auto", 1.0, D)
    if isinstance(model, LayeredModel):
        # The joint term can shrink onto a pair, and so hide it. What it held starts as noise.
        errors = left_out(cholesky(model.gram(X))[0], z)[0]
        model = model.without_joint_term()
        model.theta[0] = math.log(model.noise_variance + np.mean(errors**2))
        model = learn_graph(fit(model, data, effort), "auto", X, z, rng)
    if not model.graph:
        return []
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
    return log_density(L, z)[0], log_densities(L, z)
