"""Open any saved file."""

from typing import Any

import numpy as np

from gpsmith._estimators.classifiers import GPClassifier, KernelSearchClassifier
from gpsmith._estimators.regressor import GPRegressor
from gpsmith._estimators.searcher import KernelSearchRegressor
from gpsmith._formats import model as saving
from gpsmith._runtime.files import PathLike, read_saved, saved_kind

_ESTIMATORS = {
    kind.__name__: kind
    for kind in (GPRegressor, KernelSearchRegressor, GPClassifier, KernelSearchClassifier)
}


def load(path: PathLike) -> Any:
    """Return the estimator, Forecaster or Optimizer that was saved at `path`."""
    content = read_saved(path)
    kind = saved_kind(content, path)
    if kind == "optimizer":
        from gpsmith._optimizer.optimizer import read_optimizer

        return read_optimizer(path)
    if kind == "forecaster":
        from gpsmith._forecasting.forecaster import read_forecaster

        return read_forecaster(content, path)
    if kind in ("search", "forecasts"):
        raise ValueError(
            f"{path} is a search's checkpoint, not a model. Run that search again with it, and "
            "save the result."
        )
    saved = saving.read_model(content, path)
    with saving.blaming(path), np.errstate(all="ignore"):
        if saved.estimator not in _ESTIMATORS:
            raise ValueError(f"Its estimator, {saved.estimator!r:.80}, is unknown.")
        estimator = _ESTIMATORS[saved.estimator]()
        if unknown := saved.settings.keys() - estimator.get_params().keys():
            raise ValueError(f"It has an unknown setting, {min(unknown)!r}.")
        if hasattr(estimator, "select") and all(trial.failed for trial in saved.selection.trials):
            raise ValueError("It has no candidate.")
        if hasattr(estimator, "predict_proba") != bool(
            saved.selection.model.dataset.schema.classes
        ):
            raise ValueError("Its target does not suit its estimator.")
        estimator.set_params(**saved.settings)._adopt(saved.selection, saved.named)
    return estimator
