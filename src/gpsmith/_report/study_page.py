"""The report of an optimiser's run."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from gpsmith._bayesopt.outlook import Outlook
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.effects import Effect
from gpsmith._explain.findings import Line
from gpsmith._explain.words import counted, listed, number
from gpsmith._report.charts.drawing import ORANGE, Panel, curve, finish, levels
from gpsmith._report.charts.graph_chart import graph_panel
from gpsmith._report.page import PageTable, Section, write_page
from gpsmith._report.study_front import front_section, progress_panel
from gpsmith._report.study_words import gain_text, settings_text, shown
from gpsmith._report.templating import call
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike, check_writable

_MAX_CURVES, _MAX_CHOICES, _MAX_PAIRS = 24, 12, 8
_MAX_IN_LINE, _MAX_CODE = 12, 20_000  # variables in a sentence, and characters of the space as code
_LEAST_REACH = 0.05  # of the strongest variable's, for a variable to be named

Graphs = dict[str, list[tuple[str, str]]]  # by outcome


class StudyAnalysis(Protocol):
    space: Space  # with the context that the report is of
    finished: list[Any]  # the trials in that context
    feasible: list[Any]  # the complete ones of those that meet the constraints

    @property
    def outlook(self) -> Outlook | None: ...
    @property
    def n_untried(self) -> int | None: ...
    @property
    def front(self) -> list[Any]: ...
    @property
    def graphs(self) -> Graphs: ...
    def effects(self, name: str) -> list[Effect]: ...
    def recommended(self) -> dict[str, Any]: ...


def write_study_page(
    path: PathLike, trials: Sequence[Any], found: StudyAnalysis, settings: dict[str, Any]
) -> None:
    """`trials` are the optimiser's, and `settings` the arguments that made it."""
    check_writable(path, "report")
    space, objectives, front = found.space.to_data(), settings["objectives"], found.front
    done = [trial for trial in found.finished if trial.value is not None]
    first, is_single = next(iter(objectives)), len(objectives) == 1
    effects = {n: sorted(found.effects(n), key=lambda e: -np.ptp(e.mean)) for n in objectives}
    lines, sections = [Line("No result yet: no trial has finished with a value.")], []
    context = f" with {settings_text(found.space.context)}" if found.space.context else ""
    if front and is_single:
        sections.append(_best_section(front[0], space, settings))
    if done:
        lines = [_best_line(front, found.feasible, objectives)]
        if front and is_single:
            lines = _condition_lines(front[0], found.recommended(), lines[0])
        if text := gain_text(found.outlook, found.n_untried, first):
            lines.append(
                Line(text, "a rough guide, by the model and the spread of the best results")
            )
        if len(found.feasible) < len(done):
            count = f"{len(found.feasible):,} of {counted(len(done), 'result')}"
            lines.append(Line(f"{count} lie within the space and meet the constraints."))
        lines += _model_lines(effects, found.graphs, settings["structure"])
        if front and not is_single:
            sections.append(front_section(front, found.feasible, done, objectives, list(space)))
        charts = [
            progress_panel(found.finished, found.feasible, *aim) for aim in objectives.items()
        ]
        sections.append(Section("progress", "", panels=charts))
    if found.graphs[first] or (effects[first] and any(found.graphs.values())):
        sections.append(_graph_section(list(space), found.graphs, effects))
    if effects[first] and front:
        sections.append(_effect_section(effects, space, front[0].params, objectives))
    text = "The same version, settings and results give the same suggestions."
    sections.append(Section("settings", "To repeat this run", [text], code=_code(settings, space)))
    counts = Counter(trial.status for trial in trials)
    others = [f", {counts[s]:,} {s}" for s in ("failed", "pending", "cancelled") if counts[s]]
    subtitle = (
        f"{counted(len(space), 'variable')}; {counted(len(trials), 'trial')}{''.join(others)}"
    )
    aim = f"a {objectives[first]}imum" if is_single else "the best trade-offs"
    write_page(path, f"The search for {aim}{context}", subtitle, lines, sections)


class _Name(str):
    """Stands in the code for an argument that is too long to print."""

    __repr__ = str.__str__


def _code(settings: dict[str, Any], space: dict[str, Any]) -> str:
    arguments = settings | {"space": space if len(repr(space)) < _MAX_CODE else _Name("space")}
    arguments["candidates"] = settings["candidates"] and _Name("candidates")
    unused = [name for name in ("candidates", "forbidden") if not settings[name]]
    return call("Optimizer", {k: value for k, value in arguments.items() if k not in unused})


def _best_section(best: Any, space: dict[str, Any], settings: dict[str, Any]) -> Section:
    rows = [[name, shown(value), _range(space[name])] for name, value in best.params.items()]
    tables = [PageTable(["Variable", "Best value", "Searched"], rows)]
    if len(best.outcomes) > 1:
        outcomes = [[name, shown(value)] for name, value in best.outcomes.items()]
        tables.append(PageTable(["Outcome", "Value"], outcomes))
    return Section("best", "The best trial", tables=tables, points=settings["constraints"])


def _condition_lines(best: Any, recommended: dict[str, Any], value: Line) -> list[Line]:
    if len(best.params) > _MAX_IN_LINE:  # the table that follows has them
        return [value]
    lines = [Line(f"Best conditions: {settings_text(best.params)}."), value]
    if recommended != best.params:
        lines.append(Line(f"Recommended: {settings_text(recommended)}.", "allowing for noise"))
    return lines


