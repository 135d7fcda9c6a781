"""Extrapolate the Automatic Statistician's 13 series over the last tenth of their time range.

python -m benchmarks.prediction.series FOLDER [regressor]
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.prediction.scores import geometric_mean, rmse, search_and_score
from benchmarks.store import Store
from gpsmith import Forecaster

# RMSE of ABCD's accuracy variant, from the predictions published with Lloyd et al. (2014).
ABCD = {
    "airline": 16.67,
    "solar": 0.3833,
    "mauna": 1.925,
    "wheat": 45.57,
    "temperature": 2.763,
    "internet": 5160,
    "call_centre": 40.68,
    "radio": 1.989,
    "gas_production": 3036,
    "sulphuric": 29.07,
    "unemployment": 267.5,
    "births": 29.12,
    "wages": 14.90,
}


def split(frame):
    early = frame.time <= frame.time.min() + 0.9 * np.ptp(frame.time)
    return frame[early], frame[~early]


def score(method, path):
    train, test = split(pd.read_csv(path))
    if method == "regressor":
        return search_and_score(train[["time"]], train.value, test[["time"]], test.value)
    start = time.process_time()
    model = Forecaster(random_state=0).fit(train.groupby("time", as_index=False).mean())
    return {
        "rmse": rmse(model.predict_mean(test), test.value),
        "covered": float(test.value.between(*model.predict_interval(test)).mean()),
        "seconds": time.process_time() - start,
        "warping": model.warping_,
        "kernel": str(model.kernel_),
    }


def main(folder, method="forecaster"):
    store = Store(f"series-{method}")
    table = pd.DataFrame(
        {n: store.get(n, partial(score, method, Path(folder, f"{n}.csv"))) for n in ABCD}
    ).T
    table["ratio"] = table.rmse / pd.Series(ABCD)
    print(table[["rmse", "ratio", "covered", "seconds", "warping", "kernel"]].to_string())
    print(
        f"RMSE over ABCD's: {geometric_mean(table.ratio):.3f}; covered {table.covered.mean():.1%}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
