"""Choose a series' parts one at a time by their evidence, then mix a few forms of the result.

The forms differ in what the rows can hardly tell: whether the trend goes on, and the warping.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from gpsmith._discovery.pilot import Assumptions, beats_counts, tails_pay
from gpsmith._discovery.structural import clues
from gpsmith._discovery.structural.fitting import Fitter, Form
from gpsmith._discovery.structural.lessons import Experience, Lessons
from gpsmith._discovery.structural.likelihoods import label, likelihoods_for
from gpsmith._discovery.structural.mixing import mix, on_columns
from gpsmith._discovery.structural.parts import STYLES, Catalogue, Known, Part
from gpsmith._discovery.structural.proposals import proposed_parts
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.student import Student
from gpsmith._gp.linalg import FitError
from gpsmith._model.model import Model
from gpsmith._model.training import Training

_MOST_SHIFTS, _MOST_PERIODS, _MOST_PROPOSALS = 8, 2, 2
_OPTIONS_SHARE = 0.6  # of the time and of the fits; the rest is for the other forms
_WHOLE_STEPS = 0.25  # of a cycle's drift over the span, within which a period is tried as whole


class _Care(NamedTuple):
    steps: int  # the most in a fit
    tolerance: float  # times √rows, as the likelihood's scatter is: a gain not worth another step
    caution: float  # in following clues


# A series that is taught starts near its parameters, and departs from the others only for cause.
_ALONE, _TAUGHT = _Care(30, 0.01, 1.0), _Care(4, 0.05, 1.6)


@dataclass(frozen=True)
class Limits:
    max_fits: float = math.inf
    deadline: float = math.inf  # on the clock of `time.time`
    report: Callable[[int, str], None] | None = None  # is told the number of fits, and the latest
    keeps_interrupted: bool = False  # Ctrl-C ends the search, with the best so far


class Found(NamedTuple):
    model: Model
    experience: Experience
    n_fits: int
    was_interrupted: bool


def search_parts(
    training: Training,
    known: Known,
    assumed: Assumptions,
    limits: Limits,
    lessons: Lessons | None = None,
) -> Found:
    """With `lessons`, only the parts and the forms that other series bore out are tried."""
    search, was_interrupted = _Search(training, known, assumed, limits, lessons), False
    try:
        search.open()
        search.extend()
        search.finish()
    except KeyboardInterrupt:
        if not search.forms or not limits.keeps_interrupted:
            raise
        was_interrupted = True
    model, finalists = mix(search.forms, search.believer)
    experience = Experience([part.name for part in search.parts], search.periods, finalists)
    return Found(model, experience, search.n_fits, was_interrupted)


class _Search:
    """`forms[0]` is the best so far, and the others have the same parts."""

    def __init__(
        self,
        training: Training,
        known: Known,
        assumed: Assumptions,
        limits: Limits,
        lessons: Lessons | None,
    ):
        if lessons:
            unused = set(known.calendar) - lessons.parts
            known = known._replace(calendar=[name for name in known.calendar if name not in unused])
            training = on_columns(training, {column.name for column in training.columns} - unused)
        self.catalogue = catalogue = Catalogue(training, known)
        self.limits, self.lessons, self.assumed = limits, lessons, assumed
        self.parts, self.care = catalogue.core(), _TAUGHT if lessons else _ALONE
        fitters = [Fitter(training, each) for each in likelihoods_for(training, assumed)]
        self.variants = [(style, fitter) for style in STYLES for fitter in fitters]
        if lessons:
            self.parts += [part for part in catalogue.options() if part.name in lessons.parts]
            self.parts += [
                catalogue.cycle(f"other cycle {i}", period * catalogue.unit)
                for i, period in enumerate(lessons.periods)
            ]
            ranks = {variant: i for i, variant in enumerate(lessons.variants)}
            self.variants.sort(key=lambda v: ranks.get((v[0], label(v[1].likelihood)), math.inf))
        self.forms: list[Form] = []
        self.believer: Form | None = None  # takes at its word a last row that `forms` doubt
        self.periods: list[float] = []  # that the search found
        self.n_fits, self.started = 0, time.time()

    def _may_fit(self, share: float = 1.0) -> bool:
        seconds = share * (self.limits.deadline - self.started)
        return self.n_fits < share * self.limits.max_fits and time.time() < self.started + seconds

    def _fit(self, style: str, fitter: Fitter, extra: Part | None = None) -> Form | None:
        """Start from the best form. With an `extra` part, give up unless that may beat it."""
        trend = self.catalogue.trend if fitter.likelihood.fits_noise else self.catalogue.rate
        parts = [*trend(style), *self.parts, *filter(None, [extra])]
        bar = self.forms[0].score if extra else -math.inf
        root = math.sqrt(len(self.catalogue.x))
        effort = Effort(self.care.steps, self.care.tolerance * root, bar, self.limits.deadline)
        self.n_fits += 1
        if self.limits.report:
            self.limits.report(self.n_fits, extra.name if extra else style)
        learnt = self.lessons.priors.get(style, {}) if self.lessons else {}
        with suppress(FitError):
            return fitter.fit(style, parts, effort, self.forms[0] if self.forms else None, learnt)
        return None

    def open(self) -> None:
        """Fit the parts that are taken for granted under each likelihood, and keep one kind."""
        firsts = [v for v in self.variants if v[0] == self.variants[0][0]]
        counts = [v for v in firsts if not v[1].likelihood.fits_noise]
        if self.lessons:
            firsts, counts = firsts[:1], []
        for variant in (v for v in firsts if v not in counts):
            if (not self.forms or self._may_fit(_OPTIONS_SHARE / 2)) and (
                form := self._fit(*variant)
            ):
                self.forms = sorted([*self.forms, form], key=lambda form: -form.score)
        counted = self._fit(*counts[0]) if counts and (self._may_fit() or not self.forms) else None
        if counted and not (self.forms and beats_counts(self.forms[0].pilot, counted.pilot)):
            self.forms = [counted]
        if not self.forms:
            raise FitError("No model could be fitted to these values. Check them for mistakes.")
        kind = type(self.forms[0].fitter.likelihood)
        self.variants = [v for v in self.variants if type(v[1].likelihood) is kind]

    def _try(self, part: Part) -> bool:
        best = self.forms[0]
        form = self._fit(best.style, best.fitter, part) if self._may_fit(_OPTIONS_SHARE) else None
        if form is None or form.score <= best.score:
            return False
        self.forms, self.parts = [form], [*self.parts, part]
        return True

    def extend(self) -> None:
        catalogue = self.catalogue
        seeks_periods = catalogue.known.seeks_periods and not self.lessons
        if seeks_periods and not catalogue.periods:
            self._seek_periods()
        for part in () if self.lessons else catalogue.options():
            self._try(part)
        for number in range(_MOST_SHIFTS):
            place = clues.jump(self.forms[0], self.care.caution)
            if place is None or not self._try(catalogue.shift(number, place)):
                break
        if seeks_periods and catalogue.periods:
            self._seek_periods()
        if seeks_periods and self._may_fit(_OPTIONS_SHARE):
            self._ask_generator()
        if self.assumed.likelihood == "auto" and self._may_fit():
            self._doubt_far_rows()

    def _ask_generator(self) -> None:
        """Its terms have no prior that suits forecasting, so they must also forecast better."""
        for part in islice(proposed_parts(self.forms[0]), _MOST_PROPOSALS):
            forms, parts = self.forms, self.parts
            if self._try(part) and self.forms[0].rolled.error >= forms[0].rolled.error:
                self.forms, self.parts = forms, parts

    def _seek_periods(self) -> None:
        catalogue = self.catalogue
        for number in range(_MOST_PERIODS):
            name = f"other cycle {number}"
            for period in clues.other_periods(self.forms[0], catalogue)[:2]:
                whole = round(period / catalogue.step) * catalogue.step
                is_whole = abs(whole / period - 1) * catalogue.span / period < _WHOLE_STEPS
                # Where the calendar has no say, as with row numbers, most cycles are whole steps.
                if is_whole and not catalogue.periods and whole <= catalogue.span / 3:
                    period, part = whole, catalogue.cycle(name, whole)._replace(price=3.0)
                else:
                    part = catalogue.free_cycle(name, period)
                if self._try(part):
                    self.periods.append(period / catalogue.unit)
                    is_first = not (catalogue.periods or number)
                    for shape in catalogue.shapes(name, period, is_first=is_first):
                        self._try(shape)
                    break
            else:
                return

    def _doubt_far_rows(self) -> None:
        """Leave out rows that lie far off, if the latest rows are then forecast better.

        No later row can say whether the last one is an outlier, so that takes heavy tails,
        beside the chance that it is the start of a change.
        """
        best = self.forms[0]
        rows, is_last_far = clues.far_rows(best, self.care.caution)
        training, likelihood = best.fitter.training, best.fitter.likelihood
        if is_last_far and best.is_whole:
            form = self._fit(best.style, Fitter(training, Student(likelihood.warping)))
            if form and tails_pay(form.pilot, best.pilot):
                self.forms, self.variants = [form], [(style, form.fitter) for style in STYLES]
                self.believer = best
                return
        if len(rows):
            training = replace(training, outliers=tuple(rows.tolist()))
            form = self._fit(best.style, Fitter(training, likelihood))
            if form and form.rolled.error < best.rolled.error:
                fitters = {f: Fitter(training, f.likelihood) for _, f in self.variants}
                self.forms, self.variants = [form], [(s, fitters[f]) for s, f in self.variants]

    def finish(self) -> None:
        done = {(form.style, label(form.fitter.likelihood)) for form in self.forms}
        variants = self.variants
        if self.lessons:  # each style that counts, under its best likelihood
            variants = [v for v in dict(variants[::-1]).items() if v[0] in self.lessons.styles]
        for style, fitter in variants:
            if (style, label(fitter.likelihood)) not in done and self._may_fit():
                self.forms += filter(None, [self._fit(style, fitter)])
