"""Between a forecaster's objects and the structs of its file."""

import dataclasses
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar
from gpsmith._data.columns import Column, is_zone
from gpsmith._forecasting.fitted_panel import FittedPanel
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.ledger import Ledger, with_gathering
from gpsmith._forecasting.recipe import checked_model
from gpsmith._forecasting.roles import read_keys
from gpsmith._forecasting.series import Roles, Series
from gpsmith._formats.forecaster_v2 import ForecasterV2, SavedSeries, SeriesFields, restore_times
from gpsmith._formats.model import plain, save_selection
from gpsmith._formats.model_v3 import SavedColumn
from gpsmith._formats.restoring import restore_selection


def to_file(settings: dict[str, Any], fitted: FittedPanel, notes: list[str]) -> ForecasterV2:
    inputs, ledger, fits = fitted.inputs, fitted.ledger, fitted.fits
    roles, holidays = inputs.roles, inputs.holidays or Holidays()
    return ForecasterV2(
        settings={name: plain(value) for name, value in settings.items() if name != "holidays"},
        time=SavedColumn(**dataclasses.asdict(roles.time)),
        target=roles.target,
        series_column=list(roles.keys) if roles.keys[1:] else next(iter(roles.keys), None),
        covariates=[SavedColumn(**dataclasses.asdict(column)) for column in roles.covariates],
        noise=roles.noise,
        wide=list(roles.wide),
        holidays=holidays.code or (list(holidays.listed) if inputs.holidays else None),
        holiday_windows=list(holidays.windows),
        holiday_leads=list(holidays.leads),
        holidays_verbatim=holidays.verbatim,
        bounds=roles.bounds,
        in_percent=roles.in_percent,
        notes=notes,
        interrupted=fitted.interrupted,
        series=[
            SavedSeries(*_rows(f.series, roles), save_selection(f.selection)) for f in fits.values()
        ],
        waiting=[SeriesFields(*_rows(series, roles)) for series in fitted.waiting.values()],
        waiting_places=[i for i, name in enumerate(ledger.panel) if name not in fits],
        totals=plain(roles.totals),
        aggregate=roles.aggregate,  # type: ignore[arg-type]
        absent=roles.absent,  # type: ignore[arg-type]
        freq=roles.freq,
        calendar=next(iter(ledger.panel.values())).calendar,
        log=[SeriesFields(*_rows(series, roles)) for series in ledger.log.values()],
        latest_notes=ledger.notes,
    )


def _rows(series: Series, roles: Roles) -> tuple[Any, Any, Any, Any, Any]:
    name, stamps = series.name, series.stamps
    return (
        [*map(_label, name)] if isinstance(name, tuple) and len(roles.keys) > 1 else _label(name),
        (stamps.as_unit("us").asi8 if isinstance(stamps, pd.DatetimeIndex) else stamps).tolist(),
        series.y.tolist(),
        series.covariates.T.tolist(),
        plain(series.noise),
    )


def _label(value: Any) -> Any:
    value = plain(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def from_file(body: ForecasterV2) -> FittedPanel:
    """Raise ValueError if the parts do not fit."""
    time, *covariates = (Column(**msgspec.structs.asdict(c)) for c in (body.time, *body.covariates))
    if time.kind == "category" or not all(
        is_zone(c.timezone or "UTC") for c in (time, *covariates)
    ):
        raise ValueError("Its time is neither a date in a known zone nor a number.")
    keys, holidays = read_keys(body.series_column), None
    roles = Roles(time, body.target, keys, tuple(covariates), body.noise, tuple(body.wide))
    gathering = {name: getattr(body, name) for name in ("aggregate", "absent", "freq")}
    roles = with_gathering(roles, {"totals": body.totals or None, **gathering})
    roles = roles._replace(bounds=body.bounds, in_percent=body.in_percent)
    if body.holidays is not None:
        given = body.holidays
        holidays = dataclasses.replace(
            (Holidays.read(given) or Holidays())
            if isinstance(given, str)
            else Holidays(None, tuple(given)),
            windows=tuple(body.holiday_windows),
            leads=tuple(body.holiday_leads),
            verbatim=body.holidays_verbatim,
        )
    inputs = Inputs(roles, holidays)
    fitted, waiting, log = (
        [_series(saved, roles, calendar) for saved in group]
        for group, calendar in (
            (body.series, body.calendar),
            (body.waiting, body.calendar),
            (body.log, None),
        )
    )
    fits = {
        series.name: checked_model(series, inputs, restore_selection(saved.fit))
        for series, saved in zip(fitted, body.series, strict=True)
    }
    if any(len(series.observed.times) < 2 for series in fitted):
        raise ValueError("The times of a series are too few.")
    places = iter(body.waiting_places)
    for series in waiting:
        fitted.insert(next(places, len(fitted)), series)
    if len(panel := {series.name: series for series in fitted}) < len(fitted):
        raise ValueError("Its series do not each have a name.")
    ledger = Ledger(panel, {series.name: series for series in log}, body.latest_notes)
    return FittedPanel(inputs, ledger, fits, body.interrupted)


def _series(saved: SeriesFields, roles: Roles, calendar: Calendar | None) -> Series:
    n, name = len(saved.times), tuple(saved.name) if isinstance(saved.name, list) else saved.name
    if (len(name) if isinstance(name, tuple) else int(name is not None)) != len(roles.keys):
        raise ValueError("Its series do not each have a name.")
    columns: list[Any] = [
        saved.y,
        *saved.covariates,
        *([] if saved.noise is None else [saved.noise]),
    ]
    if {len(values) for values in columns} != {n} or len(saved.covariates) != len(roles.covariates):
        raise ValueError("The columns of a series differ in size.")
    stamps = restore_times(saved.times, roles.time)
    covariates = np.array(saved.covariates, dtype=np.float64).reshape(len(roles.covariates), n).T
    noise = None if saved.noise is None else np.array(saved.noise)
    series = Series(name, stamps, np.array(saved.y, dtype=np.float64), covariates, noise, calendar)
    if not stamps.is_monotonic_increasing:
        raise ValueError("The times of a series are out of order.")
    return series
