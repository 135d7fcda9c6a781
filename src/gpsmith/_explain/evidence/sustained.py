"""Size what columns do in a series of many rows a day.

There the split's evidence is about the next row, so its background takes in whatever lasts for
hours, such as a holiday or a hot afternoon. Here only a slow level is left to take anything in.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from gpsmith._explain.evidence.background import Background
from gpsmith._explain.evidence.breakdown import Breakdown, ClaimPool
from gpsmith._runtime.workers import one_thread

_LEAST_ROWS, _LEAST_DAYS = 4, 56  # in a day; and so many weeks that a slow level can be told
_LEVEL_DAYS = 7  # to either side, over which the level is an average
_NONE = -30.0  # the log variance of a part that is not there


@one_thread()
def sustained(split: Breakdown, n_days: float) -> Breakdown:
    """Return the split of the same claims and any column's, with errors that count days."""
    rows, per_day = split.rows, len(split.rows) / max(n_days, 1.0)
    claims = [c for c in split.pool.claims if c in split.claims or c.kind == "effect"]
    is_fine = per_day >= _LEAST_ROWS and n_days >= _LEAST_DAYS
    if not is_fine or split.background.logs is None or all(c.kind != "effect" for c in claims):
        return split
    shifts = [claim for claim in claims if claim.kind == "shift"]
    for a, b in itertools.permutations(shifts, 2):  # such a pair would take a holiday's place
        if abs(a.place - b.place) * n_days < _LEVEL_DAYS and a in claims:
            claims.remove(a)
    logs = np.array([math.log(len(rows) / (_LEVEL_DAYS * per_day) ** 2), _NONE, 0, _NONE, 0])
    rows = replace(rows, noise=np.ones(len(rows)), extra=np.zeros(len(rows)))
    first = Breakdown(ClaimPool(claims, Background(rows, logs)), split.variances).settled()
    # The residuals of a day go together, and so count for as little as its sum shows.
    sums = np.bincount((rows.t * n_days).astype(int), first.alpha)
    rows = replace(rows, least_scale=max(float(sums @ sums) / len(rows), rows.least_scale))
    return Breakdown(first.pool.under(Background(rows, logs)), first.variances).settled()
