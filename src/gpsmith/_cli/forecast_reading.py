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


def read_history(
    file: str,
    reading: TrainingReading,
    *,
    target: str | None,
    columns: str | None,
    time: str | None,
    by: str | None,
    future: Path | None,
) -> ReadSeries:
    import pandas as pd

    from gpsmith._tables import keyed, long_table, training_data

    table = reading.table(file)
    if not (target or columns or time) and (long := long_table(table, by)):
        table, by = long
    if "ds" in table.names:
        target = target or ("y" if "y" in table.names else None)
        by = by or ("unique_id" if "unique_id" in table.names else None)
    data = training_data(
        keyed(table, by),
        target=target,
        columns=None if columns is None else [*filter(None, (time, by)), *split_names(columns)],
        categorical=[*split_names(reading.categorical or ""), *filter(None, [by])],
        noise=reading.noise,
        series=True,
    )
    for line in (data.summary, *data.notes):
        note(line)
    by = by and data.input_named(by)
    time = data.input_named(time) if time else _time_column(data, by)
    known = pd.concat([data.X, data.y, data.errors], axis=1)
    frame = pd.concat([known, data.unknown], ignore_index=True) if len(data.unknown) else known
    others = [name for name in data.X if name not in (time, by)]
    ahead = future and read_future(reading.table(str(future)), _kinds(data.X), time, by)
    if columns is None and (unused := _without_future(data, time, by, others, ahead)):
        note(
            f"Left out {', '.join(map(repr, unused))}, for lack of future values. To use them, "
            "give --future, or rows after the last target."
        )
        frame = frame.drop(columns=unused)
    roles = {"time": time, "target": data.y.name, "series": by}
    roles["noise"] = None if data.errors is None else data.errors.name
    return ReadSeries(frame, ahead, {**roles, "covariates": None if columns is None else others})


def _kinds(X: "pd.DataFrame") -> dict[str, Any]:
    kinds = {"M": "date", "O": "category"}
    return {name: kinds.get(X[name].dtype.kind, "number") for name in X}


def _time_column(data: "TrainingData", by: str | None) -> str:
    from gpsmith._tables.numeric_time import numeric_time

    kinds = {name: kind for name, kind in _kinds(data.X).items() if name != by}
    dates, numbers, labels = (
        [name for name in kinds if kinds[name] == kind] for kind in ("date", "number", "category")
    )
    names = dates or numbers or labels
    if "ds" in names:
        return "ds"
    if names is numbers:
        names = list(filter(None, [numeric_time(data.X, numbers, labels)]))
    if len(names) == 1:
        return names[0]
    raise ValueError(
        f"It is not clear which input is the time: {', '.join(map(repr, list(kinds)[:10]))}. "
        "Name it with --time."
    )


def _without_future(
    data: "TrainingData", time: str, by: str | None, names: list[str], ahead: "pd.DataFrame | None"
) -> list[str]:
    """Where times repeat, a column of labels stays, since it may name the series."""
    X, later = data.X, data.unknown
    if X[time].dtype.kind == "O":
        return []
    ends = X.groupby(by, observed=True)[time].max().min() if by else X[time].max()
    later, may_name = later[later[time] > ends], by is None and X[time].duplicated().any()
    return [
        name
        for name in names
        if not (later[name].notna().any() or (ahead is not None and name in ahead))
        and not (may_name and X[name].dtype.kind == "O")
    ]


def read_future(table: "Table", kinds: dict[str, Any], time: str, by: str | None) -> "pd.DataFrame":
    """Read the time, and whichever of the other columns the file has."""
    from gpsmith._tables import has_column, keyed, prediction_inputs

    wanted = {name: kind for name, kind in kinds.items() if name == time or has_column(table, name)}
    frame, notes = prediction_inputs(keyed(table, by), wanted)
    for line in notes:
        note(line)
    return frame


def read_holidays(given: str | None, reading: TrainingReading) -> Any:
    """Return a country's code as it is, or a file's dates and names."""
    from gpsmith._tables import has_column, prediction_inputs

    if given is None or not (Path(given).is_file() or "." in given or "/" in given):
        return given
    table = TrainingReading(date_format=reading.date_format).table(given)
    names = table.names[:2]
    for pair in ["ds", "holiday"], ["date", "name"]:
        names = pair if all(has_column(table, name) for name in pair) else names
    kinds: dict[str, Any] = dict(zip(names, ("date", "category"), strict=False))
    frame = prediction_inputs(table, kinds)[0].set_axis(["date", "name"][: len(names)], axis=1)
    return frame if "name" in frame else frame.assign(name="holiday")


def read_periods(text: str | None) -> Any:
    try:
        if text in (None, "auto", "none"):
            return [] if text == "none" else "auto"
        return [float(word) for word in str(text).split(",")]
    except ValueError:
        raise ValueError(f"--periods is {text!r}. Use lengths as in 7,365.25, or none.") from None
