"""Fit once and update as life goes on, through weather and shocks, beside Chronos-2.

python -m benchmarks.prediction.rolling FOLDER --label NAME [--refit] [--earlier] [--sets S ...]

FOLDER/rolling holds the series and `tasks.json`. --refit fits afresh at each origin. --earlier
moves all the windows back into the training rows, for choosing defaults. A label resumes.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.beside_release import warm_up
from benchmarks.prediction.forecast_sets import QUANTILES, Task
from benchmarks.prediction.scores import geometric_mean
from benchmarks.store import Store
from gpsmith import Forecaster

# Its loss with the latest 4,096 rows and the covariates.
CHRONOS = {
    "vic_load": 0.599,
    "ett_1": 0.673,
    "us_births": 0.647,
    "ny_childcare": 1.066,
    "melbourne_walkers": 0.860,
    "m5_items": 0.701,
    "departures": 0.829,
}


def run(rows, task, refit):
    horizon, stride = task["horizon"], task["stride"]
    origins = len(rows) - horizon - stride * np.arange(task["windows"])[::-1]
    settings = {"holidays": task["holidays"], "random_state": 0}
    scores, seconds = [], []
    for origin in origins:
        window = Task("", rows, range(origin, origin + 1, horizon), "", task["lag"])
        start = time.process_time()
        if refit or origin == origins[0]:
            model = Forecaster(**settings).fit(window.past(origin))
        else:
            model.update(window.past(origin).tail(stride))
        seconds.append(time.process_time() - start)
        table = model.forecast(horizon, window.future(origin), quantiles=QUANTILES)
        scores.append(window.score([table[[f"q{q}" for q in QUANTILES]].to_numpy()]))
    scores = pd.DataFrame(scores)
    times = {"first fit": seconds[0], "later": sum(seconds[1:])}
    return {**scores.mean().to_dict(), **times, "losses": scores.loss.round(3).tolist()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--sets", nargs="+", default=list(CHRONOS), choices=CHRONOS)
    parser.add_argument("--refit", action="store_true")
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--most", type=int, default=0, help="the last so many series of each set")
    options = parser.parse_args()
    folder, results = options.folder / "rolling", {}
    tasks = json.loads((folder / "tasks.json").read_text())
    store = Store(
        f"rolling-{options.label}{'-refit' * options.refit}{'-earlier' * options.earlier}"
    )
    warm_up()
    for name in options.sets:
        if options.earlier and name == "melbourne_walkers":  # which has too few training rows
            continue
        task, records = tasks[name], []
        table = pd.read_csv(folder / f"{name}.csv.gz", parse_dates=["time"])
        table = table.rename(columns={"time": "ds", "value": "y"})
        for label, rows in list(table.groupby("series"))[-options.most :]:
            tested = task["horizon"] + task["stride"] * (task["windows"] - 1)
            rows = rows.drop(columns="series").iloc[: -tested if options.earlier else None]
            records.append(store.get((name, label), partial(run, rows, task, options.refit)))
        scores = pd.DataFrame(records)
        results[name] = {
            **scores[["loss", "covered"]].mean(),
            **scores[["first fit", "later"]].sum(),
        }
    table = pd.DataFrame(results).T
    if not options.earlier:
        table.insert(1, "ratio", table.loss / pd.Series(CHRONOS))
        print(f"Geometric mean of the ratios: {geometric_mean(table.ratio):.3f}")
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
