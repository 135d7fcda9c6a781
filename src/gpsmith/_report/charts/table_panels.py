"""The charts of a table: its columns' effects, and each component."""

import numpy as np
from matplotlib.axes import Axes

from gpsmith._explain.account import Account, BaseAccount
from gpsmith._explain.findings import band_of
from gpsmith._explain.influence import Influence
from gpsmith._explain.scales import Scale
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
from gpsmith._report.charts.maps import within
from gpsmith._runtime.arrays import Floats

_MAX_BARS, MAX_CURVES = 12, 12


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
    if not account.has_structure:
        return []
    caption = "How far the prediction moves when one column takes another row's value."
    chart = _shares(account.influence, account.influence.ranked, account.influence.shares)
    return [Panel("Which columns matter", caption, chart)]


def _shares(influence: Influence, columns: list[int], shares: Floats) -> Chart:
    names = [influence.dataset.inputs[j].name for j in columns[:_MAX_BARS]]

    def draw(ax: Axes) -> None:
        ax.barh(np.arange(len(names)), 100 * shares[columns[:_MAX_BARS]], height=0.65, color=BLUE)
        name_ticks(ax.yaxis, names)
        ax.set_ylim(max(len(names), 3) - 0.4, -0.6)
        finish(ax, "share of the influence (%)", "")
        ax.yaxis.grid(False)

    return draw


def effect_panels(account: Account) -> list[Panel]:
    """The charts share their vertical range, so that a weak effect looks weak."""
    dataset, influence, bands = account.dataset, account.influence, {}
    texts = account.effects(MAX_CURVES)
    for j in texts:  # the line is that of the words, and the band the chosen candidate's
        mean = influence.outcomes([j], influence.grid(j)).mean(axis=1)
        sd = np.sqrt(_averages(influence, j)[1])
        bands[j] = account.member.warping.restore(band_of(mean, sd))
    ends = tuple(f([f(b) for b in bands.values()]) for f in (np.min, np.max)) if bands else ()
    charts = {j: _along(influence, j, band, dataset.target_name, ends) for j, band in bands.items()}
    return [Panel(dataset.inputs[j].name, texts[j], chart) for j, chart in charts.items()]


def _averages(influence: Influence, j: int, t: int | None = None) -> tuple[Floats, Floats]:
    X = influence.scenarios([j], influence.grid(j))
    return influence.terms.averages(X, None if t is None else [t])


def _along(
    influence: Influence, j: int, band: Floats, label: str, ends: tuple[float, ...] = ()
) -> Chart:
    scale, grid = Scale(influence.dataset, j), influence.grid(j)
    x = within(influence.dataset, {j: grid})[:, j]

    def draw(ax: Axes) -> None:
        if scale.is_category:
            levels(ax, scale.labels(grid), band)
        else:
            curve(ax, scale.values(grid), band)
            rug = scale.values(x), np.full(len(x), 0.02)
            bottom = ax.get_xaxis_transform()
            ax.plot(*rug, "|", transform=bottom, color=INK, alpha=0.25, rasterized=True)
        if ends and ends[0] < ends[1]:
            ax.set_ylim(np.array(ends) + np.ptp(ends) * np.array([-0.08, 0.04]))  # type: ignore[call-overload]
        finish(ax, scale.name, label)

    return draw


def component_chart(account: Account, t: int) -> tuple[Chart | None, str]:
    """Return a curve for a term on one column, and else each column's part in the term."""
    influence = account.influence
    effects = influence.by_term[:, t]
    if not effects.any():
        return None, ""
    columns = influence.acting_in(t)
    if len(columns) > 1:
        return _shares(influence, columns, effects / effects.sum()), ""
    band, label = contribution(account.member, *_averages(influence, columns[0], t))
    return _along(influence, columns[0], band, label), ""
