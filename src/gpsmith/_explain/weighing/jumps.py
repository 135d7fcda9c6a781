"""Find shifts in a series' level, and single rows that lie far off."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from gpsmith._explain.weighing.claims import Claim, ramp, shift
from gpsmith._explain.weighing.rows import Rows
from gpsmith._explain.weighing.split import Split
from gpsmith._runtime.arrays import Floats

FAR = 3.0  # standard deviations, beyond which a row counts for less
_SETTLED = 3  # rows on either side of a shift, without which it may as well be an outlier
_WIDTHS, _WIDEST = (2, 4, 8, 16, 32), 0.025  # in gaps; of the span, beyond which it is variation


def step_scores(split: Split) -> Floats:
    """Return a step's size before each row, in standard errors; 0 where there can be none."""
    rows = split.rows
    z = np.cumsum(split.pull[::-1])[::-1] / np.sqrt(split.scale * split.informations[1])
    z[1:][np.diff(rows.t) == 0] = z[:_SETTLED] = z[1 - _SETTLED :] = 0.0
    for claim in split.claims:
        if claim.kind == "shift":
            ends = claim.place + claim.width * np.array([-0.5, 0.5])
            first, last = np.searchsorted(rows.t, ends)
            z[max(first - _SETTLED + 1, 0) : last + _SETTLED] = 0.0
    return z


def best_shift(split: Split) -> Claim | None:
    rows, z = split.rows, step_scores(split)
    if not z.any():
        return None
    between = np.r_[0.0, (rows.t[1:] + rows.t[:-1]) / 2]
    options = [(float(between[np.abs(z).argmax()]), 0.0)]
    for width in (w for w in _WIDTHS if w * rows.gap <= _WIDEST and 2 * w < len(z)):
        i = int(np.abs(np.convolve(z, np.ones(width), "same") * (z != 0)).argmax())
        options.append((float(rows.t[i - 1]), width * rows.gap))
    B = np.column_stack([ramp(rows, *option) for option in options])
    gains = 0.5 * (split.pull @ B) ** 2 / split.information(B) / split.scale
    # Places that fit almost as well as the best share its prior probability.
    n_places = np.count_nonzero(z) / math.exp(logsumexp(z[z != 0] ** 2 / 2) - np.max(z**2) / 2)
    claims = [shift(rows, *option, n_places) for option in options]
    gains -= [claim.price for claim in claims]
    return claims[int(gains.argmax())] if gains.max() > -3 else None


def left_out(split: Split) -> tuple[Floats, Floats]:
    """Return each row's distance from what the others predict, and its usual variance."""
    precision, rows = split.informations[0], split.rows
    return split.pull / precision, split.scale * np.maximum(1 / precision - rows.extra, rows.noise)


def reweighted(split: Split) -> Rows:
    """Give each far row the extra noise that makes it an ordinary one."""
    errors, variances = left_out(split)
    z = np.abs(errors) / np.sqrt(variances)
    usual = max(np.quantile(z, 0.8) / 1.2816, math.sqrt(split.rows.least_scale / split.scale))
    is_far = z > FAR * usual
    if split.background.logs is not None:  # it drags its neighbours' predictions along
        padded = np.pad(np.where(split.rows.extra > 0, 0.0, z), 1)
        is_far &= (split.rows.extra > 0) | (z >= np.maximum(padded[:-2], padded[2:]))
    extra = (errors**2 / usual**2 - FAR**2 * variances) / split.scale
    return replace(split.rows, extra=np.where(is_far, extra, 0.0))
