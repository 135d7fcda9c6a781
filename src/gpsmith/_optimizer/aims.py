"""A study's objectives and constraints, and the check of a result against them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from gpsmith._bayesopt.history import Goal, Limit
from gpsmith._bayesopt.spaces.linear import LinearRule
from gpsmith._optimizer.constraints import read_constraint
from gpsmith._runtime.checks import check_choice, suggestion

DEFAULT_OBJECTIVES = {"value": "min"}
MAX_OBJECTIVES = 6
MAX_OUTCOMES = 50

Outcomes = dict[str, float | None]  # None where there is no finite value


class Aims:
    """`names` lists the outcomes that a result must give: the objectives, then the bounded ones.

    The search sees each outcome times its entry of `signs`, so that lower is better or safer.
    """

    def __init__(self, objectives: Any, constraints: Any, variables: Collection[str]):
        self._variables = list(variables)
        self.objectives = _read_objectives(objectives, variables)
        self.constraints = _read_texts(constraints)
        self.rules: list[LinearRule] = []
        self.bounds: dict[str, tuple[float, float]] = {}
        for text in self.constraints:
            for rule in read_constraint(text, [*variables, *self.objectives]):
                if rule.weights.keys() <= set(variables):
                    self.rules.append(rule)
                else:
                    self._add_bound(rule)
        self.names = list(self.objectives | self.bounds)
        if len(self.names) > MAX_OUTCOMES:
            raise ValueError(
                f"The objectives and constraints name {len(self.names)} outcomes, and the limit is "
                f"{MAX_OUTCOMES}. Report the largest of several as one outcome."
            )
        self.signs = np.array([self._sign(name) for name in self.names])
        limits = [
            Limit(k, sign * bound, sign * side)
            for k, (name, sign) in enumerate(zip(self.names, self.signs.tolist(), strict=True))
            for side, bound in zip((-1, 1), self.bounds.get(name, ()), strict=False)
            if math.isfinite(bound)
        ]
        self.goal = Goal(len(self.objectives), tuple(limits))

    def check(self, value: Any) -> Outcomes:
        """Return a result as outcomes by name. Further numbers are kept, but not modelled."""
        wanted = ", ".join(map(repr, self.names))
        if not hasattr(value, "keys"):
            number = _number("value", value, f", or a dictionary with {wanted}")
            if number is not None and len(self.names) > 1:
                raise ValueError(
                    f"value is {value!r}. Give each outcome by name: {wanted}.{self._slips()}"
                )
            return dict.fromkeys(self.names, number)
        given = dict(value)
        for name in self.names:
            if name not in given:
                near = [key for key in given if key not in self.names and suggestion(key, [name])]
                raise ValueError(
                    f"The result lacks {name!r}{f', though it has {near[0]!r}' if near else ''}. "
                    f"Give {wanted}, with NaN for any that could not be measured.{self._slips()}"
                )
        outcomes = {name: _number(f"value[{name!r}]", given.pop(name)) for name in self.names}
        for name, other in given.items():
            if isinstance(name, str) and isinstance(other, int | float | np.number):
                outcomes[name] = _number(f"value[{name!r}]", other)
        return outcomes

    def _slips(self) -> str:
        """Return a hint if a constraint names what looks like a misspelt variable."""
        for name in self.bounds.keys() - self.objectives.keys():
            if hint := suggestion(name, self._variables):
                return f" A constraint names {name!r}, which is not a variable.{hint}"
        return ""

    def _sign(self, name: str) -> float:
        if name in self.objectives:
            return 1.0 if self.objectives[name] == "min" else -1.0
        return 1.0 if self.bounds[name][1] < math.inf else -1.0

    def _add_bound(self, rule: LinearRule) -> None:
        name = next(name for name in rule.weights if name not in self._variables)
        hint = suggestion(name, self._variables)
        if len(rule.weights) > 1:
            raise ValueError(
                f"The constraint {rule.text!r} names {name!r}, which is not a variable. Use only "
                f"variables, or put a bound on one outcome alone.{hint}"
            )
        ends = sorted(end / rule.weights[name] for end in (rule.lower, rule.upper))
        low, high = self.bounds.get(name, (-math.inf, math.inf))
        self.bounds[name] = low, high = max(low, ends[0]), min(high, ends[1])
        if low >= high:
            raise ValueError(
                f"With {rule.text!r}, the measured outcome {name!r} must be at least {low:g} and "
                f"at most {high:g}. Leave it a range, as in '9.5 <= {name} <= 10.5'.{hint}"
            )


def _read_objectives(objectives: Any, variables: Collection[str]) -> dict[str, str]:
    if objectives is None:
        return dict(DEFAULT_OBJECTIVES)
    if not isinstance(objectives, Mapping) or not 0 < len(objectives) <= MAX_OBJECTIVES:
        raise ValueError(
            f"objectives is {objectives!r}. Use a dictionary of 1 to {MAX_OBJECTIVES} entries, "
            'such as {"yield": "max", "cost": "min"}.'
        )
    for name, direction in objectives.items():
        if not isinstance(name, str) or not name or (name in variables and name != "value"):
            raise ValueError(f"objectives has the name {name!r}. Use text that names no variable.")
        check_choice(f"objectives[{name!r}]", direction, ("min", "max"))
    return dict(objectives)


def _read_texts(constraints: Any) -> list[str]:
    texts = [constraints] if isinstance(constraints, str) else constraints
    texts = [] if texts is None else texts
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise ValueError(
            f"constraints is {constraints!r}. Use a list of texts, such as "
            '["a + b <= 1", "stress <= 0"].'
        )
    return list(texts)


def _number(label: str, value: Any, otherwise: str = "") -> float | None:
    """Return a finite float, or None if the value marks a failure."""
    if value is None:
        return None
    try:
        if not isinstance(value, str | bytes):
            number = float(value)
            return number if math.isfinite(number) else None
    except OverflowError:
        return None
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"{label} is {value!r}. Use one number, or None or NaN for a failed trial{otherwise}."
    )
