"""Shifts in a series' level, and events that it comes back from."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.evidence.jumps import SETTLED, WIDEST, far_runs
from gpsmith._explain.findings import Clause, Finding, Statement, confidence, worded
from gpsmith._explain.words import about, deviation, distance, from_to
from gpsmith._runtime.arrays import Floats

_BRIEF, _RETURN = 0.1, 0.5  # a spell's share of the span, and of its jump the most that may stay
_LONGEST_STRETCH = 1 / 8  # of the span; fewer stretches would not show what is usual
_MOST_EVENTS = 5
_VISIBLE = 0.03  # of the range
_EVEN = 1.5  # usual moves; a break of this size has even odds, and a smaller one is variation
_VAGUE = 0.15  # the doubt in a shift's size, beyond which its place is unsure by some rows


class Yardstick:
    """How far the level usually moves from one stretch of rows to the next.

    The background's steps are normal and real ones seldom are, so any quick move beats it. A
    break must also stand out between whole stretches, whose averages are nearer to normal.
    """

    def __init__(self, analysis: ModelAnalysis, stretch: float = WIDEST):
        self.wander = analysis.wander
        self.steps = sum(map(analysis.split.part, analysis.claims("shift")), np.zeros(1))
        self.width = w = max(round(stretch * len(self.wander)), SETTLED)
        sums = np.r_[0.0, np.cumsum(self.wander)]
        moves = (sums[2 * w :] - 2 * sums[w:-w] + sums[: -2 * w]) / w
        is_still = analysis.split.background.logs is None or not len(moves)
        self.usual = 0.0 if is_still else math.sqrt(np.mean(moves**2))

    def odds(self, move: float) -> float:
        return (max(move / self.usual, 0.0) ** 2 - _EVEN**2) / 2 if self.usual else math.inf

    def _sides(self, level: Floats, first: int, end: int) -> tuple[Floats, Floats]:
        return level[max(first - self.width, 0) : first], level[end : end + self.width]

    def of_shift(self, part: Floats, first: int, end: int) -> float:
        """Return a shift's log odds. A neighbouring shift may undo it, but cannot add to it."""
        ends = max(first, 1), min(end, len(part) - 1)
        sides = (self._sides(self.wander + each, *ends) for each in (part, self.steps))
        return self.odds(min(np.sign(part[-1]) * (b.mean() - a.mean()) for a, b in sides))

    def of_event(self, part: Floats, first: int, end: int) -> float:
        level = self.wander + part
        move = level[first:end].mean() - np.concatenate(self._sides(level, first, end)).mean()
        return self.odds(float(np.sign(part[first:end].sum()) * move))


def visible(analysis: ModelAnalysis, found: Iterable[Statement]) -> list[Statement]:
    """Keep the breaks that a plot would show. With little noise, any slight misfit seems one."""
    least = _VISIBLE * np.ptp(analysis.restore(np.quantile(analysis.signal, [0.01, 0.99])))
    return [each for each in found if abs(each.finding.size) >= least]


def shifts(analysis: ModelAnalysis, yardstick: Yardstick) -> Iterator[Statement]:
    """Yield the shifts that outlast the cycles, and an event for two that undo each other."""
    periods = [1 / claim.place for claim in analysis.claims("cycle")]
    lasting = Yardstick(analysis, max([WIDEST, *(p for p in periods if p < _LONGEST_STRETCH)]))
    claims, split = sorted(analysis.claims("shift"), key=lambda claim: claim.place), analysis.split
    while claims:
        first = claims.pop(0)
        if claims and claims[0].place - first.place < _BRIEF:
            a, b = (split.part(claim)[-1] for claim in (first, claims[0]))
            if abs(a + b) < _RETURN * max(abs(a), abs(b)):
                yield from _spell(analysis, yardstick, first, claims.pop(0))
                continue
        ends = (analysis.timeline.row(first.place + side * first.width) for side in (-0.5, 0.5))
        if (odds := lasting.of_shift(split.part(first), *ends)) > 0:
            yield _shift(analysis, first, min(analysis.confidence(first), confidence(odds)))


