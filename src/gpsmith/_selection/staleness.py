"""Take new rows into a sum of parts, unless a new search might well find other parts."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed
from numpy.lib.stride_tricks import sliding_window_view

from gpsmith._data.dataset import Dataset
from gpsmith._kernels.expression import terms_of
from gpsmith._model.gp import GP
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats
from gpsmith._search.result import Selection
from gpsmith._search.strategies.parts.catalogue import EPISODE
from gpsmith._search.strategies.parts.diagnostics import SETTLED
from gpsmith._selection.far_rows import far_among_latest
from gpsmith._selection.update import update_model
from gpsmith._stats.robust import robust_std

# The rows have grown by this share since the search, so that all searches cost about 9 times the
# last. They are counted from a shock that may still pass, or from a jump or an episode that fewer
# than so many rows had followed, as the rows before those say little of what is new.
_GROWTH, _YOUNG = 1 / 8, 50
# Windows follow a shock without any search. Where they make most of the forecast, searches wait for
# this share of new rows, or a heat wave would start one nearly every day.
_PATIENCE = 1 / 25
# New rows surprise if they set a record among so many times their number, and at least so many
# rows. Whatever the noise's tails, each of three records then falls by chance in 1 update of 100.
_COMPARED, _LEAST_COMPARED = 100, 300
_RUN = 5  # rows
# Lower records mean nothing. In robust standard deviations: a row's size, a run's mean, and a run's
# mean size. Normal errors reach each less than 1 time in 1,000.
_LEAST_RECORDS = 3.5, 1.5, 1.8
_DIGITS = 7  # of a time, which tell days apart to a hundredth of a second


def carried_on(selection: Selection, dataset: Dataset) -> Selection | None:
    """Return the selection on `dataset`, which is in order of time; or None if it is stale."""
    model, old, profile = selection.model, selection.model.dataset, selection.profile
    if profile.end is None:  # as in the release's files
        profile = changed(profile, end=float(_keys(old).real.max()))
    assert profile.end is not None
    keys, old_keys = _keys(dataset), _keys(old)
    is_aside = np.isin(keys.real, old_keys.real[np.isnan(old.y)])
    is_outlier = np.isin(keys, old_keys[list(old.outliers)])  # unless it has been corrected
    y, outliers = np.where(is_aside, np.nan, dataset.y), np.flatnonzero(is_outlier)
    dataset = replace(dataset, y=y, outliers=tuple(outliers.tolist()))
    is_new = ~np.isin(keys, old_keys) & ~is_aside
    if profile.parts and is_new.any():
        if len({gp.likelihood.name for gp, _ in model.gps}) > 1:  # the last row was in doubt
            return None
        if not model.lead_member.takes(dataset.observed.y).all():
            return None
        n_new, searched = int(np.sum(~is_aside[is_new.argmax() :])), round(profile.end, _DIGITS)
        n_since, n_waited = int(np.sum(keys.real > searched)), _patience(model)
        is_waiting = n_since < n_waited
        if not is_waiting and _has_outgrown(model, keys.real, searched):
            return None
        if n_since - n_new < n_waited <= n_since:  # what came meanwhile is judged now
            n_new = max(n_new, n_since)
        lead = model.lead.conditioned(dataset)
        # Far rows are left out if the search chose to, or if none will soon decide.
        leaves_out = old.outliers or (is_waiting and _is_surprised(lead, n_new))
        if leaves_out and len(far := far_among_latest(lead, n_new + 1)):
            dataset = replace(dataset, outliers=tuple(np.union1d(outliers, far).tolist()))
            lead = lead.conditioned(dataset)
        if not is_waiting and _is_surprised(lead, n_new):
            return None
    return replace(selection, model=update_model(model, dataset), profile=profile)


def _keys(dataset: Dataset) -> np.ndarray:
    """Return each row's time and target as one complex number, by which rows are matched."""
    time = dataset.columns.index(dataset.inputs[dataset.schema.time or 0])
    keys = np.round(dataset.X[:, time], _DIGITS).astype(complex)
    keys.imag = dataset.y
    return keys


def _patience(model: Model) -> float:
    """Return the number of rows that must come between two searches."""
    share = sum(np.mean(entry.weights) for entry in model.by_lead)
    return _PATIENCE * len(model.dataset.y) if share > 1 / 2 else 0.0


def _has_outgrown(model: Model, times: Floats, searched: float) -> bool:
    """`times` are those of all the rows now, and `searched` was the last at the search."""
    dataset, old = model.dataset, times[times <= searched]
    column = dataset.inputs[dataset.schema.time or 0]
    counts = [
        np.sum(old > x) for x in dataset.X[np.isnan(dataset.y), dataset.columns.index(column)]
    ]
    counts = [count for count in counts if count < _YOUNG]
    for gp, _ in model.gps:
        for p, value in zip(gp.cov.parameters, gp.kernel_theta, strict=True):
            if p.role == "place" and terms_of(gp.kernel)[p.term][p.factor].name == "AFTER":
                count = np.sum(old > column.restore(value))
                if count < _YOUNG or gp.names[p.term] == EPISODE:
                    counts.append(count)
    return len(times) - len(old) >= _GROWTH * min(counts, default=len(old))


def _is_surprised(gp: GP, n_new: int) -> bool:
    """Say whether the last `n_new` rows hold a far row, a jump or a noise beyond any before them.

    A far row is in doubt until a few more have come, so those just before count as new too.
    """
    errors, n_new = gp.posterior.left_out().innovations, n_new + SETTLED
    if errors is None or len(errors) < n_new + 2 * _RUN:
        return True
    errors = errors[-max(_COMPARED * n_new, _LEAST_COMPARED) :]
    errors = errors / (robust_std(errors[:-n_new], 0.8) + 1e-150)
    runs = sliding_window_view(errors, _RUN)
    measures = np.abs(errors), np.abs(runs.mean(axis=1)), np.abs(runs).mean(axis=1)
    return any(
        sizes[-n_new:].max() > max(sizes[:-n_new].max(), least)
        for sizes, least in zip(measures, _LEAST_RECORDS, strict=True)
    )
