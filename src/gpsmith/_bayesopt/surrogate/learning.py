"""When and how the graph and the parameters are learnt, and the record of the result."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from gpsmith._bayesopt.graphs.edge_sampling import random_forest
from gpsmith._bayesopt.graphs.graph import Edge, Graph
from gpsmith._bayesopt.graphs.graph_search import learn_graph
from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.fitting import fit, scheduled_effort
from gpsmith._bayesopt.surrogate.models import AdditiveModel, CliqueModel, LayeredModel, observed
from gpsmith._bayesopt.surrogate.warping import likeliest_warp, standardised
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats


class FitRecord(msgspec.Struct):
    edges: list[Edge]
    theta: list[float]


class Learnt(msgspec.Struct):
    """The models as of `n` finished trials. They are a starting point, and safe to discard."""

    n: int
    values: FitRecord
    failures: FitRecord | None = None


@dataclass(frozen=True)
class GraphLearner:
    space: Space
    structure: str | Graph
    fitter: str
    expected_evaluations: int

    def is_due(self, learnt: Learnt | None, y: Floats, n: int) -> bool:
        """Learn each time the results have grown by a tenth, and at the first failure."""
        if learnt is None or (learnt.failures is None and np.isnan(y).any()):
            return True
        return n - learnt.n >= np.clip(n // 10, 2, 25)

    def value_model(self, learnt: Learnt | None) -> AdditiveModel:
        family = LayeredModel if self.structure == "auto" else CliqueModel
        graph = frozenset() if isinstance(self.structure, str) else self.structure
        return _restore(family(self.space, graph), learnt.values if learnt else None)

    def failure_model(self, learnt: Learnt | None) -> AdditiveModel:
        return _restore(LayeredModel(self.space), learnt.failures if learnt else None)

    def learn(
        self, learnt: Learnt | None, n: int, X: Floats, y: Floats, rng: np.random.Generator
    ) -> Learnt:
        """Alternate between the graph and the parameters. X and y sample `n` finished trials.

        Results that arrive all at once get several rounds of rising accuracy, much as if they had
        come one by one.
        """
        ok, D = ~np.isnan(y), self.space.dimension
        values, failures = self.value_model(learnt), self.failure_model(learnt)
        growth = n / max(10, learnt.n if learnt else 0)
        rounds = min(max(1, math.ceil(math.log(growth, 1.5))), 8)
        for k in range(1, rounds + 1):
            progress = min(n / self.expected_evaluations, 1.0) * k / rounds
            effort = scheduled_effort(self.fitter, progress, D)
            z = likeliest_warp(y[ok], cholesky(values.gram(X[ok]))[0]).z
            if self.structure == "random":
                values = values.with_graph(random_forest(D, rng), {})
            elif isinstance(self.structure, str) and len(z) > D:
                values = learn_graph(values, self.structure, X[ok], z, rng)
            values = fit(values, observed(X[ok], z), effort)
            if not ok.all():
                failures = fit(failures, observed(X, standardised(1.0 - ok).z), effort)
        return Learnt(n, _record(values), None if ok.all() else _record(failures))


def _record(model: AdditiveModel) -> FitRecord:
    return FitRecord(sorted(model.graph), model.theta.tolist())


def _restore(fresh: AdditiveModel, saved: FitRecord | None) -> AdditiveModel:
    """Return the saved model, or `fresh` if the record does not suit this release's model."""
    if saved is None or not all(0 <= i < j < fresh.space.dimension for i, j in saved.edges):
        return fresh
    model = type(fresh)(fresh.space, frozenset(saved.edges))
    if len(saved.theta) != len(model.theta):
        return fresh
    model.theta = np.clip(saved.theta, model.by_group("lower"), model.by_group("upper"))
    return model
