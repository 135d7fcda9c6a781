"""Carry a fit on some of the rows over to all of them."""

import time
from dataclasses import replace

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem, settle_sites
from gpsmith._gp.inference.protocol import Effort
from gpsmith._model.member import Member


def refit(start: Member, geometry: Geometry, effort: Effort) -> Member:
    """Fit from `start`'s parameters, on as many rows as help and as the deadline allows."""
    cov, theta = start.cov, start.theta
    problem = replace(start.problem, inference=start.inference.settled(cov, theta))
    for done in range(problem.inference.rounds):
        if not effort.max_iter or time.time() >= effort.deadline:
            break
        method = problem.inference.settled(cov, theta) if done else problem.inference
        rows, inference, allowed = method.for_fitting(effort)
        part = problem.take(rows, inference)
        found, part = fit_problem(part, cov, geometry, allowed, parent=Parent(cov, theta))
        theta, problem = found.theta, replace(problem, likelihood=part.likelihood)
    problem = settle_sites(problem, cov, theta)[0]
    return Member.of(start.training, start.kernel, theta, problem, start.weight)
