"""The default search beside cross-validated ridge regression, over repeated 2:1 splits.

python -m benchmarks.prediction.noisy FILE...
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.prediction.scores import as_numbers, parts, rmse, search_and_score
from benchmarks.prediction.tables import peers
from benchmarks.store import Store

SPLITS = 8


def score(frame, seed):
    X, y, X_test, y_test = parts(*train_test_split(frame, test_size=1 / 3, random_state=seed))
    numbers, test_numbers = as_numbers(X, X_test)
    ridge = rmse(peers()["ridge"].fit(numbers, y).predict(test_numbers), y_test)
    return search_and_score(X, y, X_test, y_test)["rmse"] / ridge


def main(*paths):
    store = Store("noisy")
    for path in map(Path, paths):
        frame = pd.read_csv(path).drop(columns="split", errors="ignore")
        ratios = [store.get((path.stem, s), partial(score, frame, s)) for s in range(SPLITS)]
        error = np.std(ratios, ddof=1) / np.sqrt(SPLITS)
        print(f"{path.stem}: {np.mean(ratios):.3f} ± {error:.3f} of ridge's RMSE", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
