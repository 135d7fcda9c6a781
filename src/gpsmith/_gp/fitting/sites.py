"""Fit a GP under any likelihood, by turns of hyperparameter steps and of site updates.

The evidence of expectation propagation is stationary in the sites, so a step on fixed sites has
the right gradient, and few turns are needed.
"""

import math
import time
from dataclasses import replace
from functools import partial

import numpy as np

from gpsmith._gp.data import NOISE, join, split
from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Fit
from gpsmith._gp.fitting.priors import Prior, make_prior
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.protocol import Latent, climb
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats

_TURNS, _SWEEPS_IN_A_TURN, _SWEEPS = 8, 3, 25
_STEPS_IN_A_TURN = 8  # further on, the sites no longer suit the parameters
_ROUGHER = 10.0  # a turn costs several steps, so it must gain this many times their tolerance
_AT_REST = 1e-3  # a mean squared move of 3% of a site's standard deviation


def fit_problem(
    problem: Problem,
    cov: Covariance,
    geometry: Geometry,
    effort: Effort,
    *,
    parent: Parent | None = None,
    restarts: int = 0,
    seed: int = 0,
    prior: Prior | None = None,
) -> tuple[Fit, Problem]:
    """Return the fit, and the problem with the sites and the likelihood that go with it."""
    fit_on = partial(fit, cov=cov, geometry=geometry, seed=seed, prior=prior)
    if not problem.needs_refining:
        return fit_on(problem.engine, effort=effort, parent=parent, restarts=restarts), problem
    tolerance, n_steps, evidence = _ROUGHER * effort.tolerance, 0, -math.inf
    for _ in range(_TURNS):
        bar = -math.inf if problem.excess is None else effort.bar - problem.excess
        steps = effort.max_iter if parent is None else min(effort.max_iter, _STEPS_IN_A_TURN)
        turn = Effort(steps, tolerance / 2, bar, effort.deadline)
        found = fit_on(problem.engine, effort=turn, parent=parent, restarts=restarts)
        restarts, n_steps = 0, n_steps + found.n_steps
        if not found.finished and problem.excess is not None:
            return found.shifted(problem.excess)._replace(n_steps=n_steps), problem
        was_settled, cavity = problem.excess is not None, problem.cavity(cov, found.theta)
        noise = None
        if problem.likelihood.weighs_rows:
            hyperprior = prior or make_prior(cov, geometry)
            found, problem, noise = _rescaled(found, problem, cavity, hyperprior)
        problem, sweep = problem.refined(cavity, learn=True, noise=noise)
        found = found.shifted(sweep.excess)._replace(n_steps=n_steps)
        parent = Parent(cov, found.theta)
        # First sites err all in one direction, which `sweep.gain` does not see.
        left = min(sweep.gain, abs(found.log_evidence - evidence)) if was_settled else math.inf
        if left < tolerance or not found.finished:
            break
        evidence = found.log_evidence
        if evidence + 3 * left < effort.bar:
            return found._replace(finished=False), problem
        if left > _ROUGHER * tolerance:
            problem = settle_sites(problem, cov, found.theta, learn=True, sweeps=_SWEEPS_IN_A_TURN)
    return found, problem


def _rescaled(
    found: Fit, problem: Problem, cavity: Latent, prior: Prior
) -> tuple[Fit, Problem, Floats]:
    """Move the noise's level with the rows' weights free to follow, and return the rows' noise.

    A step on fixed weights is one of EM, which creeps: it left the scale up to twice too large.
    """
    kernel_theta, level = split(found.theta)
    likelihood, observed, best = problem.likelihood, problem.observed, found.theta[NOISE]
    white = np.maximum(cavity.noise - level, 0.0)

    def under(log_level: float) -> Latent:
        return cavity._replace(noise=white + math.exp(log_level))

    def objective(log_level: float) -> float:
        logs = likelihood.tilt(observed, under(log_level)).log_probability
        tempering = observed.lost_weight * log_level / 2
        return logs.sum() + tempering - prior.penalty(join(kernel_theta, log_level))

    best = climb(objective, best, prior.lower[NOISE], prior.upper[NOISE])
    likelihood = likelihood.learnt(observed, under(best))  # the two trade off along a ridge
    best = climb(objective, best, prior.lower[NOISE], prior.upper[NOISE])
    theta = join(kernel_theta, best)
    evidence = found.log_evidence + prior.penalty(found.theta) - prior.penalty(theta)
    evidence += observed.lost_weight * (best - found.theta[NOISE]) / 2
    found = found._replace(theta=theta, log_evidence=evidence)
    return found, replace(problem, likelihood=likelihood), under(best).noise


def settle_sites(
    problem: Problem,
    cov: Covariance,
    theta: Floats,
    *,
    learn: bool = False,
    sweeps: int = _SWEEPS,
    deadline: float = math.inf,
) -> Problem:
    """Update the sites until they rest; with `learn`, the likelihood's own parameters too."""
    for done in range(sweeps if problem.needs_refining else 0):
        problem, sweep = problem.refined(problem.cavity(cov, theta), learn=learn)
        if sweep.move < _AT_REST or (done >= _SWEEPS_IN_A_TURN and time.time() > deadline):
            break
    return problem
