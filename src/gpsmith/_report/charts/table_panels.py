"""The charts of a table: its columns' effects, their interactions, and each component."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gpsmith._explain.account import Account
from gpsmith._explain.influence import Influence
from gpsmith._explain.scales import Scale
from gpsmith._explain.table import acting_columns, column_sentence
from gpsmith._gp.data import sample_rows
from gpsmith._report.charts.contributions import contribution
from gpsmith._report.charts.drawing import (
    GREY,
    INK,
    PLAIN,
    Chart,
    Panel,
    band_of,
    bars,
    curve,
    dots,
    finish,
    levels,
    name_ticks,
    short,
)
from gpsmith._runtime.arrays import Floats

_MAX_BARS, _MAX_CURVES, _MAX_MAPS = 12, 12, 4
_MAP_SIZE, _MAP_ROWS = 18, 24


def overview_panels(account: Account) -> list[Panel]:
    training, held, influence = account.training, account.left_out, account.influence
    actual, predicted = training.y[training.rows[held.rows]], training.warping.restore(held.mean)

    def draw(ax: Axes) -> None:
        ends = min(actual.min(), predicted.min()), max(actual.max(), predicted.max())
        ax.plot(ends, ends, color=GREY, lw=1)
        dots(ax, actual, predicted)
        finish(ax, f"actual {training.target_name}", "predicted")

    panels = [Panel("Predicted against actual", f"{held.how} On the line is exact.", draw)]
    if account.has_structure:
        caption = "How far the prediction moves when one column takes another row's value."
        chart = _shares(influence, influence.ranked, influence.shares)
        panels.append(Panel("Which columns matter", caption, chart))
    return panels


def _shares(influence: Influence, columns: list[int], shares: Floats) -> Chart:
    names = [influence.training.inputs[j].name for j in columns[:_MAX_BARS]]
    return bars(names, shares[columns[:_MAX_BARS]], "share of the influence (%)")


def effect_panels(influence: Influence) -> list[Panel]:
    """The charts share their vertical range, so that a weak effect looks weak."""
    training, columns = influence.training, influence.seen[:_MAX_CURVES]
    bands = [training.warping.restore(band_of(*_averages(influence, j))) for j in columns]
    ends = min(band.min() for band in bands), max(band.max() for band in bands)
    return [
        Panel(
            training.inputs[j].name,
            column_sentence(influence, j),
            _along(influence, j, band, training.target_name, ends),
        )
        for j, band in zip(columns, bands, strict=True)
    ]


def _averages(influence: Influence, j: int, t: int | None = None) -> tuple[Floats, Floats]:
    X = influence.scenarios([j], influence.grid(j))
    return influence.terms.averages(X, None if t is None else [t])


def _along(
    influence: Influence, j: int, band: Floats, label: str, ends: tuple[float, ...] = ()
) -> Chart:
    scale, grid = Scale(influence.training, j), influence.grid(j)
    x = _within(influence, {j: grid})[:, j]

    def draw(ax: Axes) -> None:
        if scale.column.kind == "category":
            levels(ax, [scale.point(code) for code in grid], band)
        else:
            curve(ax, scale.values(grid), band)
            rug: dict[str, Any] = {
                "marker": "|",
                "ls": "",
                "color": INK,
                "alpha": 0.25,
                "rasterized": True,
            }
            ax.plot(
                scale.values(x), np.full(len(x), 0.02), transform=ax.get_xaxis_transform(), **rug
            )
        if ends and ends[0] < ends[1]:
            ax.set_ylim(np.array(ends) + np.ptp(ends) * np.array([-0.08, 0.04]))  # type: ignore[call-overload]
        finish(ax, scale.name, label)

    return draw


def _within(influence: Influence, grids: dict[int, Floats]) -> Floats:
    """Return some training rows that lie on a chart."""
    X = influence.training.data.X
    X = X[sample_rows(len(X), 400)]
    for j, grid in grids.items():
        is_level = influence.training.inputs[j].kind == "category"
        X = X[np.isin(X[:, j], grid) if is_level else (grid[0] <= X[:, j]) & (X[:, j] <= grid[-1])]
    return X


def interaction_panels(influence: Influence) -> list[Panel]:
    names = [column.name for column in influence.training.inputs]
    return [
        Panel(f"{names[i]} with {names[j]}", "", _map(influence, i, j))
        for i, j in influence.pairs[:_MAX_MAPS]
    ]


def _map(influence: Influence, *pair: int) -> Chart:
    training, grids = influence.training, {j: influence.grid(j, _MAP_SIZE) for j in pair}
    points = np.array(list(itertools.product(*grids.values())))
    outcomes = influence.outcomes(list(pair), points, _MAP_ROWS).mean(axis=1)
    heights = training.warping.restore(outcomes).reshape(len(grids[pair[0]]), -1).T
    X, scales = _within(influence, grids), {j: Scale(training, j) for j in pair}

    def placed(j: int, x: Floats) -> np.ndarray:
        is_level = scales[j].column.kind == "category"
        return np.searchsorted(grids[j], x) if is_level else scales[j].values(x)

    def draw(ax: Axes) -> None:
        mesh = ax.pcolormesh(*(placed(j, grids[j]) for j in pair), heights, rasterized=True)
        ax.plot(
            *(placed(j, X[:, j]) for j in pair), ".", color="white", ms=2.5, mew=0, rasterized=True
        )
        for axis, j in zip((ax.xaxis, ax.yaxis), pair, strict=True):
            if scales[j].column.kind == "category":
                name_ticks(axis, [scales[j].point(code) for code in grids[j]])
        legend = ax.figure.colorbar(mesh, ax=ax)
        legend.set_label(short(training.target_name, 30), color=INK, **PLAIN)
        legend.ax.tick_params(colors=GREY, labelsize=9)
        finish(ax, *(scales[j].name for j in pair))
        ax.grid(False)

    return draw


def component_chart(account: Account, t: int) -> tuple[Chart | None, str]:
    """Return a curve for a term on one column, and else each column's part in the term."""
    influence = account.influence
    effects = influence.by_term[:, t]
    if not effects.any():
        return None, ""
    columns = acting_columns(influence, t)
    if len(columns) > 1:
        return _shares(influence, columns, effects / effects.sum()), ""
    band, label = contribution(account.training, *_averages(influence, columns[0], t))
    return _along(influence, columns[0], band, label), ""
