"""Notice columns that only name or number the rows."""

import re
from collections.abc import Iterable

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats

_LEAST_ROWS = 10  # among fewer, labels may all differ by chance
_ID_NAME = re.compile(
    r"(?i:unnamed.*|#|index|idx|no\.?|nr|key|row([ _]?(no|num|number|index))?|(.*[\W_])?(row)?id)"
    r"|.*[a-z]I[dD]"
)


def is_identifier(
    column: Column, codes: Floats, y: Floats, others: Iterable[tuple[Column, Floats]]
) -> bool:
    """Say whether the column is text or whole numbers that differ in every row and mean nothing.

    A count of the rows may be a series' time. So unless its name gives it away, it is an
    identifier only if neighbouring rows' targets are no more alike than any others, even without
    the effects of the `others`, which may dwarf that of time.
    """
    n = len(codes)
    if n < _LEAST_ROWS or column.kind == "date":
        return False
    if column.kind == "category":
        return names_rows(codes)
    if len(np.unique(codes)) < n or not (codes == np.round(codes)).all():
        return False
    if _ID_NAME.fullmatch(column.name):
        return True
    if codes.min() not in (0, 1) or np.ptp(codes) != n - 1:
        return False
    order = np.argsort(codes)
    return _is_white(y[order]) and _is_white(_without_effects(y, others)[order])


def names_rows(codes: Floats) -> bool:
    return len(codes) >= _LEAST_ROWS and len(np.unique(codes)) > 0.9 * len(codes)


def _without_effects(y: Floats, columns: Iterable[tuple[Column, Floats]]) -> Floats:
    """Take out, column by column, each category's mean and each number's slope."""
    for column, x in columns:
        if column.kind != "category":
            z = np.nan_to_num((x - column.centre) / column.scale)
            y = y - z * (z @ y) / (z @ z)
        elif not names_rows(x):
            levels = np.unique(x, return_inverse=True)[1]
            y = y - (np.bincount(levels, y) / np.bincount(levels))[levels]
    return y


def _is_white(y: Floats) -> bool:
    """Apply Bartlett's test of white noise, at the 5% level."""
    power = np.abs(np.fft.rfft(y - y.mean())[1:]) ** 2
    if not power.any():
        return True
    shares = np.cumsum(power) / power.sum()
    return np.abs(shares - np.linspace(0, 1, len(power) + 1)[1:]).max() < 1.36 / np.sqrt(len(power))
