"""A bound kernel's matrices, and their derivatives."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpsmith._kernels import codes, derivatives, values
from gpsmith._kernels.lanes import WIDTH
from gpsmith._kernels.layout import KernelLayout
from gpsmith._kernels.tiles import ROWS, count_tiles
from gpsmith._runtime.arrays import Floats, Ints


class Embedding(NamedTuple):
    """Rows, ready for pairing under one theta."""

    theta: Floats
    values: Floats  # exp(theta)
    U: Floats  # (blocks, features, WIDTH)
    n: int

    def take(self, rows: Sequence[int] | Ints) -> "Embedding":
        """Return a few of the rows."""
        U = _aligned(np.zeros, -(-len(rows) // WIDTH), self.U.shape[1])
        for i, row in enumerate(rows):
            U[i // WIDTH, :, i % WIDTH] = self.U[row // WIDTH, :, row % WIDTH]
        return Embedding(self.theta, self.values, U, len(rows))


class Covariance(KernelLayout):
    """Terms with WN are noise, not signal: they are in `white` and in no other result.

    The methods that contract return a gradient by theta.
    """

    def embed(self, theta: Floats, X: Floats) -> Embedding:
        """Compute the features of X, of shape (n, columns). Fortran order saves a copy."""
        if np.shape(theta) != (self.size,) or X.shape[1:] != (len(self.columns),):
            raise ValueError(
                f"{self.kernel} takes {self.size} parameters and {len(self.columns)} columns, but "
                f"theta has shape {np.shape(theta)} and X has shape {X.shape}."
            )
        theta = np.array(theta, dtype=np.float64)
        X = np.ascontiguousarray(X.T, dtype=np.float64)
        if not X.flags.writeable:  # or numba would compile a second time
            X = X.copy()
        U = _aligned(np.empty, -(-X.shape[1] // WIDTH), self._n_features)
        values.embed(self._tables[1], theta, X, U)
        return Embedding(theta, np.exp(theta), U, X.shape[1])

    def matrix(
        self,
        A: Embedding,
        B: Embedding | None = None,
        *,
        mirror: bool = True,
        terms: Sequence[int] | None = None,
    ) -> Floats:
        """Return k(A, B), or k(A, A), summed over `terms` or all of them.

        Without `mirror`, only the upper triangle of k(A, A) is set.
        """
        other = A if B is None else B
        K = np.empty((A.n, other.n)) if mirror else np.zeros((A.n, other.n))
        self._fill(self._select(terms), codes.UPPER if B is None else codes.FULL, A, other, K)
        if B is None and mirror:
            values.mirror_upper(K)
        return K

    def set_matrices(self, A: Embedding, size: int, terms: Sequence[int] | None = None) -> Floats:
        """Return the upper triangle of k within each run of `size` rows, a multiple of WIDTH."""
        K = np.zeros((A.n // size, size, size))
        self._fill(self._select(terms), codes.BY_SET, A, A, K.reshape(-1, size))
        return K

    def diagonal(self, A: Embedding, terms: Sequence[int] | None = None) -> Floats:
        return self._diagonal(self._select(terms), A)

    def white(self, A: Embedding) -> Floats:
        """Return the variance that the WN terms add to each row."""
        return self._diagonal(self._white, A)

    def white_by_term(self, A: Embedding) -> Floats:
        """Return `white` as (terms, n)."""
        table, n_terms = self._term_table, len(self._term_table)
        return np.array(
            [self._diagonal(table[t : t + self.is_white[t]], A) for t in range(n_terms)]
        )

    def gram(self, theta: Floats, X: Floats, Z: Floats | None = None) -> Floats:
        """Return the whole kernel between X and Z, or between X and itself, WN included."""
        A = self.embed(theta, X)
        if Z is not None:
            return self.matrix(A, self.embed(theta, Z))
        K = self.matrix(A)
        if len(self._white):
            K.flat[:: A.n + 1] += self.white(A)
        return K

    def contract(
        self,
        W: Floats,
        A: Embedding,
        B: Embedding | None = None,
        terms: Sequence[int] | None = None,
    ) -> Floats:
        """Differentiate Σ W∘k(A, B). Without B, W is symmetric and its upper triangle is read."""
        other = A if B is None else B
        if W.shape != (A.n, other.n):
            raise ValueError(f"W has shape {W.shape}, and the matrix {(A.n, other.n)}.")
        layout = codes.UPPER if B is None else codes.FULL
        return self._differentiate(self._select(terms), layout, W, A, other)[0].sum(axis=1)

    def contract_diagonal(self, w: Floats, A: Embedding) -> Floats:
        return self._differentiate(self._signal, codes.DIAGONAL, w[None], A, A)[0].sum(axis=1)

    def contract_white(self, w: Floats, A: Embedding) -> Floats:
        if not len(self._white):
            return np.zeros(self.size)
        return self._differentiate(self._white, codes.DIAGONAL, w[None], A, A)[0].sum(axis=1)

    def derivative_products(self, x: Floats, A: Embedding, white_x: Floats | None = None) -> Floats:
        """Return (∂K/∂θ_p) x for every p, as (size, n). K is k(A, A), WN included.

        The WN terms multiply `white_x` instead, if it is given.
        """
        products = self._by_row(self._signal, codes.BY_ROW, x[None], A, A)
        if len(self._white):
            w = x if white_x is None else white_x
            products += self._by_row(self._white, codes.DIAGONAL, w[None], A, A)
        return products

    def row_derivatives(
        self, x: Floats, A: Embedding, B: Embedding, terms: Sequence[int]
    ) -> Floats:
        """Return xᵀ ∂k(A, B)/∂θ_p for every p, as (size, rows of B)."""
        return self._by_row(self._select(terms), codes.BY_ROW, x[None], A, B)

    def set_products(self, x: Floats, A: Embedding) -> Floats:
        """Return (∂K/∂θ_p) x within each set, without WN. x is (sets, rows), the result (p, …)."""
        return self._by_row(self._signal, codes.BY_SET, x, A, A).reshape(self.size, *x.shape)

    def white_slopes(self, A: Embedding) -> Floats:
        """Differentiate each row's `white`, as (size, n)."""
        return self._by_row(self._white, codes.DIAGONAL, np.ones((1, A.n)), A, A)

    def _by_row(self, table: Ints, layout: int, W: Floats, A: Embedding, B: Embedding) -> Floats:
        sums = self._differentiate(table, layout, W, A, B, len(B.U))
        return sums.transpose(1, 0, 2).reshape(self.size, -1)[:, : B.n]

    def _select(self, terms: Sequence[int] | None) -> Ints:
        if terms is None:
            return self._signal
        return self._term_table[[t for t in terms if not self.is_white[t]]]

    def _diagonal(self, table: Ints, A: Embedding) -> Floats:
        out = np.zeros((1, A.n))
        if len(table):
            self._fill(table, codes.DIAGONAL, A, A, out)
        return out[0]

    def _fill(self, table: Ints, layout: int, A: Embedding, B: Embedding, K: Floats) -> None:
        values.fill_matrix(table, *self._tables, A.values, A.U, B.U, layout, self._tiles(), K)

    def _tiles(self) -> Floats:
        return _aligned(np.empty, count_tiles(self._longest), ROWS)

    def _differentiate(
        self, table: Ints, layout: int, W: Floats, A: Embedding, B: Embedding, blocks: int = 1
    ) -> Floats:
        sums = _aligned(np.zeros, blocks, self.size)
        W = np.ascontiguousarray(W, dtype=np.float64)
        derivatives.differentiate(
            table, *self._tables, A.theta, A.values, A.U, B.U, layout, W, self._tiles(), sums
        )
        return sums


def _aligned(make: Callable[[int], Floats], *shape: int) -> Floats:
    """Return an array of shape (*shape, WIDTH) that starts on a cache line, for quicker loads."""
    size = math.prod(shape) * WIDTH
    buffer = make(size + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + size].reshape(*shape, WIDTH)
