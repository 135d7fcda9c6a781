"""A long series' forecast from its latest cycles, mixed in as far as a backtest bears it out.

The evidence of thousands of rows is about the next row. It likes a fixed mean cycle, to which
forecasts soon return, although a real series often stays in a spell of high or low cycles.
"""

import time
from dataclasses import replace

import numpy as np

from gpsmith._discovery.single import fit_kernel
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import Kernel
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats, Ints

# Its one cycle drifts. With a single Matérn beside it, a fit must give up fast or slow variation.
_KERNEL = Kernel.parse("PER * MAT12 + MAT12 + MAT32")
_ORIGINS, _LEAST_ORIGINS, _POINTS = 40, 12, 50
_STEPS = 15
_LONG = 2500  # rows
_SHARES = np.linspace(0, 0.9, 10)


def with_latest_cycles(model: Model, geometry: Geometry, deadline: float) -> Model:
    """Return the model; if it is of a long series, with one more member where that helps."""
    training = model.training
    if not training.schema.is_curve or len(training.rows) <= _LONG:
        return model
    peaks = geometry.peaks[0]
    if (
        not peaks
        or time.time() > deadline
        or any(member.kernel == _KERNEL for member in model.members)
    ):
        return model
    folds = _folds(training.data.X[:, 0], peaks[0].period)
    if len(folds) < _LEAST_ORIGINS:
        return model
    try:
        extra = fit_kernel(training, _KERNEL, "auto", _STEPS, 0, deadline)[0]
        errors = [_errors(member, folds, deadline) for member in (*model.members, extra)]
    except (FitError, TimeoutError, KeyboardInterrupt):
        return model
    usual = np.dot([member.weight for member in model.members], errors[:-1])
    losses = np.abs(usual + np.outer(_SHARES, errors[-1] - usual)).mean(axis=1)
    if not (share := float(_SHARES[losses.argmin()])):
        return model
    kept = [replace(member, weight=member.weight * (1 - share)) for member in model.members]
    return replace(model, members=(*kept, replace(extra, weight=share)))


def _folds(x: Floats, period: float) -> list[Ints]:
    """Return rows that span one cycle each, from origins spread over the latter half."""
    count = min(_ORIGINS, int(np.ptp(x) / period))
    starts = np.linspace(x[len(x) // 2], x[-1] - period, count)
    edges = np.searchsorted(x, np.column_stack([starts, starts + period]))
    return [np.arange(a, b, -((a - b) // _POINTS)) for a, b in edges if 0 < a < b]


def _errors(member: Member, folds: list[Ints], deadline: float) -> Floats:
    data, errors = member.training.data, []
    for rows in folds:
        if time.time() > deadline:
            raise TimeoutError
        ahead = member.problem.forecast(member.cov, member.theta, np.arange(rows[0]), data.X[rows])
        errors.append(ahead.mean[0] - data.y[rows])
    return np.concatenate(errors)
