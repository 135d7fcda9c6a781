"""The same comparison of fitters as in `fitters.py`, on the default model and acquisition."""

import argparse
import time
from functools import partial
from unittest import mock

import numpy as np

import gpsmith
from benchmarks.optimisation.draws import GRAPHS, Draw, edge_f1
from benchmarks.optimisation.fitters import NOISE, mean_and_error
from benchmarks.optimisation.published import FULL_ACCURACY, climb_hill
from benchmarks.store import Store, markdown
from gpsmith._bayesopt.graphs.graph import joining
from gpsmith._bayesopt.surrogate import learning
from gpsmith._bayesopt.surrogate.fitting import FITTERS, Accuracy, fit

STORE = Store("optimisation/default-fitters")
EVALUATIONS = 150
RIVALS = ["lbfgs-full", "hill"]


def run(shape, fitter, seed):
    graph, rng = GRAPHS[shape][0], np.random.default_rng(seed)
    function, exact, fitting = Draw(graph, 12, rng), [], 0.0
    space, climbing = function.space, np.random.default_rng([seed, 1])

    def noisy(params):
        exact.append(function(space.encode(params)))
        return exact[-1] + rng.normal(0, NOISE)

    def timed_fit(model, data, effort):
        nonlocal fitting
        fitting -= time.process_time()
        if fitter == "hill":
            model = climb_hill(model, data, climbing)
        else:
            model = fit(
                model, data, effort if fitter in FITTERS else Accuracy(FULL_ACCURACY[fitter], {})
            )
        fitting += time.process_time()
        return model

    options = {"fitter": fitter if fitter in FITTERS else "auto", "random_state": seed}
    with mock.patch.object(learning, "fit", timed_fit):
        found = gpsmith.minimize(noisy, space.to_data(), max_evaluations=EVALUATIONS, **options)
        edges = joining(map(space.names.index, pair) for pair in found.graph)
    regret = min(exact) - function.minimum()
    return {"best regret": regret, "edge F1": edge_f1(edges, graph), "fitting, s": fitting}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    cases = [(shape, seed) for seed in parser.parse_args().seeds for shape in GRAPHS]
    runs = {
        fitter: [
            STORE.get((shape, fitter, s), partial(run, shape, fitter, s)) for shape, s in cases
        ]
        for fitter in (*FITTERS, *RIVALS)
    }
    columns, rows = list(runs["auto"][0]), []
    for fitter, found in runs.items():
        gaps = [
            r["best regret"] - a["best regret"] for r, a in zip(found, runs["auto"], strict=True)
        ]
        cells = [mean_and_error([r[column] for r in found]) for column in columns]
        rows.append([fitter, *cells, mean_and_error(gaps)])
    print(markdown(["Fitter", *columns, "Regret less auto's, paired"], rows))


if __name__ == "__main__":
    main()
