"""Put a model of parts beside a free search's finalists, as far as rolling forecasts bear it out.

The free search's evidence is about the next row. It likes a level and a cycle that soon return to
their old means, which real series seldom do.
"""

import math
import time
from dataclasses import replace

import numpy as np

from gpsmith._discovery.pilot import Assumptions
from gpsmith._discovery.structural.parts import Known
from gpsmith._discovery.structural.rolling import Rolled, roll, weights
from gpsmith._discovery.structural.search import Limits, search_parts
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import is_flat
from gpsmith._model.member import Member
from gpsmith._model.model import Model

_LEAST_ROWS = 12
_SAME_PERIOD = 0.02
_MOST_WORSE = 1.1  # in the error between rows; parts are too rough for a function without noise
_MOST_SHARE = 0.9  # the chosen kernel, which the description is of, keeps the rest


def with_parts(model: Model, deadline: float) -> Model:
    best = model.members[0]
    training, likelihood = best.training, best.likelihood
    is_series = training.schema.is_curve and len(training.rows) >= _LEAST_ROWS
    if (
        not is_series
        or is_flat(best.kernel)
        or best.problem.needs_refining
        or time.time() > deadline
    ):
        return model
    warping = likelihood.warping
    assumed = Assumptions(likelihood.name, warping.transform, warping.low, warping.high)
    try:
        known = Known(_periods(best), seeks_periods=False)
        parts = search_parts(training, known, assumed, Limits(deadline=deadline)).model.members
        if _error_between_rows(parts[0]) > _MOST_WORSE * _error_between_rows(best):
            return model
        share = min(weights([_rolled(model.members[:3]), _rolled(parts)])[1], _MOST_SHARE)
    except (FitError, KeyboardInterrupt):
        return model
    members = [replace(member, weight=member.weight * (1 - share)) for member in model.members]
    for member in parts if share else ():  # under the same floor as the others
        same = replace(member.likelihood, warping=warping)
        problem = replace(member.problem, likelihood=same)
        members.append(
            replace(member, training=training, problem=problem, weight=member.weight * share)
        )
    return replace(model, members=tuple(members))


def _periods(member: Member) -> dict[str, float]:
    """Return the distinct periods that repeat within the rows, in the time's own unit."""
    pairs = zip(member.cov.parameters, member.kernel_theta, strict=True)
    logs = np.sort([value for parameter, value in pairs if parameter.role == "period"])
    logs = logs[np.diff(logs, prepend=-math.inf) > _SAME_PERIOD]
    periods = np.exp(logs[logs < math.log(np.ptp(member.training.observed.X) / 2)])
    return {
        f"cycle {i}": period * member.training.inputs[0].scale for i, period in enumerate(periods)
    }


def _error_between_rows(member: Member) -> float:
    left_out = member.posterior.left_out(limit=2000)
    return float(np.abs(left_out.mean - member.inference.data.y[left_out.rows]).mean())


def _rolled(members: tuple[Member, ...]) -> Rolled:
    rolls = [roll(member) for member in members]
    error = np.average([each.error for each in rolls], weights=[m.weight for m in members])
    return rolls[0]._replace(error=float(error))
