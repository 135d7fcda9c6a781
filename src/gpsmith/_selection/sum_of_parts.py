"""Search a series' parts, and offer the result under each style of trend and each warping.

The rows can hardly tell those apart, so they are left to the mixture.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.linalg import FitError
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.spec import Spec
from gpsmith._runtime import time_shares
from gpsmith._runtime.workers import IN_PROCESS
from gpsmith._search.grammar import Grammar
from gpsmith._search.loop import Plan, Run, run_search
from gpsmith._search.strategies.parts.catalogue import FOUND_CYCLE, STYLES, Catalogue
from gpsmith._search.strategies.parts.departures import Departure, find_departures
from gpsmith._search.strategies.parts.forward import ForwardSelection
from gpsmith._search.strategies.parts.scorer import PartsScorer
from gpsmith._search.strategies.parts.shared_priors import SharedPriors, label
from gpsmith._search.trials import Evaluation
from gpsmith._selection.episodes import passing, turning, without_episodes
from gpsmith._selection.far_rows import doubt_far_rows
from gpsmith._selection.likelihood import Pilot, choose_likelihood, likelihood_options
from gpsmith._selection.request import Request
from gpsmith._selection.stacking import Offer

# The most steps in a fit, its tolerance, and the caution in following diagnostics. Under shared
# priors a series starts near its hyperparameters, and departs from the others only for cause.
_ALONE, _SHARED = (30, 0.01, 1.0), (4, 0.05, 1.6)
# The more rows have borne a trend out, the likelier it goes on. On the tuning series, even odds
# were best for 20 years; for 100 months, 3 to 1 lowered the MASE from 0.764 to 0.752.
_EVEN_ODDS_ROWS, _MOST_ODDS = 20, 4.0
# The chance that a far last row starts a change. Of 31 such rows within the tuning series, 14 did,
# and this share lowered their quantile loss by 14%.
_CHANGE = 0.35
_PASSES = 0.35  # likewise that a shock which still holds will pass; it has not been tuned
# The most that the evidence may give to a turn, whose shape was fitted to few rows. Turns lower the
# short tuning series' loss by 0.3%. After made-up shocks they raise it by 0.8%, and by 2% at 0.8.
_GOES_ON = 0.5
# The gain for each row, in log posterior, from which episodes may have hidden a part or chosen the
# warping. It is that of a tenth less noise. Below it, a second search found the same parts.
_BENT = 0.1
# Times the root of the rows, as a score scatters. Prices have warpings this far behind, whose
# variants took a quarter of the fit's time. Yet held-out rows may give the nearest half the weight.
_OUT_OF_REACH = 5.0


class Parts(NamedTuple):
    offers: list[Offer]
    specs: dict[GP, Spec]  # of the variants
    trials: list[Evaluation]  # of the offers
    run: Run


def search_parts(
    dataset: Dataset, request: Request, deadline: float, options: Sequence[Likelihood] = ()
) -> Parts:
    """Under shared priors, only the parts and variants that other series bore out are tried."""
    catalogue, shared = _catalogue(dataset, request), request.shared
    searched = time.time() + time_shares.PARTS_SEARCH * (deadline - time.time())
    best, scorer, variants, run = _select(catalogue, request, options, searched)
    departures = find_departures(catalogue) if catalogue.known.seeks_episodes else []

    specs, rivals = [best], dict[Spec, float]()
    if run.ending in ("exhausted", "time"):
        try:
            if gapped := without_episodes(best, scorer, departures, searched):
                best, scorer, gain = gapped
                catalogue = replace(catalogue, dataset=scorer.members[best].dataset)
                if gain > _BENT:
                    best, scorer, variants, run = _select(catalogue, request, options, searched)
                specs, departures = [best], find_departures(catalogue)
            if run.ending == "interrupt":
                raise KeyboardInterrupt
            caution = (_SHARED if shared else _ALONE)[-1]
            if request.assumed.likelihood == "auto" and time.time() < deadline:
                specs[0], believer = doubt_far_rows(best, scorer, caution, deadline)
                rivals |= {believer: _CHANGE} if believer else {}
            for spec in _others(specs[0], catalogue, variants, shared):
                with suppress(FitError):
                    start = next((s for s in specs if s.likelihood == spec.likelihood), specs[0])
                    if time.time() < deadline and scorer.fit(spec, start, deadline):
                        specs.append(spec)
            if catalogue.known.seeks_episodes and time.time() < deadline:
                rivals |= _shocks(specs[0], scorer, catalogue, departures, caution, deadline)
        except KeyboardInterrupt:
            run = run._replace(ending="interrupt")
    return _offered(specs, rivals, scorer, run)


def _shocks(
    spec: Spec,
    scorer: PartsScorer,
    catalogue: Catalogue,
    departures: Sequence[Departure],
    caution: float,
    deadline: float,
) -> dict[Spec, float]:
    """Return the specs in which a recent shock passes or goes on, with their chances."""
    member, rivals = scorer.members[spec], {}
    with suppress(FitError):
        if fading := passing(spec, member, catalogue, departures):
            scorer.fit(fading, spec, deadline)
            rivals[fading] = _PASSES
    with suppress(FitError):
        if turn := turning(spec, member, catalogue, departures, caution):
            scorer.fit(turn, spec, deadline)
            gain = scorer.outcome(turn).score - scorer.outcome(spec).score
            rivals[turn] = min(expit(gain), _GOES_ON)
    return rivals


def _select(
    catalogue: Catalogue, request: Request, options: Sequence[Likelihood], deadline: float
) -> tuple[Spec, PartsScorer, list[tuple[str, Likelihood]], Run]:
    """Return the best sum of parts, the scorer that holds its fit, the variants and the run."""
    dataset, shared = catalogue.dataset, request.shared
    max_steps, tolerance, caution = _SHARED if shared else _ALONE
    scorer = PartsScorer(dataset, max_steps, tolerance)
    options = options or likelihood_options(dataset, request.assumed, avoids_sites=True)
    variants = _variants(options, shared)
    first = _first_spec(catalogue, scorer, variants, shared, (time.time() + deadline) / 2)
    variants = _within_reach(variants, scorer, first, len(dataset.rows))
    strategy = ForwardSelection(catalogue, scorer, first, explores=not shared, caution=caution)
    plan = Plan(
        max_evaluations=request.max_evaluations,
        seed=request.seed,
        deadline=deadline,
        n_jobs=IN_PROCESS,
        verbose=request.verbose,
    )
    grammar = Grammar((), dataset.observed.X, tuple(column.name for column in dataset.inputs))
    run = run_search(strategy, scorer, grammar, plan)
    assert isinstance(run.best.spec, Spec)
    return run.best.spec, scorer, variants, run


def _catalogue(dataset: Dataset, request: Request) -> Catalogue:
    known, shared = request.parts, request.shared
    assert known is not None
    if shared is None:
        return Catalogue(dataset, known, {})
    unused = {*known.calendar, *known.delayed} - shared.parts
    known = known._replace(
        calendar=[name for name in known.calendar if name not in unused],
        delayed=[name for name in known.delayed if name not in unused],
    )
    dataset = dataset.on_columns({column.name for column in dataset.columns} - unused)
    return Catalogue(dataset, known, shared.learnt)


def _variants(
    options: Sequence[Likelihood], shared: SharedPriors | None
) -> list[tuple[str, Likelihood]]:
    """Return each style under each likelihood, the best first if other series have shown that."""
    variants = [(style, likelihood) for style in STYLES for likelihood in options]
    ranks = {variant: i for i, variant in enumerate(shared.variants if shared else ())}
    return sorted(variants, key=lambda pair: ranks.get((pair[0], label(pair[1])), math.inf))


def _within_reach(
    variants: list[tuple[str, Likelihood]], scorer: PartsScorer, first: Spec, n_rows: int
) -> list[tuple[str, Likelihood]]:
    """Keep one variant of those whose pilots, the only fits in `scorer`, fell far behind."""
    scores = {spec.likelihood: scorer.outcome(spec).score for spec in scorer.members}
    least = scores.get(first.likelihood, 0.0) - _OUT_OF_REACH * math.sqrt(n_rows)
    behind = [pair for pair in variants if scores.get(pair[1], math.inf) < least]
    alike = [pair for pair in behind if type(pair[1]) is type(first.likelihood)]
    nearest = max(alike, key=lambda pair: scores[pair[1]], default=None)
    return [pair for pair in variants if pair not in behind or pair == nearest]


def _first_spec(
    catalogue: Catalogue,
    scorer: PartsScorer,
    variants: list[tuple[str, Likelihood]],
    shared: SharedPriors | None,
    deadline: float,
) -> Spec:
    """Return the parts that are taken for granted, under the likelihood that suits them best."""
    parts, (style, likelihood) = catalogue.core(), variants[0]
    if shared:
        optional = *catalogue.options(), *catalogue.slopes_by_hour()
        parts += [part for part in optional if part.name in shared.parts]
        parts += map(catalogue.delay, catalogue.known.delayed)
        for i, period in enumerate(shared.periods):
            parts.append(catalogue.cycle(f"{FOUND_CYCLE} {i}", period * catalogue.unit))
        return catalogue.spec(style, likelihood, parts)

    def fit(option: Likelihood, start: Pilot | None) -> GP:
        before = catalogue.spec(style, start.option, parts) if start else None
        return scorer.fit(catalogue.spec(style, option, parts), before, deadline)

    pilot = choose_likelihood([each for own, each in variants if own == style], fit, deadline)
    if pilot is None:
        raise FitError("No model could be fitted to these values. Check them for mistakes.")
    return catalogue.spec(style, pilot.option, parts)


def _others(
    best: Spec,
    catalogue: Catalogue,
    variants: list[tuple[str, Likelihood]],
    shared: SharedPriors | None,
) -> list[Spec]:
    """Return the best parts under the other variants that have the same kind of likelihood."""
    alike = [pair for pair in variants if type(pair[1]) is type(best.likelihood)]
    alike = alike or [(style, best.likelihood) for style in STYLES]
    if shared:  # each style that counts, under its best likelihood
        alike = [pair for pair in dict(alike[::-1]).items() if pair[0] in shared.styles]
    others = (pair for pair in alike if pair != (best.style, best.likelihood))
    return [catalogue.spec(*pair, best.parts, best.outliers) for pair in others]


def _offered(specs: list[Spec], rivals: dict[Spec, float], scorer: PartsScorer, run: Run) -> Parts:
    """Put the fits on all the rows, without the calendar's columns that no part reads.

    `rivals` read the latest rows in another way, and each has its chance of being right.
    """
    best = scorer.members[specs[0]]
    used = {best.cov.columns[p.column] for p in best.cov.parameters if p.column >= 0}
    used |= {column.name for column in best.dataset.inputs if column.role == "past"}
    dataset = best.dataset.on_columns(used)
    odds = float(np.clip(len(dataset.rows) / _EVEN_ODDS_ROWS, 1, _MOST_ODDS))
    priors = {spec: odds if spec.style == "drift" else 1.0 for spec in specs}
    total = sum(priors.values())
    priors |= {spec: total * chance / (1 - chance) for spec, chance in rivals.items()}
    offers, variants = [], {}
    for spec, prior in priors.items():
        member = scorer.members[spec]
        if member.rows is not None or dataset is not best.dataset:
            member = member.conditioned(dataset)
        offers.append(Offer(GPMember(member), prior))
        if spec not in rivals:
            variants[member] = spec
    trials = [Evaluation(spec.kernel, scorer.outcome(spec), 0.0) for spec in priors]
    return Parts(offers, variants, trials, run)
