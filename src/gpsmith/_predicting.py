"""Predict from a saved model without an estimator, as scikit-learn takes a second to import."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._data.columns import own_columns
from gpsmith._formats.model import KIND, blaming, read_model
from gpsmith._model.components import check_shares, find_components
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike, read_saved, saved_kind


class _Columns(NamedTuple):
    inputs: dict[str, str]
    levels: dict[str, list[str]]
    ranges: dict[str, tuple[Any, Any]]


class Predictor:
    """What the command `predict` uses of an estimator, under the same names."""

    def __init__(self, model: Model):
        self._model, dataset = model, model.dataset
        self.feature_names_in_ = [column.name for column in own_columns(dataset.columns)]
        self.n_features_in_ = len(self.feature_names_in_)
        self.summary_ = _Columns(dataset.kinds(), dataset.levels(), dataset.ranges())
        if dataset.schema.classes:
            self.classes_ = np.array(dataset.schema.classes)

    def predict_mean(self, X: pd.DataFrame) -> Floats:
        return self._model.mean(self._model.inputs(X))

    predict_proba = predict_mean

    def predict_quantiles(self, X: pd.DataFrame, quantiles: Sequence[float], *, of: str) -> Floats:
        return self._model.quantiles(self._model.inputs(X), quantiles, of_mean=of == "mean")


def open_for_prediction(path: PathLike) -> Any:
    """Return a Predictor for a model's file, and what `load` gives for any other."""
    content = read_saved(path)
    if saved_kind(content, path) != KIND:
        from gpsmith._loading import load

        return load(path)
    model = read_model(content, path).selection.model
    with blaming(path), np.errstate(all="ignore"):
        if not model.dataset.schema.classes:
            check_shares(find_components(model.lead).values())
    return Predictor(model)
