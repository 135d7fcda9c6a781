"""LassoBench's DNA problem: one penalty for each of 180 features."""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import lasso_path

from benchmarks.optimisation.methods import with_gpsmith
from benchmarks.store import Store, markdown

STORE = Store("optimisation/lasso-dna")
LARGEST_PENALTY, DECADES, EVALUATIONS = 1.105294, 5, 300


def objective(folder):
    """The file holds the features, the target and each row's fold. Fold −1 is for a final test."""
    table = pd.read_csv(folder / "optimisation" / "lasso_dna.csv").query("fold >= 0")
    fold = table.pop("fold").to_numpy()
    X = table.filter(regex=r"^x\d+$")
    X, y = X.to_numpy(float), table.drop(columns=X.columns).squeeze().to_numpy(float)
    folds = [(X[fold != k], y[fold != k], X[fold == k], y[fold == k]) for k in np.unique(fold)]
    grams = [A.T @ A for A, *_ in folds]

    def function(u):
        a, errors = LARGEST_PENALTY * 10.0 ** (DECADES * (u - 1)), []
        for (A, b, A_test, b_test), gram in zip(folds, grams, strict=True):
            known = {"precompute": gram / np.outer(a, a), "Xy": b @ A / a, "check_input": False}
            weights = lasso_path(A / a, b, alphas=[1.0], max_iter=5000, **known)[1][:, 0]
            errors.append(np.mean((A_test @ (weights / a) - b_test) ** 2))
        return float(np.mean(errors))

    return function


def run(function, seed):
    values, started = [], time.process_time()
    with_gpsmith(lambda u: values.append(function(u)) or values[-1], 180, EVALUATIONS, seed)
    return {"values": values, "seconds": time.process_time() - started}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds optimisation/lasso_dna.csv")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    options = parser.parse_args()
    function, rows = objective(options.data), []
    for seed in options.seeds:
        found = STORE.get(("lasso-dna", seed), partial(run, function, seed))
        best = (f"{min(found['values'][:n]):.4f}" for n in (1, 100, 200, EVALUATIONS))
        rows.append([seed, *best, f"{found['seconds']:.0f}"])
    print(markdown(["Seed", "Centre", "100", "200", "300", "CPU seconds, with the function"], rows))


if __name__ == "__main__":
    main()
