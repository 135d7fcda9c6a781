"""Between a forecaster's objects and the structs of its file."""

import dataclasses
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from gpsmith._data.calendar.numbers import Numbers
from gpsmith._data.columns import Column, is_zone
from gpsmith._forecasting import features
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.series import Roles, Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._formats.forecaster_v2 import ForecasterV2, SavedSeries, SeriesFields, restore_times
from gpsmith._formats.model import plain, save_selection
from gpsmith._formats.model_v3 import SavedColumn
from gpsmith._formats.restoring import restore_selection
from gpsmith._search.result import Selection


def checked_model(series: Series, inputs: Inputs, selection: Selection) -> SeriesModel:
    """Raise ValueError if a model from a file does not suit its series."""
    roles, schema = inputs.roles, selection.model.dataset.schema
    kinds = {column.name: column.kind for column in (roles.time, *roles.covariates)}
    kinds |= {name: roles.covariates[j].kind for name, (j, _) in inputs.delayed.items()}
    if roles.time.kind == "date":
        made = (n for n in features.FEATURES if inputs.holidays or n not in features.OF_HOLIDAYS)
        kinds = {name: features.FEATURES[name] for name in made} | kinds
    columns = {column.name: column.kind for column in schema.inputs}
    if not columns.items() <= kinds.items() or roles.time.name not in columns:
        raise ValueError("A model reads other columns than its series has.")
    grids = (schema.calendar.grid, schema.calendar.local) if schema.calendar else ()
    counts = {isinstance(grid.frequency, Numbers) for grid in grids if grid}
    if counts != {roles.time.kind == "number"}:
        raise ValueError("A calendar does not suit its series.")
    return SeriesModel(series, inputs, selection)


def to_file(
    settings: dict[str, Any],
    inputs: Inputs,
    fits: dict[Any, SeriesModel],
    waiting: dict[Any, Series],
    notes: list[str],
    interrupted: bool,
) -> ForecasterV2:
    roles, holidays = inputs.roles, inputs.holidays or Holidays()
    return ForecasterV2(
        settings={name: plain(value) for name, value in settings.items() if name != "holidays"},
        time=SavedColumn(**dataclasses.asdict(roles.time)),
        target=roles.target,
        series_column=roles.series,
        covariates=[SavedColumn(**dataclasses.asdict(column)) for column in roles.covariates],
        noise=roles.noise,
        wide=list(roles.wide),
        holidays=holidays.code or (list(holidays.listed) if inputs.holidays else None),
        holiday_windows=list(holidays.windows),
        holiday_leads=list(holidays.leads),
        holidays_verbatim=holidays.verbatim,
        bounds=roles.bounds,
        notes=notes,
        interrupted=interrupted,
        series=[SavedSeries(*_rows(f.series), save_selection(f.selection)) for f in fits.values()],
        waiting=[SeriesFields(*_rows(series)) for series in waiting.values()],
    )


def _rows(series: Series) -> tuple[Any, Any, Any, Any, Any]:
    name = plain(series.name)
    stamps = series.stamps
    return (
        name if isinstance(name, str | int | float | None) else str(name),
        (stamps.as_unit("us").asi8 if isinstance(stamps, pd.DatetimeIndex) else stamps).tolist(),
        series.y.tolist(),
        series.covariates.T.tolist(),
        plain(series.noise),
    )


def from_file(body: ForecasterV2) -> tuple[Inputs, dict[Any, SeriesModel], dict[Any, Series]]:
    """Return also the series that wait for rows. Raise ValueError if the parts do not fit."""
    time, *covariates = (Column(**msgspec.structs.asdict(c)) for c in (body.time, *body.covariates))
    if time.kind == "category" or not all(
        is_zone(c.timezone or "UTC") for c in (time, *covariates)
    ):
        raise ValueError("Its time is neither a date in a known zone nor a number.")
    roles = Roles(time, body.target, body.series_column, tuple(covariates), body.noise)
    roles, holidays = roles._replace(wide=tuple(body.wide), bounds=body.bounds), None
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
    fits = {
        s.name: checked_model(_series(s, roles), inputs, restore_selection(s.fit))
        for s in body.series
    }
    if len(fits) < len(body.series) or (None in fits) != (roles.series is None):
        raise ValueError("Its series do not each have a name.")
    if any(len(fitted.series.observed.times) < 2 for fitted in fits.values()):
        raise ValueError("The times of a series are too few.")
    return inputs, fits, {saved.name: _series(saved, roles) for saved in body.waiting}


def _series(saved: SeriesFields, roles: Roles) -> Series:
    n = len(saved.times)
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
    series = Series(saved.name, stamps, np.array(saved.y, dtype=np.float64), covariates, noise)
    if not stamps.is_monotonic_increasing:
        raise ValueError("The times of a series are out of order.")
    return series
