"""One round of graph learning: screen the pairs, run a sampler, keep the best graph it visits."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from gpsmith._bayesopt.graphs.edge_sampling import Score, sample_forests, sample_graphs
from gpsmith._bayesopt.graphs.graph import Edge, Graph, neighbours
from gpsmith._bayesopt.graphs.partition_sampling import sample_labels, sample_splits_and_merges
from gpsmith._bayesopt.graphs.scoring import GraphLikelihood
from gpsmith._bayesopt.graphs.screening import screen
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_TRIED = 40  # new edges, and also present ones, that a round reconsiders


def learn_graph(
    model: AdditiveModel, structure: str, X: Floats, z: Floats, rng: np.random.Generator
) -> AdditiveModel:
    """Return the model on a graph at least as probable as its own, with the same theta."""
    D = model.space.dimension
    if D == 1:
        return model
    edge_cost = math.log(D)  # prior odds of 1/D: about one edge at each variable
    prospects = screen(model, X, z, cholesky(model.gram(X))[0], rng)[:_TRIED]
    if structure == "auto":  # only there does the screen measure just what an edge would add
        prospects = [p for p in prospects if p.gain > edge_cost / 2]
    log_variances = {p.edge: p.log_variance for p in prospects}
    likelihood = GraphLikelihood(model, X, z, log_variances)

    def posterior(graph: Graph) -> float:
        return likelihood(graph) - edge_cost * len(graph)

    present = sorted(model.graph)
    pairs = [*log_variances, *(present[i] for i in rng.permutation(len(present))[:_TRIED])]
    if structure == "partition":
        chain = _sample_partitions(likelihood, model.graph, D, pairs, rng)
    else:
        sample = sample_forests if structure == "tree" else sample_graphs
        chain = sample(posterior, model.graph, pairs, rng)
    best = max(itertools.chain([model.graph], chain), key=posterior)
    return model.with_graph(best, log_variances)


def _sample_partitions(
    score: Score, graph: Graph, dimension: int, pairs: list[Edge], rng: np.random.Generator
) -> Iterator[Graph]:
    """Move single variables towards their screened partners, then split and merge whole blocks."""
    visited = [graph, *sample_labels(score, graph, dimension, neighbours(pairs).items(), rng)]
    yield from visited
    yield from sample_splits_and_merges(score, visited[-1], dimension, _TRIED, rng)
