"""The default search beside four tuned peers, on one random 80/20 split of seven tables.

python -m benchmarks.prediction.tables FILE...
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.prediction.scores import as_numbers, geometric_mean, parts, rmse, search_and_score
from benchmarks.store import Store
from gpsmith import GPRegressor

SPLIT_SEED = 0  # tuning uses inner splits of the training rows


def split(frame, seed=SPLIT_SEED):
    return parts(*train_test_split(frame, test_size=0.2, random_state=seed))


def peers():
    """Each is tuned by cross-validation, but the SE-ARD GP.

    That is on our engine, with three restarts, and chooses among the search's warpings.
    """
    folds = KFold(3, shuffle=True, random_state=0)
    boosting = {"min_samples_leaf": [3, 20], "max_leaf_nodes": [6, 31], "max_iter": [60, 400]}
    trees = {"min_samples_leaf": [1, 5], "max_features": [0.5, 1.0]}
    return {
        "ridge": make_pipeline(StandardScaler(), RidgeCV(np.logspace(-4, 4, 17))),
        "boosting": GridSearchCV(HistGradientBoostingRegressor(random_state=0), boosting, cv=folds),
        "trees": GridSearchCV(ExtraTreesRegressor(200, random_state=0), trees, cv=folds),
        "SE-ARD": GPRegressor("SE", warping="auto", random_state=0),
    }


def score_peers(X, y, X_test, y_test):
    X, X_test = as_numbers(X, X_test)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = {name: peer.fit(X, y) for name, peer in peers().items()}
    means = {name: getattr(peer, "predict_mean", peer.predict) for name, peer in fitted.items()}
    return {name: rmse(mean(X_test), y_test) for name, mean in means.items()}


def main(*paths):
    ours, theirs, rows = Store("tables"), Store("tables-peers"), {}
    for path in map(Path, paths):
        data = split(pd.read_csv(path))
        errors = theirs.get(path.stem, partial(score_peers, *data))
        record = ours.get(path.stem, partial(search_and_score, *data))
        rows[path.stem] = {**errors, **record, "ratio": record["rmse"] / min(errors.values())}
    table = pd.DataFrame(rows).T.infer_objects()
    print(table.drop(columns=["mae", "kernel", "inference"]).round(3).to_string())
    print(f"RMSE over the best peer's: {geometric_mean(table.ratio):.3f}")
    print(f"Covered: {table.covered.mean():.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
