"""The members of a table's model: good candidates, general kernels, and other warpings."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gpsmith._discovery.averaging import as_member, rank_trials
from gpsmith._discovery.large_tables import best_refit, by_method, fine_members, local_method, merit
from gpsmith._discovery.pilot import Assumptions, warpings
from gpsmith._discovery.refitting import refit
from gpsmith._discovery.stacking import handicap, member_with_weight, stack
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import terms_of
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.strategies.auto.openings import openings
from gpsmith._search.trials import Evaluation

_BEST = 6  # candidates that are offered for their scores
_MANY, _FEW = 10, 3  # members; few if each needs another fit
# Prior weights. The search saw the left-out rows, and they flatter what it chose; a general kernel
# was chosen beforehand. Another likelihood has already lost once, in the pilot.
_GENERAL, _OTHER_LIKELIHOOD = math.exp(0.5), math.exp(-1.0)


def other_trainings(training: Training, assumed: Assumptions) -> list[Training]:
    """Return the rows under what the pilot passed over: other warpings, and Gaussian noise."""
    own = training.likelihood
    if not own.fits_noise:
        return []
    base = Gaussian() if assumed.likelihood == "auto" else own
    options = (replace(base, warping=each) for each in warpings(training.observed.y, assumed))
    return [
        training.under(option)
        for option in options
        if (option.name, option.warping.transform) != (own.name, own.warping.transform)
    ]


def search_members(
    training: Training,
    scorer: GPScorer,
    rows: Ints,
    trials: list[Evaluation],
    others: Sequence[Training],
    deadline: float,
    is_final: bool,
) -> list[Member]:
    """Stack candidates on the `rows` that `scorer` fitted them on.

    The best one and the best two general ones are also offered under the `others` likelihoods.
    """
    problem, geometry = scorer.problem, scorer.geometry
    # A period is picked from hundreds, so a cycle is no general kernel.
    general = [
        kernel
        for kernel in openings(scorer.grammar)
        if all(factor.name != "PER" for term in terms_of(kernel) for factor in term)
    ]
    ranked = [trial for trial in rank_trials(trials) if not trial.failed]
    plain = [trial for trial in ranked[1:] if trial.kernel in general]
    offered = [ranked[0], *plain, *(trial for trial in ranked[1:_BEST] if trial not in plain)]

    def offers() -> Iterator[tuple[Member, Effort]]:
        for trial in offered:
            yield (
                as_member(trial, training, problem, _GENERAL if trial in plain else 1.0),
                Effort(0),
            )
        for other in others:
            part = other.problem(problem.inference)
            part = part.take(rows, problem.inference.on(other.data.take(rows)))
            for trial in [ranked[0], *plain[:2]]:
                effort = Effort(max_iter=10, tolerance=0.5, deadline=deadline)
                yield as_member(trial, other, part, _OTHER_LIKELIHOOD), effort

    members: list[Member] = []
    for start, effort in offers():
        if members and time.time() > deadline:
            break
        with suppress(*[FitError] if members else []):
            # Columns that were singled out from many have also seen the left-out rows.
            weight = start.weight * handicap(scorer.grammar.naming_price(start.kernel))
            members.append(_measured(refit(start, geometry, effort), weight))
    return stack(members, _MANY if is_final else _FEW)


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
    return stack(fitted + extra, _FEW + 1)
