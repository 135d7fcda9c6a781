"""Sobol's indices of a default search on a Latin hypercube of 300 runs, against the function's own.

python -m benchmarks.emulators [DESIGNS]

The functions and their uniform ranges are those of Surjanovic and Bingham's library of simulation
experiments. Their own indices come from SciPy, on 2¹⁷ points of each sample.
"""

import sys
from functools import partial

import numpy as np
from scipy.stats import qmc, sobol_indices, uniform

from benchmarks.store import Store, markdown
from gpsmith import KernelSearchRegressor

RUNS = 300


def ishigami(a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def borehole(rw, r, Tu, Hu, Tl, Hl, L, Kw):
    log = np.log(r / rw)
    return 2 * np.pi * Tu * (Hu - Hl) / (log * (1 + 2 * L * Tu / (log * rw**2 * Kw) + Tu / Tl))


def piston(M, S, V0, k, P0, Ta, T0):
    A, gas = P0 * S + 19.62 * M - k * V0 / S, P0 * V0 * Ta / T0
    V = S / (2 * k) * (np.sqrt(A**2 + 4 * k * gas) - A)
    return 2 * np.pi * np.sqrt(M / (k + S**2 * gas / V**2))


RANGES = {
    ishigami: ([-np.pi] * 3, [np.pi] * 3),
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045],
    ),
    piston: (
        [30, 0.005, 0.002, 1000, 90000, 290, 340],
        [60, 0.020, 0.010, 5000, 110000, 296, 360],
    ),
}


def known(function):
    inputs = [uniform(low, high - low) for low, high in zip(*RANGES[function], strict=True)]
    found = sobol_indices(func=lambda x: function(*x), n=2**17, dists=inputs, rng=0)
    return np.c_[found.first_order, found.total_order]


def emulated(function, seed):
    low, high = RANGES[function]
    X = qmc.scale(qmc.LatinHypercube(len(low), rng=seed).random(RUNS), low, high)
    model = KernelSearchRegressor(random_state=0).fit(X, function(*X.T))
    return model.sensitivity().to_numpy().tolist()


def main(designs=3):
    store, rows = Store("emulators"), []
    for function in RANGES:
        name, seeds = function.__name__, range(int(designs))
        found = [store.get((name, seed), partial(emulated, function, seed)) for seed in seeds]
        errors = np.abs(found - known(function)).max(axis=(0, 1))
        rows.append([name, len(seeds), *(f"{error:.4f}" for error in errors)])
    print(markdown(["Function", "Designs", "Largest error, main", "Largest error, total"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
