"""A search space: named variables, mapped to the unit cube, and the rules that tie them together.

An inactive variable rests at one fixed code. So its term takes the same value at every point
outside its branch, and only results inside the branch shape it.
"""

import graphlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gpsmith._bayesopt.graphs.graph import Graph
from gpsmith._bayesopt.spaces.linear import LinearRule, Polytope
from gpsmith._bayesopt.spaces.reading import Condition, read_variables
from gpsmith._bayesopt.spaces.variables import Choices, Interval, Variable
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

MAX_VARIABLES = 500
_RESTING = 0.5
_FARTHEST = 1e4  # the code of a value far outside its range, whose square must not overflow


class Space:
    """Named variables. A point is an array with one code in [0, 1] for each."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        conditions: Mapping[str, Condition] | None = None,
        rules: Sequence[LinearRule] = (),
    ):
        if len(variables) > MAX_VARIABLES:
            raise ValueError(
                f"space has {len(variables)} variables, and the limit is {MAX_VARIABLES}. "
                "Fix the values of some."
            )
        self.names, self.variables = list(variables), list(variables.values())
        self.dimension = len(variables)
        self.categorical = np.array(
            [isinstance(v, Choices) and not v.ordered for v in self.variables]
        )
        self.continuous = np.array([isinstance(v, Interval) for v in self.variables])
        self.conditions = _parents_first(conditions or {})
        position = {name: i for i, name in enumerate(self.names)}
        self._gates = [  # a variable, one that it depends on, and the codes that it needs there
            (position[name], position[parent], [variables[parent].encode(v) for v in values])
            for name, condition in self.conditions.items()
            for parent, values in condition.items()
        ]
        self.switching = np.isin(np.arange(self.dimension), [gate[1] for gate in self._gates])
        self.polytope = Polytope(variables, rules, self.conditions) if rules else None

    @classmethod
    def cube(cls, dimension: int) -> "Space":
        return cls({f"x{i}": Interval(0.0, 1.0) for i in range(dimension)})

    @classmethod
    def from_data(cls, data: Any, rules: Sequence[LinearRule] = ()) -> "Space":
        return cls(*read_variables(data), rules)

    def to_data(self) -> dict[str, dict[str, Any]]:
        data = {name: variable.to_data() for name, variable in self._items()}
        for name, condition in self.conditions.items():
            data[name]["when"] = condition
        return data

    def check(self, params: Any, *, strict: bool = True) -> dict[str, Any]:
        """Return the active `params` in the space's order and types, or say what is wrong.

        Unless `strict`, numbers may lie outside their ranges and between their steps.
        """
        if not isinstance(params, Mapping):
            raise ValueError(f"params is {params!r}. Use a dictionary of values by variable name.")
        for name in params.keys() - set(self.names):
            hint = suggestion(name, self.names) or " Remove it."
            raise ValueError(f"params has {name!r}, which is not in the space.{hint}")
        variables, checked = dict(self._items()), dict[str, Any]()
        for name in [*(n for n in self.names if n not in self.conditions), *self.conditions]:
            if all(
                parent in checked
                and variables[parent].encode(checked[parent])
                in map(variables[parent].encode, values)
                for parent, values in self.conditions.get(name, {}).items()
            ):
                if name not in params:
                    raise ValueError(
                        f"params lacks {name!r}. Give a value for each active variable."
                    )
                checked[name] = variables[name].check(f"params[{name!r}]", params[name], strict)
        return {name: checked[name] for name in self.names if name in checked}

    def breach(self, params: Mapping[str, Any]) -> str | None:
        """Say how checked `params` lie outside the space, if they do."""
        for name, variable in self._items():
            if name in params and not variable.holds(params[name]):
                return f"{name} is {params[name]}"
        if self.polytope and (rule := self.polytope.broken(params)):
            return f"it breaks {rule.text}"
        return None

    def encode(self, params: Mapping[str, Any]) -> Floats:
        codes = [v.encode(params[n]) if n in params else _RESTING for n, v in self._items()]
        return np.clip(codes, -_FARTHEST, _FARTHEST)

    def decode(self, point: Floats) -> dict[str, Any]:
        active = self.active(self.snap_all(point[None]))[0] if self._gates else None
        pairs = enumerate(zip(self._items(), point.tolist(), strict=True))
        return {n: v.decode(u) for i, ((n, v), u) in pairs if active is None or active[i]}

    def active(self, points: Floats) -> np.ndarray:
        """Mark the active variables of each row. Discrete codes must be snapped."""
        active = np.ones(points.shape, dtype=bool)
        for child, parent, codes in self._gates:
            active[:, child] &= active[:, parent] & np.isin(points[:, parent], codes)
        return active

    def rest_inactive(self, points: Floats) -> Floats:
        return np.where(self.active(points), points, _RESTING) if self._gates else points

    def name_edges(self, graph: Graph) -> list[tuple[str, str]]:
        return [(self.names[i], self.names[j]) for i, j in sorted(graph)]

    def snap(self, point: Floats) -> Floats:
        """Return the code of the values that `point` stands for."""
        return self.encode(self.decode(point))

    def snap_all(self, points: Floats, among: np.ndarray | bool = True) -> Floats:
        """Snap the discrete codes of each row, or those of the variables marked in `among`."""
        points = np.clip(points, 0.0, 1.0)
        for i in np.flatnonzero(among & ~self.continuous).tolist():
            points[:, i] = self.snap_codes(i, points[:, i])
        return self.rest_inactive(points)

    def snap_codes(self, index: int, codes: Floats) -> Floats:
        """Like `snap`, for several codes of one variable."""
        variable: Any = self.variables[index]
        if isinstance(variable, Interval):
            return codes
        return np.array([variable.encode(variable.decode(u)) for u in codes.tolist()])

    def settle(self, point: Floats) -> Floats:
        """Return a nearby point that meets the linear constraints, snapped."""
        return self.snap(self.polytope.repair(point) if self.polytope else point)

    def every_point(self) -> Iterator[Floats]:
        """Yield each point of a finite space, lazily. With a real variable, yield nothing."""
        finite = [v for v in self.variables if not isinstance(v, Interval)]
        if len(finite) < self.dimension:
            return
        for number in range(math.prod(int(v.size) for v in finite)):
            codes = []
            for variable in finite:
                number, index = divmod(number, int(variable.size))
                codes.append(variable.level(index))
            yield np.array(codes)

    def _items(self) -> Iterator[tuple[str, Any]]:
        return zip(self.names, self.variables, strict=True)


def _parents_first(conditions: Mapping[str, Condition]) -> dict[str, Condition]:
    try:
        order = list(graphlib.TopologicalSorter(conditions).static_order())
    except graphlib.CycleError as error:
        circle = " → ".join(error.args[1])
        raise ValueError(f"space has a circle of 'when': {circle}. Remove one.") from None
    return {name: conditions[name] for name in order if name in conditions}
