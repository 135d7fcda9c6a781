"""The evaluator's loop for derivatives: Σ_i W_ij ∂K_ij/∂θ, with no matrix per parameter.

For each factor it fills a tile with ds, the weighted derivative by the statistic s, and then sums
ds·∂s/∂θ over the tile's rows in registers. Names are as in `tiles.py`.
"""

import math
from typing import Any

from gpsmith._kernels.codes import (
    ALONG,
    BY_ROW,
    BY_SET,
    CENTRED,
    CIRCLE,
    DIAGONAL,
    DOT,
    LEVEL,
    MATERN_12,
    MATERN_32,
    MATERN_52,
    MIXED,
    OFFSET,
    OWN,
    RATIONAL,
    RISING,
    SCALED,
    UPPER,
)
from gpsmith._kernels.compiler import compiled, inlined
from gpsmith._kernels.lanes import WIDTH, absolute, differ, full, load, load_clipped, maximum, store
from gpsmith._kernels.tiles import (
    EXPONENT,
    FACTORS,
    ROWS,
    SLOPES,
    TOTAL,
    Pairs,
    add,
    correlation,
    fill_factors,
    row_feature,
    times_polynomials,
)
from gpsmith._runtime.arrays import Floats, Ints


@inlined
def _fill_slopes(
    term: Ints, k: int, factors: Ints, values: Floats, count: int, tiles: Floats, out: Floats
) -> Any:
    """Fill SLOPES with a factor's ds, add the derivative by its ln α, and return Σ ds.

    EXPONENT holds the weights times all of the term but its polynomials.
    """
    factor, s, extra = factors[term[0] + k], tiles[FACTORS + 2 * k], tiles[FACTORS + 2 * k + 1]
    profile, total, by_alpha = factor[0], full(0.0), full(0.0)
    constant = 1.0 if profile == DOT else -1.5 if profile == MATERN_32 else -0.5
    for i in range(count):
        ds = times_polynomials(load(tiles[EXPONENT], i, 0), term, factors, tiles, i, k)
        if profile == RATIONAL:
            over_base = ds / load(s, i, 0)
            by_alpha += ds - over_base - ds * load(extra, i, 0)
            ds = over_base
        elif profile == MATERN_12:
            ds /= maximum(load(extra, i, 0), 1e-100)
        elif profile == MATERN_52:
            ds *= (1.0 + load(extra, i, 0)) * (5 / 3)
        store(tiles[SLOPES], i, 0, ds * constant)
        total += ds
    if profile == RATIONAL:
        add(out, factor[3], by_alpha * values[factor[3]])
    return total * constant


@inlined
def _map_derivatives(
    entry: Ints, theta: Floats, values: Floats, pairs: Pairs, ds: Floats, total: Any
) -> Any:
    """Return Σ ds·∂s/∂a and Σ ds·∂s/∂b over the tile's rows, for one feature map."""
    kind, column, f, rows, v = (
        entry[0],
        max(entry[1], 0),
        max(entry[2], 0),
        range(pairs[2]),
        pairs[4],
    )
    da, db, x = full(0.0), full(0.0), load(v, column, 0)
    if kind == LEVEL:
        for i in rows:
            da += load(ds, i, 0) * differ(row_feature(pairs, column, i), x)
        return da * (-2 / values[entry[3]] ** 2), db
    v0 = load(v, f, 0)
    if kind == SCALED:
        for i in rows:
            difference = row_feature(pairs, f, i) - v0
            da += load(ds, i, 0) * difference * difference
        return -2.0 * da, db
    if kind == ALONG:
        for i in rows:
            da += load(ds, i, 0) * absolute(row_feature(pairs, f, i) - v0)
        return -2.0 * da, db
    if kind in (OWN, MIXED):
        for i in rows:
            difference = row_feature(pairs, f, i) - v0
            db += load(ds, i, 0) * difference * (row_feature(pairs, column, i) - x)
        db *= 2 / values[entry[3]]
        return (0.0 - db, da) if kind == OWN else (db * -theta[entry[4]], db)
    if kind == OFFSET:
        return 2.0 * total * v0 * v0, db
    if kind == CENTRED:
        for i in range(0, pairs[2], 2):  # in two sums, as one would wait on itself
            da += load(ds, i, 0) * row_feature(pairs, f, i)
            db += load(ds, i + 1, 0) * row_feature(pairs, f, i + 1)
        da += db
        return -2.0 * da * v0, (da + total * v0) * (-1 / values[entry[3]])
    if kind == CIRCLE:
        v1 = load(v, f + 1, 0)
        for i in rows:
            weight, u0, u1 = load(ds, i, 0), row_feature(pairs, f, i), row_feature(pairs, f + 1, i)
            da += weight * (1 / values[entry[3]] ** 2 - u0 * v0 - u1 * v1)
            db += weight * (u1 * v0 - u0 * v1) * (row_feature(pairs, column, i) - x)
        return -4.0 * da, db * (-4 * math.pi / values[entry[4]])
    place = theta[entry[3]]
    for i in rows:
        u0 = row_feature(pairs, f, i)
        weight, own = load(ds, i, 0) * u0, (1.0 - u0) * (row_feature(pairs, column, i) - place)
        da += weight * (2.0 - u0 - v0)
        db += weight * (own + (1.0 - v0) * (x - place))
    rate = (-1.0 if kind == RISING else 1.0) / values[entry[4]]
    return da * v0 * rate, db * v0 * rate


