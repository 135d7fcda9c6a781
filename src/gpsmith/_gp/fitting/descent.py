"""Bounded minimisation by SciPy, made safe against points where the loss breaks down."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from gpsmith._gp.linalg import FitError
from gpsmith._runtime.arrays import Floats

Loss = Callable[[Floats], tuple[float, Floats]]

_WINDOW = 6  # steps over which the pace is measured


class Descent(NamedTuple):
    x: Floats
    loss: float
    n_steps: int  # calls of the loss
    given_up: bool


class _GivenUp(Exception):
    pass


def descend(
    loss: Loss,
    start: Floats,
    lower: Floats,
    upper: Floats,
    *,
    method: str = "L-BFGS-B",
    options: dict[str, Any] | None = None,
    steps: Floats | float = 1.0,
    deadline: float = math.inf,
    bar: float = math.inf,
) -> Descent:
    """Return the best finite point that the optimiser visits.

    `loss` returns a value and a gradient, and may raise FitError. `steps` is each variable's
    natural step, by which it is rescaled. The descent is given up past `deadline`, on the clock
    of `time.time`, or once its recent pace shows that the loss will not fall below `bar`.
    """
    best_x, best_loss = start, math.inf
    history: list[float] = []  # the best loss before each step

    def guarded(z: Floats) -> tuple[float, Floats]:
        nonlocal best_x, best_loss
        if history and time.time() > deadline:
            raise _GivenUp
        if len(history) > _WINDOW and best_loss - 3 * (history[-_WINDOW] - best_loss) > bar:
            raise _GivenUp
        history.append(best_loss)
        x = z * steps
        try:
            value, gradient = loss(x)
            if not math.isfinite(value + gradient.sum()):
                raise FitError("The likelihood is not finite. Try a simpler kernel.")
        except FitError:
            if best_loss == math.inf:
                raise
            # Given infinity, L-BFGS-B would stop and report success.
            return best_loss + 1e3 * (1 + abs(best_loss)), np.zeros_like(z)
        if value < best_loss:
            best_x, best_loss = x, value
        return value, gradient * steps

    z, bounds = np.clip(start, lower, upper) / steps, Bounds(lower / steps, upper / steps)
    try:
        with np.errstate(all="ignore"):
            minimize(guarded, z, jac=True, method=method, bounds=bounds, options=options)
    except _GivenUp:
        return Descent(best_x, best_loss, len(history), given_up=True)
    return Descent(best_x, best_loss, len(history), given_up=False)
