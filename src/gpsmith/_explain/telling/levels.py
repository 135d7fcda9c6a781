"""What moves a series' level slowly: a trend, and variation that comes and goes."""

import math
from collections.abc import Iterator

import numpy as np

from gpsmith._explain.findings import Finding, Statement, confidence, worded
from gpsmith._explain.reading import Reading
from gpsmith._explain.weighing.claims import Claim
from gpsmith._explain.words import about, deviation, from_to, plus_minus
from gpsmith._runtime.arrays import Floats

_STRAIGHT = 0.998  # of a curve's variance, that a line must explain; else one end is 1.4 × as steep
_ONE_WAY = 0.6  # of a curve's range, that must lie between its ends


def is_straight(t: Floats, curve: Floats) -> bool:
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
    elif is_straight(t, y) or doubt > 0.15:  # then a bend that the warping makes is no finding
        label = "Linear trend" if is_straight(t, y) else "Trend"
        sentence = f"{clause}, {reach}"
    elif reading.warping.transform == "log" and is_straight(t, level) and steps >= 1:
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


def variation(reading: Reading, shifts: list[Statement]) -> Iterator[Statement]:
    """It takes in the jumps that were too slight to be told as `shifts`."""
    logs, t = reading.split.background.logs, reading.rows.t
    if logs is None or reading.verdict.variation_odds < 0:
        return
    part, sure = reading.signal - reading.split.fit, confidence(reading.verdict.variation_odds)
    part += sum(map(reading.split.part, reading.claims("shift")))
    part -= sum(each.part for each in shifts)
    walk, rough, rough_length, smooth, smooth_length = np.exp(logs)
    walk /= 6  # its variance about its own mean
    sd, is_smooth = float(part.std()), smooth > max(rough, walk)
    lasting = "keeps to no set level"
    if walk < max(rough, smooth):
        length = reading.timeline.length(min(smooth_length if is_smooth else rough_length, t[-1]))
        lasting = f"its spells last about {length}"
    size = plus_minus(reading.warping, sd, float(reading.level.mean()))
    sentence = f"{reading.name} wanders by about {size}, and {lasting}"
    text = worded(f"{'Smooth' if is_smooth else 'Irregular'} variation", sentence, sure)
    spread = deviation(reading.warping, sd, float(reading.level.mean()))
    finding = Finding("variation", [reading.timeline.name], text, spread, sure)
    yield Statement(finding, f"wanders by about {size}", part, topic="spells of variation")
