"""A Forecaster of one series answers as a regressor does, so that its file serves `predict`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column
from gpsmith._estimators.arguments import as_noise, as_target, matching_frame
from gpsmith._estimators.predicting import PredictsNumbers
from gpsmith._estimators.summary import FitSummary, summarise
from gpsmith._forecasting.frames import encode_covariates, read_times
from gpsmith._forecasting.series import Roles, Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._model.forecasts import OnSteps
from gpsmith._search.result import Selection
from gpsmith._search.trials import Candidate

if TYPE_CHECKING:  # a forecast does not wait for scikit-learn to be imported
    from gpsmith._estimators.regressor import GPRegressor


class LoneSeries(PredictsNumbers):
    _fitted: Any
    notes_: Any
    _named = True

    @property
    def _lone(self) -> SeriesModel:
        if None not in self._fitted:
            raise AttributeError("That is of one series. Take it from forecaster[name].")
        return self._fitted[None]

    @property
    def _selection(self) -> Selection:
        return self._lone.selection

    @property
    def _columns(self) -> list[Column]:
        roles = self._lone.inputs.roles
        return [roles.time, *(roles.covariates[j] for j in self._lone.covariates)]

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self._columns], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self._columns)

    @property
    def summary_(self) -> FitSummary:
        inputs = {column.name: column.kind for column in self._columns}
        return replace(summarise(self._selection), inputs=inputs, notes=self.notes_)  # type: ignore[arg-type]

    @property
    def candidates_(self) -> list[Candidate]:
        return self._selection.candidates()

    def select(self, i: int | None = None) -> "GPRegressor":
        """Return `candidates_[i]` as a fitted GPRegressor; by default the weightiest."""
        from gpsmith._estimators.fitting import select
        from gpsmith._estimators.regressor import GPRegressor

        return select(self._selection, i, GPRegressor, vars(self), named=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of `predict`."""
        from sklearn.metrics import r2_score

        return r2_score(y, self.predict(X), sample_weight=sample_weight)

    def _user_rows(self, X: Any) -> pd.DataFrame:
        frame = matching_frame(X, self._columns, True, "Forecaster")
        return frame.set_axis([column.name for column in self._columns], axis=1)

    def _rows(self, frame: pd.DataFrame) -> Series:
        roles = self._lone.inputs.roles
        stamps = read_times(roles.time, frame[roles.time.name])
        if stamps.hasnans:
            raise ValueError(
                f"Row {stamps.isna().argmax() + 1:,} has no {roles.time.name!r}. Give its time, or "
                "remove it."
            )
        return Series(None, stamps, np.zeros(len(frame)), encode_covariates(frame, roles))

    def _runs(self, X: Any) -> Iterator[OnSteps]:
        if self._model.by_lead:
            yield from self._lone.runs(self._rows(self._user_rows(X)))

    def _frame(self, X: Any) -> pd.DataFrame:
        frame, fitted = self._user_rows(X), self._lone
        schema = fitted.model.dataset.schema
        encoded = fitted.inputs.encoded(schema, self._rows(frame), fitted.series, fitted.clock)
        columns = {c.name: c.decode(x) for c, x in zip(schema.columns, encoded.T, strict=True)}
        return pd.DataFrame(columns).set_axis(frame.index)

    def _with_target(self, X: Any, y: Any, noise: Any) -> tuple[pd.DataFrame, Roles]:
        """Turn the arguments of a regressor's `update` into a table, and its columns' roles."""
        frame, roles = self._user_rows(X).reset_index(drop=True), self._lone.inputs.roles
        frame[roles.target] = target = as_target(y, len(frame))
        variances = as_noise(noise, target)
        if variances is not None and roles.noise is None:
            roles = roles._replace(noise="standard error")
        if roles.noise:
            frame[roles.noise] = 0.0 if variances is None else np.sqrt(variances)
        return frame, roles
