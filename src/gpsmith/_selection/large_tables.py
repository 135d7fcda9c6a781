"""Carry fits over to a large table, by nearest neighbours or by inducing rows as suits it."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.inference.neighbours import Neighbours
from gpsmith._gp.inference.protocol import Effort, Inference, Needs
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import Factor, Kernel
from gpsmith._model.gp import GP
from gpsmith._model.problems import exact_on, pose
from gpsmith._search.moves import MAPPED_COLUMNS
from gpsmith._search.pruning import rank_columns
from gpsmith._selection.vocabulary import is_wide

_FIRST_INDUCING, _DEAR_INDUCING = 300, 1000  # from the second count on, they must already lead
_START_ROWS = 400  # on which a new kernel's first values are found
# Scores are in nats a row, so 0.01 is 1% of the error.
_LEAST_GAIN = 0.002  # for which the inducing rows are doubled again
_REFIT_GAIN = 0.02  # that a refit may still bring them


def local_method(dataset: Dataset, whole: Problem, n_inducing: Any) -> Inference | None:
    """Return nearest neighbours, if the table is large and the choice is ours."""
    return Neighbours.offer(whole.inference.data, Needs(n_inducing, dataset.schema.axis))


def best_refit(
    start: GP,
    local: Inference,
    geometry: Geometry,
    effort: Effort,
    threshold: float = -math.inf,
) -> GP:
    """Refit by `local` and by `start`'s inducing rows, and keep what predicts left-out rows better.

    Inducing rows cost far more, so they are doubled only while that pays, and are given up once
    they cannot catch up with the neighbours, or with the score `threshold`.
    """
    now = time.time()
    halfway = effort._replace(deadline=now + (effort.deadline - now) / 2)
    near = start.by_method(local).refitted(geometry, halfway)
    threshold, most = max(threshold, held_out_score(near)), start.inference.matrix_size()
    count, before, data = min(_FIRST_INDUCING, most), -math.inf, near.inference.data
    while time.time() < effort.deadline:
        sparse = Sparse(data, data.X[:count]).settled(start.cov, start.theta)
        problem = replace(near.problem, inference=sparse, likelihood=start.likelihood)
        probe = replace(start, problem=problem)
        reached = held_out_score(probe)
        # Each doubling gains about half as much as the last, so all the rest gain as much again.
        gain = reached - before if count < most else 0.0
        if reached + (gain + _REFIT_GAIN if count < _DEAR_INDUCING else 0.0) < threshold:
            break
        if gain < _LEAST_GAIN:
            return max(near, probe.refitted(geometry, effort), key=held_out_score)
        before, count = reached, 2 * count if 3 * count < most else most
    return near


def held_out_score(member: GP) -> float:
    """Score left-out rows by their error or, where sites stand in for them, their probability."""
    rows, latent = member.unseen
    if member.problem.needs_refining:
        observed = member.problem.observed.take(rows)
        return float(member.likelihood.tilt(observed, latent).log_probability.mean())
    return -0.5 * math.log(np.mean((member.inference.data.y[rows] - latent.mean[0]) ** 2) + 1e-300)


def fine_members(
    best: GP,
    likelihoods: Sequence[Likelihood],
    local: Inference,
    geometry: Geometry,
    effort: Effort,
    required: Kernel | None = None,
) -> list[GP]:
    """Fit a linear map plus a rough part, for the detail that a search on few rows cannot see.

    That is done under each of `likelihoods` while there is time, but for those that need sites if
    others do not: sites would take many passes over the rows.
    """
    parent = Parent(best.cov, best.theta)
    dataset, ranked = best.dataset, rank_columns(*parent)
    if not ranked or not likelihoods:
        return []
    levels = [Factor("CAT")] if dataset.schema.categorical else []
    mapped = tuple(sorted(ranked[:MAPPED_COLUMNS])) if len(ranked) > MAPPED_COLUMNS else ()
    rough = Factor("MAT12", tied=is_wide(dataset))
    kernel = Kernel([[Factor("MAP", mapped), *levels], [rough, *levels]])
    cov = dataset.bind(kernel + required if required else kernel)
    few = exact_on(best.problem, sample_rows(len(dataset.rows), _START_ROWS))
    theta = fit(few.engine, cov, geometry, effort._replace(max_iter=2), parent=parent).theta
    quick = [each for each in likelihoods if not each.needs_refining(dataset.observed.y)]
    members = []
    for likelihood in quick or likelihoods[:1]:
        if time.time() < effort.deadline:
            start = GP.of(dataset, cov, theta, pose(dataset, likelihood)).by_method(local)
            members.append(start.refitted(geometry, effort))
            theta = members[-1].theta
    return members
