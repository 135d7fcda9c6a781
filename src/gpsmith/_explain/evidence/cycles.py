"""Claims of cycles. A cycle owns its harmonics, the drift of its shape, and its beats.

Frequencies count repeats over the span, so two are told apart if they differ by about 1.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.fft import next_fast_len, rfft

from gpsmith._explain.evidence.breakdown import Breakdown
from gpsmith._explain.evidence.claims import BAND, FIRST, FURTHER, NEAR, SAME, Block, Claim, octaves
from gpsmith._explain.evidence.rows import Rows
from gpsmith._runtime.arrays import Floats
from gpsmith._stats.spectrum import is_harmonic

LEAST_KNOWN_REPEATS, LEAST_REPEATS = 1.5, 2.5
_KNOWN_PENALTY, _FREE_PENALTY = 0.5, 1.5
_HARMONICS, _ALIASED = 32, 8  # at most; and those that may pass the rows' own frequency
_WEEK_HARMONICS = 84  # which give each hour of the week its own value
_DRIFTS, _OVERTONE_DRIFTS = 32, 8  # half-waves over the span, in which a shape may change
_PADDING, _BINS = 8, 2**17


def _waves(t: Floats, frequencies: Sequence[float] | Floats) -> Floats:
    phases = 2 * np.pi * np.outer(t, frequencies)
    return np.hstack([np.cos(phases), np.sin(phases)])


def is_multiple(frequency: float, of: float, highest: int = _HARMONICS) -> bool:
    return is_harmonic(frequency, of, resolution=SAME, highest=highest)


def is_calendars(frequency: float, known: Sequence[float]) -> bool:
    return any(abs(frequency - f) < min(SAME, NEAR * f) for f in known)


def cycle(rows: Rows, clock: Floats, frequency: float, known: Sequence[float]) -> Claim:
    """Return the claim of a cycle, without the harmonics that `known` frequencies own.

    `clock` is `rows.t` in local time.
    """
    assert rows.time is not None
    is_known, last = frequency in known, int(0.505 / rows.finest / frequency)
    faster = [f for f in known if f > frequency]
    is_week = is_known and any(abs(f / frequency - 7) < 1e-6 for f in faster)
    last = min(last, _WEEK_HARMONICS if is_week else _HARMONICS, len(rows) // 4 + 1)
    t, blocks = clock if is_known else rows.t, []
    for group in octaves(max(last, 1 if is_known else _ALIASED), 4):
        own = tuple(
            k for k in group if k == 1 or not any(is_multiple(k * frequency, f) for f in faster)
        )
        if own:
            basis = _waves(t, frequency * np.array(own))
            blocks.append(Block("shape", basis, FIRST if own == (1,) else FURTHER, own))
    shapes, most = list(blocks), min(_DRIFTS, int(frequency / 2))
    for shape in shapes[: 5 if is_known else 4]:  # all that twelve months can show
        blocks.append(_changing("growth", shape, 2 * rows.t[:, None] - 1))
    drifting = [(shapes[0], group) for group in list(octaves(most, 1))[1:]]
    if not is_known and most > 1:  # where a period drifts, its overtones drift the more
        drifting += [(shape, range(1, min(most, _OVERTONE_DRIFTS) + 1)) for shape in shapes[1:4]]
    for shape, orders in drifting:
        blocks.append(_changing("drift", shape, np.cos(np.pi * np.outer(rows.t, orders))))
    penalty = _KNOWN_PENALTY if is_known else _FREE_PENALTY + math.log(frequency * _octaves(rows))
    return Claim("cycle", (rows.time,), penalty, tuple(blocks), frequency, is_known=is_known)


def _changing(name: str, shape: Block, envelopes: Floats) -> Block:
    basis = (shape.basis[:, :, None] * envelopes[:, None]).reshape(len(envelopes), -1)
    return Block(name, basis, 3.0, shape.harmonics)


def _octaves(rows: Rows) -> float:
    """Return the width of the range over which a free period's prior is log-uniform."""
    return max(math.log(0.5 / rows.gap / LEAST_REPEATS), 1.0)


