"""The expected gain in hypervolume, for several objectives with independent models.

What the front does not dominate is cut into boxes [l, u]. A new point y gains the volume
Π_m (u_m − max(y_m, l_m))₊ of each, whose mean is Π_m (EI_m(u_m) − EI_m(l_m)).
"""

from collections.abc import Sequence

import numpy as np

from gpsmith._bayesopt.acquisition.criteria import log_improvement
from gpsmith._bayesopt.surrogate.posterior import SurrogatePosterior
from gpsmith._runtime.arrays import Floats

_MAX_BOXES = 500  # beyond this the smallest are dropped, which leaves a lower bound
_FLOOR = 1e3  # how far below the front a box with no lower end reaches, in standardised values


class HypervolumeImprovement:
    def __init__(
        self,
        posteriors: Sequence[SurrogatePosterior],
        front: Floats,
        reference: Floats,
        exploration: float = 1.0,
    ):
        self._posteriors, self._exploration = posteriors, exploration
        self._boxes = undominated_boxes(front, reference)

    def __call__(self, points: Floats) -> Floats:
        mean, sd = np.transpose([posterior.at(points) for posterior in self._posteriors], (1, 2, 0))
        sides = self._sides(mean[:, None, None], sd[:, None, None])[0]
        return np.logaddexp.reduce(sides.sum(axis=-1), axis=-1)

    def with_gradient(self, x: Floats) -> tuple[float, Floats]:
        each = [posterior.with_gradients(x) for posterior in self._posteriors]
        mean, sd, by_mean, by_sd = map(np.array, zip(*each, strict=True))
        sides, to_gap, to_sd = self._sides(mean, sd)
        volumes = sides.sum(axis=1)
        value = np.logaddexp.reduce(volumes)
        shares = np.exp(volumes - value)
        return value, self._exploration * (shares @ to_sd) @ by_sd - (shares @ to_gap) @ by_mean

    def _sides(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
        """Return ln(EI(u) − EI(l)) for each box and objective, and its two derivatives."""
        ends = np.array(log_improvement(self._boxes - mean, sd * self._exploration))
        low, high = ends[..., 0, :, :], ends[..., 1, :, :]
        ratio = np.exp(np.minimum(low[0] - high[0], -1e-12))
        to_gap, to_sd = (high[1:] - ratio * low[1:]) / (1 - ratio)
        return high[0] + np.log1p(-ratio), to_gap, to_sd


def undominated_boxes(front: Floats, reference: Floats) -> Floats:
    """Return disjoint boxes, as (2, boxes, objectives): their lower and their upper corners."""
    floor = front.min(axis=0)
    low, high = floor[None] - _FLOOR, reference[None].copy()
    for point in front[np.argsort(front[:, 0])]:
        cut = (point < high).all(axis=1)
        lows, highs = [low[~cut]], [high[~cut]]
        low, high = low[cut], high[cut]
        for m, level in enumerate(point):  # keep what lies below the point in objective m
            below = low[:, m] < level
            lows.append(low[below])
            highs.append(high[below])
            highs[-1][:, m] = level
            low[:, m] = np.maximum(low[:, m], level)
        low, high = np.vstack(lows), np.vstack(highs)
        if len(low) > _MAX_BOXES:
            volumes = np.prod(high - np.maximum(low, floor - 0.1 * (reference - floor)), axis=1)
            kept = np.argsort(-volumes)[:_MAX_BOXES]
            low, high = low[kept], high[kept]
    return np.array([low, high])
