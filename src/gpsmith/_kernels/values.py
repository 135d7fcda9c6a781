"""The evaluator's loops for features, matrices and diagonals. `codes.py` describes the tables."""

import math

from gpsmith._kernels.codes import (
    ALONG,
    BY_SET,
    CENTRED,
    CIRCLE,
    DIAGONAL,
    FULL,
    LEVEL,
    MIXED,
    OFFSET,
    OWN,
    RISING,
    SCALED,
    UPPER,
)
from gpsmith._kernels.compiler import compiled
from gpsmith._kernels.lanes import (
    WIDTH,
    exp,
    full,
    load,
    load_clipped,
    maximum,
    sin_turns,
    store,
    store_clipped,
)
from gpsmith._kernels.tiles import (
    EXPONENT,
    ROWS,
    TOTAL,
    add,
    correlation,
    fill_factors,
    times_polynomials,
)
from gpsmith._runtime.arrays import Floats, Ints


@compiled
def embed(maps: Ints, theta: Floats, X: Floats, U: Floats) -> None:
    """Write the features of X, of shape (columns, n), into U."""
    for block in range(U.shape[0]):
        for column in range(X.shape[0]):
            store(U[block], column, 0, load_clipped(X, column, block * WIDTH))
    for m in range(maps.shape[0]):
        kind, f = maps[m, 0], maps[m, 2]
        a, b = theta[maps[m, 3]], theta[maps[m, 4]]
        inverse_a, inverse_b = math.exp(-a), math.exp(-b)
        for block in range(U.shape[0]):
            u = U[block]
            x = load(u, maps[m, 1], 0)
            if kind in (SCALED, OWN, ALONG):
                store(u, f, 0, x * inverse_a)
            elif kind == MIXED:
                store(u, f, 0, load(u, f, 0) + x * (b * inverse_a))
            elif kind == OFFSET:
                store(u, f, 0, full(1 / inverse_a))
            elif kind == CENTRED:
                store(u, f, 0, (x - b) * inverse_a)
            elif kind == CIRCLE:
                store(u, f, 0, sin_turns(x * inverse_b + 0.25) * inverse_a)
                store(u, f + 1, 0, sin_turns(x * inverse_b) * inverse_a)
            elif kind != LEVEL:
                z = maximum((x - a) * (inverse_b if kind == RISING else -inverse_b), -50.0)
                store(u, f, 0, 1.0 / (1.0 + exp(maximum(0.0 - z, -50.0))))


@compiled
def fill_matrix(
    terms: Ints,
    factors: Ints,
    maps: Ints,
    values: Floats,
    U: Floats,
    V: Floats,
    layout: int,
    tiles: Floats,
    K: Floats,
) -> None:
    """Write k(U, V) into K, which is laid out as the weights of a derivative are.

    UPPER and BY_SET write only the blocks that reach an upper triangle. Under BY_SET, K has a row
    for each row of U, and a column for each row of its set.
    """
    total, own = tiles[TOTAL], layout == DIAGONAL
    for block in range(V.shape[0]):
        left = block * WIDTH % K.shape[1]
        first = block * WIDTH - (left if layout == BY_SET else 0) if layout > UPPER else 0
        end = first + 1 if own else min(K.shape[0], (block + 1) * WIDTH)
        for top in range(first, K.shape[0] if layout == FULL else end, ROWS):
            count = 1 if own else min(ROWS, K.shape[0] - top)
            pairs = U[top // WIDTH], top % WIDTH, count, own, V[block]
            for i in range(count):
                store(total, i, 0, full(0.0))
            for t in range(terms.shape[0]):
                decays = fill_factors(terms[t], factors, maps, values, pairs, tiles)
                for i in range(count):
                    k = full(values[terms[t, 2]])
                    if decays:
                        k *= correlation(load(tiles[EXPONENT], i, 0))
                    add(total, i, times_polynomials(k, terms[t], factors, tiles, i, -1))
            for i in range(count):
                store_clipped(K, 0 if own else top + i, left, load(total, i, 0))


@compiled
def mirror_upper(K: Floats) -> None:
    for start in range(0, K.shape[0], 16):
        for i in range(start, K.shape[0]):
            for j in range(start, min(start + 16, i)):
                K[i, j] = K[j, i]
