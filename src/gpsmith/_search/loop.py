"""The search loop. It owns the budget, the cache, seeds, workers, the journal and progress."""

import functools
import math
import time
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gpsmith._kernels.expression import length
from gpsmith._kernels.warm_up import warm_up
from gpsmith._model.spec import kernel_of
from gpsmith._runtime.progress import Advance, progress_bar
from gpsmith._runtime.workers import Pool, one_thread, start_workers
from gpsmith._search.attempt import PREPARE, SKIPPED, attempt
from gpsmith._search.grammar import Grammar, room_left
from gpsmith._search.trials import (
    CandidateLog,
    Context,
    Evaluation,
    Job,
    Key,
    Proposal,
    Reader,
    Scorer,
    Strategy,
    failure,
)

Ending = Literal["budget", "time", "interrupt", "exhausted"]


@dataclass(frozen=True, kw_only=True)
class Plan:
    max_evaluations: int | None
    seed: int
    deadline: float = math.inf  # on the clock of `time.time`
    batch_size: int = 1
    n_jobs: int | None = None
    checkpoint: CandidateLog | None = None
    verbose: bool = False


class Run(NamedTuple):
    trials: list[Evaluation]  # in the order proposed, and at least one did not fail
    ending: Ending

    @property
    def best(self) -> Evaluation:
        return max(self.trials, key=lambda trial: trial.score)

    def notes(self) -> list[str]:
        """Say what a user should know about how the search went."""
        failed = [trial for trial in self.trials if trial.failed]
        notes = []
        if self.ending == "interrupt":
            notes.append(interruption_note(len(self.trials), "candidates"))
        if failed:
            notes.append(
                f"{len(failed)} of {len(self.trials)} candidates failed and were skipped. "
                f"The first was {failed[0].kernel}: {failed[0].outcome.message}"
            )
        if any(room_left(trial.kernel) <= 0 for trial in self.trials):
            notes.append("A candidate reached the safety cap on an expression's length.")
        return notes


def interruption_note(count: int, things: str) -> str:
    return f"Interrupted after {count} {things}; keeping the best."


def get_ready(n_jobs: int | None, *, verbose: bool) -> None:
    """Load the engine, and have the workers start up while the caller prepares the search."""
    warm_up(announce=verbose)  # first, so that the workers find it compiled
    start_workers(n_jobs, PREPARE)


def run_search(
    strategy: Strategy, scorer: Scorer, grammar: Grammar, plan: Plan, reader: Reader | None = None
) -> Run:
    """Score what the strategy proposes. The result does not depend on the number of workers."""
    warm_up(announce=plan.verbose)
    with (
        one_thread(),
        progress_bar("Searching", plan.max_evaluations, show=plan.verbose) as advance,
        Pool(functools.partial(attempt, scorer), plan.n_jobs, PREPARE) as pool,
    ):
        loop = _Loop(pool, plan, advance)
        try:
            ending = loop.run(strategy, grammar, reader)
        except KeyboardInterrupt:
            if loop.best is None:
                raise
            ending = "interrupt"
    if loop.best is None:
        first = next(iter(loop.seen.values()))
        raise ValueError(
            f"All {len(loop.seen)} candidates failed. "
            f"The first was {first.kernel}: {first.outcome.message}"
        )
    return Run(list(loop.seen.values()), ending)


class _Loop:
    def __init__(self, pool: Pool[tuple[Job, bool], Evaluation], plan: Plan, advance: Advance):
        self.pool, self.plan, self.advance = pool, plan, advance
        self.seen: dict[Key, Evaluation] = {}
        self.best: Evaluation | None = None
        self.saved = plan.checkpoint.trials if plan.checkpoint else {}
        self.warm_starts = plan.checkpoint.warm_starts if plan.checkpoint else {}

    def run(self, strategy: Strategy, grammar: Grammar, reader: Reader | None) -> Ending:
        plan = self.plan
        context = Context(
            grammar, self.seen, np.random.default_rng(plan.seed), plan.batch_size, reader
        )
        self._score([Proposal(spec) for spec in self.warm_starts])
        for batch in strategy(context):
            fresh: dict[Key, Proposal] = {}
            for proposal in batch:
                if proposal.spec not in self.seen:
                    fresh.setdefault(proposal.spec, proposal)
            self._adopt_others(fresh)
            room = plan.max_evaluations and max(plan.max_evaluations - len(self.seen), 0)
            self._score(list(fresh.values())[:room])
            if self.best and time.time() > plan.deadline:
                return "time"
            if len(self.seen) >= (plan.max_evaluations or math.inf):
                return "budget"
        return "exhausted"

    def _adopt_others(self, proposed: Collection[Key]) -> None:
        """Where the path leaves the checkpoint's, take in all else that the checkpoint holds."""
        if any(spec not in self.saved for spec in proposed):
            for spec, trial in self.saved.items():
                if spec not in self.seen and spec not in proposed:
                    self.seen[spec] = trial
                    self._report(trial, 0)

    def _score(self, proposals: list[Proposal]) -> None:
        checkpoint = self.plan.checkpoint
        done = {p.spec: self.saved[p.spec] for p in proposals if p.spec in self.saved}
        # The slowest go first, so that no worker is left alone with one at the end.
        waiting = sorted(proposals, key=lambda p: (p.may_stop, -length(kernel_of(p.spec))))
        jobs = [self._job(p) for p in waiting if p.spec not in done]
        results = self.pool.run([(job, self.best is None) for job in jobs])
        try:
            for trial in done.values():
                self._report(trial, len(done))
            for i, result in results:
                trial = result or Evaluation(jobs[i].spec, failure("Its worker crashed."), 0.0)
                if trial.outcome != SKIPPED:
                    done[jobs[i].spec] = trial
                    # A fit that the clock may have cut short would not repeat.
                    if checkpoint and time.time() < self.plan.deadline:
                        checkpoint.append(trial)
                    self._report(trial, len(done))
        finally:
            for p in proposals:
                if p.spec in done:
                    self.seen[p.spec] = done[p.spec]._replace(iteration=p.iteration)
            results.close()

    def _job(self, proposal: Proposal) -> Job:
        spec = proposal.spec
        parent = self.seen.get(proposal.parent) if proposal.parent else self.warm_starts.get(spec)
        seed = zlib.crc32(f"{self.plan.seed} {kernel_of(spec)}".encode(errors="replace"))
        usable = parent if parent and not parent.failed else None
        return Job(spec, usable, proposal.may_stop, seed, self.plan.deadline)

    def _report(self, trial: Evaluation, n_done: int) -> None:
        if not trial.failed and (self.best is None or trial.score > self.best.score):
            self.best = trial
        if self.plan.verbose:
            self.advance(len(self.seen) + n_done, f"best: {self.best.kernel}" if self.best else "")