def with_beats(slow: Claim, fast: Claim, clock: Floats) -> Claim:
    """Let the slower cycle change the faster one's shape."""
    beats = [k * fast.place + sign * slow.place for k in (1, 2) for sign in (-1, 1)]
    return replace(slow, blocks=(*slow.blocks, Block("beats", _waves(clock, beats), 3.0, (1,))))


def drifts(split: Breakdown, claim: Claim) -> bool:
    return any(block.name == "drift" for block in split.blocks(claim))


def with_lower_harmonics(split: Breakdown, claim: Claim) -> Breakdown:
    """Give each unused harmonic the variance of the next one in use, for drawing.

    Wandering hides the low harmonics of a sharp peak, and the high ones alone would ring.
    """
    added, variance = {}, 0.0
    for block in (block for block in reversed(claim.blocks) if block.name == "shape"):
        variance = split.variances.get(block, variance)
        if variance and block not in split.variances:
            added[block] = variance
    return Breakdown(split.pool, split.variances | added, updates=0) if added else split


def is_taken(split: Breakdown, frequency: float) -> bool:
    """Say whether a peak is a harmonic, a side peak or a beat of a cycle in use."""
    cycles = [claim for claim in split.claims if claim.kind == "cycle"]
    for claim in cycles:
        blocks = split.blocks(claim)
        reach = BAND * claim.place if any(b.name != "shape" for b in blocks) else 0.0
        if any(block.name == "drift" and block.harmonics != (1,) for block in blocks):
            reach *= 2  # as the side peaks of its second harmonic do
        highest = 2 * max(k for block in blocks for k in block.harmonics) + 2
        if is_harmonic(frequency, claim.place, resolution=max(reach, SAME), highest=highest):
            return True
        for fast in cycles:
            offset = abs(frequency - round(frequency / fast.place) * fast.place)
            if claim.place < fast.place / 3 < frequency and is_multiple(offset, claim.place, 3):
                return True
    return False


def spectrum(split: Breakdown) -> tuple[Floats, Floats]:
    """Return frequencies, and the log likelihood that a sine of each would add; 1 on average."""
    rows, top = split.rows, 0.5 / split.rows.gap
    if top <= LEAST_REPEATS:
        return np.empty(0), np.empty(0)
    bins = min(round(16 * top), _BINS)  # so that a phase is off by 11° at most
    size = next_fast_len(_PADDING * bins, real=True)
    sums = rfft(np.bincount(np.rint(rows.t * bins).astype(int), split.alpha), size)
    frequencies = np.arange(len(sums)) * bins / size
    kept = (frequencies >= LEAST_REPEATS) & (frequencies <= top)
    probes = np.geomspace(LEAST_REPEATS, top, 16)
    energy = (
        (split.background.whiten(_waves(rows.t, probes)) ** 2).sum(axis=0).reshape(2, -1).sum(0)
    )
    usual = np.exp(np.interp(np.log(frequencies[kept]), np.log(probes), np.log(energy)))
    return frequencies[kept], np.abs(sums[kept]) ** 2 / usual / split.scale


def peak(split: Breakdown) -> float | None:
    """Return the most promising frequency that nothing accounts for."""
    frequencies, gains = spectrum(split)
    scores = gains - np.log(frequencies)
    tops = 1 + np.flatnonzero((scores[1:-1] > scores[:-2]) & (scores[1:-1] >= scores[2:]))
    for i in tops[np.argsort(-scores[tops])][:30]:
        frequency = float(frequencies[i])
        if scores[i] > 0 and not is_taken(split, frequency):
            return frequency
    return None


def correction(split: Breakdown, claim: Claim) -> tuple[float, float]:
    """Return a Gauss–Newton step in a cycle's frequency, and the frequency's standard error."""
    slope = np.zeros(len(split.rows))
    for block in split.blocks(claim):
        if block.name in ("shape", "growth"):
            (a, b), k = np.split(split.weights_of(block), 2), np.array(block.harmonics)
            slope += block.basis @ np.r_[k * b, -k * a]
    slope *= 2 * np.pi * (split.rows.t - 0.5)
    information = float(split.information(slope[:, None])[0])
    step = float(np.clip(slope @ split.alpha / information, -0.3, 0.3))
    return step, min(math.sqrt(split.scale / information), BAND * claim.place)
