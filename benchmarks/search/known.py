"""Search series and tables whose kernel is known, and compare with that kernel. It resumes.

python -m benchmarks.search.known [--count 200] [--first 0] [--methods auto dtergens]

Settings were chosen on seeds from 1,000 on. The generator was trained on other seeds still.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.prediction.scores import geometric_mean, rmse
from benchmarks.store import Store, markdown
from gpsmith import KernelSearchRegressor
from gpsmith._kernels.expression import terms_of
from gpsmith._runtime.workers import one_thread
from gpsmith._search.grammar import PAPER_FACTORS
from gpsmith._search.trials import Evaluation, Job, Outcome
from training.known import known_series, known_table
from training.tasks import setup_for

NEAR = 3.0


def draw(seed):
    """Three tasks in four are series."""
    rng = np.random.default_rng([27, seed])
    return (known_table if seed % 4 == 3 else known_series)(rng, int(rng.integers(100, 200)))


def fitted_truth(search, task):
    """Return the true kernel's score, fitted from its true values, and its test error."""
    X, y = task.train.drop(columns="y"), task.train.y
    made = setup_for(search, X, y)
    kernel, scorer = task.cov.kernel, made.scorer
    truth = Evaluation(kernel, Outcome(0.0, tuple(task.theta)), 0.0)
    outcome = scorer(Job(kernel, truth))
    schema = made.dataset.schema
    posterior = scorer.problem.inference.condition(task.cov, np.array(outcome.theta))
    mean = posterior.predict(schema.standardise(schema.encode(task.test[list(X)])))[0]
    return outcome.score, rmse(y.mean() + y.std(ddof=0) * mean, task.test.y)


def run(seed, method):
    task = draw(seed)
    factors = [factor for term in terms_of(task.cov.kernel) for factor in term]
    if method != "auto" and any(f.name not in PAPER_FACTORS or f.columns for f in factors):
        return None
    is_series = "t" in task.train
    settings = {"likelihood": "gaussian", "warping": None, "time": "t" if is_series else False}
    search = KernelSearchRegressor(strategy=method, random_state=0, **settings)
    score, error = fitted_truth(search, task)
    started = time.process_time()
    search.fit(task.train.drop(columns="y"), task.train.y)
    best = max(search.candidates_, key=lambda candidate: candidate.score)
    return {
        "true": str(task.cov.kernel),
        "found": str(best.kernel),
        "kind": "table" if not is_series else "uneven" if task.train.t.iloc[0] else "even",
        "gap": score - best.score,
        "ratio": rmse(search.predict(task.test.drop(columns="y")), task.test.y) / error,
        "seconds": time.process_time() - started,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=["auto", "dtergens"])
    parser.add_argument("--label", default="known")
    options = parser.parse_args()
    store, lines = Store(f"search-{options.label}"), []
    for method in options.methods:
        seeds = range(options.first, options.first + options.count)
        with one_thread():
            found = {seed: store.get((seed, method), partial(run, seed, method)) for seed in seeds}
        table = pd.DataFrame.from_dict({s: row for s, row in found.items() if row}, orient="index")
        print(table[table.gap > NEAR].round(2).to_string())
        series = table[table.kind != "table"]
        for kind, part in [("all", table), ("series", series), *table.groupby("kind")]:
            figures = np.mean(part.gap <= NEAR), geometric_mean(part.ratio), part.seconds.mean()
            lines.append([method, kind, len(part), *(f"{figure:.3f}" for figure in figures)])
    print(markdown(["", "Tasks", "Count", "Within 3", "Test error", "Seconds"], lines))


if __name__ == "__main__":
    main()
