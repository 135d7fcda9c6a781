"""Find the best split of the rows, and how far it beats the best one without each claim."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gpsmith._explain.evidence import claims, columns, cycles, jumps
from gpsmith._explain.evidence.background import Background
from gpsmith._explain.evidence.breakdown import Breakdown, ClaimPool
from gpsmith._explain.evidence.claims import NEAR, SAME, Claim
from gpsmith._explain.evidence.rows import Rows
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.workers import one_thread

_MOST_COLUMNS, _PAIRED = 30, 7
_MOST_FOUND = 8  # free cycles, and shifts
_SHALLOW, _DEEP = (1, 3), (1, 3, 6, 10)  # of a pair on trial, and of one in use
_OVERWHELMING = 300.0  # a gain that no new background undoes
_FOLDS = 2, 3, 4  # the harmonics that may outdo their fundamental
_FOLD_PENALTY = 3.0  # as one does in about one cycle of twenty
_LEAST_GAPS = 3  # between a column's values, in its period; fewer only tell odd from even
_ROUNDS = 2  # of searching and of weighing far rows


@dataclass(frozen=True)
class Leads:
    """What the fitted functions and the calendar suggest. Periods are in standardised units."""

    ranked: Sequence[int] = ()  # the columns beside time, by their influence on the model
    categories: Sequence[int] = ()
    occasions: Mapping[int, tuple[int | None, Sequence[int]]] = field(default_factory=dict)
    periods: Mapping[int, Sequence[float]] = field(default_factory=dict)  # by column
    entries: Sequence[set[int]] = ()  # a column, and the one that says where it is blank
    known_periods: Sequence[float] = ()
    clock: Floats | None = None  # `Rows.t` in local time; without it, no cycle is sought


class Verdict(NamedTuple):
    """`odds` are logarithms. A claim's `stand_in` is what the best account without it adds."""

    split: Breakdown
    odds: dict[Claim, float]
    stand_ins: dict[Claim, Claim]
    variation_odds: float
    moving_odds: float  # that the level moves at all: by a trend, by shifts or by variation


@one_thread()  # its matrices are small
def weigh(rows: Rows, leads: Leads) -> Verdict:
    search = _Weighing(rows, leads)
    for _ in range(_ROUNDS):
        search.grow()
        if not search.reweigh():
            break
    return search.verdict()


