"""When and how the graph and the hyperparameters are learnt, and the record of the result."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from gpsmith._bayesopt.graphs.edge_sampling import random_forest
from gpsmith._bayesopt.graphs.graph import Edge, Graph
from gpsmith._bayesopt.graphs.graph_search import learn_graph
from gpsmith._bayesopt.history import History
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.fitting import Accuracy, fit, scheduled_effort
from gpsmith._bayesopt.surrogate.joint import BASES, choose_joint
from gpsmith._bayesopt.surrogate.models import AdditiveModel, CliqueModel, Joint, LayeredModel
from gpsmith._bayesopt.surrogate.warping import standardised
from gpsmith._runtime.arrays import Floats

_DOUBTING_GROWTH = 1.3  # of the results, between two challenges to a model
_NOISY = -2.0  # the log of the noise variance from which a noisy rival starts


class FitRecord(msgspec.Struct, omit_defaults=True):
    edges: list[Edge]
    theta: list[float]
    joint: Joint = Joint()


class Learnt(msgspec.Struct, omit_defaults=True):
    """The models as of `n` finished trials. They are a starting point, and safe to discard."""

    n: int
    values: FitRecord  # of the first outcome
    failures: FitRecord | None = None
    others: list[FitRecord] = []  # of the further outcomes


@dataclass(frozen=True)
class GraphLearner:
    """Each outcome has a model with its own graph. One more model learns where trials fail."""

    space: Space
    structure: str | Graph
    fitter: str
    expected_evaluations: int

    def is_due(self, learnt: Learnt, history: History) -> bool:
        """Learn each time the results have grown by a tenth, and at the first failure."""
        if learnt.failures is None and history.failed.any():
            return True
        return len(history) - learnt.n >= np.clip(len(history) // 10, 2, 25)

    def outcome_models(self, learnt: Learnt | None, count: int) -> list[AdditiveModel]:
        family = LayeredModel if self.structure == "auto" else CliqueModel
        graph = frozenset() if isinstance(self.structure, str) else self.structure
        saved = dict(enumerate([learnt.values, *learnt.others] if learnt else []))
        return [_restore(family(self.space, graph), saved.get(k)) for k in range(count)]

    def failure_model(self, learnt: Learnt | None) -> AdditiveModel:
        return _restore(LayeredModel(self.space), learnt.failures if learnt else None)

    def learn(
        self, learnt: Learnt | None, n: int, sample: History, rng: np.random.Generator
    ) -> Learnt:
        """Alternate between the graph and the hyperparameters, on a sample of `n` finished trials.

        Results that arrive all at once get several rounds of rising accuracy, much as if they had
        come one by one.
        """
        X, failed = sample.X, sample.failed
        models = self.outcome_models(learnt, sample.Y.shape[1])
        failures = self.failure_model(learnt)
        growth = n / max(10, learnt.n if learnt else 0)
        rounds = min(max(1, math.ceil(math.log(growth, 1.5))), 8)
        octaves = np.floor(np.log([n, learnt.n if learnt else 1]) / math.log(_DOUBTING_GROWTH))
        if learnt is None and self.structure == "auto":
            # An edge would make up for any misfit of the priors, and then be there to stay.
            effort = scheduled_effort(self.fitter, 0.0, self.space.dimension)
            pairs = zip(models, sample.Y.T, strict=True)
            models = [self._round(model, X, y, effort, None) for model, y in pairs]
        for k in range(1, rounds + 1):
            progress = min(n / self.expected_evaluations, 1.0) * k / rounds
            effort = scheduled_effort(self.fitter, progress, self.space.dimension)
            models = [
                self._round(model, X, y, effort, rng)
                for model, y in zip(models, sample.Y.T, strict=True)
            ]
            if failed.any():
                failures = fit(failures, failures.observed(X, standardised(1.0 * failed).z), effort)
        if octaves[0] > octaves[1]:
            pairs = zip(models, sample.Y.T, strict=True)
            models = [self._challenged(model, X, y, effort) for model, y in pairs]
        first, *others = map(_record, models)
        return Learnt(n, first, _record(failures) if failed.any() else None, others)

    def _challenged(
        self, model: AdditiveModel, X: Floats, y: Floats, effort: Accuracy
    ) -> AdditiveModel:
        """Try the rivals that no gradient leads to: other joint terms, and high noise."""
        X, y = X[~np.isnan(y)], y[~np.isnan(y)]
        if y.min() == y.max():
            return model
        if isinstance(model, LayeredModel) and not self.space.is_coarse:
            model = choose_joint(model, X, model.warp(X, y).z, effort)
        return self._or_noisy(model, X, y) if len(y) > 3 * self.space.dimension else model

    def _or_noisy(self, model: AdditiveModel, X: Floats, y: Floats) -> AdditiveModel:
        """Try the rival account, that the values are noisy, and keep the more probable.

        Once short lengthscales explain the noise, no gradient leads back to it.
        """
        if model.theta[0] > _NOISY - 2:
            return model
        data = model.observed(X, model.warp(X, y).z)
        rival = self.outcome_models(None, 1)[0]
        rival.theta[0] = _NOISY
        rival = fit(rival, data, scheduled_effort("auto", 0.0, self.space.dimension))
        cost = math.log(self.space.dimension)  # of an edge
        return max(
            (model, rival),
            key=lambda m: (
                m.log_likelihood(m.theta, data)[0] + m.log_prior(m.theta)[0] - cost * len(m.graph)
            ),
        )

    def afresh(self, history: History) -> list[AdditiveModel]:
        """Return models fitted quickly from their priors, with no learnt edge."""
        effort = scheduled_effort("auto", 0.0, self.space.dimension)
        pairs = zip(self.outcome_models(None, history.Y.shape[1]), history.Y.T, strict=True)
        return [self._round(model, history.X, y, effort, None) for model, y in pairs]

    def _round(
        self,
        model: AdditiveModel,
        X: Floats,
        y: Floats,
        effort: Accuracy,
        rng: np.random.Generator | None,
    ) -> AdditiveModel:
        """Learn the graph, if `rng` is given, and then fit the hyperparameters."""
        X, y = X[~np.isnan(y)], y[~np.isnan(y)]
        if y.min() == y.max():  # a constant would only shrink every variance to nothing
            return model
        z = model.warp(X, y).z
        if rng and self.structure == "random":
            model = model.with_graph(random_forest(self.space.dimension, rng), {})
        elif rng and isinstance(self.structure, str) and len(z) > self.space.dimension:
            model = learn_graph(model, self.structure, X, z, rng)
        return fit(model, model.observed(X, z), effort)


def _record(model: AdditiveModel) -> FitRecord:
    joint = model.joint if isinstance(model, LayeredModel) else Joint()
    return FitRecord(sorted(model.graph), model.theta.tolist(), joint)


def _restore(fresh: AdditiveModel, saved: FitRecord | None) -> AdditiveModel:
    """Return the saved model, or `fresh` if the record does not suit this release's model."""
    if saved is None or not all(0 <= i < j < fresh.space.dimension for i, j in saved.edges):
        return fresh
    model = type(fresh)(fresh.space, frozenset(saved.edges))
    if isinstance(model, LayeredModel) and saved.joint.base in BASES:
        model = model.with_joint(saved.joint)
    if len(saved.theta) != len(model.theta):
        return fresh
    model.theta = np.clip(saved.theta, model.by_group("lower"), model.by_group("upper"))
    return model
