"""From a user's table to its series."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column, converted
from gpsmith._data.dataset import Dataset
from gpsmith._estimators.arguments import as_target
from gpsmith._forecasting.naming import name_rows
from gpsmith._forecasting.series import Roles, Series
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion
from gpsmith._tables.frames import as_kind, frame_table
from gpsmith._tables.prediction import from_parts
from gpsmith._tables.times import JOINT

LIMITS = "floor", "cap"  # Prophet's columns


def read_series(
    frame: pd.DataFrame, roles: Roles, *, is_future: bool = False, known: Collection[Any] = ()
) -> dict[Any, Series]:
    """Return the series in the order of their first rows. A lone one has the name None.

    A table of the future needs only the time. A key that it lacks is None in the names.
    A series that is `known` keeps that name, however the table spells it.
    """
    if roles.wide and not is_future and roles.target not in frame:
        _require(frame, list(roles.wide))
        kept = [name for name in frame if name not in roles.wide]
        frame = frame.melt(kept, list(roles.wide), roles.keys[0], roles.target)
    frame = _with_joined_time(frame, roles.time.name)
    wanted = [] if is_future else [roles.target, *roles.keys, roles.noise]
    _require(frame, [roles.time.name, *filter(None, wanted)])
    n, stamps = len(frame), read_times(roles.time, frame[roles.time.name])
    y = np.full(n, np.nan) if is_future else _target(frame[roles.target])
    if roles.bounds and any(
        a not in (None, b) for a, b in zip(limits_in(frame), roles.bounds, strict=True)
    ):
        raise ValueError(
            f"The table's floor and cap are not the forecaster's, {roles.bounds}. They cannot "
            "vary, so correct them, or fit again."
        )
    encoded = encode_covariates(frame, roles)
    noise = None if roles.noise is None or is_future else _variances(frame[roles.noise], y)
    codes, names = name_rows(frame, roles.keys, stamps, known)
    rows = np.flatnonzero(stamps.notna())
    rows = rows[stamps[rows].argsort(kind="stable")]
    rows = rows[codes[rows].argsort(kind="stable")]
    whole = Series(None, stamps, y, encoded, noise).take(rows)
    edges = np.searchsorted(codes[rows], np.arange(len(names) + 1)).tolist()
    parts = (whole.take(slice(*edges[i : i + 2])) for i in range(len(names)))
    return {
        name: Series(name, part.stamps, part.y, part.covariates, part.noise)
        for name, part in zip(names, parts, strict=True)
    }


def _with_joined_time(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Join a time again that the fit joined from several columns."""
    parts = name.split(JOINT)
    if name in frame or frame.empty or not set(parts) <= set(frame):
        return frame
    times = from_parts(frame_table(frame[parts]), name)
    return frame if times is None else frame.assign(**{name: times.array})


def limits_in(frame: pd.DataFrame) -> tuple[float | None, float | None]:
    """Return the values of Prophet's columns `floor` and `cap`."""
    limits = []
    for name in LIMITS:
        values = np.unique(_target(frame[name].dropna())) if name in frame else np.empty(0)
        if len(values) > 1:
            raise ValueError(
                f"Column {name!r} runs from {values[0]:g} to {values[-1]:g}, but a limit cannot "
                "vary. Give it one value, forecast the target's share of it, or remove it."
            )
        limits.append(float(values[0]) if len(values) else None)
    return limits[0], limits[1]


def _target(values: pd.Series) -> Floats:
    return as_target(as_kind(values, "number"), len(values)).to_numpy()


def encode_covariates(frame: pd.DataFrame, roles: Roles) -> Floats:
    encoded = np.full((len(frame), len(roles.covariates)), np.nan)
    for j, column in enumerate(roles.covariates):
        if (values := frame.get(column.name)) is not None:
            values = as_kind(values, column.kind)
            encoded[:, j] = np.where(values.isna(), np.nan, column.encode(values))
    return encoded


def read_times(column: Column, values: pd.Series) -> pd.Index:
    """Return dates in the column's zone, or numbers. Dates without a zone are taken to be in it."""
    values = as_kind(values, column.kind)
    numbers = column.encode(values)  # refuses another kind
    if column.kind == "number":
        return pd.Index(numbers)
    times = pd.DatetimeIndex(pd.to_datetime(converted(values))).as_unit("us").rename(None)
    if times.tz is not None:
        return times.tz_convert(column.timezone)
    return times.tz_localize(column.timezone, np.ones(len(times), dtype=bool), "shift_forward")


def with_levels(roles: Roles, frame: pd.DataFrame) -> Roles:
    columns = (c.with_levels_of(frame[c.name]) if c.name in frame else c for c in roles.covariates)
    return roles._replace(covariates=tuple(columns))


def learnt_by(dataset: Dataset) -> tuple[Roles, Series]:
    """Return the rows that a regressor was given, outliers included."""
    inputs = dataset.inputs
    dates = [column for column in inputs if column.kind == "date"]
    if len(inputs) > 1 and len(dates) != 1:
        raise ValueError(
            "A model can be continued if it has one input or one date, the time, but this has "
            f"{', '.join(repr(c.name) for c in inputs[:10])}. Forecast from the data file instead."
        )
    time = (dates or inputs)[0]
    if time.kind == "category":
        raise ValueError(f"Column {time.name!r} holds labels. A forecast needs dates or numbers.")
    values = dict(zip(dataset.columns, dataset.X.T, strict=True))
    frame = pd.DataFrame({column.name: column.decode(values[column]) for column in inputs})
    if time.kind == "date" and time.timezone is None:
        frame[time.name] = frame[time.name].dt.tz_localize(None)
    frame[" target"], frame[" noise"] = (
        dataset.y,
        np.sqrt(dataset.noise if dataset.noise is not None else 0),
    )
    others = tuple(column for column in inputs if column is not time)
    roles = Roles(time, " target", (), others, None if dataset.noise is None else " noise")
    noise = roles.noise and "standard error"
    return roles._replace(target=dataset.target_name, noise=noise), read_series(frame, roles)[None]


def _require(frame: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if name not in frame:
            raise ValueError(
                f"The table lacks the column {name!r}.{suggestion(name, frame.columns)} It has "
                f"{list(frame)[:20]}."
            )


def _variances(errors: pd.Series, y: Floats) -> Floats:
    sizes = np.where(np.isnan(y), 0.0, pd.to_numeric(errors, errors="coerce").astype(float))
    if (bad := ~(np.isfinite(sizes) & (sizes >= 0))).any():
        raise ValueError(
            f"noise names {errors.name!r}, which holds {errors[bad].iloc[0]!s:.40}. Give each row "
            "a standard error of 0 or more."
        )
    return sizes**2
