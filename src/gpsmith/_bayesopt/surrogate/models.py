"""Additive GP priors over a dependency graph.

Every hyperparameter is a logarithm, for inputs in the unit cube and standardised values. A model's
`theta` starts with the noise variance, then the ARD lengthscales ℓ_i, then the scales σ_i.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from gpsmith._bayesopt.graphs.graph import Edge, Graph, maximal_cliques
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.terms import Term, TermSum
from gpsmith._bayesopt.surrogate.warping import Warped, likeliest_warp
from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_TAILS = 4.0  # the degrees of freedom of each Student's t
_LENGTHSCALE, _LENGTHSCALE_SPREAD, _SCALE_SPREAD = 0.4, 0.3, 0.7
_JOINT_LENGTHSCALE, _JOINT_SPREAD = 0.5, 0.4  # of the term over all variables; the first times √D
# A coarse space has no fine detail near its optimum for a logarithm to bring out, so only values
# that span magnitudes get one. Milder ones raised the best result's rank in a table by a tenth.
_COARSE_KNEE = 0.1


class Group(NamedTuple):
    """Hyperparameters of one kind, with their bounds and a hierarchical prior.

    Their mean is normal about `centre`. Each departs from that mean by a Student's t of width
    `spread`, so variables borrow strength from each other while a few can differ greatly.
    """

    size: int
    centre: float
    doubt: float  # the standard deviation of the mean
    spread: float
    lower: float
    upper: float


class Joint(NamedTuple):
    """The kernel of the term over all the variables."""

    base: str = "MAT52"
    lifted: bool = False  # then it sees the height too


_kernel = lru_cache(maxsize=16)(TermSum)  # graphs outlast many suggestions, and are slow to set up


class AdditiveModel(ABC):
    """A graph and hyperparameter values. Subclasses say which terms the graph stands for."""

    def __init__(self, space: Space, graph: Graph = frozenset(), theta: Floats | None = None):
        self.space, self.graph = space, graph
        self.theta = self.by_group("centre") if theta is None else theta
        self.lengthscales = slice(1, 1 + space.inputs.n_lengthscales)
        self.scales = slice(self.lengthscales.stop, self.lengthscales.stop + space.dimension)

    @abstractmethod
    def terms(self) -> list[Term]: ...

    @abstractmethod
    def weights(self, theta: Floats) -> Floats:
        """Return the weights of `self.kernel` that `theta` stands for."""

    @abstractmethod
    def pull_back(self, theta: Floats, gradient: Floats) -> Floats:
        """Turn a gradient by the weights into one by `theta`."""

    @abstractmethod
    def term_weights(self, term: Term) -> Floats:
        """Return ln v, then each ln ℓ, of a term that comes and goes with edges."""

    @abstractmethod
    def with_graph(self, graph: Graph, log_variances: Mapping[Edge, float]) -> Self:
        """Keep the hyperparameters. A model that needs a variance for a new edge looks it up."""

    def at(self, graph: Graph, theta: Floats) -> Self:
        """Return a model of the same kind."""
        return type(self)(self.space, graph, theta)

    def groups(self) -> list[Group]:
        D, count = self.space.dimension, self.space.inputs.n_lengthscales
        return [
            Group(1, -9.0, 4.0, 1.0, -20.0, 1.0),
            Group(
                count,
                math.log(_LENGTHSCALE),
                0.7,
                _LENGTHSCALE_SPREAD,
                math.log(0.02),
                math.log(50),
            ),
            Group(D, -math.log(D), 2.5, _SCALE_SPREAD, -22.0, 9.0),
        ]

    def by_group(self, field: str) -> Floats:
        """Return a field of each hyperparameter's group."""
        groups = self.groups()
        return np.repeat([float(getattr(g, field)) for g in groups], [g.size for g in groups])

    @cached_property
    def kernel(self) -> TermSum:
        return _kernel(self.space, tuple(self.terms()))

    @property
    def noise_variance(self) -> float:
        return math.exp(self.theta[0])

    def column_lengthscales(self, theta: Floats) -> Floats:
        """Return ln ℓ of each input column."""
        inputs = self.space.inputs
        return theta[self.lengthscales][inputs.lengthscale] + inputs.stretch

    def correlation(self, index: int, a: Floats, b: Floats) -> Floats:
        """Return one variable's factor of the SE terms, between two lists of its codes."""
        return self.space.inputs.correlation(index, self.column_lengthscales(self.theta), a, b)

    def observed(self, X: Floats, z: Floats) -> Exact:
        return Exact(Data(self.space.inputs(X), z))

    def gram(self, X: Floats) -> Floats:
        """Return the covariance of observations at X, noise included."""
        K = self.kernel.gram(self.weights(self.theta), X)
        K.flat[:: len(X) + 1] += self.noise_variance
        return K

    def warp(self, X: Floats, y: Floats, L: Floats | None = None) -> Warped:
        """Return the values on the scale that suits this model. L factorises `gram(X)`."""
        L = cholesky(self.gram(X))[0] if L is None else L
        return likeliest_warp(y, L, _COARSE_KNEE) if self.space.is_coarse else likeliest_warp(y, L)

    def additive_share(self, rng: np.random.Generator) -> float:
        """Return the share of the prior's variation over the space that its additive terms hold."""
        X, weights = (
            self.space.snap_all(rng.random((12, self.space.dimension))),
            self.weights(self.theta),
        )
        additive = weights.copy()
        additive[np.flatnonzero([term.is_joint for term in self.kernel.terms])] = -np.inf
        part, whole = (
            K[0, 0] - K.mean() for K in (self.kernel.gram(w, X) for w in (additive, weights))
        )
        return part / whole if whole > 0 else 1.0

    def log_likelihood(self, theta: Floats, data: Exact) -> tuple[float, Floats]:
        """Return the value and its gradient, from one Cholesky factorisation."""
        engine_theta = np.append(self.kernel.to_engine(self.weights(theta)), theta[0])
        value, by_engine = data.value_and_gradient(self.kernel.covariance, engine_theta)
        gradient = self.pull_back(theta, self.kernel.from_engine(by_engine[:-1]))
        gradient[0] = by_engine[-1]
        return value, gradient

    def log_prior(self, theta: Floats) -> tuple[float, Floats]:
        group, size, centre, doubt, spread = self._prior
        mean = np.bincount(group, theta)[group] / size
        offsets, gaps = (mean - centre) / doubt, (theta - mean) / spread
        value = -0.5 * (offsets**2 / size + (_TAILS + 1) * np.log1p(gaps**2 / _TAILS)).sum()
        slopes = -(_TAILS + 1) * gaps / (_TAILS + gaps**2) / spread
        return value, slopes - (np.bincount(group, slopes)[group] + offsets / doubt) / size

    @cached_property
    def _prior(self) -> tuple[np.ndarray, ...]:
        """Each hyperparameter's group, and the fields of that group."""
        sizes = [group.size for group in self.groups()]
        fields = map(self.by_group, ("size", "centre", "doubt", "spread"))
        return np.repeat(np.arange(len(sizes)), sizes), *fields


