"""Points to try where no model guides the choice."""

import numpy as np

from gpsmith._bayesopt.spaces.space import Space
from gpsmith._runtime.arrays import Floats

_SIZE, _PER_BRANCH, _LARGEST = 10, 3, 30  # three results are the fewest that show a curve
# A coarse space starts with a trial for each variable, but at least this many. On the tables for
# tuning, five in place of ten lowered the rank of the best result by a sixth.
_SMALLEST = 5
# It also tries every choice of a variable that has up to this many. On those tables that lowered
# the regret after 30 to 50 trials by about 7%, and raised it after 20. With 22 choices it did harm.
_MOST_COVERED = 15
_MOST_INWARDS = 0.7  # of the way across, so that a point does not end on the far boundary instead


def design_size(space: Space) -> int:
    """Return the size of the initial design, which grows with each conditional branch."""
    branches = {repr(condition) for condition in space.conditions.values()}
    size = _coarse_size(space) if space.is_coarse else _SIZE
    return min(size + _PER_BRANCH * len(branches), _LARGEST)


def _coarse_size(space: Space) -> int:
    size, free = min(max(space.dimension, _SMALLEST), _SIZE), space.adjustable
    if free.sum() < 2:  # to try every choice would be the whole search
        return size
    counts = [int(space.variables[i].size) for i in np.flatnonzero(free & space.categorical)]
    return max([size, *(count for count in counts if count <= _MOST_COVERED)])


def first_design(space: Space, rng: np.random.Generator) -> Floats:
    """Return the centre, then a Latin hypercube. No choice recurs before all have had a turn."""
    shape = design_size(space) - 1, space.dimension
    cells = rng.random(shape).argsort(axis=0)
    centre = np.full(space.dimension, 0.5)
    centre = space.polytope.project(centre) if space.polytope else centre
    points = np.vstack([centre, _spread(space, (cells + rng.random(shape)) / shape[0], rng)])
    for i in np.flatnonzero(space.categorical):
        points[:, i] = _in_turn(int(space.variables[i].size), len(points), rng)
    return points


def _in_turn(size: int, count: int, rng: np.random.Generator) -> Floats:
    """Return `count` codes of `size` choices, in shuffled rounds that start at the middle one."""
    turns = np.concatenate([rng.permutation(size) for _ in range(0, count, size)])[:count]
    return ((turns - turns[0] + size // 2) % size + 0.5) / size


def nearest_first(space: Space, pool: Floats, rows: Floats, aim: Floats) -> Floats:
    """Order some `rows` of a pool by their distance from a point of the design.

    The point's codes are taken as quantiles, so that the design follows a skewed table.
    """
    aim = np.array(
        [np.quantile(c, u, method="inverted_cdf") for c, u in zip(pool.T, aim, strict=True)]
    )
    gaps = np.where(space.categorical, rows != aim, rows - aim)
    return rows[np.argsort((gaps * gaps).sum(axis=1), kind="stable")]


def random_points(space: Space, count: int, rng: np.random.Generator) -> Floats:
    """Return snapped points, of which some may be forbidden."""
    return space.snap_all(_spread(space, rng.random((count, space.dimension)), rng))


def _spread(space: Space, points: Floats, rng: np.random.Generator) -> Floats:
    """Bring points inside the linear constraints.

    Projection alone would pile them up on the nearest face, so each goes part of the way towards
    a second point on the boundary, in a random direction.
    """
    if space.polytope is None:
        return points
    project, inside = space.polytope.project, []
    for point in points:
        near = project(point)
        other = project(near + rng.standard_normal(len(point)) * space.polytope.members)
        share = min(float(np.linalg.norm(near - point)), _MOST_INWARDS) * rng.random()
        inside.append(near + share * (other - near))
    return np.array(inside)
