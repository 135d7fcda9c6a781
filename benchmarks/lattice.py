"""Time one exact value and gradient on evenly spaced rows, by dense algebra and on the lattice.

python -m benchmarks.lattice

It then times the value alone beside celerite2, on a kernel that both can do.
"""

import time
import timeit
from functools import partial

import celerite2
import numpy as np

from benchmarks.store import markdown
from gpsmith import Kernel
from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.toeplitz import Toeplitz
from gpsmith._gp.linalg import reuse_freed_matrices
from gpsmith._kernels.covariance import Covariance

KERNELS = "MAT12 + PER * SE", "LIN + PER * SE + MAT32"
SIZES, LOG_NOISE = (500, 2000, 8760), -3.0


def least_milliseconds(step, repeats):
    return 1e3 * min(timeit.repeat(step, timer=time.process_time, number=1, repeat=repeats))


def problem(text, n):
    x, cov = np.linspace(-1.7, 1.7, n), Covariance(Kernel.parse(text), ["t"])
    data = Data(x[:, None], np.sin(9 * x) + np.random.default_rng(0).normal(0, 0.1, n))
    return data, cov, np.append(np.zeros(cov.size), LOG_NOISE)


def beside_dense(text, n):
    data, *model = problem(text, n)
    lattice, exact = (partial(kind(data).value_and_gradient, *model) for kind in (Toeplitz, Exact))
    ours = least_milliseconds(lattice, 20)
    dense = least_milliseconds(exact, 4) if n <= 2000 else np.nan
    return [text, n, f"{ours:.2f}", f"{dense:.1f}", f"{dense / ours:.0f}"]


def beside_celerite(n):
    data, *model = problem("MAT12 + MAT32", n)
    ours = partial(Toeplitz(data).value, *model)

    def theirs():
        terms = celerite2.terms
        gp = celerite2.GaussianProcess(
            terms.RealTerm(a=1, c=1) + terms.Matern32Term(sigma=1, rho=1)
        )
        gp.compute(data.X[:, 0], diag=np.exp(LOG_NOISE))
        return gp.log_likelihood(data.y)

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-3)
    return [n, *(f"{least_milliseconds(step, 20):.2f}" for step in (ours, theirs))]


def main():
    reuse_freed_matrices()
    rows = [beside_dense(text, n) for text in KERNELS for n in SIZES]
    print(markdown(["Kernel", "Rows", "Lattice", "Dense", "Ratio"], rows))
    print(markdown(["Rows", "Lattice", "celerite2"], list(map(beside_celerite, SIZES))))


if __name__ == "__main__":
    main()
