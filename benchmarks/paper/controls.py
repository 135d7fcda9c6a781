"""DTERGENS with one of its learnt parts taken away."""

import numpy as np

from gpsmith import DTERGENS
from gpsmith._search.grammar import MAX_TERM_LENGTH, MAX_TERMS
from gpsmith._search.strategies.dtergens.untrained import Learner, batches
from gpsmith._search.strategies.random_search import draw_sequences, read_sequence


def uniform_expressions(context):
    """Random search's expressions take the place of the cells' and the policies'."""
    yield from batches(UniformLearner(context, DTERGENS(trained=False, policy_rate=0)))


class UniformLearner(Learner):
    def generate(self, Z, reluctance):
        n_kinds, rng = len(self.context.grammar.factors), self.context.rng
        grids = rng.integers(n_kinds, size=(len(Z), MAX_TERMS, MAX_TERM_LENGTH))
        shapes = np.zeros((len(Z), MAX_TERMS), dtype=np.int64)
        for shape, *sequence in zip(shapes, *draw_sequences(len(Z), n_kinds, rng), strict=True):
            terms = read_sequence(*sequence)
            shape[: len(terms)] = list(map(len, terms))
        return grids, shapes
