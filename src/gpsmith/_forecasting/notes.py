"""Say how a series' times were read, and which of its rows were left out or filled in."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._explain.words import counted, number, percent
from gpsmith._forecasting.fitted_panel import FittedPanel
from gpsmith._forecasting.inputs import MAX_HISTORY
from gpsmith._forecasting.naming import title
from gpsmith._forecasting.series import spell
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._forecasting.siblings import Loan
from gpsmith._model.notes import bounds_hint, model_notes
from gpsmith._search.strategies.parts.catalogue import BY_HOUR, EPISODE, TURN

_NAMED, _EXAMPLES = 5, 3  # outliers, and series
_LATEST = 336  # rows: two weeks of hours, or a day of five minutes
_TOLD = 1 / 3  # a turn's weight, from which it bends the forecast enough to be named
_CHANCE = 0.01  # that any ordinary row of a series is called an outlier


class ManyNotes(NamedTuple):
    summary: list[str]
    by_series: dict[Any, list[str]]


def notes_on(fitted: SeriesModel) -> list[str]:
    return [note for notes in _by_topic(fitted).values() for note in notes]


def _by_topic(fitted: SeriesModel) -> dict[str, list[str]]:
    """A topic completes "Series …". One in brackets is too common to count among many."""
    series, dataset = fitted.series.observed, fitted.model.dataset
    notes = defaultdict(list, {"(times)": [fitted.clock.grid.describe()]})
    if len(series.times) < len(series.y):
        notes["with rows that share a time"].append(
            "Some rows share a time. The forecast is of one new row at each time."
        )
    if fitted.clock.calendar.local is None:
        return notes | {"with other notes": [*model_notes(fitted.model), *fitted.selection.notes]}
    if len(series.y) > MAX_HISTORY:
        notes["whose oldest rows are not used"].append(
            f"The model is given the latest {MAX_HISTORY:,} of {len(series.y):,} rows."
        )
    if n := min(len(series.y), MAX_HISTORY) - len(dataset.y):
        notes["with rows off the calendar"].append(
            f"Rows left out because they repeat a time or are off the calendar: {n:,}."
        )
    notes["with notes on holidays"] = _holiday_notes(fitted)
    notes["with far rows"] = _outlier_notes(fitted)
    notes["with an episode or a shock"] = _episode_notes(fitted)
    notes["(slopes)"] = _slope_notes(fitted)
    notes["(windows)"] = _window_notes(fitted)
    own = {column.name for column in fitted.inputs.roles.covariates}
    for column, x in zip(dataset.columns, dataset.X.T, strict=True):
        if column.name in own and column.ignored:
            notes["with a constant covariate"].append(
                f"Ignored column {column.name!r}, which is constant in training."
            )
        elif n := int(np.isnan(x).sum()):
            notes["with covariates filled in"].append(
                f"Filled in {n:,} missing values of {column.name!r} from similar rows."
            )
    if np.ptp(series.y) == 0:
        notes["that are constant"].append(
            f"The target is constant, so every forecast is {series.y[0]:g}."
        )
    return notes | {"with other notes": bounds_hint(fitted.model.lead) + fitted.selection.notes}


def notes_on_many(panel: FittedPanel) -> ManyNotes:
    """Count the series that have each kind of note, and name a few."""
    roles, fits = panel.inputs.roles, panel.fits
    holders, by_series = defaultdict(list), defaultdict[Any, list[str]](list)
    for name in panel.ledger.panel:
        topics = _by_topic(fits[name].fresh()) if name in fits else {}
        if name in panel.loans:
            topics["that are new, and borrow from others"] = [borrowing_note(panel.loans[name])]
        elif name not in fits and not roles.is_total(name):
            topics["without a forecast"] = ["It has no forecast."]
        for topic, notes in topics.items():
            if notes and not topic.startswith("("):
                holders[topic].append(title(name))
                by_series[name] += notes
    n_totals = sum(map(roles.is_total, panel.ledger.panel))
    n_parts = sum(not roles.is_total(name) for name in fits.keys() | panel.loans.keys())
    totals = f" and {counted(n_totals, 'total')}, whose forecasts add up" * bool(n_totals)
    counts = Counter(each.model.lead.likelihood.name for each in fits.values())
    likelihoods = ", ".join(f"{name} ({n:,})" for name, n in counts.most_common())
    summary = [f"Fitted {n_parts:,} series{totals}.", f"Likelihoods: {likelihoods}."]
    for topic, names in holders.items():
        examples = ", ".join(map(repr, names[:_EXAMPLES])) + ", …" * (len(names) > _EXAMPLES)
        summary.append(f"Series {topic}: {len(names):,} ({examples}).")
    if holders:
        summary.append("The report has each series' notes, as has forecaster[name].notes_.")
    return ManyNotes(summary, dict(by_series))


def borrowing_note(loan: Loan) -> str:
    return (
        f"It is new, so {percent(loan.share) + ' of ' if loan.share < 1 else ''}its forecast among "
        f"the others follows the cycles and effects of {len(loan.lenders):,} of them, most of all "
        f"{title(loan.lenders[int(loan.weights.argmax())])!r}."
    )


def _holiday_notes(fitted: SeriesModel) -> list[str]:
    holidays, days, notes = fitted.inputs.holidays, round(fitted.clock.days_in_step or 1), []
    if holidays and (lead := dict(holidays.leads).get(days)):
        notes.append(
            f"The holidays show that a row's {days} days begin {counted(lead, 'day')} before "
            "its date."
        )
    if years := fitted.inputs.unknown_years(fitted.clock.times):
        notes.append(
            f"The holidays of {counted(len(years), 'year')}, from {years[0]}, are not known, and "
            "count as ordinary days."
        )
    return notes


def _outlier_notes(fitted: SeriesModel) -> list[str]:
    """Call rows outliers only if chance would not give them."""
    dataset, series = fitted.model.dataset, fitted.series.observed
    rows = np.array(dataset.outliers, dtype=np.int64)
    if not len(rows):
        return []
    X, y = dataset.schema.standardise(dataset.X[rows]), dataset.y[rows]
    below = fitted.model.summarise(X, lambda each, kept: each.cdf(y[kept]))
    far = rows[2 * np.minimum(below, 1 - below) < _CHANCE / len(dataset.y)]
    times = series.stamps[np.isin(fitted.clock.place(series.stamps), dataset.X[far, 0])]
    notes = []
    if len(times):
        more = f" and {len(times) - _NAMED:,} earlier" * (len(times) > _NAMED)
        notes.append(f"Left out as outliers: {', '.join(map(spell, times[-_NAMED:]))}{more}.")
    if n := len(rows) - len(far):
        notes.append(
            f"Kept {counted(n, 'far row')} from bending the curve. Such values still count in the "
            "noise, at the rate at which they came."
        )
    return notes


def _episode_notes(fitted: SeriesModel) -> list[str]:
    """Name the episodes that were set aside, one that may still pass, and a turn."""
    model, series, notes = fitted.model, fitted.series.observed, []
    dataset, places = model.dataset, fitted.clock.place(series.stamps)
    for run, rows in fitted.episodes:
        usual = model.mean(dataset.schema.standardise(dataset.X[run]))
        i = int(np.abs(rows.y - usual).argmax())
        notes.append(
            f"Set aside an episode from {spell(rows.stamps[0])} to {spell(rows.stamps[-1])}, which "
            f"is not expected again. At its height {dataset.target_name} was "
            f"{number(rows.y[i], 3)}, where {number(usual[i], 3)} was usual."
        )
    turning = sum(weight for gp, weight in model.gps if TURN in gp.names)
    passing = [(gp, weight) for gp, weight in model.gps if EPISODE in gp.names]
    if turning >= _TOLD:
        notes.append(
            f"{dataset.target_name} has turned from its earlier course. The forecast gives "
            f"{percent(turning)} to a turn that may go on or level off"
            + "".join(f", and {percent(weight)} to its passing" for _, weight in passing)
            + "."
        )
        return notes
    for gp, weight in passing:
        onset = gp.cov.slots[gp.names.index(EPISODE)][-1]["place"][0]
        row = np.searchsorted(places, dataset.inputs[0].restore(gp.kernel_theta[onset]))
        notes.append(
            f"A shock began about {spell(series.stamps[min(row, len(places) - 1)])}. The "
            f"forecast gives {percent(weight)} to its passing, and the rest to its lasting."
        )
    return notes


def _slope_notes(fitted: SeriesModel) -> list[str]:
    """Say when in the day a covariate's slope is greatest and least, over the latest rows."""
    model, notes = fitted.model, []
    rows = fitted.series.observed.take(slice(-_LATEST, None))
    for j, column in enumerate(model.dataset.inputs):
        if column.name + BY_HOUR in model.lead.names and column.name in fitted.covariates.values():
            X = model.dataset.filled(fitted.at(rows))
            half = (np.arange(X.shape[1]) == j) / 2
            slopes = pd.Series((model.mean(X + half) - model.mean(X - half)) / column.scale)
            slopes = slopes.groupby(rows.stamps.strftime("%H:%M")).mean()
            notes.append(
                f"The slope in {column.name!r} follows the time of day, from "
                f"{number(slopes.min(), 2)} at {slopes.idxmin()} to {number(slopes.max(), 2)} at "
                f"{slopes.idxmax()}."
            )
    return notes


def _window_notes(fitted: SeriesModel) -> list[str]:
    notes = []
    for entry in fitted.model.by_lead:
        leads = np.rint([1, entry.leads[-1]]).astype(np.int64)
        first, last = map(percent, entry.weight(leads))
        notes.append(
            f"The forecast mixes in {entry.member.describe()}. It has {first} of the weight 1 step "
            f"ahead, {last} at {leads[1]:,} steps, and none after {entry.member.reach:,}."
        )
    return notes
