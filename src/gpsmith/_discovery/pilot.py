"""Quick fits that settle the target's warping, and which rows are gross outliers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpsmith._gp.data import fitted_noise, sample_rows
from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.newton import Fit
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.warping import Warping, rests_on_zero
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import Kernel
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints

_ROWS = 500
_WARP_PRICE = 2.0  # minus the log prior odds of a warping
_OUTLIER_SIGMAS = 8.0  # of the left-out residuals, measured robustly
_OUTLIER_SPREADS = 2.0  # of the target itself
_MAX_OUTLIER_SHARE = 0.03


class _Pilot(NamedTuple):
    training: Training
    fit: Fit
    merit: float


def choose_warping(
    training: Training, transform: Any, kernel: Kernel | None = None, deadline: float = np.inf
) -> Training:
    """Return the training set under the warping asked for or, for "auto", the most probable."""
    if transform != "auto":
        return training.under(Gaussian(Warping(transform)))
    y = training.observed.y
    options = warping_options(y)
    chosen = None
    if len(options) > 1:
        kernel = kernel or _pilot_kernel(training)
        pilots = [p for option in options if (p := _pilot(training, option, kernel, deadline))]
        chosen = max(pilots, key=lambda p: p.merit).training.warping.transform if pilots else None
    return training.under(Gaussian(Warping(chosen, floor=rests_on_zero(y))))


def warping_options(y: np.ndarray) -> list[str | None]:
    """Over a narrow range, every warping is nearly straight."""
    if len(np.unique(y)) <= 4 or np.ptp(y) < 0.2 * y.min():
        return [None]
    return [name for name in (None, "power", "log") if Warping(name).takes(y).all()]


def without_outliers(training: Training, deadline: float) -> Training:
    """Leave out the few rows that lie far from what all the others predict for them."""
    for _ in range(3):  # a large outlier hides smaller ones
        found = _outliers(training, deadline)
        outliers = tuple(sorted({*training.outliers, *found.tolist()}))
        if not len(found) or len(outliers) > max(1, _MAX_OUTLIER_SHARE * len(training.y)):
            break
        training = replace(training, outliers=outliers).under(training.likelihood)
    return training


def _pilot_kernel(training: Training) -> Kernel:
    kinds = {column.kind == "category" for column in training.inputs}
    if training.schema.is_curve:
        return Kernel.parse("LIN + PER * SE + MAT32")
    return Kernel.parse(" * ".join("CAT" if levels else "MAT32" for levels in sorted(kinds)))


def _pilot(
    training: Training, option: str | None, kernel: Kernel, deadline: float
) -> _Pilot | None:
    training = training.under(Gaussian(Warping(option)))
    rows = sample_rows(len(training.rows), _ROWS)
    data, effort = training.data.take(rows), Effort(tolerance=0.2, deadline=deadline)
    try:
        found = fit(Exact(data), training.bind(kernel), training.geometry(rows), effort)
    except FitError:
        return None
    jacobian = np.log(training.warping.slope(training.y[training.rows[rows]])).sum()
    return _Pilot(training, found, found.log_evidence + jacobian - _WARP_PRICE * bool(option))


def _outliers(training: Training, deadline: float) -> Ints:
    data, kernel = training.data, _pilot_kernel(training)
    spread = _robust_spread(data.y - np.median(data.y))
    suspects = np.ones(len(data.y), dtype=bool)
    if training.schema.is_curve:  # a row on the edge of a jump has a neighbour like itself
        padded = np.pad(data.y, 1, mode="reflect")
        gaps = np.minimum(np.abs(data.y - padded[:-2]), np.abs(data.y - padded[2:]))
        suspects = gaps > _OUTLIER_SPREADS * spread
    if len(data.y) < 20 or not spread or not suspects.any():
        return np.empty(0, dtype=np.int64)
    pilot = _pilot(training, training.warping.transform, kernel, deadline)
    if pilot is None:
        return np.empty(0, dtype=np.int64)
    cov, rows = training.bind(kernel), sample_rows(len(data.y), _ROWS)
    engine = Exact(data.take(rows))
    posterior = engine.condition(cov, pilot.fit.theta)
    residuals = data.y - posterior.predict(data.X, variance=False)[0]
    left_out, noise = posterior.left_out(), fitted_noise(cov, pilot.fit.theta, data.X)
    residuals[rows] = data.y[rows] - left_out.mean
    variances = left_out.variance + engine.data.noise(noise[rows])
    usual = _robust_spread(residuals[rows] / np.sqrt(variances))
    far = np.flatnonzero(suspects & (np.abs(residuals) > _OUTLIER_SPREADS * spread))
    spreads = np.empty(len(data.y))
    spreads[far] = posterior.predict(data.X[far])[1] + noise[far]
    spreads[rows] = variances
    excess = np.abs(residuals[far]) / np.sqrt(spreads[far]) / max(usual, 1e-12)
    # An outlier drags its neighbours' predictions along, so take only those near the worst.
    gross = excess > max(_OUTLIER_SIGMAS, 0.75 * excess.max(initial=0.0))
    return training.rows[far[gross]]


def _robust_spread(deviations: np.ndarray) -> float:
    """Estimate a standard deviation from the nearest 90% of the deviations."""
    return float(np.quantile(np.abs(deviations), 0.9)) / 1.645
