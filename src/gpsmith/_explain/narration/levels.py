"""What moves a series' level slowly: a trend, and variation that comes and goes."""

import math
from collections.abc import Iterator

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.findings import Clause, Finding, Statement, confidence, worded
from gpsmith._explain.words import about, deviation, from_to, plus_minus
from gpsmith._runtime.arrays import Floats

_STRAIGHT = 0.998  # of a curve's variance, that a line must explain; else one end is 1.4 × as steep
_ONE_WAY = 0.6  # of a curve's range, that must lie between its ends
_VAGUE = 0.15  # the doubt in a trend, beyond which any bend may be only the warping's
_LEAST_BEND = 0.02  # of the change, by which the first half's share must be off a half
_DRIFTED = 2.5  # standard deviations between a wander's ends; a straight line has 3.5


def is_straight(t: Floats, curve: Floats) -> bool:
    return bool(np.ptp(curve) and np.corrcoef(t, curve)[0, 1] ** 2 >= _STRAIGHT)


def trend(analysis: ModelAnalysis, claim: Claim) -> Statement:
    part, time, t = analysis.split.part(claim), analysis.timeline, analysis.rows.t
    level = part - part.mean() + analysis.level.mean()
    y, (step, per), doubt = analysis.restore(level), time.scale.step(), analysis.doubt(claim)
    steps, change = time.scale.span / step, float(y[-1] - y[0])
    error, verb = doubt * float(np.ptp(y)), "rises" if change > 0 else "falls"
    early = (np.interp(0.5, t, y) - y[0]) / (change or 1.0)  # the first half's share
    reach = from_to(y[0], y[-1], error)
    if analysis.claims("shift"):  # they move the ends too
        reach = f"or by about {about(abs(change), error)} in all"
    clause = f"{verb} by about {about(abs(change) / steps, error / steps)} {per}"
    if abs(change) <= _ONE_WAY * np.ptp(y):
        turn = int(np.argmax(np.abs(y - (y[0] + y[-1]) / 2)))
        first, then = ("rises", "falls") if y[turn] > y[0] else ("falls", "rises")
        label, clause = "Curved trend", f"{first} and then {then}"
        sentence = (
            f"{first} by about {about(abs(y[turn] - y[0]), error)} until around "
            f"{time.place(turn)}, then {then} by {about(abs(y[-1] - y[turn]), error)}"
        )
    elif is_straight(t, y) or max(doubt, _LEAST_BEND) > min(abs(early - 0.5), _VAGUE):
        label = "Linear trend" if is_straight(t, y) else "Trend"
        sentence = f"{clause}, {reach}"
    elif analysis.warping.transform == "log" and is_straight(t, level) and steps >= 1:
        rate = 100 * abs(math.expm1(analysis.warping.scale * (level[-1] - level[0]) / steps))
        label, clause = "Exponential trend", f"{verb} by about {about(rate, doubt * rate)}% {per}"
        sentence = f"{clause}, {reach}"
    else:
        pace = "late" if early < 0.5 else "early"
        label, sentence = "Curved trend", f"{clause} on average and fastest {pace}, {reach}"
    sure, topic = analysis.confidence(claim), "a turn"
    if abs(change) > _ONE_WAY * np.ptp(y):
        topic = "a rise" if change > 0 else "a fall"
    text = worded(label, f"{analysis.name} {sentence}", sure)
    finding = Finding("trend", [time.name], text, change, sure)
    return Statement(finding, Clause(clause), part, topic=topic)


def variation(analysis: ModelAnalysis, shifts: list[Statement]) -> Iterator[Statement]:
    """Yield the finding of slow variation, with the jumps too slight to be among `shifts`."""
    logs = analysis.split.background.logs
    if logs is None or analysis.verdict.variation_odds < 0:
        return
    part, sure = analysis.wander.copy(), confidence(analysis.verdict.variation_odds)
    part += sum(map(analysis.split.part, analysis.claims("shift")))
    part -= sum(each.part for each in shifts)
    walk, rough, _, smooth, _ = np.exp(logs)
    walk /= 6  # its variance about its own mean
    sd, is_smooth = float(part.std()), smooth > max(rough, walk)
    lasting = "keeps to no set level"
    if walk < max(rough, smooth):
        length = analysis.timeline.length(1 / (1 + np.count_nonzero(np.diff(part > part.mean()))))
        lasting = f"its spells above or below the usual last about {length}"
    size = plus_minus(analysis.warping, sd, float(analysis.level.mean()))
    clause = f"wanders by about {size}"
    sentence = f"{analysis.name} {clause}, and {lasting}"
    if abs(part[-1] - part[0]) > _DRIFTED * sd and not (shifts or analysis.claims("trend")):
        first, last = analysis.restore(analysis.level[[0, -1]])
        reach = from_to(first, last, abs(last - first) / 20)
        clause, sentence = f"drifts {reach}", f"{sentence}; in all it drifts {reach}"
    text = worded(f"{'Smooth' if is_smooth else 'Irregular'} variation", sentence, sure)
    spread = deviation(analysis.warping, sd, float(analysis.level.mean()))
    finding = Finding("variation", [analysis.timeline.name], text, spread, sure)
    yield Statement(finding, Clause(clause), part, topic="spells of variation")
