"""Each sampler must visit small graphs as often as their exact probabilities say."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from gpsmith._bayesopt.graphs.edge_sampling import (
    LARGEST_CLIQUE,
    random_forest,
    sample_forests,
    sample_graphs,
)
from gpsmith._bayesopt.graphs.graph import is_tractable, joining, maximal_cliques
from gpsmith._bayesopt.graphs.partition_sampling import sample_labels, sample_splits_and_merges

D, STEPS = 4, 12_000
PAIRS = list(itertools.combinations(range(D), 2))
GRAPHS = [frozenset(c) for k in range(7) for c in itertools.combinations(PAIRS, k)]
WORTH = dict(zip(PAIRS, [1.0, -0.5, 0.3, 0.8, -1.0, 0.0], strict=True))


def score(graph):
    return sum(WORTH[pair] for pair in graph)


def is_forest(graph, dimension=D):
    adjacency = np.zeros((dimension, dimension))
    for pair in graph:
        adjacency[pair] = 1
    return connected_components(adjacency, directed=False)[0] == dimension - len(graph)


def partition_of(labels):
    return joining([i for i in range(D) if labels[i] == label] for label in set(labels))


def assert_visits(chain, weights, tolerance):
    visits = Counter(chain)
    assert visits.keys() <= weights.keys()
    gaps = [visits[g] / visits.total() - w / sum(weights.values()) for g, w in weights.items()]
    assert np.abs(gaps).sum() / 2 < tolerance


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_graph_gibbs(rng):
    chain = sample_graphs(score, frozenset(), PAIRS * (STEPS // 6), rng)
    assert_visits(chain, {g: math.exp(score(g)) for g in GRAPHS}, 0.06)


def test_forest_gibbs(rng):
    pairs = [PAIRS[i] for i in rng.integers(len(PAIRS), size=STEPS)]
    chain = sample_forests(score, frozenset(), pairs, rng)
    weights = {g: math.exp(score(g)) for g in GRAPHS if is_forest(g)}
    assert_visits(chain, weights, 0.06)


def test_label_gibbs(rng):
    weights = Counter()
    for labels in itertools.product(range(D), repeat=D):
        prior = math.prod(map(math.factorial, Counter(labels).values()))
        weights[partition_of(labels)] += prior * math.exp(score(partition_of(labels)))
    moves = [(i % D, set(range(D))) for i in range(STEPS)]
    assert_visits(sample_labels(score, frozenset(), D, moves, rng), weights, 0.03)


def test_split_and_merge(rng):
    partitions = set(map(partition_of, itertools.product(range(D), repeat=D)))
    chain = sample_splits_and_merges(score, frozenset(), D, STEPS, rng)
    assert_visits(chain, {g: math.exp(score(g)) for g in partitions}, 0.04)


def test_a_mutation_moves_an_edge_of_a_spanning_tree(rng):
    path, wanted = joining([(0, 1), (1, 2), (2, 3)]), joining([(0, 1), (0, 3), (2, 3)])
    [moved] = sample_forests(lambda graph: 99.0 * (graph == wanted), path, [(0, 3)], rng)
    assert moved == wanted


def test_greedy_scores_stop_at_the_largest_clique(rng):
    def greedy(graph):
        return 50.0 * len(graph)

    *_, graph = sample_graphs(greedy, frozenset(), itertools.combinations(range(9), 2), rng)
    assert is_tractable(graph, LARGEST_CLIQUE)
    assert not is_tractable(graph, LARGEST_CLIQUE - 1)
    *_, blocks = sample_labels(greedy, frozenset(), 9, [(i, set(range(9))) for i in range(9)], rng)
    assert max(map(len, maximal_cliques(blocks, 9))) == LARGEST_CLIQUE


@pytest.mark.parametrize(("dimension", "edges"), [(1, 0), (2, 1), (9, 1), (50, 10)])
def test_random_forests(dimension, edges, rng):
    forest = random_forest(dimension, rng)
    assert len(forest) == edges
    assert is_forest(forest, dimension)
