"""The charts of a series: its fit and forecast, and each component over time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gpsmith._data.time_role import is_even
from gpsmith._explain.account import Account
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import counted
from gpsmith._model.model import Model
from gpsmith._report.charts.contributions import contribution
from gpsmith._report.charts.drawing import ORANGE, Chart, Panel, curve, dots, finish
from gpsmith._runtime.arrays import Floats

_AHEAD = 0.15  # of the stretch shown
_CLOSE_UP_REPEATS, _CLOSE_UP_ROWS = 8, 1000
_CROWDED_REPEATS, _MAX_REPEATS = 60, 120  # of a cycle: a close-up helps; a line cannot follow it
_FEW_ROWS = 20  # a line through fewer would look like a polygon
_MAX_POINTS, _PHASES = 1200, 12
_OUTLINED = (
    " There is too much detail to draw, so the line is the local average at some places, and the "
    "band spans the ups and downs there."
)


class _Trace(NamedTuple):
    """Groups of times. A chart shows each group as one point."""

    groups: Sequence[Floats]

    @classmethod
    def between(
        cls, start: float, end: float, gap: float, period: float, outlined: bool = False
    ) -> "_Trace":
        if end - start > (_CLOSE_UP_REPEATS if outlined else _MAX_REPEATS) * period:
            starts = np.linspace(start, end - period, 60)
            return cls(list(starts[:, None] + period * np.arange(_PHASES) / _PHASES))
        size = np.clip(3 * (end - start) / (gap or 1.0), 100, _MAX_POINTS)
        return cls(list(np.linspace(start, end, int(size))[:, None]))

    @classmethod
    def on_steps(cls, account: Account, start: float, end: float) -> "_Trace | None":
        """Return an even series' own times and those that follow, unless they are too many.

        Between them, a model may do anything: the rows cannot tell a period from its aliases.
        """
        x = np.unique(account.dataset.observed.X[:, 0])
        if not (account.dataset.schema.is_series and len(x) > _FEW_ROWS and is_even(x)):
            return None
        step = np.mean([gap for gap in np.diff(x) if gap < 1.5 * Scale(account.dataset).gap])
        if (end - start) / step > _MAX_POINTS:
            return None
        x = np.append(x, np.arange(x[-1] + step, end + step / 2, step))
        return cls(list(x[x >= start, None]))

    @property
    def X(self) -> Floats:
        return np.concatenate(self.groups)[:, None]

    @property
    def remark(self) -> str:
        return _OUTLINED if len(self.X) > len(self.groups) else ""

    def outline(self, band: Floats) -> tuple[Floats, Floats]:
        """Reduce a band at `X` to one time, and one column of the band, for each group."""
        sizes = np.array([len(group) for group in self.groups])
        starts = np.cumsum(sizes) - sizes
        x, line = np.add.reduceat(np.array([self.X[:, 0], band[1]]), starts, axis=1) / sizes
        edges = np.minimum.reduceat(band[0], starts), np.maximum.reduceat(band[2], starts)
        return x, np.array([edges[0], line, edges[1]])


def fit_panels(account: Account) -> list[Panel]:
    scale, model, terms = Scale(account.dataset), account.model, account.terms
    if terms.is_local:  # each member would cost a pass
        model = Model.of(model.lead_member)
    period = min((_period(account, t) for t in terms.signal), default=math.inf)
    whole = _whole(account, period)
    source = f"The line averages {len(model.members)} good candidates. " * (len(model.members) > 1)
    caption = f"The fit. {source}The band should hold 95% of new observations."
    title = "Data and fit"
    if account.dataset.schema.is_series:
        title = "Data, fit and forecast"
        caption = (
            f"The fit, and a forecast {scale.length(_AHEAD * scale.span, 2)} ahead. {source}The "
            "band should hold 95% of new observations, if the pattern goes on as before."
        )
    panels = [Panel(title, caption + whole.remark, _fit(account, model, whole, period), True)]
    is_crowded = scale.span > _CROWDED_REPEATS * period
    if is_crowded or terms.is_partial:
        length = 2 * _CLOSE_UP_REPEATS * period if is_crowded else _CLOSE_UP_ROWS * scale.gap
        ends = scale.high - length, scale.high
        last = _Trace.on_steps(account, *ends) or _Trace.between(*ends, scale.gap, period)
        caption = f"The last {scale.length(length, 2)}."
        panels.append(Panel("Close-up", caption, _fit(account, model, last, period), True))
    return panels


def _period(account: Account, t: int) -> float:
    """Return a term's shortest period, if it has a cycle to show."""
    is_shown = account.components[t].periods or account.components[t].variance_share > 1e-3
    return min(account.terms.lengths(t, "period"), default=math.inf) if is_shown else math.inf


