"""Choose which skewed inputs to warp, by the evidence of quick fits."""

import math
import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._data.dataset import Dataset
from gpsmith._data.skew import evened
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.linalg import FitError
from gpsmith._gp.problem import Problem
from gpsmith._model.problems import PILOT_ROWS, for_pilot, geometry_of
from gpsmith._selection.vocabulary import general_kernel, is_wide, periodic_columns

_SHAPE_ROWS = 5000  # on which a column's skew is measured
_WARP_PENALTY = 1.0  # minus the log prior odds of warping a column
_SINGLED_OUT = 10  # columns that are tried one by one


def with_warped_inputs(
    dataset: Dataset, whole: Problem, deadline: float, kept: Collection[str] = ()
) -> Dataset:
    """Return the data set with those columns warped whose warping raises the evidence.

    Skew is no reason in itself: the target may well be straight in a skewed column.
    """
    rows, options = sample_rows(len(dataset.rows), PILOT_ROWS), _options(dataset)
    options = {j: option for j, option in options.items() if option[0].name not in kept}
    if options and not is_wide(dataset):  # a warping would bend a cycle
        cyclic = periodic_columns(dataset, geometry_of(dataset, whole, rows))
        options = {j: option for j, option in options.items() if option[0].name not in cyclic}
    try:
        chosen = (
            _choose(dataset, for_pilot(dataset, whole, rows), options, deadline) if options else {}
        )
    except FitError:
        chosen = {}
    return _with_columns(dataset, chosen)


def with_skew_evened(dataset: Dataset) -> Dataset:
    """Warp every skewed column, for the pilots. A power law is straight only with both logs."""
    options = _options(dataset).values()
    return _with_columns(dataset, {c.name: c for c, is_skewed in options if is_skewed})


def _options(dataset: Dataset) -> dict[int, tuple[Column, bool]]:
    encoded = dataset.X[dataset.rows[sample_rows(len(dataset.rows), _SHAPE_ROWS)]]
    pairs = enumerate(zip(dataset.inputs, encoded[:, dataset.schema.used].T, strict=True))
    return {j: warped for j, (column, x) in pairs if (warped := evened(column, x))}


def _with_columns(dataset: Dataset, chosen: dict[str, Column]) -> Dataset:
    if not chosen:
        return dataset
    columns = tuple(chosen.get(column.name, column) for column in dataset.columns)
    return replace(dataset, schema=replace(dataset.schema, columns=columns))


def _choose(
    dataset: Dataset, problem: Problem, options: dict[int, tuple[Column, bool]], deadline: float
) -> dict[str, Column]:
    """Try all the skewed columns at once, and then a change of mind on one column at a time."""
    cov, likelihood = dataset.bind(general_kernel(dataset)), problem.likelihood
    plain, warped = problem.observed.X, problem.observed.X.copy()
    for j, (column, _) in options.items():
        values = dataset.inputs[j].restore(plain[:, j])
        warped[:, j] = (column.warp(values) - column.centre) / column.scale
    effort = Effort(30, tolerance=0.3, deadline=deadline)
    noise = likelihood.noise_variance if likelihood.fixes_noise else None
    found, problem = fit_problem(problem, cov, Geometry(plain, None, noise), effort)
    skewed = {j for j in options if options[j][1]}
    singles = [{j} for j in sorted(options, key=lambda j: j not in skewed)[:_SINGLED_OUT]]
    best, highest, parent = set[int](), -math.inf, Parent(cov, found.theta)
    for change in [set(), *[skewed] * (len(skewed) > 1), *singles]:
        if time.time() > deadline:
            break
        trial = best ^ change
        X = np.asfortranarray(np.where([j in trial for j in range(plain.shape[1])], warped, plain))
        engine = problem.with_sites(tuple(data._replace(X=X) for data in problem.sites)).engine
        # One column more or less moves the parameters so little that two steps tell.
        steps = effort if len(change) > 1 else effort._replace(max_iter=2)
        found = fit(engine, cov, Geometry(X, None, noise), steps, parent=parent)
        if (score := found.log_evidence - _WARP_PENALTY * len(trial)) > highest:
            best, highest, parent = trial, score, Parent(cov, found.theta)
    return {options[j][0].name: options[j][0] for j in best}
