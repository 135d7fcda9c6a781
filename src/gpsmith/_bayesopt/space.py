"""A search space: named variables, read from plain data and mapped to the unit cube."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gpsmith._bayesopt.graphs.graph import Graph
from gpsmith._bayesopt.variables import Choices, Integers, Interval, Variable, is_number
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_choice, suggestion

MAX_VARIABLES = 500
MAX_CHOICES = 1000
MAX_INTEGER = 10**12  # beyond this, neighbours on a log scale could share a code
_EXAMPLES = '{"low": 0, "high": 1} or {"choices": ["a", "b"]}'


class Space:
    """Named variables. A point is an array with one code in [0, 1] for each."""

    def __init__(self, variables: Mapping[str, Variable]):
        if len(variables) > MAX_VARIABLES:
            raise ValueError(
                f"space has {len(variables)} variables, and the limit is {MAX_VARIABLES}. "
                "Fix the values of some."
            )
        self.names = list(variables)
        self.variables = list(variables.values())
        self.dimension = len(variables)
        self.categorical = np.array([isinstance(v, Choices) for v in self.variables])
        self.continuous = np.array([isinstance(v, Interval) for v in self.variables])

    @classmethod
    def cube(cls, dimension: int) -> "Space":
        return cls({f"x{i}": Interval(0.0, 1.0) for i in range(dimension)})

    @classmethod
    def from_data(cls, data: Any) -> "Space":
        if not isinstance(data, Mapping) or not data:
            raise ValueError(
                f"space is {data!r}. Use a dictionary that maps each variable's name to "
                f"something like {_EXAMPLES}."
            )
        return cls({name: _read_variable(name, fields) for name, fields in data.items()})

    def to_data(self) -> dict[str, dict[str, Any]]:
        return {name: variable.to_data() for name, variable in self._items()}

    def check(self, params: Any) -> dict[str, Any]:
        """Return `params` in the space's order and types, or say what is wrong with it."""
        if not isinstance(params, Mapping):
            raise ValueError(f"params is {params!r}. Use a dictionary of values by variable name.")
        for name in params.keys() - set(self.names):
            hint = suggestion(name, self.names) or " Remove it."
            raise ValueError(f"params has {name!r}, which is not in the space.{hint}")
        for name in self.names:
            if name not in params:
                raise ValueError(f"params lacks {name!r}. Give a value for every variable.")
        return {name: v.check(f"params[{name!r}]", params[name]) for name, v in self._items()}

    def encode(self, params: Mapping[str, Any]) -> Floats:
        return np.array([variable.encode(params[name]) for name, variable in self._items()])

    def decode(self, point: Floats) -> dict[str, Any]:
        return {n: v.decode(u) for (n, v), u in zip(self._items(), point.tolist(), strict=True)}

    def name_edges(self, graph: Graph) -> list[tuple[str, str]]:
        return [(self.names[i], self.names[j]) for i, j in sorted(graph)]

    def snap(self, point: Floats) -> Floats:
        """Return the code of the values that `point` stands for."""
        return self.encode(self.decode(point))

    def snap_codes(self, index: int, codes: Floats) -> Floats:
        """Like `snap`, for several codes of one variable."""
        variable: Any = self.variables[index]
        if isinstance(variable, Interval):
            return codes
        return np.array([variable.encode(variable.decode(u)) for u in codes.tolist()])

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


def _read_variable(name: Any, fields: Any) -> Variable:
    label = f"space[{name!r}]"
    if not isinstance(name, str) or not name:
        raise ValueError(f"{label} has no usable name. Name each variable by a non-empty string.")
    if not isinstance(fields, Mapping):
        raise ValueError(f"{label} is {fields!r}. Use something like {_EXAMPLES}.")
    known = ["choices"] if "choices" in fields else ["low", "high", "log", "type"]
    for key in fields:
        if key not in known:
            raise ValueError(
                f"{label} has the key {key!r}. Give either 'choices' alone, or 'low' and 'high' "
                f"with optional 'log' and 'type'.{suggestion(key, [*known, 'choices'])}"
            )
    if "choices" in fields:
        return _read_choices(label, fields["choices"])
    return _read_range(label, fields)


def _read_range(label: str, fields: Mapping[str, Any]) -> Interval | Integers:
    for key in ("low", "high"):
        if key not in fields:
            raise ValueError(f"{label} lacks {key!r}. Use something like {_EXAMPLES}.")
        if not is_number(fields[key]):
            raise ValueError(f"{label} has {key}={fields[key]!r}. Use a finite number.")
    low, high, log = fields["low"], fields["high"], fields.get("log", False)
    kind = check_choice(f"{label}['type']", fields.get("type", "real"), ["real", "float", "int"])
    bounds = f"{label} has low={low} and high={high}"
    if not isinstance(log, bool):
        raise ValueError(f"{label} has log={log!r}. Use true or false.")
    if float(low) >= float(high):
        raise ValueError(f"{bounds}. Set low below high, or remove this variable.")
    if log and low <= 0:
        raise ValueError(f"{bounds}, on a log scale. Set low above 0, or remove 'log'.")
    if kind == "int":
        if low != int(low) or high != int(high) or max(-low, high) > MAX_INTEGER:
            raise ValueError(
                f"{bounds}. With type 'int', use whole numbers within ±{MAX_INTEGER:.0e}."
            )
        return Integers(int(low), int(high), log)
    width = math.log(high) - math.log(low) if log else float(high) - float(low)
    if not 0 < width < math.inf:
        raise ValueError(f"{bounds}, whose distance floating point cannot hold. Rescale them.")
    return Interval(float(low), float(high), log)


def _read_choices(label: str, choices: Any) -> Choices:
    choices = choices.tolist() if isinstance(choices, np.ndarray) else choices
    if isinstance(choices, str | bytes) or not isinstance(choices, Sequence) or not choices:
        raise ValueError(f"{label} has choices={choices!r}. Use a list of at least one value.")
    if len(choices) > MAX_CHOICES:
        raise ValueError(
            f"{label} has {len(choices)} choices, and the limit is {MAX_CHOICES}. "
            "Use a range of type 'int' if they have an order."
        )
    variable = Choices(tuple(_plain(label, choice) for choice in choices))
    for index, choice in enumerate(variable.values):
        if variable.find(choice) != index:
            raise ValueError(f"{label} lists the choice {choice!r} twice. Remove one.")
    return variable


def _plain(label: str, value: Any) -> Any:
    """Return a copy of `value` that JSON restores unchanged."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return [_plain(label, item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _plain(label, item) for key, item in value.items()}
    raise ValueError(
        f"{label} has the choice {value!r}, which JSON cannot hold. Use text, finite numbers, "
        "booleans, None, lists or dictionaries, and look other objects up by name."
    )
