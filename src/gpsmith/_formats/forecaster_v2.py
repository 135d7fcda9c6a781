"""Version 2 of a forecaster's file, the one that is written. docs/formats.md describes it."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar
from gpsmith._data.columns import Column, is_zone
from gpsmith._formats.model_v3 import Number, SavedColumn, SavedSelection, Variance

Label = str | bool | int | float
Offset = Annotated[int, msgspec.Meta(ge=-366, le=366)]  # days, within a year


class SeriesFields(msgspec.Struct):
    """What every version holds of a series. It may gain only optional fields."""

    name: Label | list[Label] | None  # a list if there are several keys
    times: list[int | float]  # dates as microseconds, in UTC
    y: list[Number | None]
    covariates: list[list[Number | None]]  # by column
    noise: list[Variance] | None


class SavedSeries(SeriesFields):
    fit: SavedSelection


class ForecasterFields(msgspec.Struct, kw_only=True):
    """Likewise of a forecaster."""

    settings: dict[str, Any]
    time: SavedColumn
    target: str
    series_column: str | list[str] | None
    covariates: list[SavedColumn]
    noise: str | None
    wide: list[str]
    holidays: str | list[tuple[int, str]] | None  # a code, or days since 1970 and their names
    holiday_windows: list[tuple[int, str, Offset, Offset]] = []
    holiday_leads: list[tuple[int, Offset]] = []
    holidays_verbatim: bool = True  # as they are in version 1
    bounds: tuple[Number | None, Number | None] | None = None  # that the table gave
    in_percent: bool = False
    notes: list[str]


class ForecasterV2(ForecasterFields, kw_only=True):
    interrupted: bool
    series: Annotated[list[SavedSeries], msgspec.Meta(min_length=1)]
    waiting: list[SeriesFields] = []  # series that could not be fitted yet
    waiting_places: list[int] = []  # of those among all the series; by default the last
    totals: list[list[str]] = []
    aggregate: Literal["sum", "mean"] | None = None
    absent: Literal["zero", "missing"] | None = None
    freq: str | None = None
    calendar: Calendar | None = None  # that all the series share
    log: list[SeriesFields] = []  # the rows that were gathered into periods
    latest_notes: list[str] = []  # which an update replaces


def restore_times(times: list[int | float], column: Column | SavedColumn) -> pd.Index:
    if column.kind == "category" or not is_zone(column.timezone or "UTC"):
        raise ValueError("Its time is neither a date in a known zone nor a number.")
    if column.kind == "number":
        return pd.Index(times, dtype=np.float64)
    stamps = pd.DatetimeIndex(np.array(times, dtype=np.int64).astype("datetime64[us]"))
    return stamps.tz_localize("UTC").tz_convert(column.timezone) if column.timezone else stamps
