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
from gpsmith._explain.places import ground_lengths
from gpsmith._explain.scales import Scale
from gpsmith._gp.data import sample_rows
from gpsmith._model.model import Model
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
            title, (average, label) = " with ".join(each.finding.columns), shown(each)
            if each.columns == field:
                fields += _field_panels(account.model, each, average, label)
            else:
                plane = _Plane(account.dataset, each.columns, is_field=False)
                pairs.append(
                    Panel(title, each.finding.text, plane.chart(plane.averaged(average), label))
                )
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


def _field_panels(model: Model, found: Statement, average: Average, label: str) -> list[Panel]:
    """Return the map, and the map of its uncertainty."""
    plane, X = _Plane(model.dataset, found.columns, is_field=True), model.dataset.observed.X
    pair = list(found.columns)
    X = X[KDTree(X[:, pair]).query(plane.points)[1]]  # the nearest row gives the other columns
    X[:, pair] = plane.points
    latent = model.lead.latent(X)
    known = np.clip(1 - latent.variance[0], _FAINTEST, 1.0)  # of the target's variance
    if model.dataset.schema.classes:
        most, name = 100 * model.lead.warping.scale, "points of chance"
        doubts = most * np.sqrt(latent.variance[0])
    else:
        most, name = float(model.dataset.observed.y.std()), model.dataset.target_name
        doubts = model.std(X, of_mean=True)
    caption = (
        "The standard deviation of the predicted mean at each place, without the noise. The "
        "colours stop at that of the target itself."
    )
    if X.shape[1] > 2:
        caption += " The other columns are those of the nearest row."
    # The colours span what the data show. A guess far from them would otherwise take them all.
    heights = plane.averaged(average)
    near = heights[KDTree(plane.points).query(model.dataset.observed.X[:, pair])[1]]
    charts = (
        plane.chart(heights.clip(near.min(), near.max()), label, known),
        plane.chart(np.minimum(doubts, most), f"± {name}", colours="YlOrRd"),
    )
    return [
        Panel(" with ".join(found.finding.columns), found.finding.text, charts[0], True, 1.5),
        Panel("How sure the map is", caption, charts[1], True, 1.5),
    ]


class _Plane:
    """A grid of `points` over two columns. That of a field has equal scales on the ground."""

    def __init__(self, dataset: Dataset, pair: tuple[int, ...], *, is_field: bool):
        self._dataset, self._pair, self._is_field = dataset, pair, is_field
        self._size, tail = (_FIELD_SIZE, 0.0) if is_field else (_SIZE, 0.02)
        self._grids = {j: column_grid(dataset, j, self._size, tail=tail) for j in pair}
        self.points = np.array(list(itertools.product(*self._grids.values())))

    def averaged(self, average: Average) -> Floats:
        rows = 1 if len(self._dataset.inputs) == 2 else _PREDICTIONS // self._size**2
        return average(list(self._pair), self.points, rows)

    def chart(
        self, values: Floats, label: str, opacity: Floats | None = None, colours: str = "viridis"
    ) -> Chart:
        dataset, pair, grids = self._dataset, self._pair, self._grids
        heights = values.reshape(len(grids[pair[0]]), -1).T
        alpha: Any = None if opacity is None else opacity.reshape(heights.T.shape).T
        X, scales = within(dataset, grids), {j: Scale(dataset, j) for j in pair}

        def placed(j: int, x: Floats) -> np.ndarray:
            return np.searchsorted(grids[j], x) if scales[j].is_category else scales[j].values(x)

        def draw(ax: Axes) -> None:
            edges = (placed(j, grids[j]) for j in pair)
            mesh = ax.pcolormesh(*edges, heights, alpha=alpha, cmap=colours, rasterized=True)
            marks = (placed(j, X[:, j]) for j in pair)
            ax.plot(*marks, ".", color="white", mec=INK, ms=3.5, mew=0.2, rasterized=True)
            for axis, j in zip((ax.xaxis, ax.yaxis), pair, strict=True):
                if scales[j].is_category:
                    name_ticks(axis, scales[j].labels(grids[j]))
            legend = ax.figure.colorbar(ScalarMappable(mesh.norm, mesh.cmap), ax=ax)
            legend.set_label(short(label, 30), color=INK, **PLAIN)
            legend.ax.tick_params(colors=GREY, labelsize=9)
            finish(ax, *(scales[j].name for j in pair))
            ax.grid(False)
            if self._is_field:
                east, north = ground_lengths(dataset, pair)[0]
                ax.set_aspect(north / east)
                ax.locator_params(axis="x", nbins=4)

        return draw
