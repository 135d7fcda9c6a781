"""Score one candidate. Workers import this module, and not the loop."""

import math
import time

from gpsmith._kernels.warm_up import warm_up
from gpsmith._search import gp_scorer  # noqa: F401  (so that a worker has it before the first job)
from gpsmith._search.trials import Evaluation, Job, Scorer, failure

PREPARE = f"{__name__}:prepare"
SKIPPED = failure("The time ran out before it started.")


def prepare() -> None:
    warm_up(announce=False)


def attempt(scorer: Scorer, task: tuple[Job, bool]) -> Evaluation:
    """Score a job; past its deadline, only if it is needed because the search has no result."""
    job, needed = task
    if time.time() > job.deadline and not needed:
        return Evaluation(job.spec, SKIPPED, 0.0)
    start = time.perf_counter()
    try:
        outcome = scorer(job)
        if not math.isfinite(outcome.score):
            outcome = failure(outcome.message or f"Its score is {outcome.score}.")
    except Exception as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):  # as numba reports a Ctrl-C in its dispatcher
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        outcome = failure(f"{type(error).__name__}: {error}")
    return Evaluation(job.spec, outcome, time.perf_counter() - start)
