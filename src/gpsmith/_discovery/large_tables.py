"""Carry fits over to a large table, by nearest neighbours or by inducing rows as suits it."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpsmith._discovery.refitting import refit
from gpsmith._discovery.vocabulary import is_wide
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.fit import fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.inference.neighbours import Neighbours
from gpsmith._gp.inference.protocol import Effort, Inference, Needs
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._kernels.expression import Factor, Kernel
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._search.moves import MAPPED_COLUMNS
from gpsmith._search.pruning import rank_columns

_FIRST_INDUCING, _DEAR_INDUCING = 300, 1000  # from the second count on, they must already lead
_START_ROWS = 400  # on which a new kernel's first values are found
# Merits are in nats a row, so 0.01 is 1% of the error.
_LEAST_GAIN = 0.002  # for which the inducing rows are doubled again
_REFIT_GAIN = 0.02  # that a refit may still bring them


def local_method(training: Training, n_inducing: Any) -> Inference | None:
    """Return nearest neighbours, if the table is large and the choice is ours."""
    return Neighbours.offer(training.data, Needs(n_inducing, training.schema.time))


def best_refit(
    start: Member, local: Inference, geometry: Geometry, effort: Effort, bar: float = -math.inf
) -> Member:
    """Refit by `local` and by `start`'s inducing rows, and keep what predicts left-out rows better.

    Inducing rows cost far more, so they are doubled only while that pays, and are given up once
    they cannot catch up with the neighbours, or with the merit `bar`.
    """
    now = time.time()
    halfway = effort._replace(deadline=now + (effort.deadline - now) / 2)
    near = refit(by_method(start, local), geometry, halfway)
    bar, most = max(bar, merit(near)), start.inference.matrix_size()
    count, before, data = min(_FIRST_INDUCING, most), -math.inf, near.inference.data
    while time.time() < effort.deadline:
        sparse = Sparse(data, data.X[:count]).settled(start.cov, start.theta)
        problem = replace(near.problem, inference=sparse, likelihood=start.likelihood)
        probe = replace(start, problem=problem)
        reached = merit(probe)
        # Each doubling gains about half as much as the last, so all the rest gain as much again.
        gain = reached - before if count < most else 0.0
        if reached + (gain + _REFIT_GAIN if count < _DEAR_INDUCING else 0.0) < bar:
            break
        if gain < _LEAST_GAIN:
            return max(near, refit(probe, geometry, effort), key=merit)
        before, count = reached, 2 * count if 3 * count < most else most
    return near


def by_method(member: Member, inference: Inference) -> Member:
    problem = replace(member.problem, inference=inference.on(member.inference.data))
    return replace(member, problem=problem)


def merit(member: Member) -> float:
    """Score left-out rows by their error or, where sites stand in for them, their probability."""
    rows, latent = member.left_out
    if member.problem.needs_refining:
        observed = member.problem.observed.take(rows)
        return float(member.likelihood.tilt(observed, latent).log_probability.mean())
    return -0.5 * math.log(np.mean((member.inference.data.y[rows] - latent.mean[0]) ** 2) + 1e-300)


def fine_members(
    best: Member,
    trainings: Sequence[Training],
    local: Inference,
    geometry: Geometry,
    effort: Effort,
) -> list[Member]:
    """Fit a linear map plus a rough part, for the detail that a search on few rows cannot see.

    That is done under each of `trainings` while there is time, but for those that need sites if
    others do not: sites would take many passes over the rows.
    """
    parent = Parent(best.cov, best.theta)
    training, ranked = best.training, rank_columns(*parent)
    if not ranked or not trainings:
        return []
    levels = [Factor("CAT")] if training.schema.categorical else []
    mapped = tuple(sorted(ranked[:MAPPED_COLUMNS])) if len(ranked) > MAPPED_COLUMNS else ()
    rough = Factor("MAT12", tied=is_wide(training))
    kernel = Kernel([[Factor("MAP", mapped), *levels], [rough, *levels]])
    cov, members = training.bind(kernel), list[Member]()
    few = training.exact_problem(sample_rows(len(training.rows), _START_ROWS))
    theta = fit(few.engine, cov, geometry, effort._replace(max_iter=2), parent=parent).theta
    quick = [each for each in trainings if not each.likelihood.needs_refining(each.observed.y)]
    for each in quick or trainings[:1]:
        if time.time() < effort.deadline:
            member = Member.of(each, kernel, theta, each.problem(local))
            members.append(refit(member, geometry, effort))
            theta = members[-1].theta
    return members
