"""Take new rows into a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._gp.fitting.sites import settle_sites
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats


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
    if np.nanmin(training.y) < 0:
        likelihood = replace(
            likelihood, warping=replace(likelihood.warping, floor=False, soft_floor=False)
        )
    training = training.with_likelihood(likelihood)
    cov, theta = member.cov, member.theta
    inference = training.choose_inference(n_inducing, cov, kept=member.inference.name)
    problem = training.problem(inference.settled(cov, theta))
    return replace(member, training=training, problem=settle_sites(problem, cov, theta))
