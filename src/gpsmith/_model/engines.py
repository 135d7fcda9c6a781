"""Choose exact, sparse or windowed inference, and fit on many rows by way of fewer."""

import os
from typing import Any, Literal

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.fitting.fit import Engine
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.inducing import greedy_rows
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.inference.windowed import Windowed
from gpsmith._kernels.covariance import Covariance
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._runtime.checks import check_count

# How a GP is computed. A sparse one is asked for by a count, and held as its inducing rows.
Method = Literal["exact", "windowed"] | int
Inference = Literal["exact", "windowed"] | Ints

_MAX_EXACT_SERIES, _MAX_EXACT_TABLE = 2500, 4000  # rows, under n_inducing="auto"
_SPARSE_WORK = 5e11  # rows × inducing², under n_inducing="auto"
_MATRICES = 5  # of the largest size, that a fit holds at once


def choose_method(n_inducing: Any, training: Training) -> Method:
    """Read the user's `n_inducing`, and refuse what would not fit in memory."""
    n = len(training.rows)
    if isinstance(n_inducing, str) and n_inducing == "auto":
        if n <= (_MAX_EXACT_SERIES if training.is_series else _MAX_EXACT_TABLE):
            return "exact"
        if training.is_series and len(np.unique(training.data.X)) > _MAX_EXACT_SERIES // 2:
            return "windowed"
        return int(np.clip(np.sqrt(_SPARSE_WORK / n), 200, 3500))
    count = None
    if n_inducing is not None:
        count = min(check_count("n_inducing", n_inducing, otherwise="'auto' or None"), n)
    needed, memory = _MATRICES * 8 * (count or n) ** 2, _memory()
    if needed > memory:
        what = f"{count:,} inducing rows need" if count else f"An exact GP on {n:,} rows needs"
        raise ValueError(
            f"{what} about {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f} GB. "
            "Use n_inducing='auto', or a number such as 1000."
        )
    return count or "exact"


def _memory() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if os.name == "posix" else 32e9


def settle_inference(method: Method, cov: Covariance, theta: Floats, data: Data) -> Inference:
    return method if isinstance(method, str) else greedy_rows(cov, theta, data.X, method, seed=0)


def make_engine(data: Data, inference: Inference) -> Engine:
    if isinstance(inference, str):
        return Exact(data) if inference == "exact" else Windowed(data)
    return Sparse(data, data.X[inference])


def sample_rows(n: int, size: int, seed: int = 0) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(n)[:size])
