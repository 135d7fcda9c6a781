"""Carry a fit on some of the rows over to all of them."""

import time
from dataclasses import replace

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem, settle_sites
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats

_FIRST_SWEEPS = 4  # before the hyperparameters may move


def refitted(
    problem: Problem, cov: Covariance, theta: Floats, geometry: Geometry, effort: Effort
) -> tuple[Floats, Problem]:
    """Fit from `theta`, on as many rows as help and as the deadline allows."""
    problem = replace(problem, inference=problem.inference.settled(cov, theta))
    is_fitted = False
    for done in range(problem.inference.rounds):
        if not effort.max_iter or time.time() >= effort.deadline:
            break
        method = problem.inference.settled(cov, theta) if done else problem.inference
        rows, inference, allowed = method.for_fitting(
            effort._replace(n_functions=len(problem.sites))
        )
        part = settle_sites(
            problem.take(rows, inference), cov, theta, learn=True, sweeps=_FIRST_SWEEPS
        )
        found, part = fit_problem(part, cov, geometry, allowed, parent=Parent(cov, theta))
        theta, problem, is_fitted = found.theta, carried_over(part, problem), True
    problem = settle_sites(problem, cov, theta, learn=not is_fitted, deadline=effort.deadline)
    return theta, problem


def carried_over(part: Problem, whole: Problem) -> Problem:
    """Give the whole problem the likelihood of a part; its sites too, if that has every row."""
    is_whole = len(part.observed.y) == len(whole.observed.y)
    return replace(whole.with_sites(part.sites) if is_whole else whole, likelihood=part.likelihood)
