"""Read the files of the command forecast: the series, their future and the holidays."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpsmith._cli.printing import note
from gpsmith._cli.reading import TrainingReading, split_names

if TYPE_CHECKING:
    import pandas as pd

    from gpsmith._tables import Table, TrainingData


class ReadSeries(NamedTuple):
    frame: "pd.DataFrame"
    future: "pd.DataFrame | None"
    roles: dict[str, Any]  # the Forecaster's arguments that name columns
    past_only: list[str]  # the covariates that have no future


def read_history(
    file: str,
    reading: TrainingReading,
    *,
    target: str | None,
    columns: str | None,
    time: str | None,
    by: list[str],
    future: Path | None,
    aggregates: bool,
) -> ReadSeries:
    import pandas as pd

    from gpsmith._forecasting.roles import find_roles
    from gpsmith._tables import keyed, long_table, training_data

    table = reading.table(file, series=True)
    if not (target or columns or time) and (long := long_table(table, by)):
        table, by = long
    target = target or ("y" if {"ds", "y"} <= set(table.names) else None)
    by = by or ["unique_id"] * ("unique_id" in table.names)
    data = training_data(
        keyed(table, by),
        target=target,
        columns=None if columns is None else [*filter(None, [time]), *by, *split_names(columns)],
        categorical=[*split_names(reading.categorical or ""), *by],
        noise=reading.noise,
        series=True,
    )
    for line in (data.summary, *data.notes):
        note(line)
    by = [data.input_named(key) for key in by]
    known = pd.concat([data.X, data.y, data.errors], axis=1)
    frame = pd.concat([known, data.unknown], ignore_index=True) if len(data.unknown) else known
    frame = frame.assign(
        **{name: frame[name].astype("category") for name in data.X.select_dtypes("category")}
    )
    frame.attrs = data.y.attrs  # which say whether it was written in percent
    noise = None if data.errors is None else str(data.errors.name)
    named: dict[str, Any] = {"target": data.y.name, "noise": noise}
    time = time and data.input_named(time)
    roles = find_roles(frame, time, data.y.name, tuple(by), None, noise, aggregates=aggregates)[1]
    named["series"] = (by if by[1:] else by[0]) if by else None
    time, by = roles.time.name, list(roles.keys)
    kinds = {time: roles.time.kind, **dict.fromkeys(by, "category")}
    others = [name for name in data.X if name not in kinds]
    kinds |= {name: _kind(data.X[name]) for name in others}
    kinds |= {column.name: column.kind for column in roles.covariates}
    ahead = future and read_future(reading, future, kinds, named | {"time": time, "series": by})
    covariates = [column.name for column in roles.covariates]
    past_only = _without_future(data, time, by, covariates, ahead) if columns is None else []
    if past_only:
        note(
            f"Used only the past of {', '.join(map(repr, past_only))}, for lack of future values. "
            "If you know them, give --future, or rows after the last target."
        )
    named |= {"time": time, "covariates": None if columns is None else others}
    return ReadSeries(frame, ahead, named, past_only)


def _kind(values: "pd.Series") -> str:
    return {"M": "date", "O": "category"}.get(values.dtype.kind, "number")


def _without_future(
    data: "TrainingData", time: str, by: list[str], names: list[str], ahead: "pd.DataFrame | None"
) -> list[str]:
    from gpsmith._forecasting.roles import as_numbers

    X, later = data.X, data.unknown
    X, later = (rows.assign(**{time: as_numbers(rows[time])}) for rows in (X, later))
    ends = X.groupby(by, observed=True)[time].max().min() if by else X[time].max()
    later = later[later[time] > ends]
    return [
        name
        for name in names
        if not (later[name].notna().any() or (ahead is not None and name in ahead))
    ]


def read_future(
    reading: TrainingReading, file: Path, kinds: dict[str, Any], roles: dict[str, Any]
) -> "pd.DataFrame":
    """Read the time, and whichever of a forecaster's other columns the file has."""
    return read_columns(reading.table(str(file), series=True), kinds, roles, [roles["time"]])


def read_columns(
    table: "Table", kinds: dict[str, Any], roles: dict[str, Any], needed: list[str]
) -> "pd.DataFrame":
    """`kinds` and `roles` are as a Forecaster's `columns_` and `roles_`."""
    from gpsmith._tables import has_column, keyed, prediction_inputs

    kinds = kinds | dict.fromkeys(filter(None, [*targets_of(roles), roles["noise"]]), "number")
    wanted = {n: kind for n, kind in kinds.items() if n in needed or has_column(table, n)}
    frame, notes = prediction_inputs(keyed(table, roles["series"]), wanted)
    for line in notes:
        note(line)
    return frame


def targets_of(roles: dict[str, Any]) -> list[str]:
    return roles["target"] if isinstance(roles["target"], list) else [roles["target"]]


def read_keys(flags: list[str] | None) -> list[str]:
    """Read a flag that may repeat, and may list several columns."""
    return [name for flag in flags or () for name in split_names(flag)]


def read_holidays(given: str | None, reading: TrainingReading) -> Any:
    """Return a country's code as it is, or a file's dates and names."""
    from gpsmith._forecasting.holidays import WINDOWS
    from gpsmith._tables import has_column, prediction_inputs

    if given is None or not (Path(given).is_file() or "." in given or "/" in given):
        return given
    table = TrainingReading(date_format=reading.date_format).table(given)
    names = [name for name in table.names if name not in WINDOWS][:2]
    for pair in ["ds", "holiday"], ["date", "name"]:
        names = pair if all(has_column(table, name) for name in pair) else names
    kinds: dict[str, Any] = dict(zip(names, ("date", "category"), strict=False))
    kinds |= {name: "number" for name in WINDOWS if has_column(table, name)}
    frame = prediction_inputs(table, kinds)[0]
    frame = frame.rename(columns=dict(zip(names, ("date", "name"), strict=False)))
    return frame if "name" in frame else frame.assign(name="holiday")


def read_periods(text: str | None) -> Any:
    try:
        if text in (None, "auto", "none"):
            return [] if text == "none" else "auto"
        return [float(word) for word in str(text).split(",")]
    except ValueError:
        raise ValueError(f"--periods is {text!r}. Use lengths as in 7,365.25, or none.") from None
