"""The experiments' results as Markdown tables."""

import numpy as np

from benchmarks.paper.methods import ABLATIONS, LENGTHS, MAIN, ROW_COUNTS, ROWS_TASK
from benchmarks.store import markdown
from gpsmith import DTERGENS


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


def costs(results):
    rows = [
        [
            task,
            f"{np.mean([r['own'] / r['time'][-1] for r in runs['untrained']]):.1%}",
            f"{np.mean([np.bincount(r['iteration']).mean() for r in runs['untrained']]):.2f}",
            min(runs["untrained"], key=lambda r: r["validation"][-1])["kernel"],
        ]
        for task, runs in results.items()
    ]
    return titled(
        "The paper's form", ["Task", "Own work", "Fits per iteration", "Best kernel"], rows
    )


def by_row_count(runs):
    named = {s: runs[f"S={s}"] for s in ROW_COUNTS} | {DTERGENS().n_sampled_rows: runs["untrained"]}
    return dict(sorted(named.items()))


def write_all(results):
    parts = [
        by_method("Test error", results, MAIN, "test"),
        by_method("Validation error", results, MAIN, "validation"),
        by_method("Fixed lengths, test error", results, ["untrained", *LENGTHS], "test"),
        *(
            by_method("Ablations, validation error", results, [form, *ablations], "validation")
            for form, ablations in ABLATIONS.items()
        ),
        costs(results),
    ]
    if ROWS_TASK in results:
        rows = [
            [
                str(s),
                spread(final(runs)),
                spread(final(runs, "time")),
                spread([r["own"] for r in runs]),
            ]
            for s, runs in by_row_count(results[ROWS_TASK]).items()
        ]
        parts.append(titled("Sampled rows", ["S", "Test error", "Seconds", "Own seconds"], rows))
    return "\n".join(parts)
