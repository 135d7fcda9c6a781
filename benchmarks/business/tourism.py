"""Tourism-L: 304 monthly series, their 251 totals, and the scores of forecasts of them.

Scaled CRPS is twice the mean pinball loss over the quantiles 0.01 to 0.99, summed within a level
and divided by the sum of that level's values.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

KEYS, HORIZON = ["state", "zone", "region", "purpose"], 12
LEVELS = [KEYS[:n] + purpose for purpose in ([], ["purpose"]) for n in range(4)]
QUANTILES = np.arange(1, 100) / 100


def options_of(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--earlier", type=int, default=0, help="years to drop, for tuning")
    return parser


def read(folder, earlier=0):
    """Return the training rows, and the last year."""
    table = pd.read_csv(folder / "hierarchies/tourism.csv.gz", parse_dates=["time"])
    months = np.unique(table.time)[: -HORIZON * earlier or None]
    return table[table.time < months[-HORIZON]], table[table.time.isin(months[-HORIZON:])]


def with_totals(table):
    """Return the values of all 555 series, by the keys and the time."""
    sums = (table.groupby([*level, "time"], as_index=False).value.sum() for level in LEVELS)
    return pd.concat(sums).fillna("(all)").set_index([*KEYS, "time"]).value


def score(forecast, test):
    """`forecast` has the keys, `time`, `mean`, and then a column for each of the QUANTILES."""
    actual = with_totals(test)
    forecast = forecast.set_index([*KEYS, "time"]).loc[actual.index]
    errors = actual.to_numpy()[:, None] - forecast.iloc[:, -len(QUANTILES) :].to_numpy()
    loss = 2 * np.maximum(QUANTILES * errors, (QUANTILES - 1) * errors).mean(axis=1)
    is_inside = (errors[:, 9] >= 0) & (errors[:, 89] <= 0)
    is_kept, levels = actual.index.to_frame()[KEYS].to_numpy() != "(all)", {}
    for level in LEVELS:
        rows = (is_kept == np.isin(KEYS, level)).all(axis=1)
        levels[", ".join(level) or "all"] = {
            "crps": loss[rows].sum() / actual[rows].sum(),
            "in80": is_inside[rows].mean(),
            "mean over actual": forecast["mean"][rows].sum() / actual[rows].sum(),
        }
    return levels


def show(name, record):
    table = pd.DataFrame(record["levels"]).T
    print(f"{name}: scaled CRPS {table.crps.mean():.4f}, in {record['seconds']:.0f} s")
    print(table.round(4).to_string(), end="\n\n")
