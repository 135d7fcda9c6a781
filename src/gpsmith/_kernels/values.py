"""The evaluator's loops for features, matrices and diagonals. `codes.py` describes the tables.

Each step pairs one row of the block u with all WIDTH rows of the block v, and keeps the whole
expression in registers. `values` is exp(theta).
"""

import math
from typing import Any

from gpsmith._kernels.codes import (
    CENTRED,
    CIRCLE,
    DOT,
    GAUSSIAN,
    LEVEL,
    MATERN_12,
    MATERN_32,
    MISMATCH,
    MIXED,
    OFFSET,
    OWN,
    RATIONAL,
    RISING,
    SCALED,
)
from gpsmith._kernels.compiler import compiled, inlined
from gpsmith._kernels.lanes import (
    WIDTH,
    differ,
    exp,
    full,
    load,
    load_clipped,
    log,
    maximum,
    sin_turns,
    sqrt,
    store,
    store_clipped,
)
from gpsmith._runtime.arrays import Floats, Ints

OWN_LANE = -1  # in place of a row of u: pair each row of v with itself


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
            if kind in (SCALED, OWN):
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


@inlined
def row_feature(u: Floats, f: int, lane: int) -> Any:
    return load(u, f, 0) if lane < 0 else full(u[f, lane])


@inlined
def correlation(exponent: Any) -> Any:
    """Exponentiate, stopping at e^−100: subnormal numbers would slow every later operation."""
    return exp(maximum(exponent, -100.0))


@inlined
def factor_value(factor: Ints, maps: Ints, values: Floats, u: Floats, lane: int, v: Floats) -> Any:
    """Return (e, m, slope, shape) of a factor whose value is m·exp(e).

    For all but DOT, slope and shape are the derivatives of the factor's logarithm by s and ln α.
    """
    profile, first, end = factor[0], max(factor[1], 0), factor[2]  # max spares an index check
    s, zero, one = full(0.0), full(0.0), full(1.0)
    if profile == DOT:
        for f in range(first, end):
            s += row_feature(u, f, lane) * load(v, f, 0)
        return zero, s, zero, zero
    if profile == MISMATCH:
        for m in range(factor[4], factor[5]):
            mismatch = differ(row_feature(u, maps[m, 1], lane), load(v, maps[m, 1], 0))
            s += mismatch * (1 / values[maps[m, 3]] ** 2)
        return -0.5 * s, one, full(-0.5), zero
    for f in range(first, end):
        difference = row_feature(u, f, lane) - load(v, f, 0)
        s += difference * difference
    if profile == GAUSSIAN:
        return -0.5 * s, one, full(-0.5), zero
    if profile == RATIONAL:
        alpha = values[factor[3]]
        base = 1.0 + s * (0.5 / alpha)
        e, slope = -alpha * log(base), -0.5 / base
        return e, one, slope, e - s * slope
    if profile == MATERN_12:
        r = sqrt(s)
        return zero - r, one, -0.5 / maximum(r, 1e-100), zero
    if profile == MATERN_32:
        r = sqrt(3.0 * s)
        return zero - r, 1.0 + r, -1.5 / (1.0 + r), zero
    r = sqrt(5.0 * s)
    polynomial = 1.0 + r + s * (5 / 3)
    return zero - r, polynomial, (1.0 + r) * (-5 / 6) / polynomial, zero


@inlined
def _entries(
    terms: Ints, factors: Ints, maps: Ints, values: Floats, u: Floats, lane: int, v: Floats
) -> Any:
    entries = full(0.0)
    for t in range(terms.shape[0]):
        exponent, product = full(0.0), full(values[terms[t, 2]])
        for k in range(terms[t, 0], terms[t, 1]):
            e, m, _, _ = factor_value(factors[k], maps, values, u, lane, v)
            exponent += e
            product *= m
        entries += product * correlation(exponent)
    return entries


@compiled
def fill_matrix(
    terms: Ints,
    factors: Ints,
    maps: Ints,
    values: Floats,
    U: Floats,
    V: Floats,
    upper: bool,
    K: Floats,
) -> None:
    """Write k(U, V) into K; with `upper`, only the blocks that reach the upper triangle."""
    for block in range(V.shape[0]):
        for i in range(min(K.shape[0], (block + 1) * WIDTH) if upper else K.shape[0]):
            k = _entries(terms, factors, maps, values, U[i // WIDTH], i % WIDTH, V[block])
            store_clipped(K, i, block * WIDTH, k)


@compiled
def fill_sets(terms: Ints, factors: Ints, maps: Ints, values: Floats, U: Floats, K: Floats) -> None:
    """Write the upper blocks of each set's own matrix into K, of shape (sets, size, size)."""
    blocks = K.shape[1] // WIDTH
    for block in range(U.shape[0]):
        s, left = block // blocks, block % blocks * WIDTH
        for i in range(left + WIDTH):
            u = U[s * blocks + i // WIDTH]
            store(K[s], i, left, _entries(terms, factors, maps, values, u, i % WIDTH, U[block]))


@compiled
def fill_diagonal(
    terms: Ints, factors: Ints, maps: Ints, values: Floats, U: Floats, out: Floats
) -> None:
    """Write k(x, x) into `out`, of shape (1, n)."""
    for block in range(U.shape[0]):
        k = _entries(terms, factors, maps, values, U[block], OWN_LANE, U[block])
        store_clipped(out, 0, block * WIDTH, k)


@compiled
def mirror_upper(K: Floats) -> None:
    for start in range(0, K.shape[0], 16):
        for i in range(start, K.shape[0]):
            for j in range(start, min(start + 16, i)):
                K[i, j] = K[j, i]
