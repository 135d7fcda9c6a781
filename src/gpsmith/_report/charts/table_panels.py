"""The charts of a table: its columns' effects, and each component."""

import numpy as np
from matplotlib.axes import Axes

from gpsmith._data.dataset import Dataset
from gpsmith._explain.account import Account, BaseAccount
from gpsmith._explain.findings import Picture
from gpsmith._explain.influence import Influence
from gpsmith._explain.scales import Scale
from gpsmith._gp.data import sample_rows
from gpsmith._report.charts.attribution_panels import sensitivity_panel
from gpsmith._report.charts.contributions import contribution
from gpsmith._report.charts.drawing import (
    BLUE,
    GREY,
    INK,
    Chart,
    Panel,
    curve,
    dots,
    finish,
    levels,
    name_ticks,
)
from gpsmith._runtime.arrays import Floats

_MAX_BARS, MAX_CURVES = 12, 12
_TICKS = 1000  # rows that are marked under a curve


def overview_panels(account: Account) -> list[Panel]:
    dataset, held = account.dataset, account.left_out
    actual, predicted = dataset.y[dataset.rows[held.rows]], held.fitted

    def draw(ax: Axes) -> None:
        ends = min(actual.min(), predicted.min()), max(actual.max(), predicted.max())
        ax.plot(ends, ends, color=GREY, lw=1)
        dots(ax, actual, predicted)
        finish(ax, f"actual {dataset.target_name}", "predicted")

    fit = Panel("Predicted against actual", f"{held.how} On the line is exact.", draw)
    return [fit, *influence_panels(account)]


def influence_panels(account: BaseAccount) -> list[Panel]:
    return [sensitivity_panel(account)] if account.has_structure else []


def _shares(influence: Influence, columns: list[int], shares: Floats) -> Chart:
    names = [influence.dataset.inputs[j].name for j in columns[:_MAX_BARS]]

    def draw(ax: Axes) -> None:
        ax.barh(np.arange(len(names)), 100 * shares[columns[:_MAX_BARS]], height=0.65, color=BLUE)
        name_ticks(ax.yaxis, names)
        ax.set_ylim(max(len(names), 3) - 0.4, -0.6)
        finish(ax, "total index within the term (%)", "")
        ax.yaxis.grid(False)

    return draw


def effect_panels(account: BaseAccount, *, in_percent: bool = False) -> list[Panel]:
    """Draw the curves that the words tell, in one vertical range, so that a weak one looks weak."""
    found = [(each, each.picture) for each in account.effects(MAX_CURVES) if each.picture]
    if in_percent:
        found = [
            (s, p._replace(band=100 * p.band.clip(0, 1), y_label=f"{p.y_label} (%)"))
            for s, p in found
        ]
    ends = tuple(f([f(p.band) for _, p in found]) for f in (np.min, np.max)) if found else ()
    return [
        Panel(p.title, s.finding.text, _along(account.dataset, s.columns[0], p, ends))
        for s, p in found
    ]


def _along(dataset: Dataset, j: int, picture: Picture, ends: tuple[float, ...] = ()) -> Chart:
    scale, X = Scale(dataset, j), dataset.observed.X

    def draw(ax: Axes) -> None:
        if scale.is_category:
            levels(ax, picture.x, picture.band)
        else:
            curve(ax, picture.x, picture.band)
            x = scale.values(X[sample_rows(len(X), _TICKS), j])
            x, bottom = x[(picture.x[0] <= x) & (x <= picture.x[-1])], ax.get_xaxis_transform()
            ax.plot(
                x,
                np.full(len(x), 0.02),
                "|",
                transform=bottom,
                color=INK,
                alpha=0.25,
                rasterized=True,
            )
        if ends and ends[0] < ends[1]:
            ax.set_ylim(np.array(ends) + np.ptp(ends) * np.array([-0.08, 0.04]))  # type: ignore[call-overload]
        finish(ax, picture.x_label, picture.y_label)

    return draw


def component_chart(account: Account, t: int) -> tuple[Chart | None, str]:
    """Return a curve for a term on one column, and else each column's part in the term."""
    influence = account.influence
    effects = influence.by_term[:, t]
    if not effects.any():
        return None, ""
    columns = influence.acting_in(t)
    if len(columns) > 1:
        return _shares(influence, columns, np.minimum(effects / influence.means[t].var(), 1)), ""
    j = columns[0]
    scale, grid = Scale(account.dataset, j), influence.grid(j)
    averages = influence.terms.averages(influence.scenarios([j], grid), [t])
    band, label = contribution(account.member, *averages)
    x = scale.labels(grid) if scale.is_category else scale.values(grid)
    return _along(account.dataset, j, Picture("", x, band, scale.name, label)), ""
