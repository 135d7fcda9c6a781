"""Decide which column of a user's table is the time, the target, the series and so on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column, read_column
from gpsmith._forecasting.series import Roles
from gpsmith._runtime.checks import suggestion
from gpsmith._tables.numeric_time import numeric_time
from gpsmith._tables.wide import SERIES, TIME, VALUE, header_times, naming_column


def as_table(given: Any, argument: str = "frame") -> pd.DataFrame:
    """Return a frame with text for names, and with an index of times or of names as columns."""
    if hasattr(given, "to_pandas"):  # Polars and Arrow
        given = given.to_pandas()
    is_series = isinstance(given, pd.Series)
    if is_series:
        given = given.to_frame("y" if given.name is None else given.name)
    if not isinstance(given, pd.DataFrame):
        raise TypeError(
            f"{argument} is of type {type(given).__name__}. Give a data frame with one row for "
            "each time, or a pandas Series with the times as its index."
        )
    frame, index = given.set_axis([str(name) for name in given.columns], axis=1), given.index
    if (twice := frame.columns[frame.columns.duplicated()]).size:
        raise ValueError(f"{argument} has two columns named {twice[0]!r}. Rename or remove one.")
    has_times = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.MultiIndex)
    is_lone = frame.shape[1] == 1 and frame.dtypes.iloc[0].kind in "biuf"
    if has_times or is_lone or index.name is not None:
        unnamed = [TIME] if index.nlevels == 1 else [SERIES, TIME, *range(index.nlevels)]
        names = [str(own or name) for own, name in zip(index.names, unnamed, strict=False)]
        if not set(names) & set(frame.columns):
            return frame.rename_axis(names).reset_index()
    return frame if isinstance(index, pd.RangeIndex) else frame.reset_index(drop=True)


def from_wide(frame: pd.DataFrame, series: str | None) -> tuple[pd.DataFrame, str | None] | None:
    """If columns are named by times, return the table with a row for each time and series."""
    if (times := header_times(list(frame.columns))) is None:
        return None
    others = frame.drop(columns=frame.columns[times.index])
    if any(read_column(name, values).kind == "date" for name, values in others.items()):
        return None
    series = naming_column(others, series)
    names = frame[series].to_numpy() if series else np.arange(1, len(frame) + 1)
    long = {
        series or SERIES: np.tile(names, len(times)),
        TIME: pd.Index(times).repeat(len(frame)),
        VALUE: frame.iloc[:, times.index].to_numpy().ravel(order="F"),
    }
    return pd.DataFrame(long), series or SERIES


def find_roles(
    frame: pd.DataFrame,
    time: str | None,
    target: str | Sequence[str] | None,
    series: str | None,
    covariates: Sequence[str] | None,
    noise: str | None,
) -> tuple[Roles, list[str]]:
    """Return the roles, and notes on what was guessed or left out."""
    wide = () if target is None or isinstance(target, str | int) else tuple(map(str, target))
    if isinstance(covariates, str):
        covariates = [covariates]
    given = {"time": time, "target": None if wide else target, "series": series, "noise": noise}
    named = [(role, str(name)) for role, name in given.items() if name is not None]
    named += [("target", name) for name in wide] + [
        ("covariates", str(c)) for c in covariates or ()
    ]
    _check_names(frame, named)
    free = [name for name in frame if name not in {name for _, name in named}]

    def claim(role: str, *candidates: str) -> str | None:
        if given[role] is not None:
            return str(given[role])
        if (name := next((name for name in candidates if name in free), None)) is not None:
            free.remove(name)
        return name

    series, notes = claim("series", "unique_id"), []
    usual = [name for name in ("ds", "y") if name in free]
    columns = {name: read_column(name, frame[name]) for name in free if name != "y"}
    dates = [name for name, column in columns.items() if column.kind == "date"]
    if time is None and "ds" not in usual and len(dates) > 1:
        raise ValueError(f"Both {dates[0]!r} and {dates[1]!r} hold dates. Name one as the time.")
    time = claim("time", "ds", *dates)
    target = VALUE if wide else claim("target", "y", *free[-1:])
    time = time or claim("time", *_numeric_time(frame, [columns[name] for name in free]))
    if time is None or target is None:
        raise ValueError(
            f"A forecast needs a time and a target, but the columns are {list(frame)[:20]}. "
            "Name the time with time= or --time, and the target with target= or --target."
        )
    if series is None and not wide and frame[time].duplicated().any():
        labels = (name for name in free if columns[name].kind == "category")
        series = claim("series", *(n for n in labels if not frame.duplicated([n, time]).any()))
        notes += [f"Each value of {series!r} is a series of its own."] * (series is not None)
    if covariates is not None and free:
        notes.append(f"Columns not used: {', '.join(map(repr, free[:20]))}.")
    inputs = [
        read_column(str(c), frame[str(c)]) for c in (free if covariates is None else covariates)
    ]
    clock = _time_column(time, frame[time])
    return Roles(clock, target, SERIES if wide else series, tuple(inputs), noise, wide), notes


def _check_names(frame: pd.DataFrame, named: list[tuple[str, str]]) -> None:
    roles: dict[str, str] = {}
    for role, name in named:
        if name not in frame:
            raise ValueError(
                f"{role} names the column {name!r}, which the table lacks."
                f"{suggestion(name, frame.columns)} The columns are {list(frame)[:20]}."
            )
        if name in roles:
            raise ValueError(f"{name!r} is named for both {roles[name]} and {role}. Name it once.")
        roles[name] = role


def _numeric_time(frame: pd.DataFrame, columns: list[Column]) -> list[str]:
    numbers, labels = ([c.name for c in columns if c.kind == k] for k in ("number", "category"))
    return list(filter(None, [numeric_time(frame, numbers, labels)])) if numbers else labels[:1]


def _time_column(name: str, values: pd.Series) -> Column:
    column = read_column(name, values)
    if column.kind == "category":
        raise ValueError(
            f"Column {name!r} holds text such as {values.iloc[0]!r:.80}, and a forecast needs "
            "dates or numbers. Convert it or give --date-format, or name another time."
        )
    return column
