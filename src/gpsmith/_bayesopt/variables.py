"""The kinds of variable, each with a map between its values and the unit interval."""

import copy
import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from gpsmith._runtime.checks import suggestion


def is_number(value: Any) -> bool:
    """Say whether `value` is a finite real number, and not a truth value."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    try:
        return math.isfinite(value)
    except OverflowError:
        return False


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

    def check(self, label: str, value: Any) -> float:
        if not is_number(value) or not self.low <= value <= self.high:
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
        return self._cells.encode(value)

    def decode(self, u: float) -> int:
        return min(max(round(self._cells.decode(u)), self.low), self.high)

    def level(self, index: int) -> float:
        """Return the code of the value `index` places above the lowest."""
        return self.encode(self.low + index)

    def check(self, label: str, value: Any) -> int:
        if not is_number(value) or value != int(value) or not self.low <= value <= self.high:
            raise ValueError(
                f"{label} is {value!r}. Use a whole number from {self.low} to {self.high}."
            )
        return int(value)

    def to_data(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "log": self.log, "type": "int"}

    @property
    def _cells(self) -> Interval:
        return Interval(self.low - 0.5, self.high + 0.5, self.log)


@dataclass(frozen=True)
class Choices:
    """Values without an order. The model only asks whether two codes are equal."""

    values: tuple[Any, ...]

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
        for index, choice in enumerate(self.values):
            if isinstance(choice, bool) == isinstance(value, bool) and choice == value:
                return index
        return None

    def check(self, label: str, value: Any) -> Any:
        index = self.find(value)
        if index is None:
            hint = suggestion(value, [choice for choice in self.values if isinstance(choice, str)])
            raise ValueError(f"{label} is {value!r}. Use one of {list(self.values)}.{hint}")
        return copy.deepcopy(self.values[index])

    def to_data(self) -> dict[str, Any]:
        return {"choices": list(self.values)}


Variable = Interval | Integers | Choices
