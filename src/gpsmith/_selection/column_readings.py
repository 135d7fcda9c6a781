"""Find blanks that tell something, and whole numbers that are labels and not amounts."""

import math
import time
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._data.dataset import Dataset
from gpsmith._data.time_role import is_named_time
from gpsmith._gp.data import sample_rows
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.linalg import FitError
from gpsmith._runtime.arrays import Floats
from gpsmith._selection.likelihood import Pilot, fit_pilot
from gpsmith._selection.vocabulary import general_kernel, is_wide

_MOST_ENTRIES = 5
_LEAST_SQUARE = 6.0  # of the z-score of a column's blanks. The search may still ignore them
_LEAST_LEVELS, _ROWS = 6, 5000  # fewer levels cannot show that their order means nothing
_LEAST_F = 3.0  # the ratio of the variance between levels to what noise would give
_ROUGH = 0.5  # von Neumann's ratio is 1 for effects in random order, and near 0 along a curve
_ORDER_PENALTY = 1.0  # of an order that does no better, as a short lengthscale mimics labels


def with_telling_blanks(dataset: Dataset, pilot: Pilot | None) -> Dataset:
    """Add the entries of columns whose blank rows lie off the pilot, which had them filled in."""
    if not dataset.blanks.any():
        return dataset
    blanks, y = dataset.blanks, dataset.observed.y
    if pilot:
        blanks, errors = blanks[pilot.judged], pilot.errors[:, None]
    else:
        errors = (y[:, None] == np.unique(y)) * 1.0 if dataset.schema.classes else y[:, None]
    patterns, first = np.unique(blanks, axis=1, return_index=True)
    centred = patterns - patterns.mean(axis=0)
    errors = (errors - errors.mean(axis=0)) / (errors.std(axis=0) + 1e-300)
    # A blank row's error holds that of its filling, so its own size counts if that is larger.
    variances = (centred**2).T @ np.maximum(errors**2, 1.0)
    squares = ((centred.T @ errors) ** 2 / (variances + 1e-300)).max(axis=1)
    bar = _LEAST_SQUARE + 2 * math.log(patterns.any(axis=0).sum() or 1)
    telling = [first[k] for k in np.argsort(-squares)[:_MOST_ENTRIES] if squares[k] > bar]
    return dataset.with_entries(sorted(np.flatnonzero(dataset.schema.used)[telling].tolist()))


def with_labels(
    dataset: Dataset, likelihood: Likelihood, deadline: float, kept: Collection[str] = ()
) -> Dataset:
    """Read as categories those columns of repeated whole numbers whose order means nothing."""
    if is_wide(dataset) or dataset.schema.is_curve or dataset.schema.classes:
        return dataset
    rows = sample_rows(len(dataset.rows), _ROWS)
    X, y = dataset.observed.X[rows], dataset.observed.y[rows]
    encoded = dataset.X[dataset.rows[rows]][:, dataset.schema.used]
    numeric = np.array([column.kind != "category" for column in dataset.inputs])
    suspects = [
        column.name
        for j, (column, x) in enumerate(zip(dataset.inputs, encoded.T, strict=True))
        if column.name not in kept
        and _may_label(column, x)
        and _is_rough(x, y, X[:, numeric & (np.arange(len(numeric)) != j)])
    ]

    def evidence(each: Dataset) -> float:
        return fit_pilot(each, general_kernel(each), deadline, likelihood, None).log_evidence

    with suppress(FitError):
        highest = evidence(dataset) if suspects else 0.0
        for name in (name for name in suspects if time.time() < deadline):
            if (score := evidence(trial := dataset.as_labels(name))) > highest - _ORDER_PENALTY:
                dataset, highest = trial, score
    return dataset


def _may_label(column: Column, x: Floats) -> bool:
    if column.kind != "number" or is_named_time(column.name) or not (x == np.round(x)).all():
        return False
    counts = np.unique(x, return_counts=True)[1]
    return len(counts) >= _LEAST_LEVELS and bool(np.quantile(counts, 0.25) > 1)


def _is_rough(x: Floats, y: Floats, others: Floats) -> bool:
    """Say whether the levels have clear effects, and neighbours' are no more alike than any."""
    _, levels, counts = np.unique(x, return_inverse=True, return_counts=True)
    design = np.column_stack([np.ones(len(y)), others, others**2])
    y = y - design @ np.linalg.lstsq(design, y)[0]
    means = np.bincount(levels, y) / counts
    within = np.sum((y - means[levels]) ** 2) / (len(y) - len(means))
    is_clear = counts @ means**2 > _LEAST_F * within * (len(means) - 1)
    return bool(is_clear and np.mean(np.diff(means) ** 2) > _ROUGH * 2 * means.var(ddof=1))
