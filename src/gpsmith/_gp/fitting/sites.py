"""Fit a GP under any likelihood, by turns of parameter steps and of site updates.

The evidence of expectation propagation is stationary in the sites, so a step on fixed sites has
the right gradient, and few turns are needed.
"""

from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Fit
from gpsmith._gp.fitting.priors import Prior
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats

_TURNS, _SWEEPS = 6, 30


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
    found = fit(
        problem.inference,
        cov,
        geometry,
        effort,
        parent=parent,
        restarts=restarts,
        seed=seed,
        prior=prior,
    )
    if not problem.needs_refining:
        return found, problem
    for _ in range(_TURNS):
        problem, excess = settle_sites(problem, cov, found.theta, learn=True)
        found = fit(
            problem.inference, cov, geometry, effort, parent=Parent(cov, found.theta), prior=prior
        )
    return found._replace(log_evidence=found.log_evidence + excess), problem


def settle_sites(
    problem: Problem, cov: Covariance, theta: Floats, *, learn: bool = False
) -> tuple[Problem, float]:
    """Update the sites until they rest. Also return what the evidence has over theirs."""
    excess = 0.0
    for _ in range(_SWEEPS if problem.needs_refining else 0):
        problem, excess, move = problem.refined(problem.cavity(cov, theta), learn=learn)
        if move < 1e-6:
            break
    return problem, excess
