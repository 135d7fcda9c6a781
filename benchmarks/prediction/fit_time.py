"""The CPU seconds of a Forecaster's fit, on each of the nine sets. Any version can be measured.

python -m benchmarks.prediction.fit_time FOLDER
"""

import sys
import time

from benchmarks.beside_release import FULL, warm_up
from benchmarks.prediction.forecast_sets import read_tasks
from benchmarks.prediction.scores import geometric_mean
from gpsmith import Forecaster

SERIES = 12  # the last of each set


def seconds(task):
    start = time.process_time()
    Forecaster(random_state=0).fit(task.past(task.origins[0]))
    return time.process_time() - start


def main(folder):
    warm_up()
    means = []
    for name in FULL["forecasts"]:
        tasks = read_tasks(folder, name)[-SERIES:]
        means.append(sum(map(seconds, tasks)) / len(tasks))
        print(f"{name}: {means[-1]:.3f} s", flush=True)
    print(f"Geometric mean: {geometric_mean(means):.3f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
