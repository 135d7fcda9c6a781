"""Samplers over partitions of the variables. A partition is the graph that joins each block.

Each takes `score`, a partition's log likelihood, and yields the state after each move.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from gpsmith._bayesopt.graphs.edge_sampling import LARGEST_CLIQUE, Score, gibbs_choice
from gpsmith._bayesopt.graphs.graph import Clique, Graph, joining, maximal_cliques


def sample_labels(
    score: Score,
    graph: Graph,
    dimension: int,
    moves: Iterable[tuple[int, set[int]]],
    rng: np.random.Generator,
) -> Iterator[Graph]:
    """Gibbs-sample the block of one variable at a time (Wang et al., 2017).

    The D labels have a Dirichlet(1)-multinomial prior, so a label that c other variables carry
    has weight c + 1. A move names a variable and the partners whose blocks it may join; it may
    also stay where it is or stand alone.
    """
    for variable, partners in moves:
        rest = frozenset(pair for pair in graph if variable not in pair)
        mates = {i for pair in graph - rest for i in pair}
        blocks = [block for block in maximal_cliques(rest, dimension) if block != (variable,)]
        options, weights = [rest], [dimension - len(blocks)]  # the labels that nobody carries
        for block in blocks:
            if len(block) < LARGEST_CLIQUE and (partners | mates).intersection(block):
                options.append(rest | joining([(*block, variable)]))
                weights.append(len(block) + 1)
        graph = options[gibbs_choice(np.log(weights) + [score(g) for g in options], rng)]
        yield graph


def sample_splits_and_merges(
    score: Score, graph: Graph, dimension: int, steps: int, rng: np.random.Generator
) -> Iterator[Graph]:
    """Metropolis-Hastings by splitting one block or merging two (Gardner et al., 2017)."""
    for _ in range(steps if dimension > 1 else 0):
        blocks = maximal_cliques(graph, dimension)
        if rng.random() < _chance_of_split(blocks):
            proposal, whole = _split(blocks, rng)
            log_ratio = -_log_split_over_merge(blocks, proposal, whole)
        else:
            proposal, whole = _merge(blocks, rng)
            log_ratio = _log_split_over_merge(proposal, blocks, whole)
        if len(whole) <= LARGEST_CLIQUE:
            proposed = joining(proposal)
            if -rng.exponential() < score(proposed) - score(graph) + log_ratio:
                graph = proposed
        yield graph


def _split(blocks: list[Clique], rng: np.random.Generator) -> tuple[list[Clique], Clique]:
    divisible = [block for block in blocks if len(block) > 1]
    whole = divisible[rng.integers(len(divisible))]
    bits = int(rng.integers(1, 2 ** (len(whole) - 1)))  # the last member always has side 0
    parts = [tuple(v for i, v in enumerate(whole) if (bits >> i) & 1 == side) for side in (0, 1)]
    return [block for block in blocks if block != whole] + parts, whole


def _merge(blocks: list[Clique], rng: np.random.Generator) -> tuple[list[Clique], Clique]:
    a, b = rng.choice(len(blocks), 2, replace=False)
    whole = blocks[a] + blocks[b]
    return [block for i, block in enumerate(blocks) if i not in (a, b)] + [whole], whole


def _chance_of_split(blocks: list[Clique]) -> float:
    if all(len(block) == 1 for block in blocks):
        return 0.0
    return 1.0 if len(blocks) == 1 else 0.5


def _log_split_over_merge(coarse: list[Clique], fine: list[Clique], whole: Clique) -> float:
    """Return ln q(coarse → fine) − ln q(fine → coarse), where `fine` has `whole` in two parts."""
    divisible = sum(len(block) > 1 for block in coarse)
    split = _chance_of_split(coarse) / (divisible * (2 ** (len(whole) - 1) - 1))
    merge = (1 - _chance_of_split(fine)) / math.comb(len(fine), 2)
    return math.log(split / merge)
