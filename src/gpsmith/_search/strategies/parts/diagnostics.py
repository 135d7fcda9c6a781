"""Residual diagnostics, which suggest the next part to try: a jump, or another cycle."""

import numpy as np

from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.parts.catalogue import Catalogue
from gpsmith._stats.robust import robust_std
from gpsmith._stats.spectrum import find_periods

LEAST_ROWS = 8

_JUMP = 4.0  # robust standard deviations
_SETTLED = 3  # rows after a jump, without which it may as well be an outlier
_PEAK = 6.0  # a strength that noise often reaches; the evidence then decides


def robust_sizes(values: Floats) -> Floats:
    return np.abs(values) / (robust_std(values, 0.8) + 1e-150)


def find_jump(member: GP, caution: float) -> float | None:
    """Return the likeliest place of a jump, if it is `caution` times as clear as is usually asked.

    The score statistic of a jump before row i is Σ α over j ≥ i, where α = K⁻¹y.
    """
    X = member.problem.observed.X
    if len(X) < LEAST_ROWS:
        return None
    alpha, x = member.posterior.around(X[:1]).weights, X[:, member.dataset.schema.time]
    sizes = robust_sizes(np.cumsum(alpha[::-1])[::-1])
    sizes[1:][np.diff(x) == 0] = sizes[:_SETTLED] = sizes[1 - _SETTLED :] = 0.0
    i = int(sizes.argmax())
    return float(x[i - 1] + x[i]) / 2 if sizes[i] > caution * _JUMP else None


def find_other_periods(member: GP, catalogue: Catalogue) -> list[float]:
    """Return the peaks of the spectrum that are no harmonic of one of the member's cycles."""
    known = np.array(member.periods()) * catalogue.unit
    y = member.likelihood.first_sites(member.dataset.observed)[0].y
    peaks = find_periods(catalogue.x, y, catalogue.finest, count=2 + len(known))

    def is_known(period: float) -> bool:
        """Two frequencies are told apart if they differ by a cycle over the span."""
        orders = np.maximum(np.rint(known / period), 1)
        return bool(np.any(np.abs(known / period - orders) * catalogue.span < known))

    return [peak.period for peak in peaks if peak.strength > _PEAK and not is_known(peak.period)]
