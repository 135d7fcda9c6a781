"""Tell which column of numbers is the target, the time or a mere count of the rows."""

from collections.abc import Mapping

import pandas as pd

from gpsmith._data.time_role import is_even
from gpsmith._tables.cells import listed

_MOSTLY = 0.75  # of a counter's steps are 1
_YEARS = 1700, 2100  # of records; an index that lies within them is no count of rows


def default_target(columns: Mapping[str, pd.Series | None], *, has_time: bool) -> str:
    """Return the last column or, if that holds no amounts, the only one that does.

    A column without numbers is None. Without a time, the first with numbers is kept for that.
    """
    numbers = {name: values for name, values in columns.items() if values is not None}
    amounts = [name for name in list(numbers)[not has_time :] if not is_counter(numbers[name])]
    *_, last = columns
    if last not in numbers and len(amounts) > 1:
        raise ValueError(
            f"The last column, {last!r}, holds no numbers, but several others do: "
            f"{listed(amounts)}. Name the one to forecast with target= or --target."
        )
    return amounts[0] if len(amounts) == 1 else last


def is_counter(values: pd.Series) -> bool:
    """Say whether the numbers go up by one from row to row. A logger repeats or skips some."""
    steps = values.astype(float).diff().iloc[1:]
    return len(steps) > 2 and (steps >= 0).all() and (steps == 1).mean() > _MOSTLY


def are_years(values: pd.Index | pd.Series) -> bool:
    if values.dtype.kind not in "iuf" or not len(values):
        return False
    return bool(_YEARS[0] <= values.min() and values.max() <= _YEARS[1] and not (values % 1).any())


def numeric_time(frame: pd.DataFrame, numbers: list[str], labels: list[str]) -> str | None:
    """Of several numbers, it is the first if that never falls.

    A lone one is the time unless labels stand beside it. Then it may as well be an amount, and must
    be in order, if only under each label, or be evenly spaced.
    """
    rows = frame.dropna(subset=numbers[0])
    x, labels = rows[numbers[0]], [name for name in labels if rows[name].nunique() > 1]
    if len(numbers) > 1:
        return numbers[0] if x.is_monotonic_increasing else None
    groupings = [[x], *([run for _, run in x.groupby(rows[n], observed=True)] for n in labels)]
    is_ordered = any(map(_in_order, groupings))
    return numbers[0] if not labels or is_ordered or is_even(pd.to_numeric(x)) else None


def _in_order(runs: list[pd.Series]) -> bool:
    """Runs of two rows are always in order."""
    return max(map(len, runs)) > 2 and all(
        run.is_monotonic_increasing or run.is_monotonic_decreasing for run in runs
    )
