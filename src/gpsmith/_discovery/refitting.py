"""Carry a fit on some of the rows over to all of them."""

import math
import time

import numpy as np

from gpsmith._gp.fitting.fit import Engine, fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Effort
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.inference.windowed import Windowed
from gpsmith._model.engines import Method, sample_rows, settle_inference
from gpsmith._model.model import Member

_EXACT_ROWS = 2500  # beyond these, more rows move the parameters of an exact GP little
_BLOCKS = 64  # and likewise for a windowed one
_SPARSE_WORK = 3e11  # rows × inducing² × steps
_MIN_STEPS = 12
# With more, an exact fit on some rows is quicker than the bound, which also smooths too much.
_MANY_INDUCING = 1000
_SPEED = 4e9  # of rows × inducing², or rows³/4, per second; a slow core's, for planning only


def refit(start: Member, geometry: Geometry, method: Method, effort: Effort) -> Member:
    """Fit from `start`'s parameters, on as many rows as help and as the deadline allows."""
    data, cov = start.training.data, start.cov
    n, work = len(data.y), _SPEED * max(effort.deadline - time.time(), 0.0)
    inference = settle_inference(method, cov, start.theta, data)
    engine: Engine
    if not isinstance(inference, str) and len(inference) <= _MANY_INDUCING:
        m, work = len(inference), min(work, _SPARSE_WORK)
        rows = sample_rows(n, max(int(work / (_MIN_STEPS * m * m)), 4 * m))
        steps = max(int(work / (len(rows) * m * m)), _MIN_STEPS)
        engine = Sparse(data.take(rows), data.X[inference])
        effort = effort._replace(max_iter=min(effort.max_iter, steps))
    elif isinstance(inference, str) and inference == "windowed":
        engine = Windowed(data, int(np.clip(work / 2e9, 2, _BLOCKS)))
    else:
        engine = Exact(data.take(sample_rows(n, int(min(_EXACT_ROWS, 200 + math.cbrt(work))))))
    theta = start.theta
    if effort.max_iter and time.time() < effort.deadline:
        theta = fit(engine, cov, geometry, effort, parent=Parent(cov, theta)).theta
    return Member(start.training, start.kernel, theta, inference, start.weight)


def affordable(method: Method, n: int, seconds: float) -> Method:
    """Shrink a method chosen automatically until one pass over the rows takes about `seconds`."""
    if method == "windowed" or (method == "exact" and n**3 / 8 < _SPEED * seconds):
        return method
    count = max(int(min(math.sqrt(_SPEED * seconds / n), n)), 20)
    return count if isinstance(method, str) else min(method, count)
