"""Many small GPs at once. Each is a set of rows, whose last is predicted from the others.

With K the others' covariance, noise included, k their covariance with the last row, and y their
targets: a = K⁻¹y and b = (−K⁻¹k, 1). The mean is kᵀa, and the variance is bᵀ(the whole matrix)b.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from gpsmith._gp.data import Data, embed, row_noise, split
from gpsmith._kernels.compiler import compiled
from gpsmith._kernels.covariance import Covariance, Embedding
from gpsmith._kernels.lanes import WIDTH, load, store
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._runtime.worker_side import thread_count

_Result = TypeVar("_Result")

_CHUNK_ENTRIES = 2**18  # of the matrices held at once by a thread; they then stay in its cache
_ABSENT = 1e30  # the noise on a row that only fills a set up
_JITTER = 1e-10  # the least pivot, as a part of its diagonal entry


class Conditionals(NamedTuple):
    mean: Floats
    variance: Floats  # of the function
    a: Floats  # (sets, size), and 0 at the last row
    b: Floats
    rows: Data  # of all sets, in turn
    A: Embedding


@compiled
def _solve(K: Floats, y: Floats, a: Floats, b: Floats, out: Floats) -> None:
    """Overwrite each upper triangle with R, where RᵀR = K, and write the mean and variance."""
    last = K.shape[1] - 1
    for s in range(K.shape[0]):
        R, z = K[s], y[s]
        mean, variance = 0.0, R[last, last]
        for j in range(last):
            least = _JITTER * R[j, j]
            for left in range(j - j % WIDTH, last, WIDTH):
                row = load(R, j, left)
                for i in range(j):
                    row -= R[i, j] * load(R, i, left)
                store(R, j, left, row)
            R[j, j] = max(R[j, j], least)
            scale = 1 / math.sqrt(R[j, j])
            for left in range(j - j % WIDTH, last, WIDTH):
                store(R, j, left, load(R, j, left) * scale)
            for i in range(j - j % WIDTH, j):  # what the lanes left below the diagonal
                R[j, i] = 0.0
            a[s, j] = z[j] * scale
            for left in range(j - j % WIDTH, last, WIDTH):
                store(y, s, left, load(y, s, left) - a[s, j] * load(R, j, left))
            mean += R[j, last] * a[s, j]
            variance -= R[j, last] ** 2
        out[0, s], out[1, s], a[s, last], b[s, last] = mean, max(variance, 0.0), 0.0, 1.0
        for j in range(last - 1, -1, -1):
            rest_a, rest_b = a[s, j], 0.0
            for i in range(j + 1, last + 1):
                rest_a -= R[j, i] * a[s, i]
                rest_b -= R[j, i] * b[s, i]
            a[s, j], b[s, j] = rest_a / R[j, j], rest_b / R[j, j]


def condition_sets(
    cov: Covariance,
    theta: Floats,
    data: Data,
    neighbours: Ints,
    X: Floats,
    terms: Sequence[int] | None = None,
) -> Conditionals:
    """Predict each row of X from its `neighbours` in `data`, where −1 stands for none.

    With `terms`, the mean and variance are those of their part.
    """
    size = -(-(neighbours.shape[1] + 1) // WIDTH) * WIDTH
    sets = np.full((len(X), size), -1)
    sets[:, : neighbours.shape[1]] = neighbours
    rows = data.take(sets.ravel())
    rows.X[size - 1 :: size] = X
    A, diagonal = embed(cov, theta, rows.X), np.arange(size - 1)
    K = cov.set_matrices(A, size)
    if terms is not None:
        K[:, :, -1] = cov.set_matrices(A, size, terms)[:, :, -1]
    noise = np.where(sets < 0, _ABSENT, row_noise(cov, theta, A, rows).reshape(sets.shape))
    K[:, diagonal, diagonal] += noise[:, :-1]
    a, b, out = np.empty(sets.shape), np.empty(sets.shape), np.empty((2, len(X)))
    _solve(K, rows.y.reshape(sets.shape).copy(), a, b, out)
    return Conditionals(out[0], out[1], a, b, rows, A)


def slopes(cov: Covariance, theta: Floats, found: Conditionals, own: Data) -> tuple[Floats, Floats]:
    """Differentiate the means, and the variances with noise, as (theta, sets).

    They are bᵀ ∂K a and bᵀ ∂K b. `own` holds the predicted rows.
    """
    a, b = found.a, found.b
    by_noise = b.copy()
    if found.rows.noise_factor is not None:
        by_noise *= found.rows.noise_factor.reshape(b.shape)
        by_noise[:, -1] = own.noise_factor
    products = cov.set_products(b, found.A)
    if cov.is_white.any():
        products += cov.white_slopes(found.A).reshape(products.shape) * by_noise
    by_noise *= split(theta)[1]
    of_mean, of_variance = (
        np.vstack([np.einsum("psi,si->ps", products, x), (by_noise * x).sum(1)]) for x in (a, b)
    )
    return of_mean, of_variance


def in_chunks(work: Callable[[slice], _Result], n_sets: int, size: int) -> Iterator[_Result]:
    """Do the work on a few sets at a time, in as many threads as BLAS may use."""
    step = max(_CHUNK_ENTRIES // max(size + 1, WIDTH) ** 2, 1)
    parts = [slice(start, start + step) for start in range(0, n_sets, step)]
    if len(parts) < 2 or (threads := thread_count()) == 1:
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, parts)
