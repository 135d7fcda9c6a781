"""Predict training rows without their help. The parameters stay as fitted on all the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gpsmith._model.member import Member
from gpsmith._runtime.arrays import Floats, Ints

_ROWS = 4000  # left out, where that is slow
_END_SHARE, _MAX_END_ROWS = 0.2, 500


class HeldOut(NamedTuple):
    """Standardised predictions of new observations, at some rows of the training data."""

    rows: Ints
    actual: Floats
    mean: Floats
    variance: Floats
    how: str
    innovations: Floats | None = None  # surprises, when each row is predicted from those before it

    @property
    def surprises(self) -> Floats:
        return (self.actual - self.mean) / np.sqrt(self.variance)

    def coverage(self, level: float) -> float:
        return float(np.mean(np.abs(self.surprises) <= ndtri((1 + level) / 2)))

    @property
    def unexplained(self) -> float:
        """The mean squared error, as a share of the variance."""
        spread = self.actual.var()
        return float(np.mean((self.actual - self.mean) ** 2) / spread) if spread else 1.0


def leave_one_out(member: Member) -> HeldOut:
    rows, mean, variance, how, innovations = member.posterior.left_out(_ROWS)
    return _held_out(member, rows, mean, variance, how)._replace(innovations=innovations)


def hold_out_end(member: Member) -> HeldOut | None:
    """Forecast the last rows of a series from the earlier ones, if there are enough."""
    X, n = member.training.data.X, len(member.training.rows)
    cut = n - min(round(_END_SHARE * n), _MAX_END_ROWS)
    if n - cut < 4:
        return None
    ahead = member.problem.forecast(member.cov, member.theta, np.arange(cut), X[cut:])
    how = f"The last {n - cut:,} rows are forecast from the {cut:,} before them."
    return _held_out(member, np.arange(cut, n), ahead.mean[0], ahead.variance[0], how)


def _held_out(member: Member, rows: Ints, mean: Floats, variance: Floats, how: str) -> HeldOut:
    data = member.inference.data.take(rows)
    return HeldOut(rows, data.y, mean, variance + data.noise(member.noise(data.X)), how)
