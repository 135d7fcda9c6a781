"""Intervals and totals on generated counts, heavy tails and shares; and "auto" on clean data.

    python -m benchmarks.prediction.likelihoods [--draws 10] [--first-seed 100]

Even draws are series and odd ones tables. Test rows come from the same inputs as training rows.
Coverage is set beside that of the true distribution's own intervals on the same test values,
which for counts and at a bound is more than the level. Seeds under 100 were used for development.
"""

import argparse
import time

import numpy as np
from scipy import stats
from scipy.special import expit

from benchmarks.store import Store, markdown
from gpsmith import KernelSearchRegressor

LEVELS = np.array([0.5, 0.8, 0.95])
ROWS, TEST_ROWS = 200, 1000


def same(y):
    return y


# From a function of about unit variance: a distribution, a rising map to the target, its bounds.
KINDS = {
    "Poisson, mean 1": lambda f: (stats.poisson(np.exp(0.7 * f - 0.2)), same, None),
    "Poisson, mean 12": lambda f: (stats.poisson(np.exp(0.5 * f + 2.4)), same, None),
    "Negative binomial": lambda f: (stats.nbinom(1, 1 / (1 + np.exp(0.7 * f + 1))), same, None),
    "Student's t, 3 degrees": lambda f: (stats.t(3, 20 + 3 * f), same, None),
    "Student's t, 1.5 degrees": lambda f: (stats.t(1.5, 20 + 3 * f, 0.5), same, None),
    "Share, near its bounds": lambda f: (stats.norm(2 * f, 0.5), expit, (0, 1)),
    "Share, on its bounds": lambda f: (
        stats.norm(40 + 45 * f, 15),
        lambda y: y.clip(0, 100),
        (0, 100),
    ),
}


def signal(rng, is_table):
    n = ROWS + TEST_ROWS
    if is_table:
        X = rng.uniform(-2, 2, (n, 3))
        return X, np.sin(rng.uniform(1, 2) * X[:, 0]) + 0.5 * X[:, 1]
    t = np.append(np.arange(ROWS), rng.uniform(0, ROWS, TEST_ROWS))
    return t[:, None], 1.2 * np.sin(2 * np.pi * t / rng.uniform(7, 30)) + (t / ROWS - 0.5)


def calibration(kind, seed):
    rng = np.random.default_rng(seed)
    X, f = signal(rng, seed % 2)
    truth, to_target, bounds = KINDS[kind](f)
    y = to_target(truth.rvs(random_state=rng).astype(float))
    model = KernelSearchRegressor(bounds=bounds, random_state=0).fit(X[:ROWS], y[:ROWS])
    ends = np.append((1 - LEVELS) / 2, (1 + LEVELS) / 2)
    bands = model.predict_quantiles(X[ROWS:], ends).T, to_target(truth.ppf(ends[:, None]))[:, ROWS:]
    covered = [((band[:3] <= y[ROWS:]) & (y[ROWS:] <= band[3:])).mean(axis=1) for band in bands]
    expected = to_target(truth.ppf((np.arange(400)[:, None] + 0.5) / 400))[:, ROWS:].mean(axis=0)
    totals = model.predict_mean(X[ROWS:]).sum(), expected.sum()
    return {
        "likelihood": model.likelihood_,
        "covered": np.array(covered).tolist(),
        "totals": totals,
    }


def clean(seed):
    rng = np.random.default_rng(seed)
    X, f = signal(rng, seed % 2)
    X, y, result = X[:ROWS], 10 * (seed % 3) + f[:ROWS] + rng.normal(0, 0.4, ROWS), {}
    for likelihood in ("gaussian", "auto")[:: 1 if seed % 4 < 2 else -1]:
        start = time.process_time()
        model = KernelSearchRegressor(likelihood=likelihood, random_state=0).fit(X, y)
        result[likelihood] = [model.likelihood_, time.process_time() - start]
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    options, store, rows = parser.parse_args(), Store("likelihoods"), []
    seeds = range(options.first_seed, options.first_seed + options.draws)
    for kind in KINDS:
        runs = [store.get((kind, seed), lambda k=kind, s=seed: calibration(k, s)) for seed in seeds]
        ours, true = 100 * np.mean([run["covered"] for run in runs], axis=0)
        predicted, expected = np.sum([run["totals"] for run in runs], axis=0)
        names, counts = np.unique([run["likelihood"] for run in runs], return_counts=True)
        chosen = ", ".join(f"{name} {count}" for name, count in zip(names, counts, strict=True))
        cells = (f"{a:.1f} ({b:.1f})" for a, b in zip(ours, true, strict=True))
        rows.append([kind, chosen, *cells, f"{predicted / expected:.3f}"])
    print(markdown(["Target", "Chosen", *(f"{p:.0%}" for p in LEVELS), "Total"], rows), flush=True)
    seeds = range(options.first_seed, options.first_seed + 2 * options.draws)
    runs = [store.get(("clean", seed), lambda s=seed: clean(s)) for seed in seeds]
    ratio = sum(run["auto"][1] for run in runs) / sum(run["gaussian"][1] for run in runs)
    count = sum(run["auto"][0] == "gaussian" for run in runs)
    print(
        f"On Gaussian data, auto chose it {count} times of {len(runs)}, in {ratio:.2f} of the time."
    )


if __name__ == "__main__":
    main()
