"""What moves a series' level: a trend, shifts, events, and variation that comes and goes."""

import math
from collections.abc import Iterator

import numpy as np

from gpsmith._explain.findings import Finding, Statement, confidence, worded
from gpsmith._explain.reading import Reading
from gpsmith._explain.weighing.claims import Claim
from gpsmith._explain.weighing.jumps import far_runs
from gpsmith._explain.words import about, deviation, from_to, plus_minus
from gpsmith._runtime.arrays import Floats

_STRAIGHT = 0.998  # of a curve's variance, that a line must explain; else one end is 1.4 × as steep
_ONE_WAY = 0.6  # of a curve's range, that must lie between its ends
_BRIEF, _RETURN = 0.1, 0.35  # a spell's share of the span, and how nearly the level must come back
_MOST_EVENTS = 5


def _is_straight(t: Floats, curve: Floats) -> bool:
    return bool(np.ptp(curve) and np.corrcoef(t, curve)[0, 1] ** 2 >= _STRAIGHT)


def trend(reading: Reading, claim: Claim) -> Statement:
    part, time, t = reading.split.part(claim), reading.timeline, reading.rows.t
    level = part - part.mean() + reading.level.mean()
    y, (step, per), doubt = reading.restore(level), time.scale.step(), reading.doubt(claim)
    steps, change = time.scale.span / step, float(y[-1] - y[0])
    error, verb = doubt * float(np.ptp(y)), "rises" if change > 0 else "falls"
    reach = from_to(y[0], y[-1], error)
    if reading.claims("shift"):  # they move the ends too
        reach = f"or by about {about(abs(change), error)} in all"
    label, clause = (
        "Linear trend",
        f"{verb} by about {about(abs(change) / steps, error / steps)} {per}",
    )
    if abs(change) <= _ONE_WAY * np.ptp(y):
        turn = int(np.argmax(np.abs(y - (y[0] + y[-1]) / 2)))
        first, then = ("rises", "falls") if y[turn] > y[0] else ("falls", "rises")
        label, clause = "Curved trend", f"{first} and then {then}"
        sentence = (
            f"{first} by about {about(abs(y[turn] - y[0]), error)} until around "
            f"{time.place(turn)}, then {then} by {about(abs(y[-1] - y[turn]), error)}"
        )
    elif _is_straight(t, y) or doubt > 0.15:  # then a bend that the warping makes is no finding
        label = "Linear trend" if _is_straight(t, y) else "Trend"
        sentence = f"{clause}, {reach}"
    elif reading.warping.transform == "log" and _is_straight(t, level) and steps >= 1:
        rate = 100 * abs(math.expm1(reading.warping.scale * (level[-1] - level[0]) / steps))
        label, clause = "Exponential trend", f"{verb} by about {about(rate, doubt * rate)}% {per}"
        sentence = f"{clause}, {reach}"
    else:
        early = (np.interp(0.5, t, y) - y[0]) / change
        pace = " and fastest late" if early < 0.48 else " and fastest early" if early > 0.52 else ""
        label, sentence = "Curved trend", f"{clause} on average{pace}, {reach}"
    sure, topic = reading.confidence(claim), "a turn"
    if abs(change) > _ONE_WAY * np.ptp(y):
        topic = "a rise" if change > 0 else "a fall"
    text = worded(label, f"{reading.name} {sentence}", sure)
    return Statement(Finding("trend", [time.name], text, change, sure), clause, part, topic=topic)


def _ends(reading: Reading, claim: Claim) -> tuple[float, float]:
    """Return the level before a shift and after it, in the target's units."""
    part, t = reading.split.part(claim), reading.rows.t
    others = (reading.level - part)[np.argsort(np.abs(t - claim.place), kind="stable")[:6]].mean()
    before, after = reading.restore(others + part[[0, -1]])
    return float(before), float(after)


