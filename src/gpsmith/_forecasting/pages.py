"""Gather what a Forecaster's figure and report show."""

import math
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.figure import Figure

from gpsmith._data.calendar.clock import wall_numbers
from gpsmith._explain.findings import Line
from gpsmith._explain.words import counted, listed, number
from gpsmith._explain.words import level as rounded
from gpsmith._forecasting.absences import table_clock
from gpsmith._forecasting.backtest import Backtest, covariate_lines, summary_of_many
from gpsmith._forecasting.describing import of_many
from gpsmith._forecasting.hierarchy import total_series
from gpsmith._forecasting.naming import title
from gpsmith._forecasting.notes import borrowing_note
from gpsmith._forecasting.prospect import PanelProspect
from gpsmith._forecasting.series import ALL, spell
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._report.charts.drawing import PLAIN, Chart, Panel, short
from gpsmith._report.charts.finding_panels import finding_sections
from gpsmith._report.charts.forecast_panels import backtest_chart, forecast_chart
from gpsmith._report.model_page import model_table
from gpsmith._report.page import PageTable, Section, write_page
from gpsmith._report.templating import call
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.cautions import SeriesWarning
from gpsmith._runtime.files import PathLike, check_writable

_PLOTTED, _CHARTED, _LISTED = 6, 12, 10_000  # series, in a figure and in a report
_TABLED = 400  # steps of one forecast
_HISTORY, _LEAST_HISTORY = 8, 120  # horizons, and rows, before a forecast


def _usual_horizon(forecaster: Any) -> int:
    """Return the steps that the rows give covariates for, or else about the root of the rows."""
    fits = list(forecaster._fitted.values())
    given = min(len(fitted.upcoming.times) for fitted in fits)
    return given or round(1.3 * math.sqrt(np.median([len(f.series.observed.times) for f in fits])))


def _axis(stamps: Any) -> np.ndarray:
    return stamps.tz_localize(None).to_numpy() if stamps.dtype.kind == "M" else wall_numbers(stamps)


class _Outlook(NamedTuple):
    """Each series' times and its mean, lower and upper bound; or why there are none."""

    prospect: PanelProspect
    level: float
    bands: dict[Any, tuple[Any, Floats]]
    fault: str

    @classmethod
    def of(cls, prospect: PanelProspect, level: float) -> Self:
        try:
            times, values = prospect.summaries([(1 - level) / 2, (1 + level) / 2])
        except ValueError as error:
            return cls(prospect, level, {}, str(error))
        bands = {name: pair for name, *pair in zip(times, times.values(), values, strict=True)}
        return cls(prospect, level, bands, "")  # type: ignore[arg-type]

    def panel(self, name: Any) -> Panel:
        """Without a forecast, it has the rows alone and says why."""
        roles, shown = self.prospect.roles, max(_HISTORY * self.prospect.horizon, _LEAST_HISTORY)
        past = self.prospect.panel[name].observed.take(slice(-shown, None))
        times, band, caption = past.stamps[:0], None, self.fault or "It has no forecast."
        if name in self.bands:
            times, band = self.bands[name][0], self.bands[name][1].T[[1, 0, 2]]
            caption = f"The mean, with its {100 * self.level:g}% interval."
        chart = forecast_chart(
            _axis(past.stamps), past.y, _axis(times), band, roles.time.name, roles.target
        )
        return Panel("The forecast" if name is None else title(name), caption, chart, is_wide=True)


def figure(forecaster: Any, horizon: int | None, future: Any) -> Figure:
    from matplotlib import pyplot  # picks a backend, which a report has no use for

    horizon = _usual_horizon(forecaster) if horizon is None else horizon
    with warnings.catch_warnings(action="ignore", category=SeriesWarning):
        prospect = forecaster._prospect(horizon, future)
        names = list(prospect.panel)[:_PLOTTED]
        if not prospect.roles.totals:
            prospect = replace(prospect, panel={name: prospect.panel[name] for name in names})
        outlook = _Outlook.of(prospect, 0.95)
    size = (9, 1.5 + 2.5 * len(names))
    drawn, axes = pyplot.subplots(len(names), figsize=size, layout="constrained", squeeze=False)
    for name, ax in zip(names, axes[:, 0], strict=True):
        panel = outlook.panel(name)
        assert panel.chart
        panel.chart(ax)
        if name is not None:
            ax.set_title(short(panel.title), loc="right", **PLAIN)
    return drawn


