"""Put the directions that a MAP has learnt into words."""

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._explain.terms import Terms
from gpsmith._explain.words import listed, number, percent
from gpsmith._kernels.base import linear_map
from gpsmith._runtime.arrays import Floats

_MOST_DIRECTIONS = 3
_LEAST_SHARE = 0.1  # of the distance between rows, for a direction to be named
_LEAST_WEIGHT = 0.2  # of the leading column's, in standard deviations, for a column to be named


def direction_clauses(terms: Terms, t: int) -> list[str]:
    """Name the principal axes of each of a term's maps, by how far the rows spread along them."""
    dataset, clauses = terms.member.dataset, []
    for factor, slots in zip(terms.factors[t], terms.cov.slots[t], strict=True):
        if not slots.get("mixing"):
            continue
        columns = terms.cov.columns_of(factor)
        A = linear_map(np.exp(terms.theta[slots["lengthscale"]]), terms.theta[slots["mixing"]])
        X = dataset.observed.X[terms.rows][:, columns]
        _, spreads, axes = np.linalg.svd((X - X.mean(axis=0)) @ A.T, full_matrices=False)
        shares = spreads**2 / max((spreads**2).sum(), 1e-300)
        named = [
            f"{_combination(axis @ A, [dataset.inputs[j] for j in columns])} ({percent(share)})"
            for axis, share in zip(axes[:_MOST_DIRECTIONS], shares, strict=False)
            if share >= _LEAST_SHARE
        ]
        if named:
            clauses.append(f"changes mostly along {listed(named)}")
    return clauses


def _combination(weights: Floats, columns: list[Column]) -> str:
    """Spell a direction as "a − 0.5 × b", in the columns' own units."""
    order = np.argsort(-np.abs(weights), kind="stable")
    kept = [j for j in order if abs(weights[j]) >= _LEAST_WEIGHT * abs(weights[order[0]])]
    per_unit = weights / [column.unit or 1.0 for column in columns]
    text = columns[kept[0]].name
    for j in kept[1:]:
        ratio = per_unit[j] / per_unit[kept[0]]
        times = "" if (size := number(abs(ratio), 2)) == "1" else f"{size} × "
        text += f" {'+' if ratio > 0 else '−'} {times}{columns[j].name}"
    return text
