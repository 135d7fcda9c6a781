"""Fit one given kernel."""

from typing import Any

import numpy as np

from gpsmith._discovery.large_tables import best_refit, local_method
from gpsmith._discovery.refitting import refit
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._gp.fitting.refit import carried_over
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.fitting.starts import default_start
from gpsmith._gp.inference.protocol import Effort
from gpsmith._kernels.expression import Kernel
from gpsmith._model.member import Member
from gpsmith._model.training import Training

_FIRST_ROWS = 700  # on which the starts are compared
_MOST_FIRST = 5000  # where the method affords more
_RESTARTS = 3


def fit_kernel(
    training: Training,
    kernel: Kernel,
    n_inducing: Any,
    max_iter: int,
    seed: int,
    deadline: float = np.inf,
) -> tuple[Member, int]:
    """Return the GP, and the steps that the best of its starts took."""
    data, cov = training.data, training.bind(kernel)
    whole = training.problem(training.choose_inference(n_inducing, cov))
    rows = sample_rows(len(data.y), _FIRST_ROWS)
    if not whole.needs_refining:
        rows = whole.inference.search_rows(_FIRST_ROWS, Effort(deadline=deadline))[-_MOST_FIRST:]
    geometry, effort = training.geometry(rows), Effort(max_iter, tolerance=1e-3, deadline=deadline)
    if max_iter == 0 or np.ptp(training.observed.y) == 0:
        theta = default_start(cov, geometry, make_prior(cov, geometry))
        return refit(Member.of(training, kernel, theta, whole), geometry, Effort(max_iter=0)), 0
    part = training.exact_problem(rows)
    if whole.inference.keeps_search_fits:
        part = whole.take(rows, whole.inference.for_search(rows))
    found, part = fit_problem(part, cov, geometry, effort, restarts=_RESTARTS, seed=seed)
    whole = carried_over(part, whole)
    is_final = len(rows) == len(data.y) and whole.inference.keeps_search_fits
    effort = Effort(0 if is_final else max_iter, deadline=deadline)
    member = Member.of(training, kernel, found.theta, whole)
    if local := local_method(training, n_inducing):
        return best_refit(member, local, geometry, effort), found.n_steps
    return refit(member, geometry, effort), found.n_steps
