"""Fit the default search on one split, and score its predictions."""

import time

import numpy as np
import pandas as pd

from gpsmith import KernelSearchRegressor


def rmse(prediction, y):
    return float(np.sqrt(np.mean((prediction - np.asarray(y)) ** 2)))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def parts(train, test):
    """The target is the last column."""
    return train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1], test.iloc[:, -1]


def as_numbers(X, X_test):
    """Encode categories as indicators and fill in medians, for the peers."""
    both = pd.get_dummies(pd.concat([X, X_test]), dtype=float)
    both = both.fillna(both[: len(X)].median())
    return both[: len(X)], both[len(X) :]


def search_and_score(X, y, X_test, y_test, **settings):
    """Squared errors are of the mean, and absolute ones of the median.

    The seconds are CPU time, of the fit and of the means. The log density is in the target's units.
    """
    start = time.process_time()
    search = KernelSearchRegressor(random_state=0, **settings).fit(X, y)
    mean, seconds = search.predict_mean(X_test), time.process_time() - start
    y_test, (lower, upper) = np.asarray(y_test, dtype=float), search.predict_interval(X_test)
    model = search._model
    log_density = float(model.log_density(search._inputs(X_test), y_test).mean())
    return {
        "rmse": rmse(mean, y_test),
        "mae": float(np.mean(np.abs(search.predict_quantiles(X_test, [0.5])[:, 0] - y_test))),
        "covered": float(np.mean((lower <= y_test) & (y_test <= upper))),
        "log_density": log_density if np.isfinite(log_density) else None,
        "seconds": seconds,
        "kernel": str(search.kernel_),
        "warping": search.warping_,
        "inference": "/".join(sorted({gp.inference.name for gp, _ in model.gps})),
    }
