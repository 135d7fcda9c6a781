"""Check a Forecaster's settings, and turn them into a recipe for each series."""

import math
import time
from numbers import Real
from typing import Any

import numpy as np

from gpsmith._estimators.searcher import KernelSearchRegressor
from gpsmith._forecasting.fitting import Recipe
from gpsmith._forecasting.inputs import Inputs
from gpsmith._runtime.checks import resolve_seed
from gpsmith._runtime.files import check_writable, document_kind, is_document, read_saved

_MAX_PERIODS = 12
_OF_THE_SEARCH = ("strategy", "base_kernels", "max_evaluations", "batch_size", "random_state")


def make_recipe(settings: dict[str, Any], inputs: Inputs, share: float, given: Any) -> Recipe:
    """`given` is a regressor whose own settings are to serve, where these leave the default.

    The fits have a `share` of the time limit.
    """
    seed, names = resolve_seed(settings["random_state"]), KernelSearchRegressor().get_params()
    search = KernelSearchRegressor(**{name: settings[name] for name in settings if name in names})
    request, periods = search._request(), _periods(settings["periods"])
    if settings["checkpoint"] is not None:
        check_writable(settings["checkpoint"])
    regressor = None
    if given is not None:
        regressor = _like(given, search)
    elif search.strategy != "auto" or search.base_kernels or _is_a_searchs(search.checkpoint):
        regressor = search
    if regressor is not None and (periods is not None or inputs.holidays):
        raise ValueError(
            "periods and holidays need the forecaster's own search. Leave them out, or leave out "
            "strategy and base_kernels and give data, not a model."
        )
    return Recipe(
        inputs=inputs,
        periods=periods,
        assumed=request.assumed,
        max_fits=request.max_evaluations or math.inf,
        seed=seed,
        regressor=regressor,
        deadline=time.time() + share * request.seconds,
        verbose=request.verbose,
    )


def _like(given: Any, search: KernelSearchRegressor) -> Any:
    settings = {**given.get_params(), "random_state": given.summary_.seed}
    if "strategy" in settings:
        own, usual = search.get_params(), KernelSearchRegressor().get_params()
        settings |= {name: own[name] for name in _OF_THE_SEARCH if own[name] != usual[name]}
        settings |= {name: own[name] for name in ("n_jobs", "verbose", "checkpoint")}
    return type(given)(**settings)


def _is_a_searchs(checkpoint: Any) -> bool:
    """The first release's `forecast` kept a free search's candidates, and that search resumes."""
    if checkpoint is None or not is_document(checkpoint):
        return False
    return document_kind(read_saved(checkpoint).partition(b"\n")[0], checkpoint) == "search"


def _periods(given: Any) -> list[float] | None:
    if isinstance(given, str) and given == "auto":
        return None
    periods = [] if given is None else list(np.ravel(np.array(given, dtype=object)))
    if len(periods) > _MAX_PERIODS or not all(
        isinstance(period, Real) and 0 < float(period) < math.inf for period in periods
    ):
        raise ValueError(
            f"periods is {given!r:.80}. Use 'auto', or a list of up to {_MAX_PERIODS} positive "
            "lengths such as [7, 365.25]: in days for dates, and else in the time's own unit."
        )
    return [float(period) for period in periods]
