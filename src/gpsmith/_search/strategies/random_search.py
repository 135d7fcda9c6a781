"""Random search: the length, each factor and each operator are drawn uniformly."""

from collections.abc import Iterator

import numpy as np

from gpsmith._runtime.arrays import Ints
from gpsmith._search.trials import Context, Proposal

MAX_FACTORS = 10
PLUS, TIMES, STOP = range(3)

_PATIENCE = 2000  # draws in a row with nothing new


def draw_sequences(n: int, n_kinds: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return factors and the operators after them, each (n, MAX_FACTORS)."""
    factors = rng.integers(n_kinds, size=(n, MAX_FACTORS))
    operators = rng.integers(STOP, size=(n, MAX_FACTORS))
    operators[np.arange(MAX_FACTORS) >= rng.integers(MAX_FACTORS, size=(n, 1))] = STOP
    return factors, operators


def read_sequence(factors: Ints, operators: Ints) -> list[list[int]]:
    terms: list[list[int]] = [[]]
    for factor, operator in zip(factors.tolist(), operators.tolist(), strict=True):
        terms[-1].append(factor)
        if operator == STOP:
            break
        if operator == PLUS:
            terms.append([])
    return [term for term in terms if term]


def random_search(context: Context) -> Iterator[list[Proposal]]:
    grammar, misses = context.grammar, 0
    while misses < _PATIENCE:
        draws = draw_sequences(context.batch_size, len(grammar.factors), context.rng)
        kernels = [grammar.build(read_sequence(*draw)) for draw in zip(*draws, strict=True)]
        misses = misses + len(kernels) if all(k in context.seen for k in kernels) else 0
        yield [Proposal(k, iteration=len(context.seen) + i) for i, k in enumerate(kernels)]
