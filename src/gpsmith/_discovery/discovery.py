"""A whole kernel search on a training set: prepare the rows, search, and fit the finalists."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpsmith._discovery.averaging import as_member, finalists
from gpsmith._discovery.latest_cycles import with_latest_cycles
from gpsmith._discovery.pilot import choose_warping, without_outliers
from gpsmith._discovery.refitting import refit
from gpsmith._discovery.single import fit_kernel
from gpsmith._discovery.vocabulary import make_grammar
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import Kernel
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints
from gpsmith._runtime.files import PathLike
from gpsmith._search.checkpoint import Checkpoint, fingerprint
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.loop import Plan, get_ready, run_search
from gpsmith._search.strategies.registry import STRATEGIES
from gpsmith._search.trials import Evaluation, Outcome

_SEARCH_ROWS = 1000
_HOLDOUT_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Request:
    """A search's checked settings. None stands for "auto"."""

    strategy: str
    criterion: str
    base_kernels: Sequence[Kernel] | None
    max_evaluations: int | None
    seconds: float
    n_inducing: Any
    transform: Any
    checkpoint: PathLike | None
    batch_size: int
    n_jobs: int | None
    seed: int
    seed_is_given: bool
    verbose: bool


class Discovery(NamedTuple):
    model: Model
    trials: list[Evaluation]  # in the order tried
    seed: int
    notes: list[str]


def discover(training: Training, request: Request, started: float) -> Discovery:
    """`started` is when the time limit began, on the clock of `time.time`."""
    training.choose_inference(request.n_inducing)  # refuses early what cannot be done
    checkpoint = _open_checkpoint(training, request)
    seed = checkpoint.seed if checkpoint else request.seed
    get_ready(request.n_jobs, verbose=request.verbose)
    if np.ptp(training.observed.y) == 0:
        member = fit_kernel(training, Kernel.parse("C"), request.n_inducing, 0, seed)[0]
        trial = Evaluation(member.kernel, Outcome(0.0, tuple(member.theta.tolist())), 0.0)
        return Discovery(Model((member,), widened=True), [trial], seed, [])
    # A checkpoint's scores hold for one warping, so the clock must have no say in choosing it.
    settled = math.inf if checkpoint else started + 0.25 * request.seconds
    training = _prepared(training, request.transform, settled)

    whole = training.problem(training.choose_inference(request.n_inducing))
    rows, held_out = _search_rows(training, whole, request)
    geometry = training.geometry(rows)
    scorer = _scorer(training, whole, rows, held_out, geometry, request)
    is_final = len(rows) == len(training.rows) and whole.inference.keeps_search_fits
    plan = Plan(
        max_evaluations=request.max_evaluations or _budget(len(rows), request),
        seed=seed,
        deadline=started + (0.95 if is_final else 0.55) * request.seconds,
        batch_size=request.batch_size,
        n_jobs=request.n_jobs,
        checkpoint=checkpoint,
        verbose=request.verbose,
    )
    run = run_search(STRATEGIES[request.strategy].propose, scorer, scorer.grammar, plan)
    if not is_final:
        seconds = 0.04 * request.seconds
        whole = training.problem(training.choose_inference(request.n_inducing, seconds=seconds))
    members = finalists(training, whole, run.trials, few=not is_final)
    if is_final:
        return Discovery(Model(tuple(members), widened=True), run.trials, seed, run.notes())
    last = time.time() if run.ending == "interrupt" else started + 0.85 * request.seconds
    model = Model(tuple(_refit_all(members, geometry, last)), widened=True)
    is_default = request.strategy == "auto" and request.base_kernels is None
    if is_default and request.n_inducing == "auto":
        model = with_latest_cycles(model, geometry, last)
    return Discovery(model, run.trials, seed, run.notes())


