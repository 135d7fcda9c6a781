"""Tell whether a column is time, by its kind, its name and its spacing."""

import re

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._runtime.arrays import Floats

_UNITS = r"(year|quarter|month|week|day|hour|minute|second)s?"
_TIME_NAME = re.compile(rf"t|ds|[bm]?jd|(decimal.?)?({_UNITS}|time(stamp)?|date|epoch)", re.I)
_UNIT_AFTER = re.compile(r"[ _]*[(\[].*|(?<=time)[ _]\w{1,5}", re.I)  # as in "time (s)"
_MOSTLY, _ROUNDING = 0.75, 0.05  # the share of the gaps that are alike, and how nearly


def is_named_time(name: str) -> bool:
    """
    >>> [is_named_time(name) for name in ("Year", "time (s)", "time_ms", "dose", "lead time")]
    [True, True, True, False, False]
    """
    return bool(_TIME_NAME.fullmatch(_UNIT_AFTER.sub("", name)))


def is_even(x: Floats) -> bool:
    gaps = np.diff(np.unique(x))
    return len(gaps) < 2 or np.isclose(gaps, np.median(gaps), rtol=_ROUNDING).mean() > _MOSTLY


def is_lone_time(column: Column, x: Floats) -> bool:
    """Say whether a column that stands alone makes a series. Any other number makes a curve."""
    if column.kind != "number":
        return column.kind == "date"
    x = x[~np.isnan(x)]
    return is_named_time(column.name) or (len(np.unique(x)) == len(x) and is_even(x))
