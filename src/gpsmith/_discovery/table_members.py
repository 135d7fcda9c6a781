"""The members of a table's model: good candidates, general kernels, and other warpings."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpsmith._discovery.averaging import rank_trials
from gpsmith._discovery.large_tables import best_refit, by_method, fine_members, local_method, merit
from gpsmith._discovery.likelihood_options import Options
from gpsmith._discovery.measuring import Start, measure_all
from gpsmith._discovery.refitting import refit
from gpsmith._discovery.stacking import handicap, stack
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.protocol import Effort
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
    n_jobs: int | None,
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
    offers = offers[:1] if time.time() > deadline else offers
    starts = []
    for training, trial, _ in offers:
        problem, effort = scorer.problem, Effort(0, deadline=deadline)
        if training is not options.searched or len(options.far):
            method = problem.inference
            problem = training.problem(method).take(rows, method.on(training.data.take(rows)))
        if training is not options.searched:
            effort = Effort(max_iter=10, tolerance=0.3, deadline=deadline)
        cov, theta = training.bind(trial.kernel), np.array(trial.outcome.theta)
        starts.append(Start(problem, cov, theta, effort))
    members, measured = [], measure_all(starts, scorer.geometry, n_jobs)
    for (training, trial, weight), found in zip(offers, measured, strict=True):
        if found:
            theta, problem, left_out = found
            # Columns that were singled out from many have also seen the left-out rows.
            weight *= handicap(scorer.grammar.naming_price(trial.kernel))
            member = Member.of(training, trial.kernel, theta, problem, weight)
            members.append(member.knowing(left_out))
    return stack(members, _MANY if _needs_no_refit(len(options.chosen.rows), len(rows)) else _FEW)


def _needs_no_refit(n_rows: int, n_searched: int) -> bool:
    return n_rows <= _NEARLY_ALL * n_searched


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
