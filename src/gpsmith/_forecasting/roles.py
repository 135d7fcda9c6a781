"""Decide which column of a user's table is the time, the target, the series and so on."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column, Kind, read_column
from gpsmith._data.identifiers import names_rows
from gpsmith._forecasting.frames import LIMITS, limits_in
from gpsmith._forecasting.naming import occasions, other_spellings
from gpsmith._forecasting.series import Roles
from gpsmith._runtime.checks import suggestion
from gpsmith._tables.cells import listed
from gpsmith._tables.columns import TypedColumn
from gpsmith._tables.frames import as_kind, frame_table, is_percentage, typed_frame
from gpsmith._tables.numeric_time import are_years, default_target, is_counter, numeric_time
from gpsmith._tables.times import JOINT, joined_time, part_named
from gpsmith._tables.wide import SERIES, TIME, VALUE, header_times, naming_columns, telling_columns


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
    if has_times or is_lone or index.name is not None or are_years(index):
        unnamed = [TIME] if index.nlevels == 1 else [SERIES, TIME, *range(index.nlevels)]
        names = [str(own or name) for own, name in zip(index.names, unnamed, strict=False)]
        if not set(names) & set(frame.columns):
            return frame.rename_axis(names).reset_index()
    return frame if isinstance(index, pd.RangeIndex) else frame.reset_index(drop=True)


def read_keys(given: Any) -> tuple[str, ...]:
    """Return the columns that a Forecaster's `series` names."""
    if given is None:
        return ()
    return (str(given),) if isinstance(given, str | int) else tuple(map(str, given))


def from_wide(
    frame: pd.DataFrame, keys: tuple[str, ...]
) -> tuple[pd.DataFrame, tuple[str, ...]] | None:
    """If columns are named by times, return the table with a row for each time and series."""
    if (times := header_times(list(frame.columns))) is None:
        return None
    others = frame.drop(columns=frame.columns[times.index])
    if any(_kind(values) == "date" for _, values in typed_frame(others)[0].items()):
        return None
    keys = naming_columns(others, keys)
    names = {key: frame[key].to_numpy() for key in keys} or {SERIES: 1 + np.arange(len(frame))}
    long = {
        **{key: np.tile(labels, len(times)) for key, labels in names.items()},
        TIME: pd.Index(times).repeat(len(frame)),
        VALUE: frame.iloc[:, times.index].to_numpy().ravel(order="F"),
    }
    return pd.DataFrame(long), tuple(names)


def find_roles(
    frame: pd.DataFrame,
    time: str | None,
    target: str | Sequence[str] | None,
    keys: tuple[str, ...],
    covariates: Sequence[str] | None,
    noise: str | None,
    *,
    aggregates: bool = False,
) -> tuple[pd.DataFrame, Roles, list[str]]:
    """Return the table with its dates and numbers read, the roles, and notes on both.

    If the user `aggregates` them, rows that share a time need no key to tell them apart.
    """
    wide = () if target is None or isinstance(target, str | int) else tuple(map(str, target))
    if isinstance(covariates, str):
        covariates = [covariates]
    given = {"time": time, "target": None if wide else target, "noise": noise}
    named = [(role, str(name)) for role, name in given.items() if name is not None]
    for role, names in ("target", wide), ("series", keys), ("covariates", covariates or ()):
        named += [(role, str(name)) for name in names]
    if wide and keys:
        raise ValueError("Each of several targets is a series. Give one target, or no series=.")
    _check_names(frame, named)
    free = [name for name in frame if name not in {name for _, name in named}]

    def claim(role: str, *candidates: str) -> str | None:
        if given[role] is not None:
            return str(given[role])
        if (name := next((name for name in candidates if name in free), None)) is not None:
            free.remove(name)
        return name

    keys, bounds = keys or ("unique_id",) * ("unique_id" in free), None
    free = [name for name in free if name not in keys]
    if {"ds", "y"} <= set(frame) and (limits := [name for name in LIMITS if name in free]):
        bounds, free = limits_in(frame[limits]), [name for name in free if name not in limits]
    is_settled = covariates is not None and time is not None and target is not None
    unread = [name for role, name in named if role in ("time", "covariates")]
    typed, notes = typed_frame(frame[unread + free * (not is_settled)])
    written, frame = frame, frame.assign(**typed)
    parts = free[:-1] if target is None else free
    if time is None and "ds" not in free and (joined := _joined_time(frame, parts)) is not None:
        frame = frame.assign(**{joined.name: joined})
        free = [joined.name, *(name for name in free if name not in joined.name.split(JOINT))]
    kinds = {name: _kind(frame[name]) for name in free}
    dates = [name for name in free if kinds[name] == "date"]
    if time is None and "ds" not in free and len(dates) > 1:
        raise ValueError(
            f"Both {dates[0]!r} and {dates[1]!r} hold dates. Name the time with time= or --time."
        )
    time = claim("time", "ds", *dates)
    if not wide and target is None and "y" not in free and free:
        target = default_target({n: _mostly_numbers(frame[n]) for n in free}, has_time=bool(time))
    target = VALUE if wide else claim("target", "y" if target is None else str(target))
    time = time or claim("time", *_numeric_time(frame, {name: kinds[name] for name in free}))
    if time is None or target is None:
        raise ValueError(
            f"A forecast needs a time and a target, but the columns are {list(frame)[:20]}. "
            "Name the time with time= or --time, and the target with target= or --target."
        )
    clock = _time_column(time, frame[time])
    seen = frame if wide else frame[frame[target].notna()]  # a logger's events have no target
    if not (keys or wide or aggregates) and seen[time].duplicated().any():
        labels = [n for n in free if seen[n].dtype.kind == "O" and 2 * seen[n].count() > len(seen)]
        labels = [n for n in labels if not names_rows(pd.factorize(seen[n])[0])]
        if keys := telling_columns(seen, labels, beside=[time]):
            free = [name for name in free if name not in keys]
            subject = "combination" if keys[1:] else "value"
            notes.append(f"Each {subject} of {listed(list(keys))} is a series of its own.")
    for key in keys:
        if usual := other_spellings(frame[key], occasions(frame, keys, key, frame[time])):
            odd, name = next(iter(usual.items()))
            notes.append(f"Series {odd!r} is read as {name!r}{', and so on' * (len(usual) > 1)}.")
    if covariates is None:
        labels = [name for name in free if kinds[name] == "category"]
        idle = {n for n in free if kinds[n] == "number" and is_counter(as_numbers(seen[n]))}
        idle |= {name for name in labels if _only_names(frame, name, keys)}
        if aggregates:  # such as a log's customers, or the amounts of its single sales
            idle |= {name for name in free if _is_of_single_rows(frame, name, [*keys, time])}
        covariates = [name for name in free if name not in idle]
    if unused := [name for name in free if name not in covariates]:
        notes.append(f"Columns not used: {', '.join(map(repr, unused[:20]))}.")
    if bounds:
        notes.append(f"The target is kept within its {' and '.join(limits)}.")
    in_percent = all(_is_share(written[name]) for name in wide or [target])
    inputs = tuple(read_column(str(c), frame[str(c)]) for c in covariates)
    return (
        frame,
        Roles(clock, target, (SERIES,) if wide else keys, inputs, noise, wide, bounds, in_percent),
        notes,
    )