def write_report(
    forecaster: Any, path: PathLike, horizon: int | None, future: Any, level: float, backtest: bool
) -> None:
    check_writable(path, "report")
    horizon = _usual_horizon(forecaster) if horizon is None else horizon
    roles, fits = forecaster._panel.inputs.roles, forecaster._fitted
    with warnings.catch_warnings(record=True, action="always") as caught:
        outlook = _Outlook.of(forecaster._prospect(horizon, future), level)
    cautions = [str(warning.message) for warning in caught or ()]
    notes = [] if None in fits else cautions
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            results = forecaster._backtests(horizon, future, level) if backtest else {}
        except ValueError as error:
            results, notes = {}, [*notes, str(error)]
    notes = [*forecaster.notes_, *notes, *(str(warning.message) for warning in caught or ())]
    closing = [Section("data", "The data", points=notes)]
    if None in fits:
        rows, panel = fits[None].series.observed, outlook.panel(None)
        panel = panel._replace(caption=" ".join([panel.caption, *cautions]))
        account = forecaster._account
        summary, lines = _headline(outlook, results.get(None)), list[Line]()
        sections = [
            Section("forecast", "", panels=[panel], tables=_values(outlook)),
            Section("patterns", "What the data show", [account.summary], lines=account.lines),
            *_of_backtest(fits[None], results.get(None)),
        ]
        sections += finding_sections(account) if account.time is not None else []
        subtitle = f"{len(rows.y):,} rows, from {spell(rows.stamps[0])} to {spell(rows.stamps[-1])}"
    else:
        (summary, sections), lines = _of_total(outlook), []
        sections += _of_many(forecaster, outlook, results)
        closing += _notes_on_each(forecaster._notes_on_many.by_series)
        n_series = sum(not roles.is_total(name) for name in outlook.prospect.panel)
        subtitle = f"{n_series:,} series, by {listed(roles.keys)}"
    settings = forecaster.get_params()
    if not isinstance(settings["holidays"], str | None):
        settings["holidays"] = Ellipsis
    code = f"{call('Forecaster', settings)}.fit(frame).forecast({horizon})"
    tables = [model_table(fits[None].model)] if None in fits else []
    sections += [*closing, Section("settings", "To repeat this run", tables=tables, code=code)]
    write_page(path, f"A forecast of “{roles.target}”", subtitle, lines, sections, summary)


def _figures(values: Floats) -> list[str]:
    """Write a mean and its bounds with the digits that the interval's width supports."""
    return [rounded(value, float(np.ptp(values)) / 50 or 1e-6 * abs(value)) for value in values]


def _headline(outlook: _Outlook, result: Backtest | None) -> str:
    """Give the forecast's first and last step, and the errors that the backtest met."""
    if None not in outlook.bands:
        return outlook.fault
    times, values = outlook.bands[None]
    first, last = (
        "{} for {when} ({} to {})".format(*_figures(values[i]), when=spell(times[i]))
        for i in (0, -1)
    )
    text = f"The forecast of {outlook.prospect.roles.target} is {first}"
    text += f", and {last}." if len(times) > 1 else "."
    if result is None:
        return text
    return (
        f"{text} In a backtest of {counted(result.split.horizon, 'step')} it was off by "
        f"{number(result.error('median'), 2)} on average, against {number(result.naive_error, 2)} "
        f"for a naive forecast. Its {100 * result.level:g}% intervals held {result.covered:.0%}."
    )


def _values(outlook: _Outlook) -> list[PageTable]:
    if None not in outlook.bands:
        return []
    times, values = (each[:_TABLED] for each in outlook.bands[None])
    rows = [[spell(time), *_figures(row)] for time, row in zip(times, values, strict=True)]
    some = (
        "The forecast" if len(rows) == outlook.prospect.horizon else f"Its first {len(rows)} steps"
    )
    return [PageTable(["Time", "Mean", "Lower", "Upper"], rows, f"{some}, in numbers")]


def _of_backtest(fitted: SeriesModel, result: Backtest | None) -> list[Section]:
    roles, sections = fitted.inputs.roles, []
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


