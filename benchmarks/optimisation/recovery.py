"""Recover the graph of a 16-variable function from 400 random points."""

import argparse
import itertools
from functools import partial

import numpy as np

import gpsmith
from benchmarks.optimisation.draws import Draw, edge_f1
from benchmarks.store import Store, markdown
from gpsmith._bayesopt.graphs.graph import joining

STORE = Store("optimisation/recovery")
DIMENSION, POINTS, NOISE = 16, 400, 0.1
SHAPES = {
    "8 pairs": lambda order: joining(order.reshape(-1, 2)),
    "chain": lambda order: joining(itertools.pairwise(order)),
    "separable": lambda order: frozenset(),
}


def run(shape, structure, seed):
    rng = np.random.default_rng(seed)
    graph = SHAPES[shape](rng.permutation(DIMENSION))
    function = Draw(graph, DIMENSION, rng, lengthscale=0.3)
    space = function.space
    optimizer = gpsmith.Optimizer(space.to_data(), structure=structure, random_state=seed)
    for x in function.random_points(POINTS, rng):
        optimizer.add(space.decode(x), function(x) + rng.normal(0, NOISE))
    found = joining(map(space.names.index, pair) for pair in optimizer.graph)
    return edge_f1(found, graph) if graph else len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    seeds = parser.parse_args().seeds

    def cell(*key):
        scores = [STORE.get(("recovery", *key, s), partial(run, *key, s)) for s in seeds]
        return ", ".join(f"{score:.2g}" for score in scores)

    structures = ("auto", "tree", "graph", "partition")
    rows = [[structure, *(cell(shape, structure) for shape in SHAPES)] for structure in structures]
    print(markdown(["Structure", "8 pairs: F1", "Chain: F1", "Separable: edges invented"], rows))


if __name__ == "__main__":
    main()
