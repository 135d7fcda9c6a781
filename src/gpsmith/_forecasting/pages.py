"""Gather what a Forecaster's figure and report show."""

import math
import warnings
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gpsmith._data.calendar.clock import wall_numbers
from gpsmith._explain.words import number
from gpsmith._forecasting.backtest import Backtest, covariate_lines, summary_of_many
from gpsmith._forecasting.describing import of_many
from gpsmith._forecasting.series import Series, spell
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._report.charts.drawing import PLAIN, Chart, Panel, short
from gpsmith._report.charts.finding_panels import finding_sections
from gpsmith._report.charts.forecast_panels import backtest_chart, forecast_chart
from gpsmith._report.model_page import model_table
from gpsmith._report.page import PageTable, Section, write_page
from gpsmith._report.templating import call
from gpsmith._runtime.files import PathLike, check_writable

_PLOTTED, _CHARTED, _LISTED = 6, 12, 10_000  # series, in a figure and in a report
_HISTORY, _LEAST_HISTORY = 8, 120  # horizons, and rows, before a forecast


def _usual_horizon(forecaster: Any) -> int:
    """Return the steps that the rows give covariates for, or else about the root of the rows."""
    fits = list(forecaster._fitted.values())
    given = min(len(fitted.upcoming.times) for fitted in fits)
    return given or round(1.3 * math.sqrt(np.median([len(f.series.observed.times) for f in fits])))


def _axis(stamps: Any) -> np.ndarray:
    return stamps.tz_localize(None).to_numpy() if stamps.dtype.kind == "M" else wall_numbers(stamps)


def _forecast(fitted: SeriesModel, future: Series | None, horizon: int, level: float) -> Panel:
    """Without the covariates' future, the panel has the rows alone and says why."""
    roles = fitted.inputs.roles
    past = fitted.series.observed.take(slice(-max(_HISTORY * horizon, _LEAST_HISTORY), None))
    rows, caption = fitted.ahead(horizon, future), f"The mean, with its {100 * level:g}% interval."
    try:
        band = fitted.summarise(fitted.check(rows), [(1 - level) / 2, (1 + level) / 2]).T[[1, 0, 2]]
    except ValueError as error:
        band, caption = None, str(error)
    chart = forecast_chart(
        _axis(past.stamps), past.y, _axis(rows.stamps), band, roles.time.name, roles.target
    )
    title = "The forecast" if fitted.series.name is None else str(fitted.series.name)
    return Panel(title, caption, chart, is_wide=True)


def _tasks(forecaster: Any, horizon: int, future: Any) -> tuple[dict[Any, Any], list[str]]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        tasks = {task[0].series.name: task for task in forecaster._ahead(horizon, future)}
    return tasks, [str(warning.message) for warning in caught or ()]


def figure(forecaster: Any, horizon: int | None, future: Any) -> Figure:
    from matplotlib import pyplot  # picks a backend, which a report has no use for

    horizon = _usual_horizon(forecaster) if horizon is None else horizon
    tasks = list(_tasks(forecaster, horizon, future)[0].values())[:_PLOTTED]
    size = (9, 1.5 + 2.5 * len(tasks))
    drawn, axes = pyplot.subplots(len(tasks), figsize=size, layout="constrained", squeeze=False)
    for task, ax in zip(tasks, axes[:, 0], strict=True):
        panel = _forecast(task[0], task[1], horizon, 0.95)
        assert panel.chart
        panel.chart(ax)
        if task[0].series.name is not None:
            ax.set_title(short(panel.title), loc="right", **PLAIN)
    return drawn


