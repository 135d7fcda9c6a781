"""Functions drawn from an additive GP on a known graph, and how well a graph is recovered."""

import numpy as np

from gpsmith._bayesopt.graphs.graph import joining
from gpsmith._bayesopt.graphs.junction import JunctionTree
from gpsmith._bayesopt.spaces.space import Space

LEVELS = 51

# Each graph, with the structure that suits it.
GRAPHS = {
    "star": (joining((0, i) for i in range(1, 12)), "tree"),
    "grid": (
        joining([(i, i + 1) for i in range(12) if i % 4 < 3] + [(i, i + 4) for i in range(8)]),
        "graph",
    ),
    "partition": (joining(range(i, i + 3) for i in range(0, 12, 3)), "partition"),
}


class Draw:
    """An independent SE draw of variance 1 for each edge and isolated variable.

    Variables take 51 values, so message passing gives the exact minimum.
    """

    def __init__(self, graph, dimension, rng, lengthscale=0.2):
        field = {"low": 0, "high": LEVELS - 1, "type": "int"}
        self.space = Space.from_data({f"x{i}": field for i in range(dimension)})
        joined = {i for pair in graph for i in pair}
        self._scopes = sorted(graph) + [(i,) for i in range(dimension) if i not in joined]
        x = np.linspace(0, 1, LEVELS)
        K = np.exp(-0.5 * ((x[:, None] - x) / lengthscale) ** 2)
        L = np.linalg.cholesky(K + 1e-9 * np.eye(LEVELS))
        self._tables = [L @ rng.standard_normal((LEVELS,) * len(scope)) for scope in self._scopes]
        self._tables = [table @ L.T if table.ndim == 2 else table for table in self._tables]

    def __call__(self, point):
        return self._at(list(self.space.decode(point).values()))

    def minimum(self):
        return self._at(JunctionTree(self._scopes).minimise(self._tables))

    def random_points(self, n, rng):
        return np.array([self.space.snap(u) for u in rng.random((n, self.space.dimension))])

    def _at(self, levels):
        terms = zip(self._scopes, self._tables, strict=True)
        return float(sum(table[tuple(levels[i] for i in scope)] for scope, table in terms))


def edge_f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true))