class CliqueModel(AdditiveModel):
    """One SE term for each maximal clique G, with variance σ_G = √Σ σ_i² over its members.

    It has the same 2D + 1 hyperparameters whatever the graph (Han, Arora and Scarlett, 2021).
    """

    def terms(self) -> list[Term]:
        return [Term(clique) for clique in maximal_cliques(self.graph, self.space.dimension)]

    def weights(self, theta: Floats) -> Floats:
        squares = np.bincount(self.kernel.owner, self._squared_scales(theta))
        return np.append(0.5 * np.log(squares), self.column_lengthscales(theta)[self.kernel.member])

    def pull_back(self, theta: Floats, gradient: Floats) -> Floats:
        owner, member, squares = self.kernel.owner, self.kernel.member, self._squared_scales(theta)
        shares = squares / np.bincount(owner, squares)[owner]  # ∂ln σ_G/∂ln σ_i = σ_i²/σ_G²
        result, inputs = np.zeros(len(theta)), self.space.inputs
        result[self.lengthscales] = np.bincount(
            inputs.lengthscale[member], gradient[-len(member) :]
        )
        result[self.scales] = np.bincount(inputs.variable[member], gradient[owner] * shares)
        return result

    def term_weights(self, term: Term) -> Floats:
        members = list(term.scope)
        log_variance = 0.5 * np.logaddexp.reduce(2 * self.theta[self.scales][members])
        columns = self.space.inputs.columns(members)
        return np.append(log_variance, self.column_lengthscales(self.theta)[columns])

    def with_graph(self, graph: Graph, log_variances: Mapping[Edge, float]) -> Self:
        return type(self)(self.space, graph, self.theta)

    def _squared_scales(self, theta: Floats) -> Floats:
        """Return σ_i² for each member, or 0 for one that is only a feature of a choice."""
        squares = np.zeros(len(self.space.inputs.variable))
        squares[: self.space.dimension] = np.exp(2 * theta[self.scales])
        return squares[self.kernel.member]


