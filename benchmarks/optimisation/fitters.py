"""Does a fit whose accuracy rises over the run beat hill climbing and full accuracy?"""

import argparse
import time
from functools import partial

import numpy as np

from benchmarks.optimisation.draws import GRAPHS, Draw, edge_f1
from benchmarks.optimisation.published import FITTERS, PublishedModel, lowest_summed_bound, refit
from benchmarks.store import Store, markdown
from gpsmith._bayesopt.graphs.graph_search import learn_graph

STORE = Store("optimisation/fitters")
EVALUATIONS, INITIAL, RELEARN_EVERY, NOISE = 300, 10, 15, 0.15**0.5


def run(shape, fitter, seed):
    graph, structure = GRAPHS[shape]
    rng = np.random.default_rng(seed)
    function = Draw(graph, 12, rng)
    X, noise = function.random_points(INITIAL, rng), rng.normal(0, NOISE, EVALUATIONS)
    exact, model = [function(x) for x in X], PublishedModel(function.space)
    model.log_likelihood(model.theta, model.observed(X, np.array(exact)))  # loads the compiled code
    started, fitting = time.process_time(), 0.0
    for n in range(INITIAL, EVALUATIONS):
        y = exact + noise[:n]
        if (n - INITIAL) % RELEARN_EVERY == 0:
            model = learn_graph(model, structure, X, y, rng)
            fitting -= time.process_time()
            model = refit(fitter, model, model.observed(X, y), n / EVALUATIONS, rng)
            fitting += time.process_time()
        X = np.vstack([X, lowest_summed_bound(model, X, y, n - INITIAL + 1, rng)])
        exact.append(function(X[-1]))
    seconds, regrets = time.process_time() - started, np.array(exact) - function.minimum()
    return {
        "best regret": regrets.min(),
        "mean regret": regrets.mean(),
        "edge F1": edge_f1(model.graph, graph),
        "fitting, s": fitting,
        "all, s": seconds,
    }


def mean_and_error(values):
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    seeds = parser.parse_args().seeds
    runs = {
        (shape, fitter): [
            STORE.get(("fitters", shape, fitter, s), partial(run, shape, fitter, s)) for s in seeds
        ]
        for shape in GRAPHS
        for fitter in FITTERS
    }
    columns = list(runs["star", "hill"][0])
    rows = [[*key, *(mean_and_error([r[c] for r in runs[key]]) for c in columns)] for key in runs]
    print(markdown(["Graph", "Fitter", *columns], rows))

    def pooled(fitter, column):
        return np.array([r[column] for shape in GRAPHS for r in runs[shape, fitter]])

    pairs = [(fitter, "hill") for fitter in FITTERS[1:]]
    pairs += [("lbfgs", "lbfgs-full"), ("tnc", "tnc-full")]
    rows = [
        [f"{a} − {b}", *(mean_and_error(pooled(a, c) - pooled(b, c)) for c in columns)]
        for a, b in pairs
    ]
    print(markdown(["Paired difference", *columns], rows))


if __name__ == "__main__":
    main()
