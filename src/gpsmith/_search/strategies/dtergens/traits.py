"""Describe generated expressions by counts, so that the surrogate can tell which are alike."""

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints


def count_factors(grids: Ints, shapes: Ints, n_kinds: int) -> Ints:
    """Return how often each kind of factor occurs in each term, as (expressions, terms, kinds)."""
    n_terms = int(np.count_nonzero(shapes, axis=1).max())
    shapes, grids = shapes[:, :n_terms], grids[:, :n_terms, : shapes.max()]
    inside = np.arange(grids.shape[2]) < shapes[..., None]
    cells = np.arange(shapes.size).reshape(*shapes.shape, 1) * n_kinds + grids
    return np.bincount(cells[inside], minlength=shapes.size * n_kinds).reshape(-1, n_terms, n_kinds)


def traits(counts: Ints) -> Floats:
    """Count the terms that hold each kind, only that kind, that kind twice, and each pair.

    Each further one counts half as much as the last, so that mere length does not look new.
    """
    present = (counts > 0).astype(float)
    alone = present * (present.sum(axis=2, keepdims=True) == 1)
    first, second = np.triu_indices(counts.shape[2])
    pairs = (present.transpose(0, 2, 1) @ present)[:, first, second]
    n_terms = present.any(axis=2).sum(axis=1, keepdims=True)
    repeats = np.maximum(counts - 1, 0).sum(axis=1) / 2
    return 2 * (1 - 0.5 ** np.hstack([pairs, alone.sum(axis=1), repeats, n_terms / 2]))
