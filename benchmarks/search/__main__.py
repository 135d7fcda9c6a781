"""Compare searches of 40 fits on 33 real series and tables. A stopped run resumes.

python -m benchmarks.search DATA
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.prediction.scores import geometric_mean
from benchmarks.search import runs
from benchmarks.search.tasks import generated_tasks, real_tasks
from benchmarks.store import Store, markdown
from gpsmith import DTERGENS
from gpsmith._runtime.workers import one_thread
from gpsmith._search.strategies.registry import find_method

FITS = 40
WITH_LOOP = "auto with the paper's loop"
STRATEGIES = {"untrained": DTERGENS(trained=False), WITH_LOOP: "auto"}
ON_FOUR_FACTORS = "dtergens", "untrained", "greedy", "random"


def run(make, method):
    strategy = STRATEGIES.get(method, method)
    scorer, error = make().prepared(strategy)
    found = find_method("dtergens" if method == WITH_LOOP else strategy)
    return runs.search(scorer, found.propose, found.batch_size, FITS, error)


def comparison(results, ours, theirs):
    pairs = list(zip(results[ours], results[theirs], strict=True))
    leads = np.array([a["scores"][-1] - b["scores"][-1] for a, b in pairs])
    return [
        f"{ours} against {theirs}",
        *(np.sum(leads > 1), np.sum(np.abs(leads) <= 1), np.sum(leads < -1)),
        *(f"{geometric_mean(a[f] / b[f] for a, b in pairs):.2f}" for f in ("error", "seconds")),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", help="run this method, and print nothing")
    options, store = parser.parse_args(), Store("search")

    def gather(tasks, methods):
        return {
            method: [
                store.get((name, method), partial(run, make, method))
                for name, make in tasks.items()
            ]
            for method in methods
            if options.only in (None, method)
        }

    with one_thread():
        real = gather(real_tasks(options.data), ("auto", WITH_LOOP, *ON_FOUR_FACTORS))
        generated = gather(generated_tasks(), ON_FOUR_FACTORS)
    if options.only:
        return
    header = ["", "Wins", "Within 1", "Losses", "Test error", "Time"]
    pairs = [("dtergens", method) for method in ON_FOUR_FACTORS[1:]]
    print(markdown(header, [comparison(real, *pair) for pair in [(WITH_LOOP, "auto"), *pairs]]))
    print("Generated series\n", markdown(header, [comparison(generated, *p) for p in pairs]))
    for method in ("auto", "dtergens"):
        own, whole = (np.array([r[field] for r in real[method]]) for field in ("own", "seconds"))
        print(
            f"{method} proposes for {own.sum() / whole.sum():.1%} of all its time, and for "
            f"{np.median(own / whole):.1%} of the median task's."
        )


if __name__ == "__main__":
    main()
