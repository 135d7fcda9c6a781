"""Make ready for a search: settle the likelihood, choose the rows, and build the scorer."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpsmith._discovery.input_warping import with_warped_inputs
from gpsmith._discovery.large_tables import local_method
from gpsmith._discovery.likelihood_options import Options, likelihood_options
from gpsmith._discovery.pilot import Assumptions, choose_likelihood
from gpsmith._discovery.release_pilot import prepare_as_version_1
from gpsmith._discovery.vocabulary import make_grammar
from gpsmith._gp.data import sample_rows
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import Kernel
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints
from gpsmith._runtime.files import PathLike
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.strategies.registry import Method

SEARCH_ROWS = 1000
# A large table's error rests on its final fits, and hardly on the kernel that a few rows suggest.
_LARGE_ROWS = 500
_HOLDOUT_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Request:
    """A search's checked settings. None stands for "auto"."""

    strategy: Method
    criterion: str
    base_kernels: Sequence[Kernel] | None
    max_evaluations: int | None
    seconds: float
    n_inducing: Any
    assumed: Assumptions
    checkpoint: PathLike | None
    batch_size: int
    n_jobs: int | None
    seed: int
    seed_is_given: bool
    verbose: bool

    @property
    def is_default(self) -> bool:
        return self.strategy.name == "auto" and self.base_kernels is None


class Prepared(NamedTuple):
    training: Training  # under the likelihood that candidates are compared by
    whole: Problem  # on all of its rows
    rows: Ints  # that the search sees
    scorer: GPScorer
    options: Options | None  # of a table
    is_large: bool


def prepare(
    training: Training, request: Request, deadline: float = math.inf, *, as_version_1: bool = False
) -> Prepared:
    if as_version_1:
        training = prepare_as_version_1(training, request.assumed.transform)
    else:
        training = choose_likelihood(training, request.assumed, deadline=deadline)
    is_table, options = not (training.schema.is_series or as_version_1), None
    if is_table and request.is_default:
        training = with_warped_inputs(training, request.assumed, deadline)
    if is_table:
        options = likelihood_options(training, request.assumed, deadline)
        training = options.searched
    is_large = is_table and request.is_default and bool(local_method(training, request.n_inducing))

    whole = training.problem(training.choose_inference(request.n_inducing))
    most = _LARGE_ROWS if is_large else SEARCH_ROWS
    rows, held_out = _search_rows(training, whole, request, most)
    usual = np.setdiff1d(rows, options.far) if options else rows
    geometry = training.geometry(usual)
    is_literal = request.strategy.is_literal and isinstance(request.n_inducing, int)
    method = whole.inference.as_asked(usual) if is_literal else whole.inference.for_search(usual)
    problem = whole.take(usual, method)
    grammar = make_grammar(
        training,
        method.data.X,
        geometry,
        request.base_kernels,
        rich=request.strategy.name == "auto",
        is_table=is_table,
    )
    scored = None if held_out is None else training.observed.take(held_out)
    scorer = GPScorer(problem, grammar, geometry, request.criterion, scored)
    return Prepared(training, whole, rows, scorer, options, is_large)


def _search_rows(
    training: Training, whole: Problem, request: Request, most: int
) -> tuple[Ints, Ints | None]:
    """Return the rows that candidates are fitted on, and those that "holdout" scores them on."""
    n = len(training.rows)
    size = int(np.clip(200 * math.sqrt(min(request.seconds, 1e6)), 300, most))
    size, effort = most if request.checkpoint else size, Effort()
    if not request.checkpoint:
        effort = Effort(deadline=time.time() + request.seconds)
    rows = (
        sample_rows(n, size) if whole.needs_refining else whole.inference.search_rows(size, effort)
    )
    if request.criterion != "holdout":
        return rows, None
    if n < 10:
        raise ValueError(f"criterion='holdout' needs 10 rows, and there are {n}. Use 'auto'.")
    cut = len(rows) - round(_HOLDOUT_SHARE * len(rows))
    if not training.schema.is_series:  # a series holds out its end
        rows = np.random.default_rng(0).permutation(rows)
    return np.sort(rows[:cut]), rows[cut:]
