"""Time one value-and-gradient step beside GPy, GPyTorch, JAX and scikit-learn, on one thread.

python -m benchmarks.step
"""

import os
import timeit
import warnings

import numpy as np
import pandas as pd
from scipy.linalg import blas
from threadpoolctl import threadpool_limits

from benchmarks import step_peers
from gpsmith import Kernel
from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._kernels.covariance import Covariance

KERNEL = Kernel.parse("LIN * RQ * LIN + PER * LIN + RQ * SE")
SHAPES, N_INDUCING = [(400, 1), (354, 10), (36_584, 9)], 100


def milliseconds(step):
    """The best of several runs, after one that may compile."""
    step()
    once = timeit.timeit(step, number=1)
    return 1e3 * min(once, *timeit.repeat(step, number=1, repeat=int(np.clip(1 / once, 1, 200))))


def problem(n, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    cov = Covariance(KERNEL, [f"x{i}" for i in range(d)])
    return X, np.sin(X.sum(axis=1)) + rng.normal(0, 0.1, n), cov, np.zeros(cov.size + 1)


def blas_calls(n):
    """The three products over all rows that a sparse step cannot avoid."""
    V, M = np.ones((n, N_INDUCING), order="F"), np.eye(N_INDUCING, order="F")
    return lambda: (
        blas.dtrmm(1.0, M, V, side=1),
        blas.dsyrk(1.0, V, trans=True),
        blas.dgemm(1.0, V, M),
    )


def sparse_row(n, d):
    X, y, cov, theta = problem(n, d)
    Z = X[:N_INDUCING]
    engine, compiled = Sparse(Data(X, y), Z), step_peers.jax_step(X, y, Z)
    np.testing.assert_allclose(engine.value(cov, theta), compiled()[0], rtol=1e-4)
    return {
        "gpsmith": milliseconds(lambda: engine.value_and_gradient(cov, theta)),
        "GPy": milliseconds(step_peers.gpy_step(X, y, Z)),
        "GPyTorch": milliseconds(step_peers.gpytorch_step(X, y, Z)),
        "JAX": milliseconds(compiled),
        "BLAS alone": milliseconds(blas_calls(n)),
    }


def exact_row(n):
    X, y, cov, theta = problem(n, 1)
    engine = Exact(Data(X, y))
    return {
        "gpsmith": milliseconds(lambda: engine.value_and_gradient(cov, theta)),
        "scikit-learn": milliseconds(step_peers.sklearn_step(X, y)),
    }


def main():
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # XLA starts a thread per usable core
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        sparse = pd.DataFrame({f"{n} × {d}": sparse_row(n, d) for n, d in SHAPES}).T
        exact = pd.DataFrame({f"exact, {n} × 1": exact_row(n) for n in (500, 2000)}).T
    for table in (sparse, exact):
        table.loc["times ours"] = np.exp(np.log(table.div(table.gpsmith, axis=0)).mean())
        print(table.round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
