"""How much faster is a search on two workers than on one? The target is 1.6 times.

    python -m benchmarks.workers FILE [--repeats 3] [--max-evaluations N]

FILE is the monthly Mauna Loa CO2 series, with the time first and the value last; gpsmith's own copy
is src/gpsmith/_samples/co2.csv. Run it on a quiet machine with at least two cores.

Each pair of searches has its own seed, and each search a new process. The clock covers `fit`, and
so the start of the workers, but not the imports before it. A second `fit` finds them started.
"""

import argparse
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

TARGET = 1.6


def time_search(path, n_jobs, seed, budget):
    """Return the seconds of a first and a second fit, and the candidates' scores."""
    import gpsmith
    from gpsmith._kernels.warm_up import warm_up
    from gpsmith._tables import read_table, training_data

    data = training_data(read_table(path))
    model = gpsmith.KernelSearchRegressor(max_evaluations=budget, n_jobs=n_jobs, random_state=seed)
    warm_up(announce=True)
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        model.fit(data.X, data.y)
        seconds.append(time.perf_counter() - start)
    if n_jobs > 1:  # idle workers would keep this process waiting
        for worker in multiprocessing.active_children():
            worker.terminate()
    return seconds, [(str(c.kernel), c.score) for c in model.candidates_]


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(time_search, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--max-evaluations", type=int)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} before the runs.\n")
    print("| Seed | Candidates | One worker (s) | Two (s) | Speed-up | With workers started |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for seed in range(options.repeats):
        (one, expected), (two, found) = (
            in_new_process(options.file, n_jobs, seed, options.max_evaluations or "auto")
            for n_jobs in (1, 2)
        )
        if found != expected:
            raise SystemExit(f"With seed {seed}, two workers gave another answer than one.")
        ratios.append([alone / shared for alone, shared in zip(one, two, strict=True)])
        cells = [seed, len(found), *(f"{x:.2f}" for x in (one[0], two[0], *ratios[-1]))]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    cold, warm = map(statistics.median, zip(*ratios, strict=True))
    verdict = "met" if cold >= TARGET else "missed"
    print(f"\nMedian speed-up: {cold:.2f}, so the target of {TARGET} is {verdict}.")
    print(f"With the workers started: {warm:.2f}. The answers are identical.")


if __name__ == "__main__":
    main()
