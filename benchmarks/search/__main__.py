"""Compare searches of 40 fits on 33 real series and tables. A stopped run resumes.

python -m benchmarks.search DATA RELEASE

RELEASE is a folder into which the first release was installed, with `pip install --target`.
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.prediction.scores import geometric_mean
from benchmarks.search import runs
from benchmarks.search.hand_set import hand_set
from benchmarks.search.tasks import generated_tasks, real_tasks
from benchmarks.store import Store, markdown
from gpsmith import DTERGENS
from gpsmith._runtime.workers import one_thread
from gpsmith._search.strategies.registry import find_method

FITS, RELEASE_FITS = 40, 120
STRATEGIES = {"hand-set": "auto", "untrained": DTERGENS(trained=False)}
DEFAULTS, ON_FOUR_FACTORS = ("auto", "hand-set"), ("dtergens", "untrained", "greedy", "random")


def run(make, method, release):
    strategy = "auto" if method == "release" else STRATEGIES.get(method, method)
    scorer, error = make().prepared(strategy)
    if method == "release":
        return runs.release(scorer, release, RELEASE_FITS, error)
    found = find_method(strategy)
    propose = hand_set if method == "hand-set" else found.propose
    return runs.search(scorer, propose, found.batch_size, FITS, error)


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
    parser.add_argument("release")
    parser.add_argument("--only", help="run this method, and print nothing")
    options, store = parser.parse_args(), Store("search")

    def gather(tasks, methods):
        return {
            method: [
                store.get((name, method), partial(run, make, method, options.release))
                for name, make in tasks.items()
            ]
            for method in methods
            if options.only in (None, method)
        }

    with one_thread():
        real = gather(real_tasks(options.data), ("release", *DEFAULTS, *ON_FOUR_FACTORS))
        generated = gather(generated_tasks(), ON_FOUR_FACTORS)
    if options.only:
        return
    header = ["", "Wins", "Within 1", "Losses", "Test error", "Time"]
    others = [("dtergens", method) for method in ON_FOUR_FACTORS[1:]]
    pairs = [("auto", "release"), ("hand-set", "release"), DEFAULTS, *others]
    print(markdown(header, [comparison(real, *pair) for pair in pairs]))
    print("Generated series\n", markdown(header, [comparison(generated, *p) for p in others]))
    for method in ("auto", "dtergens"):
        own, whole = (np.array([r[field] for r in real[method]]) for field in ("own", "seconds"))
        print(
            f"{method} proposes for {own.sum() / whole.sum():.1%} of all its time, and for "
            f"{np.median(own / whole):.1%} of the median task's."
        )


if __name__ == "__main__":
    main()
