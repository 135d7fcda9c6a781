"""Combinations of values that are never to be suggested."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpsmith._bayesopt.spaces.reading import as_list
from gpsmith._bayesopt.spaces.variables import Choices, Variable, is_number
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

MAX_FORBIDDEN = 10_000
_EXAMPLE = '[{"solvent": "water", "base": ["NaH", "BuLi"]}]'
_ROUNDING = 1e-12  # in codes


class Combination:
    """It holds where each variable that it names is active, and at a value or in a range."""

    def __init__(self, label: str, data: Any, variables: Mapping[str, Variable]):
        if not isinstance(data, Mapping) or not data:
            raise ValueError(f"{label} is {data!r}. Give forbidden like {_EXAMPLE}.")
        self.data: dict[str, Any] = {}
        self._spans: dict[int, Floats] = {}  # by variable, rows of a lowest and a highest code
        for name, values in data.items():
            if name not in variables:
                hint = suggestion(name, variables) or " Name one of the variables."
                raise ValueError(f"{label} has {name!r}, which is not in the space.{hint}")
            variable, where = variables[name], f"{label}[{name!r}]"
            if isinstance(values, Mapping) and not isinstance(variable, Choices):
                self.data[name], spans = _read_range(where, values, variable)
            else:
                self.data[name] = [variable.check(where, value) for value in as_list(values)]
                spans = [[variable.encode(value)] * 2 for value in self.data[name]]
            if not spans:
                raise ValueError(f"{where} lists no value. List at least one.")
            self._spans[list(variables).index(name)] = np.add(spans, [-_ROUNDING, _ROUNDING])

    def holds(self, points: Floats, active: np.ndarray) -> np.ndarray:
        found = np.ones(len(points), dtype=bool)
        for i, spans in self._spans.items():
            codes = points[:, [i]]
            found &= active[:, i] & ((spans[:, 0] <= codes) & (codes <= spans[:, 1])).any(axis=1)
        return found

    def __str__(self) -> str:
        return json.dumps(self.data, ensure_ascii=False)


def read_forbidden(data: Any, variables: Mapping[str, Variable]) -> list[Combination]:
    if hasattr(data, "columns"):  # a data frame, in which an empty cell is any value
        rows = data.to_dict("records")
        data = [{k: v for k, v in row.items() if v is not None and v == v} for row in rows]
    combinations = [] if data is None else as_list(data)
    if len(combinations) > MAX_FORBIDDEN:
        raise ValueError(
            f"forbidden has {len(combinations):,} combinations, and the limit is "
            f"{MAX_FORBIDDEN:,}. List the allowed points as candidates."
        )
    return [Combination(f"forbidden[{k}]", each, variables) for k, each in enumerate(combinations)]


def _read_range(
    label: str, ends: Mapping[str, Any], variable: Any
) -> tuple[dict[str, float], list[list[float]]]:
    is_log = getattr(variable, "log", False)
    is_sound = ends and ends.keys() <= {"low", "high"} and all(map(is_number, ends.values()))
    if not is_sound or ends.get("low", -math.inf) > ends.get("high", math.inf):
        raise ValueError(f'{label} is {ends!r}. Give a range like {{"low": 60, "high": 80}}.')
    codes = {"low": -math.inf, "high": math.inf}
    codes |= {k: -math.inf if is_log and v <= 0 else variable.encode(v) for k, v in ends.items()}
    return {key: float(end) for key, end in ends.items()}, [list(codes.values())]
