"""Families of functions on which no default was chosen, with no visit to the centre to start from.

python -m benchmarks.optimisation.unseen

Every method is given the same ten random points, and then chooses the rest.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import optuna
from optuna.samplers import CmaEsSampler, GPSampler, TPESampler

import gpsmith
from benchmarks.optimisation.problems import bbob
from benchmarks.prediction.scores import geometric_mean
from benchmarks.store import Store, markdown

FAMILIES = {3: "Rastrigin", 6: "Sector", 7: "Steps", 17: "Schaffer", 21: "Gallagher"}
DIMENSION, FIRST, EVALUATIONS, SEEDS = 12, 10, 100, range(10)
NAMES = [f"x{i}" for i in range(DIMENSION)]


def with_gpsmith(function, first, seed):
    space = {name: {"low": 0, "high": 1} for name in NAMES}
    study = gpsmith.Optimizer(space, expected_evaluations=EVALUATIONS, random_state=seed)
    for params in first:
        study.add(params, function(params))
    for _ in range(EVALUATIONS - FIRST):
        trial = study.ask()
        study.tell(trial, function(trial.params))
    return study.best.value


def with_optuna(sampler, function, first, seed):
    study = optuna.create_study(sampler=sampler(seed=seed, n_startup_trials=FIRST))
    for params in first:
        study.enqueue_trial(params)
    study.optimize(lambda t: function({n: t.suggest_float(n, 0, 1) for n in NAMES}), EVALUATIONS)
    return study.best_value


METHODS = {
    "gpsmith": with_gpsmith,
    "GPSampler": partial(with_optuna, partial(GPSampler, deterministic_objective=True)),
    "TPE": partial(with_optuna, partial(TPESampler, multivariate=True)),
    "CMA-ES": partial(with_optuna, partial(CmaEsSampler, popsize=6)),
}


def run(method, number, seed):
    problem, start = bbob(number, DIMENSION, seed), time.process_time()
    points = np.random.default_rng(seed).random((FIRST, DIMENSION)).tolist()
    first = [dict(zip(NAMES, point, strict=True)) for point in points]
    best = METHODS[method](lambda p: problem.function(np.array([p[n] for n in NAMES])), first, seed)
    return best - problem.minimum(), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    peers = list(METHODS)[1:]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    methods = ["gpsmith", *parser.parse_args().peers]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    store, rows, regrets = Store("optimisation/unseen"), [], {}
    for method in methods:
        keys = [[(method, number, seed) for seed in SEEDS] for number in FAMILIES]
        results = np.array([[store.get(key, partial(run, *key)) for key in row] for row in keys])
        regrets[method] = np.median(results[..., 0], axis=1)
        cells = [f"{regret:.3g}" for regret in regrets[method]]
        ratio = geometric_mean(regrets["gpsmith"] / regrets[method])
        rows.append([method, *cells, f"{ratio:.2f}", f"{np.median(results[..., 1]):.1f}"])
    print(markdown(["", *FAMILIES.values(), "gpsmith's over it", "Seconds"], rows))


if __name__ == "__main__":
    main()
