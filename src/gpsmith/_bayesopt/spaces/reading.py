"""Read variables and their conditions from plain data. Each error names the variable."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpsmith._bayesopt.spaces.descriptors import read_descriptors
from gpsmith._bayesopt.spaces.variables import (
    Choices,
    Integers,
    Interval,
    Steps,
    Variable,
    is_number,
)
from gpsmith._runtime.checks import check_choice, suggestion

MAX_CHOICES = 1000
MAX_INTEGER = 10**12  # beyond this, neighbours on a log scale could share a code
_EXAMPLES = '{"low": 0, "high": 1} or {"choices": ["a", "b"]}'
_CHOICE_KEYS = ["choices", "ordered", "descriptors"]
_RANGE_KEYS = ["low", "high", "log", "type", "step"]

Condition = dict[str, list[Any]]  # each of these variables must have one of its listed values


def read_variables(
    data: Any, most_choices: int = MAX_CHOICES
) -> tuple[dict[str, Variable], dict[str, Condition]]:
    if not isinstance(data, Mapping) or not data:
        raise ValueError(
            f"space is {data!r}. Use a dictionary that maps each variable's name to "
            f"something like {_EXAMPLES}."
        )
    variables = {name: _read_variable(name, fields, most_choices) for name, fields in data.items()}
    conditions = {
        name: _read_condition(f"space[{name!r}]", fields["when"], variables)
        for name, fields in data.items()
        if "when" in fields
    }
    return variables, conditions


def as_list(values: Any) -> list[Any]:
    """Return the items of a list, an array or a column, or else a list of the one value."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, set | frozenset):
        return sorted(values, key=repr)
    return list(values) if isinstance(values, list | tuple | range) else [values]


def _read_condition(label: str, when: Any, variables: dict[str, Variable]) -> Condition:
    if not isinstance(when, Mapping) or not when:
        raise ValueError(f'{label} has when={when!r}. Use something like {{"model": ["svr"]}}.')
    condition = {}
    for parent, values in when.items():
        if parent not in variables:
            hint = suggestion(parent, variables) or " Name one of the variables."
            raise ValueError(f"{label} depends on {parent!r}, which is not in the space.{hint}")
        if isinstance(variables[parent], Interval):
            raise ValueError(
                f"{label} depends on {parent!r}, which is a real number. Give that variable "
                "choices, a step or the type 'int'."
            )
        values = as_list(values)
        if not values:
            raise ValueError(f"{label} lists no value of {parent!r}. List at least one.")
        where = f"A value in {label}['when'][{parent!r}]"
        condition[parent] = [variables[parent].check(where, value) for value in values]
    return condition


def _read_variable(name: Any, fields: Any, most_choices: int) -> Variable:
    label = f"space[{name!r}]"
    if not isinstance(name, str) or not name:
        raise ValueError(f"{label} has no usable name. Name each variable by a non-empty string.")
    if not isinstance(fields, Mapping):
        raise ValueError(f"{label} is {fields!r}. Use something like {_EXAMPLES}.")
    known = _CHOICE_KEYS if "choices" in fields else _RANGE_KEYS
    for key in fields:
        if key not in (*known, "when"):
            raise ValueError(
                f"{label} has the key {key!r}. Give either 'choices' alone or with 'ordered' or "
                "'descriptors', or 'low' and 'high' with optional 'log', 'type' and 'step'. Both "
                "may have 'when'."
                f"{suggestion(key, [*known, 'choices', 'when'])}"
            )
    for key in ("log", "ordered"):
        if not isinstance(fields.get(key, False), bool):
            raise ValueError(f"{label} has {key}={fields[key]!r}. Use true or false.")
    if "choices" in fields:
        choices = _read_choices(
            label, fields["choices"], fields.get("ordered", False), most_choices
        )
        if "descriptors" not in fields:
            return choices
        return replace(choices, descriptors=read_descriptors(label, fields["descriptors"], choices))
    span = _read_range(label, fields)
    return _read_steps(label, fields, span) if "step" in fields else span


def _read_steps(label: str, fields: Mapping[str, Any], span: Interval | Integers) -> Steps:
    step, width = fields["step"], span.high - span.low
    if span.log:
        raise ValueError(f"{label} has both 'step' and 'log'. Remove one, or use ordered choices.")
    if not is_number(step) or not width / MAX_INTEGER <= step <= width * (1 + 1e-9):
        raise ValueError(
            f"{label} has step={step!r}. Use a number from {width / MAX_INTEGER:g} to {width:g}."
        )
    if isinstance(span, Integers):
        if step != int(step):
            raise ValueError(f"{label} has step={step!r}. With type 'int', use a whole number.")
        return Steps(span.low, span.high, int(step))
    return Steps(*(plain(label, fields[key]) for key in ("low", "high", "step")))


def _read_range(label: str, fields: Mapping[str, Any]) -> Interval | Integers:
    for key in ("low", "high"):
        if key not in fields:
            raise ValueError(f"{label} lacks {key!r}. Use something like {_EXAMPLES}.")
        if not is_number(fields[key]):
            raise ValueError(f"{label} has {key}={fields[key]!r}. Use a finite number.")
    low, high, log = fields["low"], fields["high"], fields.get("log", False)
    kind = check_choice(f"{label}['type']", fields.get("type", "real"), ["real", "float", "int"])
    bounds = f"{label} has low={low} and high={high}"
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


def _read_choices(label: str, choices: Any, ordered: bool, most: int) -> Choices:
    choices = choices.tolist() if hasattr(choices, "tolist") else choices
    if isinstance(choices, str | bytes) or not isinstance(choices, Sequence) or not choices:
        raise ValueError(f"{label} has choices={choices!r}. Use a list of at least one value.")
    if len(choices) > most:
        raise ValueError(
            f"{label} has {len(choices)} choices, and the limit is {most}. "
            "Use a range of type 'int' if they have an order, or a table of candidates."
        )
    variable = Choices(tuple(plain(label, choice) for choice in choices), ordered)
    for index, choice in enumerate(variable.values):
        if variable.find(choice) != index:
            raise ValueError(f"{label} lists the choice {choice!r} twice. Remove one.")
    return variable


def plain(label: str, value: Any) -> Any:
    """Return a copy of `value` that JSON restores unchanged."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return [plain(label, item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: plain(label, item) for key, item in value.items()}
    raise ValueError(
        f"{label} has the choice {value!r}, which JSON cannot hold. Use text, finite numbers, "
        "booleans, None, lists or dictionaries, and look other objects up by name."
    )
