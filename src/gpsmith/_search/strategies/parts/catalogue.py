"""The parts that a series may have, and their priors.

Under weak priors the evidence prefers a level that soon returns to its old mean. These priors say
that levels wander and cycles last.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpsmith._data.calendar.frequency import DAYS
from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._kernels.expression import Factor, term_order
from gpsmith._model.spec import Learnt, Normal, Part, Spec

STYLES = ("drift", "damped")  # a trend that goes on, and one that fades
FOUND_CYCLE = "other cycle"  # with a number, the name of one that the calendar did not give
SHIFT, EPISODE, TURN = "shift", "episode", "turn"
BY_HOUR = ", by hour"  # after a column's name
MOST_SHIFTS = 8

# For each kind of part: the prior of its log variance on the standardised target, and minus the log
# prior odds of having it. They were set on the tuning series of `benchmarks.prediction`.
_PRIORS = {
    "level": (Normal(0.5, 2.2), 1.0),
    "trend": (Normal(-1.0, 1.5), 1.0),
    "slope": (Normal(1.0, 1.5), 1.0),
    "slow variation": (Normal(-2.0, 2.0), 1.0),
    "rate": (Normal(0.0, 1.5), 1.0),
    "quick variation": (Normal(-2.5, 2.0), 0.5),
    "plateau": (Normal(2.0, 2.0), 3.0),
    "shift": (Normal(-1.0, 2.0), 3.0),  # and the log of the number of places
    EPISODE: (Normal(-1.0, 2.0), 3.0),
    TURN: (Normal(2.0, 2.0), 3.0),
    "cycle": (Normal(-2.0, 2.0), 1.0),
    "cycle near a peak": (Normal(-2.0, 2.0), 2.0),
    "cycle of whole steps": (Normal(-2.0, 2.0), 3.0),
    "spells": (Normal(-3.0, 2.0), 1.0),
    "faint cycle": (Normal(-4.0, 2.0), 1.0),
    "effect": (Normal(-2.5, 2.0), 1.0),
    "calendar effect": (Normal(-4.0, 2.0), 3.0),
    "delay": (Normal(-2.5, 2.0), 3.0),
    "curve": (Normal(-2.0, 2.0), 1.0),
    "product": (Normal(-4.0, 2.0), 3.0),
}
_TRENDS = ("level", "trend", "slope", "slow variation", "rate")

_LONG = 200  # rows, from which both slow and quick variation can be told from the level's
_FINE = 40  # rows in a cycle, from which its detail and its outline are different things
_MOST_COVARIATES = 8  # that get curves of their own


class Knowledge(NamedTuple):
    """What is known of a series beforehand. Periods are in the time's unit, the shortest first."""

    periods: Mapping[str, float] = {}
    seeks_periods: bool = True
    days: float | None = None  # in a unit of the time column
    special_days: Sequence[str] = ()  # columns whose effect is taken for granted
    calendar: Sequence[str] = ()  # columns whose effect needs evidence
    delayed: Sequence[str] = ()  # likewise; they hold covariates as they were some steps earlier
    seeks_episodes: bool = False


def _part(kind: str, factors: Sequence[Factor], name: str = "", /, **priors: Normal) -> Part:
    variance, penalty = _PRIORS[kind]
    term, pairs = sorted(factors, key=Factor.order), {"variance": variance, **priors}.items()
    return Part(name or kind, tuple(term), tuple(pairs), penalty)  # type: ignore[arg-type]


def _length(length: float, spread: float = 0.0) -> Normal:
    return Normal(math.log(length), spread, -14.0, 9.0)


def _roughness(centre: float) -> Normal:
    return Normal(centre, 1.0, -5.0, 3.0)


def _in_order(parts: Iterable[Part]) -> tuple[Part, ...]:
    return tuple(sorted(parts, key=lambda part: term_order(part.term)))


def with_part(spec: Spec, part: Part) -> Spec:
    return replace(spec, parts=_in_order([*spec.parts, part]))