class _Weighing:
    def __init__(self, rows: Rows, leads: Leads):
        self.leads = leads
        considered = [j for j in leads.ranked[:_MOST_COLUMNS] if np.ptp(rows.X[:, j])]
        self.features = {
            j: columns.features(rows.X[:, j], j in leads.categories) for j in considered
        }
        offered = [self._effect(rows, j) for j in considered]
        for j, (ordinary, beside) in leads.occasions.items():
            if np.ptp(rows.X[:, j]):
                offered.append(columns.occasions(j, rows.X[:, j], ordinary, rows.X.T[list(beside)]))
        if rows.groups is not None:
            offered.append(columns.groups(rows.groups))
        if rows.time is not None:
            self.clock = rows.t if leads.clock is None else leads.clock
            self.known = [
                f
                for f in (rows.span / period for period in leads.known_periods)
                if cycles.LEAST_KNOWN_REPEATS <= f <= 0.505 / rows.finest
            ]
            self.trend = claims.trend(rows)
            offered += [self.trend, *(self._cycle(rows, f) for f in self.known)]
        self.split = Breakdown(ClaimPool(offered, Background(rows)), {}).settled().refitted()

    def _effect(self, rows: Rows, j: int) -> Claim:
        period = self.leads.periods.get(j, [math.inf])[0]
        if period < _LEAST_GAPS * np.median(np.diff(np.unique(rows.X[:, j]))):
            period = math.inf
        is_category, n_columns = j in self.leads.categories, len(self.leads.ranked)
        return columns.effect(j, rows.X[:, j], self.features[j], is_category, n_columns, period)

    def _cycle(self, rows: Rows, frequency: float) -> Claim:
        return cycles.cycle(rows, self.clock, frequency, self.known)

    def _found(self, kind: str) -> list[Claim]:
        return [claim for claim in self.split.claims if claim.kind == kind]

    def grow(self) -> None:
        self._add_pairs()
        rows = self.split.rows
        if rows.time is None:
            return
        for frequency in self._led():
            self._adopt(self._with_cycle(self.split, frequency, is_led=True))
        self._release_cycles()
        for _ in range(2 * _MOST_FOUND):
            if not self._adopt(self._with_peak(self.split), self._with_shift()):
                break
        self._release_cycles()
        for claim in self._found("cycle"):
            if claim in self.split.claims and not claim.is_known:
                self._adopt(*(self._folded(claim.place / k) for k in _FOLDS))
        for claim in self._found("shift"):  # the later claims may show a better place
            if claim in self.split.claims:
                self._adopt(self._with_shift(self._less(claim)))
        if self.trend not in self.split.claims:  # a walk that was fitted without it hides it
            self._adopt(self.split.adding(self.trend).refitted(self.trend))
        self._add_beats()

    def _led(self) -> list[float]:
        """Return the model's own frequencies. A spectrum may show only their side bands."""
        rows, found = self.split.rows, list[float]()
        for period in (
            self.leads.periods.get(rows.time or 0, ()) if self.leads.clock is not None else ()
        ):
            frequency = rows.span / period
            is_new = all(abs(frequency - f) > max(SAME, NEAR * f) for f in found)
            if is_new and frequency >= cycles.LEAST_REPEATS:
                found.append(frequency)
        return found

    def _release_cycles(self) -> None:
        """Try another peak in place of each cycle, whose drift or harmonics may hide one."""
        for claim in self._found("cycle"):
            split = self.split
            if claim in split.claims and (claim.is_known or split.blocks(claim)[1:]):
                bases = split.dropping(claim.blocks), split.dropping(claim.blocks[1:])
                self._adopt(*(self._with_peak(base, split.objective) for base in bases))

    def _adopt(self, *splits: Breakdown | None) -> bool:
        best = max([self.split, *filter(None, splits)], key=lambda split: split.objective)
        if best.objective < self.split.objective + 0.05:
            return False
        # A cycle or a shift that fell out of use would only stand in for its own successor.
        kept = [
            claim
            for claim in best.pool.claims
            if claim in best.claims or claim.is_known or claim.kind not in ("cycle", "shift")
        ]
        self.split = best if kept == best.pool.claims else best.among(kept)
        return True

    def _less(self, claim: Claim) -> Breakdown:
        return self.split.among([each for each in self.split.pool.claims if each is not claim])

    def _with(self, split: Breakdown, claim: Claim) -> Breakdown:
        split = split.among([*split.pool.claims, claim])
        if ousted := [b for each in split.claims if claim.overlaps(each) for b in each.blocks]:
            split = split.dropping(ousted)
        return split.adding(claim).settled(claim)

    def _with_shift(self, split: Breakdown | None = None) -> Breakdown | None:
        if split is None and len(self._found("shift")) >= _MOST_FOUND:
            return None
        claim = jumps.best_shift(split := split or self.split)
        return None if claim is None else self._with(split, claim).refitted(claim)

    def _with_peak(self, base: Breakdown, least: float = -math.inf) -> Breakdown | None:
        if self.leads.clock is None or len(self._found("cycle")) >= _MOST_FOUND:
            return None
        frequency = cycles.peak(base)
        return None if frequency is None else self._with_cycle(base, frequency, least)

    def _folded(self, frequency: float) -> Breakdown | None:
        """Let a cycle take the place of those that would be its harmonics."""
        if frequency < cycles.LEAST_REPEATS:
            return None
        rest = [
            claim
            for claim in self.split.pool.claims
            if claim.kind != "cycle"
            or claim.is_known
            or not cycles.is_multiple(claim.place, frequency, 2 * _FOLDS[-1])
        ]
        least = self.split.objective + _FOLD_PENALTY
        return self._with_cycle(self.split.among(rest), frequency, least)

    def _with_cycle(
        self, base: Breakdown, frequency: float, least: float = -math.inf, *, is_led: bool = False
    ) -> Breakdown | None:
        """Return `base` with a cycle at this frequency, or None if it does not hold up.

        Unless the model has it, its fundamental must be there, or any two cycles would share one
        period.
        """
        if cycles.is_taken(base, frequency) or self._is_calendars(frequency):
            return None
        claim = self._cycle(base.rows, frequency)
        split = self._with(base, claim)
        for _ in range(3):
            step, error = cycles.correction(split, claim)
            if abs(step) < 0.5 * error or claim.place + step < cycles.LEAST_REPEATS:
                break
            moved = self._cycle(base.rows, claim.place + step)
            other = self._with(base, moved)
            if other.objective < split.objective:
                break
            split, claim = other, moved
        if split.objective < least or self._is_calendars(claim.place):
            return None
        split = split.refitted(claim)
        orders = {block.harmonics for block in split.blocks(claim)}
        is_whole = claim.blocks[0] in split.variances or orders == {(1,)}
        return split if is_whole or is_led else None

    def _is_calendars(self, frequency: float) -> bool:
        """Say whether it is a known frequency, or a harmonic of one whose cycle is in use."""
        used = (claim.place for claim in self._found("cycle") if claim.is_known)
        is_harmonic = any(cycles.is_multiple(frequency, each) for each in used)
        return is_harmonic or cycles.is_calendars(frequency, self.known)

    def _add_beats(self) -> None:
        split, offered = self.split, []
        for claim in split.pool.claims:
            if claim.kind == "cycle" and all(block.name != "beats" for block in claim.blocks):
                for fast in self._found("cycle"):
                    last = max(k for block in claim.blocks for k in block.harmonics)
                    ratio = fast.place / claim.place
                    if ratio > 3 and not cycles.is_multiple(fast.place, claim.place, last):
                        claim = cycles.with_beats(claim, fast, self.clock)
            offered.append(claim)
        if offered != split.pool.claims:
            self.split = split.among(offered).settled()

    def _add_pairs(self) -> None:
        """Try the leading columns with each other, and more simply with the rest."""
        if len(self.features) < 2 or any(c.kind == "interaction" for c in self.split.pool.claims):
            return
        used = {claim.columns[0] for claim in self._found("effect")}
        order = sorted(
            self.features, key=lambda j: j not in used and j not in self.leads.ranked[:4]
        )
        lone, pairs = self.split.pool.claims, []
        for (a, i), (b, j) in itertools.combinations(enumerate(order), 2):
            if a < _PAIRED and {i, j} not in self.leads.entries:
                pairs.append(self._pair((i, j), _SHALLOW if b < _PAIRED else _SHALLOW[:1], used))
        self.split = self.split.among([*lone, *pairs]).settled()
        found = self._found("interaction")
        deeper = {claim: self._pair(claim.columns, _DEEP, used) for claim in found[:_PAIRED]}
        for old, new in deeper.items():
            deeper[old] = replace(old, blocks=old.blocks + new.blocks[len(old.blocks) :])
        if deeper:
            self.split = self.split.among([*lone, *(deeper.get(c, c) for c in pairs)]).refitted()

    def _pair(self, pair: Sequence[int], depths: Sequence[int], used: set[int]) -> Claim:
        """Return the claim that two columns interact, likelier if each has its own effect."""
        i, j = pair
        rivals = [len(used) if k in used else len(self.leads.ranked) for k in pair]
        n_pairs = max(rivals[0] * rivals[1] // 2, 1)
        return columns.interaction((i, j), self.features[i], self.features[j], depths, n_pairs)

    def reweigh(self) -> bool:
        """Let far rows count for less, and say whether that changes much."""
        before = self.split
        if before.rows.least_scale > 1e-6:  # a likelihood's sites are not meant to be normal
            return False
        for _ in range(3):
            rows = jumps.reweighted(self.split)
            change = np.log((rows.noise + rows.extra) / (rows.noise + self.split.rows.extra))
            if np.abs(change).max() < 1:
                break
            pool = self.split.pool.under(Background(rows, self.split.background.logs))
            self.split = Breakdown(pool, self.split.variances).refitted()
        return abs(math.log(self.split.scale / before.scale)) > 0.05

    def _rival(self, claim: Claim) -> Breakdown:
        split = self.split
        rival = split.dropping(claim.blocks)
        if split.rows.time is None or split.score - rival.score > _OVERWHELMING:
            return rival.settled(banned=[claim])
        rivals = [rival.refitted(banned=[claim]), rival.settled(banned=[claim])]
        return max(rivals, key=lambda each: each.score)

    def verdict(self) -> Verdict:
        for _ in range(_MOST_FOUND):
            rivals = {claim: self._rival(claim) for claim in self.split.claims}
            split = self.split
            if not self._adopt(*rivals.values()):
                break
        stand_ins = {
            claim: other
            for claim, rival in rivals.items()
            for other in rival.claims
            if other not in split.claims and other.kind == claim.kind
        }
        odds = {claim: split.score - rival.score for claim, rival in rivals.items()}
        plain, variation = split, -math.inf
        if split.background.logs is not None:
            plain = Breakdown(split.pool.under(Background(split.rows)), split.variances).settled()
            variation = split.score - plain.score
        moving = [claim for claim in split.pool.claims if claim.kind in ("trend", "shift")]
        kept = {b: lam for b, lam in split.variances.items() if split.pool.owners[b] not in moving}
        still = Breakdown(plain.pool, kept).settled(banned=moving) if moving else split
        return Verdict(split, odds, stand_ins, variation, split.score - still.score)