def _range(fields: dict[str, Any]) -> str:
    if "choices" in fields:
        return listed([shown(choice) for choice in fields["choices"]])
    scale = (
        f" in steps of {shown(fields['step'])}" if "step" in fields else " (log)" * fields["log"]
    )
    return f"{shown(fields['low'])} to {shown(fields['high'])}{scale}"


def _best_line(front: list[Any], feasible: list[Any], objectives: dict[str, str]) -> Line:
    if not front:
        return Line("No trial meets the constraints yet.")
    if len(objectives) > 1:
        ends = {n: [trial.outcomes[n] for trial in front] for n in objectives}
        spans = [f"{n} from {number(min(v), 4)} to {number(max(v), 4)}" for n, v in ends.items()]
        return Line(f"The front has {counted(len(front), 'trial')}: {listed(spans)}.")
    best, [name] = front[0], objectives
    later = sum(trial.id > best.id for trial in feasible)
    aside = f"the first result was {number(feasible[0].value, 6)}" * (best is not feasible[0])
    since = f" Nothing beat it in {counted(later, 'later trial')}." * bool(later)
    return Line(f"Best {name}: {number(best.value, 6)}, in trial {best.id}.{since}", aside)


def _model_lines(effects: dict[str, list[Effect]], graphs: Graphs, structure: Any) -> list[Line]:
    if not all(effects.values()):
        return [Line("No model yet: the results are too few, or all equal.")]
    lines = []
    for name, curves in effects.items():
        least, what = _LEAST_REACH * np.ptp(curves[0].mean), f" to {name}" * (len(graphs) > 1)
        strong = listed([effect.name for effect in curves if np.ptp(effect.mean) >= least])
        lines.append(
            Line(f"Variables that matter{what} near the best point, the most first: {strong}.")
        )
        if weak := [effect.name for effect in curves if np.ptp(effect.mean) < least]:
            lines.append(Line(f"Little effect there: {listed(weak)}."))
    aside = (
        "drawn at random, not learnt"
        if structure == "random"
        else "only what held-out trials bear out"
    )
    aside = aside if isinstance(structure, str) else "as given, not learnt"
    for name, edges in graphs.items():
        pairs = [f"{a} with {b}" for a, b in edges[:_MAX_PAIRS]]
        pairs += [f"{len(edges) - len(pairs):,} more"] * (len(edges) > len(pairs))
        what = f" in {name}" * (len(graphs) > 1)
        lines.append(
            Line(
                f"Variables that interact{what}: {'; '.join(pairs) or 'none shown so far'}.", aside
            )
        )
    return lines


def _graph_section(names: list[str], graphs: Graphs, effects: dict[str, list[Effect]]) -> Section:
    text = (
        "A line joins two variables if the effect of one depends on the other. "
        "A larger dot is a variable with a larger effect."
    )
    panels = []
    for name, curves in effects.items():
        panel = graph_panel(names, graphs[name], {e.name: float(np.ptp(e.mean)) for e in curves})
        panels.append(panel._replace(title=f"The graph of {name}") if len(graphs) > 1 else panel)
    return Section("graph", "Which variables interact", [text], panels)


def _effect_section(
    effects: dict[str, list[Effect]],
    space: dict[str, Any],
    best: dict[str, Any],
    aims: dict[str, str],
) -> Section:
    text = (
        "The value that the model expects as one variable moves and the others stay at the point "
        "that it rates best, with a 95% band. The charts of an objective share one scale, and the "
        "dashed line marks the best trial. With several objectives, best means in the first."
    )
    most, panels = _MAX_CURVES // len(effects), []
    if (count := max(map(len, effects.values()))) > most:
        text += f" These are the {most} largest effects of {count:,}."
    for name, curves in effects.items():
        low, high = min(e.mean.min() for e in curves), max(e.mean.max() for e in curves)
        ends = np.array([low, high]) + 0.15 * ((high - low) or 1.0) * np.array([-1, 1])
        panels += [
            _effect(e, space[e.name], best.get(e.name, math.nan), ends, name, aims)
            for e in curves[:most]
        ]
    return Section("effects", "Each variable's effect", [text], panels, is_expendable=True)


def _effect(
    effect: Effect,
    fields: dict[str, Any],
    best: Any,
    ends: Floats,
    outcome: str,
    aims: dict[str, str],
) -> Panel:
    band, caption = np.array([effect.lower, effect.mean, effect.upper]), ""
    band = np.clip(band, ends[0] - np.ptp(ends), ends[1] + np.ptp(ends))
    worth = -effect.mean if aims[outcome] == "max" else effect.mean
    kept = np.sort(np.argsort(worth, kind="stable")[:_MAX_CHOICES])
    if "choices" in fields and len(kept) < len(effect.values):
        caption = f"The {len(kept)} best of {len(effect.values):,} choices."

    def draw(ax: Axes) -> None:
        if "choices" in fields:
            names = [shown(effect.values[k]) for k in kept]
            levels(ax, names, band[:, kept])
            place = names.index(shown(best)) if shown(best) in names else math.nan
        else:
            curve(ax, np.array(effect.values), band)
            ax.set_xscale("log" if fields.get("log") else "linear")
            place = best
        ax.axvline(place, color=ORANGE, ls="--", lw=1)
        if np.isfinite(ends).all():
            ax.set_ylim(*ends)
        finish(ax, effect.name, f"expected {outcome}")

    return Panel(effect.name, caption, draw)
