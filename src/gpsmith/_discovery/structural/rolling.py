"""How a member would have forecast its latest rows, from every origin at once.

With K = LLᵀ and e = L⁻¹y, the error at row j of a forecast from the rows before i is Σ L[j, k]·e[k]
over k from i to j. The evidence is about the next row alone, and says little of long horizons.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from gpsmith._gp.data import NOISE, Data, embed, row_noise
from gpsmith._gp.inference.windowed import thinning
from gpsmith._gp.linalg import cholesky
from gpsmith._model.member import Member
from gpsmith._runtime.arrays import Floats

_SCORED, _BEFORE = 300, 400  # the latest rows, and a thinning of those before them
_LEADS = 1.3  # times √rows is the longest lead: 6 of 20 years, 14 of 120 months, 39 of 900 hours
_HALF_LIFE = 100  # rows, of the memory of how large the surprises have been
_USUAL_ROWS = 10  # the fitted size of the surprises counts for so many
_LARGEST_SURPRISE = 4.0
_IGNORED = 1e6  # an outlier's noise variance
_SHARPNESS = 0.4  # times √(rows scored) is the power of the error by which a member is weighed
_LEAST_WEIGHT = 0.05  # of the best member's


class Rolled(NamedTuple):
    error: float  # mean absolute, in the target's units, over all leads
    surprise: float  # the latest one-step errors' size, over what the member expects
    n_rows: int


def roll(member: Member) -> Rolled:
    training, data, warping = member.training, member.inference.data, member.likelihood.warping
    actual = training.observed.y
    if not member.likelihood.is_symmetric:  # its sites are no observations, so all weigh alike
        return Rolled(1.0, 1.0, 0)
    if training.outliers:  # they are forecast like any other row, and teach nothing
        whole = replace(training, outliers=(), likelihood=member.likelihood)
        data, actual = whole.data, whole.observed.y
        extra = np.where(np.isin(whole.rows, training.outliers), _IGNORED, 0.0)
        data = Data(data.X, data.y, extra if data.known_noise is None else extra + data.known_noise)
    n = len(data.y)
    first = max(n // 3, n - _SCORED)
    rows = np.append(first - thinning(first, _BEFORE)[::-1], np.arange(first, n))
    data, cov = data.take(rows), member.cov
    A = embed(cov, member.theta, data.X)
    K = cov.matrix(A, mirror=False)
    K.flat[:: A.n + 1] += row_noise(cov, member.theta, A, data)
    L = cholesky(K)[0]
    e = blas.dtrsv(L, data.y, lower=True)

    scored = np.arange(len(rows) - (n - first), len(rows))[:, None]
    known = scored - np.arange(min(round(_LEADS * math.sqrt(n)), scored[0, 0] + 1))
    errors = np.cumsum(L[scored, known] * e[known], axis=1)
    forecasts = warping.restore(data.y[scored] - errors)
    # An absolute error is what a quantile loses, and it gives rare large errors less say.
    sizes = np.minimum(np.abs(e[scored[:, 0]]), _LARGEST_SURPRISE) * math.sqrt(math.pi / 2)
    recency = 0.5 ** (np.arange(len(sizes))[::-1] / _HALF_LIFE)
    surprise = (recency @ sizes + _USUAL_ROWS) / (recency.sum() + _USUAL_ROWS)
    error = np.abs(forecasts - actual[first:, None]).mean()
    return Rolled(float(error), float(surprise), len(sizes))


def calibrated(member: Member, rolled: Rolled, weight: float) -> Member:
    """Return the member with the same mean, and variances that suit the latest surprises.

    Fitted parameters suit their own rows, so new errors are larger still (Akaike 1970).
    """
    theta, cov = member.theta.copy(), member.cov
    if not (member.problem.needs_refining or member.inference.data.has_row_noise):
        share = min(len(cov.variances) / len(member.training.rows), 1 / 3)
        theta[[*cov.variances, NOISE]] += math.log(rolled.surprise**2 * (1 + share) / (1 - share))
    scaled = Member.of(member.training, member.kernel, theta, member.problem, weight)
    vars(scaled)["cov"] = cov
    return scaled


def weights(rolls: list[Rolled], prior: Floats | float = 1.0) -> Floats:
    """The fewer the rows, the more alike the weights. Those too small to matter are 0."""
    errors = np.array([each.error for each in rolls]) + 1e-300
    odds = prior * (errors.min() / errors) ** (_SHARPNESS * math.sqrt(rolls[0].n_rows))
    odds[odds < _LEAST_WEIGHT * odds.max()] = 0.0
    return odds / odds.sum()
