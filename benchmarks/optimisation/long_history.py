"""Do suggestions go on improving after more results than the model holds?"""

import time

import numpy as np

import gpsmith
from benchmarks.optimisation.problems import rosenbrock

DIMENSION, ADDED, ASKED = 8, 1200, 30


def main():
    function, names = rosenbrock(DIMENSION, 0).function, [f"x{i}" for i in range(DIMENSION)]
    optimizer = gpsmith.Optimizer({name: {"low": 0, "high": 1} for name in names}, random_state=0)
    for u in np.random.default_rng(0).random((ADDED, DIMENSION)):
        optimizer.add(dict(zip(names, u, strict=True)), function(u))
    started = time.process_time()
    for asked in range(ASKED + 1):
        if asked % 10 == 0:
            seconds = time.process_time() - started
            print(f"After {asked} suggestions: {optimizer.best.value:.3g}, {seconds:.0f} s")
        trial = optimizer.ask()
        optimizer.tell(trial, function(np.array(list(trial.params.values()))))


if __name__ == "__main__":
    main()
