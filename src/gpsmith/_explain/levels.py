"""Find what moves a series' level: shifts, a trend, and variation that comes and goes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gpsmith._explain.findings import Finding, TermReading
from gpsmith._explain.series import SeriesParts
from gpsmith._explain.words import from_to, number, plus_minus
from gpsmith._runtime.arrays import Floats

_RISE = 2 * math.log(9)  # the widths that a sigmoid takes from 10% to 90%
_LEAST_JUMP = 2.5  # standard deviations, where the curve is free on either side of a step
_STRAIGHT = 0.99  # of a curve's variance, that a line must explain
_LEAST_BEND = 0.002  # of its variance: one end is then about 1.4 times as steep as the other
_VARIATION_EVIDENCE = 2.0
_DRIFT = 8.0  # two standard errors, squared, for spells that are two lengthscales long


class _Jump(NamedTuple):
    place: float
    width: float
    term: int
    size: float

    def at(self, x: Floats) -> Floats:
        return self.size * expit((x - self.place) / self.width)


def read_levels(series: SeriesParts, reading: TermReading) -> None:
    slow = series.slow.copy()
    shifted = _read_shifts(series, slow, reading)
    trends = np.zeros_like(slow)
    for t in series.signal:
        trends[t] = _trend_in(series.x, slow[t])
    trend = trends.sum(axis=0)
    # Variation drifts by chance, and the more so the fewer spells the series holds.
    drift = sum(
        np.var(slow[t] - trends[t]) * min(_DRIFT * series.memory(t) / series.scale.span, 1.0)
        for t in series.signal
    )
    has_trend = series.yardstick.sees(trend) and trend.var() >= drift
    if has_trend:
        owner = int(np.argmax(trends @ (trend - trend.mean())))
        level = trend + (series.slow - trends).sum(axis=0).mean()
        reading.findings.append(_trend(series, owner, level, is_whole=not shifted))
    for t in series.signal:
        rest = slow[t] - trends[t]
        if series.memory(t) < math.inf and series.yardstick.sees(rest, _VARIATION_EVIDENCE):
            reading.findings.append(_variation(series, t, rest))
        elif has_trend and series.yardstick.sees(trends[t]):
            reading.remarks.setdefault(t, "Adds to the trend.")


def _read_shifts(series: SeriesParts, slow: Floats, reading: TermReading) -> bool:
    """Add the shifts to `reading`, and take them out of `slow`."""
    found = False
    for jumps in _jumps(series):
        largest, size = max(jumps, key=lambda j: abs(j.size)), sum(j.size for j in jumps)
        is_free = any(series.terms.names(j.term) - {"AFTER", "BEFORE"} for j in jumps)
        noise = np.interp(largest.place, series.x, series.noise) + _restlessness(series)
        is_seen = series.yardstick.sees(np.sum([j.at(series.x) for j in jumps], axis=0))
        if not is_seen or (is_free and abs(size) < _LEAST_JUMP * math.sqrt(noise)):
            continue
        found = True
        here = np.array([largest.place])
        before = series.terms.split(here[:, None])[0].sum() - sum(j.at(here)[0] for j in jumps)
        reading.findings.append(_shift(series, largest._replace(size=size), before))
        for jump in jumps:
            slow[jump.term] -= jump.at(series.x)
            reading.remarks.setdefault(jump.term, "Adds to the shift.")
    return found


def _jumps(series: SeriesParts) -> list[list[_Jump]]:
    """Return the jump of each term at each of its steps, in groups that happen together."""
    jumps = []
    for t in series.signal:
        for step in series.terms.steps(t):
            # A term is s(x)·g(x), and s is ½ at its place, so the jump g is twice the term there.
            here = series.terms.split(np.array([[step.place]]))[0][t, 0]
            jumps.append(_Jump(step.place, step.width, t, 2 * step.side * here))
    groups: list[list[_Jump]] = []
    for jump in sorted(jumps):
        last = groups[-1][-1] if groups else None
        if last and jump.place - last.place <= 2 * (series.scale.gap + jump.width + last.width):
            groups[-1].append(jump)
        else:
            groups.append([jump])
    return groups


def _restlessness(series: SeriesParts) -> float:
    """Return the variance of the level's usual move from one row to the next."""
    return float(np.quantile(np.diff(series.slow.sum(axis=0)) ** 2, 0.68))


