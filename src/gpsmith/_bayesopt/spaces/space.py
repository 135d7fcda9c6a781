"""A search space: named variables, mapped to the unit cube, and the rules that tie them together.

An inactive variable rests at one fixed code. So its term takes the same value at every point
outside its branch, and only results inside the branch shape it.
"""

import copy
import graphlib
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpsmith._bayesopt.graphs.graph import Graph
from gpsmith._bayesopt.spaces.candidates import Columns, encode_columns
from gpsmith._bayesopt.spaces.forbidden import Combination
from gpsmith._bayesopt.spaces.inputs import ModelInputs
from gpsmith._bayesopt.spaces.linear import LinearRule, Polytope
from gpsmith._bayesopt.spaces.reading import Condition, read_variables
from gpsmith._bayesopt.spaces.variables import Choices, Interval, Variable
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

MAX_VARIABLES = 500
_MOST_POOLED = 10_000  # points, which take about as long to score as a trust region to search
# With up to this many levels of each number, a space is modelled as a table of experiments is. On
# grids of 20 and of 100 levels, the priors of a table doubled the regret.
_FEW_LEVELS = 12
_RESTING = 0.5
_FARTHEST = 1e4  # the code of a value far outside its range, whose square must not overflow


class Space:
    """Named variables. A point is an array with one code in [0, 1] for each.

    `fixing` gives the part of it in which the variables of a `context` have given values.
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        conditions: Mapping[str, Condition] | None = None,
        rules: Sequence[LinearRule] = (),
        forbidden: Sequence[Combination] = (),
        candidates: Columns | None = None,
    ):
        if len(variables) > MAX_VARIABLES:
            raise ValueError(
                f"space has {len(variables)} variables, and the limit is {MAX_VARIABLES}. "
                "Fix the values of some."
            )
        self.names, self.variables = list(variables), list(variables.values())
        self.dimension = len(variables)
        self.inputs = ModelInputs(self.variables)
        self.categorical = self.inputs.categorical[: self.dimension]
        self.continuous = np.array([isinstance(v, Interval) for v in self.variables])
        sizes = np.array([v.size for v in self.variables], dtype=float)
        is_listed = candidates is not None or math.prod(sizes.tolist()) <= _MOST_POOLED
        self.is_coarse = is_listed or bool((sizes[~self.categorical] <= _FEW_LEVELS).all())
        self.conditions = _parents_first(conditions or {})
        position = {name: i for i, name in enumerate(self.names)}
        self._gates = [  # a variable, one that it depends on, and the codes that it needs there
            (position[name], position[parent], [variables[parent].encode(v) for v in values])
            for name, condition in self.conditions.items()
            for parent, values in condition.items()
        ]
        self.switching = np.isin(np.arange(self.dimension), [gate[1] for gate in self._gates])
        self.polytope = Polytope(variables, rules, self.conditions) if rules else None
        self.forbidden = forbidden
        self.context: dict[str, Any] = {}
        self.fixed = np.zeros(self.dimension, dtype=bool)
        self.candidates: Columns | None = None
        if candidates is not None:
            self._rows = self._active_rows(encode_columns(candidates, variables, self.conditions))
            self.candidates = {name: candidates[name] for name in self.names}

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

    def fixing(self, context: Mapping[str, Any]) -> "Space":
        """Return the part in which these variables, wherever active, have these checked values."""
        if not context:
            return self
        part = copy.copy(self)
        part.context, part.fixed = dict(context), np.isin(self.names, list(context))
        part.polytope = self.polytope and self.polytope.fixing(context)
        vars(part).pop("pool", None)
        return part

    def check(self, params: Any, *, strict: bool = True) -> dict[str, Any]:
        """Return the active `params` in the space's order and types, or say what is wrong.

        Unless `strict`, numbers may lie outside their ranges and between their steps.
        """
        params = (
            params.to_dict()
            if getattr(params, "ndim", 0) == 1 and hasattr(params, "keys")
            else params
        )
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
        if self.forbidden:
            point = self.encode(params)[None]
            active = self.active(point)
            for combination in self.forbidden:
                if combination.holds(point, active)[0]:
                    return f"{combination} is forbidden"
        return None

    def allows(self, points: Floats) -> np.ndarray:
        """Mark the snapped rows that are not forbidden."""
        allowed, active = np.ones(len(points), dtype=bool), self.active(points)
        for combination in self.forbidden:
            allowed &= ~combination.holds(points, active)
        return allowed

    def in_context(self, points: Floats) -> np.ndarray:
        if not self.context:
            return np.ones(len(points), dtype=bool)
        return (self.placed(points) == points).all(axis=1)

    def placed(self, points: Floats) -> Floats:
        """Move snapped rows into the context."""
        if self.context:
            points = np.where(self.fixed, self.encode(self.context), points)
        return self.rest_inactive(points)

    def encode(self, params: Mapping[str, Any]) -> Floats:
        codes = [v.encode(params[n]) if n in params else _RESTING for n, v in self._items()]
        return np.clip(codes, -_FARTHEST, _FARTHEST)

    def decode(self, point: Floats) -> dict[str, Any]:
        active = self.active(self.snap_all(point[None]))[0] if self._gates else None
        pairs = enumerate(zip(self._items(), point.tolist(), strict=True))
        return {n: v.decode(u) for i, ((n, v), u) in pairs if active is None or active[i]}

    def params_at(self, point: Floats) -> dict[str, Any]:
        """Like `decode`, but a candidate's values and the context's are exactly as given."""
        params = self.decode(point)
        if self.candidates is not None:
            row = int(np.abs(self._rows - point).max(axis=1).argmin())
            return self.check({name: self.candidates[name][row] for name in params})
        return {name: self.context.get(name, value) for name, value in params.items()}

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
        if not self.context:
            return self.encode(self.decode(point))
        return self.encode(self.params_at(self.snap_all(point[None])[0]))

    def snap_all(self, points: Floats, among: np.ndarray | bool = True) -> Floats:
        """Snap the discrete codes of each row, or those of the variables marked in `among`."""
        points = np.clip(points, 0.0, 1.0)
        for i in np.flatnonzero(among & ~self.continuous).tolist():
            points[:, i] = self.snap_codes(i, points[:, i])
        return self.placed(points)

    def snap_codes(self, index: int, codes: Floats) -> Floats:
        """Like `snap`, for several codes of one variable."""
        variable: Any = self.variables[index]
        if isinstance(variable, Interval):
            return codes
        return np.array([variable.encode(variable.decode(u)) for u in codes.tolist()])

    def settle(self, point: Floats) -> Floats:
        """Return a nearby point that meets the linear constraints, snapped."""
        return self.snap(self.polytope.repair(point) if self.polytope else point)

    @property
    def adjustable(self) -> np.ndarray:
        """Mark the variables that are not fixed, and are not mere names of the candidates."""
        count = len(self._rows) if self.candidates and self.dimension > 1 else math.inf
        is_name = [
            isinstance(v, Choices) and not (v.ordered or v.descriptors) and v.size > count / 2
            for v in self.variables
        ]
        return ~self.fixed & ~np.array(is_name)

    @property
    def is_screen(self) -> bool:
        """Say whether the space is coarse and has unordered choices to set, such as reagents."""
        return self.is_coarse and bool((self.categorical & self.adjustable).any())

    @cached_property
    def pool(self) -> Floats | None:
        """Every point that may be suggested, if there are candidates or few enough to list."""
        if self.candidates is not None:
            points = self._rows[self.in_context(self._rows)]
        elif self._size() <= _MOST_POOLED:
            points = self.placed(np.array(list(self.every_point())))
        else:
            return None
        points = points[list({key: row for row, key in enumerate(row_keys(points))}.values())]
        points = points[self.allows(points)]
        return points[self.polytope.holds(points)] if self.polytope else points

    def every_point(self) -> Iterator[Floats]:
        """Yield each point of a finite space, lazily. With a free real variable, yield nothing."""
        free: list[tuple[int, Any]] = [(i, self.variables[i]) for i in self._free()]
        for number in range(0 if self._size() == math.inf else int(self._size())):
            point = self.encode(self.context)
            for i, variable in free:
                number, index = divmod(number, int(variable.size))
                point[i] = variable.level(index)
            yield point

    def _free(self) -> list[int]:
        """Return the variables that the context neither fixes nor switches off."""
        codes, off = self.encode(self.context), np.zeros(self.dimension, dtype=bool)
        for child, parent, needed in self._gates:
            off[child] |= off[parent] or (self.fixed[parent] and codes[parent] not in needed)
        return np.flatnonzero(~self.fixed & ~off).tolist()

    def _size(self) -> float:
        sizes = [self.variables[i].size for i in self._free()]
        return math.inf if math.inf in sizes else math.prod(sizes)

    def _active_rows(self, rows: Floats) -> Floats:
        if len(gaps := np.argwhere(np.isnan(rows) & self.active(rows))):
            row, i = gaps[0]
            raise ValueError(f"Row {row + 1} of candidates lacks {self.names[i]!r}. Fill it in.")
        return self.rest_inactive(rows)

    def _items(self) -> Iterator[tuple[str, Any]]:
        return zip(self.names, self.variables, strict=True)


def row_keys(points: Floats) -> list[bytes]:
    """Return something to hash for each row. Equal values always have the very same codes."""
    rows = np.ascontiguousarray(points + 0.0)  # which also makes −0 into 0
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()


def _parents_first(conditions: Mapping[str, Condition]) -> dict[str, Condition]:
    try:
        order = list(graphlib.TopologicalSorter(conditions).static_order())
    except graphlib.CycleError as error:
        circle = " → ".join(error.args[1])
        raise ValueError(f"space has a circle of 'when': {circle}. Remove one.") from None
    return {name: conditions[name] for name in order if name in conditions}
