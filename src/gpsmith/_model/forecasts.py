"""A model's forecast of its series' next steps, in which members' weights may vary with the lead.

The rows of X are those steps, from the first on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpsmith._gp.likelihoods.distributions import Distribution, RowMixture
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats, Ints


class OnSteps(NamedTuple):
    """Some rows of a table that lie on a series' next steps."""

    rows: Ints
    places: Ints  # of those rows among the steps
    steps: Floats  # standardised, from the first on


def summarise(model: Model, X: Floats, summary: Callable[[Distribution], Floats]) -> Floats:
    """Apply `summary` to the distribution of new observations, some rows at a time."""
    if not model.by_lead:
        return model.summarise(X, lambda own, _: summary(own))
    weights, filled = _weights(model, len(X)), model.dataset.filled(X)

    def mixed(own: Distribution, rows: Ints) -> Floats:
        others = [entry.member.at_leads(filled, rows + 1) for entry in model.by_lead]
        return summary(RowMixture([*others, own], weights[:, rows]))

    return model.summarise(X, mixed)


def sample(model: Model, X: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Draw paths, as (rows, size). A path stays with one member for as long as the weights allow.

    Where it passes to another, it keeps its rank among the paths, so that it does not jump about.
    """
    paths = model.sample(X, size, rng)
    if not model.by_lead:
        return paths
    edges, turns = np.cumsum(_weights(model, len(X)), axis=0), rng.random(size)
    for i, (member, *_) in reversed(list(enumerate(model.by_lead))):
        n = min(member.reach, len(X))
        own = member.sample(model.dataset.filled(X[:n]), 1.0, size, rng)
        ranks = paths[:n].sum(axis=0).argsort().argsort()
        own = own[:, own.sum(axis=0).argsort()[ranks]]
        paths[:n] = np.where(turns < edges[i, :n, None], own, paths[:n])
    return paths


def _weights(model: Model, horizon: int) -> Floats:
    """Return those of `by_lead` and then that of the rest, as (members, leads)."""
    weights = np.array([entry.weight(1 + np.arange(horizon)) for entry in model.by_lead])
    weights /= np.maximum(weights.sum(axis=0), 1.0)
    return np.vstack([weights, np.maximum(1 - weights.sum(axis=0), 0.0)])
