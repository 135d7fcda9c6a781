"""Pick the candidates of a kernel search that are offered to the mixture, and fit them in full."""

import math
import time
from typing import NamedTuple, cast

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.data import sample_rows
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import is_flat, terms_of
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.model import Model
from gpsmith._model.problems import geometry_of, pose
from gpsmith._runtime.arrays import Ints
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.including import completed
from gpsmith._search.openings import openings
from gpsmith._search.trials import Evaluation, rank_trials
from gpsmith._selection.batch_refit import on_batches
from gpsmith._selection.budget import SEARCH_ROWS, Schedule
from gpsmith._selection.large_tables import best_refit, fine_members, held_out_score, local_method
from gpsmith._selection.measuring import Start, measure_all
from gpsmith._selection.noise import counting_copies, with_noise
from gpsmith._selection.request import Request
from gpsmith._selection.stacking import Offer, mix, odds_against

_BEST = 6  # candidates that are offered for their scores
_MANY, _FEW = 10, 3  # finalists; few if each needs another fit
_NEARLY_ALL = 1.3  # times the search's rows; so few more hardly move the hyperparameters
# Prior weights. The search saw the held-out rows, and they flatter what it chose; a general kernel
# was chosen beforehand. Another likelihood has already lost once, in the pilot.
_GENERAL, _OTHER_LIKELIHOOD = math.exp(0.5), math.exp(-1.0)
# A series has few independent forecasts, so its prior follows the scores. Those overstate the
# differences between models that are all somewhat wrong, and more so the more rows there are.
_TEMPERATURE_PER_ROOT_ROW = 0.4
_LEAST_PRIOR = 0.02  # of the best candidate's


class Setup(NamedTuple):
    """What the candidates of a kernel search share."""

    dataset: Dataset
    whole: Problem  # on all the rows, under the likelihood that scores candidates
    rows: Ints  # that the search sees, and the far ones that its scorer skips
    scorer: GPScorer
    chosen: Likelihood  # by the pilots
    others: list[Likelihood]  # of a table, since one pilot must not settle the warping

    @property
    def is_final(self) -> bool:
        """Whether the search's own fits serve all the rows."""
        return len(self.rows) == len(self.dataset.rows) and self.whole.inference.is_exact

    @property
    def has_batches(self) -> bool:
        """Whether the finalists are validated and refitted on batches of all the rows."""
        is_table = self.dataset.schema.axis is None
        return is_table and isinstance(self.whole.inference, Exact) and not self.is_final


def finalists(
    setup: Setup, trials: list[Evaluation], request: Request, schedule: Schedule
) -> list[Offer]:
    ranked = [trial for trial in rank_trials(trials) if not trial.failed]
    if setup.dataset.schema.is_series:
        offers = _of_series(setup, ranked)[: _BEST if setup.is_final else _FEW]
        return _on_all_rows(setup, offers, request, schedule, refits=not setup.is_final)
    offers = _of_table(setup, ranked, schedule.validated, request.n_jobs)
    if setup.is_final:
        return offers
    if setup.has_batches:
        return on_batches(offers, setup.scorer, schedule.refitted)
    refits = len(setup.dataset.rows) > _NEARLY_ALL * len(setup.rows)
    offers = with_noise(offers, request)
    kept = [Offer(member) for member in mix(offers, _FEW if refits else _MANY).members]
    return _on_all_rows(setup, kept, request, schedule, refits=refits)


def _of_series(setup: Setup, ranked: list[Evaluation]) -> list[Offer]:
    if is_flat(ranked[0].kernel):  # where nothing was found, nothing is predicted
        ranked = ranked[:1]
    priors = (_tempered_odds(setup, trial, ranked[0]) for trial in ranked)
    return [
        Offer(GPMember(_member(setup.dataset, trial, setup.whole)), prior)
        for trial, prior in zip(ranked[:_BEST], priors, strict=False)
        if prior >= _LEAST_PRIOR
    ]


def _tempered_odds(setup: Setup, trial: Evaluation, best: Evaluation) -> float:
    temperature = max(1.0, _TEMPERATURE_PER_ROOT_ROW * math.sqrt(min(len(setup.rows), SEARCH_ROWS)))
    return math.exp((trial.score - best.score) / temperature)


def _member(dataset: Dataset, trial: Evaluation, problem: Problem) -> GP:
    return GP.of(dataset, dataset.bind(trial.kernel), np.array(trial.outcome.theta), problem)


