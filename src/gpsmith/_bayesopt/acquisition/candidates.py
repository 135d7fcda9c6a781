"""Maximise the acquisition function within a trust region."""

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from gpsmith._bayesopt.acquisition.bound import lowest_bound
from gpsmith._bayesopt.acquisition.confidence import exploration_weight
from gpsmith._bayesopt.acquisition.moves import Move, coverage
from gpsmith._bayesopt.study_posterior import StudyPosterior
from gpsmith._gp.fitting.descent import descend
from gpsmith._runtime.arrays import Floats

_CLOUD = 48  # random points of each kind
_FEW_VARIABLES = 8  # up to here, polishing one start instead of three halves the time
_CLIMB = {"maxfun": 30, "ftol": 1e-4}
_SOLVE = {"maxiter": 15, "ftol": 1e-5}
_MOST_IN_BOUND = 8  # variables that message passing moves at once
_BOUND_WEIGHT = 1.5
# A short step is lost in noise, so the exploration weight grows by this times the noise's share
# of the variance, up to a limit. On noisy Hartmann-6, 3.5 gave a mean regret of 0.41, and 1, 0.49.
# With more variables there is always somewhere uncertain to go, so this fades: on deterministic
# functions of 10 to 14, whose roughness passes for noise, it raised the regret by half.
_NOISY_EXPLORATION, _MOST_NOISY_EXPLORATION = 18.0, 4.0
_HALVINGS = 12  # of the way to a forbidden range, which ends within a 4,000th of it
_SAFETY = 1.0  # standard deviations by which a start stays inside each limit

Smooth = Callable[[Floats], tuple[float, Floats]]


