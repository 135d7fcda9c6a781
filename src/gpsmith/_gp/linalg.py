"""Cholesky factors, under the one jitter policy."""

import functools

import numpy as np
from scipy.linalg import blas, lapack

from gpsmith._runtime.arrays import Floats

# Fractions of the mean diagonal, tried in turn after the caller's own.
_JITTERS = (1e-10, 1e-8, 1e-6, 1e-4)


@functools.cache
def reuse_freed_matrices() -> None:
    """Spare fits the page faults of fresh memory, which take a fifth of an exact one.

    glibc hands each freed matrix back to the system until it has seen a block of up to 32 MiB
    freed, and from then on reuses smaller ones (mallopt(3)), as after any array of that size.
    """
    np.empty(31 * 2**20, dtype=np.uint8)


class FitError(ValueError):
    """The numbers broke down, so this model cannot be fitted at these parameters."""


def cholesky(K: Floats, jitter: float = 0.0) -> tuple[Floats, float]:
    """Factorise K + j·mean(diag K)·I = L Lᵀ, and return L and the smallest j ≥ `jitter` that works.

    Only the upper triangle of K is read. L is in Fortran order, with zeros above the diagonal.
    """
    n = len(K)
    scale = K.trace() / n
    for j in (jitter, *(j for j in _JITTERS if j > jitter)):
        L = np.array(K.T, order="F")
        if j:
            L.T.flat[:: n + 1] += j * scale
        L, failed = lapack.dpotrf(L, lower=True, overwrite_a=True)
        if not failed and np.isfinite(L.trace()):  # LAPACK lets NaN through
            return L, j
    raise FitError(
        "The covariance matrix is not positive definite, even with jitter. Try a simpler kernel."
    )


def inverse_factor(L: Floats) -> Floats:
    """Return L⁻¹, by which BLAS multiplies faster than it solves with L."""
    half = len(L) // 2
    if half < 40:
        return lapack.dtrtri(L, lower=True)[0]
    # By halves, since OpenBLAS's own dtrtri runs at a quarter of the speed of its products.
    inverse = np.zeros_like(L, order="F")
    inverse[:half, :half] = top = inverse_factor(L[:half, :half])
    inverse[half:, half:] = bottom = inverse_factor(L[half:, half:])
    corner = blas.dtrmm(1.0, top, L[half:, :half], side=1, lower=True)
    inverse[half:, :half] = blas.dtrmm(-1.0, bottom, corner, lower=True, overwrite_b=True)
    return inverse


def solve(L: Floats, b: Floats) -> Floats:
    """Return (L Lᵀ)⁻¹ b."""
    return lapack.dpotrs(L, b, lower=True)[0]


def half_log_determinant(L: Floats) -> float:
    return float(np.log(L.diagonal()).sum())
