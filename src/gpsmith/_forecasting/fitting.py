"""Fit one series: by its parts, or by a regressor's free search."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._discovery.pilot import Assumptions
from gpsmith._discovery.structural.lessons import Lessons
from gpsmith._discovery.structural.search import Limits, search_parts
from gpsmith._estimators.assumptions import check_target
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.inputs import MAX_HISTORY, Inputs
from gpsmith._forecasting.outliers import outlier_notes
from gpsmith._forecasting.series import Series
from gpsmith._model.notes import bounds_hint, model_notes
from gpsmith._runtime.progress import progress_bar
from gpsmith._search.loop import interruption_note


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How each series is fitted. With a `regressor`, a copy of that does it."""

    inputs: Inputs
    periods: list[float] | None
    assumed: Assumptions
    max_fits: float
    seed: int
    regressor: Any = None
    deadline: float = math.inf  # on the clock of `time.time`
    is_alone: bool = True  # and so shows its progress, and keeps what it has on Ctrl-C
    verbose: bool = False

    def fit(self, series: Series, lessons: Lessons | None = None) -> Fitted:
        if self.regressor is not None:
            return self._by_regressor(series)
        check_target(pd.Series(series.y, name=self.inputs.roles.target, copy=False), self.assumed)
        training, clock = self.inputs.training(series), series.clock
        if self.inputs.holidays and not clock.has_dates:
            raise ValueError("holidays need dates, but the time holds numbers. Convert it.")
        known = self.inputs.known(training.schema, clock, self.periods)
        with progress_bar("Fitting", None, show=self.verbose and self.is_alone) as advance:
            limits = Limits(self.max_fits, self.deadline, advance, self.is_alone)
            found = search_parts(training, known, self.assumed, limits, lessons)
        notes = [interruption_note(found.n_fits, "candidates")] if found.was_interrupted else []
        return Fitted(series, self.inputs, found.model, self.seed, notes, [], found.experience)

    def _by_regressor(self, series: Series) -> Fitted:
        regressor, rows = type(self.regressor)(**self.regressor.get_params()), series.observed
        if hasattr(regressor, "max_time") and math.isfinite(self.deadline):
            regressor.max_time = max(self.deadline - time.time(), 1e-3)
        if not self.is_alone:
            regressor.set_params(checkpoint=None, n_jobs=1, verbose=0)
        y = pd.Series(rows.y, name=self.inputs.roles.target)
        return adopt(
            regressor.fit(rows.frame(self.inputs.roles), y, rows.noise), series, self.inputs
        )


def adopt(regressor: Any, series: Series, inputs: Inputs) -> Fitted:
    state = regressor._seed, list(regressor._search_notes), regressor._trials
    return Fitted(series, replace(inputs, is_plain=True), regressor._model, *state)


def notes_on(fitted: Fitted) -> list[str]:
    """Say how the times were read, and what was left out or filled in."""
    series, training = fitted.series.observed, fitted.model.training
    notes = [fitted.series.clock.calendar.describe()]
    if len(series.times) < len(series.y):
        notes.append("Some rows share a time. The forecast is of one new row at each time.")
    if fitted.inputs.is_plain:
        return [*notes, *model_notes(fitted.model), *fitted.notes]
    if len(series.y) > MAX_HISTORY:
        notes.append(f"The model is given the latest {MAX_HISTORY:,} of {len(series.y):,} rows.")
    if n := min(len(series.y), MAX_HISTORY) - len(training.y):
        notes.append(f"Rows left out because they repeat a time or are off the calendar: {n:,}.")
    notes += outlier_notes(fitted)
    own = {column.name for column in fitted.inputs.roles.covariates}
    for column, x in zip(training.columns, training.X.T, strict=True):
        if column.name in own and column.ignored:
            notes.append(f"Ignored column {column.name!r}, which is constant in training.")
        elif n := int(np.isnan(x).sum()):
            notes.append(f"Filled in {n:,} missing values of {column.name!r} from similar rows.")
    if np.ptp(series.y) == 0:
        notes.append(f"The target is constant, so every forecast is {series.y[0]:g}.")
    return notes + bounds_hint(training) + fitted.notes
