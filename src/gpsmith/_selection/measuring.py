"""Refit would-be members and leave their rows out, on the search's workers.

Nothing here needs the data set, which may be large, or the libraries that read it.
"""

import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.refit import refitted
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._gp.linalg import FitError
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._runtime.workers import Pool
from gpsmith._search.attempt import PREPARE


class Start(NamedTuple):
    problem: Problem
    cov: Covariance
    theta: Floats
    effort: Effort


class Measured(NamedTuple):
    theta: Floats
    problem: Problem
    left_out: tuple[Ints, Latent]


def measure_all(
    starts: list[Start], geometry: Geometry, n_jobs: int | None
) -> list[Measured | None]:
    """Any but the first may be None, if it fails or finds the time used up."""
    measure = partial(_measure, starts, geometry)
    with Pool(measure, n_jobs if len(starts) > 1 else 1, PREPARE) as pool:
        found = dict(pool.run(range(len(starts))))
    return [found[0] or measure(0), *(found[i] for i in range(1, len(starts)))]


def _measure(starts: list[Start], geometry: Geometry, i: int) -> Measured | None:
    problem, cov, theta, effort = starts[i]
    if not i or time.time() <= effort.deadline:
        with suppress(*[FitError] if i else []):
            theta, problem = refitted(problem, cov, theta, geometry, effort)
            posteriors = problem.condition(cov, theta)
            return Measured(theta, problem, problem.left_out(cov, theta, posteriors))
    return None
