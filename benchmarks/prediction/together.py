"""Fit many series together: M3's monthly ones beside their fits alone, or made-up ones by number.

python -m benchmarks.prediction.together m3 FOLDER
python -m benchmarks.prediction.together scale COUNT    (a process for each count)
"""

import resource
import sys
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.prediction.forecast_sets import QUANTILES, TUNED, read_tasks
from benchmarks.prediction.forecasts import measured, run
from benchmarks.store import Store
from gpsmith import Forecaster


def timed(table, horizon):
    first = table[table.unique_id == table.unique_id.iloc[0]]
    Forecaster().fit(first).forecast(1)  # loads the code
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    forecast = Forecaster(random_state=0).fit(table).forecast(horizon, quantiles=QUANTILES)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return forecast, time.process_time() - start, grown / 1024


def as_one_table(tasks):
    return pd.concat([task.past(task.origins[0]).assign(unique_id=task.name) for task in tasks])


def m3(folder):
    tasks = read_tasks(folder, "m3_monthly")
    forecast, seconds, _ = timed(as_one_table(tasks), tasks[0].horizon)
    quantiles = {name: rows.iloc[:, 5:].to_numpy() for name, rows in forecast.groupby("unique_id")}
    together = pd.DataFrame({task.name: task.score([quantiles[task.name]]) for task in tasks}).T
    store = Store("forecasts-gpsmith")
    for task in tasks:
        store.get(("m3_monthly", task.name), partial(run, "gpsmith", task))
    alone = measured(store, "m3_monthly", tasks)
    for name, scores, total in (
        ("alone", alone, alone.seconds.sum()),
        ("together", together, seconds),
    ):
        means = scores[["loss", "mase", "covered"]]
        print(f"{name}, not tuned on:", means[TUNED["m3_monthly"] :].mean().round(4).to_dict())
        print(f"  all {len(scores)} series, in {total:.1f} s:", means.mean().round(4).to_dict())


def scale(count, n=24):
    rng, count = np.random.default_rng(0), int(count)
    cycle = rng.uniform(0, 0.3, (count, 1)) * np.sin(2 * np.pi * np.arange(n) / 12)
    logs = rng.normal(0.003, 0.02, (count, n)).cumsum(axis=1) + rng.normal(5, 0.05, (count, n))
    months = pd.date_range("2020-01-01", periods=n, freq="MS")
    columns = {"unique_id": np.repeat(range(count), n), "ds": np.tile(months, count)}
    _, seconds, megabytes = timed(pd.DataFrame({**columns, "y": np.exp(logs + cycle).ravel()}), 12)
    print(f"{count:,} series of {n} months: {seconds:.1f} s, and {megabytes:.0f} MB more")


if __name__ == "__main__":
    {"m3": m3, "scale": scale}[sys.argv[1]](sys.argv[2])