def shifts(reading: Reading) -> Iterator[Statement]:
    """Two that soon undo each other are one event."""
    claims = sorted(reading.claims("shift"), key=lambda claim: claim.place)
    while claims:
        first = claims.pop(0)
        if claims and claims[0].place - first.place < _BRIEF:
            a, b = (reading.split.part(claim)[-1] for claim in (first, claims[0]))
            if abs(a + b) < _RETURN * max(abs(a), abs(b)):
                yield _spell(reading, first, claims.pop(0))
                continue
        yield _shift(reading, first)


def _shift(reading: Reading, claim: Claim) -> Statement:
    time, (before, after), sure = reading.timeline, _ends(reading, claim), reading.confidence(claim)
    row, error = time.row(claim.place), reading.doubt(claim) * abs(after - before)
    when = (
        f"around {time.place(row)}"
        if claim.width or reading.doubt(claim) > 0.15
        else time.when(row)
    )
    size, is_up = about(abs(after - before), error), after > before
    sentence = (
        f"{reading.name} {'rises' if is_up else 'drops'} by about {size}, "
        f"{from_to(before, after, error)}, {when}"
    )
    if claim.width:
        sentence += f", over about {time.length(claim.width)}"
    text = worded("Shift", sentence, sure)
    finding = Finding("shift", [time.name], text, after - before, sure, at=time.at(row))
    clause = f"{'jumps' if is_up else 'drops'} by about {size} {when}"
    return Statement(finding, clause, reading.split.part(claim), topic="a shift in level")


def _spell(reading: Reading, start: Claim, end: Claim) -> Statement:
    time, (before, during) = reading.timeline, _ends(reading, start)
    rows = time.row(start.place), time.row(end.place) - 1
    sure = min(map(reading.confidence, (start, end)))
    part = reading.split.part(start) + reading.split.part(end)
    size = during - before
    return _event(reading, rows, size, reading.doubt(start) * abs(size), sure)._replace(part=part)


def _event(
    reading: Reading, rows: tuple[int, int], size: float, error: float, sure: float
) -> Statement:
    time, (first, last) = reading.timeline, rows
    when = time.when(first) if first == last else f"from {time.place(first)} to {time.place(last)}"
    clause = (
        f"is about {about(abs(size), error)} {'higher' if size > 0 else 'lower'} than usual {when}"
    )
    text = worded("Event", f"{reading.name} {clause}", sure)
    finding = Finding("event", [time.name], text, size, sure, at=time.at(first))
    return Statement(finding, clause, topic="a single event")


def events(reading: Reading) -> Iterator[Statement]:
    if not reading.member.likelihood.fits_noise:
        return
    for run in far_runs(reading.split)[:_MOST_EVENTS]:
        rows = slice(run.first, run.last + 1)
        y, usual = reading.rows.y[rows], reading.signal[rows]
        size = float(np.mean(reading.restore(y) - reading.restore(usual)))
        error = deviation(reading.warping, run.error, float(usual.mean()))
        part = np.zeros(len(reading.rows))
        part[rows] = y - usual
        yield _event(reading, run[:2], size, error, confidence(run.odds))._replace(part=part)


def variation(reading: Reading) -> Iterator[Statement]:
    logs, t = reading.split.background.logs, reading.rows.t
    if logs is None or reading.verdict.variation_odds < 0:
        return
    part, sure = reading.signal - reading.split.fit, confidence(reading.verdict.variation_odds)
    walk, rough, rough_length, smooth, smooth_length = np.exp(logs)
    sd, is_smooth = (
        float(part.std()),
        smooth > max(rough, walk / 6),
    )  # a walk's variance about its mean
    lasting = "keeps to no set level"
    if walk / 6 < max(rough, smooth):
        length = reading.timeline.length(min(smooth_length if is_smooth else rough_length, t[-1]))
        lasting = f"its spells last about {length}"
    size = plus_minus(reading.warping, sd, float(reading.level.mean()))
    sentence = f"{reading.name} wanders by about {size}, and {lasting}"
    text = worded(f"{'Smooth' if is_smooth else 'Irregular'} variation", sentence, sure)
    spread = deviation(reading.warping, sd, float(reading.level.mean()))
    finding = Finding("variation", [reading.timeline.name], text, spread, sure)
    yield Statement(finding, f"wanders by about {size}", part, topic="spells of variation")
