"""Points and results in the rows of a data frame, of pandas or of another library."""

import math
from typing import Any

from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.spaces.variables import Choices
from gpsmith._optimizer.aims import DEFAULT_OBJECTIVES
from gpsmith._optimizer.recording import Row, own_column
from gpsmith._optimizer.study import Study
from gpsmith._runtime.checks import suggestion


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns")


def read_points(frame: Any, space: Space) -> list[dict[str, Any]]:
    """Return each row's params. Other columns are passed over."""
    columns = _columns(frame)
    _check_columns(columns, [name for name in space.names if name not in space.conditions])
    return [_params(columns, row, space, where) for row, where in enumerate(_places(frame))]


def read_results(frame: Any, values: Any, study: Study) -> list[Row]:
    """Return the rows that have a result: in `values` if that is given, or else in the frame."""
    columns, space, names = _columns(frame), study.space, study.aims.names
    _check_columns(columns, [name for name in space.names if name not in space.conditions])
    ids, states = (columns.pop(own_column(n, study), [None] * len(frame)) for n in ("id", "status"))
    if values is None:
        rest = [name for name in columns if name not in (*space.names, "feasible")]
        if names == list(DEFAULT_OBJECTIVES) and len(rest) == 1:
            columns[names[0]] = columns[rest[0]]
        _check_columns(columns, names)
        values = [{name: columns[name][row] for name in names} for row in range(len(frame))]
    else:  # then NaN is a failure, as it is for one result
        states = ["failed"] * len(frame)
        if is_frame(values):
            given = _columns(values)
            values = [
                {name: cells[row] for name, cells in given.items()} for row in range(len(values))
            ]
        if (
            isinstance(values, dict | str)
            or not hasattr(values, "__len__")
            or len(values) != len(frame)
        ):
            raise ValueError(f"value must hold a result for each of the {len(frame):,} rows.")
    rows = []
    for row, (where, value) in enumerate(zip(_places(frame), values, strict=True)):
        try:
            checked = study.aims.check(value)
        except ValueError as error:
            raise ValueError(f"In {where}, {error}") from None
        outcomes = {
            name: math.nan if number is None else number
            for name, number in checked.items()
            if states[row] == "failed" or value.get(name) is not None
        }
        if outcomes:
            label = "" if ids[row] is None else str(ids[row]).removesuffix(".0")
            rows.append(Row(_params(columns, row, space, where), outcomes, label, where))
    return rows


def _columns(frame: Any) -> dict[Any, list[Any]]:
    """Return the cells by column, with None in an empty one."""
    import pandas as pd

    if len(set(frame.columns)) < len(frame.columns):
        raise ValueError(
            f"The frame has the columns {list(frame.columns)}. Give each its own name."
        )
    return {
        name: [None if pd.isna(cell) is True else cell for cell in frame[name].to_list()]
        for name in frame.columns
    }


def _check_columns(columns: dict[Any, list[Any]], wanted: list[str]) -> None:
    for name in wanted:
        if name not in columns:
            hint = suggestion(name, [str(other) for other in columns if other not in wanted])
            raise ValueError(
                f"The frame has no column {name!r}. It has {list(columns)[:20]}.{hint}"
            )


def _places(frame: Any) -> list[str]:
    return [f"row {label!r}" for label in getattr(frame, "index", range(len(frame)))]


def _params(columns: dict[Any, list[Any]], row: int, space: Space, where: str) -> dict[str, Any]:
    cells = {
        name: columns[name][row]
        for name, variable in zip(space.names, space.variables, strict=True)
        if name in columns
        and (
            columns[name][row] is not None
            or (isinstance(variable, Choices) and variable.holds(None))
        )
    }
    try:
        return space.check(cells, strict=False)
    except ValueError as error:
        raise ValueError(f"In {where}, {error}") from None
