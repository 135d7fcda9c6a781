"""Find shifts in a series' level, and single rows that lie far off."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp

from gpsmith._explain.evidence.breakdown import Breakdown
from gpsmith._explain.evidence.claims import Claim, ramp, shift
from gpsmith._explain.evidence.rows import Rows
from gpsmith._runtime.arrays import Floats
from gpsmith._stats.robust import robust_std

FAR = 3.0  # standard deviations, beyond which a row counts for less
SETTLED = 3  # rows on either side of a shift, without which it may as well be an outlier
_WIDTHS, WIDEST = (2, 4, 8, 16, 32), 0.025  # in gaps; of the span, beyond which it is variation
_DEGREES = np.array([[2.0], [3], [5], [8], [15], [100], [1000]])  # of the noise's tails, as likely
_EVENTS, _EVENT_RANGE = 0.2, 3.5  # expected in a series; the range of their sizes' logarithm

Ramp = tuple[float, float]  # its middle and its width


class FarRun(NamedTuple):
    """Neighbouring rows that lie far off to one side."""

    first: int
    last: int
    odds: float  # a logarithm, against noise with whatever tails the other rows have
    error: float


def step_scores(split: Breakdown) -> Floats:
    """Return a step's size before each row, in standard errors; 0 where there can be none."""
    rows = split.rows
    z = np.cumsum(split.alpha[::-1])[::-1] / np.sqrt(split.scale * split.informations[1])
    z[1:][np.diff(rows.t) == 0] = z[:SETTLED] = z[1 - SETTLED :] = 0.0
    for claim in split.claims:
        if claim.kind == "shift":
            ends = claim.place + claim.width * np.array([-0.5, 0.5])
            first, last = np.searchsorted(rows.t, ends)
            z[max(first - SETTLED + 1, 0) : last + SETTLED] = 0.0
    return z


def _gains(split: Breakdown, ramps: list[Ramp]) -> Floats:
    B = np.column_stack([ramp(split.rows, *each) for each in ramps])
    return 0.5 * (split.alpha @ B) ** 2 / split.information(B) / split.scale


def _fitted_ramp(split: Breakdown, best: Ramp) -> Ramp:
    """Move its start or its end, in ever smaller steps."""
    for step in split.rows.gap * np.array([8, 4, 4, 2, 2, 1, 1]):
        place, width = best
        moved = [(place + a * step / 2, width + b * step) for a in (-1, 1) for b in (-1, 1)]
        ramps = [best, *(each for each in moved if split.rows.gap < each[1] <= WIDEST)]
        best = ramps[int(_gains(split, ramps).argmax())]
    return best


def best_shift(split: Breakdown) -> Claim | None:
    rows, z = split.rows, step_scores(split)
    if not z.any():
        return None
    between = np.r_[0.0, (rows.t[1:] + rows.t[:-1]) / 2]
    options = [(float(between[np.abs(z).argmax()]), 0.0)]
    for width in (w for w in _WIDTHS if w * rows.gap <= WIDEST and 2 * w < len(z)):
        i = int(np.abs(np.convolve(z, np.ones(width), "same") * (z != 0)).argmax())
        options.append((float(rows.t[i - 1]), width * rows.gap))
    gains = _gains(split, options)
    if gains.argmax():
        options[gains.argmax()] = _fitted_ramp(split, options[gains.argmax()])
        gains = _gains(split, options)
    # Places that fit almost as well as the best share its prior probability.
    n_places = np.count_nonzero(z) / math.exp(logsumexp(z[z != 0] ** 2 / 2) - np.max(z**2) / 2)
    claims = [shift(rows, *option, n_places) for option in options]
    gains -= [claim.penalty for claim in claims]
    return claims[int(gains.argmax())] if gains.max() > -3 else None


def left_out(split: Breakdown) -> tuple[Floats, Floats]:
    """Return each row's distance from what the others predict, and its usual variance."""
    precision, rows = split.informations[0], split.rows
    return split.alpha / precision, split.scale * np.maximum(1 / precision - rows.extra, rows.noise)


def reweighted(split: Breakdown) -> Rows:
    """Give each far row the extra noise that makes it an ordinary one."""
    errors, variances = left_out(split)
    z = np.abs(errors) / np.sqrt(variances)
    usual = max(
        robust_std(z, 0.8, interpolate=True), math.sqrt(split.rows.least_scale / split.scale)
    )
    is_far = z > FAR * usual
    if split.background.logs is not None:  # it drags its neighbours' predictions along
        padded = np.pad(np.where(split.rows.extra > 0, 0.0, z), 1)
        is_far &= (split.rows.extra > 0) | (z >= np.maximum(padded[:-2], padded[2:]))
    extra = (errors**2 / usual**2 - FAR**2 * variances) / split.scale
    return replace(split.rows, extra=np.where(is_far, extra, 0.0))


def far_runs(split: Breakdown) -> list[FarRun]:
    """Return those that heavy tails explain less well than an event does, the clearest first."""
    if not len(far := np.flatnonzero(split.rows.extra)):
        return []
    errors, variances = left_out(split)
    z = errors / np.sqrt(variances)
    squares = np.ones_like(_DEGREES)
    for _ in range(20):  # the scales of Student's t, by EM
        squares = np.mean(
            (_DEGREES + 1) * z**2 / (_DEGREES + z**2 / squares), axis=1, keepdims=True
        )
        squares += 1e-12
    logs = -(_DEGREES + 1) / 2 * np.log1p(z**2 / squares / _DEGREES)
    logs -= betaln(0.5, _DEGREES / 2) + 0.5 * np.log(_DEGREES * squares)
    totals, runs = logs.sum(axis=1), []
    breaks = (np.diff(far) > 1) | (np.diff(np.sign(z[far])) != 0)
    for rows in np.split(far, 1 + np.flatnonzero(breaks)):
        as_event = -np.log(2 * _EVENT_RANGE * np.maximum(np.abs(z[rows]), FAR)).sum()
        odds = as_event + logsumexp(totals - logs[:, rows].sum(axis=1)) - logsumexp(totals)
        odds += math.log(_EVENTS / len(z) / len(rows))
        if odds > 0:
            runs.append(FarRun(rows[0], rows[-1], float(odds), math.sqrt(variances[rows].mean())))
    return sorted(runs, key=lambda run: -run.odds)
