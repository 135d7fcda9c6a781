"""Score graphs with the hyperparameters frozen."""

import math
from collections.abc import Mapping

import numpy as np

from gpsmith._bayesopt.graphs.graph import Edge, Graph
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.terms import MAX_TERMS, Term, TermSum
from gpsmith._gp.inference.exact import log_density
from gpsmith._gp.linalg import FitError, cholesky
from gpsmith._runtime.arrays import Floats


class GraphLikelihood:
    """The log likelihood of any graph, from one Cholesky factorisation.

    Successive graphs differ in a few terms, so only those are evaluated.
    """

    def __init__(
        self, model: AdditiveModel, X: Floats, z: Floats, log_variances: Mapping[Edge, float]
    ):
        self._start, self._X, self._z, self._log_variances = model, X, z, log_variances
        self._latest, self._terms, self._K = model, set(model.terms()), model.gram(X)
        self._known: dict[Graph, float] = {}

    def __call__(self, graph: Graph) -> float:
        if graph not in self._known:
            self._known[graph] = self._score(self._start.with_graph(graph, self._log_variances))
        return self._known[graph]

    def _score(self, model: AdditiveModel) -> float:
        terms = set(model.terms())
        if len(terms) > MAX_TERMS:
            return -math.inf
        if added := terms - self._terms:
            self._K += self._gram(model, sorted(added))
        if removed := self._terms - terms:
            self._K -= self._gram(self._latest, sorted(removed))
        self._latest, self._terms = model, terms
        try:
            return log_density(cholesky(self._K)[0], self._z)[0]
        except FitError:
            return -math.inf

    def _gram(self, model: AdditiveModel, terms: list[Term]) -> Floats:
        each = [model.term_weights(term) for term in terms]
        weights = np.concatenate([w[:1] for w in each] + [w[1:] for w in each])
        return TermSum(model.space, terms).gram(weights, self._X)
