"""What the model expects as each variable moves alone, with the others at the best point."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.spaces.variables import Choices
from gpsmith._bayesopt.surrogate.posterior import Change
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


def effect_curves(
    change: Change, restore: Callable[[Floats], Floats], among: np.ndarray
) -> list[Effect]:
    """Return a curve for each marked variable that is active at the anchor."""
    space, effects = change.model.space, []
    for i in np.flatnonzero(space.active(change.anchor[None])[0] & among).tolist():
        codes = _codes(space, i)
        points = np.tile(change.anchor, (len(codes), 1))
        points[:, i] = codes
        mean, sd = change.at(space.rest_inactive(points))
        ends = [restore(change.anchor_mean + mean + k * sd) for k in (-1.96, 0, 1.96)]
        lower, middle, upper = np.sort(np.clip(ends, -1e300, 1e300), axis=0)  # ranges stay finite
        values = [space.variables[i].decode(u) for u in codes.tolist()]
        effects.append(Effect(space.names[i], values, middle, lower, upper))
    return effects


def _codes(space: Space, index: int) -> Floats:
    variable = space.variables[index]
    if isinstance(variable, Choices):
        return np.array([variable.level(k) for k in range(len(variable.values))])
    return np.unique(space.snap_codes(index, np.linspace(0, 1, _POINTS)))
