"""Pose a data set under a likelihood, as the problem that inference solves."""

import math
from typing import Any

from gpsmith._data.dataset import Dataset
from gpsmith._gp.data import Data
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.batches import Batches
from gpsmith._gp.inference.choice import choose_inference
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Needs
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

PILOT_ROWS = 500  # of a quick fit
_PILOT_BATCH = 250


def scaled(likelihood: Likelihood, dataset: Dataset) -> Likelihood:
    return likelihood.scaled_to(dataset.observed.y)


def pose(
    dataset: Dataset,
    likelihood: Likelihood,
    n_inducing: Any = "auto",
    cov: Covariance | None = None,
    seconds: float = math.inf,
    kept: str = "",
    factors: Floats | None = None,
) -> Problem:
    """Return the problem on all the rows, by the method that suits them; see `Needs`."""
    observed = dataset.observed
    observed = observed if factors is None else observed._replace(noise_factor=factors)
    sites = likelihood.first_sites(observed)
    needs = Needs(n_inducing, dataset.schema.axis, cov, seconds, kept)
    return Problem(observed, likelihood, sites, choose_inference(sites[0], needs))


def check_method(dataset: Dataset, n_inducing: Any) -> None:
    """Refuse, before any work, a bad `n_inducing` or a method that would not fit in memory."""
    choose_inference(Data(*dataset.observed), Needs(n_inducing, dataset.schema.axis))


def exact_on(problem: Problem, rows: Ints) -> Problem:
    return problem.take(rows, Exact(problem.inference.data.take(rows)))


def for_pilot(dataset: Dataset, problem: Problem, rows: Ints) -> Problem:
    """Return the problem on some rows; for a table in batches, which take a third of the time."""
    data = problem.inference.data.take(rows)
    is_batched = dataset.schema.axis is None and len(rows) > _PILOT_BATCH
    return problem.take(rows, Batches.at_random(data, _PILOT_BATCH) if is_batched else Exact(data))


def geometry_of(dataset: Dataset, whole: Problem, rows: Ints) -> Geometry:
    """Describe some rows, for priors and starts. A series' periods are sought in all of them."""
    likelihood, data = whole.likelihood, whole.inference.data
    X, y = data.X, likelihood.outline(data.y)
    fixed_noise = likelihood.noise_variance if likelihood.fixes_noise else None
    if dataset.schema.axis is not None:
        return Geometry(X, y, fixed_noise).thinned(rows)
    return Geometry(X[rows], y[rows], fixed_noise)
