"""Take new rows into a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._discovery.pilot import ROWS
from gpsmith._discovery.refitting import refit
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.sites import settle_sites
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.problem import Problem
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.notes import FAR
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats

_RUN = 3  # far rows in a row; Cauchy's tails give as many about 1 time in 1,500


def with_rows(
    model: Model, frame: pd.DataFrame, y: pd.Series, noise: Floats | None, n_inducing: Any
) -> Model:
    """Return the same kernels, parameters and scaling, conditioned on further rows too."""
    trainings = {id(m.training): m.training for m in model.members}
    extended = {key: each.extended(frame, y, noise) for key, each in trainings.items()}
    members = (_on(m, extended[id(m.training)], n_inducing) for m in model.members)
    return replace(model, members=tuple(members))


def with_training(model: Model, training: Training) -> Model:
    """Likewise on any rows that have the model's columns and their scaling."""
    return replace(model, members=tuple(_on(m, training, "auto") for m in model.members))


def _on(member: Member, training: Training, n_inducing: Any) -> Member:
    likelihood = member.likelihood
    if np.nanmin(training.y) < 0 and not likelihood.fits_noise:  # so these were no counts after all
        training = training.under(Gaussian())
        problem = training.problem(training.choose_inference(n_inducing, member.cov))
        geometry = training.geometry(sample_rows(len(training.rows), ROWS))
        return refit(
            Member.of(training, member.kernel, member.theta, problem, member.weight),
            geometry,
            Effort(),
        )
    if np.nanmin(training.y) < 0:
        likelihood = replace(
            likelihood, warping=replace(likelihood.warping, floor=False, soft_floor=False)
        )
    training = training.with_likelihood(likelihood)
    cov, theta = member.cov, member.theta
    inference = training.choose_inference(n_inducing, cov, kept=member.inference.name)
    problem = training.problem(inference.settled(cov, theta))
    problem = settle_sites(problem, cov, theta)
    if training.schema.is_series:
        problem = _with_latest_run(problem)
    return replace(member, training=training, problem=problem)


def _with_latest_run(problem: Problem) -> Problem:
    """Give full weight to far rows that end a series, if they are too many in a row for chance.

    Heavy tails would set them all aside, as the parameters are not fitted again.
    """
    data = problem.sites[0]
    if data.noise_factor is None:
        return problem
    start = np.flatnonzero(data.noise_factor <= FAR).max(initial=-1) + 1
    if len(data.y) - start < _RUN:
        return problem
    factor = np.where(np.arange(len(data.y)) < start, data.noise_factor, 1.0)
    return problem.with_sites((data._replace(noise_factor=factor),))