class TrustRegion:
    """The points within a move's reach of an incumbent. A choice with any reach is free."""

    def __init__(self, posterior: StudyPosterior, row: int, move: Move, rng: np.random.Generator):
        self._posterior, self._rng, self._move = posterior, rng, move
        self._space = space = posterior.space
        noise = max(
            each.noise_variance for each in posterior.outcomes[: posterior.goal.n_objectives]
        )
        boldness = min(1 + _NOISY_EXPLORATION * noise, _MOST_NOISY_EXPLORATION)
        boldness **= coverage(space.dimension)
        self._acquisition = posterior.acquisition(move.exploration * boldness, rng)
        self._change = posterior.change(int(rng.choice(posterior.goal.n_objectives)), row)
        self._anchor = space.snap_all(posterior.points[[row]])[0]
        reach = move.reach
        if space.polytope:  # a variable that is tied to others cannot move alone
            tied = space.polytope.members
            reach = np.where(tied, reach[tied].max(), reach)
        reach = np.where(space.fixed, 0.0, reach)
        self._free = reach > 0
        self._ordered = self._free & ~space.categorical
        reach = np.where(self._free & space.categorical, 1.0, reach)
        self._low = np.maximum(self._anchor - reach, 0.0)
        self._high = np.minimum(self._anchor + reach, 1.0)

    def ranked_points(self) -> Floats:
        """Return candidates, best first.

        There are three starts: the best of many small steps, the best of many jumps, and the
        minimum of the additive confidence bound. With many variables each is polished by gradient.
        With few, random points cover the region well, and only the best start is.
        """
        posterior, kind = self._posterior, self._move.kind
        active = self._space.active(self._anchor[None])[0] & ~self._space.fixed
        has_many = active.sum() > _FEW_VARIABLES
        clouds = [self._nearby(), self._jumps(), *([self._elsewhere()] if kind == "roam" else [])]
        cuts = np.cumsum([len(cloud) for cloud in clouds[:-1]])
        values = np.split(self._values(np.vstack(clouds)), cuts)
        starts = [cloud[value.argmax()] for cloud, value in zip(clouds, values, strict=True)]
        if has_many or kind == "leap":
            starts.insert(0, self._lowest_bound(active))
        if not has_many:
            starts = list(self._best_first(np.array(starts))[: 1 + (kind == "roam")])
        if posterior.limits and posterior.feasible.any() and posterior.goal.n_objectives == 1:
            starts[: 1 + has_many] = map(self._follow_limits, starts[: 1 + has_many])
        # All the polished points may have been tried already, or be too near a pending one.
        is_plain = self._space.continuous.all() and not len(posterior.history.pending)
        spare = [] if is_plain and not self._space.forbidden else clouds
        return self._best_first(np.vstack([*map(self._polish, starts), *spare, self._borrowed()]))

    def best_acquisition(self) -> float:
        """Estimate the highest log acquisition in the region, from random points alone."""
        points = np.vstack([self._nearby(), self._nearby(), self._jumps()])
        return float(self._values(points).max())

    def _values(self, points: Floats) -> Floats:
        return np.where(self._space.allows(points), self._acquisition(points), -np.inf)

    def _borrowed(self) -> Floats:
        """Return the trials of other contexts, moved into this one."""
        space, tried = self._space, self._posterior.points
        moved = space.snap_all(tried[~space.in_context(tried)])
        return moved[space.polytope.holds(moved)] if space.polytope else moved

    def _best_first(self, points: Floats) -> Floats:
        if len(points) < 2:
            return points
        return points[np.argsort(-self._values(points), kind="stable")]

    def _lowest_bound(self, active: np.ndarray) -> Floats:
        reach, n = self._move.reach, len(self._posterior.history)
        farthest = np.flatnonzero(active & (reach == reach[active].max()))
        moving = set(self._rng.permutation(farthest)[:_MOST_IN_BOUND].tolist())
        # The bound adds the terms' deviations, where the deviation of their sum grows as a root.
        weight = _BOUND_WEIGHT * exploration_weight(n) / math.sqrt(len(moving))
        point = lowest_bound(self._change, moving, weight, self._rng)
        # The nudge leaves the anchor itself, where the deviation has no slope.
        return self._steps(point, np.array([1e-3]))[0]

    def _nearby(self) -> Floats:
        return self._steps(self._anchor, 10 ** self._rng.uniform(-3, -0.5, _CLOUD))

    def _steps(self, centre: Floats, sizes: Floats) -> Floats:
        moves = sizes[:, None] * self._rng.standard_normal((len(sizes), len(self._anchor)))
        return self._inside(centre + moves * self._ordered)

    def _jumps(self) -> Floats:
        """Draw afresh anything from one free variable to all of them."""
        rng, shape = self._rng, (_CLOUD, len(self._anchor))
        counts = np.exp(rng.uniform(0, math.log(self._free.sum()) + 0.5, (_CLOUD, 1)))
        ranks = 1 + (rng.random(shape) + ~self._free).argsort(axis=1).argsort(axis=1)
        return self._inside(np.where(ranks <= counts, rng.random(shape), self._anchor))

    def _elsewhere(self) -> Floats:
        """Draw points anywhere, and near any trial so far, whatever its basin or its branch."""
        rng, tried = self._rng, self._posterior.points
        near = self._steps(tried[rng.integers(len(tried), size=_CLOUD)], np.full(_CLOUD, 0.1))
        return np.vstack([near, self._inside(rng.random(near.shape))])

    def _inside(self, points: Floats) -> Floats:
        points = np.clip(points, self._low, self._high)
        if self._space.polytope:
            points = np.array([self._space.polytope.project(point) for point in points])
        return self._space.snap_all(points, self._free)

    def _polish(self, start: Floats) -> Floats:
        """Climb with the integers relaxed, round them, and climb again in the real variables."""
        space, moving = self._space, self._smooth_at(start)
        point = self._climb(start, moving)
        point = space.settle(point) if space.polytope else self._inside(point[None])[0]
        if (moving & ~space.continuous).any():
            point = self._climb(point, moving & space.continuous)
        return point if space.allows(point[None])[0] else self._up_to_border(start, point)

    def _up_to_border(self, allowed: Floats, forbidden: Floats) -> Floats:
        for _ in range(_HALVINGS):
            middle = self._inside((allowed + forbidden)[None] / 2)
            if self._space.allows(middle)[0]:
                allowed = middle[0]
            else:
                forbidden = middle[0]
        return allowed

    def _smooth_at(self, point: Floats) -> np.ndarray:
        return self._ordered & ~self._space.switching & self._space.active(point[None])[0]

    def _climb(self, start: Floats, moving: np.ndarray) -> Floats:
        if self._space.polytope:
            return self._solve(self._acquisition.with_gradient, [], start, moving)
        point = start.copy()

        def loss(codes: Floats) -> tuple[float, Floats]:
            point[moving] = codes
            value, gradient = self._acquisition.with_gradient(point)
            return -value, -gradient[moving]

        if moving.any():
            box = self._low[moving], self._high[moving]
            point[moving] = descend(loss, start[moving], *box, options=_CLIMB, steps=0.125).x
        return point

    def _follow_limits(self, start: Floats) -> Floats:
        """Solve the problem that the models pose.

        Along a limit that binds, the acquisition is a ridge too sharp for a plain climb to follow.
        """

        def upper_bound(x: Floats) -> tuple[float, Floats]:
            mean, sd, by_mean, by_sd = self._change.with_gradients(x)
            return self._move.exploration * sd - mean, self._move.exploration * by_sd - by_mean

        slacks = [
            functools.partial(limit.slack, deviations=_SAFETY) for limit in self._posterior.limits
        ]
        return self._solve(upper_bound, slacks, start, self._smooth_at(start))

    def _solve(
        self, gain: Smooth, slacks: Sequence[Smooth], start: Floats, moving: np.ndarray
    ) -> Floats:
        """Maximise `gain` by SLSQP, with each slack at least 0 and the linear constraints met."""
        point = start.copy()

        def restricted(function: Smooth, sign: float) -> dict[str, Any]:
            @functools.lru_cache(maxsize=1)
            def both(codes: bytes) -> tuple[float, Floats]:
                point[moving] = np.frombuffer(codes)
                value, gradient = function(point)
                return sign * value, sign * gradient[moving]

            return {"fun": lambda u: both(u.tobytes())[0], "jac": lambda u: both(u.tobytes())[1]}

        if not moving.any():
            return point
        constraints = [{"type": "ineq", **restricted(slack, 1.0)} for slack in slacks]
        if self._space.polytope:
            constraints += self._space.polytope.as_constraints(start, moving)
        # Projection may have put the start outside the region.
        box = Bounds(np.minimum(self._low, start)[moving], np.maximum(self._high, start)[moving])
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            found = minimize(
                x0=start[moving],
                method="SLSQP",
                bounds=box,
                constraints=constraints,
                options=_SOLVE,
                **restricted(gain, -1.0),
            ).x
        point[moving] = (
            np.clip(found, box.lb, box.ub) if np.isfinite(found).all() else start[moving]
        )
        return point
