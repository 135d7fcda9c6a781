"""The evaluator's loop for derivatives: Σ_i W_ij ∂K_ij/∂θ, with no matrix per parameter.

It works on tiles of WIDTH × WIDTH pairs, which stay in the first-level cache. For each term it
first stores ds, the weighted derivative by each factor's statistic s, and then sums ds·∂s/∂θ over
the tile's rows in registers. Names are as in `values.py`.
"""

import math
from typing import Any

from gpsmith._kernels.codes import (
    BY_ROW,
    BY_SET,
    CENTRED,
    CIRCLE,
    DIAGONAL,
    DOT,
    LEVEL,
    MIXED,
    OFFSET,
    OWN,
    RATIONAL,
    RISING,
    SCALED,
    UPPER,
)
from gpsmith._kernels.compiler import compiled, inlined
from gpsmith._kernels.lanes import WIDTH, differ, full, load, load_clipped, store
from gpsmith._kernels.values import OWN_LANE, correlation, factor_value, row_feature
from gpsmith._runtime.arrays import Floats, Ints


@inlined
def _add(out: Floats, row: int, x: Any) -> None:
    store(out, row, 0, load(out, row, 0) + x)


@inlined
def _term_slopes(
    term: Ints,
    factors: Ints,
    maps: Ints,
    values: Floats,
    u: Floats,
    lane: int,
    v: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Store one row's ds for each factor, and add its derivatives by the variance and each α."""
    first, size, row = term[0], term[1] - term[0], max(lane, 0)
    slopes, shapes, tiles = scratch[1], scratch[2], scratch[3:]
    exponent, dots = full(0.0), full(1.0)
    stationary = load(scratch[0], row, 0) * values[term[2]]
    for k in range(size):
        e, m, slope, shape = factor_value(factors[first + k], maps, values, u, lane, v)
        if factors[first + k, 0] == DOT:
            dots *= m
            store(slopes, k, 0, m)
        else:
            exponent += e
            stationary *= m
            store(slopes, k, 0, slope)
            store(shapes, k, 0, shape)
    stationary *= correlation(exponent)
    weighted = stationary * dots
    _add(out, term[2], weighted)
    for k in range(size):
        if factors[first + k, 0] == DOT:  # s may be 0, so multiply the others afresh
            ds = stationary
            for other in range(size):
                if other != k and factors[first + other, 0] == DOT:
                    ds *= load(slopes, other, 0)
            store(tiles[k], row, 0, ds)
        else:
            store(tiles[k], row, 0, weighted * load(slopes, k, 0))
            if factors[first + k, 0] == RATIONAL:
                _add(out, factors[first + k, 3], weighted * load(shapes, k, 0))


@inlined
def _map_derivatives(
    entry: Ints, theta: Floats, values: Floats, u: Floats, lanes: range, v: Floats, ds: Floats
) -> Any:
    """Return Σ ds·∂s/∂a and Σ ds·∂s/∂b over the tile's rows, for one feature map."""
    kind, column, f = entry[0], entry[1], max(entry[2], 0)
    da, db, x = full(0.0), full(0.0), load(v, column, 0)
    if kind == LEVEL:
        for i in lanes:
            da += load(ds, max(i, 0), 0) * differ(row_feature(u, column, i), x)
        return da * (-2 / values[entry[3]] ** 2), db
    v0 = load(v, f, 0)
    if kind == SCALED:
        for i in lanes:
            difference = row_feature(u, f, i) - v0
            da += load(ds, max(i, 0), 0) * difference * difference
        return -2.0 * da, db
    if kind in (OWN, MIXED):
        for i in lanes:
            difference = row_feature(u, f, i) - v0
            db += load(ds, max(i, 0), 0) * difference * (row_feature(u, column, i) - x)
        db *= 2 / values[entry[3]]
        return (0.0 - db, da) if kind == OWN else (db * -theta[entry[4]], db)
    if kind == OFFSET:
        for i in lanes:
            da += load(ds, max(i, 0), 0)
        return 2.0 * da * v0 * v0, db
    if kind == CENTRED:
        for i in lanes:
            weight = load(ds, max(i, 0), 0)
            da += weight * row_feature(u, f, i)
            db += weight
        return -2.0 * da * v0, (da + db * v0) * (-1 / values[entry[3]])
    if kind == CIRCLE:
        v1 = load(v, f + 1, 0)
        for i in lanes:
            weight, u0, u1 = load(ds, max(i, 0), 0), row_feature(u, f, i), row_feature(u, f + 1, i)
            da += weight * ((u0 - v0) * (u0 - v0) + (u1 - v1) * (u1 - v1))
            db += weight * (u1 * v0 - u0 * v1) * (row_feature(u, column, i) - x)
        return -2.0 * da, db * (-4 * math.pi / values[entry[4]])
    place = theta[entry[3]]
    for i in lanes:
        u0 = row_feature(u, f, i)
        weight = load(ds, max(i, 0), 0) * u0
        da += weight * (2.0 - u0 - v0)
        db += weight * ((1.0 - u0) * (row_feature(u, column, i) - place) + (1.0 - v0) * (x - place))
    rate = (-1.0 if kind == RISING else 1.0) / values[entry[4]]
    return da * v0 * rate, db * v0 * rate


@inlined
def _load_weights(layout: int, W: Floats, top: int, left: int, w: Floats) -> range:
    """Copy the tile of weights at (top, left) into w, and return the rows of u that it pairs."""
    if layout == DIAGONAL:
        store(w, 0, 0, load_clipped(W, 0, left))
        return range(OWN_LANE, 0)
    if layout == BY_SET:
        for i in range(WIDTH):
            store(w, i, 0, full(W[top // W.shape[1], top % W.shape[1] + i]))
        return range(WIDTH)
    rows = range(min(WIDTH, W.shape[1 if layout == BY_ROW else 0] - top))
    for i in rows:
        weights = full(W[0, top + i]) if layout == BY_ROW else load_clipped(W, top + i, left)
        store(w, i, 0, weights * (2.0 if layout == UPPER else 1.0))
        if layout == UPPER and top == left:
            w[i, i] *= 0.5
            for j in range(i):
                w[i, j] = 0.0
    return rows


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
    scratch: Floats,
    sums: Floats,
) -> None:
    """Add Σ_i W_ij ∂K_ij/∂θ_p to sums[block of j, p, lane of j]; to block 0 if it has only one.

    `scratch` is (3 + L, max(L, WIDTH), WIDTH), where the longest term has L factors.
    """
    for block in range(V.shape[0]):
        v, out = V[block], sums[block % sums.shape[0]]
        start = block if layout == DIAGONAL else 0
        end = block + 1 if layout in (UPPER, DIAGONAL) else U.shape[0]
        if layout == BY_SET:
            start = block - block % (W.shape[1] // WIDTH)
            end = start + W.shape[1] // WIDTH
        for row_block in range(start, end):
            u = U[row_block]
            lanes = _load_weights(layout, W, row_block * WIDTH, block * WIDTH, scratch[0])
            for t in range(terms.shape[0]):
                for lane in lanes:
                    _term_slopes(terms[t], factors, maps, values, u, lane, v, scratch, out)
                for k in range(terms[t, 0], terms[t, 1]):
                    ds = scratch[3 + k - terms[t, 0]]
                    for m in range(factors[k, 4], factors[k, 5]):
                        da, db = _map_derivatives(maps[m], theta, values, u, lanes, v, ds)
                        _add(out, maps[m, 3], da)
                        _add(out, maps[m, 4], db)
