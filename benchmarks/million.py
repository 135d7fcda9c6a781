"""Time and peak memory of a fit and prediction, at 100,000 and 1,000,000 rows of 5 columns.

python -m benchmarks.million
"""

import resource
import time

import numpy as np

from gpsmith import GPRegressor
from gpsmith._runtime.workers import one_thread


def measure(n, n_inducing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    truth = np.sin(X[:, 0]) * X[:, 1] + np.tanh(X[:, 2:].sum(axis=1))
    start = time.process_time()
    model = GPRegressor(n_inducing=n_inducing, random_state=0).fit(X, rng.normal(truth, 0.3))
    fitted = time.process_time()
    error = np.sqrt(np.mean((model.predict(X, return_std=True)[0] - truth) ** 2))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{n:,} rows, n_inducing={n_inducing} ({model._model.lead.inference.describe()}): "
        f"fit {fitted - start:.1f} s, predict "
        f"{time.process_time() - fitted:.1f} s, error {error:.3f}, peak so far {peak:.2f} GB",
        flush=True,
    )


if __name__ == "__main__":
    with one_thread():
        for n_inducing in (100, "auto"):
            for n in (100_000, 1_000_000):
                measure(n, n_inducing)
