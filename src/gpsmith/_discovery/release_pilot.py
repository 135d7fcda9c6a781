"""Prepare the rows as version 1 of the search did, so that its checkpoints' scores still hold.

It chose a warping for Gaussian noise, and left out gross outliers.
"""

from dataclasses import replace

import numpy as np

from gpsmith._discovery.pilot import ROWS, pilot_kernel, run_pilot
from gpsmith._gp.data import fitted_noise, sample_rows
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.warping import Warping, rests_on_zero
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints

_OUTLIER_SIGMAS = 8.0  # of the left-out residuals, measured robustly
_OUTLIER_SPREADS = 2.0  # of the target itself
_MAX_OUTLIER_SHARE = 0.03


def prepare_as_version_1(training: Training, transform: str | None) -> Training:
    training = _warped(training, transform)
    for _ in range(3):  # a large outlier hides smaller ones
        found = _outliers(training)
        outliers = tuple(sorted({*training.outliers, *found.tolist()}))
        if not len(found) or len(outliers) > max(1, _MAX_OUTLIER_SHARE * len(training.y)):
            break
        training = replace(training, outliers=outliers).under(training.likelihood)
    # The outliers may have been the reason for the warping.
    return _warped(training, transform) if training.outliers else training


def _warped(training: Training, transform: str | None) -> Training:
    if transform != "auto":
        return training.under(Gaussian(Warping(transform)))
    y = training.observed.y
    warpings = [Warping(name, floor=rests_on_zero(y)) for name in (None, "power", "log")]
    options = [training.under(Gaussian(each)) for each in warpings if each.takes(y).all()]
    if len(options) == 1 or len(np.unique(y)) <= 4 or np.ptp(y) < 0.2 * y.min():
        return options[0]
    pilots = [p for each in options if (p := run_pilot(each, pilot_kernel(training), np.inf))]
    return max(pilots, key=lambda pilot: pilot.merit).training if pilots else options[0]


def _outliers(training: Training) -> Ints:
    data, kernel = training.data, pilot_kernel(training)
    spread = _robust_spread(data.y - np.median(data.y))
    suspects = np.ones(len(data.y), dtype=bool)
    if training.schema.is_curve:  # a row on the edge of a jump has a neighbour like itself
        padded = np.pad(data.y, 1, mode="reflect")
        gaps = np.minimum(np.abs(data.y - padded[:-2]), np.abs(data.y - padded[2:]))
        suspects = gaps > _OUTLIER_SPREADS * spread
    if len(data.y) < 20 or not spread or not suspects.any():
        return np.empty(0, dtype=np.int64)
    pilot = run_pilot(training, kernel, np.inf)
    if pilot is None:
        return np.empty(0, dtype=np.int64)
    cov, rows = training.bind(kernel), sample_rows(len(data.y), ROWS)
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
