"""What the model expects as each variable moves alone, with the others at the best point."""

from typing import Any, NamedTuple

import numpy as np

from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.belief import Belief
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.warping import likeliest_warp
from gpsmith._bayesopt.variables import Choices
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_POINTS = 41


class Effect(NamedTuple):
    """One variable's curve, in the user's units.

    The band is a 95% interval for the change from the best point, so it closes there.
    """

    name: str
    values: list[Any]  # of the variable: every choice, or evenly spaced on its own scale
    mean: Floats
    lower: Floats
    upper: Floats


def effect_curves(model: AdditiveModel, X: Floats, y: Floats) -> list[Effect]:
    """X and y are successful trials."""
    L = cholesky(model.gram(X))[0]
    z, restore = likeliest_warp(y, L)
    belief, effects = Belief(model, X, z, L), []
    for i, name in enumerate(model.space.names):
        codes = _codes(model.space, i)
        points = np.tile(belief.anchor, (len(codes), 1))
        points[:, i] = codes
        change, sd = belief.change(points)
        curves = [restore(belief.anchor_mean + change + k * sd) for k in (0, -1.96, 1.96)]
        values = [model.space.variables[i].decode(u) for u in codes.tolist()]
        effects.append(Effect(name, values, *curves))
    return effects


def _codes(space: Space, index: int) -> Floats:
    variable = space.variables[index]
    if isinstance(variable, Choices):
        return np.array([variable.level(k) for k in range(len(variable.values))])
    return np.unique(space.snap_codes(index, np.linspace(0, 1, _POINTS)))
