"""A classifier's GP on the inputs' normal scores, under a metric that its own gradients teach.

The metric is the root of their mean outer product, as in the recursive feature machine of
Radhakrishnan et al. (2024). It turns the axes at no cost in parameters to climb, so this member
errs in other places than the search's do. Within nine tables' training rows it took 3% off the
mixture's error, and added to none.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from gpsmith._data.dataset import Dataset
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.inference.choice import choose_inference
from gpsmith._gp.inference.protocol import Effort, Needs
from gpsmith._gp.likelihoods.distributions import Distribution
from gpsmith._gp.likelihoods.indicators import Indicators
from gpsmith._gp.linalg import FitError
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.member import Member
from gpsmith._model.noise import Noise
from gpsmith._model.problems import PILOT_ROWS, exact_on, for_pilot, scaled
from gpsmith._model.validation import HeldOut, Validation
from gpsmith._runtime.arrays import Floats

_ROUNDS = 3
_TEACHING_ROWS = 1000  # whose gradients give the metric; a round then takes 0.2 s
_LEAST_ROWS, _ROWS_PER_FEATURE = 300, 10  # with fewer, the metric would learn the noise
_KNOTS = 64  # quantiles of a number, or a category's commonest levels

_Number = Annotated[float, msgspec.Meta(ge=-1e150, le=1e150)]
_Numbers = Annotated[list[_Number], msgspec.Meta(min_length=1)]


class _Scores(msgspec.Struct, array_like=True):
    """A number's normal scores at some of its values. A category's levels get indicators."""

    knots: _Numbers
    scores: list[_Number]

    @classmethod
    def of(cls, x: Floats, is_category: bool) -> Self:
        values, counts = np.unique(x, return_counts=True)
        if is_category:
            return cls(values[np.argsort(-counts, kind="stable")[:_KNOTS]].tolist(), [])
        knots = np.unique(np.quantile(x, np.linspace(0, 1, _KNOTS), method="nearest"))
        shares = np.interp(knots, values, (counts.cumsum() - counts / 2) / len(x))
        return cls(knots.tolist(), ndtri(shares).tolist())

    @property
    def n_features(self) -> int:
        return 1 if self.scores else len(self.knots)

    def features(self, x: Floats) -> Floats:
        if self.scores:
            return np.asarray(np.interp(x, self.knots, self.scores))[:, None]
        return (x[:, None] == np.array(self.knots)) * 1.0


class _State(msgspec.Struct):
    columns: list[_Scores]
    root: list[_Numbers]  # of the metric
    theta: list[Annotated[float, msgspec.Meta(ge=-50, le=50)]]


@dataclass(frozen=True, eq=False)
class LearntMetric(Member):
    kind = "learnt metric"

    dataset: Dataset = field(repr=False)
    columns: list[_Scores] = field(repr=False)
    root: Floats = field(repr=False)
    theta: Floats

    @classmethod
    def propose(cls, best: GP, deadline: float) -> list[Self]:
        dataset, X = best.dataset, best.dataset.observed.X
        if not isinstance(best.likelihood, Indicators) or not best.inference.is_exact:
            return []
        pairs = zip(X.T, dataset.inputs, strict=True)
        columns = [_Scores.of(x, column.kind == "category") for x, column in pairs]
        size = sum(each.n_features for each in columns)
        if size < 2 or len(X) < max(_LEAST_ROWS, _ROWS_PER_FEATURE * size):
            return []
        with suppress(FitError):
            member = cls(dataset, columns, np.eye(size), np.empty(0))._refitted(deadline)
            for _ in range(_ROUNDS):
                if time.time() < deadline:
                    member = replace(member, root=member._taught_root())._refitted(deadline)
            return [member]
        return []

    def _features(self, X: Floats) -> Floats:
        pairs = zip(self.columns, X.T, strict=True)
        return np.asfortranarray(np.hstack([each.features(x) for each, x in pairs]) @ self.root)

    @cached_property
    def _cov(self) -> Covariance:
        return Covariance(Kernel.parse("ISO_MAT12"), list(map(str, range(len(self.root)))), [])

    @cached_property
    def _problem(self) -> Problem:
        observed = self.dataset.observed._replace(X=self._features(self.dataset.observed.X))
        likelihood = scaled(Indicators(), self.dataset)
        sites = likelihood.first_sites(observed)
        inference = choose_inference(sites[0], Needs("auto", None, self._cov))
        return Problem(observed, likelihood, sites, inference)

    def _refitted(self, deadline: float) -> Self:
        rows = sample_rows(self.n_rows, PILOT_ROWS)
        problem = for_pilot(self.dataset, self._problem, rows)
        parent = Parent(self._cov, self.theta) if len(self.theta) else None
        effort, geometry = Effort(tolerance=0.3, deadline=deadline), Geometry(problem.observed.X)
        found, _ = fit_problem(problem, self._cov, geometry, effort, parent=parent)
        return replace(self, theta=found.theta)

    def _taught_root(self) -> Floats:
        """Return the next metric's root, scaled so that the features' variances average 1."""
        problem = exact_on(self._problem, sample_rows(self.n_rows, _TEACHING_ROWS))
        U, outer = problem.observed.X, np.zeros_like(self.root)
        distances = cdist(U, U)
        slopes = self._cov.gram(self.theta[:-1], U) / np.where(distances > 1e-9, distances, np.inf)
        for posterior in problem.condition(self._cov, self.theta):
            pulls = slopes * posterior.around(U[:1]).weights
            gradients = (pulls @ U - pulls.sum(axis=1)[:, None] * U) @ self.root.T
            outer += gradients.T @ gradients
        sizes, axes = np.linalg.eigh(outer)
        root = axes * (np.maximum(sizes / (sizes.max() + 1e-300), 1e-12)) ** 0.25
        spread = replace(self, root=root)._features(self.dataset.observed.X).var(axis=0).mean()
        return np.asarray(root / np.sqrt(spread + 1e-12))

    @cached_property
    def _inner(self) -> GPMember:
        problem = self._problem
        problem = replace(problem, inference=problem.inference.settled(self._cov, self.theta))
        return GPMember(GP.of(self.dataset, self._cov, self.theta, problem).calibrated(), Noise())

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the factorisation."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def kernel(self) -> Kernel:
        return Kernel.parse("MAP")

    @property
    def n_parameters(self) -> int:
        """Each direction that counts has a weight for each feature, and half of them repeat."""
        sizes = np.sum(self.root**2, axis=0)
        return round(len(sizes) * sizes.sum() ** 2 / np.sum(sizes**2) / 2)

    def predictive(self, X: Floats, scale: float, noise: Floats | None = None) -> Distribution:
        return self._inner.predictive(np.array([self._features(x) for x in X]), scale)

    def sample(self, X: Floats, scale: float, size: int, rng: np.random.Generator) -> Floats:
        return self._inner.sample(self._features(X), scale, size, rng)

    def within(self) -> tuple[Member, Callable[[Floats], Floats]]:
        return self._inner, self._features

    def held_out(self, validation: Validation) -> HeldOut:
        return self._inner.held_out(validation)

    def conditioned(self, dataset: Dataset, n_inducing: Any = "auto") -> Self:
        return replace(self, dataset=dataset)

    def state(self) -> dict[str, Any]:
        state = _State(self.columns, self.root.tolist(), self.theta.tolist())
        return dict(msgspec.to_builtins(state))

    @classmethod
    def restore(cls, dataset: Dataset, state: dict[str, Any]) -> Self:
        saved = msgspec.convert(state, _State)
        size = sum(each.n_features for each in saved.columns)
        is_sound = all(len(each.scores) in (0, len(each.knots)) for each in saved.columns)
        is_sound &= len(saved.columns) == len(dataset.inputs) and len(saved.theta) == 3
        if not (is_sound and dataset.schema.classes and np.shape(saved.root) == (size, size)):
            raise ValueError("Its learnt metric does not suit its columns.")
        return cls(dataset, saved.columns, np.array(saved.root), np.array(saved.theta))
