"""Walk grids under stopping policies.

A policy is a vector (w, b). With K the Gram matrix of the expression so far, on the S sampled rows,
it stops with probability σ(wᵀKw / tr K + b). A walk's shape is its number of factors in each term,
and 0 for the terms after its end.
"""

import numpy as np

from gpsmith._kernels.compiler import compiled, inlined
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.grammar import MAX_LENGTH, MAX_TERM_LENGTH, MAX_TERMS

# A walk stops where its logit exceeds a logistic draw. For each term there is one draw after each
# factor, and a last one for the whole expression.
CHANCE_SHAPE = (MAX_TERMS, MAX_TERM_LENGTH + 1)


def walk(
    base_grams: Floats, grids: Ints, primary: Floats, secondary: Floats, chance: Floats
) -> Ints:
    """Return the shape of the walk on each grid. All but `base_grams` have a row for each."""
    shapes = np.zeros((len(grids), MAX_TERMS), dtype=np.int64)
    K, term = np.zeros((len(grids), *base_grams.shape[1:])), np.empty_like(base_grams[0])
    _walk(base_grams, grids, primary, secondary, chance, MAX_LENGTH, shapes, K, term)
    return shapes


def terms_at(grid: Ints, shape: Ints) -> list[list[int]]:
    return [grid[t, :size].tolist() for t, size in enumerate(shape.tolist()) if size]


def steps_of(shape: Ints) -> Ints:
    """Return the shapes on the way to `shape`, one for each factor; and those just past it."""
    sizes, last = np.arange(1, shape.sum() + 1)[:, None], np.count_nonzero(shape) - 1
    past = shape + np.eye(MAX_TERMS, dtype=np.int64)[last : last + 2]
    past = past[(past.max(axis=1) <= MAX_TERM_LENGTH) & (shape.sum() < MAX_LENGTH)]
    return np.vstack([np.clip(sizes - (shape.cumsum() - shape), 0, shape), past])


def gram_at(base_grams: Floats, grid: Ints, shape: Ints) -> Floats:
    return np.sum([base_grams[term].prod(axis=0) for term in terms_at(grid, shape)], axis=0)


@inlined
def _logit(policy: Floats, K: Floats, term: Floats) -> float:
    form, trace = 0.0, 1e-300
    for i in range(len(K)):
        row = 0.0
        for j in range(i):
            row += (K[i, j] + term[i, j]) * policy[j]
        form += policy[i] * (2 * row + (K[i, i] + term[i, i]) * policy[i])
        trace += K[i, i] + term[i, i]
    return form / trace + policy[-1]


@compiled
def _walk(
    base: Floats,
    grids: Ints,
    primary: Floats,
    secondary: Floats,
    chance: Floats,
    max_length: int,
    shapes: Ints,
    grams: Floats,
    term: Floats,
) -> None:
    for n in range(len(shapes)):
        K, length = grams[n], 0
        for t in range(grids.shape[1]):
            for f in range(grids.shape[2]):
                factor = base[grids[n, t, f]]
                for i in range(len(K)):
                    for j in range(len(K)):
                        term[i, j] = factor[i, j] * (term[i, j] if f else 1.0)
                shapes[n, t] += 1
                length += 1
                if length == max_length or _logit(secondary[n], K, term) > chance[n, t, f]:
                    break
            ends = length == max_length or _logit(primary[n], K, term) > chance[n, t, -1]
            for i in range(len(K)):
                for j in range(len(K)):
                    K[i, j] += term[i, j]
            if ends:
                break
