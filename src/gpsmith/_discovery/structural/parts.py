"""The parts that a series may have, and what is believed of each before the data.

The free search's priors are vague, and then the evidence prefers a level that soon returns to its
old mean. These say that levels wander and cycles last. Variances are logarithms, on the
standardised target. They were set on the tuning series of `benchmarks.prediction.forecast_sets`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpsmith._kernels.base import Role
from gpsmith._kernels.expression import Factor, Term
from gpsmith._model.training import Training

STYLES = ("drift", "damped")  # a trend that goes on, and one that fades

_LONG = 200  # rows, from which both slow and quick variation can be told from the level's
_FINE = 40  # rows in a cycle, from which its detail and its outline are different things
_MOST_COVARIATES = 8  # that get curves of their own
_MONTH, _WEEK, _YEAR = 365.2425 / 12, 7.0, 365.2425  # days


class PartPrior(NamedTuple):
    """A normal prior within bounds. Without a spread, the parameter is fixed."""

    centre: float
    spread: float = 0.0
    lower: float = -23.0
    upper: float = 9.0


class Part(NamedTuple):
    name: str
    term: Term
    beliefs: Mapping[Role, PartPrior]  # a role that is not here is fixed at 0
    price: float = 1.0  # minus the log prior odds of having it


class Known(NamedTuple):
    """What the caller knows. Periods are in the unit of the time column, the shortest first."""

    periods: Mapping[str, float] = {}
    seeks_periods: bool = True
    days: float | None = None  # in a unit of the time column
    special_days: Sequence[str] = ()  # columns whose effect is taken for granted
    calendar: Sequence[str] = ()  # columns whose effect needs evidence


def _part(
    name: str, factors: Sequence[Factor], price: float = 1.0, /, **beliefs: PartPrior
) -> Part:
    return Part(name, tuple(sorted(factors, key=Factor.order)), beliefs, price)  # type: ignore[arg-type]


def _length(length: float, spread: float = 0.0) -> PartPrior:
    return PartPrior(math.log(length), spread, -14.0, 9.0)


def _roughness(centre: float) -> PartPrior:
    return PartPrior(centre, 1.0, -5.0, 3.0)


@dataclass(frozen=True)
class Catalogue:
    """The parts that suit one series. Lengths are in standardised time."""

    training: Training
    known: Known

    @cached_property
    def x(self) -> np.ndarray:
        return self.training.observed.X[:, self.training.schema.time]

    @cached_property
    def step(self) -> float:
        gaps = np.diff(np.unique(self.x))
        return float(np.sort(gaps)[len(gaps) // 2]) if len(gaps) else 1.0

    @cached_property
    def finest(self) -> float:
        """A short gap. Uneven times show cycles that are quicker than their usual gap."""
        gaps = np.diff(np.unique(self.x))
        return max(float(np.sort(gaps)[len(gaps) // 10]), self.step / 8) if len(gaps) else 1.0

    @cached_property
    def span(self) -> float:
        return float(self.x[-1] - self.x[0]) + self.step

    @cached_property
    def unit(self) -> float:
        """A unit of the time column, in standardised time."""
        return 1 / (self.training.inputs[self.training.schema.time or 0].scale or 1.0)

    @cached_property
    def periods(self) -> dict[str, float]:
        """The known periods that the rows show more than once. A user's own always count."""
        repeats = 1.5 if self.known.seeks_periods else 0.0
        periods = {name: period * self.unit for name, period in self.known.periods.items()}
        return {name: period for name, period in periods.items() if repeats * period < self.span}

    def on_time(self, *names: str) -> list[Factor]:
        schema = self.training.schema
        columns = () if schema.is_curve else (schema.inputs[schema.time or 0].name,)
        return [Factor(name, columns) for name in names]

    def trend(self, style: str) -> list[Part]:
        """A level that wanders, which is a MAT12 much longer than the rows, and its slope."""
        span, is_long = self.span, len(self.x) >= _LONG
        wandering = {"variance": PartPrior(0.5, 2.2), "lengthscale": _length(10 * span)}
        parts = [_part("level", self.on_time("MAT12"), **wandering)]
        if style == "drift":
            parts.append(_part("trend", self.on_time("LIN"), variance=PartPrior(-1.0, 1.5)))
        else:
            slope = {"variance": PartPrior(1.0, 1.5), "lengthscale": _length(2 * span, 0.7)}
            parts.append(_part("slope", self.on_time("MAT32"), **slope))
        if style == "drift" or is_long:
            length = _length(span / 8, 1.5) if is_long else _length(span / 4, 1.0)
            slow = {"variance": PartPrior(-2.0, 2.0), "lengthscale": length}
            parts.append(_part("slow variation", self.on_time("MAT32"), **slow))
        return parts

    def rate(self, style: str) -> list[Part]:
        """The trend of counts' logarithm. If it wandered freely, their mean would soar."""
        rate = {"variance": PartPrior(0.0, 1.5), "lengthscale": _length(1.5 * self.span, 1.0)}
        return [_part("rate", self.on_time("MAT12" if style == "drift" else "MAT32"), **rate)]

    def core(self) -> list[Part]:
        """The parts beside the trend that every candidate has."""
        parts = [self.cycle(name, period) for name, period in self.periods.items()]
        parts += [self._quick()] if len(self.x) >= _LONG else []
        for column in self._covariates:
            parts.append(self._effect(column, -2.5))
        return parts + [self._effect(column, -2.5) for column in self.known.special_days]

    def options(self) -> Iterator[Part]:
        """Yield the parts that need evidence, the likeliest first."""
        for name, period in self.known.periods.items():
            if name not in self.periods and period * self.unit < self.span:
                yield self.cycle(name, period * self.unit)
        if len(self.x) < _LONG:
            yield self._quick()
        for column in self.known.calendar:
            yield self._effect(column, -4.0)._replace(price=3.0)
        numeric = [c for c in self._covariates if self._n_values(c) > 2][:_MOST_COVARIATES]
        numeric = [c for c in numeric if c not in self.training.schema.categorical]
        bend = {"variance": PartPrior(-2.0, 2.0), "lengthscale": PartPrior(0.7, 0.7, -0.7, 4.0)}
        for column in numeric:
            yield _part(f"curve in {column}", [Factor("SE", (column,))], **bend)
        for rank, (name, period) in enumerate(self.periods.items()):
            yield from self.shapes(name, period, is_first=not rank)
        if self.known.days and self.known.seeks_periods and 0.9 < self._days(self.step) < 8:
            month = _MONTH / self.known.days * self.unit
            if self.span > 6 * month:
                yield self.cycle("month", month, -4.0)
        for pair in list(combinations(numeric, 2))[: 2 * _MOST_COVARIATES]:
            factors = [Factor("LIN", (column,)) for column in pair]
            yield _part(" times ".join(pair), factors, 3.0, variance=PartPrior(-4.0, 2.0))
        level = {"place": PartPrior(self.x[0], self.span / 2, self.x[0] - self.span, self.x[-1])}
        level["width"] = PartPrior(math.log(self.span / 5), 0.7, math.log(self.span / 20), 3.0)
        yield _part("plateau", self.on_time("BEFORE"), 3.0, variance=PartPrior(2.0, 2.0), **level)

    def shapes(self, name: str, period: float, *, is_first: bool) -> Iterator[Part]:
        """Yield ways in which a cycle may be richer."""
        is_fine = period > _FINE * self.step
        if (is_first or name == "day") and self.span > 8 * period:
            # The evidence is about the next row. Among fine rows it would shorten a spell until
            # it only smooths them, and tells nothing of the next cycle. So the length is held.
            spell = _length(2 * period, 0.0 if is_fine else 1.0)
            yield self.cycle(f"spells of the {name}", period, -3.0, spell=spell)
        for column in self.known.special_days if name == "day" else ():
            if column not in self.training.schema.categorical:
                factors = [*self.on_time("PER"), Factor("LIN", (column,))]
                shape = {"roughness": _roughness(0.0), "period": _length(period)}
                yield _part(f"{column}, by hour", factors, variance=PartPrior(-4.0, 2.0), **shape)
        if is_fine and not (name == "year" and self._days(self.step) < 1):
            sharp = math.log(4 * self.step / period)  # neighbouring rows hardly correlate
            if name == "year" and self._days(self.step) < 2:
                period *= 52 * _WEEK / _YEAR  # the same weekday
            yield self.cycle(f"detail of the {name}", period, -4.0, roughness=sharp)

    def cycle(
        self,
        name: str,
        period: float,
        variance: float = -2.0,
        roughness: float = -0.3,
        spell: PartPrior | None = None,
    ) -> Part:
        """A cycle whose shape drifts slowly, or a departure from it that lasts a `spell`."""
        return _part(
            name,
            self.on_time("PER", "MAT32" if spell else "MAT12"),
            variance=PartPrior(variance, 2.0),
            roughness=_roughness(roughness),
            period=_length(period),
            lengthscale=spell or _length(5 * self.span, 1.5),
        )

    def free_cycle(self, name: str, period: float) -> Part:
        """A cycle of about this period. The price is that of picking a peak from the spectrum."""
        part, shortest = self.cycle(name, period, roughness=0.3), math.log(2 * self.finest)
        beliefs = dict(part.beliefs)
        beliefs["period"] = PartPrior(math.log(period), 1.0, shortest, math.log(self.span / 1.5))
        beliefs["lengthscale"] = _length(2 * self.span, 1.5)
        return part._replace(beliefs=beliefs, price=2.0)

    def shift(self, number: int, place: float) -> Part:
        """A jump in the level, picked from all the gaps between rows."""
        factor = self.on_time("AFTER")[0]._replace(step=number + 1)
        where = {"place": PartPrior(place), "width": _length(self.step / 30)}
        price = 3.0 + math.log(len(self.x))
        return _part(f"shift {number}", [factor], price, variance=PartPrior(-1.0, 2.0), **where)

    def _quick(self) -> Part:
        quick = {"variance": PartPrior(-2.5, 2.0), "lengthscale": _length(4 * self.step, 1.2)}
        return _part("quick variation", self.on_time("MAT12"), 0.5, **quick)

    def _effect(self, column: str, variance: float) -> Part:
        """A slope; or an effect for each label, from one prior, so that a rare one is shrunk."""
        size = PartPrior(variance, 2.0)
        if column in self.training.schema.categorical:
            unrelated = PartPrior(math.log(0.1))
            return _part(column, [Factor("CAT", (column,))], variance=size, closeness=unrelated)
        return _part(column, [Factor("LIN", (column,))], variance=size)

    @cached_property
    def _covariates(self) -> list[str]:
        given = {*self.known.special_days, *self.known.calendar}
        return [c.name for c in self.training.inputs if c.role != "time" and c.name not in given]

    def _n_values(self, name: str) -> int:
        place = [column.name for column in self.training.inputs].index(name)
        return len(np.unique(self.training.observed.X[:, place]))

    def _days(self, length: float) -> float:
        return round(length / self.unit * (self.known.days or 1.0), 6)
