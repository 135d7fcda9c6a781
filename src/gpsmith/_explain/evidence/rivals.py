"""Accounts without a claim that the search's own family does not hold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gpsmith._explain.evidence.background import Background
from gpsmith._explain.evidence.breakdown import Breakdown, ClaimPool
from gpsmith._explain.evidence.claims import BAND, Claim
from gpsmith._explain.evidence.cycles import LEAST_REPEATS, drifts, spectrum
from gpsmith._runtime.arrays import Floats

_REACH = 8.0  # how many times slower a cycle may be and still meet a faster one, as a week a day
_BESIDE = 6.0  # repeats over the span, which gives a line about ten independent neighbours
_NEAR = 3.0  # the ratio within which a frequency is a neighbour
_STEP = 1e-3  # of the standardised target, for a warping's slope


def against_neighbours(split: Breakdown, claim: Claim, odds: float) -> float:
    """Discount a free cycle's evidence by how far the periods near it exceed the background too."""
    frequencies, gains = spectrum(split)
    is_near = np.abs(np.log(frequencies / claim.place)) < np.log(_NEAR)
    is_near &= np.abs(frequencies - claim.place) > 1
    excess = max(float(gains[is_near].mean()), 1.0) if is_near.any() else 1.0
    return min((odds + claim.penalty) / excess - claim.penalty, odds)


def against_spells(split: Breakdown, claim: Claim, wander: Floats) -> float:
    """Return the most that a free cycle's few repeats can prove, amid wandering of their own size.

    However many rows it has, each repeat is one more look at whether the level comes back.
    """
    ratio = float(split.part(claim).var()) / (float(wander.var()) + 1e-300)
    return (claim.place - LEAST_REPEATS) * max(ratio, 1.0)


def against_model(split: Breakdown, claim: Claim, wander: Floats, own: Sequence[float]) -> float:
    """Give even odds to a period that drifts, is lost in wandering and is not the model's `own`.

    Spells of a usual length make such a hump in the spectrum, and tell nothing of the next peak.
    """
    is_lost = drifts(split, claim) and split.part(claim).var() < wander.var()
    return 0.0 if is_lost and all(abs(f / claim.place - 1) > BAND for f in own) else math.inf


def against_changes(split: Breakdown, claim: Claim) -> float:
    """Return a cycle's odds against being the changes in a stronger one's shape.

    Those spread power between the stronger one's harmonics. A steady period stands out from that
    as lines. One that drifts is itself a spread, and only its size and its distance can tell.
    """
    power, changes = float(split.part(claim).var()), 0.0
    is_spread = drifts(split, claim) and not claim.is_known
    for other in split.claims:
        whole = split.part(other)
        if other.kind == "cycle" and whole.var() > power:
            if is_spread and abs(claim.place / other.place - 1) < BAND:
                return -math.inf
            if drifts(split, other) and other.place < _REACH * claim.place:
                changes += np.var(whole - split.part(other, "shape"))
    if power > changes:
        return math.inf
    return -math.inf if is_spread else _as_lines(split, claim)


def _as_lines(split: Breakdown, claim: Claim) -> float:
    """Return the odds of a cycle's harmonics, taking the power between them for the noise."""
    frequencies, gains = spectrum(split.dropping(claim.blocks))
    is_between = np.abs((frequencies + 1) % claim.place) > 2
    odds = -claim.penalty
    for block in (block for block in split.blocks(claim) if block.name == "shape"):
        ratios = []
        for line in claim.place * np.array(block.harmonics):
            if not (near := gains[is_between & (np.abs(frequencies - line) < _BESIDE)]).size:
                return math.inf  # too few repeats to look between the lines
            ratios.append(np.interp(line, frequencies, gains) / max(near.mean(), 1.0))
        ratio = max(float(np.mean(ratios)), 1.0)
        odds += max(len(ratios) * (ratio - 1 - math.log(ratio)) - block.penalty, 0.0)
    return odds


def unwarped(split: Breakdown, restore: Callable[[Floats], Floats]) -> dict[Claim, float]:
    """Return each interaction's odds in the target's own units, where effects may simply add."""
    rows = split.rows
    y, fit = restore(rows.y), np.clip(split.fit, rows.y.min(), rows.y.max())
    slopes = restore(fit + _STEP) - restore(fit - _STEP)
    stretch = np.maximum(slopes / slopes.mean(), _STEP) ** 2
    own = replace(
        rows,
        y=(y - y.mean()) / (slopes.mean() / (2 * _STEP)),
        noise=rows.noise * stretch,
        extra=rows.extra * stretch,
    )
    pool = ClaimPool(split.pool.claims, Background(own, split.background.logs))
    best, odds = Breakdown(pool, split.variances).settled(), {}
    for claim in (each for each in split.claims if each.kind == "interaction"):
        held = best if claim in best.claims else best.adding(claim)
        rival = best.dropping(claim.blocks).settled(banned=[claim])
        odds[claim] = held.score - rival.score
    return odds
