"""The paper's baseline without policies: the generator at one length, and plain BO on θ."""

import numpy as np

from gpsmith._bayesopt.acquisition.confidence import exploration_weight
from gpsmith._bayesopt.surrogate.ranked import Surrogate, candidate_pool
from gpsmith._search.strategies.dtergens.cells import Cells
from gpsmith._search.strategies.dtergens.rollouts import terms_at
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.trials import Proposal

N_INITIAL, POOL, PATIENCE = 8, 256, 8


def fixed_length(context, length):
    """Terms end at random. Like every strategy, it passes over what is already scored."""
    grammar, seen, rng, s = context.grammar, context.seen, context.rng, DTERGENS()
    generator = Cells(len(grammar.factors), s.n_embedding, rng)
    found, misses = {}, 0
    while misses < PATIENCE:
        pool = rng.standard_normal((POOL, s.n_embedding))
        if len(found) >= N_INITIAL and not misses:
            Z, scores = np.array(list(found.values())), np.array([seen[k].score for k in found])
            pool = candidate_pool(Z, scores, POOL, rng)
            weight = s.exploration * exploration_weight(len(found))
            pool = pool[np.argsort(-Surrogate(Z, scores).upper_bound(pool, weight))]
        misses += 1
        for z, grid in zip(pool, generator.grids(pool, length, length), strict=True):
            ends = rng.integers(2, size=length).cumsum()
            kernel = grammar.build(terms_at(grid, np.bincount(ends - ends[0])))
            if kernel not in found:
                found[kernel], misses = z, 0
                yield [Proposal(kernel, iteration=len(found) - 1)]
                break