def _shift(series: SeriesParts, step: _Jump, level: float) -> Finding:
    place, width, t, jump = step
    scale, times = series.scale, series.terms.member.training.data.X[:, 0]
    before, after = series.warping.restore(np.array([level, level + jump]))
    when = f"at {scale.place(times[np.searchsorted(times[:-1], place)])}"
    if _RISE * width > 3 * scale.gap:
        when = f"around {scale.place(place)}, over about {scale.length(_RISE * width, 2)}"
    text = (
        f"Shift: {series.name} {'rises' if jump > 0 else 'drops'} by "
        f"{number(abs(after - before))}, {from_to(before, after)}, {when}."
    )
    slack = scale.column.scale * max(0.03 * scale.span, _RISE * width)
    return Finding("shift", t, text, scale.value(place), slack)


def _fitted(x: Floats, curve: Floats, degree: int) -> tuple[Floats, float]:
    """Return the nearest polynomial, and the share of the curve's variance that it explains."""
    basis = np.vander(x, degree + 1)
    fit = basis @ np.linalg.lstsq(basis, curve)[0]
    return fit, float(fit.var() / curve.var()) if curve.var() else 1.0


def _trend_in(x: Floats, curve: Floats) -> Floats:
    """Return all of a curve that goes one way or bends once, the line of one that drifts, or 0."""
    travel = np.abs(np.diff(curve)).sum()
    if travel <= 1.2 * np.ptp(curve) or _fitted(x, curve, 2)[1] >= _STRAIGHT:
        return curve
    line, explained = _fitted(x, curve, 1)
    bend, explained_by_bend = _fitted(x, curve, 2)
    if explained_by_bend >= 0.8 and 1 - explained_by_bend < 0.5 * (1 - explained):
        return bend
    return line if explained >= 0.6 else np.zeros_like(curve)


def _is_straight(series: SeriesParts, curve: Floats) -> bool:
    """Say whether a standardised curve is near a line, with no bend that stands out."""
    line, explained = _fitted(series.x, curve, 1)
    bend = _fitted(series.x, curve, 2)[0] - line
    least = max(_LEAST_BEND * curve.var(), np.var(curve - line - bend))  # the rest may be jitter
    is_bent = series.yardstick.sees(bend) and bend.var() > least
    return explained >= _STRAIGHT and not is_bent


def _trend(series: SeriesParts, t: int, level: Floats, *, is_whole: bool) -> Finding:
    """`level` is standardised. Unless it `is_whole`, shifts move it, so its ends mean little."""
    x, y, name = series.x, series.warping.restore(level), series.name
    step, per = series.scale.step()
    steps, change = series.scale.span / step, float(y[-1] - y[0])
    verb, sign = ("rises", 1.0) if change > 0 else ("falls", -1.0)
    reach = from_to(y[0], y[-1]) if is_whole else f"or by {number(abs(change))} in all"
    slope = f"{name} {verb} by {number(abs(change) / steps)} {per}"
    if abs(change) <= 0.6 * np.ptp(y):
        turn = int(np.argmax(np.abs(y - (y[0] + y[-1]) / 2)))
        first, then = ("rises", "falls") if y[turn] > y[0] else ("falls", "rises")
        text = (
            f"Curved trend: {name} {first} by {number(abs(y[turn] - y[0]))} until "
            f"{series.scale.place(x[turn])}, then {then} by {number(abs(y[-1] - y[turn]))}."
        )
        return Finding("trend", t, text, 0.0)
    if _is_straight(series, (y - y.mean()) * level.std() / y.std()):
        text = f"Linear trend: {slope}, {reach}."
    elif series.warping.transform == "log" and _is_straight(series, level) and steps >= 1:
        if is_whole and y.max() > 10 * y.min():
            reach = f"from {number(y[0])} to {number(y[-1])}"
        rate = abs(math.expm1(series.warping.scale * (level[-1] - level[0]) / steps))
        text = f"Exponential trend: {name} {verb} by {number(100 * rate)}% {per}, {reach}."
    else:
        early = (np.interp((x[0] + x[-1]) / 2, x, y) - y[0]) / change
        pace = " and fastest late" if early < 0.48 else " and fastest early" if early > 0.52 else ""
        text = f"Curved trend: {slope} on average{pace}, {reach}."
    return Finding("trend", t, text, sign)


def _variation(series: SeriesParts, t: int, curve: Floats) -> Finding:
    active = series.active(t)
    size = plus_minus(series.warping, float(np.std(curve[active] if active.sum() > 1 else curve)))
    label = "Irregular" if "MAT12" in series.terms.names(t) else "Smooth"
    lasting = f"in spells that last about {series.scale.length(series.memory(t), 2)}"
    if series.memory(t) > series.scale.span / 2:
        lasting = "and keeps to no set level"
    when = series.when(*series.terms.window(t))
    text = f"{label} variation: {series.name} wanders by about {size}{when}, {lasting}."
    return Finding("variation", t, text)
