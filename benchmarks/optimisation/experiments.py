"""Run methods on the tasks of `tasks.py`, and print what has been saved so far."""

import argparse
import dataclasses
import itertools
import time
from functools import cache, partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.optimisation.drivers import DRIVERS, applies
from benchmarks.optimisation.schedule import INITIAL
from benchmarks.optimisation.tasks import LARGE, SMALL, TASKS
from benchmarks.store import Store, markdown

SEEDS = range(10)
SECOND_BASIN = 0.11  # the regret of Hartmann-6's second minimum is 0.119


@cache
def warm_up(method):
    """Imports and compilation are not timed."""
    task = dataclasses.replace(TASKS["gramacy"](0), evaluations=INITIAL + 2)
    DRIVERS[method](task, task.function, 0)


def run(name, method, seed):
    """Return the scores, and the CPU seconds spent outside the function."""
    warm_up(method)
    task, rng = TASKS[name](seed), np.random.default_rng([seed, 2])
    points, true, seen, inside = [], [], [], 0.0

    def evaluate(params):
        nonlocal inside
        inside -= time.process_time()
        points.append(list(params.values()))
        true.append(task.function(params))
        seen.append([value + task.noise * rng.normal() for value in true[-1]])
        inside += time.process_time()
        return seen[-1]

    started = time.process_time()
    recommended = DRIVERS[method](task, evaluate, seed)
    result = {"seconds": time.process_time() - started - inside}
    result["regret"] = float(task.regret(np.array(true), np.array(seen)))
    if recommended:
        result["recommended"] = task.function(recommended)[0] - task.optimum
    if task.batch > 1:
        batches = np.reshape(points[INITIAL:], (-1, task.batch, len(task.space)))
        near = [(cdist(batch, batch, "chebyshev") < 0.02).sum(axis=1) > 1 for batch in batches]
        result["alike"], result["suggested"] = int(np.sum(near)), int(np.size(near))
    return result


def cell(name, runs):
    if not runs:
        return ""
    regrets = np.array([r["regret"] for r in runs])
    text = f"{np.median(regrets):.3g}"
    if "noisy" in name:
        text = f"mean {regrets.mean():.2f}"
    elif name.startswith("hartmann"):
        text += f", {np.sum(regrets > SECOND_BASIN)} stuck"
    if "recommended" in runs[0]:
        text += f", recommended {np.mean([r['recommended'] for r in runs]):.2f}"
    if "alike" in runs[0]:
        text += f", {sum(r['alike'] for r in runs)}/{sum(r['suggested'] for r in runs)} alike"
    return f"{text} ({len(runs)})"


def print_tables(stores):
    def runs(name, method):
        return [r for seed in SEEDS if (r := stores[method].find((name, seed)))]

    def seconds(name, method):
        found = [r["seconds"] for r in runs(name, method)]
        return f"{np.median(found):.1f}" if found else ""

    rows = [[name, *(cell(name, runs(name, m)) for m in DRIVERS)] for name in SMALL | LARGE]
    print(markdown(["Median regret (seeds)", *DRIVERS], rows))
    rows = [[name, *(seconds(name, m) for m in DRIVERS)] for name in SMALL | LARGE]
    print(markdown(["Median CPU seconds", *DRIVERS], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(SMALL | LARGE))
    parser.add_argument("--methods", nargs="*", choices=DRIVERS, default=[])
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    options = parser.parse_args()
    stores = {method: Store(f"optimisation/experiments-{method}") for method in DRIVERS}
    for seed, name, method in itertools.product(options.seeds, options.tasks, options.methods):
        if applies(method, TASKS[name](seed)):
            result = stores[method].get((name, seed), partial(run, name, method, seed))
            print(name, method, seed, result, flush=True)
    print_tables(stores)


if __name__ == "__main__":
    main()
