"""Empirical Bayes for many series: a few full searches give the others their parts and priors."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._model.gp import GP
from gpsmith._model.spec import Learnt, Spec
from gpsmith._search.strategies.parts.catalogue import FOUND_CYCLE

_COMMON = 0.3  # the share of the series that must have a part, for the others to be given it
_LEAST_SERIES = 5  # that show a hyperparameter, for its prior to be learnt
# Fitted values are shrunk towards the old prior, so they scatter less than the true ones.
_LEAST_SPREAD = 0.8
_SAME_PERIOD = 0.01


def label(likelihood: Likelihood) -> str:
    return f"{likelihood.name} {likelihood.warping.transform}"


class Variant(msgspec.Struct, array_like=True):
    """One member of a series' model, or one that it was offered."""

    style: str
    likelihood: str
    weight: float
    shifts: dict[str, list[float]]  # by part: theta, less the centre of the part's own prior


class Profile(msgspec.Struct):
    """What the search on one series found. A saved forecaster holds it."""

    parts: list[str] = []
    periods: list[float] = []  # that it found itself, in the time column's unit
    variants: list[Variant] = []
    end: float | None = None  # the last time that it saw, in the same unit

    @classmethod
    def of(cls, specs: Mapping[GP, Spec], weights: Mapping[GP, float]) -> Self:
        """The specs differ only in their style and likelihood."""
        variants = []
        for member, spec in specs.items():
            shifts = member.theta - spec.own_priors(member.cov, member.likelihood)[0]
            by_part = {name: shifts[at].tolist() for name, at in spec.places(member.cov).items()}
            weight = weights.get(member, 0.0)
            variants.append(Variant(spec.style, label(spec.likelihood), weight, by_part))
        time = member.dataset.inputs[member.dataset.schema.time or 0]
        found = [dict(part.priors) for part in spec.parts if part.name.startswith(FOUND_CYCLE)]
        periods = [
            float(time.scale) * math.exp(each["period"].centre)
            for each in found
            if "period" in each
        ]
        end = member.dataset.X[:, member.dataset.columns.index(time)].max()
        return cls(list(spec.names), periods, variants, float(end))


class SharedPriors(NamedTuple):
    parts: frozenset[str]
    periods: list[float]
    variants: list[tuple[str, str]]  # of style and likelihood, the best first
    styles: frozenset[str]  # that have a fair share of the weight
    learnt: dict[str, Learnt]  # by style


def share(profiles: Sequence[Profile]) -> SharedPriors | None:
    """Return what the series have in common, unless they are too few to tell."""
    profiles = [profile for profile in profiles if profile.variants]
    if len(profiles) < _LEAST_SERIES:
        return None
    least = _COMMON * len(profiles)
    counts = Counter(name for profile in profiles for name in profile.parts)
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    shifts: defaultdict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for profile in profiles:
        best = {v.style: v for v in sorted(profile.variants, key=lambda v: v.weight)}
        for variant in profile.variants:
            totals[variant.style, variant.likelihood] += variant.weight
        for style, variant in best.items():
            for name, shift in variant.shifts.items():
                shifts[style, name].append(shift)
    by_style = {s: sum(totals[v] for v in totals if v[0] == s) for s, _ in totals}
    for style in by_style:  # one member will stand for a mixture, and a root lies between the rest
        ends = (totals.get((style, f"gaussian {name}"), 0.0) for name in (None, "log"))
        totals[style, "gaussian sqrt"] += 2 * min(ends)
    learnt: dict[str, dict] = defaultdict(dict)
    for (style, name), values in shifts.items():
        if len(values) >= _LEAST_SERIES and len({len(value) for value in values}) == 1:
            spread = np.hypot(np.std(values, axis=0), _LEAST_SPREAD)
            learnt[style][name] = np.mean(values, axis=0), spread
    return SharedPriors(
        frozenset(name for name, count in counts.items() if count >= least),
        _common([period for profile in profiles for period in profile.periods], least),
        sorted(totals, key=lambda variant: -totals[variant]),
        frozenset(style for style, weight in by_style.items() if weight >= least),
        dict(learnt),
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
