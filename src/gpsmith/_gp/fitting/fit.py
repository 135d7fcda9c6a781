"""Fit one covariance's hyperparameters to one data set, from start to finish."""

import math
from functools import partial

import numpy as np

from gpsmith._gp.fitting.descent import descend
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Fit, Objective, newton_fit
from gpsmith._gp.fitting.priors import Prior, count_parameters, make_prior, natural_steps
from gpsmith._gp.fitting.starts import screened_start
from gpsmith._gp.inference.protocol import Effort, Inference
from gpsmith._gp.linalg import FitError, reuse_freed_matrices
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats

# A Newton step costs the cube of the parameters. On 172 rows of 100 columns, gradients alone got as
# far in half the time at 300 parameters. At 600 and 800 they took a twentieth and a fifth of it,
# and ended 29 higher and 15 lower in the evidence.
_MOST_FOR_NEWTON = 300


def fit(
    engine: Inference,
    cov: Covariance,
    geometry: Geometry,
    effort: Effort,
    *,
    parent: Parent | None = None,
    restarts: int = 0,
    seed: int = 0,
    prior: Prior | None = None,
) -> Fit:
    """Maximise the posterior of theta, from a screened start and `restarts` random ones.

    Under a `prior` of the caller's, the parent has the same kernel, and its theta is the start.
    """
    reuse_freed_matrices()
    with_curvature = newton_fit if len(cov.parameters) <= _MOST_FOR_NEWTON else _curvature_last
    climb = with_curvature if engine.has_information else _gradient_fit
    if prior is not None and parent is not None:
        with np.errstate(all="ignore"):
            return climb(Objective(engine, cov, geometry, prior), parent.theta, effort)
    prior, rng = make_prior(cov, geometry), np.random.default_rng(seed)

    value = partial(engine.value, cov)
    fits, failure = [], None
    for attempt in range(1 + restarts):
        source, draws = (None, rng) if attempt else (parent, None)
        try:
            with np.errstate(all="ignore"):
                start = screened_start(value, cov, geometry, prior, source, draws, effort.deadline)
                fits.append(climb(Objective(engine, cov, geometry, prior), start, effort))
        except FitError as error:
            failure = error
        else:
            effort = effort._replace(bar=max(effort.bar, fits[-1].log_evidence))
    if not fits:
        raise FitError(str(failure))
    return max(fits, key=lambda found: found.log_evidence)


def bic_score(log_likelihood: float, cov: Covariance, n: int) -> float:
    """Return −BIC/2, which approximates the log evidence."""
    return log_likelihood - 0.5 * count_parameters(cov) * math.log(n)


def _curvature_last(objective: Objective, start: Floats, effort: Effort) -> Fit:
    """Climb by gradients, and find the curvature once, for the same evidence as a Newton fit's."""
    # The climb would hold its BIC against the bar, and that is far lower with so many parameters.
    top = _gradient_fit(objective, start, effort._replace(bar=-math.inf))
    found = newton_fit(objective, top.theta, effort._replace(max_iter=0))
    return found._replace(n_steps=top.n_steps, finished=top.finished)


def _gradient_fit(objective: Objective, start: Floats, effort: Effort) -> Fit:
    engine, cov, geometry, prior = objective
    n = len(engine.data.y)

    def loss(theta: Floats) -> tuple[float, Floats]:
        value, gradient = engine.value_and_gradient(cov, theta)
        return prior.penalty(theta) - value, prior.penalty_gradient(theta) - gradient

    steps = natural_steps(cov, geometry, start)
    steps = np.where(steps < 1, steps / 4, steps)
    # ftol is relative to the loss, which is of the order of n.
    options = {"maxiter": effort.max_iter, "ftol": effort.tolerance / (10 * n), "maxcor": 20}
    occam = -bic_score(0.0, cov, n)
    found = descend(
        loss,
        start,
        prior.lower,
        prior.upper,
        options=options,
        steps=steps,
        deadline=effort.deadline,
        bar=prior.penalty(start) - effort.bar - occam,
    )
    bound = prior.penalty(found.x) - found.loss
    return Fit(found.x, bound, bound - occam, found.n_steps, finished=not found.given_up)
