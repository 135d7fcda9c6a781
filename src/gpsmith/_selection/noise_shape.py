"""Find the shape of the noise as a mixture of normals, where one normal will not do.

Each residual also holds the function's own doubt, so this is extreme deconvolution (Bovy, Hogg and
Roweis 2011), fitted by EM.
"""

import math
from itertools import pairwise

import numpy as np

from gpsmith._gp.likelihoods.gaussian import log_normal
from gpsmith._gp.likelihoods.student import log_student
from gpsmith._model.noise import Hump
from gpsmith._runtime.arrays import Floats
from gpsmith._stats.robust import robust_std

_LEAST_ROWS = 20
_FAR = 3.0  # robust standard deviations, beyond which rows start a component of their own
_ALONE = 4.0  # times the next row on its side. Lognormal sizes of spread 1 do so 1 time in 20
_NORMAL = 6.0  # the statistic of Jarque and Bera that normal residuals pass 1 time in 20
_STEPS = 25
_LEAST_VARIANCE = 1e-4  # of the fitted noise, so that equal values keep a density


def find_blunders(z: Floats) -> np.ndarray:
    """Flag far residuals that have no other near their size, such as typing errors.

    What has happened once, and is unlike all else, has no rate at which to come back.
    """
    flags, far = np.zeros(len(z), dtype=bool), _ALONE * _FAR * robust_std(z - np.median(z), 0.8)
    for side in (z - np.median(z), np.median(z) - z):
        order = np.argsort(-side)[: len(z) // 2]
        for row, below in pairwise(order):
            if side[row] <= max(far, _ALONE * side[below]):
                break
            flags[row] = True
    return flags


def fit_humps(
    errors: Floats,
    doubt: Floats,
    varied: Floats,
    fitted: Floats,
    degrees: float | None,
    *,
    is_needed: bool = False,
) -> tuple[Hump, ...]:
    """Return the best mixture, or none if the likelihood's own shape does about as well.

    The bulk's variance is near `varied`, and that of far rows may follow it or `fitted`. `degrees`
    are those of Student's t, if that is the likelihood. One that `is_needed` has no rival.
    """
    n, z = len(errors), errors / np.sqrt(doubt + varied)
    if n < _LEAST_ROWS or not np.ptp(z) or (degrees is None and _jarque_bera(z) < _NORMAL):
        return ()
    if is_needed:
        own = -math.inf
    elif degrees is None:
        own = log_normal(errors, np.mean(z**2) * (doubt + varied)).sum()
    else:
        own = max(log_student(errors, doubt, k * varied, degrees).sum() for k in (0.6, 1.0, 1.6))
    centred = z - np.median(z)
    spread = robust_std(centred, 0.5) or robust_std(centred, 0.9)
    sizes = centred / (spread + 1e-150)
    starts = [
        np.abs(sizes) > _FAR - 1,
        (sizes > _FAR - 1) + 2 * (sizes < 1 - _FAR),
        np.digitize(np.abs(sizes), [1.0, _FAR + 1]),
    ]
    best: tuple[Hump, ...] = ()
    for follows in (True, False) if np.ptp(varied / fitted) else (True,):
        for labels in starts:
            members = np.unique(labels)[:, None] == labels
            units = np.array([varied, *[varied if follows else fitted] * (len(members) - 1)])
            score, found = _climb(errors, doubt, np.sqrt(units), members * 1.0)
            if len(found) > 1 and (score := score - (len(found) - 1) * max(math.log(n), 5)) > own:
                own = score
                best = tuple(Hump(*row, follows or not k) for k, row in enumerate(found))
    return best


def _jarque_bera(z: Floats) -> float:
    z = (z - z.mean()) / z.std()
    return len(z) * float(np.mean(z**3) ** 2 / 6 + (np.mean(z**4) - 3) ** 2 / 24)


def _climb(
    errors: Floats, doubt: Floats, units: Floats, members: Floats
) -> tuple[float, list[tuple[float, float, float]]]:
    """Return the log likelihood, and each component's share, shift and variance in its `units`."""
    x, extra, log_units = errors / units, doubt / units**2, np.log(units)
    counts = members.sum(axis=1, keepdims=True)
    shifts = (members * x).sum(axis=1, keepdims=True) / counts
    variances = (members * (x - shifts) ** 2).sum(axis=1, keepdims=True) / counts + 1e-3
    before = score = -math.inf
    for _ in range(_STEPS):
        # A few far rows say little of how much their sizes differ.
        variances = np.maximum(variances, np.maximum(shifts**2 / (2 * counts), _LEAST_VARIANCE))
        totals = variances + extra
        logs = np.log(counts) + log_normal(x - shifts, totals) - log_units
        densities = np.exp(logs - (highest := logs.max(axis=0)))  # far quicker than `logsumexp`
        each = highest + np.log(sums := densities.sum(axis=0))
        before, score = score, float(each.sum() - len(errors) * math.log(counts.sum()))
        found = counts / counts.sum(), shifts, variances
        if score - before < 0.02:
            break
        members = densities / sums + 1e-12
        counts, weights = members.sum(axis=1, keepdims=True), members / totals
        total = weights.sum(axis=1, keepdims=True)
        shifts = (weights * x).sum(axis=1, keepdims=True) / total
        variances = (
            variances * (weights * (x - shifts) ** 2 / totals).sum(axis=1, keepdims=True) / total
        )
    if counts.min() < 1:  # a component has died
        return -math.inf, []
    return score, [tuple(row) for row in np.hstack(found).tolist()]  # type: ignore[misc]
