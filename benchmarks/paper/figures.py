"""The paper's figures 3 to 6, from our runs. Bands span the middle half of the seeds."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.methods import MAIN, ROWS_TASK
from benchmarks.paper.tables import at, by_row_count, final
from benchmarks.paper.tasks import REAL, SYNTHETIC

AXES = {"iteration": "iterations", "fits": "fits", "time": "CPU seconds"}


def curve(plot, runs, axis, label, field):
    runs = [{**run, "fits": np.arange(1, len(run["time"]) + 1)} for run in runs]
    x = np.linspace(max(run[axis][0] for run in runs), min(max(run[axis]) for run in runs), 100)
    low, middle, high = np.quantile([at(run, axis, x, field) for run in runs], [0.25, 0.5, 0.75], 0)
    (line,) = plot.plot(x, middle, label=label, linewidth=2.2 if label == "trained" else 1.2)
    plot.fill_between(x, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    return middle[len(x) // 8 :]


def progress(results, names, measure, path):
    names = [name for name in names if name in results]
    if not names:
        return
    figure = Figure(figsize=(10, 2.6 * len(names) + 0.5), layout="constrained")
    for row, name in zip(
        figure.subplots(len(names), 3, squeeze=False, sharey="row"), names, strict=True
    ):
        for plot, (axis, label) in zip(row, AXES.items(), strict=True):
            shown = [curve(plot, results[name][m], axis, m, "test") for m in MAIN]
            plot.set(xlabel=label, xscale="log" if axis == "time" else "linear")
        row[0].set(
            ylabel=f"{name}\n{measure}",
            ylim=(0.95 * np.min(shown), 1.05 * np.quantile(shown, 0.97)),
        )
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=8)
    figure.savefig(path, dpi=80)


def variety_and_rows(runs, path):
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    distinct, error, seconds = figure.subplots(1, 3)
    for method in MAIN:
        counted = [{**run, "count": np.arange(1, len(run["time"]) + 1)} for run in runs[method]]
        curve(distinct, counted, "iteration", method, "count")
    distinct.set(xlabel="iterations", ylabel="distinct expressions")
    distinct.legend(fontsize="x-small")
    groups = by_row_count(runs)
    for plot, field, label in ((error, "test", "relative RMSE"), (seconds, "time", "CPU seconds")):
        values = [final(group, field) for group in groups.values()]
        means, spreads = list(map(np.mean, values)), [np.std(v, ddof=1) for v in values]
        plot.errorbar(list(map(str, groups)), means, spreads, fmt="o")
        plot.set(xlabel="sampled rows, S", ylabel=label)
    figure.savefig(path, dpi=80)


def draw_all(results, folder):
    progress(results, SYNTHETIC, "‖K − K*‖ / ‖K*‖", folder / "paper-recovery.png")
    progress(results, REAL, "RMSE over SE's", folder / "paper-real.png")
    if ROWS_TASK in results:
        variety_and_rows(results[ROWS_TASK], folder / "paper-variety.png")
