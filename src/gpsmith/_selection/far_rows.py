"""Decide whether a series' far rows should bend its curve."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gpsmith._gp.likelihoods.student import Student
from gpsmith._gp.linalg import FitError
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.spec import Spec
from gpsmith._model.validation import validation_for
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.strategies.parts.diagnostics import LEAST_ROWS, robust_sizes
from gpsmith._search.strategies.parts.scorer import SITE_ROWS, PartsScorer
from gpsmith._selection.likelihood import Pilot, tails_pay
from gpsmith._selection.noise import fitted
from gpsmith._selection.stacking import crps

_OUTLIER = 3.5  # robust standard deviations
_DOUBTED = 4.0  # times the usual noise, which heavy tails give a row that is three scales off
_MOST_OUTLIERS = 100  # each is a gap in the Toeplitz matrix


def doubt_far_rows(
    spec: Spec, scorer: PartsScorer, caution: float, deadline: float
) -> tuple[Spec, Spec | None]:
    """Return the spec without its far rows, if the latest rows are then forecast better.

    No later row can say whether the last one is an outlier. So that takes heavy tails, and a second
    spec is returned that believes it. If they doubt the row before too, the series has turned.
    """
    member = _on_all_rows(scorer.members[spec])
    if member.n_rows < LEAST_ROWS or member.problem.needs_refining:
        return spec, None
    rows, sizes = _left_out_sizes(member)
    if sizes.max() < caution * _OUTLIER:
        return spec, None
    with suppress(FitError):
        if sizes[-1] > _OUTLIER and member.n_rows <= SITE_ROWS:
            heavy = replace(spec, likelihood=Student(spec.likelihood.warping))
            pilot = Pilot(heavy.likelihood, scorer.fit(heavy, spec, deadline))
            is_alone = pilot.member.problem.excess_noise[-2] < _DOUBTED
            if is_alone and tails_pay(pilot, Pilot(spec.likelihood, member)):
                return heavy, spec
        far = _worst_of_runs(sizes)
        without = replace(spec, outliers=tuple(member.dataset.rows[rows[far]].tolist()))
        if len(far) and _error(_on_all_rows(scorer.fit(without, spec, deadline))) < _error(member):
            return without, None
    return spec, None


def far_among_latest(member: GP, count: int) -> Ints:
    """Return those of the last `count` rows in use that a search would take for outliers."""
    rows, sizes = _left_out_sizes(member)
    far = rows[_worst_of_runs(sizes)]
    return member.dataset.rows[far[far >= member.n_rows - count]]


def _left_out_sizes(member: GP) -> tuple[Ints, Floats]:
    data = member.inference.data
    rows, mean, variance, *_ = member.posterior.left_out()
    noise = data.take(rows).noise(member.noise(data.X[rows]))
    return rows, robust_sizes((data.y[rows] - mean) / np.sqrt(variance + noise))


def _worst_of_runs(sizes: Floats) -> Ints:
    """An outlier drags its neighbours' predictions along, so take only the worst of a run."""
    inner = sizes[1:-1]
    far = 1 + np.flatnonzero((inner > _OUTLIER) & (inner >= sizes[:-2]) & (inner >= sizes[2:]))
    return np.sort(far[np.argsort(sizes[far])[-_MOST_OUTLIERS:]])


def _on_all_rows(member: GP) -> GP:
    return member if member.rows is None else member.conditioned(member.dataset)


def _error(gp: GP) -> float:
    member = GPMember(gp)
    member = fitted(member, member.residuals(), shapes=True)
    return crps(member.held_out(validation_for(gp.dataset)))
