"""Measure whichever gpsmith is on the path under a label, and compare two labels.

python -m benchmarks.beside_release FOLDER --label NAME [--tuning] [--parts P ...] [--sets S ...]
python -m benchmarks.beside_release --compare NAME BASE [--tuning]

It runs the nine forecasting sets, the twelve tables, M3's monthly series together, five small
tables of classes, and the everyday tables. With --tuning it runs the sets in FOLDER/tuning
instead, cut down to a few minutes. A label resumes, so changed code needs a new one. Any version
can be measured.
"""

import argparse
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpsmith
from benchmarks.prediction import classes, forecasters
from benchmarks.prediction.forecast_sets import QUANTILES, SETS, TUNING_SETS, read_tasks
from benchmarks.prediction.given_splits import PEERS, read_split
from benchmarks.prediction.scores import geometric_mean, rmse
from benchmarks.prediction.together import as_one_table
from benchmarks.store import Store

LEVELS = [0.025, *QUANTILES, 0.975]
FULL = {
    "forecasts": [name for name in SETS if name != "m3_monthly"],
    "tables": list(PEERS.index),
    "together": ["m3_monthly"],
    "classes": list(classes.PEERS),
    "everyday": ["ames", "computers", "cpu_act", "deliveries", "pol", "saratoga"],
    "everyday-classes": ["churn", "cmc", "credit_data", "page_blocks", "segment"],
}
# The least test error of a linear model, extra trees and CatBoost, as recorded with the data.
BEST_PEER = {
    **PEERS.iloc[:, :3].min(axis=1),
    **{name: min(errors) for name, (errors, _) in classes.PEERS.items()},
    **dict(zip(FULL["everyday"], [22630, 154.5, 2.472, 2.015, 6.011, 55210], strict=True)),
    **dict(zip(FULL["everyday-classes"], [0.07626, 0.9916, 0.1635, 0.1181, 0.04202], strict=True)),
}
TUNING = {
    "forecasts": list(TUNING_SETS),
    "tables": [
        "car_prices",
        "chem_proc_yield",
        "qsar_aquatic_toxicity",
        "qsar_fish_toxicity",
        "sacramento",
        "stock",
    ],
    "together": ["car_parts", "hospital", "m1_monthly", "tourism_monthly", "tourism_quarterly"],
    "classes": ["fitness_club", "pima_diabetes", "vehicle", "website_phishing"],
}
# What --tuning keeps: a table's training rows, a series' rows before its first origin, and the
# series of a set whose series are long.
TABLE_ROWS, CLASS_ROWS, HISTORY, LONG_SERIES = 700, 400, 3000, 12
LEAST_LOG = -30.0  # below the median log density, so that one impossible value is not the figure
LONG = 500  # rows


def coverage(y, quantiles):
    """Return the shares of `y` inside the 80% and 95% intervals, from quantiles at LEVELS."""
    quantiles, y = quantiles[~np.isnan(y)], y[~np.isnan(y)]
    return {
        name: float(np.mean((quantiles[:, i] <= y) & (y <= quantiles[:, -1 - i])))
        for name, i in (("in80", 1), ("in95", 0))
    }


def score_forecasts(task, forecasts):
    loss = task.score([forecast[:, 1:-1] for forecast in forecasts])["loss"]
    y = task.frame.y.to_numpy(dtype=float)[task.origins[0] :]
    return {"error": loss, **coverage(y, np.vstack(forecasts))}


def run_alone(task):
    start = time.process_time()
    forecasts = list(forecasters.gpsmith(task, LEVELS))
    return {"seconds": time.process_time() - start, **score_forecasts(task, forecasts)}


def run_together(tasks):
    table, start = as_one_table(tasks), time.process_time()
    model = gpsmith.Forecaster(random_state=0).fit(table)
    forecast = model.forecast(tasks[0].horizon, quantiles=LEVELS)
    seconds = time.process_time() - start
    quantiles = forecast.set_index("unique_id")[[f"q{level}" for level in LEVELS]]
    scores = [score_forecasts(task, [quantiles.loc[task.name].to_numpy()]) for task in tasks]
    return {"seconds": seconds, **pd.DataFrame(scores).mean().to_dict()}


def run_table(X, y, X_test, y_test):
    start = time.process_time()
    model = gpsmith.KernelSearchRegressor(random_state=0).fit(X, y)
    mean = model.predict_mean(X_test)
    seconds = time.process_time() - start
    covered = coverage(y_test.to_numpy(dtype=float), model.predict_quantiles(X_test, LEVELS))
    logs = model._model.log_density(model._inputs(X_test), y_test.to_numpy(dtype=float))
    density = float(np.maximum(logs, LEAST_LOG + np.median(logs)).mean())
    return {"seconds": seconds, "error": rmse(mean, y_test), "log_density": density, **covered}


def run_classes(X, y, X_test, y_test):
    start = time.process_time()
    chances = gpsmith.KernelSearchClassifier(random_state=0).fit(X, y).predict_proba(X_test)
    return {"seconds": time.process_time() - start, "error": classes.error(chances, y_test)}


def shortened(task):
    """Drop all but the HISTORY rows before the first origin."""
    cut, origins = max(task.origins[0] - HISTORY, 0), task.origins
    origins = range(origins.start - cut, origins.stop - cut, origins.step)
    return task._replace(frame=task.frame.iloc[cut:], origins=origins)


