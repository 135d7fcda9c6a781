"""Keep suggestions away from the points that are tried, pending or forbidden."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from gpsmith._bayesopt.history import History
from gpsmith._bayesopt.spaces.design import random_points
from gpsmith._bayesopt.spaces.space import Space, row_keys
from gpsmith._runtime.arrays import Floats

_MAX_LISTED = 100_000  # points of a finite space, in the search for one that is new
_DRAWS, _MOST_ROUNDS = 50, 400  # of random points, more than one round only while all are forbidden
_APART = 0.025  # of a range: pending trials differ by this much in at least one variable


def untried(pool: Floats, history: History) -> Floats:
    return _without(pool, np.vstack([history.X, history.pending]))


def open_rows(pool: Floats, history: History) -> Floats:
    """Return the rows that were never tried or, failing that, are not pending; or else all."""
    rows = untried(pool, history)
    rows = rows if len(rows) else _without(pool, history.pending)
    return rows if len(rows) else pool


def first_apart(space: Space, ranked: Floats, pending: Floats) -> Floats:
    return next((point for point in ranked if _is_apart(space, point, pending)), ranked[0])


def first_new(
    space: Space, ranked: Iterable[Floats], history: History, rng: np.random.Generator
) -> Floats:
    """Keep clear of pending points. Repeat a point only once a finite space is used up."""
    near: list[Floats] = []

    def candidates() -> Iterator[Floats]:
        yield from map(space.settle, ranked)
        for _ in range(_MOST_ROUNDS):
            points = random_points(space, _DRAWS, rng)
            yield from map(space.settle, points[space.allows(points)])
            if near:
                return

    def listed() -> Iterator[Floats]:
        points = itertools.islice(space.every_point(), _MAX_LISTED)
        return (space.snap(p) for p in points if space.breach(space.decode(p)) is None)

    tried, waiting = set(row_keys(history.X)), set(row_keys(history.pending))
    for point in candidates():
        if space.allows(point[None])[0]:
            if row_keys(point[None])[0] not in tried and _is_apart(space, point, history.pending):
                return point
            near.append(point)
    for avoided in (tried | waiting, waiting, set()):
        for point in itertools.chain(near, listed()):
            if row_keys(point[None])[0] not in avoided:
                return point
    raise nothing_allowed(space)


def nothing_allowed(space: Space) -> ValueError:
    where = f" with fixed={space.context}" if space.context else ""
    kind = "point" if space.candidates is None else "candidate"
    return ValueError(
        f"There is no {kind} to suggest{where} that meets the constraints and is not forbidden. "
        "Loosen these, or widen the study."
    )


def _without(points: Floats, others: Floats) -> Floats:
    taken = set(row_keys(others))
    return points[np.array([key not in taken for key in row_keys(points)], dtype=bool)]


def _is_apart(space: Space, point: Floats, pending: Floats) -> bool:
    differs = np.abs(pending - point) > np.where(space.categorical, 0.0, _APART)
    return bool(differs.any(axis=1).all())