@inlined
def _load_weights(layout: int, W: Floats, top: int, left: int, w: Floats) -> int:
    """Copy the tile of weights at (top, left) into w, and return its rows, made even by a 0."""
    count = min(ROWS, W.shape[1 if layout == BY_ROW else 0] - top)
    if layout == DIAGONAL:
        count = 1
        store(w, 0, 0, load_clipped(W, 0, left))
    elif layout == BY_SET:
        count = ROWS
        for i in range(count):
            store(w, i, 0, full(W[top // W.shape[1], top % W.shape[1] + i]))
    else:
        for i in range(count):
            weights = full(W[0, top + i]) if layout == BY_ROW else load_clipped(W, top + i, left)
            store(w, i, 0, weights * (2.0 if layout == UPPER else 1.0))
            if layout == UPPER and top >= left:
                w[i, top + i - left] *= 0.5
                for j in range(top + i - left):
                    w[i, j] = 0.0
    if count % 2:
        store(w, count, 0, full(0.0))
    return count + count % 2


@compiled
def differentiate(
    terms: Ints,
    factors: Ints,
    maps: Ints,
    theta: Floats,
    values: Floats,
    U: Floats,
    V: Floats,
    layout: int,
    W: Floats,
    tiles: Floats,
    sums: Floats,
) -> None:
    """Add Σ_i W_ij ∂K_ij/∂θ_p to sums[block of j, p, lane of j]; to block 0 if it has only one."""
    for block in range(V.shape[0]):
        out, left = sums[block % sums.shape[0]], block * WIDTH
        first, end = 0, W.shape[1 if layout == BY_ROW else 0]
        if layout == UPPER:
            end = min(end, left + WIDTH)
        elif layout == DIAGONAL:
            first, end = left, left + 1
        elif layout == BY_SET:
            first = left - left % W.shape[1]
            end = first + W.shape[1]
        for top in range(first, end, ROWS):
            count = _load_weights(layout, W, top, left, tiles[TOTAL])
            pairs = U[top // WIDTH], top % WIDTH, count, layout == DIAGONAL, V[block]
            for t in range(terms.shape[0]):
                term, by_variance = terms[t], full(0.0)
                decays = fill_factors(term, factors, maps, values, pairs, tiles)
                for i in range(count):
                    weighted = load(tiles[TOTAL], i, 0) * values[term[2]]
                    if decays:
                        weighted *= correlation(load(tiles[EXPONENT], i, 0))
                    store(tiles[EXPONENT], i, 0, weighted)
                    by_variance += times_polynomials(weighted, term, factors, tiles, i, -1)
                add(out, term[2], by_variance)
                for k in range(term[1] - term[0]):
                    total = _fill_slopes(term, k, factors, values, count, tiles, out)
                    for m in range(factors[term[0] + k, 4], factors[term[0] + k, 5]):
                        da, db = _map_derivatives(
                            maps[m], theta, values, pairs, tiles[SLOPES], total
                        )
                        add(out, maps[m, 3], da)
                        add(out, maps[m, 4], db)
