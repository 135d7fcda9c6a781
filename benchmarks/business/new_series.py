"""Cut every fifth series to its last few rows, and score the forecasts of those.

python -m benchmarks.business.new_series FOLDER --label NAME [--base NAME] [--tuning] [--rows 8]

It measures whichever gpsmith is on the path, and divides by the losses kept under --base. The
target is 0.8 of those of version 0.2.0, which takes one key, so it is given the keys joined. Each
set is cut in five ways, so that every series is new once; the first way starts with the fifth
series. --tuning takes the sets' training rows, and other collections.
"""

import argparse
import inspect
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.business import tourism
from benchmarks.prediction.forecast_sets import QUANTILES, TUNING_SETS, Task, read_tasks
from benchmarks.store import Store
from gpsmith import Forecaster

HORIZON, EVERY = 12, 5
COLLECTED = 40  # series of a tuning collection


def read_sets(folder, tuning):
    """Yield each set's name and its table of keys, `ds` and `y`, which ends with the test."""
    table = pd.read_csv(folder / "rolling/departures.csv.gz", parse_dates=["time"])
    keys = table.pop("series").str.split("/", expand=True).set_axis(["country", "purpose"], axis=1)
    table = keys.assign(ds=table.time, y=table.value)
    for year in (2, 3) if tuning else (0, 1):  # as in tasks.json, two years are tested
        end = np.unique(table.ds)[-1 - HORIZON * year]
        yield f"departures-{year}", table[table.ds <= end]
    table = pd.concat(tourism.read(folder, 2 * tuning))
    table = table.rename(columns={"time": "ds", "value": "y"})
    yield "zones", table.groupby(["state", "zone", "ds"], as_index=False).y.sum()
    keys = ["state", "zone", "purpose"]
    yield "zones-by-purpose", table.groupby([*keys, "ds"], as_index=False).y.sum()
    for name in ("hospital", "tourism_monthly") if tuning else ():
        tasks = read_tasks(folder / "tuning", name, TUNING_SETS)
        usual = pd.Series([len(task.frame) for task in tasks]).mode()[0]
        frames = {task.name: task.frame for task in tasks if len(task.frame) == usual}
        yield name, pd.concat(dict([*frames.items()][:COLLECTED]), names=["id"]).reset_index("id")


def run(table, first, n_rows):
    keys, times = list(table.columns[:-2]), np.unique(table.ds)
    names = table[keys].agg("/".join, axis=1)
    new = names.unique()[first::EVERY]
    is_cut = names.isin(new) & (table.ds < times[-HORIZON - n_rows])
    if "totals" not in inspect.signature(Forecaster).parameters:
        table, keys = table[["ds", "y"]].assign(name=names), ["name"]
    model = Forecaster(series=keys if keys[1:] else keys[0], random_state=0)
    model.fit(table[~is_cut & (table.ds < times[-HORIZON])])
    forecast = model.forecast(HORIZON, quantiles=QUANTILES)
    forecast.index = forecast[keys].agg("/".join, axis=1)
    origins = range(len(times) - HORIZON, len(times), HORIZON)
    tasks = [Task(name, table[names == name], origins, "MS", 12) for name in new]
    return [task.score([forecast.loc[task.name].iloc[:, -9:].to_numpy()]) for task in tasks]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--base")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--rows", type=int, default=8, help="that a new series keeps")
    parser.add_argument("--ways", type=int, default=EVERY)
    options = parser.parse_args()
    store, results = Store(f"new-series{'-tuning' * options.tuning}-{options.rows}"), []
    for name, table in read_sets(options.folder, options.tuning):
        for first in range(EVERY)[::-1][: options.ways]:
            scores = store.get(
                (options.label, name, first), partial(run, table, first, options.rows)
            )
            scores = pd.DataFrame(scores).assign(set=name.rstrip("-0123"), first=first)
            if base := store.find((options.base, name, first)):
                scores = scores.join(pd.DataFrame(base).add_suffix("_base"))
            results.append(scores.filter(regex="set|first|loss|covered"))
    results = pd.concat(results)
    for title, rows in ("Every fifth", results[results["first"] == EVERY - 1]), ("All", results):
        means = rows.drop(columns="first").groupby("set", sort=False).mean()
        if "loss_base" in means:
            means["ratio"] = means.loss / means.loss_base
        print(title, means.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
