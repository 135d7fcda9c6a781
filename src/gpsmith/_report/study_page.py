"""The report of an optimiser's run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gpsmith._bayesopt.surrogate.effects import Effect
from gpsmith._explain.account import Line
from gpsmith._explain.words import counted, listed, number
from gpsmith._report.charts.drawing import BLUE, GREY, ORANGE, Panel, curve, dots, finish, levels
from gpsmith._report.charts.graph_chart import graph_panel
from gpsmith._report.page import PageTable, Section, write_page
from gpsmith._report.templating import call
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike, check_writable

_MAX_CURVES, _MAX_CHOICES, _MAX_PAIRS = 24, 12, 8
_LEAST_REACH = 0.05  # of the strongest variable's, for a variable to be named
_WIDE_RANGE = 200  # a ratio that calls for a logarithmic axis


def write_study_page(
    path: PathLike,
    trials: Sequence[Any],
    edges: list[tuple[str, str]],
    effects: list[Effect],
    settings: dict[str, Any],
) -> None:
    """`trials` are the optimiser's, and `settings` the arguments that made it."""
    check_writable(path)
    space, done = settings["space"], [trial for trial in trials if trial.value is not None]
    best = min(done, key=lambda trial: trial.value, default=None)
    effects = sorted(effects, key=lambda effect: -np.ptp(effect.mean))
    lines, sections = [Line("No result yet: no trial has finished with a value.")], []
    if best is not None:
        lines = [_best_line(best, done), *_model_lines(effects, edges, settings["structure"])]
        sections.append(Section("progress", "", panels=[_progress(trials, done)]))
    if effects or edges:
        sections.append(_graph_section(list(space), edges, effects))
    if effects and best is not None:
        sections.append(_effect_section(effects, space, best.params))
    if best is not None:
        rows = [[name, _shown(value), _range(space[name])] for name, value in best.params.items()]
        table = PageTable(["Variable", "Best value", "Searched"], rows)
        sections.append(Section("best", "The best trial", tables=[table]))
    text = "The same version, settings and results give the same suggestions."
    sections.append(
        Section("settings", "To repeat this run", [text], code=call("Optimizer", settings))
    )
    statuses = [trial.status for trial in trials]
    others = [f", {statuses.count(s):,} {s}" for s in ("failed", "pending") if s in statuses]
    subtitle = (
        f"{counted(len(space), 'variable')}; {counted(len(trials), 'trial')}{''.join(others)}"
    )
    write_page(path, "The search for a minimum", subtitle, lines, sections)


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _range(fields: dict[str, Any]) -> str:
    if "choices" in fields:
        return listed([_shown(choice) for choice in fields["choices"]])
    return f"{_shown(fields['low'])} to {_shown(fields['high'])}{' (log)' * fields['log']}"


def _best_line(best: Any, done: list[Any]) -> Line:
    later = sum(trial.id > best.id for trial in done)
    aside = f"the first result was {number(done[0].value, 6)}" if best is not done[0] else ""
    since = f" Nothing beat it in {counted(later, 'later trial')}." * bool(later)
    return Line(f"Best value: {number(best.value, 6)}, in trial {best.id}.{since}", aside)


def _model_lines(effects: list[Effect], edges: list[tuple[str, str]], structure: Any) -> list[Line]:
    if not effects:
        return [Line("No model yet: the results are too few, or all equal.")]
    least = _LEAST_REACH * np.ptp(effects[0].mean)
    strong = [effect.name for effect in effects if np.ptp(effect.mean) >= least]
    lines = [Line(f"Variables that matter near the best point, the most first: {listed(strong)}.")]
    if weak := [effect.name for effect in effects[len(strong) :]]:
        lines.append(Line(f"Little effect there: {listed(weak)}."))
    pairs = [f"{a} with {b}" for a, b in edges[:_MAX_PAIRS]]
    pairs += [f"{len(edges) - len(pairs):,} more"] * (len(edges) > len(pairs))
    aside = "drawn at random, not learnt" if structure == "random" else "as far as the results show"
    aside = aside if isinstance(structure, str) else "as given, not learnt"
    return [*lines, Line(f"Variables that interact: {'; '.join(pairs) or 'none'}.", aside)]


