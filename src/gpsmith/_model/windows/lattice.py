"""A series' rows laid out on even slots, with its gaps and outliers filled in."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.inference.toeplitz_score import find_grid
from gpsmith._model.windows.layout import Driver
from gpsmith._runtime.arrays import Floats, Ints

_MOST_GAPS = 0.2  # for each row; with more, the windows would mostly learn how gaps are filled
# Of a covariate's range so far. A new record lies within it; further out, slopes that were fitted
# to the range are no guide. At 0.5, an idle covariate that jumped halved a forecast.
_BEYOND = 0.1
_COMMON = 0.05  # the share of the rows that a label needs, to be an input of its own


class Lattice(NamedTuple):
    slots: Ints  # of the rows, outliers included, in order of time
    X: Floats  # standardised, at every slot
    y: Floats  # at every slot, and NaN in the gaps
    is_used: np.ndarray  # which slots are neither a gap nor an outlier
    step: float  # in the time's own unit


def lattice_of(dataset: Dataset) -> Lattice | None:
    """Return None unless the rows are a series on its calendar's even steps."""
    time, calendar = dataset.schema.time, dataset.schema.calendar
    if time is None or calendar is None or calendar.local is None or not calendar.grid.is_even:
        return None
    whole = replace(dataset, outliers=()) if dataset.outliers else dataset
    X, y, _ = whole.observed[:3]
    if (grid := find_grid(X, time, int(_MOST_GAPS * len(y)))) is None:
        return None
    spread, is_used = np.full(len(grid.X), np.nan), np.zeros(len(grid.X), dtype=bool)
    spread[grid.slots] = y
    is_used[grid.slots] = ~np.isin(whole.rows, dataset.outliers)
    step = (grid.X[1, time] - grid.X[0, time]) * dataset.inputs[time].scale
    return Lattice(grid.slots, grid.X, spread, is_used, float(step))


def filled(z: Floats, is_used: np.ndarray, cycle: int) -> Floats:
    """Interpolate between the same phases of other cycles, and join that up with a gap's ends."""
    if is_used.all():
        return z
    slots, guess = np.arange(len(z)), np.full(len(z), z[is_used].mean())
    for phase in range(cycle):
        own = slots[phase::cycle]
        if len(known := own[is_used[own]]):
            around = (np.interp(own + shift, known, z[known]) for shift in (-cycle, cycle))
            guess[own] = sum(around) / 2
    return np.where(is_used, z, guess + np.interp(slots, slots[is_used], (z - guess)[is_used]))


def drivers_of(dataset: Dataset, past: Floats, future: Floats, n_ahead: int) -> list[Driver]:
    """Return every input but the time, over the past and `n_ahead` slots more."""
    unknown = np.full((max(n_ahead - len(future), 0), past.shape[1]), np.nan)
    X, drivers = np.vstack([past, future[:n_ahead], unknown]), []
    for j, column in enumerate(dataset.inputs):
        values = X[:, [j]]
        if column.kind == "category":
            labels, counts = np.unique(past[:, j], return_counts=True)
            common = labels[counts >= _COMMON * len(past)]
            common = common[-1:] if len(labels) == 2 else common
            values = np.where(np.isnan(values), np.nan, values == common)
        elif len(known := past[~np.isnan(past[:, j]), j]):
            beyond = _BEYOND * np.ptp(known)
            values = np.clip(values, known.min() - beyond, known.max() + beyond)
        if column.role != "time" and values.size:
            drivers.append(Driver(column.name, values, column.role != "past"))
    return drivers