def _joined_time(frame: pd.DataFrame, names: list[str]) -> pd.Series | None:
    """Join a time that lies in several columns, such as a year and a month."""
    if not any(map(part_named, names)) or frame.empty:
        return None
    table = frame_table(frame[[n for n in names if part_named(n) or frame[n].dtype.kind == "M"]])
    columns = [TypedColumn(table, j) for j in range(len(table.names))]
    joined = joined_time(columns, {column.name: column.infer_kind() for column in columns})
    return joined[1].set_axis(frame.index) if joined else None


def _is_share(values: pd.Series) -> bool:
    if not is_percentage(values):
        return False
    return pd.to_numeric(as_kind(values, "number"), "coerce").dropna().between(0, 100).all()


def _mostly_numbers(values: pd.Series) -> pd.Series | None:
    numbers = pd.to_numeric(values, errors="coerce")
    return numbers if values.dtype.kind != "M" and 2 * numbers.count() > values.count() else None


def _kind(values: pd.Series) -> Kind:
    """Digits count as numbers here, even as text that repeats: years may be written so."""
    return read_column(str(values.name), as_numbers(values)).kind


def as_numbers(values: pd.Series) -> pd.Series:
    if pd.api.types.infer_dtype(values) == "string":
        with suppress(ValueError):
            return pd.to_numeric(values)
    return values


def _only_names(frame: pd.DataFrame, name: str, keys: tuple[str, ...]) -> bool:
    """Say whether a column of labels has one for each row, or only one for each series."""
    codes = pd.Series(pd.factorize(frame[name])[0])
    series = occasions(frame, keys, "", np.zeros(len(frame)))
    return names_rows(codes.to_numpy()) or codes.groupby(series).nunique().max() == 1


def _is_of_single_rows(frame: pd.DataFrame, name: str, cell: list[str]) -> bool:
    """Say whether a column's values differ in most of the rows that repeat a series' time."""
    return bool(2 * frame.duplicated([*cell, name]).sum() < frame.duplicated(cell).sum())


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


def _numeric_time(frame: pd.DataFrame, kinds: dict[str, Kind]) -> list[str]:
    numbers, labels = ([n for n in kinds if kinds[n] == k] for k in ("number", "category"))
    frame = frame.assign(**{name: as_numbers(frame[name]) for name in numbers})
    return list(filter(None, [numeric_time(frame, numbers, labels)])) if numbers else labels[:1]


def _time_column(name: str, values: pd.Series) -> Column:
    column = read_column(name, as_numbers(values))
    if column.kind == "category":
        raise ValueError(
            f"Column {name!r} holds text such as {values.iloc[0]!r:.80}, and a forecast needs "
            "dates or numbers. Convert it or give --date-format, or name another time."
        )
    return column
