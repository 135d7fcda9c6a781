"""The parts of an optimiser's report that show its results: their progress, and their front."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gpsmith._report.charts.drawing import BLUE, GREY, ORANGE, Panel, dots, finish
from gpsmith._report.page import PageTable, Section
from gpsmith._report.study_words import shown
from gpsmith._runtime.arrays import Floats

_WIDE_RANGE = 200  # a ratio that calls for a logarithmic axis
_MAX_ROWS, _MAX_VARIABLES = 30, 6  # of the front's table
_INFEASIBLE: dict[str, Any] = {"color": GREY, "ms": 4, "alpha": 0.6, "label": "infeasible"}


def _values(trials: Sequence[Any], name: str) -> Floats:
    return np.clip([trial.outcomes[name] for trial in trials], -1e300, 1e300)


def _without(trials: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    taken = {trial.id for trial in others}
    return [trial for trial in trials if trial.id not in taken]


def progress_panel(trials: Sequence[Any], feasible: list[Any], name: str, direction: str) -> Panel:
    sign = 1.0 if direction == "min" else -1.0
    ids, values = np.array([trial.id for trial in feasible]), sign * _values(feasible, name)
    others = [trial for trial in _without(trials, feasible) if trial.status == "complete"]
    failed = np.array([trial.id for trial in trials if trial.status == "failed"])
    lowest = np.minimum.accumulate(values)

    def draw(ax: Axes) -> None:
        if others:
            ax.plot([trial.id for trial in others], _values(others, name), "x", **_INFEASIBLE)
        if len(failed):
            edge = {"transform": ax.get_xaxis_transform(), "clip_on": False, "label": "failed"}
            dots(ax, failed, np.ones(len(failed)), ORANGE, **edge)
        if feasible:
            dots(ax, ids, sign * values, GREY, label="trial")
            ax.step(ids, sign * lowest, where="post", color=BLUE, lw=2, label="best so far")
            low, top = values.min(), max(np.quantile(values, 0.9), lowest[len(lowest) // 10])
            if sign > 0 and 0 < low < np.quantile(values, 0.9) / _WIDE_RANGE:
                ax.set_yscale("log")
            elif low < top and values.max() - top > top - low:
                ends = low - 0.05 * (top - low), top + 0.3 * (top - low)
                ax.set_ylim(*sorted(sign * end for end in ends))
        ax.locator_params("x", integer=True)
        finish(ax, "trial", name)

    better = "Lower" if sign > 0 else "Higher"
    caption = f"{better} is better. Values far worse than the rest may lie off the chart."
    return Panel(f"Best {name} over time", caption, draw, True)


def front_section(
    front: list[Any], feasible: list[Any], done: list[Any], aims: dict[str, str], names: list[str]
) -> Section:
    text = "These trials meet the constraints, and no other gains in one objective without a loss."
    kept = np.unique(np.linspace(0, len(front) - 1, _MAX_ROWS).round().astype(int))
    if len(kept) < len(front) or len(names) > _MAX_VARIABLES:
        text += " The table is shortened: 'gpsmith status --csv' gives every trial in full."
    names = names[:_MAX_VARIABLES]
    rows = [
        [
            str(t.id),
            *(shown(t.outcomes[n]) for n in aims),
            *(shown(t.params.get(n, "")) for n in names),
        ]
        for t in (front[i] for i in kept)
    ]
    groups = front, _without(feasible, front), _without(done, feasible)
    panels = [_front_panel(a, b, aims, *groups) for a, b in itertools.combinations(aims, 2)]
    return Section(
        "front", "The front", [text], panels, [PageTable(["Trial", *aims, *names], rows)]
    )


def _front_panel(
    a: str, b: str, aims: dict[str, str], front: list[Any], beaten: list[Any], others: list[Any]
) -> Panel:
    def draw(ax: Axes) -> None:
        if others:
            ax.plot(_values(others, a), _values(others, b), "x", **_INFEASIBLE)
        if beaten:
            dots(ax, _values(beaten, a), _values(beaten, b), GREY, label="beaten")
        dots(ax, _values(front, a), _values(front, b), BLUE, label="front", ms=5, alpha=1)
        for name, get, set_ in (a, ax.get_xlim, ax.set_xlim), (b, ax.get_ylim, ax.set_ylim):
            values = _values(front, name)
            if span := np.ptp(values):
                set_(max(get()[0], values.min() - span), min(get()[1], values.max() + span))
        finish(ax, f"{a} ({aims[a]})", f"{b} ({aims[b]})")

    caption = "Trials far from the front may lie off the chart."
    return Panel(f"{b} against {a}", caption, draw, len(aims) == 2)
