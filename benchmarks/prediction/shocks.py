"""Forecast the tuning series after a made-up shock, which lasts, fades, or ends at some time.

python -m benchmarks.prediction.shocks FOLDER [SERIES_OF_EACH_SET [METHOD]]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.prediction.forecast_sets import TUNING_SETS, read_tasks
from benchmarks.prediction.forecasters import METHODS

SETS = ["tourism_monthly", "m1_monthly", "tourism_quarterly", "nn5_daily"]
KINDS = ["lasts", "fades", "ends"]


def shocked(task, kind, rng):
    """The shock is from 2 steps to a fifth of the series old, and its depth wanders."""
    origin, n = task.origins[0], len(task.frame)
    age, life = np.exp(rng.uniform(np.log([2, 4]), np.log(max(origin / 5, 5)) + np.array([0, 0.5])))
    since = np.arange(n) - (origin - round(age))
    course = {"lasts": 1.0, "fades": np.exp(-np.abs(since) / life), "ends": since < life}[kind]
    depth = np.log(rng.uniform(0.3, 0.7)) * rng.choice([1, 1, -1])
    wander = np.exp(np.cumsum(rng.normal(0, 0.08, n) * (since >= 0)))
    factor = np.exp(depth * course * wander * (since >= 0))
    return task._replace(frame=task.frame.assign(y=task.frame.y * factor))


def main(folder, count=12, method="gpsmith"):
    rng, rows = np.random.default_rng(0), []
    for name in SETS:
        for task in read_tasks(Path(folder, "tuning"), name, TUNING_SETS)[: int(count)]:
            for kind in KINDS:
                hit = shocked(task, kind, rng)
                scores = hit.score(list(METHODS[method](hit)))
                rows.append({"set": name, "kind": kind, **scores})
    table = pd.DataFrame(rows).assign(log_loss=lambda table: np.log(table.loss))
    print(table.groupby(["set", "kind"]).mean().round(3).to_string())
    print(table.mean(numeric_only=True).round(3).to_dict())


if __name__ == "__main__":
    main(*sys.argv[1:])