def _open_checkpoint(training: Training, request: Request) -> Checkpoint | None:
    if request.checkpoint is None:
        return None
    rows, noise = training.rows, training.noise
    X = np.nan_to_num(training.X[rows], nan=np.inf)[:, training.schema.used]
    settings = {
        "columns": [column.name for column in training.columns],
        "target": training.target_name,
        "rows": len(rows),
        "data": fingerprint(X, training.y[rows], noise if noise is None else noise[rows]),
        "base_kernels": [str(k) for k in request.base_kernels] if request.base_kernels else None,
        **{
            name: getattr(request, name)
            for name in ("strategy", "criterion", "n_inducing", "transform", "batch_size")
        },
    }
    return Checkpoint(
        request.checkpoint, settings, request.seed, seed_is_given=request.seed_is_given
    )


def _prepared(training: Training, transform: Any, deadline: float) -> Training:
    training = without_outliers(choose_warping(training, transform, deadline=deadline), deadline)
    # The outliers may have been the reason for the warping.
    return choose_warping(training, transform, deadline=deadline) if training.outliers else training


def _search_rows(training: Training, whole: Problem, request: Request) -> tuple[Ints, Ints | None]:
    """Return the rows that candidates are fitted on, and those that "holdout" scores them on."""
    n = len(training.rows)
    size = int(np.clip(200 * math.sqrt(min(request.seconds, 1e6)), 300, _SEARCH_ROWS))
    size, effort = _SEARCH_ROWS if request.checkpoint else size, Effort()
    if not request.checkpoint:
        effort = Effort(deadline=time.time() + request.seconds)
    rows = (
        sample_rows(n, size) if whole.needs_refining else whole.inference.search_rows(size, effort)
    )
    if request.criterion != "holdout":
        return rows, None
    if n < 10:
        raise ValueError(f"criterion='holdout' needs 10 rows, and there are {n}. Use 'auto'.")
    cut = len(rows) - round(_HOLDOUT_SHARE * len(rows))
    if not training.schema.is_series:  # a series holds out its end
        rows = np.random.default_rng(0).permutation(rows)
    return np.sort(rows[:cut]), rows[cut:]


def _scorer(
    training: Training,
    whole: Problem,
    rows: Ints,
    held_out: Ints | None,
    geometry: Geometry,
    request: Request,
) -> GPScorer:
    problem = whole.take(rows, whole.inference.for_search(rows))
    rich = request.strategy == "auto"
    X = problem.inference.data.X
    grammar = make_grammar(training, X, geometry, request.base_kernels, rich=rich)
    scored = None if held_out is None else training.observed.take(held_out)
    return GPScorer(problem, grammar, geometry, request.criterion, scored)


def _budget(n_rows: int, request: Request) -> int:
    """With a time limit, the search uses its time."""
    if math.isfinite(request.seconds):
        return 10_000
    return int(np.interp(n_rows, [500, _SEARCH_ROWS], [120, 60]))


def _refit_all(members: list[Member], geometry: Geometry, deadline: float) -> list[Member]:
    """Refit the finalists in turn. Those that the deadline leaves no time for are dropped."""
    fitted: list[Member] = []
    start = time.time()
    for member in members:
        now = time.time()
        if fitted and now + (now - start) / len(fitted) > deadline:
            break
        try:
            fitted.append(refit(member, geometry, Effort(tolerance=0.3, deadline=deadline)))
        except KeyboardInterrupt:  # keep those that are done, or the search's own parameters
            return fitted or [refit(member, geometry, Effort(deadline=0.0))]
    return fitted


def promote(trial: Evaluation, model: Model, n_inducing: Any) -> Member:
    """Return a candidate as a GP on all of the model's rows."""
    for member in model.members:
        if member.kernel == trial.kernel:
            return member
    training = model.training
    inference = training.choose_inference(n_inducing, training.bind(trial.kernel))
    member = as_member(trial, training, training.problem(inference))
    return refit(member, training.geometry(sample_rows(len(training.rows), _SEARCH_ROWS)), Effort())
