"""Fit one given kernel."""

import numpy as np

from gpsmith._discovery.refitting import refit
from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.newton import Effort
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._gp.fitting.starts import default_start
from gpsmith._gp.inference.exact import Exact
from gpsmith._kernels.expression import Kernel
from gpsmith._model.engines import Method, sample_rows, settle_inference
from gpsmith._model.model import Member
from gpsmith._model.training import Training

_FIRST_ROWS = 700  # on which the starts are compared
_RESTARTS = 3


def fit_kernel(
    training: Training,
    kernel: Kernel,
    method: Method,
    max_iter: int,
    seed: int,
    deadline: float = np.inf,
) -> tuple[Member, int]:
    """Return the GP, and the steps that the best of its starts took."""
    data, cov = training.data, training.bind(kernel)
    rows = sample_rows(len(data.y), _FIRST_ROWS)
    geometry, effort = training.geometry(rows), Effort(max_iter, tolerance=1e-3, deadline=deadline)
    if max_iter == 0 or np.ptp(data.y) == 0:
        theta = default_start(cov, geometry, make_prior(cov, geometry))
        return Member(training, kernel, theta, settle_inference(method, cov, theta, data)), 0
    found = fit(Exact(data.take(rows)), cov, geometry, effort, restarts=_RESTARTS, seed=seed)
    member = Member(training, kernel, found.theta)
    if method == "exact" and len(rows) == len(data.y):
        return member, found.n_steps
    return refit(member, geometry, method, effort._replace(tolerance=0.02)), found.n_steps
