"""The experiments' results as Markdown tables."""

import numpy as np

from benchmarks.paper.methods import ABLATIONS, PAPER, ROW_COUNTS
from benchmarks.store import markdown
from gpsmith._search.strategies.dtergens.settings import Settings


def spread(values):
    mean = f"{np.mean(values):.3f}"
    return f"{mean} ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else mean


def final(runs, field="test"):
    return [run[field][-1] for run in runs]


def at(run, axis, position, field="test"):
    """The error of the best candidate at a point on an axis; NaN before the first."""
    done = np.searchsorted(np.maximum.accumulate(run[axis]), position, side="right")
    return np.append(np.nan, run[field])[done]


def titled(title, header, rows):
    return f"{title}\n\n{markdown(header, rows)}"


def by_method(title, results, methods, field):
    rows = [
        [task, *(spread(final(runs[method], field)) for method in methods)]
        for task, runs in results.items()
        if set(methods) <= set(runs)
    ]
    return titled(title, ["Task", *methods], rows)


def against_greedy(results):
    rows = []
    for task, runs in results.items():
        greedy, row = runs["greedy"][0], [task]
        goal, span = greedy["validation"][-1], greedy["time"][-1]
        for field in ("validation", "test"):
            row += [
                spread([at(r, "time", span, field) for r in runs[m]]) for m in ("greedy", "auto")
            ]
        needs = {
            method: [
                next(
                    (
                        t
                        for t, e in zip(r["time"], r["validation"], strict=True)
                        if e <= goal + 1e-4
                    ),
                    np.inf,
                )
                for r in runs[method]
            ]
            for method in ("greedy", "auto")
        }
        rows.append([*row, f"{span:.1f}", *(f"{np.median(t):.1f}" for t in needs.values())])
    header = ["Task", "Validation: greedy", "auto", "Test: greedy", "auto", "Greedy's run (s)"]
    header += ["To greedy's final score (s): greedy", "auto"]
    return titled("At equal CPU time", header, rows)


def costs(results):
    rows = [
        [
            task,
            f"{np.mean([r['own'] / r['time'][-1] for r in runs['DTERGENS']]):.1%}",
            f"{np.mean([np.bincount(r['iteration']).mean() for r in runs['DTERGENS']]):.2f}",
            min(runs["DTERGENS"], key=lambda r: r["validation"][-1])["kernel"],
        ]
        for task, runs in results.items()
    ]
    return titled("DTERGENS", ["Task", "Own work", "Fits per iteration", "Best kernel"], rows)


def by_row_count(runs):
    named = {s: runs[f"S={s}"] for s in ROW_COUNTS} | {Settings().n_rows: runs["DTERGENS"]}
    return dict(sorted(named.items()))


def write_all(results):
    parts = [
        by_method("Test error at equal fits", results, PAPER, "test"),
        by_method("Validation error at equal fits", results, PAPER, "validation"),
        by_method("Ablations, validation error", results, ["DTERGENS", *ABLATIONS], "validation"),
        against_greedy(results),
        costs(results),
    ]
    if "diabetes" in results:
        rows = [
            [
                str(s),
                spread(final(runs)),
                spread(final(runs, "time")),
                spread([r["own"] for r in runs]),
            ]
            for s, runs in by_row_count(results["diabetes"]).items()
        ]
        parts.append(titled("Sampled rows", ["S", "Test error", "Seconds", "Own seconds"], rows))
    return "\n".join(parts)
