"""Find the structure a Gaussian process should have.

Names are imported when first used, so that the command answers `--help` at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpsmith._estimators.classifiers import GPClassifier, KernelSearchClassifier
    from gpsmith._estimators.regressor import GPRegressor
    from gpsmith._estimators.searcher import KernelSearchRegressor
    from gpsmith._estimators.summary import FitSummary
    from gpsmith._explain.findings import Finding
    from gpsmith._forecasting.forecaster import Forecaster
    from gpsmith._kernels.expression import Kernel
    from gpsmith._loading import load
    from gpsmith._model.components import Component
    from gpsmith._optimizer.loop import minimize
    from gpsmith._optimizer.optimizer import Optimizer
    from gpsmith._optimizer.trial import Trial
    from gpsmith._search.strategies.dtergens.settings import DTERGENS
    from gpsmith._search.trials import Candidate
    from gpsmith._selection.black_box import SearchResult, search_kernel

__all__ = [
    "DTERGENS",
    "Candidate",
    "Component",
    "Finding",
    "FitSummary",
    "Forecaster",
    "GPClassifier",
    "GPRegressor",
    "Kernel",
    "KernelSearchClassifier",
    "KernelSearchRegressor",
    "Optimizer",
    "SearchResult",
    "Trial",
    "load",
    "minimize",
    "search_kernel",
]

_MODULES = {
    "DTERGENS": "_search.strategies.dtergens.settings",
    "Forecaster": "_forecasting.forecaster",
    "GPRegressor": "_estimators.regressor",
    "GPClassifier": "_estimators.classifiers",
    "KernelSearchClassifier": "_estimators.classifiers",
    "Candidate": "_search.trials",
    "Component": "_model.components",
    "SearchResult": "_selection.black_box",
    "Finding": "_explain.findings",
    "FitSummary": "_estimators.summary",
    "Kernel": "_kernels.expression",
    "KernelSearchRegressor": "_estimators.searcher",
    "Optimizer": "_optimizer.optimizer",
    "Trial": "_optimizer.trial",
    "load": "_loading",
    "minimize": "_optimizer.loop",
    "search_kernel": "_selection.black_box",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("gpsmith")
    if name not in _MODULES:
        raise AttributeError(f"module 'gpsmith' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpsmith.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
