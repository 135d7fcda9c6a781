"""Fit one given kernel, from several starts."""

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._gp.fitting.refit import carried_over
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.fitting.starts import default_start
from gpsmith._gp.inference.protocol import Effort
from gpsmith._model.gp import GP
from gpsmith._model.problems import check_method, exact_on, geometry_of, pose
from gpsmith._search.rows import on_rows, search_rows
from gpsmith._selection.large_tables import best_refit, local_method
from gpsmith._selection.likelihood import settle_likelihood
from gpsmith._selection.request import Request

_FIRST_ROWS = 700  # on which the starts are compared
_MOST_FIRST = 5000  # where the method affords more
_RESTARTS = 3


def fit_kernel(dataset: Dataset, request: Request) -> tuple[GP, int]:
    """Return the GP, and the steps that the best of its starts took."""
    assert request.kernel is not None
    cov, max_iter, assumed = dataset.bind(request.kernel), request.max_iter, request.assumed
    if assumed.warping == "auto" and not max_iter:
        assumed = assumed._replace(warping=None)
    dataset = dataset.without_copies()
    check_method(dataset, request.n_inducing)
    likelihood, _ = settle_likelihood(dataset, assumed, request.kernel)
    whole = pose(dataset, likelihood, request.n_inducing, cov)
    rows = search_rows(whole, _FIRST_ROWS, Effort())[-_MOST_FIRST:]
    geometry = geometry_of(dataset, whole, rows)
    if max_iter == 0 or np.ptp(dataset.observed.y) == 0:
        theta = default_start(cov, geometry, make_prior(cov, geometry))
        return GP.of(dataset, cov, theta, whole).refitted(geometry, Effort(0)), 0
    is_exact = whole.inference.is_exact
    part = on_rows(whole, rows) if is_exact else exact_on(whole, rows)
    effort = Effort(max_iter, tolerance=1e-3)
    found, part = fit_problem(part, cov, geometry, effort, restarts=_RESTARTS, seed=request.seed)
    member = GP.of(dataset, cov, found.theta, carried_over(part, whole))
    effort = Effort(0 if is_exact and len(rows) == len(dataset.rows) else max_iter)
    if local := local_method(dataset, whole, request.n_inducing):
        return best_refit(member, local, geometry, effort), found.n_steps
    return member.refitted(geometry, effort), found.n_steps
