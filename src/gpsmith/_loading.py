"""Open any saved file."""

from typing import Any

import numpy as np

from gpsmith._estimators.regressor import GPRegressor
from gpsmith._estimators.searcher import KernelSearchRegressor
from gpsmith._formats import model as saving
from gpsmith._runtime.files import PathLike, document_kind, read_saved


def load(path: PathLike) -> Any:
    """Return the GPRegressor, KernelSearchRegressor or Optimizer that was saved at `path`."""
    content = read_saved(path)
    # A journal starts with a line of its own; a model may have been spread over many lines.
    first = content.partition(b"\n")[0]
    kind = document_kind(first if first.rstrip().endswith(b"}") else content, path)
    if kind == "optimizer":
        from gpsmith._optimizer.optimizer import read_optimizer

        return read_optimizer(path)
    if kind == "search":
        raise ValueError(
            f"{path} is a search's checkpoint, not a model. Run that search again with it, and "
            "save the result."
        )
    saved = saving.read_model(content, path)
    estimator = GPRegressor() if saved.estimator == "GPRegressor" else KernelSearchRegressor()
    with saving.blaming(path), np.errstate(all="ignore"):
        if unknown := saved.settings.keys() - estimator.get_params().keys():
            raise ValueError(f"It has an unknown setting, {min(unknown)!r}.")
        estimator.set_params(**saved.settings)._adopt(saved.model, **saved.state)
        if not all(np.isfinite(c.variance_share) for c in estimator.components_):
            raise ValueError("Its parameters give no finite prediction.")
    return estimator
