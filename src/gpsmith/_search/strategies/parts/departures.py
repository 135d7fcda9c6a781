"""Find the stretches in which a series is far from its usual course, by a robust regression.

A fitted GP cannot suggest them: it has bent its level and its cycles to take them in.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import label, median_filter

from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.parts.catalogue import Catalogue
from gpsmith._stats.robust import robust_std

LEAST_LENGTH = 3  # rows; fewer are outliers

_LEAST_ROWS = 30  # below which the course itself is in too much doubt
_FAR = 5.0  # robust standard deviations, which a stretch must reach
_NEAR = 1.0  # likewise, at which it ends
_LONGEST = 1 / 3  # of the rows; a longer stretch is as usual as the rest
_PIECES = 3  # of the trend, so that each is as long as that and cannot follow it
_SMOOTH, _SHARP = 3, 12  # harmonics of a cycle that is seen a few times, and of one seen often
_OFTEN = 6
_LABELS = 12  # of a category: the commonest
_TURNS = 8  # of reweighting; the stretches hardly move after 5


class Departure(NamedTuple):
    start: int  # positions among the rows in use
    stop: int


def find_departures(catalogue: Catalogue) -> list[Departure]:
    """Return the stretches, the greatest first."""
    _, y, known = catalogue.dataset.observed[:3]
    if len(y) < _LEAST_ROWS:
        return []
    known = np.zeros(len(y)) if known is None else known
    if y.min() > 0:
        y, known = np.log(y), known / y**2
    errors = _robust_errors(_design(catalogue), y - np.median(y))
    spread = robust_std(errors, 0.5)
    if not spread > 1e-6 * np.ptp(y):  # most rows are fitted exactly
        return []
    z = median_filter(errors / np.sqrt(spread**2 + known), 2 * LEAST_LENGTH - 1, mode="mirror")
    found = []
    for sizes in z, -z:
        runs = label(sizes > _NEAR)[0]
        for run in np.unique(runs[sizes > _FAR]):
            rows = np.flatnonzero(runs == run)
            if LEAST_LENGTH <= len(rows) <= _LONGEST * len(y):
                found.append((np.sum(sizes[rows] ** 2), Departure(int(rows[0]), int(rows[-1]) + 1)))
    return [departure for _, departure in sorted(found, reverse=True)]


def _design(catalogue: Catalogue) -> Floats:
    """A stiff trend, the cycles' harmonics, a parabola in each number, and the common labels."""
    x, dataset = catalogue.x, catalogue.dataset
    knots = np.linspace(x[0], x[-1], _PIECES + 1)
    columns = [np.interp(x, knots, hat) for hat in np.eye(len(knots))]
    for period in catalogue.periods.values():
        most = _SHARP if catalogue.span > _OFTEN * period else _SMOOTH
        for order in range(1, min(most, int(period / catalogue.step / 2 + 1e-6)) + 1):
            columns += [f(2 * np.pi * order * x / period) for f in (np.cos, np.sin)]
    for column, values in zip(dataset.inputs, dataset.observed.X.T, strict=True):
        if column.role != "input" or column.name in catalogue.known.delayed:
            continue
        if column.kind == "category":
            labels, counts = np.unique(values, return_counts=True)
            columns += [1.0 * (values == each) for each in labels[np.argsort(-counts)[:_LABELS]]]
        else:
            columns += [values, values**2]
    return np.column_stack(columns)


def _robust_errors(F: Floats, y: Floats) -> Floats:
    """Reweight least squares as under Cauchy's noise, which all but ignores far rows."""
    errors = y
    for _ in range(_TURNS):
        spread = robust_std(errors, 0.5) + 1e-9 * np.ptp(y) + 1e-150
        weighted = F.T / (1 + (errors / (2 * spread)) ** 2)
        errors = y - F @ np.linalg.solve(weighted @ F + 1e-6 * np.eye(F.shape[1]), weighted @ y)
    return errors
