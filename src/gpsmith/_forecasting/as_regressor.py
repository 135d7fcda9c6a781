"""A Forecaster of one series answers as a regressor does, so that its file serves `predict`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from gpsmith._data.columns import Column
from gpsmith._estimators.arguments import as_noise, as_target, matching_frame
from gpsmith._estimators.searcher import KernelSearchRegressor
from gpsmith._forecasting.core import Core
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.fitting import notes_on
from gpsmith._forecasting.frames import encode_covariates, read_times
from gpsmith._forecasting.series import Series
from gpsmith._search.trials import Evaluation, Outcome

_TAKE_ROWS = (
    "predict",
    "predict_mean",
    "predict_quantiles",
    "predict_interval",
    "sample_y",
    "decompose",
)
_OTHERS = (
    "kernel_",
    "components_",
    "candidates_",
    "warping_",
    "likelihood_",
    "select",
    "to_sklearn",
    "to_gpytorch",
    "to_latex",
)


class AsRegressor(Core):
    def __getattr__(self, name: str) -> Any:
        own = ("summary_", "feature_names_in_", "n_features_in_", "score")
        if name not in (*_TAKE_ROWS, *_OTHERS, *own):
            return super().__getattribute__(name)  # which raises the first error again
        if None not in self._fitted:
            raise AttributeError(f"{name} is of one series. Take it from forecaster[name].")
        regressor, columns = self._regressor, self._columns
        if name in _TAKE_ROWS:
            method = getattr(regressor, name)
            return lambda X, *args, **options: method(self._model_frame(X), *args, **options)
        if name == "summary_":
            inputs, notes = {c.name: c.kind for c in columns}, notes_on(self._fits[None])
            return replace(regressor.summary_, inputs=inputs, notes=self._notes + notes)
        if name == "score":
            return lambda X, y, sample_weight=None: r2_score(
                y, self.predict(X), sample_weight=sample_weight
            )
        names = np.array([column.name for column in columns], dtype=object)
        shape = {"feature_names_in_": names, "n_features_in_": len(names)}
        return shape[name] if name in shape else getattr(regressor, name)

    @property
    def _columns(self) -> list[Column]:
        roles = self._inputs.roles
        return [roles.time, *(roles.covariates[j] for j in self._fits[None].covariates)]

    @property
    def _regressor(self) -> Any:
        if "regressor" not in self._cache:
            self._cache["regressor"] = as_regressor(self._fits[None])
        return self._cache["regressor"]

    def _rows(self, X: Any) -> pd.DataFrame:
        frame = matching_frame(X, self._columns, True, "Forecaster")
        return frame.set_axis([column.name for column in self._columns], axis=1)

    def _model_frame(self, X: Any) -> pd.DataFrame:
        """Return the columns that the model reads, from those that the user knows."""
        frame, fitted, roles = self._rows(X), self._fits[None], self._inputs.roles
        stamps = read_times(roles.time, frame[roles.time.name])
        rows = Series(None, stamps, np.zeros(len(frame)), encode_covariates(frame, roles))
        schema = fitted.model.training.schema
        encoded = fitted.inputs.encoded(schema, rows, fitted.series.clock)
        columns = {c.name: c.decode(x) for c, x in zip(schema.columns, encoded.T, strict=True)}
        return pd.DataFrame(columns).set_axis(frame.index)

    def _with_target(self, X: Any, y: Any, noise: Any) -> pd.DataFrame:
        frame, roles = self._rows(X).reset_index(drop=True), self._inputs.roles
        frame[roles.target] = target = as_target(y, len(frame))
        if noise is not None and roles.noise is None:
            roles = roles._replace(noise="standard error")
            self._inputs = replace(self._inputs, roles=roles)
        if roles.noise:
            frame[roles.noise] = 0.0 if noise is None else as_noise(noise, target) ** 0.5  # type: ignore[operator]
        return frame


def as_regressor(fitted: Fitted) -> KernelSearchRegressor:
    """The candidates of a search by parts are its members, scored by their log weights."""
    trials = fitted.trials or [
        Evaluation(m.kernel, Outcome(float(np.log(m.weight)), tuple(m.theta.tolist())), 0.0)
        for m in fitted.model.members
    ]
    regressor = KernelSearchRegressor(random_state=fitted.seed)
    return regressor._adopt(fitted.model, named=True, seed=fitted.seed, trials=trials)
