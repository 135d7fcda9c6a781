"""Notice columns that only name or number the rows."""

import re

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats

_ID_NAME = re.compile(
    r"(?i:unnamed.*|#|index|idx|no\.?|nr|key|row([ _]?(no|num|number|index))?|(.*[\W_])?(row)?id)"
    r"|.*[a-z]I[dD]"
)


def is_identifier(column: Column, codes: Floats, y: Floats) -> bool:
    """Say whether the column is text or whole numbers that differ in every row and mean nothing.

    A count of the rows may be a series' time. So unless its name gives it away, it is an
    identifier only if neighbouring rows' targets are no more alike than any others.
    """
    n, distinct = len(codes), len(np.unique(codes))
    if n < 10 or column.kind == "date":
        return False
    if column.kind == "category":
        return distinct > 0.9 * n
    if distinct < n or not (codes == np.round(codes)).all():
        return False
    if _ID_NAME.fullmatch(column.name):
        return True
    if codes.min() not in (0, 1) or np.ptp(codes) != n - 1:
        return False
    power = np.abs(np.fft.rfft(y[np.argsort(codes)] - y.mean())[1:]) ** 2
    shares = np.cumsum(power) / max(power.sum(), 1e-300)
    # Bartlett's test of white noise, at the 5% level.
    return np.abs(shares - np.linspace(0, 1, len(power) + 1)[1:]).max() < 1.36 / np.sqrt(len(power))
