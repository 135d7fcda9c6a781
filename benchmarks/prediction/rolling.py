"""Fit once and update as life goes on, through weather and shocks, beside Chronos-2.

python -m benchmarks.prediction.rolling FOLDER --label NAME [--refits N] [--earlier] [--sets S ...]

FOLDER/rolling holds the series and `tasks.json`. --refits also fits afresh at up to N of the later
origins, evenly spread, and compares the updates with that. --earlier moves all the windows back
into the training rows, for choosing defaults. A label resumes.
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


def run(rows, task, windows):
    """Fit before the first of these windows, update before the others, and score each."""
    horizon, stride, records = task["horizon"], task["stride"], []
    model = Forecaster(holidays=task["holidays"], random_state=0)
    for number in windows:
        origin = len(rows) - horizon - stride * (task["windows"] - 1 - number)
        window = Task("", rows, range(origin, origin + 1, horizon), "", task["lag"])
        start = time.process_time()
        if records:
            model.update(window.past(origin).tail(stride))
        else:
            model.fit(window.past(origin))
        seconds = time.process_time() - start
        table = model.forecast(horizon, window.future(origin), quantiles=QUANTILES)
        scores = window.score([table[[f"q{q}" for q in QUANTILES]].to_numpy()])
        records.append({"window": number, "seconds": seconds, **scores})
    return records


def summarise(updated, refitted):
    """Losses are compared on the same windows, and times as the mean for a window."""
    later = updated[updated.window > 0]
    row = {
        **updated[["loss", "covered"]].mean(),
        "fit (s)": updated.seconds[updated.window == 0].mean(),
        "update (s)": later.seconds.mean(),
    }
    if len(refitted):
        row["loss/refit"] = later.loss[later.window.isin(refitted.window)].mean()
        row["loss/refit"] /= refitted.loss.mean()
        row["time/refit"] = later.seconds.mean() / refitted.seconds.mean()
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--sets", nargs="+", default=list(CHRONOS), choices=CHRONOS)
    parser.add_argument("--refits", type=int, default=0)
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--most", type=int, default=0, help="the last so many series of each set")
    options = parser.parse_args()
    folder, results = options.folder / "rolling", {}
    tasks = json.loads((folder / "tasks.json").read_text())
    store = Store(f"rolling-{options.label}{'-earlier' * options.earlier}")
    warm_up()
    for name in options.sets:
        if options.earlier and name == "melbourne_walkers":  # which has too few training rows
            continue
        task, updated, refitted = tasks[name], [], []
        table = pd.read_csv(folder / f"{name}.csv.gz", parse_dates=["time"])
        table = table.rename(columns={"time": "ds", "value": "y"})
        windows = range(task["windows"])
        again = np.unique(np.ceil(np.linspace(0, windows[-1], options.refits + 1)))[1:]
        for label, rows in list(table.groupby("series"))[-options.most :]:
            tested = task["horizon"] + task["stride"] * windows[-1]
            rows = rows.drop(columns="series").iloc[: -tested if options.earlier else None]
            updated += store.get((name, label), partial(run, rows, task, windows))
            for number in map(int, again):
                refitted += store.get((name, label, number), partial(run, rows, task, [number]))
        results[name] = summarise(pd.DataFrame(updated), pd.DataFrame(refitted))
    table = pd.DataFrame(results).T
    if not options.earlier:
        table.insert(1, "ratio", table.loss / pd.Series(CHRONOS))
        print(f"Geometric mean of the ratios: {geometric_mean(table.ratio):.3f}")
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
