"""How the model does on rows that are held out, in charts and in a table."""

import math

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import binomtest, chi2, norm

from gpsmith._data.dataset import Dataset
from gpsmith._explain.account import Account
from gpsmith._explain.findings import Z95
from gpsmith._explain.held_out import Check, hold_out_end
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import number
from gpsmith._report.charts.drawing import BLUE, GREY, ORANGE, Panel, curve, dots, finish
from gpsmith._report.page import PageTable, Section
from gpsmith._runtime.arrays import Floats

_LEVELS = 0.5, 0.8, 0.95
_DOUBT = 0.01  # the p-value below which a check is called failed
_MAX_LAG = 30


def check_section(account: Account) -> Section:
    dataset, held = account.dataset, account.left_out
    tests, panels = {_one_at_a_time(dataset): held}, [_errors(dataset, held), _histogram(held)]
    is_ordered = dataset.schema.is_curve and np.diff(dataset.observed.X[:, 0]).all()  # no ties
    if is_ordered and held.innovations is not None and len(held.rows) >= 20:
        panels.append(_autocorrelation(held.innovations))
    ending = ""
    if (
        dataset.schema.is_curve
        and dataset.schema.is_series
        and (end := hold_out_end(account.model.lead_member))
    ):
        tests["The end of the series"] = end
        panels.append(_end(dataset, end))
        ending = (
            f" In the forecast it holds {end.coverage(0.95):.0%}; that is a rough figure, as the "
            "errors of one forecast move together."
        )
    text = [
        " ".join(test.how for test in tests.values())
        + " The kernel and its parameters were fitted on all rows, the held-out ones included, so "
        "new data may do somewhat worse."
        + " These checks are of the weightiest candidate alone."
        * (len(account.model.members) > 1),
        _verdict(dataset, held) + ending,
    ]
    n = len(dataset.rows) - len(np.unique(dataset.observed.X, axis=0))
    if n and not dataset.schema.is_curve:
        text.append(f"Rows that repeat another's inputs, and so are easier to predict: {n:,}.")
    header = ["Held out", "Error (RMS)", *(f"In the {level:.0%} band" for level in _LEVELS)]
    rows = [[name, *_figures(dataset, test)] for name, test in tests.items()]
    return Section("checks", "Can it be trusted?", text, panels, [PageTable(header, rows)])


def _figures(dataset: Dataset, held: Check) -> list[str]:
    errors = dataset.y[dataset.rows[held.rows]] - held.fitted
    coverage = (f"{held.coverage(level):.0%}" for level in _LEVELS)
    return [number(math.sqrt(np.mean(errors**2))), *coverage]


def _one_at_a_time(dataset: Dataset) -> str:
    return f"One {'group' if dataset.groups else 'row'} at a time"


def _verdict(dataset: Dataset, held: Check) -> str:
    share, n = held.coverage(0.95), dataset.n_groups or len(held.rows)  # a group errs as one
    verdict = "as it should, within chance"
    if binomtest(round(share * n), n, 0.95).pvalue < _DOUBT:
        verdict = "so it is too narrow" if share < 0.95 else "so it is wider than it need be"
    return f"{_one_at_a_time(dataset)}, the 95% band holds {share:.1%} of the rows, {verdict}."


def _errors(dataset: Dataset, held: Check) -> Panel:
    x, label = held.fitted, f"predicted {dataset.target_name}"
    if dataset.schema.is_curve and len(held.rows) == len(dataset.rows):
        scale = Scale(dataset)
        x, label = scale.values(dataset.observed.X[held.rows, 0]), scale.name

    def draw(ax: Axes) -> None:
        ax.axhspan(-Z95, Z95, color=BLUE, alpha=0.12, lw=0)
        dots(ax, x, held.z_scores)
        finish(ax, label, "error ÷ expected error")

    return Panel("Errors", "They should show no pattern, and 95% should lie in the band.", draw)


def _histogram(held: Check) -> Panel:
    def draw(ax: Axes) -> None:
        bins, x = np.linspace(-5, 5, 21 if len(held.rows) < 500 else 41), np.linspace(-5, 5, 120)
        ax.hist(np.clip(held.z_scores, -5, 5), bins.tolist(), color=BLUE, alpha=0.45)
        ax.plot(x, norm.pdf(x) * len(held.rows) * (bins[1] - bins[0]), color=GREY)
        finish(ax, "error ÷ expected error", "rows")

    caption = "The bars should follow the curve. Errors beyond ±5 are counted at the edges."
    return Panel("Sizes of the errors", caption, draw)


def _autocorrelation(innovations: Floats) -> Panel:
    """Left-out errors correlate even under a right model, so this uses those one step ahead."""
    n, e = len(innovations), innovations - innovations.mean()
    lags = np.arange(1, min(_MAX_LAG, n // 4) + 1)
    r = np.array([e[lag:] @ e[:-lag] for lag in lags]) / (e @ e or 1.0)
    ljung_box = n * (n + 2) * np.sum(r**2 / (n - lags))

    def draw(ax: Axes) -> None:
        ax.axhspan(-Z95 / math.sqrt(n), Z95 / math.sqrt(n), color=BLUE, alpha=0.12, lw=0)
        ax.bar(lags, r, width=0.6, color=BLUE)
        finish(ax, "rows apart", "correlation of errors")

    verdict = "They correlate no more than chance allows."
    if chi2.sf(ljung_box, len(lags)) < _DOUBT:
        verdict = "They correlate more than chance allows, so the model misses some pattern."
    caption = f"The errors when each row is predicted from those before it. {verdict}"
    return Panel("Pattern left over", caption, draw)


def _end(dataset: Dataset, end: Check) -> Panel:
    scale, first = Scale(dataset), max(end.rows[0] - len(end.rows), 0)
    x, y = scale.values(dataset.observed.X[first:, 0]), dataset.y[dataset.rows[first:]]
    band = np.array([end.predictive.quantile(p) for p in (0.025, 0.5, 0.975)])

    def draw(ax: Axes) -> None:
        curve(ax, x[-len(end.rows) :], band, ORANGE, "forecast")
        dots(ax, x, y, label="data")
        finish(ax, scale.name, dataset.target_name)

    return Panel("Forecasting the end", end.how, draw)
