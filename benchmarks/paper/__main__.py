"""The experiments of Hoang and Kingsford (2020), with ours beside them. A stopped run resumes.

python -m benchmarks.paper DATA [--fits 50] [--protein-rows 1000] [--out FOLDER]
"""

import argparse
import functools
from pathlib import Path

from benchmarks.paper import figures, tables
from benchmarks.paper.methods import methods_for, seeds_for
from benchmarks.paper.runs import FitCache, run
from benchmarks.paper.tasks import REPORTED, make_task
from benchmarks.store import RESULTS, Store
from gpsmith._runtime.workers import one_thread


def run_task(name, options):
    """Return each method's runs, one per seed."""
    label = f"paper/{name}" + (f"-{options.protein_rows}" if name == "protein" else "")
    store, cache = Store(f"{label}-{options.fits}"), FitCache(RESULTS / f"{label}-fits.jsonl")
    task = functools.cache(lambda: make_task(name, options.data, options.protein_rows or None))

    def result(method, strategy, seed):
        def compute():
            print(name, method, seed, flush=True)
            return run(task(), strategy, seed, fits=options.fits, fit=cache)

        return store.get(f"{method} {seed}", compute)

    return {
        method: [result(method, strategy, seed) for seed in seeds_for(method)]
        for method, strategy in methods_for(name).items()
        if not options.methods or method in options.methods
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with paper/{diabetes,mauna_loa,protein}.csv")
    parser.add_argument("--fits", type=int, default=50, help="the cap on each run")
    parser.add_argument("--protein-rows", type=int, default=1000, help="0 takes them all")
    parser.add_argument("--tasks", nargs="+", default=REPORTED, choices=REPORTED)
    parser.add_argument("--methods", nargs="+", help="run only these, and print nothing")
    parser.add_argument("--out", type=Path, default=RESULTS / "paper")
    options = parser.parse_args()
    with one_thread():
        results = {name: run_task(name, options) for name in options.tasks}
    if options.methods:
        return
    options.out.mkdir(parents=True, exist_ok=True)
    figures.draw_all(results, options.out)
    text = tables.write_all(results)
    (RESULTS / "paper" / "tables.md").write_text(text)
    print(text)


if __name__ == "__main__":
    main()
