"""Minimise the additive confidence bound by message passing."""

import math

import numpy as np

from gpsmith._bayesopt.acquisition.zooming import zoom
from gpsmith._bayesopt.graphs.graph import Clique
from gpsmith._bayesopt.surrogate.posterior import Change
from gpsmith._runtime.arrays import Floats

_TABLE_ENTRIES = 100  # the aim for one term's table


def lowest_bound(
    change: Change, moving: set[int], weight: float, rng: np.random.Generator
) -> Floats:
    """Move some variables of the anchor to minimise Σ_G [mean − weight·sd] of each term's change.

    The term over all variables, if there is one, cannot be split and is left out.
    """
    scopes: dict[int, Clique] = {}
    for t, term in enumerate(change.model.kernel.terms):
        if not term.is_joint and (scope := tuple(i for i in term.scope if i in moving)):
            scopes[t] = scope
    widest = max(map(len, scopes.values()))
    cells = int(np.clip(_TABLE_ENTRIES ** (1 / widest) - 1, 2, 8))
    codes = zoom(
        lambda grid: [mean - weight * sd for mean, sd in change.by_term(list(scopes), grid)],
        list(scopes.values()),
        change.model.space,
        rng,
        cells=cells,
        levels=math.ceil(6 / math.log2(cells)),
        start=change.anchor,
    )
    point = change.anchor.copy()
    point[list(codes)] = list(codes.values())
    return point
