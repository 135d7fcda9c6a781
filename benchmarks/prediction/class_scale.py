"""Time the default classifier as the rows and the classes grow, in CPU seconds.

python -m benchmarks.prediction.class_scale
"""

import time

import numpy as np
from scipy.special import softmax

from gpsmith import KernelSearchClassifier


def draw(n_rows, n_classes):
    rng = np.random.default_rng(0)
    mixing, X = rng.normal(size=(3, n_classes)), rng.normal(size=(n_rows, 8))
    effects = np.c_[2 * np.sin(2 * X[:, 0]) + X[:, 1], X[:, 2] * X[:, 3], 2 * np.abs(X[:, 4]) - 1.6]
    chances = softmax(effects @ mixing, axis=1)
    return X, (chances.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)


def main():
    KernelSearchClassifier(random_state=0).fit(*draw(100, 3))  # which compiles
    for size in (1000, 2), (1000, 3), (1000, 10), (10_000, 3):
        X, y = draw(*size)
        start = time.process_time()
        KernelSearchClassifier(random_state=0).fit(X, y)
        print(f"{size[0]:,} rows of {size[1]} classes: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
