"""What might be said of the rows, each as some blocks of basis functions.

A penalty is a negative log prior probability. Those of claims were set on the tuning seeds of
`benchmarks.findings`, so that confidences come true as often as they say.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.polynomial.legendre import legvander

from gpsmith._explain.evidence.rows import Rows
from gpsmith._runtime.arrays import Floats
from gpsmith._stats.spectrum import is_harmonic

FIRST, FURTHER = 1.5, 2.5  # the penalties of a claim's plainest block, and of each other one
_TREND_PENALTY, _SHIFT_PENALTY = 0.5, 2.0
SAME = 0.6  # repeats over the span, by which two frequencies must differ to be told apart
NEAR = 0.015  # relative; a period this close to another is that one, drifting
BAND = 0.15  # relative; the side peaks of a cycle that drifts lie within it
_SLOW_BEAT = 2.0  # repeats over the span; a slower beat is only a swing that changes
_OVERTONES = 4  # the harmonics that are often strong enough to pass for cycles of their own


@dataclass(frozen=True, eq=False)
class Block:
    """Basis functions whose weights share one prior variance."""

    name: str
    basis: Floats = field(repr=False)  # (rows, functions)
    penalty: float = FURTHER
    harmonics: tuple[int, ...] = ()  # of a cycle


@dataclass(frozen=True, eq=False)
class Claim:
    kind: Literal["trend", "cycle", "shift", "effect", "interaction", "groups"]
    columns: tuple[int, ...]
    penalty: float
    blocks: tuple[Block, ...] = field(repr=False)
    place: float = 0.0  # a cycle's frequency, or the middle of a shift, in the time of `Rows.t`
    width: float = 0.0  # of a shift
    is_known: bool = False  # the calendar or the user gave the period

    def overlaps(self, other: "Claim") -> bool:
        """Say whether the two are one cycle, which an account may hold only once."""
        if self is other or not self.kind == other.kind == "cycle":
            return False
        slow, fast = sorted((self, other), key=lambda claim: claim.place)
        reach = max(SAME, NEAR * slow.place, min(_SLOW_BEAT, BAND * slow.place))
        highest = 1 if fast.is_known else _OVERTONES
        return is_harmonic(fast.place, slow.place, resolution=reach, highest=highest)


def octaves(last: int, singly: int) -> Iterable[range]:
    """Group the orders 1 to `last`: the first few singly, and then up to each doubling.

    >>> [list(group) for group in octaves(10, 2)]
    [[1], [2], [3, 4], [5, 6, 7, 8], [9, 10]]
    """
    first = 1
    while first <= last:
        end = first + 1 if first <= singly else min(2 * first - 1, last + 1)
        yield range(first, end)
        first = end


def trend(rows: Rows) -> Claim:
    assert rows.time is not None
    P = legvander(2 * rows.t - 1, 4).astype(np.float64)
    blocks = (
        Block("line", P[:, 1:2], FIRST),
        Block("bend", P[:, 2:3]),
        Block("curve", P[:, 3:], 3.0),
    )
    return Claim("trend", (rows.time,), _TREND_PENALTY, blocks[: len(rows.gaps) // 4 + 1])


def shift(rows: Rows, place: float, width: float, n_places: float) -> Claim:
    """Return the claim of a change of level over `width`, picked from `n_places` places."""
    assert rows.time is not None
    block = Block("step", ramp(rows, place, width)[:, None], FIRST)
    penalty = _SHIFT_PENALTY + math.log(n_places) + FURTHER * bool(width)
    return Claim("shift", (rows.time,), penalty, (block,), place, width)


def ramp(rows: Rows, place: float, width: float) -> Floats:
    return np.clip(0.5 + (rows.t - place) / (width or 1e-300), 0.0, 1.0)
