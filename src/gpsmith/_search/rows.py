"""The rows on which candidates are compared, and the method of inference that compares them."""

import numpy as np

from gpsmith._gp.data import sample_rows
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Effort, Inference
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.inference.toeplitz import Toeplitz
from gpsmith._gp.problem import Problem
from gpsmith._runtime.arrays import Ints


def is_toeplitz(whole: Problem) -> bool:
    """Say whether fits cost the square of the rows. Sites would soon spoil that structure."""
    return isinstance(whole.inference, Toeplitz) and not whole.needs_refining


def search_rows(whole: Problem, size: int, effort: Effort) -> Ints:
    """Return a sample of `size` rows, or all the latest that Toeplitz algebra has time for."""
    if is_toeplitz(whole):
        return whole.inference.for_fitting(effort)[0]
    return sample_rows(len(whole.observed.y), size)


def on_rows(whole: Problem, rows: Ints, *, keeps_sparse: bool = False) -> Problem:
    """Return the problem on some rows. It is exact, unless inducing rows are quicker or wanted."""
    method: Inference = whole.inference
    if method.is_exact and len(rows) == len(whole.observed.y):
        return whole
    data = method.data.take(rows)
    if isinstance(method, Sparse) and (keeps_sparse or len(method.Z) < len(rows) // 4):
        distinct = np.unique(data.X, axis=0)
        return whole.take(rows, Sparse(data, distinct[sample_rows(len(distinct), len(method.Z))]))
    return whole.take(rows, method.on(data) if method.is_exact else Exact(data))
