"""The CPU seconds of default fits on data with plain Gaussian noise. Any version can be measured.

python -m benchmarks.prediction.plain_time
"""

import time

import numpy as np
import pandas as pd

from gpsmith import Forecaster, KernelSearchRegressor


def table(rng, n=250):
    X = rng.normal(size=(n, 4))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.3, n)
    KernelSearchRegressor(random_state=0).fit(X, y).predict_interval(X)


def series(rng, n=150):
    t = np.arange(float(n))
    y = t / 40 + np.sin(2 * np.pi * t / 12) + rng.normal(0, 0.3, n)
    KernelSearchRegressor(random_state=0).fit(t[:, None], y).predict_interval(t[:12, None] + n)


def forecast(rng, n=150):
    t = np.arange(n)
    y = t / 40 + np.sin(2 * np.pi * t / 12) + rng.normal(0, 0.3, n)
    frame = pd.DataFrame({"ds": pd.date_range("2000", periods=n, freq="MS"), "y": y})
    Forecaster(random_state=0).fit(frame).forecast(12)


def main():
    for job in table, series, forecast:
        job(np.random.default_rng(99))  # which compiles
        start = time.process_time()
        for seed in range(8):
            job(np.random.default_rng(seed))
        print(f"{job.__name__}: {(time.process_time() - start) / 8:.2f} s")


if __name__ == "__main__":
    main()
