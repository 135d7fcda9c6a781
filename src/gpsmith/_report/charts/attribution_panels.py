"""Sobol's indices of the columns, and a few rows' predictions split among them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpsmith._explain.account import BaseAccount
from gpsmith._explain.words import number
from gpsmith._gp.data import sample_rows
from gpsmith._report.charts.drawing import BLUE, GREY, ORANGE, Panel, finish, name_ticks, short
from gpsmith._report.page import Section
from gpsmith._runtime.arrays import Floats

_MAX_BARS, _MAX_COLUMNS = 12, 7
_ROWS = 300  # among which a few are picked
_PICKED = {"A low": 0.05, "A middling": 0.5, "A high": 0.95}
_BUDGET = 12_000  # predictions


def sensitivity_panel(account: BaseAccount) -> Panel:
    names, (main, total) = account.attribution.function.names, account.attribution.indices
    shown = np.argsort(-total, kind="stable")[: min(_MAX_BARS, max(np.count_nonzero(total), 1))]

    def draw(ax: Axes) -> None:
        places, alone, beyond = np.arange(len(shown)), main[shown], (total - main)[shown]
        ax.barh(places, 100 * alone, 0.65, color=BLUE, label="alone")
        ax.barh(
            places, 100 * beyond, 0.65, 100 * alone, color=BLUE, alpha=0.35, label="with others"
        )
        name_ticks(ax.yaxis, [names[j] for j in shown])
        ax.set_ylim(max(len(shown), 3) - 0.4, -0.6)
        finish(ax, "share of the prediction's variance (%)", "")
        ax.yaxis.grid(False)

    caption = "Sobol's main and total indices, which take the columns to be independent."
    return Panel("Which columns matter", caption, draw)


def explained_sections(account: BaseAccount) -> list[Section]:
    """Explain three training rows. Of several classes, that is the chance of the commonest."""
    dataset, model = account.dataset, account.model
    if len(dataset.kinds()) < 2 or not account.has_structure:
        return []
    classes, output, what, unit = dataset.schema.classes, 0, dataset.target_name, 1.0
    if classes:
        output = (
            1 if len(classes) == 2 else int(np.bincount(dataset.observed.y.astype(int)).argmax())
        )
        what, unit = f"chance of “{classes[output]}” (%)", 100.0
    rows = dataset.rows[sample_rows(len(dataset.rows), _ROWS)]
    X = dataset.schema.standardise(dataset.X[rows])
    order = np.argsort(model.mean(X).reshape(len(X), -1)[:, output], kind="stable")
    picked = order[[round(share * (len(X) - 1)) for share in _PICKED.values()]]
    base, values, _ = account.attribution.explainer(output).explain(X[picked], _BUDGET)
    base, values, panels = unit * base, unit * values, []
    for title, row, parts in zip(_PICKED, rows[picked], values, strict=True):
        actual = f"“{classes[int(dataset.y[row])]}”" if classes else number(dataset.y[row])
        predicted = number(base + parts.sum()) + "%" * bool(classes)
        caption = f"Row {row + 1} is predicted at {predicted}, and was {actual}."
        cells = (c.decode(dataset.X[[row], j]).iloc[0] for j, c in enumerate(dataset.columns))
        names = account.attribution.function.names
        labels = [f"{short(n, 16)} = {_cell(v)}" for n, v in zip(names, cells, strict=False)]
        panels.append(_steps(f"{title} prediction", caption, base, parts, labels, what))
    text = (
        f"From the average prediction, {number(base)}, each column moves a row by its Shapley "
        "value. These say what the model does with a column, which need not be what it causes."
    )
    return [Section("explained", "Why these rows got their predictions", [text], panels)]


def _cell(value: object) -> str:
    if pd.isna(value):
        return "blank"
    return f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _steps(
    title: str, caption: str, base: float, parts: Floats, labels: list[str], what: str
) -> Panel:
    order = np.argsort(-np.abs(parts), kind="stable")[: max(np.count_nonzero(parts), 1)]
    sizes, names = parts[order], [labels[j] for j in order]
    if len(order) > _MAX_COLUMNS + 1:
        sizes = np.append(sizes[:_MAX_COLUMNS], sizes[_MAX_COLUMNS:].sum())
        names = [*names[:_MAX_COLUMNS], f"{len(order) - _MAX_COLUMNS} other columns"]

    def draw(ax: Axes) -> None:
        starts, colours = (
            base + np.cumsum(sizes) - sizes,
            np.where(sizes > 0, ORANGE, BLUE).tolist(),
        )
        ax.use_sticky_edges = False
        ax.axvline(base, color=GREY, lw=1)
        ax.barh(np.arange(len(sizes)), sizes, 0.65, starts, color=colours)
        name_ticks(ax.yaxis, names, 26)
        ax.set_ylim(max(len(sizes), 3) - 0.4, -0.6)
        finish(ax, what, "")
        ax.locator_params(axis="x", nbins=4)
        ax.yaxis.grid(False)

    return Panel(title, caption, draw)