def _of_table(
    setup: Setup, ranked: list[Evaluation], deadline: float, n_jobs: int | None
) -> list[Offer]:
    """Offer the best candidates and the general kernels, validated on the search's rows.

    The best one and the best two general ones are offered under the other likelihoods too.
    """
    dataset, whole, rows, scorer, chosen, others = setup
    searched, skips_rows = whole.likelihood, len(scorer.problem.observed.y) < len(rows)
    general = [  # a period is picked from hundreds, so a cycle is no general kernel
        completed(kernel, scorer.grammar)
        for kernel in openings(scorer.grammar)
        if all(factor.name != "PER" for term in terms_of(kernel) for factor in term)
    ]
    best, plain = ranked[0], [trial for trial in ranked[1:] if trial.kernel in general]
    wanted = [(chosen, best, 1.0)] if chosen is not searched else []
    wanted += [(searched, best, 1.0)]
    if skips_rows:  # which may spoil every Gaussian member
        wanted += [(chosen, trial, _GENERAL) for trial in plain[:1]]
    wanted += [(searched, trial, _GENERAL) for trial in plain]
    wanted += [(searched, trial, 1.0) for trial in ranked[1:_BEST] if trial not in plain]
    wanted += [(each, trial, _OTHER_LIKELIHOOD) for each in others for trial in [best, *plain[:2]]]
    wanted = wanted[:1] if time.time() > deadline else wanted

    starts, observed, method = [], dataset.observed.take(rows), scorer.problem.inference
    for likelihood, trial, _ in wanted:
        sites = likelihood.first_sites(observed)
        problem = Problem(observed, likelihood, sites, method.on(sites[0]))
        effort = Effort(0 if likelihood is searched else 10, 0.3, deadline=deadline)
        cov, theta = dataset.bind(trial.kernel), np.array(trial.outcome.theta)
        starts.append(Start(problem, cov, theta, effort))
    offers, measured = [], measure_all(starts, scorer.geometry, n_jobs)
    for (_, trial, prior), start, found in zip(wanted, starts, measured, strict=True):
        if found:
            part = None if setup.is_final else rows
            gp = GP.of(dataset, start.cov, found.theta, found.problem, rows=part)
            # Columns that were singled out from many have also seen the held-out rows.
            prior *= odds_against(scorer.grammar.column_penalty(trial.kernel))
            if dataset.schema.is_curve:  # and so have its periods and steps
                prior *= _tempered_odds(setup, trial, best)
            offers.append(Offer(GPMember(gp), prior, left_out=found.left_out))
    return offers


def _on_all_rows(
    setup: Setup, offers: list[Offer], request: Request, schedule: Schedule, *, refits: bool
) -> list[Offer]:
    """Condition the finalists on all the rows, in turn, until the time runs out.

    A large table also gets a kernel for its fine detail, under each warping.
    """
    dataset, geometry, deadline = setup.dataset, setup.scorer.geometry, schedule.refitted
    seconds = math.inf if setup.is_final else schedule.one_pass
    starts = []
    for offer in offers:
        assert isinstance(offer.member, GPMember)
        member = offer.member.gp
        problem = pose(dataset, member.likelihood, request.n_inducing, member.cov, seconds)
        starts.append(GP.of(dataset, member.cov, member.theta, problem))
    effort = Effort(100 if refits else 0, tolerance=0.3, deadline=deadline)
    first, fitted, fine, began = starts[0], list[GP](), list[GP](), time.time()
    try:
        if local := local_method(dataset, first.problem, request.n_inducing):
            third = effort._replace(deadline=began + (deadline - began) / 3)
            likelihoods = [setup.whole.likelihood, *setup.others] if request.is_default else []
            fine = fine_members(first, likelihoods, local, geometry, third, request.include)
            alike = (each for each in fine if each.warping == first.warping)
            threshold = max(map(held_out_score, alike), default=-math.inf)
            fitted.append(best_refit(first, local, geometry, effort, threshold))
            starts = [start.by_method(fitted[0].inference) for start in starts[: 1 if fine else 2]]
        for start in starts[len(fitted) :]:
            now = time.time()
            if fitted and now + (now - began) / len(fitted + fine) > deadline:
                break
            fitted.append(start.refitted(geometry, effort))
    except KeyboardInterrupt:  # keep those that are done, or the search's own hyperparameters
        fitted, fine = fitted or [first.refitted(geometry, Effort(deadline=0.0))], []
    refitted = (Offer(GPMember(gp), o.prior) for gp, o in zip(fitted, offers, strict=False))
    return [*refitted, *(Offer(GPMember(gp)) for gp in fine)]


def promote(trial: Evaluation, model: Model, n_inducing: object) -> GPMember:
    """Return a candidate on all of the model's rows."""
    own = [e for e in model.entries if isinstance(e.member, GPMember)]
    if same := [entry for entry in own if entry.member.kernel == trial.kernel]:
        return cast(GPMember, max(same, key=lambda entry: entry.weight).member)
    lead, dataset = model.lead, model.dataset
    kept = "" if lead.inference.is_exact else lead.inference.name
    whole = pose(dataset, lead.likelihood, n_inducing, dataset.bind(trial.kernel), kept=kept)
    geometry = geometry_of(dataset, whole, sample_rows(len(dataset.rows), SEARCH_ROWS))
    return counting_copies(_member(dataset, trial, whole).refitted(geometry, Effort()), n_inducing)
