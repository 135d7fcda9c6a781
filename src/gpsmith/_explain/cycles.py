"""Find a series' cycles: their periods, their sizes, and whether they grow."""

import math
from typing import NamedTuple

import numpy as np

from gpsmith._explain.findings import Finding, TermReading
from gpsmith._explain.series import SeriesParts
from gpsmith._explain.words import from_to, listed, number
from gpsmith._runtime.arrays import Floats

_EVIDENCE = 1.5  # a period is picked from many, so noise alone reaches further than for a trend
_LEAST_REPEATS = 1.5
_WINDOWS, _PHASES = 24, 48
_GROWTH = 1.5  # the ratio of sizes that counts as a change
_LOOSE = 0.15  # how far the periods of two terms of one cycle may differ, if one drifts


class _Wave(NamedTuple):
    term: int
    period: float
    variance: float
    drifts: bool  # it forgets its shape within the series
    blur: float  # the relative width of its peak in the spectrum


def read_cycles(series: SeriesParts, reading: TermReading) -> None:
    """Add the cycles to `reading`. What does not repeat is handed to the slow parts."""
    waves = []
    for t in series.signal:
        period = min(series.terms.lengths(t, "period"), default=math.inf)
        is_seen = series.yardstick.sees(series.cyclic[t], _EVIDENCE)
        if _LEAST_REPEATS * period > series.scale.span:
            series.slow[t] += series.cyclic[t]
        elif is_seen:
            drifts = series.memory(t) < min(series.scale.span / 2, 10 * period)
            blur = period / (2 * math.pi * series.memory(t))
            waves.append(_Wave(t, period, float(series.cyclic[t].var()), drifts, blur))
        if not is_seen:
            reading.idle_cycles.append(t)
    groups: list[list[_Wave]] = []
    for wave in sorted(waves, key=lambda wave: -wave.variance):
        group = next((g for g in groups if _harmonic(wave, g[0], series.scale.span)), None)
        if group is None:
            groups.append([wave])
            continue
        group.append(wave)
        when = series.when(*series.terms.window(wave.term))
        length = series.scale.length(wave.period)
        reading.remarks[wave.term] = f"Adds to the cycle{when}, with a period of {length}."
    reading.findings += [_cycle(series, group) for group in groups]


def _harmonic(wave: _Wave, leader: _Wave, span: float) -> int:
    """Return how many times `wave` fits in the leader's period, or 0 if they fall out of step."""
    k = round(leader.period / wave.period)
    slack = 0.3 * wave.period / span
    if k == 1 and (wave.drifts or leader.drifts):
        slack = _LOOSE + max(wave.blur, leader.blur)
    return k if 1 <= k <= 4 and abs(k * wave.period / leader.period - 1) <= slack else 0


def _cycle(series: SeriesParts, group: list[_Wave]) -> Finding:
    scale, leader = series.scale, group[0]
    fundamental = [wave for wave in group if _harmonic(wave, leader, scale.span) == 1]
    period = float(
        np.average([w.period for w in fundamental], weights=[w.variance for w in fundamental])
    )
    starts, ends = zip(*(series.terms.window(wave.term) for wave in group), strict=True)
    window = max(min(starts), scale.low), min(max(ends), scale.high)
    change, size = _size(*_measure(series, [wave.term for wave in group], period, window))
    every = scale.every(period, roughly=leader.drifts)
    periods = sorted(series.terms.lengths(leader.term, "period"))[1:]
    if slower := [scale.length(p) for p in periods if _LEAST_REPEATS * p <= scale.span]:
        every += f" (in a shape that itself repeats every {listed(slower)})"
    label = f"{scale.rhythm(period)} cycle".strip().capitalize()
    text = f"{label}: {series.name} repeats {every}{series.when(*window)}, {size}"
    if leader.drifts:
        text += f"; its shape drifts over about {scale.length(series.memory(leader.term), 2)}"
    length = period * scale.column.scale
    slack = length * (_LOOSE if leader.drifts else 0.03)
    return Finding(f"{change} cycle".strip(), leader.term, f"{text}.", length, slack)


def _measure(
    series: SeriesParts, terms: list[int], period: float, window: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """Return the time, the level and the distance from trough to peak of single repeats."""
    first, last = window[0], max(window[1] - period, window[0])
    starts = np.linspace(first, last, int(np.clip((last - first) / period + 1, 3, _WINDOWS)))
    nearest = np.minimum(np.searchsorted(series.x, starts), len(series.x) - 1)
    starts = np.minimum(series.x[nearest], last)  # never inside a gap in the data
    grid = starts[:, None] + period * np.arange(_PHASES) / _PHASES
    slow, cyclic = series.terms.split(grid.reshape(-1, 1))
    wave = cyclic[terms].sum(axis=0).reshape(grid.shape)
    level = slow.sum(axis=0).reshape(grid.shape).mean(axis=1)
    restore = series.warping.restore
    sizes = restore(level + wave.max(axis=1)) - restore(level + wave.min(axis=1))
    return starts, restore(level), sizes


def _size(times: Floats, levels: Floats, sizes: Floats) -> tuple[str, str]:
    """Return "growing", "shrinking" or nothing, and the words for the cycle's size."""
    ends = max(1, len(sizes) // 8)
    first, last = float(sizes[:ends].mean()), float(sizes[-ends:].mean())
    swing = "a swing from trough to peak"
    if max(first, last) > _GROWTH * min(first, last) and abs(_correlation(times, sizes)) > 0.8:
        verb, change = ("grows", "growing") if last > first else ("shrinks", "shrinking")
        if _follows(levels, sizes):
            verb += " with the level"
        rounded = (float(f"{size:.2g}") for size in (first, last))
        return change, f"with {swing} that {verb}, {from_to(*rounded)}"
    low, middle, high = np.quantile(sizes, [0.1, 0.5, 0.9])
    if high > 2 * low:
        return "", f"with {swing} that varies between {number(low, 2)} and {number(high, 2)}"
    return "", f"with {swing} of about {number(middle, 2)}"


def _follows(levels: Floats, sizes: Floats) -> bool:
    """Say whether the size is about proportional to a power of the level, from 0.4 to 2."""
    if min(levels.min(), sizes.min()) <= 0 or _correlation(levels, sizes) < 0.9:
        return False
    return bool(0.4 <= np.log(sizes).std() / np.log(levels).std() <= 2)


def _correlation(a: Floats, b: Floats) -> float:
    spread = a.std() * b.std()
    return float(np.mean((a - a.mean()) * (b - b.mean())) / spread) if spread else 0.0
