"""Which rows are held out, so that a check mimics the use, and what members predict for them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, normal_scores
from gpsmith._runtime.arrays import Floats, Ints

_SCORED = 300  # the latest rows of a series
_HORIZON = 1.3  # times √rows is the longest lead: 6 of 20 years, 14 of 120 months, 39 of 900 hours
_LEADS = 5  # spread evenly up to the longest; errors at neighbouring leads are much alike
_HALF_LIFE = 100  # rows, of the memory of how large a series' errors have been
_BAND = 3  # each band of leads that share their weights starts so many times further ahead


@dataclass(frozen=True)
class LeaveOneOut:
    """Each row is predicted from all the others, as a new row of a table will be."""

    def nearest(self, n_predictions: int) -> Floats:
        """Return each prediction's weight in setting the spread."""
        return np.ones(n_predictions)

    def n_independent(self, held: "HeldOut") -> float:
        return held.errors.shape[1]


@dataclass(frozen=True, eq=False)
class LeaveGroupsOut(LeaveOneOut):
    """Each group is predicted from the other groups, as a new subject will be."""

    codes: Ints  # of all the data set's rows

    def n_independent(self, held: "HeldOut") -> float:
        """A group counts for as many rows as its errors average out over."""
        return _effective_rows(np.tensordot(held.shares, held.errors, 1), held.groups)


def _effective_rows(errors: Floats, groups: Ints) -> float:
    """Return the rows over the design effect (Kish 1965), but no fewer than the groups."""
    owners = np.unique(groups, return_inverse=True)[1]
    errors = np.nan_to_num(errors).reshape(len(owners), -1)
    errors = errors / (np.abs(errors).max() or 1.0)
    totals = np.array([np.bincount(owners, column) for column in errors.T])
    design_effect = np.sum(totals**2) / (np.sum(errors**2) + 1e-300)
    return float(max(len(owners) / max(design_effect, 1.0), totals.shape[1]))


def independent_rows(errors: Floats, groups: Ints) -> Ints:
    """Return as many rows as the errors are worth, at random and evenly from the groups."""
    order = np.lexsort([np.random.default_rng(0).random(len(groups)), groups])
    size = round(_effective_rows(errors, groups))
    return np.sort(order[((np.arange(size) + 0.5) * len(groups) / size).astype(int)])


@dataclass(frozen=True)
class RollingOrigins:
    """The latest rows of a series are forecast from the rows before them, at several leads.

    The evidence is about the next row alone, and says little of longer horizons. Rows are counted
    in order of time, outliers included: those are forecast like any other, and teach nothing.
    """

    n_rows: int

    @cached_property
    def rows(self) -> Ints:
        return np.arange(max(self.n_rows // 3, self.n_rows - _SCORED, 1), self.n_rows)

    @cached_property
    def leads(self) -> Ints:
        """Predictions are listed row by row, and within a row by these leads."""
        longest = min(round(_HORIZON * math.sqrt(self.n_rows)), self.rows[0] + 1)
        return np.unique(np.linspace(1, longest, _LEADS).round().astype(int))

    @property
    def forecasts(self) -> tuple[Ints, Ints]:
        """The row and the lead of each prediction."""
        return self.rows.repeat(len(self.leads)), np.tile(self.leads, len(self.rows))

    def nearest(self, n_predictions: int) -> Floats:
        """Only one-step forecasts set the spread, and the latest most."""
        recency = 0.5 ** ((self.n_rows - 1 - self.rows) / _HALF_LIFE)
        return np.outer(recency, self.leads == 1).ravel()

    def n_independent(self, held: "HeldOut") -> float:
        """Forecasts that overlap share their errors, so count those that fit end to end."""
        return len(self.rows) / self.leads.mean()


@dataclass(frozen=True, eq=False)
class LeadByLead:
    """Every lead is forecast from origins that have the phase of the coming forecast.

    `origins` and `steps` count the slots of the series' lattice, gaps included.
    """

    slots: Ints  # of the rows, in order of time
    origins: Ints  # of each prediction: the slot of its lead 1
    steps: Ints  # of each prediction: its lead
    stride: int  # between origins

    @property
    def forecasts(self) -> tuple[Ints, Ints]:
        """The row of each prediction, and its lead in rows."""
        rows = np.searchsorted(self.slots, self.origins + self.steps - 1)
        return rows, rows + 1 - np.searchsorted(self.slots, self.origins)

    def bands(self) -> list[np.ndarray]:
        """Say which predictions lie in each band of like leads."""
        numbers = np.searchsorted(_BAND ** np.arange(1, 20), self.steps, side="right")
        return [numbers == number for number in np.unique(numbers)]

    def n_independent(self, band: np.ndarray, scores: Floats) -> float:
        """Count the origins whose forecasts of a band fit end to end, times the leads in each.

        Leads count as far as their errors, which `scores` are, average out.
        """
        owners = np.unique(self.origins[band], return_inverse=True)[1]
        counts = np.bincount(owners)
        means = np.bincount(owners, scores[band]) / counts
        n_leads = np.mean(scores[band] ** 2) / (np.mean(means[owners] ** 2) + 1e-300)
        overlap = max(self.steps[band].mean() / self.stride, 1.0)
        return len(counts) / overlap * float(np.clip(n_leads, 1, counts.mean()))


Validation = LeaveOneOut | RollingOrigins


def validation_for(dataset: Dataset) -> Validation:
    if dataset.groups is not None:
        return LeaveGroupsOut(dataset.groups.codes)
    if dataset.schema.is_series and not dataset.schema.classes:
        return RollingOrigins(len(dataset.rows) + len(dataset.outliers))
    return LeaveOneOut()


class HeldOut(NamedTuple):
    """A member's predictions of held-out rows, in the user's units, as a mixture of normals."""

    errors: Floats  # of the means, as (components, predictions); classes have a column each
    sd: Floats  # likewise; empty for classes, where the errors say all there is to say
    scores: Floats  # standard normal if the predictions are calibrated; empty if they cannot tell
    shares: Floats = np.ones(1)  # of the components
    groups: Ints = np.empty(0, dtype=np.int64)  # of the predictions, if groups were held out

    @classmethod
    def of(cls, predictive: Distribution, actual: Floats) -> Self:
        shares, parts = zip(*predictive.components(), strict=True)
        with np.errstate(all="ignore"):  # a mean that overflows gets no weight
            mean = np.array([part.mean() for part in parts])
            sd = np.sqrt([part.variance() for part in parts])
        if mean.ndim > 2:
            indicators = np.eye(mean.shape[-1])[actual.astype(int)]
            return cls(mean - indicators, np.empty((1, 0)), np.empty(0))
        scores = np.empty(0) if predictive.is_discrete else normal_scores(predictive, actual)
        return cls(mean - actual, sd, scores, np.array(shares))
