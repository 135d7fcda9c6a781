"""Minimise a sum of low-dimensional terms on ever finer random grids."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from gpsmith._bayesopt.graphs.graph import Clique
from gpsmith._bayesopt.graphs.junction import JunctionTree
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._runtime.arrays import Floats

Grid = Mapping[int, Floats]  # the codes to try, by variable


def zoom(
    tabulate: Callable[[Grid], Sequence[Floats]],
    scopes: Sequence[Clique],
    space: Space,
    rng: np.random.Generator,
    *,
    cells: int,
    levels: int,
    start: Floats | None = None,
) -> dict[int, float]:
    """Return a code for each variable in `scopes`. `tabulate` gives one table for each scope.

    A level cuts each variable's range into `cells`, draws one code from each, solves that grid
    exactly and keeps the winning cell. With a `start`, the best point so far joins every grid, so
    the result is never worse than the start. Choices have no order, so they are drawn again from
    their whole range.
    """
    tree = JunctionTree(scopes)
    variables = sorted({i for scope in scopes for i in scope})
    low, width = np.zeros(len(variables)), np.ones(len(variables))
    ordered = ~space.categorical[variables]
    best = None if start is None else start[variables]
    for _ in range(levels):
        step = width / cells
        offsets = np.arange(cells) + rng.random((len(variables), cells))
        codes = low[:, None] + step[:, None] * offsets
        if best is not None:
            codes = np.column_stack([best, codes])
        grid = {i: space.snap_codes(i, row) for i, row in zip(variables, codes, strict=True)}
        chosen = tree.minimise(tabulate(grid))
        winner = np.array([grid[i][chosen[i]] for i in variables])
        cell = np.clip((winner - low) // step, 0, cells - 1)
        low, width = np.where(ordered, low + cell * step, 0), np.where(ordered, step, 1)
        best = None if start is None else winner
    return dict(zip(variables, winner.tolist(), strict=True))
