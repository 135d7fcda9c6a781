"""python -m benchmarks.findings [--seeds FIRST END] [--max-rows N] [--verbose]

Prices and thresholds were set on the seeds from 1050 on. Those below 315 are the ones reported.
"""

import argparse
import time

import numpy as np
import pandas as pd

from benchmarks.findings import judge, tasks
from benchmarks.findings.fits import fitted
from benchmarks.store import markdown

GRADES = {"very likely": (0.95, 1.1), "likely": (0.7, 0.95), "uncertain": (0.0, 0.7)}
STATED = 0.7


def timed(model):
    start = time.process_time()
    return model.findings_, time.process_time() - start


def share(flags):
    return f"{np.sum(flags)} of {len(flags)} ({np.mean(flags):.1%})" if len(flags) else "–"


def generated(seeds, max_rows, verbose):
    said, truths, times = [], [], []
    for seed in seeds:
        task = tasks.generate(seed)
        if len(task.y) > max_rows:
            continue
        options = {} if task.holidays is None else {"holidays": task.holidays}
        model, fit_seconds = fitted(f"task-{seed}", task.X, task.y, task.fitter, **options)
        findings, seconds = timed(model)
        own, needed = judge.judge(findings, task)
        said, truths, times = said + own, truths + needed, [*times, (seconds, fit_seconds)]
        faults = [
            f"false, at {c}: {text}" for _, c, true, _, text in own if c >= STATED and not true
        ]
        faults += [f"missed: {kind} of {z:.1f}" for kind, z, c in needed if z > 3 and not c]
        for fault in faults if verbose else ():
            print(f"{seed} ({task.family}, {len(task.y)} rows, {task.fitter}) {fault}")
    said = pd.DataFrame(said, columns=["kind", "confidence", "true", "ratio", "text"])
    truths = pd.DataFrame(truths, columns=["kind", "strength", "confidence"]).query("strength > 3")
    rows = []
    for kind in [*sorted(set(truths.kind) | set(said.kind)), "all"]:
        own, needed = (t if kind == "all" else t[t.kind == kind] for t in (said, truths))
        graded = [own.true[own.confidence.between(*ends, "left")] for ends in GRADES.values()]
        named = needed.confidence > 0, needed.confidence >= STATED
        rows.append([kind, *map(share, (*graded, *named))])
    print(
        markdown(["Kind", *(f"True, of “{g}”" for g in GRADES), "Named", "Without a hedge"], rows)
    )
    stated = said[said.confidence >= STATED]
    print(f"Tasks: {len(times)}")
    print("True, of those without a hedge:", share(stated.true))
    for low, high in ((3, 5), (5, 10), (10, np.inf)):
        named = truths.confidence[truths.strength.between(low, high)] > 0
        print(f"Named, of {low} to {high} standard errors:", share(named))
    print("Sizes within a factor of 1.5:", share(stated.ratio.dropna().between(1 / 1.5, 1.5)))
    seconds, fits = np.array(times).T
    print(
        f"CPU seconds: findings {seconds.sum():.0f} (median {np.median(seconds):.2f}, most "
        f"{seconds.max():.1f}), fits {fits.sum():.0f} (median {np.median(fits):.2f})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 315))
    parser.add_argument("--max-rows", type=int, default=20_000, help="skip larger tasks")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    generated(range(*arguments.seeds), arguments.max_rows, arguments.verbose)
