"""A task from a seed: some data, and the scorer that a user's search on them would have."""

import numpy as np
import pandas as pd
from scipy.stats import skew

from gpsmith import KernelSearchClassifier, KernelSearchRegressor
from gpsmith._estimators.arguments import GivenRows, as_frame
from gpsmith._selection.kernel_search import prepare
from training.known import known_series, known_table
from training.public import public_series, public_table
from training.series import generated_series, log_uniform, unit
from training.tables import generated_table

PUBLIC_SHARE, KNOWN_SHARE = 0.45, 0.15


def draw_data(rng, aside):
    """Most tasks are small, since a fit's cost grows as the cube of the rows."""
    is_series, source = rng.random() < 0.5, rng.random()
    is_public = source < PUBLIC_SHARE
    n = int(log_uniform(rng, 40, 350) if rng.random() < 0.9 else log_uniform(rng, 350, 600))
    if source > 1 - KNOWN_SHARE:
        frame = (known_series if is_series else known_table)(rng, n).train
        return frame.drop(columns="y"), frame.y.to_numpy()
    if not is_series:
        return public_table(rng, n, aside) if is_public else generated_table(rng, n)
    n = int(1.4 * n)
    t, y = public_series(rng, n, aside) if is_public else generated_series(rng, n)
    return pd.DataFrame({"t": t}), y


def setup_for(estimator, X, y):
    dataset = estimator._read(as_frame(X)[0], GivenRows(y), drop_identifiers=True)
    return prepare(dataset, estimator._request())


def scorer_for(estimator, X, y):
    return setup_for(estimator, X, y).scorer


def make_task(seed, aside=False):
    rng = np.random.default_rng(seed)
    X, y = draw_data(rng, aside)
    settings = {
        "strategy": rng.choice(["auto", "dtergens"], p=[0.75, 0.25]).item(),  # two vocabularies
        "criterion": rng.choice(["auto", "bic"], p=[0.93, 0.07]).item(),
    }
    kind = rng.random() if len(y) < 300 else 1.0
    if kind < 0.14 and X.shape[1] > 1:
        cuts = np.quantile(y, np.sort(rng.uniform(0.2, 0.8, 1 + (kind < 0.02))))
        labels = np.digitize(unit(y) + rng.normal(0, 0.2, len(y)), (cuts - y.mean()) / y.std())
        return scorer_for(KernelSearchClassifier(**settings), X, labels)
    if 0.14 <= kind < 0.18:
        counts = rng.poisson(log_uniform(rng, 0.5, 20) * np.exp(0.7 * np.clip(unit(y), -3, 3)))
        return scorer_for(KernelSearchRegressor(likelihood="count", **settings), X, counts)
    # A rule of thumb stands in for the pilot fits that choose a warping.
    y = np.log(y) if y.min() > 0 and abs(skew(np.log(y))) < abs(skew(y)) else y
    return scorer_for(KernelSearchRegressor(likelihood="gaussian", warping=None, **settings), X, y)
