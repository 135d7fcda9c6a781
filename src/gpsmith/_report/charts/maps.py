"""What two columns do together, in colours: an interaction, or a field on a map."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from scipy.spatial import KDTree

from gpsmith._data.dataset import Dataset
from gpsmith._explain.account import BaseAccount
from gpsmith._explain.findings import Statement
from gpsmith._explain.influence import column_grid
from gpsmith._explain.narration.joint import coordinates
from gpsmith._explain.scales import Scale
from gpsmith._gp.data import sample_rows
from gpsmith._model.gp import GP
from gpsmith._report.charts.drawing import GREY, INK, PLAIN, Chart, Panel, finish, name_ticks, short
from gpsmith._report.page import Section
from gpsmith._runtime.arrays import Floats

_SIZE, _FIELD_SIZE = 18, 48  # points along each side
_FAINTEST = 0.08
_PREDICTIONS = 8000  # for a chart

Average = Callable[[list[int], Floats, int], Floats]  # of columns at points, over so many rows


def map_sections(
    account: BaseAccount, shown: Callable[[Statement], tuple[Average, str]]
) -> list[Section]:
    """`shown` gives what a finding's colours stand for, and its name."""
    field = coordinates(account.dataset)
    fields, pairs = list[Panel](), list[Panel]()
    for each in account.statements:
        if len(each.columns) == 2 and each.is_likely:
            is_field = each.columns == field
            chart = _chart(account.member, each.columns, *shown(each), is_field)
            title = " with ".join(each.finding.columns)
            panel = Panel(title, each.finding.text, chart, is_field, 1.5 if is_field else 1.0)
            (fields if is_field else pairs).append(panel)
    text = (
        "The average prediction as two columns move. Dots mark the data; far from them, the "
        "colours are guesses, and a map fades."
    )
    kinds = ("map", "The map", fields), ("interactions", "Columns together", pairs)
    return [Section(name, title, [text], panels) for name, title, panels in kinds if panels]


def within(dataset: Dataset, grids: dict[int, Floats]) -> Floats:
    """Return some training rows that lie on a chart."""
    X = dataset.observed.X
    X = X[sample_rows(len(X), 400)]
    for j, grid in grids.items():
        is_level = dataset.inputs[j].kind == "category"
        X = X[np.isin(X[:, j], grid) if is_level else (grid[0] <= X[:, j]) & (X[:, j] <= grid[-1])]
    return X


def _knowledge(member: GP, pair: tuple[int, ...], points: Floats) -> Floats:
    """Return the share of the target's variance that is known at each point of a map."""
    X = member.dataset.observed.X
    X = X[KDTree(X[:, pair]).query(points)[1]]  # the nearest row gives the other columns
    X[:, pair] = points
    return np.clip(1 - member.latent(X).variance[0], _FAINTEST, 1.0)


def _chart(
    member: GP, pair: tuple[int, ...], average: Average, label: str, is_field: bool
) -> Chart:
    dataset = member.dataset
    size, tail = (_FIELD_SIZE, 0.0) if is_field else (_SIZE, 0.02)
    grids = {j: column_grid(dataset, j, size, tail=tail) for j in pair}
    points = np.array(list(itertools.product(*grids.values())))
    rows = 1 if len(dataset.inputs) == 2 else _PREDICTIONS // size**2
    heights = average(list(pair), points, rows).reshape(len(grids[pair[0]]), -1).T
    opacity: Any = _knowledge(member, pair, points).reshape(heights.T.shape).T if is_field else None
    X, scales = within(dataset, grids), {j: Scale(dataset, j) for j in pair}

    def placed(j: int, x: Floats) -> np.ndarray:
        return np.searchsorted(grids[j], x) if scales[j].is_category else scales[j].values(x)

    def draw(ax: Axes) -> None:
        mesh = ax.pcolormesh(
            *(placed(j, grids[j]) for j in pair), heights, alpha=opacity, rasterized=True
        )
        marks = (placed(j, X[:, j]) for j in pair)
        ax.plot(*marks, ".", color="white", ms=2.5, mew=0, rasterized=True)
        for axis, j in zip((ax.xaxis, ax.yaxis), pair, strict=True):
            if scales[j].is_category:
                name_ticks(axis, scales[j].labels(grids[j]))
        legend = ax.figure.colorbar(ScalarMappable(mesh.norm, mesh.cmap), ax=ax)
        legend.set_label(short(label, 30), color=INK, **PLAIN)
        legend.ax.tick_params(colors=GREY, labelsize=9)
        finish(ax, *(scales[j].name for j in pair))
        ax.grid(False)

    return draw
