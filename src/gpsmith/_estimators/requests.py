"""Check an estimator's settings, and turn them into a request to the pipeline."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpsmith._kernels.expression import Kernel, as_kernel, terms_of
from gpsmith._runtime.checks import check_choice, check_count, check_seconds, resolve_seed
from gpsmith._runtime.workers import count_workers
from gpsmith._search.gp_scorer import CRITERIA
from gpsmith._search.grammar import parse_factors
from gpsmith._search.strategies.registry import find_method
from gpsmith._selection.request import Assumptions, Request

MAX_BATCH = 1000


def kernel_request(settings: Mapping[str, Any], assumed: Assumptions) -> Request:
    return Request(
        kernel=as_kernel(settings["kernel"]),
        seed=resolve_seed(settings["random_state"]),
        max_iter=check_count("max_iter", settings["max_iter"], least=0),
        n_inducing=settings["n_inducing"],
        assumed=assumed,
    )


def search_request(settings: Mapping[str, Any], assumed: Assumptions) -> Request:
    strategy = find_method(settings["strategy"])
    count_workers(settings["n_jobs"])
    batch_size = _count_or_auto("batch_size", settings["batch_size"]) or strategy.batch_size
    if batch_size > MAX_BATCH:
        raise ValueError(f"batch_size is {batch_size:,}. Use {MAX_BATCH:,} at most.")
    factors, n_inducing = settings["base_kernels"], settings.get("n_inducing", "auto")
    include = settings.get("include")
    return Request(
        strategy=strategy,
        criterion=check_choice("criterion", settings.get("criterion", "auto"), CRITERIA),
        base_kernels=None if factors is None else [Kernel([[f]]) for f in parse_factors(factors)],
        include=None if include is None else as_kernel(include),
        max_evaluations=_count_or_auto("max_evaluations", settings["max_evaluations"]),
        seconds=check_seconds("max_time", settings["max_time"]),
        n_inducing=int(n_inducing) if isinstance(n_inducing, np.integer) else n_inducing,
        assumed=assumed,
        checkpoint=settings["checkpoint"],
        batch_size=batch_size,
        n_jobs=settings["n_jobs"],
        seed=resolve_seed(settings["random_state"]),
        seed_is_given=settings["random_state"] is not None,
        verbose=bool(settings["verbose"]),
    )


def read_rows_for(request: Request) -> dict[str, Any]:
    """Return the options of `Dataset.read`. A column that a kernel names is never ignored."""
    kernels = [request.kernel] if request.kernel else [*(request.base_kernels or [])]
    kernels += [request.include] if request.include else []
    factors = [factor for kernel in kernels for term in terms_of(kernel) for factor in term]
    needed = {name for factor in factors for name in factor.columns}
    return {"needed": needed, "drop_identifiers": request.kernel is None}


def _count_or_auto(name: str, value: Any) -> int | None:
    if isinstance(value, str) and value == "auto":
        return None
    return check_count(name, value, otherwise="'auto'")
