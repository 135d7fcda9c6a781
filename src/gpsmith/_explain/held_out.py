"""Predict training rows without their help. The hyperparameters stay as fitted on all the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, normal_scores
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._gp.problem import LEFT_OUT_ROWS
from gpsmith._model.gp_member import GPMember, LeftOutRows
from gpsmith._model.noise import Noise, Places
from gpsmith._runtime.arrays import Floats, Ints

_END_SHARE, _MAX_END_ROWS = 0.2, 500


class Check(NamedTuple):
    """Predictions of new observations, at some rows of the training data."""

    rows: Ints
    mean: Floats  # standardised, as is the variance, which includes the row's own noise
    variance: Floats
    predictive: Distribution  # in the user's units
    z_scores: Floats  # standard normal, if the model is right
    fitted: Floats  # `mean` in the user's units
    how: str
    innovations: Floats | None = None  # z-scores, each row predicted from those before it

    def coverage(self, level: float) -> float:
        return float(np.mean(np.abs(self.z_scores) <= ndtri((1 + level) / 2)))


def leave_one_out(member: GPMember, group_scale: float = 1.0) -> Check:
    """With groups, each is left out whole, and the variances have the scale that a new one gets."""
    if member.dataset.groups is not None:
        rows, latent = member.gp.unseen
        return _held_out(
            member,
            rows,
            latent.mean[0],
            latent.variance[0],
            how_grouped(member.dataset),
            group_scale,
        )
    rows, mean, variance, how, innovations = member.gp.posterior.left_out(LEFT_OUT_ROWS)
    return _held_out(member, rows, mean, variance, how)._replace(innovations=innovations)


def how_grouped(dataset: Dataset) -> str:
    return f"Each of the {dataset.n_groups:,} groups is predicted without any of its own rows."


def hold_out_end(member: GPMember) -> Check | None:
    """Forecast the last rows of a series from the earlier ones, if there are enough."""
    X, n = member.dataset.observed.X, len(member.dataset.rows)
    cut = n - min(round(_END_SHARE * n), _MAX_END_ROWS)
    if n - cut < 4:
        return None
    gp = member.gp
    ahead = gp.problem.forecast(gp.cov, gp.theta, np.arange(cut), X[cut:])
    how = f"The last {n - cut:,} rows are forecast from the {cut:,} before them."
    return _held_out(member, np.arange(cut, n), ahead.mean[0], ahead.variance[0], how)


def _held_out(
    member: GPMember, rows: Ints, mean: Floats, variance: Floats, how: str, scale: float = 1.0
) -> Check:
    gp, places = member.gp, Places.of(member.dataset).take(rows)._replace(mean=mean)
    data = gp.inference.data.take(rows)
    variance = scale * variance
    latent = Latent(mean[None], variance[None], scale * gp.noise(data.X))
    predictive = member.predictive_of(LeftOutRows(rows, places, latent, gp.known_noise[rows]))
    variance = variance + data.noise(latent.noise)
    z_scores = (data.y - mean) / np.sqrt(variance)
    if gp.problem.needs_refining or (member.noise or Noise()) != Noise():  # else the same
        z_scores = normal_scores(predictive, gp.problem.observed.y[rows])
    return Check(rows, mean, variance, predictive, z_scores, gp.warping.restore(mean), how)
