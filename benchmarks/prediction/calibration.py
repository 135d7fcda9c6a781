"""How often the default intervals hold, and whether totals are right.

python -m benchmarks.prediction.calibration [FOLDER] [--first SEED] [--tasks N] [--kinds K ...]

It runs N generated tasks of each kind and, with FOLDER, the twelve tables. Coverage is pooled over
a kind's test values, over each task's narrowest, middle and widest third of the intervals, and over
the noisier categories. A value's rank among its ties is drawn at random. Seeds from 1000 are for
tuning.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.prediction.calibration_tasks import HORIZON, KINDS, TEST_ROWS, make_task
from benchmarks.prediction.given_splits import PEERS, read_split
from benchmarks.store import Store, markdown
from gpsmith import Forecaster, KernelSearchRegressor

LEVELS = np.array([0.5, 0.8, 0.95])
LEAST_VALUES = 1000  # for a figure


def record(model, X, y, mean, noisier=None):
    """Return each test value's place in its predictive distribution, and the 80% widths."""
    below = np.nextafter(y, -np.inf)
    low, high = (model.summarise(X, lambda d, rows, v=v: d.cdf(v[rows])) for v in (below, y))
    ranks = low + np.random.default_rng(0).random(len(y)) * (high - low)
    return _record(ranks, np.diff(model.quantiles(X, [0.1, 0.9]))[:, 0], mean, y, noisier)


def _record(ranks, widths, mean, y, noisier):
    return {
        "ranks": ranks.round(5).tolist(),
        "third": (3 * np.argsort(np.argsort(widths)) // len(y)).tolist(),
        "noisier": [False] * len(y) if noisier is None else noisier.tolist(),
        "total": float(mean.sum() / y.sum()),
    }


def run_table(X, y, X_test, y_test, known=None, noisier=None):
    search = KernelSearchRegressor(random_state=0).fit(X, y, known)
    y_test, mean = np.asarray(y_test, dtype=float), search.predict(X_test)
    return record(search._model, search._inputs(X_test), y_test, mean, noisier)


def run_generated(kind, seed):
    draft, y = make_task(kind, seed)
    X, n = draft.X, draft.n
    if "ds" not in X:
        known = None if draft.known is None else draft.known[:n]
        return run_table(X[:n], y[:n], X[n:], y[n:], known, draft.noisier[n:])
    forecaster = Forecaster(random_state=0).fit(X[:n].assign(y=y[:n]))
    edges = np.sort([(1 - LEVELS) / 2, (1 + LEVELS) / 2], axis=None)
    forecast = forecaster.forecast(HORIZON, quantiles=edges)
    quantiles = forecast.filter(regex="^q").to_numpy()
    middles = np.convolve([0, *edges, 1], [0.5, 0.5], "valid")
    ranks = middles[(quantiles < y[n:, None]).sum(axis=1)]
    return _record(ranks, quantiles[:, -2] - quantiles[:, 1], forecast["mean"], y[n:], None)


def summary(kind, records):
    """Return a row of the table, and the largest miss of any figure that has enough values."""
    values = pd.concat(pd.DataFrame(each) for each in records)
    parts = [values, *(values[values.third == k] for k in range(3)), values[values.noisier]]
    cells, miss = [], 0.0
    for part in parts:
        held = (np.abs(part.ranks.to_numpy()[:, None] - 0.5) < LEVELS / 2).sum(axis=0)
        is_enough = len(part) >= LEAST_VALUES
        cells.append(" ".join(f"{100 * h / len(part):.0f}" for h in held) if is_enough else "")
        miss = max(miss, np.abs(held / len(part) - LEVELS).max()) if is_enough else miss
    # Spikes make an actual total noisy, so the errors are taken as shares of the predicted one.
    total = 1 / np.mean([1 / each["total"] for each in records]) - 1
    return [kind, len(records), *cells, f"{100 * miss:.1f}", f"{total:+.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--tasks", type=int, default=16)
    parser.add_argument("--kinds", nargs="*", default=list(KINDS), choices=KINDS)
    parser.add_argument("--label", default="", help="changed code needs a new one")
    options, rows = parser.parse_args(), []
    store = Store(f"calibration{options.label}")
    for kind in options.kinds:
        count = options.tasks * (TEST_ROWS // HORIZON if "series" in kind else 1)
        seeds = range(options.first, options.first + count)
        records = [store.get((kind, s), partial(run_generated, kind, s)) for s in seeds]
        rows.append(summary(kind, records))
    if options.folder:
        splits = {n: read_split(options.folder / "regression" / f"{n}.csv") for n in PEERS.index}
        records = [store.get(name, partial(run_table, *split)) for name, split in splits.items()]
        rows.append(summary("the twelve tables", records))
    header = ["Kind", "Tasks", "All", "Narrow", "Middle", "Wide", "Noisier", "Most off", "Total"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
