"""Reorder each series' sample paths, so that series move together as their past errors did.

This is a Gaussian copula, applied by ranks, so each step of each series keeps its values. Its
correlation is of low rank, and no matrix of all series by all series is formed.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._model.validation import RollingOrigins, validation_for
from gpsmith._runtime.arrays import Floats, Ints

_TIMES = 200  # the latest, whose errors are compared; a correlation is then right to 0.07
_PRIOR_ROWS = 2  # that count as independent, so that a few errors prove no lockstep
_FAR = 4.0  # standard deviations, at which an error is cut off
_BLOCK = 1000  # series that are sorted at once


def past_errors(fitted: SeriesModel) -> pd.Series:
    """Return the standardised errors of forecasts one step ahead, by time."""
    dataset, clock = fitted.model.dataset, fitted.clock
    if not isinstance(validation := validation_for(dataset), RollingOrigins):
        return pd.Series(np.empty(0), clock.times[:0])
    held, is_next = fitted.model.lead_member.held_out(validation), validation.forecasts[1] == 1
    errors = (held.shares @ held.errors / (held.shares @ held.sd + 1e-300))[is_next]
    time = dataset.columns.index(dataset.inputs[dataset.schema.time or 0])
    places = np.sort(dataset.X[~np.isnan(dataset.y), time])[validation.rows]
    rows = np.searchsorted(clock.places, places - clock.step / 100).clip(max=len(clock.times) - 1)
    return pd.Series(np.clip(np.nan_to_num(errors), -_FAR, _FAR), clock.times[rows])


def loadings_of(errors: list[pd.Series | None]) -> Floats:
    """Return L, as (series, times), for the correlations L Lᵀ. Its rows are shorter than 1."""
    first, *others = [each.index for each in errors if each is not None] or [pd.Index([])]
    times = first.append(others).unique().sort_values()[-_TIMES:]
    L = np.zeros((len(errors), len(times)))
    for i, each in enumerate(errors):
        if each is not None and len(each) and (is_late := each.index >= times[0]).any():
            L[i, times.searchsorted(each.index[is_late])] = each.to_numpy()[is_late]
            n = is_late.sum()
            L[i] *= np.sqrt(n / (n + _PRIOR_ROWS)) / (np.linalg.norm(L[i]) + 1e-300)
    return L


def couple(paths: Floats, loadings: Floats, slots: Ints, seed: int) -> None:
    """Reorder `paths`, which are (series, steps, size). `slots` number their times.

    Each step keeps its correlation with the last one and with the running total, so sums over time
    keep their spread.
    """
    size, rng = paths.shape[2], np.random.default_rng([seed, 1])
    if size < 3:
        return
    normal = ndtri((np.arange(size) + 0.5) / size)
    for start in range(0, len(paths), _BLOCK):
        block = slice(start, start + _BLOCK)
        own, L = paths[block], loadings[block]
        alone = np.sqrt(np.maximum(1 - np.sum(L**2, axis=1, keepdims=True), 0.0))
        memory = _Memory(len(L), size)
        for step in range(paths.shape[1]):
            shocks = alone * rng.standard_normal((len(L), size))
            for slot in np.unique(slots[block, step]):
                rows = slots[block, step] == slot
                common = np.random.default_rng([seed, 2, slot]).standard_normal((L.shape[1], size))
                shocks[rows] += L[rows] @ common
            ordered = np.sort(own[:, step], axis=1)
            scores = memory.advance(own[:, step], ordered @ normal / size, shocks)
            np.put_along_axis(own[:, step], scores.argsort(axis=1), ordered, axis=1)


class _Memory:
    """The last step and the running total: of the drawn values, and of the new normal scores."""

    def __init__(self, n_series: int, size: int):
        self._values = np.zeros((2, n_series, size))
        self._scores = np.zeros((2, n_series, size))

    def advance(self, values: Floats, slopes: Floats, shocks: Floats) -> Floats:
        """Return the next normal scores. `slopes` are those of the values on their own scores.

        Values divided by them have the covariances of the scores, even if they are counts.
        """
        centred = values - values.mean(axis=1, keepdims=True)
        scaled = centred / np.where(slopes > 1e-12 * np.abs(values[:, 0]), slopes, np.inf)[:, None]
        size = values.shape[1]
        wanted = np.einsum("sn,ksn->sk", scaled, self._values) / size
        C = np.einsum("jsn,ksn->sjk", self._scores, self._scores) / size
        # At the second step the two are the same, which the ridge allows for.
        weights = np.linalg.solve(C + 1e-6 * np.eye(2), wanted[..., None])[..., 0]
        explained = np.sum(weights * wanted, axis=1, keepdims=True)
        scores = np.einsum("sk,ksn->sn", weights / np.sqrt(np.maximum(explained, 1)), self._scores)
        scores += np.sqrt(np.maximum(1 - explained, 0.0)) * shocks
        for state, new in (self._values, scaled), (self._scores, scores):
            state[0] = new
            state[1] += new
        return scores
