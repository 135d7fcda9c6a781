"""A whole kernel search on a training set: search, and fit the finalists."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from gpsmith._discovery.averaging import as_member, finalists
from gpsmith._discovery.budget import Schedule, budget
from gpsmith._discovery.pilot import choose_likelihood
from gpsmith._discovery.preparing import SEARCH_ROWS, Request, prepare
from gpsmith._discovery.refitting import refit, with_sites
from gpsmith._discovery.single import fit_kernel
from gpsmith._discovery.structural.beside import with_parts
from gpsmith._discovery.table_members import search_members, whole_members
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.protocol import Effort
from gpsmith._kernels.expression import Kernel
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.training import Training
from gpsmith._runtime.workers import one_thread
from gpsmith._search.checkpoint import Checkpoint, fingerprint
from gpsmith._search.loop import Plan, get_ready, run_search
from gpsmith._search.trials import Evaluation, Outcome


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
        training = choose_likelihood(training, request.assumed)
        member = fit_kernel(training, Kernel.parse("C"), request.n_inducing, 0, seed)[0]
        trial = Evaluation(member.kernel, Outcome(0.0, tuple(member.theta.tolist())), 0.0)
        return Discovery(Model((member,), widened=True), [trial], seed, [])
    # A checkpoint's scores hold for one warping, so the clock must have no say in choosing it.
    settled = math.inf if checkpoint else started + 0.25 * request.seconds
    is_released = bool(checkpoint and checkpoint.is_released)
    with one_thread():
        training, whole, rows, scorer, options, is_large = prepare(
            training, request, settled, as_version_1=is_released
        )
    geometry, is_default = scorer.geometry, request.is_default
    is_final = len(rows) == len(training.rows) and whole.inference.keeps_search_fits
    schedule = Schedule.of(started, request.seconds, 0 if is_final else len(training.rows))
    plan = Plan(
        max_evaluations=request.max_evaluations
        or budget(scorer.problem, request.seconds, options is not None, is_large),
        seed=seed,
        deadline=schedule.searched,
        batch_size=request.batch_size,
        n_jobs=request.n_jobs,
        checkpoint=checkpoint,
        verbose=request.verbose,
    )
    run = run_search(request.strategy.propose, scorer, scorer.grammar, plan, scorer)
    if run.ending == "interrupt":
        schedule = schedule.ending_now()
    if options:
        members = search_members(
            options, scorer, rows, run.trials, schedule.weighed, request.n_jobs
        )
        if not is_final:
            added = [training, *options.others] if is_default else []
            members = whole_members(
                members, added, request.n_inducing, schedule.one_pass, geometry, schedule.refitted
            )
        model = Model(tuple(members))
    else:
        if not is_final:
            inference = training.choose_inference(request.n_inducing, seconds=schedule.one_pass)
            whole = training.problem(inference)
        members = finalists(training, whole, run.trials, few=not is_final)
        if is_final:
            members = [with_sites(member) for member in members]
        else:
            members = _refit_all(members, geometry, schedule.refitted)
        model = Model(tuple(members), widened=True)
        if is_default and request.n_inducing in ("auto", None) and run.ending != "interrupt":
            model = with_parts(model, started + 0.95 * request.seconds)
    return Discovery(model, run.trials, seed, run.notes() + schedule.notes(run.ending))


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
        "strategy": request.strategy.name,
        **{name: getattr(request, name) for name in ("criterion", "n_inducing", "batch_size")},
        "transform": request.assumed.transform,
        "likelihood": request.assumed.likelihood,
        "bounds": [request.assumed.low, request.assumed.high],
    }
    return Checkpoint(
        request.checkpoint, settings, request.seed, seed_is_given=request.seed_is_given
    )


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

    def kind(member: Member) -> tuple[str, str | None]:
        return member.likelihood.name, member.likelihood.warping.transform

    for member in model.members:
        if member.kernel == trial.kernel and kind(member) == kind(model.members[0]):
            return member
    training = model.training
    inference = training.choose_inference(
        n_inducing, training.bind(trial.kernel), kept=model.members[0].inference.name
    )
    member = as_member(trial, training, training.problem(inference))
    return refit(member, training.geometry(sample_rows(len(training.rows), SEARCH_ROWS)), Effort())
