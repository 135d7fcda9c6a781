"""The terms of a fitted GP, as functions of the standardised inputs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ive

from gpsmith._gp.data import embed, sample_rows
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._kernels.base import Role
from gpsmith._kernels.expression import terms_of
from gpsmith._model.gp import GP
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats, Ints

_ROWS = 2000
_AVERAGED = 3  # candidates; each costs a factorisation
_LEAST_ENERGY = 16.0  # Σ(part/σ)² over the rows: four standard errors, for a part with one number
_LEAST_SHARE = 5e-5  # of the target's variance, for data with no noise to speak of
_REGIONS = 20  # of a posterior that pays a factorisation for each
_FLAT = 40.0  # a log lengthscale at which PER is 1


class Step(NamedTuple):
    """An AFTER (+1) or BEFORE (−1) factor."""

    side: int
    place: float
    width: float
    column: int


class Terms:
    def __init__(self, member: GP):
        self.member, self.cov, self.theta = member, member.cov, member.theta
        self.factors = terms_of(member.kernel)
        self.signal = np.flatnonzero(~self.cov.is_white).tolist()

    def names(self, t: int) -> set[str]:
        return {factor.name for factor in self.factors[t]} - {"C"}

    def columns(self, t: int) -> list[int]:
        return sorted({j for factor in self.factors[t] for j in self.cov.columns_of(factor)})

    def lengths(self, t: int, role: Role) -> list[float]:
        return [math.exp(self.theta[i]) for slots in self.cov.slots[t] for i in slots.get(role, [])]

    def steps(self, t: int) -> list[Step]:
        return [
            Step(
                1 if factor.name == "AFTER" else -1,
                float(self.theta[slots["place"][0]]),
                math.exp(self.theta[slots["width"][0]]),
                self.cov.parameters[slots["place"][0]].column,
            )
            for factor, slots in zip(self.factors[t], self.cov.slots[t], strict=True)
            if "place" in slots
        ]

    def window(self, t: int) -> tuple[float, float]:
        """Return the stretch of a series in which a term's steps let it act."""
        steps = self.steps(t)
        return (
            max((step.place for step in steps if step.side > 0), default=-math.inf),
            min((step.place for step in steps if step.side < 0), default=math.inf),
        )

    @cached_property
    def rows(self) -> Ints:
        """Some rows of the training data, in order, at which the terms are measured."""
        rows = np.flatnonzero(np.isin(self._regions, self._read))
        kept = sample_rows(len(rows), _ROWS)
        return rows[np.union1d(kept, [0, len(rows) - 1])]

    @cached_property
    def least_variance(self) -> float:
        """The least variance at which a part of the standardised target stands out from noise."""
        X = self.member.dataset.observed.X
        return max(_LEAST_ENERGY * self.member.noise(X[self.rows]).mean() / len(X), _LEAST_SHARE)

    def reads(self, X: Floats) -> np.ndarray:
        """Say which rows lie in the regions that are read."""
        return np.isin(self.member.posterior.regions(X), self._read)

    def average(self, model: Model, X: Floats) -> Floats:
        """Return the function of the weightiest candidates, on the chosen one's scale."""
        members, weights = zip(*model.gps[: 1 if self.is_local else _AVERAGED], strict=True)
        own, means = self.member.likelihood.warping, []
        for member in members:
            mean = member.posterior.predict(X, variance=False)[0]
            if member.warping != own:
                moved = own.locate(member.warping.unwarp(mean))
                mean = np.where(np.isfinite(moved), moved, self.member.inference.data.y.min())
            means.append(mean)
        return np.average(means, axis=0, weights=np.add(weights, 1e-12))

    @property
    def is_local(self) -> bool:
        """Say whether each stretch of a long series costs a factorisation."""
        return len(self._read) > 1

    @property
    def is_partial(self) -> bool:
        """Say whether some stretches of a long series go unread."""
        return bool(np.any(np.diff(self._read) > 1))

    def stretches(self) -> list[Floats]:
        """Return the times of `rows`, by region of the posterior."""
        X = self.member.dataset.observed.X[self.rows]
        return [X[rows, 0] for _, rows in self._groups(X)]

    def split(self, X: Floats) -> tuple[Floats, Floats]:
        """Return each term's mean as a slow and a cyclic part, both (terms, rows).

        PER is a constant, exp(−1/ℓ²) I₀(1/ℓ²), plus cosines. So LIN·PER holds a line beside its
        cycle, and the term with each PER replaced by its constant gives that slow part exactly.
        """
        theta, constants = self.theta.copy(), np.ones((len(self.factors), 1))
        for i, parameter in enumerate(self.cov.parameters):
            if parameter.role == "roughness":
                constants[parameter.term] *= ive(0, math.exp(-2 * theta[i]))
                theta[i] = _FLAT
        whole, slow = np.empty((2, len(self.factors), len(X)))
        for region, rows in self._groups(X):
            posterior = self._means_only[region]
            whole[:, rows] = posterior.term_means(X[rows])
            slow[:, rows] = constants * replace(posterior, theta=theta).term_means(X[rows])
        return slow, whole - slow

    def averages(self, X: Floats, terms: list[int] | None = None) -> tuple[Floats, Floats]:
        """Average some terms over the rows of X, of shape (points, rows, columns).

        Returns each point's mean, and the variance of its distance from the average of all points.
        The data cannot tell which term owns a constant, and that doubt would hide a curve's shape.
        """
        means, variances = np.empty((2, len(X)))
        for region, points in self._groups(X[:, 0]):
            posterior, shape = self._expansion(region), X[points].shape[:2]
            A = embed(self.cov, self.theta, X[points].reshape(-1, X.shape[2]))
            K = self.cov.matrix(A, embed(self.cov, self.theta, posterior.Z), terms=terms)
            K = K.reshape(*shape, -1).mean(axis=1)
            means[points] = K @ posterior.weights
            V, V_B = posterior.whiten(K)
            C = self.cov.matrix(A, terms=terms).reshape(*shape, *shape).mean(axis=(1, 3))
            C += V_B.T @ V_B - V.T @ V
            variances[points] = C.diagonal()
            if points.all():
                variances += C.mean() - 2 * C.mean(axis=1)
        return means, np.maximum(variances, 0.0)

    def own_variance(self, t: int, X: Floats) -> Floats:
        """Return the variance that a term has before it meets the data."""
        A = self.cov.embed(self.member.kernel_theta, X)
        return self.cov.white_by_term(A)[t] + self.cov.diagonal(A, [t])

    @cached_property
    def _regions(self) -> Ints:
        """The posterior's region of each training row."""
        return self.member.posterior.regions(self.member.dataset.observed.X)

    @cached_property
    def _read(self) -> Ints:
        distinct = np.unique(self._regions)
        return np.unique(distinct[np.linspace(0, len(distinct) - 1, _REGIONS).round().astype(int)])

    def _expansion(self, region: int) -> Expansion:
        example = self.member.dataset.observed.X[[np.argmax(self._regions == region)]]
        return self.member.posterior.around(example)

    @cached_property
    def _means_only(self) -> dict[int, Expansion]:
        return {r: replace(self._expansion(r), L=np.empty(0)) for r in self._read.tolist()}

    def _groups(self, X: Floats) -> Iterator[tuple[int, np.ndarray]]:
        """Give each row to the nearest of the regions that are read."""
        nearest = np.abs(self.member.posterior.regions(X)[:, None] - self._read).argmin(axis=1)
        for i in np.unique(nearest):
            yield int(self._read[i]), nearest == i
