"""Residual diagnostics, which suggest the next part to try: a jump, a turn, a delay or a cycle."""

from collections.abc import Collection

import numpy as np

from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.parts.catalogue import Catalogue
from gpsmith._stats.robust import robust_std
from gpsmith._stats.spectrum import find_periods

LEAST_ROWS = 8

_JUMP = 4.0  # robust standard deviations
SETTLED = 3  # rows after a jump, without which it may as well be an outlier
_TURN = 2.5  # standard errors, which noise reaches in about 1 series of 15; the evidence decides
_DELAY = 3.0  # standard errors; chance gives that at one of 7 delays 1 time in 50
_LABELS = 50  # of a delayed category, that are looked at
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
    sizes[1:][np.diff(x) == 0] = sizes[:SETTLED] = sizes[1 - SETTLED :] = 0.0
    i = int(sizes.argmax())
    return float(x[i - 1] + x[i]) / 2 if sizes[i] > caution * _JUMP else None


def find_turn(member: GP, longest: int, caution: float) -> int | None:
    """Return how many of the latest rows have kept falling on one side of their forecasts.

    That is a cumulative sum test (Page 1954), in which no one row counts for more than is asked.
    """
    errors = member.posterior.left_out().innovations
    if errors is None or len(errors) < LEAST_ROWS or longest < SETTLED:
        return None
    errors = np.clip(errors / (robust_std(errors, 0.8) + 1e-150), -_TURN, _TURN)[::-1][:longest]
    sizes = np.abs(np.cumsum(errors)) / np.sqrt(1 + np.arange(len(errors)))
    sizes[: SETTLED - 1] = 0.0
    return int(sizes.argmax()) + 1 if sizes.max() > caution * _TURN else None


def find_delay(member: GP, names: Collection[str]) -> str | None:
    """Return the one of these columns that goes best with the residuals α, if that is clear."""
    X, best, found = member.problem.observed.X, _DELAY, None
    if not names or len(X) < LEAST_ROWS:
        return None
    alpha = member.posterior.around(X[:1]).weights
    for column, x in zip(member.dataset.inputs, X.T, strict=True):
        if column.name in names:
            F = 1.0 * (x[:, None] == np.unique(x)[:_LABELS]) if column.kind == "category" else x
            F = (F - F.mean(axis=0)).reshape(len(x), -1)
            size = np.max(np.abs(alpha @ F) / (alpha.std() * np.linalg.norm(F, axis=0) + 1e-150))
            if size > best:
                best, found = size, column.name
    return found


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
