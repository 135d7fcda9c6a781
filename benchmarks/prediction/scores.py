"""Fit the default search on one split, and score its predictions."""

import time

import numpy as np

from gpsmith import KernelSearchRegressor


def rmse(prediction, y):
    return float(np.sqrt(np.mean((prediction - np.asarray(y)) ** 2)))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def search_and_score(X, y, X_test, y_test, **settings):
    start = time.process_time()
    search = KernelSearchRegressor(random_state=0, **settings).fit(X, y)
    prediction, (lower, upper) = search.predict(X_test), search.predict_interval(X_test)
    seconds, y_test = time.process_time() - start, np.asarray(y_test, dtype=float)
    return {
        "rmse": rmse(prediction, y_test),
        "mae": float(np.mean(np.abs(prediction - y_test))),
        "covered": float(np.mean((lower <= y_test) & (y_test <= upper))),
        "log_density": _log_density(search, X_test, y_test),
        "seconds": seconds,
        "kernel": str(search.kernel_),
        "transform": search.warping_,
    }


def _log_density(search, X, y):
    """The mean over rows, in the target's own units, of the density that the intervals are of."""
    density = float(search._model.log_density(search._inputs(X), y).mean())
    return density if np.isfinite(density) else None
