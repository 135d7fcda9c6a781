"""Places, lengths and rates along one input column, in its own units and with dates as dates."""

import re

import numpy as np

from gpsmith._data.calendar.frequency import DAYS
from gpsmith._data.columns import Column
from gpsmith._data.dataset import Dataset
from gpsmith._explain.words import number, position
from gpsmith._runtime.arrays import Floats

_CALENDAR = "year", "month", "week", "day"
_TIME_NAME = re.compile(r"(decimal[ _]?)?(time|date|year|yr)", re.IGNORECASE)
_YEARS = 1000, 2300


class Scale:
    """Takes standardised values of the input at `index`.

    A column of numbers counts time if it is named after a unit, such as "days", or if it is named
    "time" or "date" and all its values could be calendar years.
    """

    def __init__(self, dataset: Dataset, index: int = 0):
        self.column: Column = dataset.inputs[index]
        self.name, self._is_series = self.column.name, dataset.schema.time == index
        of = self.column.blank_of  # in a sentence, a column "is blank"
        self.subject = self.name if of is None else dataset.columns[of].name
        self.is_category = self.column.kind == "category"
        values = np.unique(dataset.observed.X[:, index])
        self.low, self.high = float(values[0]), float(values[-1])
        self.span = self.high - self.low
        self.gap = float(np.median(np.diff(values))) if len(values) > 1 else 0.0
        self.holds_years = bool(
            self.column.kind == "number"
            and _TIME_NAME.fullmatch(self.name)
            and _YEARS[0] <= self.value(self.low) <= self.value(self.high) <= _YEARS[1]
        )
        self._unit = "year" if self.holds_years else self.name.lower().removesuffix("s")
        self.days = 1.0 if self.column.kind == "date" else DAYS.get(self._unit)

    def assumption(self) -> list[str]:
        guessed = self.holds_years and self.name.lower() != "year"
        return [f"Column {self.name!r} is read as calendar years."] if guessed else []

    def value(self, x: float) -> float:
        return float(self.column.restore(x))

    def values(self, x: Floats) -> np.ndarray:
        """Return numbers, levels, or dates in the column's own time zone."""
        values = self.column.decode(self.column.restore(x))
        return (values.dt.tz_localize(None) if self.column.kind == "date" else values).to_numpy()

    def point(self, x: float) -> str:
        if self.is_category:
            return self.column.levels[int(x)] if x >= 0 else "missing"
        gap = self.gap * self.column.scale
        if self.column.kind == "date":
            return self.date(self.values(np.array([x]))[0])
        reach = self.span * self.column.unit
        if self.column.knee:  # values near the anchor need more digits
            reach = self.span * (self.value(x + 1e-3) - self.value(x)) / 1e-3
        text = position(self.value(x), min(reach, 100 * gap) if self._is_series else reach)
        return text.replace(",", "") if self.holds_years else text

    def labels(self, x: Floats) -> list[str]:
        return [self.point(each) for each in x]

    def date(self, moment: np.datetime64) -> str:
        gap = self.gap * self.column.scale
        unit = "Y" if gap > 360 else "M" if gap > 27 else "D" if gap > 0.9 else "m"
        return str(moment.astype(f"M8[{unit if gap > 6e-4 else 'ms'}]")).replace("T", " ")

    def place(self, x: float) -> str:
        is_dated = self.column.kind == "date" or self.holds_years
        return self.point(x) if is_dated else f"{self.name} = {self.point(x)}"

    def length(self, x: float, digits: int = 3) -> str:
        size = x * self.column.scale
        if self.days is None:
            text = number(size, digits)
            return f"{text} unit{'s' * (text != '1')} of {self.name}"
        days = size * self.days
        unit = self._calendar_unit(x) or next(
            (u for u, one in DAYS.items() if days >= 2 * one and u != "week"), "second"
        )
        text = number(days / DAYS[unit], digits)
        return f"{text} {unit}{'s' * (text != '1')}"

    def every(self, period: float, digits: int = 3, *, roughly: bool = False) -> str:
        length = self.length(period, digits).removeprefix("1 ")
        return f"{'about ' * roughly}every {length}"

    def step(self) -> tuple[float, str]:
        """Return the length that rates refer to, and its name."""
        if self.days is None:
            return 1 / self.column.scale, f"per unit of {self.name}"
        days = self.span * self.column.scale * self.days
        unit = next((u for u, one in DAYS.items() if days >= 3 * one), "second")
        return DAYS[unit] / self.days / self.column.scale, f"per {unit}"

    def _calendar_unit(self, x: float) -> str:
        days = x * self.column.scale * (self.days or 0.0)
        return next((u for u in _CALENDAR if abs(days / DAYS[u] - 1) < 0.015), "")
