"""The scale on which a component's contribution to the target is drawn."""

import numpy as np

from gpsmith._explain.findings import band_of
from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats


def contribution(member: GP, mean: Floats, variance: Floats) -> tuple[Floats, str]:
    """Return a band about the component's own average, and the label of its axis."""
    target, name = member.warping, member.dataset.target_name
    band = target.scale * band_of(mean - mean.mean(), np.sqrt(variance))
    if target.transform == "log":
        if np.abs(band).max() < 1.5:
            return 100 * np.expm1(band), f"change in {name} (%)"
        return band, f"change in the logarithm of {name}"
    return band, f"change in {'the square root of ' * bool(target.transform)}{name}"