def jobs(folder, part, name, tuning, most):
    """Return the functions that measure one set, by the names under which results are kept."""
    if part not in ("forecasts", "together"):
        folder = folder / "everyday" if part.startswith("everyday") else folder
        kind, run, rows = "regression", run_table, TABLE_ROWS
        if part.endswith("classes"):
            kind, run, rows = "classification", run_classes, CLASS_ROWS
        X, y, X_test, y_test = read_split(folder / kind / f"{name}.csv")
        if tuning and len(X) > rows:
            X = X.sample(rows, random_state=0)
        return {"all": partial(run, X, y[X.index], X_test, y_test)}
    tasks = read_tasks(folder, name, TUNING_SETS if tuning else SETS)[-most:]
    if part == "together":
        return {f"{len(tasks)}-series": partial(run_together, tasks)}
    if tuning:
        is_long = np.median([len(task.frame) for task in tasks]) > LONG
        tasks = [shortened(task) for task in (tasks[-LONG_SERIES:] if is_long else tasks)]
    return {task.name: partial(run_alone, task) for task in tasks}


@cache
def warm_up():
    """Load and compile the code, so that the first job is not charged for it."""
    t = np.arange(160.0)
    rows = pd.DataFrame({"t": t, "y": np.sin(t) + np.cos(t**2)})
    gpsmith.Forecaster(time="t", random_state=0).fit(rows).forecast(1)
    search = gpsmith.KernelSearchRegressor(max_evaluations=8, random_state=0)
    search.fit(np.c_[np.sin(t), t % 7], rows.y)


def open_store(label, tuning):
    return Store(f"beside-{'tuning' if tuning else 'full'}-{label}")


def measure(folder, sets, store, tuning, most):
    print(f"Measuring {Path(gpsmith.__file__).parent}", file=sys.stderr)
    for part, name in sets:
        for job, run in jobs(folder, part, name, tuning, most).items():
            if store.find((part, name, job)) is None:
                warm_up()
                store.get((part, name, job), run)
        print(f"Finished {part} {name}", file=sys.stderr, flush=True)


def results(store, sets):
    """Return a row for each job of `sets` that has been measured."""
    keys = {key: key.split(" ", 2) for key in store.records}
    rows = [
        dict(zip(["part", "set", "job"], words, strict=True)) | store.records[key]
        for key, words in keys.items()
        if tuple(words[:2]) in sets
    ]
    return pd.DataFrame(
        rows, columns=["part", "set", "job", "error", "seconds", "in80", "in95", "log_density"]
    )


def by_set(table):
    groups = table.drop(columns="job").groupby(["part", "set"], sort=False)
    summary = groups.mean()
    summary.insert(0, "jobs", groups.size())
    for column in summary.filter(like="seconds"):
        summary[column] *= summary.jobs
    return summary


def compare(ours, base):
    """Print the ratios of errors and times, on the jobs that both labels have."""
    table = by_set(ours.merge(base, on=["part", "set", "job"], suffixes=("", "_base")))
    if table.empty:
        sys.exit("The two labels have no measurement in common.")
    table.insert(1, "error_ratio", table.error / table.error_base)
    table.insert(2, "time_ratio", table.seconds / table.seconds_base)
    table.insert(3, "over_peer", table.error / table.index.get_level_values("set").map(BEST_PEER))
    print(table.round(3).to_string(), end="\n\n")
    for part, rows in table.groupby("part", sort=False):
        line = (
            f"{part}, {len(rows)} sets: error {geometric_mean(rows.error_ratio):.4f}, "
            f"time {geometric_mean(rows.time_ratio):.3f} "
            f"({rows.seconds.sum():.0f} s against {rows.seconds_base.sum():.0f} s)"
        )
        if rows.over_peer.notna().all():
            line += f"; over the best peer {geometric_mean(rows.over_peer):.3f}"
        for level in (80, 95) if rows.in80.notna().any() else ():
            shares = rows[[f"in{level}", f"in{level}_base"]].mean()
            line += f"; {level}% holds {shares.iloc[0]:.1%} against {shares.iloc[1]:.1%}"
        if rows.log_density.notna().any():
            line += f"; log density {(rows.log_density - rows.log_density_base).mean():+.3f} a row"
        print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--label", help="measure, and keep the results under this name")
    parser.add_argument("--compare", nargs=2, metavar=("NAME", "BASE"), help="print NAME over BASE")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--parts", nargs="+", choices=FULL, default=list(FULL))
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--most", type=int, default=0, help="the last so many series of each set")
    options = parser.parse_args()
    if not (options.compare or options.label) or bool(options.folder) != bool(options.label):
        parser.error("Give FOLDER and --label, or --compare.")
    tuning = options.tuning
    parts = TUNING if tuning else FULL
    sets = [(part, name) for part in options.parts for name in parts.get(part, [])]
    if options.sets:
        if unknown := set(options.sets) - {name for _, name in sets}:
            parser.error(f"These parts have no set named {', '.join(sorted(unknown))}.")
        sets = [(part, name) for part, name in sets if name in options.sets]
    if options.label:
        store = open_store(options.label, tuning)
        folder = options.folder / "tuning" if tuning else options.folder
        measure(folder, sets, store, tuning, options.most)
    if options.compare:
        compare(*(results(open_store(label, tuning), sets) for label in options.compare))
    else:
        print(by_set(results(store, sets)).round(3).to_string())


if __name__ == "__main__":
    main()
