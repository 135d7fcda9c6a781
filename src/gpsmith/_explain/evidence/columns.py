"""Claims that a column has an effect, and that two change each other's."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.interpolate import PchipInterpolator

from gpsmith._explain.evidence.claims import FIRST, FURTHER, Block, Claim, octaves
from gpsmith._runtime.arrays import Floats, Ints

_DEGREE, _LEVELS = 16, 60  # of a curve; of a category, the commonest
_GROUPS = 300  # the largest; each is a column of every matrix
_USUAL_EFFECTS, _PAIR_PENALTY, _CURVE_PENALTY = 3, 2.5, 3.0


def features(x: Floats, is_category: bool) -> Floats:
    """Return functions of a column, the plainest first: its levels, or polynomials in its rank."""
    values, counts = np.unique(x, return_counts=True)
    if is_category:
        F = 1.0 * (x[:, None] == values[np.argsort(-counts, kind="stable")[:_LEVELS]])
        F = F[:, :1] if len(values) == 2 else F
        return F - F.mean(axis=0)
    knots = np.unique(np.quantile(values, np.linspace(0, 1, 7)))
    rank = PchipInterpolator(knots, np.linspace(-1, 1, len(knots)))(x)
    F = legvander(rank, min(_DEGREE, len(values) - 1, len(x) // 4 + 1))[:, 1:]
    return (F - F.mean(axis=0)) / (F.std(axis=0) + 1e-12)


def effect(j: int, x: Floats, F: Floats, is_category: bool, n_columns: int, period: float) -> Claim:
    """Return the claim that column j has an effect, cyclic too if `period` is finite."""
    blocks = [Block("levels", F, FIRST)]
    if not is_category:
        blocks = [Block("line", (x - x.mean())[:, None], FIRST)]
        groups = octaves(F.shape[1] if F.shape[1] > 1 else 0, 2)
        blocks += [Block("curve", F[:, g.start - 1 : g.stop - 1], _CURVE_PENALTY) for g in groups]
    if math.isfinite(period):
        phases = 2 * np.pi * np.outer(x / period, [1, 2, 3])
        picked = FURTHER + math.log(len(x))
        blocks.append(Block("cycle", np.hstack([np.cos(phases), np.sin(phases)]), picked))
    penalty = math.log(max(n_columns / _USUAL_EFFECTS - 1, 1.0))
    return Claim("effect", (j,), penalty, tuple(blocks))


def occasions(j: int, x: Floats, ordinary: int | None, beside: Floats) -> Claim:
    """Return the claim that rare labels, such as holidays, have shared and own effects."""
    levels = np.setdiff1d(x, [-1 if ordinary is None else ordinary])
    blocks = [Block("levels", 1.0 * (x[:, None] == levels), FURTHER)]
    if ordinary is not None:
        shared = [1.0 * (x != ordinary), *(each - each.min() for each in beside)]
        blocks += [Block("shared", each[:, None], FIRST) for each in shared]
    return Claim("effect", (j,), 0.0, tuple(blocks))


def groups(codes: Ints) -> Claim:
    """Return the claim that each group has a level of its own: a random intercept.

    Beside it, a column that is the same within each group has only as much evidence as groups.
    """
    labels, counts = np.unique(codes, return_counts=True)
    largest = labels[np.argsort(-counts, kind="stable")[:_GROUPS]]
    return Claim("groups", (), 0.0, (Block("levels", 1.0 * (codes[:, None] == largest), 0.0),))


def interaction(
    pair: tuple[int, int], A: Floats, B: Floats, depths: Sequence[int], n_pairs: int
) -> Claim:
    """Return the claim that two columns interact, with blocks of products up to each depth.

    A slope that changes along the other column is commoner than a surface, and has its own block.
    """
    blocks, done = [], 0
    a, b = np.indices((A.shape[1], B.shape[1])).reshape(2, -1)
    for depth in depths:
        is_new = (done <= np.maximum(a, b)) & (np.maximum(a, b) < depth)
        for kept in (a == 0, b == 0, a * b > 0) if done == 1 else (True,):
            if (own := is_new & kept).any():
                penalty = FURTHER if done else FIRST
                blocks.append(Block("products", A[:, a[own]] * B[:, b[own]], penalty))
        done = depth
    return Claim("interaction", pair, _PAIR_PENALTY + math.log(n_pairs), tuple(blocks))