def write_report(
    forecaster: Any, path: PathLike, horizon: int | None, future: Any, level: float, backtest: bool
) -> None:
    check_writable(path, "report")
    horizon = _usual_horizon(forecaster) if horizon is None else horizon
    tasks, cautions = _tasks(forecaster, horizon, future)
    notes = [] if None in tasks else cautions
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            results = forecaster._backtests(horizon, future, level) if backtest else {}
        except ValueError as error:
            results, notes = {}, [*notes, str(error)]
    notes = [*forecaster.notes_, *notes, *(str(warning.message) for warning in caught or ())]
    notes += [f"Series {name!r} could not be forecast." for name in forecaster._unfitted][:_LISTED]
    roles, fits = forecaster._table_inputs.roles, forecaster._fitted
    if None in tasks:
        rows = fits[None].series.observed
        panel = _forecast(*tasks[None], horizon, level)  # type: ignore[call-arg]
        panel = panel._replace(caption=" ".join([panel.caption, *cautions]))
        account = forecaster._account
        summary, lines = account.summary, account.lines
        sections = _of_one(tasks[None][0], panel, results.get(None))
        sections += finding_sections(account) if account.time is not None else []
        subtitle = f"{len(rows.y):,} rows, from {spell(rows.stamps[0])} to {spell(rows.stamps[-1])}"
    else:
        names = sorted(
            tasks, key=lambda name: -results[name].ratio if name in results else math.inf
        )
        panels = [_forecast(*tasks[name], horizon, level) for name in names[:_CHARTED]]  # type: ignore[call-arg]
        panels = [
            panel._replace(caption=f"{forecaster._account_of(name).summary} {panel.caption}")
            for name, panel in zip(names, panels, strict=False)
        ]
        summary, lines = of_many(fits, forecaster._account_of)
        sections = _of_many(fits, names, results, panels)
        subtitle = f"{len(fits):,} series, by {roles.series}"
    settings = forecaster.get_params()
    if not isinstance(settings["holidays"], str | None):
        settings["holidays"] = Ellipsis
    code = f"{call('Forecaster', settings)}.fit(frame).forecast({horizon})"
    tables = [model_table(fits[None].model)] if None in tasks else []
    sections += [
        Section("data", "The data", points=notes),
        Section("settings", "To repeat this run", tables=tables, code=code),
    ]
    write_page(path, f"A forecast of “{roles.target}”", subtitle, lines, sections, summary)


def _of_one(fitted: SeriesModel, panel: Panel, result: Backtest | None) -> list[Section]:
    roles = fitted.inputs.roles
    sections = [Section("forecast", "", panels=[panel])]
    if result is not None:
        scores = [
            [name, *(number(e, 4) for e in errors)] for name, errors in result.scores().items()
        ]
        table = PageTable(["Method", "Mean absolute error", "Root mean squared error"], scores)
        panels = [
            Panel("From each origin", "", _backtest(result, roles.time.name, roles.target), True)
        ]
        text = result.sentences()
        text += covariate_lines(roles)
        sections.append(Section("backtest", "The backtest", text, panels, [table]))
    return sections


def _backtest(result: Backtest, time: str, target: str) -> Chart:
    table = result.table
    runs = [
        (_axis(rows.set_index("time").index), rows[["lower", "mean", "upper"]].to_numpy().T)
        for _, rows in table.groupby("origin")
    ]
    return backtest_chart(
        _axis(table.set_index("time").index), table["actual"].to_numpy(), runs, time, target
    )


def _of_many(
    fits: dict[Any, SeriesModel],
    names: list[Any],
    results: dict[Any, Backtest],
    panels: list[Panel],
) -> list[Section]:
    rows = []
    for name in names[:_LISTED]:
        scores = ["", "", "", ""]
        if result := results.get(name):
            errors = (number(error, 3) for error in (result.error("median"), result.naive_error))
            scores = [f"{result.ratio:.2f}", *errors, f"{result.covered:.0%}"]
        rows.append([str(name), *scores, f"{len(fits[name].series.observed.y):,}"])
    header = ["Series", "Error over naive", "Error", "Naive error", "Covered", "Rows"]
    text = [*summary_of_many([*results.values()]), "The worst come first."] if results else []
    text += [f"Only the first {_LISTED:,} are listed."] * (len(names) > _LISTED)
    title = "The series with the worst backtests" if results else "The first series"
    return [
        Section("series", "The series", text, tables=[PageTable(header, rows)]),
        Section("forecasts", title, panels=panels, is_expendable=True),
    ]
