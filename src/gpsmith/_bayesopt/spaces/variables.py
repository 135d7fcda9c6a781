"""The kinds of variable, each with a map between its values and the unit interval.

A number outside a range has a code outside that interval. `check` lets it pass unless it is strict.
"""

import copy
import json
import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from gpsmith._runtime.checks import suggestion

_MOST_LISTED = 20  # choices, in a message


def is_number(value: Any) -> bool:
    """Say whether `value` is a finite real number, and not a truth value."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    try:
        return math.isfinite(value)
    except OverflowError:
        return False


def spelt(value: Any) -> str:
    """Write a value for a command or a table: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value)


def _has_code(value: Any, log: bool) -> bool:
    return is_number(value) and (value > 0 or not log)


@dataclass(frozen=True)
class Interval:
    """The real numbers from `low` to `high`."""

    low: float
    high: float
    log: bool = False

    @property
    def size(self) -> float:
        return math.inf

    def encode(self, value: float) -> float:
        if self.log:
            return (math.log(value) - math.log(self.low)) / self._log_width
        return (value - self.low) / (self.high - self.low)

    def decode(self, u: float) -> float:
        if u <= 0 or u >= 1:
            return self.low if u <= 0 else self.high
        if self.log:
            value = math.exp(math.log(self.low) + u * self._log_width)
        else:
            value = self.low + u * (self.high - self.low)
        return float(min(max(value, self.low), self.high))

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def check(self, label: str, value: Any, strict: bool = True) -> float:
        if not _has_code(value, self.log) or (strict and not self.holds(value)):
            raise ValueError(f"{label} is {value!r}. Use a number from {self.low} to {self.high}.")
        return float(value)

    def to_data(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "log": self.log}

    @property
    def _log_width(self) -> float:
        return math.log(self.high) - math.log(self.low)


@dataclass(frozen=True)
class Integers:
    """The whole numbers from `low` to `high`. Each owns the cell of reals that round to it."""

    low: int
    high: int
    log: bool = False

    @property
    def size(self) -> float:
        return self.high - self.low + 1

    def encode(self, value: int) -> float:
        return self.cells.encode(value)

    def decode(self, u: float) -> int:
        return min(max(round(self.cells.decode(u)), self.low), self.high)

    def level(self, index: int) -> float:
        """Return the code of the value `index` places above the lowest."""
        return self.encode(self.low + index)

    def holds(self, value: int) -> bool:
        return self.low <= value <= self.high

    def check(self, label: str, value: Any, strict: bool = True) -> int:
        if not _has_code(value, self.log) or value % 1 or (strict and not self.holds(value)):
            raise ValueError(
                f"{label} is {value!r}. Use a whole number from {self.low} to {self.high}."
            )
        return int(value)

    def to_data(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "log": self.log, "type": "int"}

    @property
    def cells(self) -> Interval:
        return Interval(self.low - 0.5, self.high + 0.5, self.log)


@dataclass(frozen=True)
class Steps:
    """`low`, and each whole number of steps above it up to `high`. Integers give integers."""

    low: float
    high: float
    step: float

    @property
    def size(self) -> float:
        return math.floor((self.high - self.low) / self.step + 1e-9) + 1

    def encode(self, value: float) -> float:
        return self.cells.encode(value)

    def decode(self, u: float) -> float:
        index = int(min(max(u * self.size, 0), self.size - 1))
        if isinstance(self.low, int) and isinstance(self.step, int):
            return self.low + index * self.step
        exact = Decimal(repr(self.low)) + index * Decimal(repr(self.step))  # 0.3, not 0.30…04
        return min(float(exact), self.high)

    def level(self, index: int) -> float:
        return (index + 0.5) / self.size

    def holds(self, value: float) -> bool:
        return abs(self.decode(self.encode(value)) - value) <= 1e-6 * self.step

    def check(self, label: str, value: Any, strict: bool = True) -> float:
        if not is_number(value) or (strict and not self.holds(value)):
            raise ValueError(
                f"{label} is {value!r}. Use a number from {self.low} to {self.high}, in steps of "
                f"{self.step}."
            )
        if self.holds(value):
            return self.decode(self.encode(value))
        return int(value) if isinstance(self.step, int) and not value % 1 else float(value)

    def to_data(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "step": self.step}

    @property
    def cells(self) -> Interval:
        return Interval(self.low - self.step / 2, self.low + (self.size - 0.5) * self.step)


@dataclass(frozen=True)
class Choices:
    """Listed values. They are unrelated, unless they have an order or each a row of descriptors."""

    values: tuple[Any, ...]
    ordered: bool = False
    descriptors: tuple[tuple[float | None, ...], ...] = ()

    @property
    def size(self) -> float:
        return len(self.values)

    def encode(self, value: Any) -> float:
        index = self.find(value)
        assert index is not None
        return self.level(index)

    def decode(self, u: float) -> Any:
        return copy.deepcopy(self.values[min(int(u * self.size), len(self.values) - 1)])

    def level(self, index: int) -> float:
        return (index + 0.5) / self.size

    def find(self, value: Any) -> int | None:
        """Return the position of `value`. Unlike `list.index`, this tells True from 1."""
        value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        try:
            return self._positions.get((isinstance(value, bool), value))
        except TypeError:  # a list or a dictionary
            return next((i for i, choice in enumerate(self.values) if choice == value), None)

    def holds(self, value: Any) -> bool:
        return self.find(value) is not None

    def check(self, label: str, value: Any, strict: bool = True) -> Any:
        index = self.find(value)
        if index is None:
            hint = suggestion(value, [choice for choice in self.values if isinstance(choice, str)])
            more = len(self.values) - _MOST_LISTED
            known = f"{list(self.values[:_MOST_LISTED])}{f' or {more:,} more' if more > 0 else ''}"
            raise ValueError(f"{label} is {value!r}. Use one of {known}.{hint}")
        return copy.deepcopy(self.values[index])

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"choices": list(self.values)}
        if self.ordered:
            data["ordered"] = True
        if self.descriptors:
            rows = zip(self.values, self.descriptors, strict=True)
            data["descriptors"] = {spelt(choice): list(row) for choice, row in rows}
        return data

    @cached_property
    def _positions(self) -> dict[tuple[bool, Any], int]:
        return {
            (isinstance(choice, bool), choice): index
            for index, choice in reversed(list(enumerate(self.values)))
            if not isinstance(choice, list | dict)
        }


Variable = Interval | Integers | Steps | Choices
