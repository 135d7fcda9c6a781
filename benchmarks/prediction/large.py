"""The default search beside 100 extra trees on a random 90/10 split, and how it keeps max_time.

python -m benchmarks.prediction.large [--max-time SECONDS] FILE...
"""

import argparse
import time
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import train_test_split

from benchmarks.prediction.scores import as_numbers, parts, rmse, search_and_score
from benchmarks.store import Store
from gpsmith import KernelSearchRegressor


def split(path):
    return parts(*train_test_split(pd.read_csv(path), test_size=0.1, random_state=0))


def score(path):
    X, y, X_test, y_test = split(path)
    (numbers, test_numbers), start = as_numbers(X, X_test), time.process_time()
    theirs = ExtraTreesRegressor(100, random_state=0).fit(numbers, y).predict(test_numbers)
    trees = {"trees_rmse": rmse(theirs, y_test), "trees_seconds": time.process_time() - start}
    return search_and_score(X, y, X_test, y_test) | trees


def overrun(path, seconds):
    frame, start = pd.read_csv(path).dropna(), time.time()
    search = KernelSearchRegressor(max_time=seconds, random_state=0)
    search.fit(frame.iloc[:, :-1], frame.iloc[:, -1])
    return {"used": (time.time() - start) / seconds, "candidates": len(search.candidates_)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--max-time", type=float)
    options = parser.parse_args()
    store = Store("large")
    for path in options.files:
        if options.max_time:
            print(path.stem, overrun(path, options.max_time), flush=True)
        else:
            print(path.stem, store.get(path.stem, partial(score, path)), flush=True)


if __name__ == "__main__":
    main()
