"""Exact minimisation of a sum of tables, by min-sum message passing on a junction tree."""

from collections.abc import Sequence

import numpy as np

from gpsmith._bayesopt.graphs.graph import Clique, eliminate, joining
from gpsmith._runtime.arrays import Floats


class JunctionTree:
    """The junction tree of an elimination order, for terms over the sorted tuples `scopes`.

    Each variable owns one node: itself and its separator, the neighbours that outlast it. The
    node's parent belongs to the first of those to be eliminated.
    """

    def __init__(self, scopes: Sequence[Clique]):
        bags = list(eliminate(joining(scopes)))
        alone = {i for scope in scopes for i in scope} - {bag[0] for bag in bags}
        self._scopes = scopes
        self._bags = bags + [(i,) for i in sorted(alone)]
        self._turn = {bag[0]: turn for turn, bag in enumerate(self._bags)}

    def minimise(self, tables: Sequence[Floats]) -> dict[int, int]:
        """Return each variable's index at the minimum. A table has one axis per scope member."""
        inbox: list[list[tuple[Clique, Floats]]] = [[] for _ in self._bags]
        for scope, table in zip(self._scopes, tables, strict=True):
            inbox[self._first(scope)].append((scope, table))

        best_given_separator = []
        for (variable, *separator), received in zip(self._bags, inbox, strict=True):
            axes = sorted([variable, *separator])
            total = np.asarray(sum(_spread(table, scope, axes) for scope, table in received))
            axis = axes.index(variable)
            best_given_separator.append(total.argmin(axis))
            if separator:
                inbox[self._first(separator)].append((tuple(separator), total.min(axis)))

        chosen: dict[int, int] = {}
        for bag, best in zip(self._bags[::-1], best_given_separator[::-1], strict=True):
            chosen[bag[0]] = int(best[tuple(chosen[other] for other in bag[1:])])
        return chosen

    def _first(self, variables: Sequence[int]) -> int:
        return min(self._turn[variable] for variable in variables)


def _spread(table: Floats, scope: Clique, axes: list[int]) -> Floats:
    """Give `table` an axis of length one for each of `axes` that it does not depend on."""
    sizes = dict(zip(scope, table.shape, strict=True))
    return table.reshape([sizes.get(axis, 1) for axis in axes])
