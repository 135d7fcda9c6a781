"""Numbers that say how alike a variable's choices are: read them, and reduce them to a few."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpsmith._bayesopt.spaces.variables import Choices, is_number, spelt
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

MAX_DESCRIPTORS = 5000  # of one choice: room for the usual fingerprints of a molecule
FEW = 6  # descriptors, whose separate relevance some tens of trials can still show
_MOST_COMPONENTS, _KEPT_VARIANCE = 24, 0.95  # each component costs as much time as a variable
_EXAMPLE = '{"THF": [7.6, 66], "DMF": [36.7, 153]}'

Rows = tuple[tuple[float | None, ...], ...]


def read_descriptors(label: str, given: Any, variable: Choices) -> Rows:
    """Return a row for each choice, with None in a gap. Rows of other names are passed over."""
    if variable.ordered:
        raise ValueError(f"{label} has both 'ordered' and 'descriptors'. Remove one.")
    if hasattr(given, "columns"):
        given = _by_choice(label, given, variable)
    if not isinstance(given, Mapping):
        raise ValueError(f"{label} has descriptors={given!r}. Use something like {_EXAMPLE}.")
    if len({spelt(choice) for choice in variable.values}) < variable.size:
        raise ValueError(f"{label} has descriptors, and two choices spelt alike. Rename one.")
    rows = []
    for choice in variable.values:
        keys = [spelt(choice)] if isinstance(choice, list | dict) else [choice, spelt(choice)]
        found = [given[key] for key in keys if key in given]
        if not found:
            hint = suggestion(
                choice, [k for k in given if isinstance(k, str) and not variable.holds(k)]
            )
            raise ValueError(f"{label} has no descriptors of {choice!r}. Give each choice's.{hint}")
        rows.append(_numbers(f"{label}['descriptors'][{choice!r}]", found[0]))
        if len(rows[-1]) != len(rows[0]):
            raise ValueError(
                f"{label} has {len(rows[0])} descriptors of {variable.values[0]!r}, but "
                f"{len(rows[-1])} of {choice!r}. Give each choice the same, with None in a gap."
            )
    return tuple(rows)


def features(rows: Rows) -> Floats:
    """Return coordinates of the choices, between which the mean squared distance is 1.

    Descriptors are standardised, so their units do not matter, and a gap counts as the mean. More
    than a few give way to their principal components.
    """
    Z = np.array(rows, dtype=float)
    Z = Z[:, np.fmax.reduce(Z) > np.fmin.reduce(Z)]
    if not Z.size:
        return Z
    Z /= np.nanmax(np.abs(Z), axis=0)  # so that squares cannot overflow
    Z = np.nan_to_num((Z - np.nanmean(Z, axis=0)) / np.nanstd(Z, axis=0))
    if Z.shape[1] > FEW:
        variances, vectors = np.linalg.eigh(Z @ Z.T if len(Z) < Z.shape[1] else Z.T @ Z)
        variances, vectors = np.maximum(variances[::-1], 0.0), vectors[:, ::-1]
        count = np.searchsorted(np.cumsum(variances), _KEPT_VARIANCE * variances.sum()) + 1
        kept = slice(min(int(count), _MOST_COMPONENTS))
        is_dual = len(Z) < Z.shape[1]
        Z = vectors[:, kept] * np.sqrt(variances[kept]) if is_dual else Z @ vectors[:, kept]
    return Z / math.sqrt(2 * Z.var(axis=0, ddof=1).sum())


def _by_choice(label: str, frame: Any, variable: Choices) -> dict[Any, list[Any]]:
    """Read a data frame whose index, or else whose first column, names the choices."""
    columns = [frame[name].to_list() for name in frame.columns]
    keys = list(getattr(frame, "index", []))
    is_numbered = keys == list(range(len(keys)))
    if columns and is_numbered and (not keys or all(c in columns[0] for c in variable.values)):
        keys = columns.pop(0)
    if len(set(keys)) < len(keys):
        twice = next(key for key in keys if keys.count(key) > 1)
        raise ValueError(f"{label} has two rows of descriptors of {twice!r}. Remove one.")
    return {key: [column[row] for column in columns] for row, key in enumerate(keys)}


def _numbers(label: str, row: Any) -> tuple[float | None, ...]:
    row = row.tolist() if hasattr(row, "tolist") else row
    row = row if isinstance(row, list | tuple) else [row]
    if not 0 < len(row) <= MAX_DESCRIPTORS:
        raise ValueError(f"{label} has {len(row):,} numbers. Give 1 to {MAX_DESCRIPTORS:,}.")
    numbers: list[float | None] = []
    for value in row:
        if is_number(value) or isinstance(value, bool):
            numbers.append(float(value))
        elif value is None or (isinstance(value, float) and math.isnan(value)):
            numbers.append(None)
        else:
            raise ValueError(f"{label} holds {value!r}. Use finite numbers, with None in a gap.")
    return tuple(numbers)