def _of_total(outlook: _Outlook) -> tuple[str, list[Section]]:
    """Return the headline and the chart of all the series' sum, if they have one."""
    prospect, roles = outlook.prospect, outlook.prospect.roles
    name = (ALL,) * len(roles.keys) if roles.keys[1:] else ALL
    if () not in roles.totals and _can_be_summed(outlook):
        roles = roles._replace(totals=((),))
        parts = {n: s for n, s in prospect.panel.items() if not prospect.roles.is_total(n)}
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            series = total_series(parts, roles, table_clock(parts, roles)) | prospect.panel
            roles = roles._replace(totals=((), *prospect.roles.totals))
            outlook = _Outlook.of(replace(prospect, panel=series, roles=roles), outlook.level)
    if not roles.totals or name not in outlook.bands:
        return "", []
    times, values = outlook.bands[name]
    mean, lower, upper = (number(value, 3) for value in values[0])
    headline = f"In all, {mean} is expected for {spell(times[0])} ({lower} to {upper})"
    if len(times) > 1:
        headline += f", and {number(values[:, 0].sum(), 3)} from then to {spell(times[-1])}"
    panel = outlook.panel(name)._replace(title="The total")
    return f"{headline}.", [Section("total", "", panels=[panel])]


def _can_be_summed(outlook: _Outlook) -> bool:
    """Several targets, means and shares do not add up, nor do forecasts of different times."""
    roles, fits = outlook.prospect.roles, outlook.prospect.fits.values()
    is_share = any(fitted.model.lead.warping.high is not None for fitted in fits)
    spans = {(times[0], times[-1]) for times, _ in outlook.bands.values()}
    return len(spans) == 1 and not (roles.wide or roles.aggregate == "mean" or is_share)


def _of_many(forecaster: Any, outlook: _Outlook, results: dict[Any, Backtest]) -> list[Section]:
    """Totals come first, level by level, and within a level the worst backtest."""
    series, roles = outlook.prospect.panel, outlook.prospect.roles
    levels = list(dict.fromkeys(map(roles.level, series)))
    worst = sorted(series, key=lambda name: -results[name].ratio if name in results else math.inf)
    names, rows = sorted(worst, key=lambda name: levels.index(roles.level(name))), []
    for name in names[:_LISTED]:
        ahead, scores = ["", "", ""], ["", "", "", ""] * bool(results)
        if name in outlook.bands:
            values = outlook.bands[name][1]
            mean, lower, upper = (number(value, 3) for value in values[0])
            ahead = [mean, f"{lower} to {upper}", number(values[:, 0].sum(), 3)]
        if result := results.get(name):
            errors = (number(error, 3) for error in (result.error("median"), result.naive_error))
            scores = [f"{result.ratio:.2f}", *errors, f"{result.covered:.0%}"]
        rows.append([title(name), *ahead, *scores, f"{len(series[name].observed.y):,}"])
    header = ["Series", "Next step", f"{100 * outlook.level:g}% interval"]
    header += [f"Sum of {counted(outlook.prospect.horizon, 'step')}"]
    header += ["Error over naive", "Error", "Naive error", "Covered"] * bool(results) + ["Rows"]
    text = summary_of_many([*results.values()]) if results else []
    text += [
        "Totals come first, and within each level the worst."
        if roles.totals
        else "The worst come first."
    ] * bool(results)
    text += [f"Only the first {_LISTED:,} are listed."] * (len(names) > _LISTED)
    panels = []
    for name in [name for name in worst if name in forecaster._fitted][:_CHARTED]:
        panel, loan = outlook.panel(name), outlook.prospect.loans.get(name)
        words = borrowing_note(loan) if loan else forecaster._account_of(name).summary
        panels.append(panel._replace(caption=f"{words} {panel.caption}"))
    summary, lines = of_many(forecaster._fitted, forecaster._account_of)
    heading = "The series with the worst backtests" if results else "The first series"
    return [
        Section(
            "series", "The series", [" ".join(text)] * bool(text), tables=[PageTable(header, rows)]
        ),
        Section("patterns", "What they show", [summary], points=[str(line) for line in lines]),
        Section("forecasts", heading, panels=panels, is_expendable=True),
    ]


def _notes_on_each(by_series: dict[Any, list[str]]) -> list[Section]:
    points = [f"{title(name)}: {' '.join(notes)}" for name, notes in by_series.items()]
    return [Section("notes", "Notes on single series", points=points[:_LISTED])] * bool(points)
