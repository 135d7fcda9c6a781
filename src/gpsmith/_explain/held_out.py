"""Predict training rows without their help. The hyperparameters stay as fitted on all the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gpsmith._gp.likelihoods.distributions import Distribution, normal_scores
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._gp.problem import LEFT_OUT_ROWS
from gpsmith._model.gp import GP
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


def leave_one_out(member: GP) -> Check:
    rows, mean, variance, how, innovations = member.posterior.left_out(LEFT_OUT_ROWS)
    return _held_out(member, rows, mean, variance, how)._replace(innovations=innovations)


def hold_out_end(member: GP) -> Check | None:
    """Forecast the last rows of a series from the earlier ones, if there are enough."""
    X, n = member.dataset.observed.X, len(member.dataset.rows)
    cut = n - min(round(_END_SHARE * n), _MAX_END_ROWS)
    if n - cut < 4:
        return None
    ahead = member.problem.forecast(member.cov, member.theta, np.arange(cut), X[cut:])
    how = f"The last {n - cut:,} rows are forecast from the {cut:,} before them."
    return _held_out(member, np.arange(cut, n), ahead.mean[0], ahead.variance[0], how)


def _held_out(member: GP, rows: Ints, mean: Floats, variance: Floats, how: str) -> Check:
    data = member.inference.data.take(rows)
    noise = member.noise(data.X)
    predictive = member.likelihood.predictive(Latent(mean[None], variance[None], noise))
    variance = variance + data.noise(noise)
    z_scores = (data.y - mean) / np.sqrt(variance)
    if member.problem.needs_refining:  # a faint site may lie far out
        z_scores = normal_scores(predictive, member.problem.observed.y[rows])
    return Check(rows, mean, variance, predictive, z_scores, member.warping.restore(mean), how)
