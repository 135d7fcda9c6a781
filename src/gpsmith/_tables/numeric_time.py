"""Tell which column of numbers is the time, in a table that has no dates."""

import numpy as np
import pandas as pd

_MOSTLY, _ROUNDING = 0.75, 0.05  # the share of the gaps that are alike, and how nearly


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
    return numbers[0] if not labels or is_ordered or _is_even(x) else None


def _in_order(runs: list[pd.Series]) -> bool:
    """Runs of two rows are always in order."""
    return max(map(len, runs)) > 2 and all(
        run.is_monotonic_increasing or run.is_monotonic_decreasing for run in runs
    )


def _is_even(x: pd.Series) -> bool:
    gaps = np.diff(np.unique(pd.to_numeric(x)))
    return len(gaps) < 2 or np.isclose(gaps, np.median(gaps), rtol=_ROUNDING).mean() > _MOSTLY
