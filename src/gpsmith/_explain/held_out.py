"""Predict training rows without their help. The parameters stay as fitted on all the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gpsmith._gp.inference.exact import Factorised
from gpsmith._gp.inference.posterior import Posterior
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._model.engines import make_engine, sample_rows
from gpsmith._model.model import Member
from gpsmith._runtime.arrays import Floats, Ints

_SPARSE_ROWS = 4000
_STRETCHES, _STRETCH_ROWS = 4, 1000  # of a windowed series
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
    data, n = member.training.data, len(member.training.rows)
    if not isinstance(member.inference, str):
        return _sparse(member)
    runs, how = [np.arange(n)], f"Each of the {n:,} rows is predicted from all the others."
    if member.inference == "windowed":
        runs = np.array_split(runs[0], -(-n // _STRETCH_ROWS))
        runs = [runs[i] for i in np.unique(np.linspace(0, len(runs) - 1, _STRETCHES).astype(int))]
        how = (
            f"In {len(runs)} stretches of about {len(runs[0]):,} rows, each row is predicted from "
            "the others of its stretch."
        )
    points = (Factorised(data.take(run), member.cov, member.theta) for run in runs)
    parts = [(*point.left_out(), point.alpha @ point.L) for point in points]  # Lᵀα = L⁻¹y
    rows, (residual, variance, innovations) = np.concatenate(runs), np.concatenate(parts, axis=1)
    return HeldOut(rows, data.y[rows], data.y[rows] - residual, variance, how, innovations)


def _sparse(member: Member) -> HeldOut:
    """Given its inducing rows, a sparse GP is a linear regression, so leverages h give this."""
    data, posterior = member.training.data, member.posterior
    assert isinstance(posterior, Posterior)
    rows = sample_rows(len(data.y), _SPARSE_ROWS)
    X, y, known = data.take(rows)
    noise = posterior.noise(X) + (0.0 if known is None else known)
    mean, variance = posterior.predict(X)
    K = member.cov.gram(member.theta[:-1], X, posterior.Z)
    learnt = (posterior._whiten(K)[1] ** 2).sum(axis=0)
    spare = np.maximum(1 - learnt / noise, 1e-12)  # 1 − h
    variance = noise / spare + np.maximum(variance - learnt, 0.0)
    how = f"Each of {len(rows):,} rows is predicted from the others, with the same inducing inputs."
    return HeldOut(rows, y, y - (y - mean) / spare, variance, how)


def hold_out_end(member: Member) -> HeldOut | None:
    """Forecast the last rows of a series from the earlier ones, if there are enough."""
    data, n = member.training.data, len(member.training.rows)
    cut = n - min(round(_END_SHARE * n), _MAX_END_ROWS)
    if n - cut < 4:
        return None
    past, (X, y, known) = data.take(slice(cut)), data.take(slice(cut, n))
    engine = (
        make_engine(past, member.inference)
        if isinstance(member.inference, str)
        else Sparse(past, data.X[member.inference])
    )
    posterior = engine.condition(member.cov, member.theta)
    mean, variance = posterior.predict(X)
    variance += posterior.noise(X) + (0.0 if known is None else known)
    how = f"The last {n - cut:,} rows are forecast from the {cut:,} before them."
    return HeldOut(np.arange(cut, n), y, mean, variance, how)
