"""How soon do gradients reach the likelihood that hill climbing ends at, with 50 variables?"""

import time
from functools import partial

import numpy as np

from benchmarks.optimisation.draws import Draw
from benchmarks.optimisation.published import (
    FULL_ACCURACY,
    PublishedModel,
    climb_hill,
    log_posterior,
    refit,
)
from benchmarks.store import Store, markdown
from gpsmith._bayesopt.graphs.graph import joining

STORE = Store("optimisation/fit_speed")


class TracedModel(PublishedModel):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.trace = []

    def log_likelihood(self, theta, data):
        value, gradient = super().log_likelihood(theta, data)
        self.trace.append((time.process_time(), value))
        return value, gradient


def run(seed):
    rng = np.random.default_rng(seed)
    graph = joining((i, rng.integers(i)) for i in range(1, 50))
    function = Draw(graph, 50, rng)
    X = function.random_points(300, rng)
    model = PublishedModel(function.space, graph)
    data = model.observed(X, [function(x) for x in X] + rng.normal(0, 0.15**0.5, len(X)))
    model.log_likelihood(model.theta, data)  # loads the compiled code
    started = time.process_time()
    climbed = climb_hill(model, data, rng)
    seconds = {"hill": time.process_time() - started}
    target = log_posterior(model, climbed.theta, data)
    for fitter in FULL_ACCURACY:
        traced, started = TracedModel(function.space, graph), time.process_time()
        refit(fitter, traced, data, 1.0, rng)
        reached = [clock for clock, value in traced.trace if value >= target]
        seconds[fitter] = min(reached, default=np.inf) - started
    return seconds


def main():
    runs = [STORE.get(("fit-speed", seed), partial(run, seed)) for seed in range(5)]
    rows = [
        [
            fitter,
            f"{np.median([r[fitter] for r in runs]):.3f}",
            ", ".join(f"{r['hill'] / r[fitter]:.0f}" for r in runs),
        ]
        for fitter in runs[0]
    ]
    header = ["Fitter", "Median CPU seconds", "Times faster, by seed (0: never got there)"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
