"""A sum of stationary terms, each on a few variables, evaluated by the kernel engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpsmith._bayesopt.graphs.graph import Clique
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Factor, Kernel, term_order
from gpsmith._runtime.arrays import Floats

MAX_TERMS = 990  # a term has up to two factors, and the engine takes 2,000


class Term(NamedTuple):
    """`base` on the ordered variables of `scope`, times CAT on its choices; constant if empty."""

    scope: Clique
    base: str = "SE"
    lifted: bool = False  # then `base` sees the height too
    is_joint: bool = False  # the one term of a model that is not among its additive parts


class TermSum:
    """Σ_t v_t·R_t(x, x′), where R_t(x, x) = 1.

    Its `weights` are ln v of each term, then ln ℓ of each input column of each scope. `owner` and
    `member` give the term and the column of each of those lengthscales.
    """

    def __init__(self, space: Space, terms: Sequence[Term]):
        self.terms, self._inputs = terms, space.inputs
        members = [_members(space, term) for term in terms]
        self.owner = np.repeat(np.arange(len(terms)), list(map(len, members)))
        self.member = np.array([i for columns in members for i in columns], dtype=int)
        products = [_factors(space, term) for term in terms]
        columns = [_column(i) for i in range(space.inputs.height + 1)]
        self.covariance = Covariance(Kernel(products), columns)

        # The engine sorts its terms, so find the weight behind each of its parameters.
        order = sorted(range(len(terms)), key=lambda t: term_order(products[t]))
        slots = [(t, -1) for t in range(len(terms))]
        slots += zip(self.owner.tolist(), self.member.tolist(), strict=True)
        position = {slot: index for index, slot in enumerate(slots)}
        self._source = np.array(
            [position[order[p.term], p.column] for p in self.covariance.parameters]
        )

    def to_engine(self, weights: Floats) -> Floats:
        return weights[self._source]

    def from_engine(self, gradient: Floats) -> Floats:
        return np.bincount(self._source, gradient).astype(float, copy=False)

    def gram(self, weights: Floats, X: Floats, Z: Floats | None = None) -> Floats:
        others = None if Z is None else self._inputs(Z)
        return self.covariance.gram(self.to_engine(weights), self._inputs(X), others)


def _column(index: int) -> str:
    return f"x{index:05d}"


def _members(space: Space, term: Term) -> list[int]:
    columns = space.inputs.columns(term.scope)
    return [*columns, space.inputs.height] if term.lifted else columns


def _factors(space: Space, term: Term) -> tuple[Factor, ...]:
    columns, categorical = _members(space, term), space.inputs.categorical
    ordered = tuple(_column(i) for i in columns if not categorical[i])
    choices = tuple(_column(i) for i in columns if categorical[i])
    factors = [Factor(term.base, ordered), Factor("CAT", choices)]
    return tuple(factor for factor in factors if factor.columns) or (Factor("C"),)
