"""Forecast each series of some sets alone, and compare with Chronos-2 on the same series.

python -m benchmarks.prediction.forecasts FOLDER [--methods M ...] [--sets S ...] [--most N]

With --most, only the last N series of each set are forecast; none of these was tuned on. The table
has whatever has been measured so far.
"""

import argparse
import os
import time
from functools import partial

import pandas as pd

from benchmarks.prediction.forecast_sets import SETS, TUNED, read_tasks
from benchmarks.prediction.forecasters import METHODS
from benchmarks.store import Store


def cpu_seconds():
    """Prophet works in a child process."""
    return time.process_time() + sum(os.times()[2:4])


def run(method, task):
    start = cpu_seconds()
    forecasts = list(METHODS[method](task))
    return {**task.score(forecasts), "seconds": cpu_seconds() - start}


def measured(store, name, tasks):
    records = {task.name: store.find((name, task.name)) for task in tasks}
    return pd.DataFrame({label: record for label, record in records.items() if record}).T.dropna()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("--methods", nargs="*", default=["gpsmith"], choices=METHODS)
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--most", type=int, default=0)
    options = parser.parse_args()
    stores, rows = {method: Store(f"forecasts-{method}") for method in METHODS}, []
    for name in options.sets:
        tasks = read_tasks(options.folder, name)
        for method in options.methods:
            for task in tasks[-options.most :]:
                stores[method].get((name, task.name), partial(run, method, task))
        tables = {method: measured(store, name, tasks) for method, store in stores.items()}
        if name in TUNED:
            tables["gpsmith, not tuned on"] = measured(
                stores["gpsmith"], name, tasks[TUNED[name] :]
            )
        for method, table in tables.items():
            row = {"set": name, "method": method, "series": len(table), **table.mean()}
            for rival in "chronos2", "gpsmith":
                if len(shared := table.index.intersection(tables[rival].index)):
                    row[f"loss/{rival}"] = (
                        table.loss[shared].sum() / tables[rival].loss[shared].sum()
                    )
                    row[f"time/{rival}"] = (
                        table.seconds[shared].sum() / tables[rival].seconds[shared].sum()
                    )
            rows += [row] if len(table) else []
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
