"""From a data set to a model: propose specs, fit them, validate the finalists, and mix them."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import Kernel, is_flat
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.kinds import MEMBER_KINDS
from gpsmith._model.member import Forecasting
from gpsmith._model.model import Model
from gpsmith._runtime import time_shares
from gpsmith._search.loop import interruption_note
from gpsmith._search.result import Selection
from gpsmith._search.strategies.parts.catalogue import Knowledge
from gpsmith._search.strategies.parts.shared_priors import Profile
from gpsmith._search.trials import Evaluation, Outcome
from gpsmith._selection.budget import unused_time_notes
from gpsmith._selection.given_kernel import fit_kernel
from gpsmith._selection.kernel_search import search_kernels
from gpsmith._selection.noise import counting_copies, reweighed, with_noise
from gpsmith._selection.request import Assumptions, Request
from gpsmith._selection.stacking import Offer, alone, mix, mix_by_lead
from gpsmith._selection.sum_of_parts import search_parts

_MOST_MEMBERS = 10
_LEAST_TIMES = 12  # for a sum of parts to stand beside a kernel search's finalists
_SAME_PERIOD = 0.02


def select_model(dataset: Dataset, request: Request, started: float) -> Selection:
    """Return the model that `request` asks for. Its time limit began at `started`."""
    selection = _select(dataset, request, started)
    if request.assumed.are_implied:
        selection.notes.append(
            f"{dataset.target_name} is in percent, so predictions stay within 0 to 100. To lift "
            "that, give --bounds none,none or bounds=(None, None)."
        )
    return selection


def _select(dataset: Dataset, request: Request, started: float) -> Selection:
    if request.parts is not None:
        return _by_parts(dataset, request, started + request.seconds)
    if request.kernel is not None:
        gp, n_steps = fit_kernel(dataset, request)
        model = alone(counting_copies(gp, request.n_inducing))
        return Selection(model, request.seed, n_steps=n_steps)
    if np.ptp(dataset.observed.y) == 0:
        kernel = request.include or Kernel.parse("C")
        member, _ = fit_kernel(dataset, replace(request, kernel=kernel, max_iter=0))
        trial = Evaluation(
            member.kernel, Outcome(0.0, tuple(member.theta.tolist())), time.time() - started
        )
        return Selection(Model.of(GPMember(member)), request.seed, [trial])
    return _by_kernel_search(dataset, request, started)


def _by_parts(dataset: Dataset, request: Request, deadline: float) -> Selection:
    offers, specs, trials, run = search_parts(dataset, request, deadline)
    is_cut = run.ending == "interrupt"
    model = _mixed(offers, request, 0.0 if is_cut else deadline)
    by_variant = {(gp.kernel, gp.likelihood): weight for gp, weight in model.gps}
    weights = {gp: by_variant.get((gp.kernel, gp.likelihood), 0.0) for gp in specs}
    profile = Profile.of(specs, weights)
    notes = [interruption_note(len(run.trials), "candidates")] if is_cut else []
    return Selection(model, request.seed, trials, notes, is_cut, profile)


def _by_kernel_search(dataset: Dataset, request: Request, started: float) -> Selection:
    offers, run, scorer, seed = search_kernels(dataset, request, started)
    is_cut = run.ending == "interrupt"
    deadline = 0.0 if is_cut else started + time_shares.LAST_FIT * request.seconds
    if request.is_default and request.n_inducing in ("auto", None) and time.time() < deadline:
        offers += _parts_beside(offers, request, deadline)
    model = _mixed(offers, request, deadline)
    tried = {trial.kernel for trial in run.trials}
    others = {gp.kernel: gp for gp, _ in reversed(model.gps) if gp.kernel not in tried}
    trials = [Evaluation(k, scorer.rate(k, gp.theta), 0.0) for k, gp in others.items()]
    notes = run.notes() + unused_time_notes(started, request.seconds, run.ending)
    return Selection(model, seed, run.trials + trials, notes, is_cut)


def _mixed(offers: list[Offer], request: Request, deadline: float) -> Model:
    """Mix the finalists with the other kinds of member, each of which gets their mean prior.

    One that can only forecast stands against them all, at even odds.
    """
    best, prior = offers[0].member, float(np.mean([offer.prior for offer in offers]))
    assert isinstance(best, GPMember)
    is_open = request.is_default and not request.include  # as the other kinds would lack its terms
    kinds = MEMBER_KINDS.values() if is_open and time.time() < deadline else ()
    others = [member for kind in kinds for member in kind.propose(best.gp, deadline)]
    offers = with_noise(offers, request, deadline)
    offers += [Offer(member, prior) for member in others if not isinstance(member, Forecasting)]
    model = reweighed(mix(offers, _MOST_MEMBERS), request, deadline)
    return mix_by_lead(model, [Offer(m, 0.5) for m in others if isinstance(m, Forecasting)])


def _parts_beside(offers: list[Offer], request: Request, deadline: float) -> list[Offer]:
    """Return sums of parts with the periods that a kernel search found, at even prior odds.

    The search's evidence is about the next row. It likes a level and a cycle that soon return to
    their old means, which real series seldom do.
    """
    assert isinstance(offers[0].member, GPMember)
    best = offers[0].member.gp
    dataset, warping = best.dataset, best.warping
    is_series = (
        dataset.schema.is_series and dataset.schema.is_curve and len(dataset.rows) >= _LEAST_TIMES
    )
    if not is_series or request.include or is_flat(best.kernel) or best.problem.needs_refining:
        return []
    known = Knowledge(_distinct_periods(best), seeks_periods=False)
    plain = Request(assumed=Assumptions(best.likelihood.name), seed=request.seed, parts=known)
    with suppress(FitError, KeyboardInterrupt):
        parts = search_parts(dataset, plain, deadline, [type(best.likelihood)(warping)]).offers
        odds = sum(offer.prior for offer in offers) / sum(offer.prior for offer in parts)
        return [offer._replace(prior=odds * offer.prior) for offer in parts]
    return []


def _distinct_periods(member: GP) -> dict[str, float]:
    """Return those of the member's periods that repeat within the rows, in the time's own unit."""
    dataset, logs = member.dataset, np.sort(np.log(member.periods()))
    periods = np.exp(logs[np.diff(logs, prepend=-math.inf) > _SAME_PERIOD])
    span = np.ptp(dataset.observed.X) * dataset.inputs[0].scale
    return {f"cycle {i}": period for i, period in enumerate(periods[periods < span / 2])}
