"""Samplers that move through graphs one edge at a time.

Each takes `score`, a graph's log posterior up to a constant, and yields the state after each move.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from gpsmith._bayesopt.graphs.graph import Edge, Graph, component, edge, is_tractable, neighbours
from gpsmith._runtime.arrays import Floats

Score = Callable[[Graph], float]
LARGEST_CLIQUE = 6  # of a learnt graph, after triangulation


def gibbs_choice(log_weights: Sequence[float] | Floats, rng: np.random.Generator) -> int:
    """Draw an index with probability proportional to exp(log_weights), by the Gumbel-max trick."""
    return int(np.argmax(np.array(log_weights) + rng.gumbel(size=len(log_weights))))


def sample_graphs(
    score: Score, graph: Graph, pairs: Iterable[Edge], rng: np.random.Generator
) -> Iterator[Graph]:
    """Gibbs-sample the presence of each of `pairs`, among graphs that stay tractable."""
    for pair in pairs:
        if is_tractable(graph ^ {pair}, LARGEST_CLIQUE):
            graph = _draw(score, [graph, graph ^ {pair}], rng)
        yield graph


def sample_forests(
    score: Score, graph: Graph, pairs: Iterable[Edge], rng: np.random.Generator
) -> Iterator[Graph]:
    """Gibbs-sample the presence of each of `pairs`, among forests.

    A pair that would close a cycle mutates the tree instead: it competes with the removal of each
    edge of that cycle. So edges can move before the forest spans, and they can also be dropped.
    The moves keep the posterior invariant if the pairs are drawn uniformly.
    """
    for pair in pairs:
        cycle = [] if pair in graph else _path(graph, *pair)
        rivals = [(graph - {old}) | {pair} for old in cycle] or [graph ^ {pair}]
        graph = _draw(score, [graph, *rivals], rng)
        yield graph


def random_forest(dimension: int, rng: np.random.Generator) -> Graph:
    """Draw a forest with one edge for every five variables."""
    trees = DisjointSet(range(dimension))
    edges: set[Edge] = set()
    while len(edges) < min(max(1, dimension // 5), dimension - 1):
        pair = edge(*rng.choice(dimension, 2, replace=False))
        if trees.merge(*pair):
            edges.add(pair)
    return frozenset(edges)


def _draw(score: Score, graphs: list[Graph], rng: np.random.Generator) -> Graph:
    return graphs[gibbs_choice([score(graph) for graph in graphs], rng)]


def _path(forest: Graph, start: int, end: int) -> list[Edge]:
    """Return the edges between two vertices, or none if they lie in different trees."""
    tree = component(forest, start)
    if end not in tree:
        return []
    edges = {pair for pair in forest if pair[0] in tree}
    while True:  # prune every other leaf until only the path is left
        inner = {v for v, others in neighbours(edges).items() if len(others) > 1} | {start, end}
        kept = {pair for pair in edges if inner.issuperset(pair)}
        if kept == edges:
            return sorted(edges)
        edges = kept
