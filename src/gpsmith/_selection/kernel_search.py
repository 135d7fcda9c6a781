"""Search freely for a kernel: settle the likelihood, choose the rows, and run the loop."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._formats.search import Checkpoint, fingerprint
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.likelihoods.student import Student
from gpsmith._model.problems import check_method, geometry_of, pose, scaled
from gpsmith._runtime import time_shares
from gpsmith._runtime.arrays import Ints
from gpsmith._runtime.workers import one_thread
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.including import including
from gpsmith._search.loop import Plan, Run, get_ready, run_search
from gpsmith._search.rows import on_rows, search_rows
from gpsmith._selection.budget import SEARCH_ROWS, Schedule, count_fits
from gpsmith._selection.column_readings import with_labels, with_telling_blanks
from gpsmith._selection.finalists import Setup, finalists
from gpsmith._selection.input_warping import with_skew_evened, with_warped_inputs
from gpsmith._selection.likelihood import Pilot, likelihood_options, settle_likelihood
from gpsmith._selection.request import Assumptions, Request
from gpsmith._selection.stacking import Offer
from gpsmith._selection.vocabulary import columns_read, make_grammar

# A table's error rests on its final fits, and hardly on the kernel that a few more rows suggest.
_TABLE_ROWS = 400
_HOLDOUT_SHARE = 0.2
_FAR = 2.0  # spreads of the target, by which a value must miss its prediction to mislead a search
_SCORES = 2  # raise it when a candidate's score changes, so that checkpoints become warm starts


class Searched(NamedTuple):
    offers: list[Offer]  # on all the rows
    run: Run
    scorer: GPScorer
    seed: int


def search_kernels(dataset: Dataset, request: Request, started: float) -> Searched:
    check_method(dataset, request.n_inducing)
    checkpoint = _open_checkpoint(dataset, request)
    get_ready(request.n_jobs, verbose=request.verbose)
    # A checkpoint's scores hold for one warping, so the clock must have no say in choosing it.
    settled = math.inf if checkpoint else started + time_shares.PILOTS * request.seconds
    with one_thread():
        setup = prepare(dataset, request, settled)
    scorer, is_table = setup.scorer, dataset.schema.axis is None
    if checkpoint:
        checkpoint.resume(scorer.grammar.bind, _basis(setup))
    schedule = Schedule.of(started, request.seconds, 0 if setup.is_final else len(dataset.rows))
    plan = Plan(
        max_evaluations=request.max_evaluations
        or count_fits(scorer.problem, request.seconds, is_table, not setup.is_final),
        seed=checkpoint.seed if checkpoint else request.seed,
        deadline=schedule.searched,
        batch_size=request.batch_size,
        n_jobs=request.n_jobs,
        checkpoint=checkpoint,
        verbose=request.verbose,
    )
    run = run_search(including(request.strategy.propose), scorer, scorer.grammar, plan, scorer)
    if run.ending == "interrupt":
        schedule = schedule.ending_now()
    return Searched(finalists(setup, run.trials, request, schedule), run, scorer, plan.seed)


def prepare(dataset: Dataset, request: Request, deadline: float = math.inf) -> Setup:
    """Settle all that the candidates share."""
    assumed, is_table = request.assumed, not dataset.schema.is_series
    dataset, kept = dataset.without_copies(), columns_read(dataset, request.include)
    if is_table and request.is_default:
        dataset, chosen, pilot = _read_table(dataset, assumed, deadline, kept)
    else:
        chosen, pilot = settle_likelihood(dataset, assumed, None, deadline)
    searched, others, far = chosen, list[Likelihood](), np.empty(0, dtype=np.int64)
    if is_table and chosen.fits_noise:
        searched, others, far = _rivals(dataset, assumed, chosen, pilot)
    whole = pose(dataset, searched, request.n_inducing)

    most = _TABLE_ROWS if dataset.schema.axis is None and request.is_default else SEARCH_ROWS
    size = int(np.clip(200 * math.sqrt(min(request.seconds, 1e6)), 300, most))
    effort = Effort(deadline=time.time() + request.seconds)
    rows = (
        search_rows(whole, most, Effort())
        if request.checkpoint
        else search_rows(whole, size, effort)
    )
    rows, held_out = _split(rows, dataset) if request.criterion == "holdout" else (rows, None)
    usual = np.setdiff1d(rows, far)
    is_literal = request.strategy.is_literal and isinstance(request.n_inducing, int)
    problem = on_rows(whole, usual, keeps_sparse=is_literal)
    geometry, is_rich = geometry_of(dataset, whole, usual), request.strategy.name == "auto"
    grammar = make_grammar(
        dataset, whole, problem.observed.X, geometry, request.base_kernels, rich=is_rich
    )
    grammar = replace(grammar, units=tuple(dataset.inputs), required=request.include)
    scored = None if held_out is None else dataset.observed.take(held_out)
    scorer = GPScorer(problem, grammar, geometry, request.criterion, scored)
    return Setup(dataset, whole, rows, scorer, chosen, others)


def _read_table(
    dataset: Dataset, assumed: Assumptions, deadline: float, kept: set[str]
) -> tuple[Dataset, Likelihood, Pilot | None]:
    """Settle how the columns are read, and the likelihood, each of which depends on the other.

    The columns in `kept` are read as they were given.
    """
    first = with_skew_evened(dataset)
    chosen, pilot = settle_likelihood(first, assumed, None, deadline)
    dataset = with_labels(with_telling_blanks(dataset, pilot), chosen, deadline, kept)
    dataset = with_warped_inputs(dataset, pose(dataset, chosen), deadline, kept)
    # What looked like heavy tails may have been the misfit of a misread column.
    is_heavy = assumed.likelihood == "auto" and isinstance(chosen, Student)
    is_reordered = dataset.kinds() != first.kinds()
    if is_reordered or (is_heavy and dataset.schema != first.schema and time.time() < deadline):
        chosen, pilot = settle_likelihood(dataset, assumed, None, deadline)
    return dataset, chosen, pilot


def _rivals(
    dataset: Dataset, assumed: Assumptions, chosen: Likelihood, pilot: Pilot | None
) -> tuple[Likelihood, list[Likelihood], Ints]:
    """Return the likelihood that scores a table's candidates, other warpings, and rows to skip.

    If heavy tails were our own choice, candidates are scored under Gaussian noise without the far
    rows, which is several times as quick.
    """
    options = likelihood_options(dataset, assumed)
    plain = [option for option in options if type(option) is type(options[0])]
    own = chosen.warping
    others = [scaled(each, dataset) for each in plain if each.warping.transform != own.transform]
    if type(chosen) is type(options[0]) or pilot is None:
        return chosen, others, np.empty(0, dtype=np.int64)
    return Gaussian(own), others, pilot.judged[np.abs(pilot.errors) > _FAR]


def _split(rows: Ints, dataset: Dataset) -> tuple[Ints, Ints]:
    """Return the rows that candidates are fitted on, and those that "holdout" scores them on."""
    if (n := len(dataset.rows)) < 10:
        raise ValueError(f"criterion='holdout' needs 10 rows, and there are {n}. Use 'auto'.")
    cut = len(rows) - round(_HOLDOUT_SHARE * len(rows))
    if not dataset.schema.is_series:  # a series holds out its end
        rows = np.random.default_rng(0).permutation(rows)
    return np.sort(rows[:cut]), rows[cut:]


def _open_checkpoint(dataset: Dataset, request: Request) -> Checkpoint | None:
    if request.checkpoint is None:
        return None
    rows, noise, factors = dataset.rows, dataset.noise, dataset.observed.noise_factor
    X = np.nan_to_num(dataset.X[rows], nan=np.inf)[:, dataset.schema.used]
    settings = {
        "columns": [column.name for column in dataset.columns],
        "target": dataset.target_name,
        "rows": len(rows),
        "data": fingerprint(X, dataset.y[rows], noise if noise is None else noise[rows]),
        "weights": None if factors is None else fingerprint(factors),
        "base_kernels": [str(k) for k in request.base_kernels] if request.base_kernels else None,
        "include": request.include and str(request.include),
        "strategy": request.strategy.name,
        **{name: getattr(request, name) for name in ("criterion", "n_inducing", "batch_size")},
        "warping": request.assumed.warping,
        "likelihood": request.assumed.likelihood,
        "bounds": [request.assumed.low, request.assumed.high],
    }
    return Checkpoint(
        request.checkpoint, settings, request.seed, seed_is_given=request.seed_is_given
    )


def _basis(setup: Setup) -> str:
    """Name what the pilots settled, on which the scores rest."""
    problem = setup.scorer.problem
    warped = [column.name for column in setup.dataset.inputs if column.knee]
    kinds = [column.kind[0] for column in setup.dataset.inputs]
    return (
        f"scores {_SCORES}; {problem.likelihood.name}; warping "
        f"{problem.likelihood.warping.transform}; {len(problem.observed.y)} rows; warped {warped}; "
        f"kinds {''.join(kinds)}"
    )
