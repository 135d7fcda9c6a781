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
from gpsmith._formats.forecaster_v2 import ForecasterV2, SavedSeries, restore_times
from gpsmith._formats.forecasts import write_forecaster_file
from gpsmith._formats.model import plain, save_selection
from gpsmith._formats.model_v3 import SavedColumn
from gpsmith._formats.restoring import restore_selection
from gpsmith._runtime.files import PathLike
from gpsmith._search.result import Selection


def checked_model(series: Series, inputs: Inputs, selection: Selection) -> SeriesModel:
    """Raise ValueError if a model from a file does not suit its series."""
    roles, schema = inputs.roles, selection.model.dataset.schema
    kinds = {column.name: column.kind for column in (roles.time, *roles.covariates)}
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


def write_forecaster(
    path: PathLike,
    settings: dict[str, Any],
    inputs: Inputs,
    fits: dict[Any, SeriesModel],
    notes: list[str],
    interrupted: bool,
) -> None:
    roles, holidays = inputs.roles, inputs.holidays or Holidays()
    body = ForecasterV2(
        settings={name: plain(value) for name, value in settings.items() if name != "holidays"},
        time=SavedColumn(**dataclasses.asdict(roles.time)),
        target=roles.target,
        series_column=roles.series,
        covariates=[SavedColumn(**dataclasses.asdict(column)) for column in roles.covariates],
        noise=roles.noise,
        wide=list(roles.wide),
        holidays=holidays.code or (list(holidays.listed) if inputs.holidays else None),
        notes=notes,
        interrupted=interrupted,
        series=[_saved_series(fitted) for fitted in fits.values()],
    )
    write_forecaster_file(path, body)


def _saved_series(fitted: SeriesModel) -> SavedSeries:
    series, name = fitted.series, plain(fitted.series.name)
    stamps = series.stamps
    return SavedSeries(
        name if isinstance(name, str | int | float | None) else str(name),
        (stamps.as_unit("us").asi8 if isinstance(stamps, pd.DatetimeIndex) else stamps).tolist(),
        series.y.tolist(),
        series.covariates.T.tolist(),
        plain(series.noise),
        save_selection(fitted.selection),
    )


def from_file(body: ForecasterV2) -> tuple[Inputs, dict[Any, SeriesModel]]:
    """Raise ValueError if the parts do not fit together."""
    time, *covariates = (Column(**msgspec.structs.asdict(c)) for c in (body.time, *body.covariates))
    if time.kind == "category" or not all(
        is_zone(c.timezone or "UTC") for c in (time, *covariates)
    ):
        raise ValueError("Its time is neither a date in a known zone nor a number.")
    roles = Roles(
        time, body.target, body.series_column, tuple(covariates), body.noise, tuple(body.wide)
    )
    holidays = None
    if body.holidays is not None:
        is_code = isinstance(body.holidays, str)
        holidays = Holidays.read(body.holidays) if is_code else Holidays(None, tuple(body.holidays))  # type: ignore[arg-type]
    inputs = Inputs(roles, holidays)
    fits = {
        s.name: checked_model(_series(s, roles), inputs, restore_selection(s.fit))
        for s in body.series
    }
    if len(fits) < len(body.series) or (None in fits) != (roles.series is None):
        raise ValueError("Its series do not each have a name.")
    return inputs, fits


def _series(saved: SavedSeries, roles: Roles) -> Series:
    n = len(saved.times)
    columns: list[Any] = [
        saved.y,
        *saved.covariates,
        *([] if saved.noise is None else [saved.noise]),
    ]
    if {len(values) for values in columns} != {n} or len(saved.covariates) != len(roles.covariates):
        raise ValueError("The columns of a series differ in size.")
    stamps = restore_times(saved.times, roles.time)
    covariates = np.array(saved.covariates, dtype=np.float64).reshape(-1, n).T
    noise = None if saved.noise is None else np.array(saved.noise)
    series = Series(saved.name, stamps, np.array(saved.y, dtype=np.float64), covariates, noise)
    if not stamps.is_monotonic_increasing or len(series.observed.times) < 2:
        raise ValueError("The times of a series are too few or out of order.")
    return series
