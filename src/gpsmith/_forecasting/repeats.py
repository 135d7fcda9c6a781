"""Rows of one series that share a time: add them up, drop copies, or ask what they mean."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import wall_numbers
from gpsmith._forecasting.series import Roles, Series, spell
from gpsmith._runtime.arrays import Floats, Ints

_FEW, _FEW_SHARE = 3, 0.02  # of rows that were pasted twice, here and there
_HOUR = 1 / 24  # days
_NIGHT = 23, 4  # o'clock; every country's clocks go back in between
_WINTER = 300  # days; they do so once a year


def merged(series: Series, roles: Roles) -> Series:
    """Return a row for each time, by `roles.aggregate`.

    Covariates that are numbers get their mean, and labels their last value.
    """
    if len(series.times) == len(series.y):
        return series
    starts, is_known = series.starts[:-1], ~np.isnan(series.y)
    counts = np.add.reduceat(is_known, starts, dtype=np.int64)
    divisor = np.maximum(counts, 1) if roles.aggregate == "mean" else 1
    y = np.where(counts, np.add.reduceat(np.nan_to_num(series.y), starts) / divisor, np.nan)
    noise = None if series.noise is None else np.add.reduceat(series.noise, starts) / divisor**2
    covariates = np.empty((len(starts), len(roles.covariates)))
    for j, column in enumerate(roles.covariates):
        summary = _last if column.kind == "category" else _mean
        covariates[:, j] = summary(series.covariates[:, j], starts)
    return replace(series, stamps=series.times, y=y, covariates=covariates, noise=noise)


def _mean(values: Floats, starts: Ints) -> Floats:
    with np.errstate(invalid="ignore"):
        counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
        return np.add.reduceat(np.nan_to_num(values), starts) / counts


def _last(values: Floats, starts: Ints) -> Floats:
    rows = np.maximum.reduceat(np.where(np.isnan(values), -1, np.arange(len(values))), starts)
    return np.where(rows < 0, np.nan, values[rows])


def without_copies(series: Series, roles: Roles, table: pd.DataFrame) -> Series:
    """Drop rows that were pasted twice. Raise ValueError if times repeat for another reason.

    The hour that comes twice when the clocks go back stays. `table` is searched for a remedy.
    """
    if len(series.observed.times) == len(series.observed.y):
        return series
    known = np.flatnonzero(~np.isnan(series.y))
    rows = series.take(known)
    again = np.flatnonzero(rows.stamps.duplicated())
    again = again[~_as_clocks_go_back(rows, again)]
    if not len(again):
        return series
    values = np.column_stack([rows.y, rows.covariates])
    is_same = np.isclose(values[again], values[again - 1], rtol=0, atol=0, equal_nan=True)
    is_copy = is_same.all(axis=1)
    is_block = (np.diff(again) == 2).all()
    if is_copy.all() and (is_block or len(again) <= max(_FEW, _FEW_SHARE * len(known))):
        return series.take(np.setdiff1d(np.arange(len(series.y)), known[again]))
    time = rows.stamps[again[is_copy.argmin()]]
    subject = "The series" if series.name is None else f"Series {series.name!r}"
    names = " or ".join(map(repr, _telling_columns(table, roles)[:3]))
    raise ValueError(
        f"{subject} has {np.sum(rows.stamps == time):,} rows at {spell(time)}, and "
        f"{len(again):,} in all that repeat a time. "
        + f"If each {names} is a series of its own, add it to series= or --by. " * bool(names)
        + "To add such rows up, give aggregate='sum' or --aggregate sum; to average them, 'mean'."
    )


def _as_clocks_go_back(rows: Series, again: Ints) -> np.ndarray:
    """Flag the repeats, in a series of hours or less, that lie within one hour of a rare night."""
    wall = wall_numbers(rows.stamps)
    is_fine = len(rows.times) > 1 and np.median(np.diff(np.unique(wall))) < 1.01 * _HOUR
    is_back = np.zeros(len(again), dtype=bool)
    if not isinstance(rows.stamps, pd.DatetimeIndex) or not is_fine:
        return is_back
    hours = rows.stamps.hour[again]
    edges = 1 + np.flatnonzero(np.diff(wall[again]) > _WINTER)
    for run in np.split(np.arange(len(again)), edges):
        is_night = ((hours[run] >= _NIGHT[0]) | (hours[run] <= _NIGHT[1])).all()
        gaps = np.diff(wall[again[run]])
        is_back[run] = is_night and (gaps > 0).all() and gaps.sum() < 1.01 * _HOUR
    return is_back


def _telling_columns(table: pd.DataFrame, roles: Roles) -> list[Any]:
    """Return the columns of labels or codes that tell rows at one time apart, the best first."""
    used = [name for name in (*roles.keys, roles.time.name) if name in table]
    free = [name for name in table if name not in (*used, roles.target)]
    labels = [
        name
        for name in free
        if table[name].dtype.kind in "Oiu" and 2 * table[name].nunique() <= len(table)
    ]
    before = table.duplicated(used).sum() if used else 0
    after = {name: table.duplicated([*used, name]).sum() for name in labels}
    order = sorted(labels, key=lambda name: (after[name], table[name].dtype.kind != "O"))
    return [name for name in order if after[name] < before and not after[order[0]] < after[name]]
