"""Run methods on problems, and keep every value and the CPU time."""

import argparse
import itertools
import resource
import time
from functools import partial

from benchmarks.optimisation.methods import METHODS, PEERS
from benchmarks.optimisation.problems import PROBLEMS, REPORTED
from benchmarks.store import Store

STORE = Store("optimisation/runs")


def run(name, method, evaluations, seed):
    """Return the values seen, and the CPU seconds spent outside the function before each."""
    METHODS[method](lambda u: float(u @ u), 3, 14, seed)  # imports and compilation are not timed
    problem = PROBLEMS[name](seed)
    values, seconds = [], []
    resumed = time.process_time()

    def function(u):
        nonlocal resumed
        seconds.append(time.process_time() - resumed)
        values.append(float(problem.function(u)))
        resumed = time.process_time()
        return values[-1]

    METHODS[method](function, problem.dimension, evaluations, seed)
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"values": values, "seconds": seconds, "process_peak_megabytes": peak_megabytes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(REPORTED))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["gpsmith", *PEERS])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    parser.add_argument("--evaluations", type=int, default=200)
    options = parser.parse_args()
    for seed, name, method in itertools.product(options.seeds, options.problems, options.methods):
        key = (name, method, options.evaluations, seed)
        result = STORE.get(key, partial(run, *key))
        print(*key, f"best {min(result['values']):.6g}, {sum(result['seconds']):.1f} s", flush=True)


if __name__ == "__main__":
    main()
