"""A symmetric Toeplitz matrix T, factorised in O(n²) time and O(n) memory.

Durbin's recursion gives the best linear predictor a (a₀ = 1) and its error variance σ². Then
T⁻¹ = (AAᵀ − BBᵀ)/σ² (Gohberg and Semencul 1972), where A and B are lower triangular Toeplitz with
first columns a and (0, aₙ₋₁, …, a₁). So every product with T⁻¹ is a few FFTs. Vectors are rows.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from scipy import fft

from gpsmith._gp.linalg import FitError
from gpsmith._runtime.arrays import Floats, Ints

_SOLVE_COST = 150  # a solve by FFT takes as long as so many columns of Trench's recursion


def _compiled(function: Callable[..., Any]) -> Any:
    loop = njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # raised when no cache folder is writable
        loop.enable_caching()
    return loop


@_compiled
def _durbin(c: Floats, a: Floats, reverse: Floats, variances: Floats) -> None:
    """Fill in the predictor, and the error variance at each order; 0 from a breakdown on.

    `reverse` holds the predictor backwards, flush right, so that one forward loop updates both and
    sums the next reflection's numerator.
    """
    n = len(c)
    a[0], reverse[n - 1], variances[0] = 1.0, 1.0, c[0]
    numerator = c[1]
    for k in range(1, n):
        reflection = -numerator / variances[k - 1]
        if not abs(reflection) < 1.0:
            return
        variances[k] = variances[k - 1] * (1.0 - reflection) * (1.0 + reflection)
        if abs(reflection) < 1e-30:  # subnormal numbers would slow every later step
            reflection = 0.0
        back, lags, numerator = reverse[n - 1 - k :], c[1:], 0.0
        for j in range(min(k + 1, n - 1)):
            forward, backward = a[j], back[j]
            a[j] = forward + reflection * backward
            backward += reflection * forward
            back[j] = backward
            numerator += backward * lags[j]
    a[n - 1] = reverse[0] = reflection


@_compiled
def _trench(a: Floats, b: Floats, wanted: Ints, diagonals: Floats, out: Floats) -> None:
    """Write the `wanted` rows of AAᵀ − BBᵀ, each entry from the one above it to its left."""
    n, found = len(a), 0
    for i in range(wanted[-1] + 1):
        row, a_i, b_i = diagonals[n - 1 - i :], a[i], b[i]
        for j in range(n):
            row[j] += a_i * a[j] - b_i * b[j]
        if i == wanted[found]:
            for j in range(n):
                out[found, j] = row[j]
            found += 1


@_compiled
def _schur(c: Floats, v: Floats) -> None:
    """Replace v by L⁻¹v, where T = LLᵀ. Each column of L comes from the one before."""
    n = len(c)
    column = c / math.sqrt(c[0])
    other = column.copy()
    for k in range(n):
        rest = v[k:]
        rest[0] = innovation = rest[0] / column[0]
        for j in range(1, n - k):
            rest[j] -= innovation * column[j]
        if k < n - 1:
            shifted = other[k + 1 :]
            reflection = shifted[0] / column[0]
            stretch = 1 / math.sqrt(max(1 - reflection**2, 1e-300))
            for j in range(n - k - 1):
                p, q = stretch * column[j], stretch * shifted[j]
                column[j], shifted[j] = p - reflection * q, q - reflection * p


class ToeplitzMatrix:
    def __init__(self, c: Floats):
        """`c` is the first column, of at least two entries."""
        self.n, self._c = len(c), c
        n = self.n
        a, reverse, variances = np.zeros((3, n))
        _durbin(np.ascontiguousarray(c), a, reverse, variances)
        if not variances[-1] > 0:
            raise FitError("The covariance matrix is not positive definite. Try a simpler kernel.")
        self.log_determinant, self.error_variance = float(np.log(variances).sum()), variances[-1]
        self._size = fft.next_fast_len(2 * n - 1, real=True)
        self._columns = np.array([a, np.append(0.0, reverse[:-1])]) / math.sqrt(variances[-1])
        self._spectra = self.spectrum(self._columns)

    def spectrum(self, V: Floats) -> np.ndarray:
        return fft.rfft(V, self._size)

    def _signal(self, spectra: np.ndarray) -> Floats:
        return fft.irfft(spectra, self._size, overwrite_x=True)[..., : self.n]

    def halves(self, V: Floats) -> Floats:
        """Return Aᵀv/σ and Bᵀv/σ for each row v. Their squares differ by vᵀT⁻¹v."""
        return self._signal(self._spectra.conj()[:, None] * self.spectrum(V))

    def solve(self, V: Floats) -> Floats:
        first, second = self._spectra[:, None] * self.spectrum(self.halves(V))
        return self._signal(first - second)

    def times(self, columns: Floats, v: Floats) -> Floats:
        """Multiply v by other symmetric Toeplitz matrices, whose first columns are given."""
        eigenvalues = 2 * self.spectrum(columns).real - columns[:, :1]
        return self._signal(eigenvalues * self.spectrum(v))

    def inverse_rows(self, rows: Ints) -> Floats:
        """Return some rows of T⁻¹, given in rising order."""
        out = np.zeros((len(rows), self.n))
        if len(rows) * _SOLVE_COST < rows[-1]:
            out[np.arange(len(rows)), rows] = 1.0
            return self.solve(out)
        _trench(*self._columns, rows, np.zeros(2 * self.n), out)
        return out

    def whiten(self, v: Floats) -> Floats:
        """Return each entry's standardised innovation, given those before it."""
        v = v.copy()
        _schur(np.ascontiguousarray(self._c), v)
        return v

    def inverse_diagonal(self) -> Floats:
        return np.cumsum(self._columns[0] ** 2 - self._columns[1] ** 2)

    def diagonal_sums(self, V: Floats) -> Floats:
        """Return the sum of each upper diagonal of VᵀV − T⁻¹.

        Diagonal k of T⁻¹ sums to Σⱼ (n − k − 2j) aⱼ aⱼ₊ₖ / σ².
        """
        a, spectrum = self._columns[0], self._spectra[0]
        ramp = self.spectrum(np.arange(self.n) * a)
        inverse = self.n * np.abs(spectrum) ** 2 - 2 * (ramp.conj() * spectrum).real
        parts = self.spectrum(V).view(np.float64)
        power = np.einsum("ij,ij->j", parts, parts)
        return self._signal(power[::2] + power[1::2] - inverse)
