"""The exact likelihood of evenly spaced rows.

On the whole lattice the covariance is T + ΦᵀΦ. T is Toeplitz: the stationary terms and the noise.
Φ holds a few features, which span the other terms. A gap is one more feature, with a flat prior.
By Woodbury's identity, the inverse over the observed rows is then T⁻¹ − RᵀR.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from gpsmith._gp.inference.inducing import pivoted_cholesky
from gpsmith._gp.inference.toeplitz_algebra import ToeplitzMatrix
from gpsmith._gp.linalg import FitError, cholesky, half_log_determinant, inverse_factor
from gpsmith._kernels.base import BASES
from gpsmith._kernels.codes import CIRCLE, SCALED
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import terms_of
from gpsmith._runtime.arrays import Floats, Ints

MAX_RANK = 400  # of Φ
_OFF_SLOT = 1e-5  # of a step; dates held as days are rounded by less, down to steps of a second
_UNEXPLAINED = 1e-11  # of a row's variance, which Φ may leave out: a little above rounding
_LEAST_ERROR_VARIANCE = 1e-10  # of T's diagonal; at 1e-8 the likelihood is off by 1e-5


class EvenRows(NamedTuple):
    """The lattice that some rows lie on."""

    slots: Ints  # of the rows
    gaps: Ints  # the other slots
    X: Floats  # at every slot
    clocks: frozenset[int]  # the columns that rise evenly with the slot

    def spread(self, V: Floats) -> Floats:
        """Lay values at the rows out on the lattice, with zeros in the gaps."""
        if not len(self.gaps):
            return V
        out = np.zeros((*V.shape[:-1], len(self.X)))
        out[..., self.slots] = V
        return out


def find_grid(X: Floats, time: int, most_gaps: int) -> EvenRows | None:
    """Return the lattice of rows that are sorted by the column `time`, if they have one."""
    x = X[:, time]
    if len(x) < 2 or not (least := np.diff(x).min()) * (len(x) + most_gaps) > x[-1] - x[0]:
        return None
    slots = np.append(0, np.cumsum(np.rint(np.diff(x) / least))).astype(np.int64)
    steps = (X[-1] - X[0]) / slots[-1]
    even = X[0] + np.arange(slots[-1] + 1)[:, None] * steps
    is_clock = np.abs(even[slots] - X).max(axis=0) <= _OFF_SLOT * np.abs(steps)
    if not is_clock[time]:
        return None
    whole = np.where(is_clock, even, X[np.searchsorted(slots, np.arange(len(even)))])
    gaps = np.setdiff1d(np.arange(len(even)), slots, assume_unique=True)
    clocks = frozenset(np.flatnonzero(is_clock).tolist())
    return EvenRows(slots, gaps, np.asfortranarray(whole), clocks)


@lru_cache(maxsize=32)
def sort_terms(cov: Covariance, clocks: frozenset[int]) -> tuple[list[int], list[int]] | None:
    """Return the stationary terms and those of low rank, or None if a term is neither."""
    stationary, others = [], []
    for t, term in enumerate(terms_of(cov.kernel)):
        maps = [(BASES[f.name].feature_map, set(cov.columns_of(f)), f.name) for f in term]
        if all(kind in (None, SCALED, CIRCLE) and read <= clocks for kind, read, _ in maps):
            stationary.append(t)
        elif cov.is_white[t] or any(
            kind == SCALED and (name != "SE" or len(read) > 1 or read & clocks)
            for kind, read, name in maps
        ):
            return None
        else:
            others.append(t)
    return stationary, others


class ToeplitzScore:
    """Raises FitError where the lattice cannot hold the covariance, or would lose its precision."""

    def __init__(self, grid: EvenRows, y: Floats, cov: Covariance, theta: Floats):
        self.grid, self.cov, self.theta = grid, cov, theta
        if (terms := sort_terms(cov, grid.clocks)) is None:
            raise FitError(f"{cov.kernel} has a term that a lattice cannot hold.")
        self._stationary, self._others = terms
        self.A = A = cov.embed(theta[:-1], grid.X)
        self._first = A.take([0])
        c = cov.matrix(self._first, A, terms=self._stationary)[0]
        c[0] += math.exp(theta[-1]) + cov.white(self._first)[0]
        self._c, self.T = c, (T := ToeplitzMatrix(c))
        if T.error_variance < _LEAST_ERROR_VARIANCE * c[0]:
            raise FitError("The covariance matrix is too near to singular for a lattice.")
        self._features, self._pivots = np.empty((0, A.n)), np.empty(0, dtype=np.int64)
        if self._others:
            most = min(MAX_RANK, A.n // 3)
            self._features, self._pivots = pivoted_cholesky(
                cov, A, most, _UNEXPLAINED, self._others
            )
            if len(self._pivots) == most:
                raise FitError("The terms that are not stationary are of too high a rank.")
        y = grid.spread(y)
        solved = T.solve(np.vstack([y, self._features]))
        self._solved_features = solved[1:]
        self.R, half_log_ratio = self._correction()
        self.alpha = solved[0] - (self.R @ y) @ self.R
        misfit = float(y @ self.alpha) + len(grid.slots) * math.log(2 * math.pi)
        self.value = -0.5 * (misfit + T.log_determinant) - half_log_ratio

    def _correction(self) -> tuple[Floats, float]:
        """Return R, and half of what the features and gaps add to the log determinant."""
        G, gaps, rank = self._solved_features, self.grid.gaps, len(self._features)
        if len(gaps):
            G = np.vstack([G, self.T.inverse_rows(gaps)])
        if not len(G):
            return G, 0.0
        M = np.vstack([self._features @ G.T + np.eye(rank, len(G)), G[:, gaps].T])
        L = cholesky(M)[0]
        R = blas.dtrmm(1.0, inverse_factor(L), G.T, side=1, lower=True, trans_a=True).T
        return R, half_log_determinant(L)

    def innovations(self) -> Floats:
        """Return each row's innovation, given those before it and the fitted features and gaps."""
        stationary = self.T.times(self._c[None], self.alpha)[0]
        return self.T.whiten(stationary)[self.grid.slots]

    def precision(self, rows: Ints) -> Floats:
        """Return the block of K⁻¹ at some rows, given in rising order."""
        slots = self.grid.slots[rows]
        mirrored = self.T.n - 1 - slots[::-1]  # T⁻¹ is the same backwards, and found from the top
        block = self.T.inverse_rows(mirrored)[:, mirrored][::-1, ::-1]
        return block - self.R[:, slots].T @ self.R[:, slots]

    def gradient(self) -> Floats:
        return self._gradient(self._lag_derivatives())

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """Return the gradient and the average information, ½ (∂_p K α)ᵀ K⁻¹ (∂_q K α)."""
        by_lag, alpha = self._lag_derivatives(), self.alpha
        products, moves = np.zeros_like(by_lag), by_lag.any(axis=1)
        products[moves] = self.T.times(by_lag[moves], alpha)
        if len(self._pivots):
            # With P from `_to_pivots`, ∂K = ∂K_nz P + Pᵀ ∂K_zn − Pᵀ ∂K_zz P.
            cov, Z, P = self.cov, self.A.take(self._pivots), self._to_pivots(self._features)
            outer = cov.row_derivatives(P @ alpha, Z, self.A, self._others)
            inner = cov.row_derivatives(alpha, self.A, Z, self._others) - outer[:, self._pivots]
            products[:-1] += outer + inner @ P
        (first, second), lost = self.T.halves(products), products @ self.R.T
        information = 0.5 * (first @ first.T - second @ second.T - lost @ lost.T)
        return self._gradient(by_lag), information

    def _lag_derivatives(self) -> Floats:
        """Differentiate T's first column by theta."""
        cov, by_lag = self.cov, np.zeros((len(self.theta), self.A.n))
        by_lag[:-1] = cov.row_derivatives(np.ones(1), self._first, self.A, self._stationary)
        by_lag[:, 0] += np.append(
            cov.contract_white(np.ones(1), self._first), math.exp(self.theta[-1])
        )
        return by_lag

    def _to_pivots(self, V: Floats) -> Floats:
        """Turn Φ into P = K_zz⁻¹ K_zn for the pivots z, and likewise any product of Φ."""
        return blas.dtrsm(1.0, self._features[:, self._pivots], V.T, side=1, trans_a=True).T

    def _gradient(self, by_lag: Floats) -> Floats:
        """Contract ∂K with W = ½(ααᵀ − K⁻¹): by diagonals for T, and through the pivots for Φ."""
        sums = self.T.diagonal_sums(np.vstack([self.alpha, self.R]))
        sums[0] /= 2
        gradient = by_lag @ sums
        if len(self._pivots):
            features, R = self._features, self.R
            inverse = self._solved_features - (features @ R.T) @ R
            weights = np.outer(features @ self.alpha, self.alpha) - inverse  # 2ΦW
            weights[:, self._pivots] -= 0.5 * self._to_pivots(features @ weights.T).T
            Z = self.A.take(self._pivots)
            gradient[:-1] += self.cov.contract(self._to_pivots(weights), Z, self.A, self._others)
        return gradient
