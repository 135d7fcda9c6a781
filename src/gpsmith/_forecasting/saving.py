"""Between a forecaster's objects and the structs of its file."""

import dataclasses
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from gpsmith._data.columns import Column, is_zone
from gpsmith._discovery.structural.lessons import Experience
from gpsmith._forecasting import features
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.series import Roles, Series
from gpsmith._formats.forecaster import KIND, VERSION, FitV1, ForecasterV1, SeriesV1
from gpsmith._formats.model import Saved, from_struct, plain, to_struct
from gpsmith._formats.model_v2 import ColumnV2
from gpsmith._runtime.files import PathLike, encode_document, write_atomically


def saved_fit(fitted: Fitted) -> FitV1:
    saved = Saved("Forecaster", {}, fitted.model, True, fitted.seed, fitted.trials, fitted.notes)
    return FitV1(to_struct(saved), fitted.inputs.is_plain, msgspec.to_builtins(fitted.experience))


def restore_fit(saved: FitV1, series: Series, inputs: Inputs) -> Fitted:
    """Raise ValueError if the parts do not fit together."""
    found, roles = from_struct(saved.model), inputs.roles
    kinds = {column.name: column.kind for column in (roles.time, *roles.covariates)}
    if roles.time.kind == "date":
        kinds = {
            name: kind
            for name, kind in features.FEATURES.items()
            if inputs.holidays or name not in features.OF_HOLIDAYS
        } | kinds
    columns = {column.name: column.kind for column in found.model.training.inputs}
    if not columns.items() <= kinds.items() or roles.time.name not in columns:
        raise ValueError("A model reads other columns than its series has.")
    try:
        experience = msgspec.convert(saved.experience, Experience)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    inputs = replace(inputs, is_plain=saved.is_plain)
    return Fitted(series, inputs, found.model, found.seed, found.notes, found.trials, experience)


def write_forecaster(
    path: PathLike,
    settings: dict[str, Any],
    inputs: Inputs,
    fits: dict[Any, Fitted],
    notes: list[str],
) -> None:
    roles, holidays = inputs.roles, inputs.holidays or Holidays()
    body = ForecasterV1(
        settings={name: plain(value) for name, value in settings.items() if name != "holidays"},
        time=ColumnV2(**dataclasses.asdict(roles.time)),
        target=roles.target,
        series_column=roles.series,
        covariates=[ColumnV2(**dataclasses.asdict(column)) for column in roles.covariates],
        noise=roles.noise,
        wide=list(roles.wide),
        holidays=holidays.code or (list(holidays.listed) if inputs.holidays else None),
        notes=notes,
        series=[_saved_series(fitted) for fitted in fits.values()],
    )
    write_atomically(path, encode_document(KIND, VERSION, body))


def _saved_series(fitted: Fitted) -> SeriesV1:
    series, name = fitted.series, plain(fitted.series.name)
    stamps = series.stamps
    return SeriesV1(
        name if isinstance(name, str | int | float | None) else str(name),
        (stamps.as_unit("us").asi8 if isinstance(stamps, pd.DatetimeIndex) else stamps).tolist(),
        series.y.tolist(),
        series.covariates.T.tolist(),
        plain(series.noise),
        saved_fit(fitted),
    )


def from_file(body: ForecasterV1) -> tuple[Inputs, dict[Any, Fitted]]:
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
    fits = {s.name: restore_fit(s.fit, _series(s, roles), inputs) for s in body.series}
    if len(fits) < len(body.series) or (None in fits) != (roles.series is None):
        raise ValueError("Its series do not each have a name.")
    return inputs, fits


def _series(saved: SeriesV1, roles: Roles) -> Series:
    n = len(saved.times)
    columns: list[Any] = [
        saved.y,
        *saved.covariates,
        *([] if saved.noise is None else [saved.noise]),
    ]
    if {len(values) for values in columns} != {n} or len(saved.covariates) != len(roles.covariates):
        raise ValueError("The columns of a series differ in size.")
    stamps = pd.Index(saved.times, dtype=np.float64)
    if roles.time.kind == "date":
        stamps = pd.DatetimeIndex(np.array(saved.times, dtype=np.int64).astype("datetime64[us]"))
        if roles.time.timezone:
            stamps = stamps.tz_localize("UTC").tz_convert(roles.time.timezone)
    covariates = np.array(saved.covariates, dtype=np.float64).reshape(-1, n).T
    noise = None if saved.noise is None else np.array(saved.noise)
    series = Series(saved.name, stamps, np.array(saved.y, dtype=np.float64), covariates, noise)
    if not stamps.is_monotonic_increasing or len(series.observed.times) < 2:
        raise ValueError("The times of a series are too few or out of order.")
    return series
