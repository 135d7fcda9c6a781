"""Cliques, junction trees and zooming, against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpsmith._bayesopt.acquisition.zooming import zoom
from gpsmith._bayesopt.graphs.graph import is_tractable, joining, maximal_cliques
from gpsmith._bayesopt.graphs.junction import JunctionTree
from gpsmith._bayesopt.spaces.space import Space

D = 7
graphs = st.frozensets(st.sampled_from(list(itertools.combinations(range(D), 2))))
repeatable = settings(derandomize=True, deadline=None, database=None)


@repeatable
@given(graphs)
def test_maximal_cliques_match_enumeration(graph):
    subsets = [c for k in range(1, D + 1) for c in itertools.combinations(range(D), k)]
    cliques = [c for c in subsets if joining([c]) <= graph]
    expected = [c for c in cliques if not any(set(c) < set(other) for other in cliques)]
    assert maximal_cliques(graph, D) == sorted(expected)


@repeatable
@given(graphs, st.lists(st.integers(1, 3), min_size=D, max_size=D), st.integers(0, 99))
def test_message_passing_finds_the_exact_minimum(graph, sizes, seed):
    rng = np.random.default_rng(seed)
    scopes = maximal_cliques(graph, D) + sorted(graph)[::2]
    tables = [rng.standard_normal([sizes[i] for i in scope]) for scope in scopes]

    def total(point):
        return sum(t[tuple(point[i] for i in s)] for s, t in zip(scopes, tables, strict=True))

    lowest = min(map(total, itertools.product(*map(range, sizes))))
    assert total(JunctionTree(scopes).minimise(tables)) == pytest.approx(lowest)


@pytest.mark.parametrize(
    ("graph", "largest"),
    [
        (joining((0, i) for i in range(1, 30)), 2),
        (joining((i, (i + 1) % 9) for i in range(9)), 3),
        (joining([range(5)]), 5),
    ],
    ids=["star", "ring", "complete"],
)
def test_triangulation_reaches_the_known_treewidth(graph, largest):
    assert is_tractable(graph, largest)
    assert not is_tractable(graph, largest - 1)


def test_zooming_homes_in_on_a_coupled_minimum():
    def tabulate(grid):
        return [(grid[0] - 0.69) ** 2, 1e-3 * (grid[0][:, None] - grid[1] - 0.37) ** 2]

    def typical_error(levels):
        rngs = np.random.default_rng(0).spawn(30)
        runs = [zoom(tabulate, scopes, Space.cube(2), rng, cells=8, levels=levels) for rng in rngs]
        return np.median([np.hypot(found[0] - 0.69, found[1] - 0.32) for found in runs])

    scopes = [(0,), (0, 1)]
    assert typical_error(4) < 0.002 < 0.02 < typical_error(1)


def test_zooming_keeps_a_start_that_no_grid_would_find():
    def tabulate(grid):
        return [np.where(grid[0] == 0.123, -1.0, 1 - grid[0])]

    rng, start = np.random.default_rng(0), np.array([0.123])
    assert zoom(tabulate, [(0,)], Space.cube(1), rng, cells=4, levels=3, start=start) == {0: 0.123}