def _ends(analysis: ModelAnalysis, claim: Claim) -> tuple[float, float]:
    """Return the level just before a shift and just after it, in the target's units.

    Other parts may take some of the split's step back at once, so this reads the whole level, less
    other shifts and its usual slope in the rows around.
    """
    t, others = analysis.rows.t - claim.place, (c for c in analysis.claims("shift") if c != claim)
    steps = sum(map(analysis.split.part, others), np.zeros(len(t)))
    z = analysis.level - steps + np.interp(0, t, steps)
    first, end = np.searchsorted(t, np.array([-0.5, 0.5]) * claim.width)
    sides = np.arange(max(first, 1))[::-1], np.arange(min(end, len(t) - 1), len(t))
    around = np.sort(np.concatenate([side[: 2 * SETTLED] for side in sides]))
    moves, gaps = np.diff(z[around]), np.diff(t[around])
    z = z - t * (np.median(moves[gaps > 0] / gaps[gaps > 0]) if gaps[1:].any() else 0.0)
    before, after = analysis.restore(np.array([z[side[:SETTLED]].mean() for side in sides]))
    return float(before), float(after)


def _shift(analysis: ModelAnalysis, claim: Claim, sure: float) -> Statement:
    time, (before, after), doubt = analysis.timeline, _ends(analysis, claim), analysis.doubt(claim)
    row, error = time.row(claim.place), doubt * abs(after - before)
    when = f"around {time.place(row)}" if claim.width or doubt > _VAGUE else time.when(row)
    change = f"{'jumps' if after > before else 'drops'} by about {distance(before, after, error)}"
    sentence = f"{analysis.name} {change}, {from_to(before, after, error)}, {when}"
    if claim.width:
        sentence += f", over about {time.length(claim.width)}"
    text = worded("Shift", sentence, sure)
    finding = Finding("shift", [time.name], text, after - before, sure, at=time.at(row))
    part = analysis.split.part(claim)
    return Statement(finding, Clause(change, when), part, topic="a shift in level")


def _spell(
    analysis: ModelAnalysis, yardstick: Yardstick, start: Claim, end: Claim
) -> Iterator[Statement]:
    rise, fall = map(analysis.split.part, (start, end))
    part = rise - fall * rise[-1] / fall[-1]  # what does not come back is left to the variation
    first = analysis.timeline.row(start.place)
    last = max(analysis.timeline.row(end.place) - 1, first)
    if (odds := yardstick.of_event(part, first, last + 1)) > 0:
        sure = min(*map(analysis.confidence, (start, end)), confidence(odds))
        size = float(np.diff(_ends(analysis, start))[0])
        yield _event(analysis, first, last, size, analysis.doubt(start) * abs(size), sure, part)


def spikes(analysis: ModelAnalysis, yardstick: Yardstick) -> Iterator[Statement]:
    for run in far_runs(analysis.split)[:_MOST_EVENTS]:
        rows, part = slice(run.first, run.last + 1), np.zeros(len(analysis.rows))
        y, usual = analysis.rows.y[rows], analysis.signal[rows]
        part[rows] = y - usual
        if len(y) <= 2 and any(hump.shift * part.sum() > 0 for hump in analysis.far_humps):
            continue  # two such values in a row are still chance
        if (odds := min(yardstick.of_event(part, run.first, run.last + 1), run.odds)) > 0:
            size = float(np.mean(analysis.restore(y) - analysis.restore(usual)))
            error = deviation(analysis.warping, run.error, float(usual.mean()))
            yield _event(analysis, run.first, run.last, size, error, confidence(odds), part)


def _event(
    analysis: ModelAnalysis,
    first: int,
    last: int,
    size: float,
    error: float,
    sure: float,
    part: Floats,
) -> Statement:
    time = analysis.timeline
    when = time.when(first) if first == last else f"from {time.place(first)} to {time.place(last)}"
    side = "higher" if size > 0 else "lower"
    clause = Clause("is", f"about {about(abs(size), error)} {side} than usual {when}")
    text = worded("Event", f"{analysis.name} {clause}", sure)
    finding = Finding("event", [time.name], text, size, sure, at=time.at(first))
    return Statement(finding, clause, part, topic="a single event")
