"""The steps that values and derivatives share. Each is a short loop over one tile of pairs.

A tile pairs up to ROWS rows of the block u with all WIDTH rows of the block v, and stays in the
first-level cache. So an expression is interpreted once for hundreds of pairs, and no loop is so
long that it runs out of registers. `values` is exp(theta).
"""

from typing import Any

from gpsmith._kernels.codes import DOT, MANHATTAN, MATERN_12, MATERN_32, MISMATCH, RATIONAL
from gpsmith._kernels.compiler import inlined
from gpsmith._kernels.lanes import absolute, differ, exp, full, load, log, maximum, sqrt, store
from gpsmith._runtime.arrays import Floats, Ints

ROWS = 16
# The tiles. After these, each factor of a term has two: its statistic, and an extra.
TOTAL, EXPONENT, SLOPES, FACTORS = range(4)

# u, its first row, the number of rows, whether v's rows are paired with themselves instead, and v.
Pairs = tuple[Floats, int, int, bool, Floats]


def count_tiles(n_factors: int) -> int:
    return FACTORS + 2 * n_factors


@inlined
def add(out: Floats, row: int, x: Any) -> None:
    store(out, row, 0, load(out, row, 0) + x)


@inlined
def row_feature(pairs: Pairs, f: int, i: int) -> Any:
    u, top, _, own, _ = pairs
    return load(u, f, 0) if own else full(u[f, max(top + i, 0)])  # max spares an index check


@inlined
def correlation(exponent: Any) -> Any:
    """Exponentiate, stopping at e^−100: subnormal numbers would slow every later operation."""
    return exp(maximum(exponent, -100.0))


@inlined
def _fill_statistic(factor: Ints, maps: Ints, values: Floats, pairs: Pairs, s: Floats) -> None:
    """Two rows at a time share each load from v. An odd count gets a spare row."""
    profile, features, v = factor[0], range(max(factor[1], 0), factor[2]), pairs[4]
    for i in range(0, pairs[2], 2):
        a, b = full(0.0), full(0.0)
        if profile == DOT:
            for f in features:
                a += row_feature(pairs, f, i) * load(v, f, 0)
                b += row_feature(pairs, f, i + 1) * load(v, f, 0)
        elif profile == MANHATTAN:
            for f in features:
                a += absolute(row_feature(pairs, f, i) - load(v, f, 0)) * 2.0
                b += absolute(row_feature(pairs, f, i + 1) - load(v, f, 0)) * 2.0
        elif profile == MISMATCH:
            for m in range(factor[4], factor[5]):
                f, weight = maps[m, 1], 1 / values[maps[m, 3]] ** 2
                a += differ(row_feature(pairs, f, i), load(v, f, 0)) * weight
                b += differ(row_feature(pairs, f, i + 1), load(v, f, 0)) * weight
        else:
            for f in features:
                difference = row_feature(pairs, f, i) - load(v, f, 0)
                a += difference * difference
                difference = row_feature(pairs, f, i + 1) - load(v, f, 0)
                b += difference * difference
        store(s, i, 0, a)
        store(s, i + 1, 0, b)


@inlined
def fill_factors(
    term: Ints, factors: Ints, maps: Ints, values: Floats, pairs: Pairs, tiles: Floats
) -> bool:
    """Fill EXPONENT with the sum of the factors' e, and return whether any has one.

    In place of its statistic, a factor leaves its polynomial, or for RATIONAL its base. Its extra
    is the logarithm of that base, or a Matérn's r.
    """
    exponent, rows, decays = tiles[EXPONENT], range(pairs[2]), False
    for i in rows:
        store(exponent, i, 0, full(0.0))
    for k in range(term[1] - term[0]):
        factor, s, extra = factors[term[0] + k], tiles[FACTORS + 2 * k], tiles[FACTORS + 2 * k + 1]
        profile = factor[0]
        _fill_statistic(factor, maps, values, pairs, s)
        decays |= profile != DOT
        if profile <= MISMATCH:
            for i in rows:
                add(exponent, i, -0.5 * load(s, i, 0))
        elif profile == RATIONAL:
            alpha = values[factor[3]]
            for i in rows:
                base = 1.0 + load(s, i, 0) * (0.5 / alpha)
                logarithm = log(base)
                store(s, i, 0, base)
                store(extra, i, 0, logarithm)
                add(exponent, i, -alpha * logarithm)
        elif profile != DOT:
            order, bend = 1.0 + 2 * (profile - MATERN_12), (profile > MATERN_32) * (5 / 3)
            for i in rows:
                r = sqrt(order * load(s, i, 0))
                store(extra, i, 0, r)
                store(s, i, 0, 1.0 + r + bend * load(s, i, 0))
                store(exponent, i, 0, load(exponent, i, 0) - r)
    return decays


@inlined
def times_polynomials(x: Any, term: Ints, factors: Ints, tiles: Floats, i: int, but: int) -> Any:
    """Multiply by row i of the polynomial of each factor of the term, `but` one."""
    for k in range(term[1] - term[0]):
        if factors[max(term[0] + k, 0), 0] >= MATERN_32 and k != but:
            x *= load(tiles[FACTORS + 2 * k], i, 0)
    return x