def _progress(trials: Sequence[Any], done: list[Any]) -> Panel:
    ids, values = np.array([t.id for t in done]), np.clip([t.value for t in done], -1e300, 1e300)
    failed = np.array([trial.id for trial in trials if trial.status == "failed"])
    lowest = np.minimum.accumulate(values)
    is_wide = values.min() > 0 and np.quantile(values, 0.9) / _WIDE_RANGE > values.min()
    top = max(np.quantile(values, 0.9), lowest[len(lowest) // 10])

    def draw(ax: Axes) -> None:
        dots(ax, ids, values, GREY, label="trial")
        ax.step(ids, lowest, where="post", color=BLUE, lw=2, label="best so far")
        if len(failed):
            edge = {"transform": ax.get_xaxis_transform(), "clip_on": False, "label": "failed"}
            dots(ax, failed, np.ones(len(failed)), ORANGE, **edge)
        if is_wide:
            ax.set_yscale("log")
        elif values.min() < top and values.max() - top > top - values.min():
            ax.set_ylim(
                values.min() - 0.05 * (top - values.min()), top + 0.3 * (top - values.min())
            )
        ax.locator_params("x", integer=True)
        finish(ax, "trial", "value")

    caption = "Lower is better. Values far above the rest may lie off the chart."
    return Panel("Best value over time", caption, draw, True)


def _graph_section(
    names: list[str], edges: list[tuple[str, str]], effects: list[Effect]
) -> Section:
    text = (
        "A line joins two variables if the model takes the effect of one to depend on the other. "
        "A larger dot is a variable with a larger effect."
    )
    reach = {effect.name: float(np.ptp(effect.mean)) for effect in effects}
    return Section("graph", "Which variables interact", [text], [graph_panel(names, edges, reach)])


def _effect_section(effects: list[Effect], space: dict[str, Any], best: dict[str, Any]) -> Section:
    text = (
        "The value that the model expects as one variable moves and the others stay at the point "
        "that it rates best, with a 95% band. The charts share one scale, and the dashed line "
        "marks the best trial."
    )
    if len(effects) > _MAX_CURVES:
        text += f" These are the {_MAX_CURVES} largest effects of {len(effects):,}."
    shown = effects[:_MAX_CURVES]
    low, high = min(e.mean.min() for e in shown), max(e.mean.max() for e in shown)
    ends = np.array([low, high]) + 0.15 * ((high - low) or 1.0) * np.array([-1, 1])
    panels = [_effect(effect, space[effect.name], best[effect.name], ends) for effect in shown]
    return Section("effects", "Each variable's effect", [text], panels, is_expendable=True)


def _effect(effect: Effect, fields: dict[str, Any], best: Any, ends: Floats) -> Panel:
    band, caption = np.array([effect.lower, effect.mean, effect.upper]), ""
    band = np.clip(band, ends[0] - np.ptp(ends), ends[1] + np.ptp(ends))
    kept = np.sort(np.argsort(effect.mean, kind="stable")[:_MAX_CHOICES])
    if "choices" in fields and len(kept) < len(effect.values):
        caption = f"The {len(kept)} best of {len(effect.values):,} choices."

    def draw(ax: Axes) -> None:
        if "choices" in fields:
            names = [_shown(effect.values[k]) for k in kept]
            levels(ax, names, band[:, kept])
            place = names.index(_shown(best)) if _shown(best) in names else math.nan
        else:
            curve(ax, np.array(effect.values), band)
            ax.set_xscale("log" if fields["log"] else "linear")
            place = best
        ax.axvline(place, color=ORANGE, ls="--", lw=1)
        if np.isfinite(ends).all():
            ax.set_ylim(*ends)
        finish(ax, effect.name, "expected value")

    return Panel(effect.name, caption, draw)
