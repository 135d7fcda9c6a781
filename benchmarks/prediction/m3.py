"""Forecast the 1,428 monthly series of the M3 competition 18 months ahead, by the regressor.

python -m benchmarks.prediction.m3 FILE [FIRST_SO_MANY]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.prediction.forecast_sets import TUNED
from benchmarks.prediction.scores import search_and_score
from benchmarks.store import Store

N_TUNING = TUNED["m3_monthly"]


def read(path):
    """Return the series in a fixed random order. The first N_TUNING are those tuned on."""
    groups = [group for _, group in pd.read_csv(path).groupby("series_id")]
    return [groups[i] for i in np.random.default_rng(0).permutation(len(groups))]


def scale(train):
    return float(np.abs(train.value.diff(12)).mean())


def score(series):
    train, test = series[series.split == "train"], series[series.split == "test"]
    record = search_and_score(train[["t"]], train.value, test[["t"]], test.value)
    return {**record, "mase": record["mae"] / scale(train)}


def main(path, most=1428):
    store = Store("m3")
    table = pd.DataFrame(
        [store.get(s.series_id.iloc[0], partial(score, s)) for s in read(path)[: int(most)]]
    )
    for name, part in {"not tuned on": table[N_TUNING:], "all": table}.items():
        print(
            f"{name}: {len(part)} series, MASE {part.mase.mean():.3f}, "
            f"covered {part.covered.mean():.1%}, {part.seconds.mean():.1f} CPU seconds each"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
