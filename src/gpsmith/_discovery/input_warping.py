"""Choose which skewed inputs to warp, by the evidence of quick fits."""

import math
import time
from dataclasses import replace

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._data.skew import evened
from gpsmith._discovery.vocabulary import general_kernel, is_wide, periodic_columns
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.linalg import FitError
from gpsmith._model.training import Training

_ROWS = 500
_SHAPE_ROWS = 5000  # on which a column's skew is measured
_WARP_PRICE = 1.0  # minus the log prior odds of warping a column
_SINGLED_OUT = 8  # columns that are tried one by one, after all have been tried at once


def with_warped_inputs(training: Training, deadline: float = math.inf) -> Training:
    """A skewed column is no reason in itself: the target may well be straight in it."""
    rows = sample_rows(len(training.rows), _ROWS)
    encoded = training.X[training.rows[sample_rows(len(training.rows), _SHAPE_ROWS)]]
    pairs = enumerate(zip(training.inputs, encoded[:, training.schema.used].T, strict=True))
    options = {j: warped for j, (column, x) in pairs if (warped := evened(column, x))}
    if options and not is_wide(training):  # a warping would bend a cycle
        cyclic = periodic_columns(training, training.geometry(rows))
        options = {j: column for j, column in options.items() if column.name not in cyclic}
    try:
        chosen = _choose(training, rows, options, deadline) if options else {}
    except FitError:
        chosen = {}
    if not chosen:
        return training
    columns = tuple(chosen.get(column.name, column) for column in training.columns)
    return replace(training, schema=replace(training.schema, columns=columns))


def _choose(
    training: Training, rows: np.ndarray, options: dict[int, Column], deadline: float
) -> dict[str, Column]:
    cov, problem = training.bind(general_kernel(training)), training.exact_problem(rows)
    plain, warped = problem.observed.X, problem.observed.X.copy()
    for j, column in options.items():
        values = training.inputs[j].restore(plain[:, j])
        warped[:, j] = (column.warp(values) - column.centre) / column.scale
    best, merit, parent = set[int](), -math.inf, None
    changes = [
        set(),
        set(options),
        *({j} for j in list(options)[:_SINGLED_OUT] if len(options) > 1),
    ]
    for i, change in enumerate(changes):
        if time.time() > deadline:
            break
        trial = best ^ change
        X = np.asfortranarray(np.where([j in trial for j in range(plain.shape[1])], warped, plain))
        moved = problem.with_sites(tuple(data._replace(X=X) for data in problem.sites))
        moved = replace(moved, observed=problem.observed._replace(X=X))
        # One column more or less moves the parameters so little that two steps tell.
        effort = Effort(max_iter=30 if i < 2 else 2, tolerance=0.3, deadline=deadline)
        found, moved = fit_problem(
            moved, cov, Geometry(X, None, training.fixed_noise), effort, parent=parent
        )
        if (score := found.log_evidence - _WARP_PRICE * len(trial)) > merit:
            best, merit, parent, problem = trial, score, Parent(cov, found.theta), moved
    return {options[j].name: options[j] for j in best}
