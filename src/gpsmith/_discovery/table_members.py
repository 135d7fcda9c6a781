"""The members of a table's model: good candidates, general kernels, and other warpings."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gpsmith._discovery.averaging import as_member, rank_trials
from gpsmith._discovery.large_tables import best_refit, by_method, fine_members, local_method, merit
from gpsmith._discovery.likelihood_options import Options
from gpsmith._discovery.refitting import refit
from gpsmith._discovery.stacking import handicap, member_with_weight, stack
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import terms_of
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.openings import openings
from gpsmith._search.trials import Evaluation

_BEST = 6  # candidates that are offered for their scores
_MANY, _FEW = 10, 3  # members; few if each needs another fit
_NEARLY_ALL = 1.3  # times the search's rows; so few more hardly move the parameters
# Prior weights. The search saw the left-out rows, and they flatter what it chose; a general kernel
# was chosen beforehand. Another likelihood has already lost once, in the pilot.
_GENERAL, _OTHER_LIKELIHOOD = math.exp(0.5), math.exp(-1.0)


def search_members(
    options: Options,
    scorer: GPScorer,
    rows: Ints,
    trials: list[Evaluation],
    deadline: float,
) -> list[Member]:
    """Stack candidates on the `rows` that `scorer` fitted them on, and the far ones among those.

    The best one and the best two general ones are offered under the other likelihoods too.
    """
    # A period is picked from hundreds, so a cycle is no general kernel.
    general = [
        kernel
        for kernel in openings(scorer.grammar)
        if all(factor.name != "PER" for term in terms_of(kernel) for factor in term)
    ]
    ranked = [trial for trial in rank_trials(trials) if not trial.failed]
    plain = [trial for trial in ranked[1:] if trial.kernel in general]
    offers = [(options.chosen, ranked[0], 1.0)] if options.chosen is not options.searched else []
    offers += [(options.searched, ranked[0], 1.0)]
    offers += [(options.searched, trial, _GENERAL) for trial in plain]
    offers += [(options.searched, trial, 1.0) for trial in ranked[1:_BEST] if trial not in plain]
    offers += [(o, t, _OTHER_LIKELIHOOD) for o in options.others for t in [ranked[0], *plain[:2]]]
    if len(options.far):  # which may spoil every Gaussian member
        offers[2:2] = [(options.chosen, trial, _GENERAL) for trial in plain[:1]]
    members: list[Member] = []
    for training, trial, weight in offers:
        if members and time.time() > deadline:
            break
        problem, effort = scorer.problem, Effort(0, deadline=deadline)
        if training is not options.searched or len(options.far):
            method = problem.inference
            problem = training.problem(method).take(rows, method.on(training.data.take(rows)))
        if training is not options.searched:
            effort = Effort(max_iter=10, tolerance=0.3, deadline=deadline)
        # Columns that were singled out from many have also seen the left-out rows.
        weight *= handicap(scorer.grammar.naming_price(trial.kernel))
        with suppress(*[FitError] if members else []):
            member = refit(as_member(trial, training, problem), scorer.geometry, effort)
            members.append(_measured(member, weight))
    return stack(members, _MANY if _needs_no_refit(len(options.chosen.rows), len(rows)) else _FEW)


def _needs_no_refit(n_rows: int, n_searched: int) -> bool:
    return n_rows <= _NEARLY_ALL * n_searched


def _measured(member: Member, weight: float) -> Member:
    """Leave the rows out now, and let go of the factorisation, which most members never need."""
    member.left_out  # noqa: B018
    return member_with_weight(member, weight)


def whole_members(
    members: list[Member],
    trainings: Sequence[Training],
    n_inducing: Any,
    seconds: float,
    geometry: Geometry,
    deadline: float,
) -> list[Member]:
    """Refit on all rows and stack again. `seconds` is what one pass over the rows may take.

    A large table also gets a kernel for its fine detail, under each of `trainings`.
    """
    starts = []
    for member in members:
        inference = member.training.choose_inference(n_inducing, member.cov, seconds)
        problem = member.training.with_likelihood(member.likelihood).problem(inference)
        starts.append(replace(member, problem=problem, weight=1.0))
    first, fitted, began = starts[0], list[Member](), time.time()
    effort, local = (
        Effort(tolerance=0.3, deadline=deadline),
        local_method(first.training, n_inducing),
    )
    extra: list[Member] = []
    if _needs_no_refit(len(first.training.rows), len(members[0].problem.observed.y)):
        effort = effort._replace(max_iter=0)
    try:
        if local:
            third = effort._replace(deadline=began + (deadline - began) / 3)
            extra = fine_members(first, trainings, local, geometry, third)
        if local:
            bar = max((merit(m) for m in extra if m.training is first.training), default=-math.inf)
            fitted.append(best_refit(first, local, geometry, effort, bar))
            starts = [
                by_method(start, fitted[0].inference) for start in starts[: 1 if extra else 2]
            ]
        for start in starts[len(fitted) :]:
            now = time.time()
            if fitted and now + (now - began) / len(fitted + extra) > deadline:
                break
            fitted.append(refit(start, geometry, effort))
    except KeyboardInterrupt:  # keep those that are done, or the search's own parameters
        return fitted or [refit(first, geometry, Effort(deadline=0.0))]
    return stack(fitted + extra, _MANY if not effort.max_iter else _FEW + 1)
