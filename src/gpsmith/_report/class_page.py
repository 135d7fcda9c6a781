"""The report of a classifier, and its main figure."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpsmith._explain.classes import ClassAccount, LeftOutClasses
from gpsmith._explain.findings import Z95, Statement
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import counted, listed
from gpsmith._report.charts.attribution_panels import explained_sections
from gpsmith._report.charts.drawing import BLUE, GREY, PLAIN, Panel, finish, name_ticks, short
from gpsmith._report.charts.maps import Average, map_sections
from gpsmith._report.charts.table_panels import MAX_CURVES, effect_panels, influence_panels
from gpsmith._report.model_page import closing_sections, figure_of
from gpsmith._report.page import PageTable, Section, write_page
from gpsmith._runtime.files import PathLike, check_writable

_BINS = 10
_POINTS = 16  # along a column
_MAX_LINES = 6  # of classes in one chart


def main_figure(account: ClassAccount) -> Figure:
    return figure_of(_overview(account))


def write_model_page(
    path: PathLike, account: ClassAccount, recipe: str, reading: Sequence[str]
) -> None:
    """`recipe` is code that repeats the run, and `reading` says how the data file was read."""
    check_writable(path, "report")
    dataset, sections = account.dataset, [Section("fit", "", panels=_overview(account))]
    if effects := account.effects(MAX_CURVES):
        text = (
            "The average chance of a class as one column moves and the others stay as they are. "
            "These are patterns in the data, and need not be causes."
        )
        if len(account.labels) == 2:
            panels = effect_panels(account, in_percent=True)
        else:
            panels = [_effect(account, each.columns[0], each.finding.text) for each in effects]
        sections.append(Section("effects", "Each column's effect", [text], panels))
    sections += map_sections(account, partial(_chance, account))
    sections += explained_sections(account)
    sections += [_check_section(account), *closing_sections(account, recipe, reading)]
    inputs = listed([column.name for column in dataset.inputs])
    subtitle = (
        f"{counted(len(dataset.rows), 'row')} of {len(account.labels)} classes, against {inputs}"
    )
    title = f"What decides “{dataset.target_name}”"
    write_page(path, title, subtitle, account.lines, sections, account.summary)


def _chance(account: ClassAccount, statement: Statement) -> tuple[Average, str]:
    k = statement.of_class
    label = f"chance of “{account.labels[k]}” (%)"
    return lambda *at: 100 * account.influence.chances(*at)[:, k], label


def _overview(account: ClassAccount) -> list[Panel]:
    return [_calibration(account.left_out, account.labels), *influence_panels(account)]


def _calibration(held: LeftOutClasses, labels: list[str]) -> Panel:
    shown = [1] if len(labels) == 2 else list(range(len(labels)))
    given, came = held.chances[:, shown].ravel(), (held.actual[:, None] == shown).ravel()
    bins = np.minimum((given * _BINS).astype(int), _BINS - 1)
    counts, x, y = (np.bincount(bins, weights)[np.unique(bins)] for weights in (None, given, came))
    x, y = x / counts, y / counts
    # Wilson's interval, which stays honest in a bin where all the rows agree.
    middle = (y * counts + Z95**2 / 2) / (counts + Z95**2)
    reach = Z95 * np.sqrt(y * (1 - y) * counts + Z95**2 / 4) / (counts + Z95**2)

    def draw(ax: Axes) -> None:
        ax.plot([0, 100], [0, 100], color=GREY, lw=1)
        ax.vlines(100 * x, 100 * (middle - reach), 100 * (middle + reach), BLUE, alpha=0.3, lw=5)
        ax.plot(100 * x, 100 * y, "o", color=BLUE, ms=5)
        what = f"“{short(labels[1], 14)}”" if len(labels) == 2 else "a class"
        finish(ax, f"chance given to {what} (%)", "how often it was so (%)")

    caption = f"{held.how} If the chances are honest, the bars (95% ranges) touch the line."
    return Panel("Calibration", caption, draw)


def _effect(account: ClassAccount, j: int, words: str) -> Panel:
    grid, scale = account.influence.grid(j, _POINTS), Scale(account.dataset, j)
    chances = account.influence.chances([j], grid)
    shown = np.sort(np.argsort(-np.ptp(chances, axis=0))[:_MAX_LINES]).tolist()

    def draw(ax: Axes) -> None:
        x = np.arange(len(grid)) if scale.is_category else scale.values(grid)
        lines = ax.plot(x, 100 * chances[:, shown], "o" if scale.is_category else "-")
        ax.set_ylim(-3, 103)
        finish(ax, scale.name, "chance (%)")
        if scale.is_category:
            name_ticks(ax.xaxis, scale.labels(grid))
        legend = ax.legend(lines, ["x"] * len(lines), frameon=False, fontsize=8)
        for text, k in zip(legend.get_texts(), shown, strict=True):
            text.set(text=short(account.labels[k], 20), **PLAIN)

    return Panel(scale.name, words, draw)


def _check_section(account: ClassAccount) -> Section:
    held, rows = account.left_out, []
    answers = held.chances.argmax(axis=1)
    for k, label in enumerate(account.labels):
        is_so, is_named = held.actual == k, answers == k
        shares = (
            f"{a[b].mean():.0%}" if b.any() else "–"
            for a, b in ((is_named, is_so), (is_so, is_named))
        )
        rows.append([label, f"{is_so.sum():,}", *shares])
    text = (
        f"{held.how} The kernel and its parameters were fitted on all rows, so new data may do "
        "somewhat worse."
    )
    header = ["Class", "Rows", "Found", "Right when named"]
    return Section("checks", "Can it be trusted?", [text], tables=[PageTable(header, rows)])
