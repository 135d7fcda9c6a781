"""Time one exact value and gradient on evenly spaced rows, by dense algebra and on the lattice.

python -m benchmarks.lattice

Dense algebra is the first release's exact step, whose code is unchanged.
"""

import time

import numpy as np

from benchmarks.store import markdown
from gpsmith import Kernel
from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.lattice import Lattice
from gpsmith._gp.linalg import reuse_freed_matrices
from gpsmith._kernels.covariance import Covariance

KERNELS = "MAT12 + PER * SE", "LIN + PER * SE + MAT32"


def least_milliseconds(inference, cov, repeats):
    times, theta = [], np.append(np.zeros(cov.size), -3.0)
    for _ in range(repeats):
        start = time.process_time()
        inference.value_and_gradient(cov, theta)
        times.append(time.process_time() - start)
    return 1e3 * min(times)


def main():
    reuse_freed_matrices()
    rows = []
    for text in KERNELS:
        for n in 500, 2000, 8760:
            x, cov = np.linspace(-1.7, 1.7, n), Covariance(Kernel.parse(text), ["t"])
            data = Data(x[:, None], np.sin(9 * x) + np.random.default_rng(0).normal(0, 0.1, n))
            ours = least_milliseconds(Lattice(data), cov, 20)
            dense = least_milliseconds(Exact(data), cov, 4) if n <= 2000 else np.nan
            rows.append([text, n, f"{ours:.2f}", f"{dense:.1f}", f"{dense / ours:.0f}"])
    print(markdown(["Kernel", "Rows", "Lattice", "Dense", "Ratio"], rows))


if __name__ == "__main__":
    main()
