"""What a series' level did, apart from whether that will go on; and its wandering about that.

The course is read off the rows. It is a trend if the evidence says that it is a lasting one, and
otherwise a drift, which wandering could have made.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.course import MOST_LEGS, most_of_it, smoothed, steepest, turns
from gpsmith._explain.evidence.jumps import left_out
from gpsmith._explain.findings import (
    LIKELY,
    VERY_LIKELY,
    Clause,
    Finding,
    Statement,
    confidence,
    worded,
)
from gpsmith._explain.words import about, deviation, from_to, level, plus_minus, telling_apart
from gpsmith._gp.data import sample_rows
from gpsmith._runtime.arrays import Floats

WANDERING = "spells of variation"  # the topic of what has no course to tell

_STRAIGHT = 0.998  # of a curve's variance, that a line must explain; else one end is 1.4 × as steep
_VAGUE = 0.15  # the doubt in a trend, beyond which any bend may be only the warping's
_LEAST_BEND = 0.02  # of the change, by which the first half's share must be off a half
# Of the range, by which a trend may miss the rows' own course. A line is worth more, for its rate.
_ASTRAY, _ASTRAY_IF_BENT = 0.15, 0.05
_TOLD = 0.6  # of the level's variance, that a drift's legs must hold
_LEFT_OVER = 2.0  # times the scatter; less wandering is only what the smoothing of a course left
_FAINT, _SLOW = 0.01, 0.15  # of the variance and the span: such wandering is only a trend's misfit
_READ = 0.02  # the doubt in a course that is read off the rows, as a share of its range
_BEYOND = 0.05  # of the course's range; a trend that ends so far past every row is no summary
_AHEAD, _ROWS = 0.1, 100  # the share of the span, and the rows, that give the forecast's pace
_LEVEL, _SLOWER = 0.1, 2 / 3  # of the last leg's pace


class _Course(NamedTuple):
    label: str
    sentence: str
    clause: str
    change: float
    topic: str
    pace: float  # of the last leg, in the target's units over the span


def is_straight(t: Floats, curve: Floats) -> bool:
    return bool(np.ptp(curve) and np.corrcoef(t, curve)[0, 1] ** 2 >= _STRAIGHT)


def of_level(analysis: ModelAnalysis, breaks: list[Statement]) -> Iterator[Statement]:
    """Yield the trend and the variation. The jumps that are not likely `breaks` belong to them."""
    split, t = analysis.split, analysis.rows.t
    claim = next(iter(analysis.claims("trend")), None)
    trend = split.part(claim) if claim else np.zeros(len(t))
    varies = split.background.logs is not None and analysis.verdict.variation_odds >= 0
    stated = [each for each in breaks if each.is_likely]
    shifts = [each for each in stated if each.finding.kind == "shift"]
    rest = analysis.wander + sum(map(split.part, analysis.claims("shift")))
    rest -= sum(each.part for each in stated)
    whole, course = trend + rest, trend + smoothed(t, rest)
    if claim and (sure := analysis.confidence(claim)) >= LIKELY:
        slack = _ASTRAY if is_straight(t, trend) else _ASTRAY_IF_BENT
        own, read = (
            analysis.restore(z - z.mean() + analysis.level.mean()) for z in (trend, course)
        )
        is_astray = np.abs(own - read).max() > slack * np.ptp(read)
        seen = analysis.dataset.observed.y
        overshoot = max(seen.min() - own.min(), own.max() - seen.max())
        is_astray |= not stated and overshoot > _BEYOND * np.ptp(read)
        doubt = analysis.doubt(claim)
        if varies and is_astray and len(turns(course)) <= MOST_LEGS + 1:
            trend, doubt = course, _READ
            varies = float(np.std(whole - course)) > _LEFT_OVER * _scatter(analysis)
        is_plain = bool(np.var(whole - trend) < (1 - _TOLD) * whole.var())
        yield _trend(analysis, trend, doubt, sure, shifts)._replace(is_plain=is_plain)
        left = whole - trend
        is_misfit = left.var() < _FAINT * trend.var() and _spell(t, left) > _SLOW
        is_faint = not analysis.dataset.schema.is_series and left.std() < _scatter(analysis)
        if varies and not (is_misfit or is_faint):
            yield _wandering(analysis, left)
        return
    # The evidence may be sure that the level moved, and yet torn between a trend and a walk.
    moved = confidence(analysis.verdict.moving_odds)
    if varies and _is_told(t, course, whole):
        sure = confidence(analysis.verdict.variation_odds) if stated else moved
        yield _drift(analysis, course, whole, _READ, sure, shifts)
    elif varies:
        yield _wandering(analysis, whole)
    elif not stated and moved >= VERY_LIKELY and np.ptp(course):
        doubt = max(map(analysis.doubt, [claim] if claim else analysis.claims("shift")), default=0)
        yield _drift(analysis, course, whole, min(doubt, _VAGUE), moved, shifts)
    if claim:
        told = _trend(analysis, trend, analysis.doubt(claim), analysis.confidence(claim), shifts)
        yield _as_lasting(analysis, told) if moved >= VERY_LIKELY and not stated else told


def _scatter(analysis: ModelAnalysis) -> float:
    return float(np.std(left_out(analysis.split)[0]))


def _is_told(t: Floats, course: Floats, whole: Floats) -> bool:
    """Say whether a few legs tell most of what the level did."""
    points = turns(course, MOST_LEGS)
    legs = course if points == turns(course) else np.interp(t, t[points], course[points])
    return bool(np.var(whole - legs) < (1 - _TOLD) * np.var(whole))


def _trend(
    analysis: ModelAnalysis, part: Floats, doubt: float, sure: float, shifts: list[Statement]
) -> Statement:
    told = _tell(analysis, part, doubt, shifts)
    text = worded(told.label, f"{analysis.name} {told.sentence}", sure)
    text += _outlook(analysis, told.pace) if sure >= LIKELY else ""
    finding = Finding("trend", [analysis.timeline.name], text, told.change, sure)
    return Statement(finding, Clause(told.clause), part, topic=told.topic)


def _as_lasting(analysis: ModelAnalysis, trend: Statement) -> Statement:
    """Word an uncertain trend so that it casts no doubt on what happened."""
    sentence = f"it is no accident that {analysis.name} {trend.clause}"
    text = worded("Lasting trend", sentence, trend.finding.confidence)
    return trend._replace(finding=replace(trend.finding, text=text), topic="a lasting trend")


def _drift(
    analysis: ModelAnalysis,
    course: Floats,
    whole: Floats,
    doubt: float,
    sure: float,
    shifts: list[Statement],
) -> Statement:
    told = _tell(analysis, course, doubt, shifts, has_rate=False)
    outlook = _outlook(analysis, told.pace)
    text = worded("Drift", f"{analysis.name} {told.sentence}", sure)
    text += f" The rows cannot tell whether that lasts.{outlook}"
    finding = Finding("drift", [analysis.timeline.name], text, told.change, sure)
    clause = Clause(told.clause)
    return Statement(
        finding, clause, whole, topic=told.topic, outlook=outlook.strip(), is_plain=True
    )


def _tell(
    analysis: ModelAnalysis,
    part: Floats,
    doubt: float,
    shifts: list[Statement],
    *,
    has_rate: bool = True,
) -> _Course:
    """Shifts move the ends too, so beside them a course is told by its changes."""
    time, t, z = analysis.timeline, analysis.rows.t, part - part.mean() + analysis.level.mean()
    y = analysis.restore(z + sum(each.part - each.part.mean() for each in shifts))
    y = y - sum(each.finding.size * each.part / each.part[-1] for each in shifts)
    x = time.scale.column.restore(analysis.rows.x)
    points, change, error = turns(y, MOST_LEGS), float(y[-1] - y[0]), doubt * float(np.ptp(y))
    verbs = ["rises" if y[end] > y[start] else "falls" for start, end in pairwise(points)]
    pace = float((y[-1] - y[points[-2]]) / (1 - t[points[-2]] or 1.0))
    topic = " and then ".join(f"a {verb[:-1]}" for verb in verbs)
    topic = "ups and downs" if verbs[2:] else topic
    aside = ", apart from its shifts" if shifts else ""
    if verbs[1:]:
        error, legs = telling_apart(error, np.abs(np.diff(y[points])).min()), []
        for verb, (start, end) in zip(verbs, pairwise(points), strict=True):
            reach = f"to {level(y[end], error)}"
            if shifts:
                reach = f"by about {about(abs(y[end] - y[start]), error)}"
            elif not start:
                reach = f"from {level(y[0], error)} {reach}"
            until = f" until around {time.place(end)}" if end < len(y) - 1 else ""
            legs.append(f"{verb} {reach}{until}")
        clause = ", then ".join(legs)
        return _Course("Curved trend", clause + aside, clause, change, topic, pace)
    (step, per), verb = time.scale.step(), verbs[0]
    steps = time.scale.span / step
    bend = (np.interp(x[0] + np.ptp(x) / 2, x, y) - y[0]) / (
        change or 1.0
    ) - 0.5  # the first half's excess
    reach = f"by about {about(abs(change), error)}" if shifts else from_to(y[0], y[-1], error)
    in_all = f"or {reach} in all{aside}" if shifts else reach
    label, clause = "Curved trend", f"{verb} {reach}"
    sentence, has_rate = clause + aside, has_rate and not time.scale.column.knee
    if has_rate and (is_straight(x, y) or max(doubt, _LEAST_BEND) > min(abs(bend), _VAGUE)):
        label = "Linear trend" if is_straight(x, y) else "Trend"
        clause = f"{verb} by about {about(abs(change) / steps, error / steps)} {per}"
        sentence = f"{clause}, {in_all}"
    elif has_rate and analysis.warping.transform == "log" and is_straight(x, z) and steps >= 1:
        rate = 100 * abs(math.expm1(analysis.warping.scale * (z[-1] - z[0]) / steps))
        label, clause = "Exponential trend", f"{verb} by about {about(rate, doubt * rate)}% {per}"
        sentence = f"{clause}, {in_all}"
    elif stretch := steepest(x, y, doubt):
        sentence += f", {most_of_it(x, stretch, *map(time.place, stretch))}"
    elif abs(bend) > max(2 * _LEAST_BEND, doubt):
        sentence += f", faster in the {'first' if bend > 0 else 'second'} half"
    return _Course(label, sentence, clause, change, topic, pace)


def _outlook(analysis: ModelAnalysis, pace: float) -> str:
    """Say whether the model's forecast goes on as the last leg went.

    The latest rows are moved ahead by whole repeats of the longest cycle, which so drops out.
    """
    rows, time = analysis.rows, analysis.dataset.schema.time
    if (
        time is None or not pace or len(rows.gaps) < len(rows) - 1
    ):  # rows that share times are curves
        return ""
    period = max((1 / claim.place for claim in analysis.claims("cycle")), default=rows.gap)
    length = period * math.ceil(_AHEAD / period)
    X = rows.X[rows.t > 1 - period]
    X, means = X[sample_rows(len(X), _ROWS)], []
    for move in period, length:
        X[:, time] += move * rows.span
        means.append(analysis.model.mean(X).mean())
    share, way = (means[1] - means[0]) / length / pace, "rise" if pace > 0 else "fall"
    if abs(share) < _LEVEL:
        return " The forecast is about level."
    if share < 0:
        return f" The forecast does not carry the {way} on."
    return f" The forecast carries the {way} on{', more slowly' if share < _SLOWER else ''}."


def _spell(t: Floats, part: Floats) -> float:
    """Return the length of the spell that a moment lies in. The average one is a brief crossing."""
    spells = np.diff(np.r_[0.0, t[1:][np.diff(part > part.mean())], 1.0])
    return float(spells @ spells)


def _wandering(analysis: ModelAnalysis, part: Floats) -> Statement:
    assert analysis.split.background.logs is not None
    walk, rough, _, smooth, _ = np.exp(analysis.split.background.logs)
    is_smooth = smooth > max(rough, walk / 6)  # a walk's variance about its own mean
    sure, middle = confidence(analysis.verdict.variation_odds), float(analysis.level.mean())
    clause = f"wanders by about {plus_minus(analysis.warping, float(part.std()), middle)}"
    sentence = (
        f"{analysis.name} {clause}, and its spells above or below the usual last about "
        f"{analysis.timeline.length(_spell(analysis.rows.t, part))}"
    )
    text = worded(f"{'Smooth' if is_smooth else 'Irregular'} variation", sentence, sure)
    spread = deviation(analysis.warping, float(part.std()), middle)
    finding = Finding("variation", [analysis.timeline.name], text, spread, sure)
    return Statement(finding, Clause(clause), part, topic=WANDERING)
