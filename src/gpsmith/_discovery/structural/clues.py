"""What a fit's residuals suggest trying next: a jump, another cycle, or rows to leave out.

A clue counts if it is `caution` times as strong as is usually asked.
"""

import numpy as np

from gpsmith._discovery.structural.fitting import Form
from gpsmith._discovery.structural.parts import Catalogue
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._stats.spectrum import find_periods

_JUMP, _OUTLIER = 4.0, 3.5  # robust standard deviations
_LEAST_ROWS = 8
_SETTLED = 3  # rows after a jump, without which it may as well be an outlier
_MOST_OUTLIERS = 100  # each is a gap in the lattice
_PEAK = 6.0  # a strength that noise often reaches; the evidence then decides


def _robustly_scaled(values: Floats) -> Floats:
    sizes = np.abs(values)
    return sizes / (np.sort(sizes)[int(0.8 * len(sizes))] / 1.2816 + 1e-150)


def jump(form: Form, caution: float) -> float | None:
    """Return the likeliest place of a jump. The score for one before row i is Σ α over j ≥ i."""
    X = form.problem.observed.X
    if len(X) < _LEAST_ROWS:
        return None
    is_all = len(X) == len(form.fitter.training.rows)
    posterior = (
        form.member.posterior if is_all else form.problem.condition(form.cov, form.fit.theta)[0]
    )
    weights, x = (
        next(posterior.expansions(X[:1]))[1].weights,
        X[:, form.fitter.training.schema.time],
    )
    sizes = _robustly_scaled(np.cumsum(weights[::-1])[::-1])
    sizes[1:][np.diff(x) == 0] = sizes[:_SETTLED] = sizes[1 - _SETTLED :] = 0.0
    i = int(sizes.argmax())
    return float(x[i - 1] + x[i]) / 2 if sizes[i] > caution * _JUMP else None


def other_periods(form: Form, catalogue: Catalogue) -> list[float]:
    """Return the peaks of the spectrum that are no harmonic of a cycle in the form."""
    pairs = zip(form.cov.parameters, form.fit.theta, strict=False)
    known = np.exp([value for parameter, value in pairs if parameter.role == "period"])
    y = form.fitter.training.data.y
    peaks = find_periods(catalogue.x, y, catalogue.finest, count=2 + len(known))

    def is_known(period: float) -> bool:
        """Two frequencies are told apart if they differ by a cycle over the span."""
        orders = np.maximum(np.rint(known / period), 1)
        return bool(np.any(np.abs(known / period - orders) * catalogue.span < known))

    return [peak.period for peak in peaks if peak.strength > _PEAK and not is_known(peak.period)]


def far_rows(form: Form, caution: float) -> tuple[Ints, bool]:
    """Return the inner rows that lie far from what the others predict, and if the last does."""
    member = form.member
    data = member.inference.data
    if len(data.y) < _LEAST_ROWS or member.problem.needs_refining:
        return np.empty(0, dtype=np.int64), False
    rows, mean, variance, *_ = member.posterior.left_out()
    noise = data.take(rows).noise(member.noise(data.X[rows]))
    sizes = _robustly_scaled((data.y[rows] - mean) / np.sqrt(variance + noise))
    if sizes.max() < caution * _OUTLIER:
        return np.empty(0, dtype=np.int64), False
    # An outlier drags its neighbours' predictions along, so take only the worst of a run.
    inner = sizes[1:-1]
    found = 1 + np.flatnonzero((inner > _OUTLIER) & (inner >= sizes[:-2]) & (inner >= sizes[2:]))
    return member.training.rows[
        rows[np.sort(found[np.argsort(sizes[found])[-_MOST_OUTLIERS:]])]
    ], bool(sizes[-1] > _OUTLIER)