@dataclass(frozen=True)
class Catalogue:
    """The parts that suit one series. Lengths are in standardised time."""

    dataset: Dataset
    known: Knowledge
    learnt: Mapping[str, Learnt]  # by style

    @cached_property
    def x(self) -> np.ndarray:
        return self.dataset.observed.X[:, self.dataset.schema.time]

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
        return 1 / (self.dataset.inputs[self.dataset.schema.time or 0].scale or 1.0)

    @cached_property
    def periods(self) -> dict[str, float]:
        """The known periods that the rows show more than once. A user's own always count."""
        repeats = 1.5 if self.known.seeks_periods else 0.0
        periods = {name: period * self.unit for name, period in self.known.periods.items()}
        return {name: period for name, period in periods.items() if repeats * period < self.span}

    def on_time(self, *names: str) -> list[Factor]:
        schema = self.dataset.schema
        columns = () if schema.is_curve else (schema.inputs[schema.time or 0].name,)
        return [Factor(name, columns) for name in names]

    def spec(
        self,
        style: str,
        likelihood: Likelihood,
        parts: Iterable[Part],
        outliers: Iterable[int] = (),
    ) -> Spec:
        """Return the parts with a trend of this style, in place of any that they have."""
        trend = self._trend(style) if likelihood.fits_noise else self._rate(style)
        parts = _in_order([*trend, *(part for part in parts if part.name not in _TRENDS)])
        return Spec(parts, likelihood, style, tuple(outliers), self.learnt.get(style, {}))

    def _trend(self, style: str) -> list[Part]:
        """A level that wanders, which is a MAT12 much longer than the rows, and its slope."""
        span, is_long = self.span, len(self.x) >= _LONG
        parts = [_part("level", self.on_time("MAT12"), lengthscale=_length(10 * span))]
        if style == "drift":
            parts.append(_part("trend", self.on_time("LIN")))
        else:
            parts.append(_part("slope", self.on_time("MAT32"), lengthscale=_length(2 * span, 0.7)))
        if style == "drift" or is_long:
            length = _length(span / 8, 1.5) if is_long else _length(span / 4, 1.0)
            parts.append(_part("slow variation", self.on_time("MAT32"), lengthscale=length))
        return parts

    def _rate(self, style: str) -> list[Part]:
        """The trend of counts' logarithm. If it wandered freely, their mean would soar."""
        factors = self.on_time("MAT12" if style == "drift" else "MAT32")
        return [_part("rate", factors, lengthscale=_length(1.5 * self.span, 1.0))]

    def core(self) -> list[Part]:
        """Return the parts beside the trend that every candidate has."""
        parts = [self.cycle(name, period) for name, period in self.periods.items()]
        if len(self.x) >= _LONG:
            parts.append(self._quick())
        columns = [*self._covariates, *self.known.special_days]
        return parts + [self._effect("effect", column) for column in columns]

    def options(self) -> Iterator[Part]:
        """Yield the parts that need evidence, the likeliest first."""
        for name, period in self.known.periods.items():
            if name not in self.periods and period * self.unit < self.span:
                yield self.cycle(name, period * self.unit)
        if len(self.x) < _LONG:
            yield self._quick()
        for column in self.known.calendar:
            yield self._effect("calendar effect", column)
        numeric = [column for column in self._numbers if self._n_values(column) > 2]
        for column in numeric:
            bend = Normal(0.7, 0.7, -0.7, 4.0)
            yield _part("curve", [Factor("SE", (column,))], f"curve in {column}", lengthscale=bend)
        for rank, (name, period) in enumerate(self.periods.items()):
            yield from self.shapes(name, period, is_first=not rank)
        if self.known.days and self.known.seeks_periods and 0.9 < self._days(self.step) < 8:
            month = DAYS["month"] / self.known.days * self.unit
            if self.span > 6 * month:
                yield self.cycle("month", month, "faint cycle")
        for pair in list(combinations(numeric, 2))[: 2 * _MOST_COVARIATES]:
            yield _part("product", [Factor("LIN", (c,)) for c in pair], " times ".join(pair))
        place = Normal(self.x[0], self.span / 2, self.x[0] - self.span, self.x[-1])
        width = Normal(math.log(self.span / 5), 0.7, math.log(self.span / 20), 3.0)
        yield _part("plateau", self.on_time("BEFORE"), place=place, width=width)

    def shapes(self, name: str, period: float, *, is_first: bool) -> Iterator[Part]:
        """Yield ways in which a cycle may be richer."""
        is_fine = period > _FINE * self.step
        if (is_first or name == "day") and self.span > 8 * period:
            # The evidence is about the next row. Among fine rows it would shorten a spell until
            # it only smooths them, and tells nothing of the next cycle. So the length is held.
            spell = _length(2 * period, 0.0 if is_fine else 1.0)
            yield self.cycle(f"spells of the {name}", period, "spells", lengthscale=spell)
        for column in self.known.special_days if name == "day" else ():
            if column not in self.dataset.schema.categorical:
                yield self._by_hour(column, period)
        if is_fine and not (name == "year" and self._days(self.step) < 1):
            sharp = _roughness(math.log(4 * self.step / period))  # neighbours hardly correlate
            if name == "year" and self._days(self.step) < 2:
                period *= 52 * DAYS["week"] / DAYS["year"]  # the same weekday
            yield self.cycle(f"detail of the {name}", period, "faint cycle", roughness=sharp)

    def slopes_by_hour(self) -> list[Part]:
        """Return a slope in each covariate that follows the time of day."""
        day = self.periods.get("day")
        return [self._by_hour(column, day) for column in self._numbers] if day else []

    def cycle(self, name: str, length: float, kind: str = "cycle", /, **priors: Normal) -> Part:
        """Return a cycle whose shape drifts slowly, or spells in which it departs from that."""
        factors = self.on_time("PER", "MAT32" if kind == "spells" else "MAT12")
        usual = {
            "roughness": _roughness(-0.3),
            "period": _length(length),
            "lengthscale": _length(5 * self.span, 1.5),
        }
        return _part(kind, factors, name, **usual | priors)

    def cycle_near(self, name: str, period: float) -> Part:
        """Return a cycle whose period is fitted, from a peak of the spectrum."""
        bounds = math.log(2 * self.finest), math.log(self.span / 1.5)
        return self.cycle(
            name,
            period,
            "cycle near a peak",
            roughness=_roughness(0.3),
            period=Normal(math.log(period), 1.0, *bounds),
            lengthscale=_length(2 * self.span, 1.5),
        )

    def shift(self, number: int, place: float) -> Part:
        """Return a jump in the level, which was picked from all the gaps between rows."""
        factors = [self.on_time("AFTER")[0]._replace(step=number + 1)]
        where = {"place": Normal(place), "width": _length(self.step / 30)}
        part = _part("shift", factors, f"{SHIFT} {number}", **where)
        return part._replace(penalty=part.penalty + math.log(len(self.x)))

    def delay(self, column: str) -> Part:
        return self._effect("delay", column)

    def episode(self, onset: float, *, is_sudden: bool) -> Part:
        """Return a shock that fades. Unless the rows say more, it lasts about as long again."""
        age = self.x[-1] - onset + self.step
        rise = {"place": Normal(onset), "width": _length(self.step / 30)}
        if not is_sudden:
            place = Normal(onset + age / 4, age / 4, onset - age, onset + age)
            rise = {"place": place, "width": _length(age / 8, 1.0)}
        fall = {
            "place": Normal(onset + 2 * age, age / 2, onset, onset + 4 * age),
            "width": Normal(math.log(age / 3), 0.5, math.log(age / 8), math.log(age)),
        }
        before, after = self.on_time("BEFORE", "AFTER")
        factors = [before._replace(step=MOST_SHIFTS + 2), after._replace(step=MOST_SHIFTS + 3)]
        return _part(EPISODE, factors, **fall)._replace(of_last=tuple(rise.items()))  # type: ignore[arg-type]

    def turn(self, onset: float) -> Part:
        """Return a rise or fall that is under way: half an S-shaped curve, of uncertain size."""
        last, age = self.x[-1], self.x[-1] - onset + self.step
        place = Normal(last, age / 2, last - age / 4, last + age)
        width = Normal(math.log(age / 2), 0.7, math.log(2 * self.step), math.log(4 * age))
        size, after = self.on_time("MAT32", "AFTER")
        factors = [size, after._replace(step=MOST_SHIFTS + 4)]
        return _part(TURN, factors, place=place, width=width, lengthscale=_length(2 * age))

    def _by_hour(self, column: str, day: float) -> Part:
        factors = [*self.on_time("PER"), Factor("LIN", (column,))]
        shape = {"roughness": _roughness(0.0), "period": _length(day)}
        return _part("faint cycle", factors, column + BY_HOUR, **shape)

    def _quick(self) -> Part:
        length = _length(4 * self.step, 1.2)
        return _part("quick variation", self.on_time("MAT12"), lengthscale=length)

    def _effect(self, kind: str, column: str) -> Part:
        """A slope; or an effect for each label, from one prior, so that a rare one is shrunk."""
        name = f"{column} " if column in _PRIORS else column  # a user's column may have any name
        if column in self.dataset.schema.categorical:
            return _part(kind, [Factor("CAT", (column,))], name, closeness=Normal(math.log(0.1)))
        return _part(kind, [Factor("LIN", (column,))], name)

    @cached_property
    def _covariates(self) -> list[str]:
        given = {*self.known.special_days, *self.known.calendar, *self.known.delayed}
        return [c.name for c in self.dataset.inputs if c.role == "input" and c.name not in given]

    @cached_property
    def _numbers(self) -> list[str]:
        labels = self.dataset.schema.categorical
        return [column for column in self._covariates if column not in labels][:_MOST_COVARIATES]

    def _n_values(self, name: str) -> int:
        place = [column.name for column in self.dataset.inputs].index(name)
        return len(np.unique(self.dataset.observed.X[:, place]))

    def _days(self, length: float) -> float:
        return round(length / self.unit * (self.known.days or 1.0), 6)
