"""Take new rows into a sum of parts, unless a new search might well find other parts."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from gpsmith._data.dataset import Dataset
from gpsmith._kernels.expression import terms_of
from gpsmith._model.gp_member import GPMember
from gpsmith._model.model import Model
from gpsmith._model.validation import RollingOrigins, validation_for
from gpsmith._runtime.arrays import Floats
from gpsmith._search.result import Selection
from gpsmith._search.strategies.parts.diagnostics import SETTLED
from gpsmith._selection.far_rows import far_among_latest
from gpsmith._selection.update import update_model

# The rows have grown by this share since the search; counted from the latest jump or episode, as
# the rows before it say little of what is new. Searches then cost about 9 times the last, in all.
_GROWTH = 1 / 8
# Times the 98% quantile of the earlier one-step errors, which is 4.7 standard deviations if they
# are normal; and times their mean size, for a run of them.
_FAR, _RAISED = 2.0, 2.0
_RUN = 5  # rows; normal errors are twice their mean size over so many about 1 time in 130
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
        n_new = int(np.sum(~is_aside[is_new.argmax() :]))
        is_in_doubt = len({gp.likelihood.name for gp, _ in model.gps}) > 1
        if is_in_doubt or _has_outgrown(model, keys.real, round(profile.end, _DIGITS)):
            return None
        if not model.lead_member.takes(dataset.observed.y).all():
            return None
        if _is_surprised(lead := model.lead_member.conditioned(dataset), n_new):
            return None
        if old.outliers:  # which the search found it best to leave out
            outliers = np.union1d(outliers, far_among_latest(lead.gp, n_new + 1))
            dataset = replace(dataset, outliers=tuple(outliers.tolist()))
    return replace(selection, model=update_model(model, dataset), profile=profile)


def _keys(dataset: Dataset) -> np.ndarray:
    """Return each row's time and target as one complex number, by which rows are matched."""
    time = dataset.columns.index(dataset.inputs[dataset.schema.time or 0])
    keys = np.round(dataset.X[:, time], _DIGITS).astype(complex)
    keys.imag = dataset.y
    return keys


def _has_outgrown(model: Model, times: Floats, searched: float) -> bool:
    """`times` are those of all the rows now, and `searched` was the last at the search."""
    dataset, since = model.dataset, -np.inf
    column = dataset.inputs[dataset.schema.time or 0]
    for gp, _ in model.gps:
        for p, value in zip(gp.cov.parameters, gp.kernel_theta, strict=True):
            if p.role == "place" and terms_of(gp.kernel)[p.term][p.factor].name == "AFTER":
                since = max(since, column.restore(value))
    since = dataset.X[np.isnan(dataset.y), dataset.columns.index(column)].max(initial=since)
    return np.sum(times > searched) >= _GROWTH * np.sum((since < times) & (times <= searched))


def _is_surprised(member: GPMember, n_new: int) -> bool:
    """Say whether the last `n_new` rows were forecast far worse than those before them.

    A far row is in doubt until a few more have come, so those just before count as new too.
    """
    validation = validation_for(member.dataset)
    assert isinstance(validation, RollingOrigins)
    held, is_next = member.held_out(validation), validation.forecasts[1] == 1
    sizes = (np.abs(held.errors[0]) / (held.sd[0] + 1e-300))[is_next]
    old, new = sizes[: -n_new - SETTLED], sizes[-n_new - SETTLED :]
    if len(old) < _RUN:
        return True
    is_raised = len(new) >= _RUN and new.mean() > _RAISED * old.mean()
    return bool(is_raised or new.max() > _FAR * np.quantile(old, 0.98))
