"""Exact Shapley values of a GP's mean, where each term is a product over the columns.

With f(x) = Σ_i α_i Π_j k_j(x_j, z_ij), a coalition S is worth Σ_i α_i μ_i(S) Π_S k_j(x_j, z_ij).
μ_i(S) averages the other columns' factors over the background, and serves for every x. SE, LAP,
PER and CAT are such products, as is any factor on one column; LIN is a sum of them.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from gpsmith._gp.inference.protocol import GlobalPosterior
from gpsmith._kernels.base import BASES, LINEAR_ROLES
from gpsmith._kernels.expression import terms_of
from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats, Ints

_SEPARABLE = ("SE", "LAP", "PER", "CAT")
_MOST_PLAYERS = 12  # of one product, whose coalitions are all listed
_MOST_HELD = 2**22  # values of μ
_BLOCK_ENTRIES = 2**19
# Nanoseconds for each pair of rows, for planning only: of a factor, and of a coalition.
_FACTOR_COST, _COALITION_COST = 12.0, 0.15


class _Piece(NamedTuple):
    """A factor's part on one input, or a constant on none."""

    column: int | None
    formula: Callable[[Floats, Floats], Floats]


class ProductGame:
    """One product: `weight` times the sum over the centres Z of α times its pieces."""

    def __init__(self, pieces: list[_Piece], alpha: Floats, Z: Floats, owners: Ints):
        self._pieces, self._alpha, self._Z, self._owners = pieces, alpha, Z, owners
        self.players = sorted({owners[p.column] for p in pieces if p.column is not None})

    def cost(self, n_background: int) -> float:
        """Return roughly the seconds that `against` takes."""
        k, n = len(self.players), len(self._Z)
        if k > _MOST_PLAYERS or n << k > _MOST_HELD:
            return math.inf
        pair = _FACTOR_COST * len(self._pieces) + _COALITION_COST * 2**k + 2 ** (k / 2 + 1)
        return 1e-9 * n * n_background * pair

    def against(self, background: Floats) -> None:
        """Find μ. Products over each half of the players meet in one matrix product."""
        k, half, means = len(self.players), len(self.players) // 2, []
        size = max(_BLOCK_ENTRIES // (len(background) << (k - half)), 1)
        for start in range(0, len(self._Z), size):
            factors = self._factors(background, self._Z[start : start + size])
            low, high = _subsets(factors[:half]), _subsets(factors[half:])
            sums = high.transpose(1, 0, 2) @ low.transpose(1, 2, 0)
            means.append(sums.reshape(len(sums), -1)[:, ::-1] / len(background))  # of the others
        self._means = (self._alpha[:, None] * np.vstack(means)).T

    def shapley(self, x: Floats) -> Floats:
        """Return each of its players' values, for one row."""
        products = _subsets(self._factors(x[None], self._Z))[..., 0]
        return _shapley_matrix(len(self.players)) @ np.einsum("si,si->s", products, self._means)

    def _factors(self, X: Floats, Z: Floats) -> Floats:
        """Return each player's factor, as (players, centres, rows)."""
        factors = np.ones((len(self.players), len(Z), len(X)))
        for j, formula in self._pieces:
            assert j is not None
            factors[self.players.index(self._owners[j])] *= formula(
                Z[:, None, [j]], X[None, :, [j]]
            )
        return factors


def product_games(gp: GP, owners: Ints) -> list[ProductGame] | None:
    """Return the products that the GP's mean is the sum of, but for a constant; if it is one."""
    if not isinstance(gp.posterior, GlobalPosterior):
        return None
    expansion, games = gp.posterior.around(gp.problem.observed.X[:1]), []
    for t in np.flatnonzero(~gp.cov.is_white).tolist():
        sums = list(_sums(gp, t))
        if None in sums or math.prod(len(each or ()) for each in sums) > 2 * len(owners) + 1:
            return None
        for parts in itertools.product(*filter(None, sums)):
            pieces, alpha = (
                list(itertools.chain(*parts)),
                expansion.weights * math.exp(gp.theta[gp.cov.variances[t]]),
            )
            for piece in (piece for piece in pieces if piece.column is None):
                alpha = alpha * piece.formula(np.zeros(1), np.zeros(1))
            if pieces := [piece for piece in pieces if piece.column is not None]:
                games.append(ProductGame(pieces, alpha, expansion.Z, owners))
    return games


def _sums(gp: GP, t: int) -> Iterator[list[list[_Piece]] | None]:
    """Yield each factor of a term as a sum of products of pieces, or None if it is none."""
    for factor, slots in zip(terms_of(gp.kernel)[t], gp.cov.slots[t], strict=True):
        base, columns = BASES[factor.name], gp.cov.columns_of(factor)
        values = {
            r: gp.theta[i] if r in LINEAR_ROLES else np.exp(gp.theta[i]) for r, i in slots.items()
        }
        shared = {role: values[role] for role in ("alpha", "mixing") if role in values}
        pieces = [
            _Piece(
                j, partial(base.formula, **shared, **{r: values[r][[k]] for r in base.column_roles})
            )
            for k, j in enumerate(columns)
        ]
        if factor.name == "LIN":
            offset = partial(base.formula, scale=1.0, origin=0.0, offset=values.get("offset", 0.0))
            constant = [_Piece(None, offset)] if factor.tied else []
            yield [[piece] for piece in (*pieces, *constant)]
        else:
            yield [pieces] if len(columns) < 2 or factor.name in _SEPARABLE else None


def _subsets(factors: Floats) -> Floats:
    """Return the product over every subset, which has player j if bit j of its number is set."""
    products = np.ones((2 ** len(factors), *factors.shape[1:]))
    for j, factor in enumerate(factors):
        np.multiply(products[: 2**j], factor, out=products[2**j : 2 ** (j + 1)])
    return products


def _shapley_matrix(k: int) -> Floats:
    """Return what turns the coalitions' worths into the players' values, as (k, 2^k)."""
    has = (np.arange(2**k) >> np.arange(k)[:, None]) & 1
    return (2 * has - 1) / (k * comb(k - 1, has.sum(axis=0) - has))