class PairwiseModel(AdditiveModel):
    """A term for each variable, one for each edge, and a constant.

    Main effects are permanent, so adding an edge takes nothing away, and each edge has its own
    variance. After the scales, `theta` holds those variances, in the edges' sorted order.
    """

    def terms(self) -> list[Term]:
        singles = [Term((i,)) for i in range(self.space.dimension)]
        return [*singles, *map(Term, sorted(self.graph)), Term(())]

    def groups(self) -> list[Group]:
        noise, lengthscales, scales = super().groups()
        if self.space.is_coarse:
            # Neighbours are far apart, so what varies between them acts as noise, which the results
            # can hardly pin down.
            noise = noise._replace(centre=-4.5, doubt=1.0)
        if self.space.is_screen:
            # A few trials must not rule out a variable. These priors, with the joint term's, best
            # predicted the untried rows of the screens for tuning. On numbers they found no more.
            noise = noise._replace(centre=-3.0)
            scales = scales._replace(centre=scales.centre - 0.5, doubt=0.5, spread=0.5)
        edges = Group(len(self.graph), -math.log(self.space.dimension), 4.0, 1.5, -22.0, 9.0)
        return [noise, lengthscales, scales, edges]

    def weights(self, theta: Floats) -> Floats:
        return np.append(theta, 0.0)[self._source] + self._stretch

    def pull_back(self, theta: Floats, gradient: Floats) -> Floats:
        return np.bincount(self._source, gradient)[:-1].astype(float, copy=False)

    def term_weights(self, term: Term) -> Floats:
        log_variance = self._edge_variances[term.scope]
        columns = self.space.inputs.columns(term.scope)
        return np.append(log_variance, self.column_lengthscales(self.theta)[columns])

    def with_graph(self, graph: Graph, log_variances: Mapping[Edge, float]) -> Self:
        known = self._edge_variances
        variances = [known[e] if e in known else log_variances[e] for e in sorted(graph)]
        end = self.scales.stop
        theta = np.concatenate([self.theta[:end], variances, self.theta[end + len(self.graph) :]])
        return self.at(graph, theta)

    @cached_property
    def _edge_variances(self) -> dict[tuple[int, ...], float]:
        return dict(zip(sorted(self.graph), self.theta[self.scales.stop :], strict=False))

    @cached_property
    def _source(self) -> np.ndarray:
        """Where each weight is in `theta`. One past its end is the constant's ln v, fixed at 0."""
        shared = self.lengthscales.start + self.space.inputs.lengthscale[self.kernel.member]
        return np.append(np.arange(self.scales.start, len(self.theta) + 1), shared)

    @cached_property
    def _stretch(self) -> Floats:
        stretch = np.append(self.space.inputs.stretch, 0.0)[self.kernel.member]  # 0 for the height
        return np.append(np.zeros(len(self.kernel.terms)), stretch)


class LayeredModel(PairwiseModel):
    """A pairwise model, and a joint term over all the variables for whatever is not additive.

    That term has its own lengthscales, which are expected to grow as √D (Hvarfner, Hellsten and
    Nardi, 2024). Its variance and then those lengthscales end `theta`, with the height's last.
    """

    def __init__(
        self,
        space: Space,
        graph: Graph = frozenset(),
        theta: Floats | None = None,
        joint: Joint | None = None,
    ):
        self.joint = joint or Joint()
        super().__init__(space, graph, theta)

    def at(self, graph: Graph, theta: Floats) -> Self:
        return type(self)(self.space, graph, theta, self.joint)

    def with_joint(self, joint: Joint) -> Self:
        """Keep the hyperparameters. The height's lengthscale starts at the mean of the others."""
        theta = self.theta
        if joint.lifted and not self.joint.lifted:
            theta = np.append(theta, theta[-self.space.inputs.n_lengthscales :].mean())
        elif self.joint.lifted and not joint.lifted:
            theta = theta[:-1]
        return type(self)(self.space, self.graph, theta, joint)

    def terms(self) -> list[Term]:
        *parts, constant = super().terms()
        joint = Term(tuple(range(self.space.dimension)), *self.joint, is_joint=True)
        return [*parts, joint, constant]

    def groups(self) -> list[Group]:
        D, count = self.space.dimension, self.space.inputs.n_lengthscales
        joint = Group(1, -1.0, 3.0, 1.0, -22.0, 12.0)
        centre = math.log(_JOINT_LENGTHSCALE * math.sqrt(D))
        lengthscales = Group(count, centre, 1.0, _JOINT_SPREAD, math.log(0.02), math.log(1e4))
        if self.space.is_coarse:  # no pair of near points pins the term down
            joint = joint._replace(centre=-0.5, doubt=1.0)
            lengthscales = lengthscales._replace(centre=centre - 0.4, doubt=0.4)
        if self.space.is_screen:
            joint = joint._replace(doubt=0.5)
            lengthscales = lengthscales._replace(centre=centre - 0.5, doubt=0.3, spread=0.3)
        groups = [*super().groups(), joint, lengthscales]
        return [*groups, lengthscales._replace(size=1)] if self.joint.lifted else groups

    def without_joint_term(self) -> PairwiseModel:
        kept = self.scales.stop + len(self.graph)
        return PairwiseModel(self.space, self.graph, self.theta[:kept].copy())

    @cached_property
    def _source(self) -> np.ndarray:
        size, inputs = len(self.theta), self.space.inputs
        own = inputs.lengthscale
        if self.joint.lifted:
            own = np.append(own, inputs.n_lengthscales)
        joint = size - own.max() - 1
        shared = self.lengthscales.start + inputs.lengthscale[self.kernel.member[: -len(own)]]
        variances = np.arange(self.scales.start, joint)
        return np.concatenate([variances, [size], shared, joint + own])
