"""Forward selection: add one part at a time, and keep it if the score rises."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from gpsmith._model.gp import GP
from gpsmith._model.spec import Part, Spec
from gpsmith._search.strategies.parts.catalogue import (
    FOUND_CYCLE,
    MOST_SHIFTS,
    Catalogue,
    with_part,
)
from gpsmith._search.strategies.parts.diagnostics import find_delay, find_jump, find_other_periods
from gpsmith._search.strategies.parts.scorer import PartsScorer
from gpsmith._search.trials import Context, Proposal

_MOST_PERIODS = 2
_WHOLE_STEPS = 0.25  # of a cycle's drift over the span, within which a period is tried as whole


@dataclass
class ForwardSelection:
    """A strategy. Unless it `explores`, the parts are settled, and it looks for jumps alone."""

    catalogue: Catalogue
    scorer: PartsScorer
    best: Spec
    explores: bool
    caution: float  # in following diagnostics

    def __call__(self, context: Context) -> Iterator[list[Proposal]]:
        catalogue = self.catalogue
        seeks_periods = self.explores and catalogue.known.seeks_periods
        yield [Proposal(self.best)]
        if context.seen[self.best].failed:
            return
        if seeks_periods and not catalogue.periods:
            yield from self._add_cycles(context)
        waiting = set(catalogue.known.delayed if self.explores else ())
        while (name := find_delay(self._member, waiting)) is not None:
            waiting.remove(name)
            if not (yield from self._add(catalogue.delay(name), context)):
                break
        for part in catalogue.options() if self.explores else ():
            yield from self._add(part, context)
        for number in range(MOST_SHIFTS):
            place = find_jump(self._member, self.caution)
            if place is None or not (yield from self._add(catalogue.shift(number, place), context)):
                break
        if seeks_periods and catalogue.periods:
            yield from self._add_cycles(context)
        # These come last, since each makes every later fit on a lattice much slower.
        for part in catalogue.slopes_by_hour() if self.explores else ():
            yield from self._add(part, context)

    @property
    def _member(self) -> GP:
        return self.scorer.members[self.best]

    def _add(self, part: Part, context: Context) -> Generator[list[Proposal], None, bool]:
        """Propose the part, and return whether it is kept."""
        spec = with_part(self.best, part)
        yield [Proposal(spec, self.best, may_stop=True, iteration=len(context.seen))]
        if is_kept := context.seen[spec].score > context.seen[self.best].score:
            self.best = spec
        return is_kept

    def _add_cycles(self, context: Context) -> Iterator[list[Proposal]]:
        catalogue = self.catalogue
        for number in range(_MOST_PERIODS):
            name = f"{FOUND_CYCLE} {number}"
            for period in find_other_periods(self._member, catalogue)[:2]:
                whole = round(period / catalogue.step) * catalogue.step
                is_whole = abs(whole / period - 1) * catalogue.span / period < _WHOLE_STEPS
                # Where the calendar has no say, as with row numbers, most cycles are whole steps.
                if is_whole and not catalogue.periods and whole <= catalogue.span / 3:
                    period, part = whole, catalogue.cycle(name, whole, "cycle of whole steps")
                else:
                    part = catalogue.cycle_near(name, period)
                if (yield from self._add(part, context)):
                    is_first = not (catalogue.periods or number)
                    for shape in catalogue.shapes(name, period, is_first=is_first):
                        yield from self._add(shape, context)
                    break
            else:
                return
