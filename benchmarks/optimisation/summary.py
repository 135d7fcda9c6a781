"""Print tables of what `run` has saved."""

from functools import cache

import numpy as np
from scipy.stats import gmean

from benchmarks.optimisation.methods import METHODS, PEERS
from benchmarks.optimisation.problems import PROBLEMS, REPORTED
from benchmarks.store import Store, markdown

STORE = Store("optimisation/runs")
SEEDS = range(10)


@cache
def minimum(name, seed):
    """For the Lasso this is only the lowest value known, so a run that beats it replaces it."""
    found = [runs(name, method).get(seed) for method in METHODS]
    known = STORE.get(("minimum", name, seed), PROBLEMS[name](seed).minimum)
    return min([known, *(min(run["values"]) for run in found if run)])


def runs(name, method, evaluations=200):
    saved = {seed: STORE.find((name, method, evaluations, seed)) for seed in SEEDS}
    return {seed: run for seed, run in saved.items() if run is not None}


def regrets(name, method, evaluations=200):
    found = runs(name, method, evaluations)
    return [min(run["values"]) - minimum(name, seed) for seed, run in found.items()]


def shared_regrets(name, method):
    """A seed also picks the problem's instance, and the peers run only the first three."""
    return regrets(name, method)[:3]


def seconds(name, method):
    return [sum(run["seconds"]) for run in runs(name, method).values()]


def print_medians(measure, title, ratio_title, rivals):
    """Print a median for each method and problem, then ours over the lowest of `rivals`."""
    methods = [method for method in METHODS if all(runs(name, method) for name in REPORTED)]
    medians = {m: np.array([np.median(measure(name, m)) for name in REPORTED]) for m in methods}
    counts = {m: min(len(measure(name, m)) for name in REPORTED) for m in methods}
    rows = [[m, counts[m], *(f"{value:.3g}" for value in medians[m])] for m in methods]
    ratios = medians["gpsmith"] / np.min([medians[m] for m in rivals if m in medians], axis=0)
    rows.append([ratio_title, "", *(f"{ratio:.2g}" for ratio in ratios)])
    print(markdown([title, "Seeds", *REPORTED], rows))
    print(f"Geometric mean of the ratios: {gmean(ratios):.2g}. Largest: {ratios.max():.2g}.\n")


def print_long_runs():
    rows = []
    for name in PROBLEMS:
        if found := list(runs(name, "gpsmith", 500).values()):
            times = np.array([run["seconds"] for run in found])
            rows.append(
                [
                    name,
                    ", ".join(f"{regret:.3g}" for regret in regrets(name, "gpsmith", 500)),
                    f"{times.mean():.2f}",
                    f"{times[:, -100:].mean():.2f}",
                    f"{times.max():.1f}",
                    f"{max(run['process_peak_megabytes'] for run in found):.0f}",
                ]
            )
    header = ["500 evaluations", "Regret by seed", "Mean s", "Last 100, s", "Slowest, s", "Peak MB"]
    print(markdown(header, rows))


def main():
    print_medians(regrets, "Median regret", "gpsmith / best peer", PEERS)
    print_medians(shared_regrets, "Seeds 0 to 2 alone", "gpsmith / best peer", PEERS)
    rows = [[name, ", ".join(f"{r:.3g}" for r in regrets(name, "gpsmith"))] for name in REPORTED]
    print(markdown(["Problem", "gpsmith's regret by seed"], rows))
    print_medians(seconds, "Median CPU seconds", "gpsmith / faster gp", ["gp", "gp-deterministic"])
    print_long_runs()


if __name__ == "__main__":
    main()