def _whole(account: Account, period: float) -> _Trace:
    if account.terms.is_partial:
        return _Trace(account.terms.stretches())
    scale = Scale(account.dataset)
    ends = scale.low, scale.high
    return _Trace.on_steps(account, *ends) or _Trace.between(*ends, scale.gap, period)


def _fit(account: Account, model: Model, past: _Trace, period: float) -> Chart:
    dataset, scale, start = account.dataset, Scale(account.dataset), past.groups[0][0]
    end = scale.high + _AHEAD * (scale.high - start)
    future = _Trace.between(scale.high, end, scale.gap, period, outlined=bool(past.remark))
    if not past.remark:
        future = _Trace.on_steps(account, scale.high, end) or future
    fitted, forecast = (
        trace.outline(model.quantiles(trace.X, (0.025, 0.5, 0.975)).T) for trace in (past, future)
    )
    shown = dataset.observed.X[:, 0] >= start
    x, y = scale.values(dataset.observed.X[shown, 0]), dataset.y[dataset.rows[shown]]
    outliers = list(dataset.outliers)
    odd_x, odd_y = dataset.schema.standardise(dataset.X[outliers])[:, 0], dataset.y[outliers]

    def draw(ax: Axes) -> None:
        dots(ax, x, y, label="data", zorder=3 if len(y) < 300 else 1.5)
        curve(ax, scale.values(fitted[0]), fitted[1], label="fit")
        if dataset.schema.is_series:
            curve(ax, scale.values(forecast[0]), forecast[1], ORANGE, "forecast")
        elif dataset.inputs[0].knee and x.min() > 0:
            ax.set_xscale("log")
        if (near := odd_x >= start).any():  # at the edge, so that they do not squash the rest
            low, high = ax.set_ylim(ax.get_ylim())
            label = counted(int(near.sum()), "outlier")
            marks = scale.values(odd_x[near]), np.clip(odd_y[near], low, high)
            ax.plot(*marks, "x", color=ORANGE, label=label, clip_on=False)
        ax.margins(x=0.01)
        finish(ax, scale.name, dataset.target_name)

    return draw


def component_chart(account: Account, t: int) -> tuple[Chart, str]:
    """Return the chart of one term, and a remark on what it shows."""
    scale, period, terms = Scale(account.dataset), _period(account, t), account.terms
    trace = _whole(account, period)
    remark = trace.remark.strip()
    if scale.span > _CROWDED_REPEATS * period and account.components[t].periods:
        end, length = min(terms.window(t)[1], scale.high), _CLOSE_UP_REPEATS * period
        trace = _Trace.between(end - length, end, length / 130, period)
        remark = f"The chart shows its last {scale.length(length, 2)}."
    if t in terms.signal:
        mean, variance = terms.averages(trace.X[:, None], [t])
    else:
        mean, variance = np.zeros(len(trace.X)), terms.own_variance(t, trace.X)
        remark = "The band holds 95% of the scatter that this component adds."
    band, label = contribution(account.member, mean, variance)
    x, band = trace.outline(band)

    def draw(ax: Axes) -> None:
        curve(ax, scale.values(x), band)
        ax.margins(x=0.01)
        finish(ax, scale.name, label)

    return draw, remark
