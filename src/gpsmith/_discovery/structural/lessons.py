"""What some series of a collection showed, as priors and a short list for the others."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from gpsmith._discovery.structural.fitting import Learnt

_COMMON = 0.3  # the share of the series that must have a part, for the others to be given it
_LEAST_SERIES = 5  # that show a parameter, for its prior to be learnt
# Fitted values are shrunk towards the old prior, so they scatter less than the true ones.
_LEAST_SPREAD = 0.8
_SAME_PERIOD = 0.01


class Finalist(msgspec.Struct, array_like=True):
    style: str
    likelihood: str
    weight: float
    shifts: dict[str, list[float]]  # by part: theta, less the centre of the part's own prior


class Experience(msgspec.Struct):
    """What the search on one series found."""

    parts: list[str] = []
    periods: list[float] = []  # that it found itself, in the time column's unit
    finalists: list[Finalist] = []


class Lessons(NamedTuple):
    parts: frozenset[str]
    periods: list[float]
    variants: list[tuple[str, str]]  # of style and likelihood, the best first
    styles: frozenset[str]  # that have a fair share of the weight
    priors: dict[str, Learnt]  # by style


def learn(experiences: Sequence[Experience]) -> Lessons | None:
    experiences = [each for each in experiences if each.finalists]
    if len(experiences) < _LEAST_SERIES:
        return None
    least = _COMMON * len(experiences)
    counts = Counter(name for each in experiences for name in each.parts)
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    shifts: defaultdict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for each in experiences:
        best = {f.style: f for f in sorted(each.finalists, key=lambda f: f.weight)}
        for finalist in each.finalists:
            totals[finalist.style, finalist.likelihood] += finalist.weight
        for style, finalist in best.items():
            for name, shift in finalist.shifts.items():
                shifts[style, name].append(shift)
    by_style = {s: sum(totals[v] for v in totals if v[0] == s) for s, _ in totals}
    for style in by_style:  # one form will stand for a mixture, and a root lies between the others
        ends = (totals.get((style, f"gaussian {name}"), 0.0) for name in (None, "log"))
        totals[style, "gaussian power"] += 2 * min(ends)
    priors: dict[str, dict] = defaultdict(dict)
    for (style, name), values in shifts.items():
        if len(values) >= _LEAST_SERIES and len({len(value) for value in values}) == 1:
            spread = np.hypot(np.std(values, axis=0), _LEAST_SPREAD)
            priors[style][name] = np.mean(values, axis=0), spread
    return Lessons(
        frozenset(name for name, count in counts.items() if count >= least),
        _common([period for each in experiences for period in each.periods], least),
        sorted(totals, key=lambda variant: -totals[variant]),
        frozenset(style for style, weight in by_style.items() if weight >= least),
        dict(priors),
    )


def _common(periods: list[float], least: float) -> list[float]:
    found, left = [], np.array(periods)
    while len(left):
        alike = np.abs(left / left[:, None] - 1) < _SAME_PERIOD
        group = alike[alike.sum(axis=1).argmax()]
        if group.sum() < least:
            break
        found.append(float(np.median(left[group])))
        left = left[~group]
    return sorted(found)
