"""Accounts without a claim that the search's own family does not hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpsmith._explain.weighing.background import Background
from gpsmith._explain.weighing.breakdown import Breakdown, ClaimPool
from gpsmith._explain.weighing.claims import Claim
from gpsmith._explain.weighing.cycles import LEAST_REPEATS, drifts, spectrum
from gpsmith._runtime.arrays import Floats

_NEAR = 3.0  # the ratio within which a frequency is a neighbour
_STEP = 1e-3  # of the standardised target, for a warping's slope


def against_neighbours(split: Breakdown, claim: Claim, odds: float) -> float:
    """Discount a free cycle's evidence by how far the periods near it exceed the background too."""
    frequencies, gains = spectrum(split)
    is_near = np.abs(np.log(frequencies / claim.place)) < np.log(_NEAR)
    is_near &= np.abs(frequencies - claim.place) > 1
    excess = max(float(gains[is_near].mean()), 1.0) if is_near.any() else 1.0
    return min((odds + claim.price) / excess - claim.price, odds)


def against_spells(split: Breakdown, claim: Claim, wander: Floats) -> float:
    """Return the most that a free cycle's few repeats can prove, amid wandering of their own size.

    However many rows it has, each repeat is one more look at whether the level comes back.
    """
    ratio = float(split.part(claim).var()) / (float(wander.var()) + 1e-300)
    return (claim.place - LEAST_REPEATS) * max(ratio, 1.0)


def is_side_peak(split: Breakdown, claim: Claim) -> bool:
    """Say whether a drifting cycle is weaker than the changes in stronger cycles' shapes.

    A cycle whose shape changes spreads power between its harmonics. A steady period stands out
    from that as a line, but one that drifts is itself a spread, and only its size can tell.
    """
    power, changes = float(split.part(claim).var()), 0.0
    for other in split.claims if drifts(split, claim) else ():
        if other.kind == "cycle" and other.place < 2 * claim.place and drifts(split, other):
            whole = split.part(other)
            if whole.var() > power:
                steady = [b for b in split.blocks(other) if b.name == "shape"]
                changes += np.var(whole - sum(b.basis @ split.weights_of(b) for b in steady))
    return power < changes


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
        held = (
            best
            if claim in best.claims
            else Breakdown(pool, best.variances | best.promise(claim)[1])
        )
        odds[claim] = (
            held.score - Breakdown(pool, best.without(claim.blocks)).settled(banned=[claim]).score
        )
    return odds
