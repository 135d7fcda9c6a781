"""Search a trust region for the points most worth evaluating."""

import math

import numpy as np

from gpsmith._bayesopt.acquisition.criteria import Improvement, lowest_bound
from gpsmith._gp.fitting.descent import descend
from gpsmith._runtime.arrays import Floats

_CLOUD = 48  # random points of each kind
_CLIMB = {"maxfun": 30, "ftol": 1e-4}
_MOST_IN_BOUND = 8  # variables that message passing moves at once
_BOUND_WEIGHT = 1.5


class Region:
    """The points within `reach` of the anchor, code by code. A choice with any reach is free."""

    def __init__(self, worth: Improvement, reach: Floats, rng: np.random.Generator):
        self._worth, self._rng = worth, rng
        self._space, self._anchor = worth.belief.model.space, worth.belief.anchor
        self._free = reach > 0
        self._ordered = self._free & ~self._space.categorical
        reach = np.where(self._free & self._space.categorical, 1.0, reach)
        self._low = np.maximum(self._anchor - reach, 0.0)
        self._high = np.minimum(self._anchor + reach, 1.0)

    def ranked_points(self, exploration_weight: float) -> Floats:
        """Return candidates, best first.

        Three starts are polished by gradient: the minimum of the additive confidence bound, the
        best of many small steps, and the best of many jumps.
        """
        moving = set(self._rng.permutation(np.flatnonzero(self._free))[:_MOST_IN_BOUND].tolist())
        # The bound adds the terms' deviations, where the deviation of their sum grows as a root.
        weight = _BOUND_WEIGHT * exploration_weight / math.sqrt(len(moving))
        bound = lowest_bound(self._worth.belief, moving, weight, self._rng)
        # The nudge leaves the anchor itself, where the deviation has no slope.
        starts = [self._steps(bound, np.array([1e-3]))[0]]
        clouds = [
            self._steps(self._anchor, 10 ** self._rng.uniform(-3, -0.5, _CLOUD)),
            self._jumps(),
        ]
        starts += [cloud[np.argmax(self._worth(cloud))] for cloud in clouds]
        # With discrete variables, all the polished points may have been tried already.
        spares = [] if self._space.continuous.all() else clouds
        points = np.vstack([*map(self._polish, starts), *spares])
        return points[np.argsort(-self._worth(points), kind="stable")]

    def _steps(self, centre: Floats, sizes: Floats) -> Floats:
        moves = sizes[:, None] * self._rng.standard_normal((len(sizes), len(centre)))
        return self._inside(centre + moves * self._ordered)

    def _jumps(self) -> Floats:
        """Draw afresh anything from one free variable to all of them."""
        rng, shape = self._rng, (_CLOUD, len(self._anchor))
        counts = np.exp(rng.uniform(0, math.log(self._free.sum()) + 0.5, (_CLOUD, 1)))
        ranks = 1 + (rng.random(shape) + ~self._free).argsort(axis=1).argsort(axis=1)
        return self._inside(np.where(ranks <= counts, rng.random(shape), self._anchor))

    def _inside(self, points: Floats) -> Floats:
        points = np.clip(points, self._low, self._high)
        for i in np.flatnonzero(self._free & ~self._space.continuous).tolist():
            points[:, i] = self._space.snap_codes(i, points[:, i])
        return points

    def _polish(self, start: Floats) -> Floats:
        """Climb with the integers relaxed, round them, and climb again in the real variables."""
        point = self._inside(self._climb(start, self._ordered)[None])[0]
        if (self._ordered & ~self._space.continuous).any():
            point = self._climb(point, self._ordered & self._space.continuous)
        return point

    def _climb(self, start: Floats, moving: np.ndarray) -> Floats:
        point = start.copy()

        def loss(codes: Floats) -> tuple[float, Floats]:
            point[moving] = codes
            value, gradient = self._worth.loss(point)
            return value, gradient[moving]

        if moving.any():
            box = self._low[moving], self._high[moving]
            point[moving] = descend(loss, start[moving], *box, options=_CLIMB, steps=0.125).x
        return point
