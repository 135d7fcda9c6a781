"""Run the ask, evaluate and tell loop for the user."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from rich.console import Console

from gpsmith._optimizer.claims import Claims
from gpsmith._optimizer.optimizer import Fixed, Optimizer, Value
from gpsmith._optimizer.stopping import Callback, Stopping
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.progress import progress_bar
from gpsmith._runtime.workers import count_workers, run_tasks

Function = Callable[[dict[str, Any]], Value]

_MOST_ERRORS = 10  # exceptions before any result, after which the function is taken to be broken
INTERRUPTED = "Interrupted. The trials so far are kept."
ALL_TRIED = "Stopped, as all points were tried."
_log = logging.getLogger("gpsmith")


class _Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None


def minimize(
    function: Function,
    space: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    max_evaluations: int | None = None,
    fixed: Fixed = None,
    max_time: float | None = None,
    stop_at: float | None = None,
    patience: int | None = None,
    callback: Callback | None = None,
    n_jobs: int | None = None,
    **optimizer_options: Any,
) -> Optimizer:
    """Minimise `function` over `space`. A terminal or notebook shows a progress bar.

    Parameters
    ----------
    function : callable
        Takes a dictionary of values by name and returns a number, or a dictionary of outcomes. If
        it returns None, NaN or an infinity, or raises an exception, that trial fails and the run
        goes on.
    space : dict, optional
        As for `Optimizer`. It may be left out if there are `candidates`.
    max_evaluations : int, optional
        How often to call `function`, counting the calls of earlier runs on the same checkpoint
        with the same `fixed`. This or another rule must end the run. So does trying every point.
    fixed : dict, optional
        Values of variables that cannot be chosen, as for `Optimizer.ask`.
    max_time : float, optional
        Seconds after which no trial starts. Those that are running finish.
    stop_at : float, optional
        A value of the first objective that is good enough, in a trial that meets the constraints.
    patience : int, optional
        Stop once this many trials in a row have gained nothing. The first design's do not count.
    callback : callable, optional
        Called as ``callback(optimizer, trial)`` after each trial. It returns True to stop.
    n_jobs : int, optional
        How many calls to make at once, in joblib workers; -1 for every core.
    **optimizer_options
        Passed to `Optimizer`, such as `objectives` and `candidates`. `expected_evaluations`
        defaults to `max_evaluations`.

    Returns
    -------
    Optimizer
        With every trial. After Ctrl-C, with the trials so far.

    Raises
    ------
    Exception
        Whatever `function` raised, if there is still no result after ten exceptions or at the end.

    Examples
    --------
    >>> space = {"x": {"low": -2, "high": 3}, "n": {"low": 1, "high": 9, "type": "int"}}
    >>> def loss(p):
    ...     return (p["x"] - 1) ** 2 + (p["n"] - 7) ** 2
    >>> minimize(loss, space, max_evaluations=30, random_state=0).best.params["n"]
    7
    """
    if not callable(function):
        raise ValueError(f"function is {function!r}. Pass a function of one dictionary.")
    stopping = Stopping(max_evaluations, max_time, stop_at, patience, callback)
    workers = count_workers(n_jobs)
    if stopping.budget:
        optimizer_options.setdefault("expected_evaluations", stopping.budget)
    optimizer = Optimizer(space, **optimizer_options)
    if ending := run(optimizer, function, stopping, workers, fixed):
        is_asked_for = ending not in (INTERRUPTED, ALL_TRIED)
        _log.log(logging.INFO if is_asked_for else logging.WARNING, ending)
    return optimizer


def run(
    optimizer: Optimizer, function: Function, stopping: Stopping, workers: int, fixed: Fixed
) -> str:
    """Evaluate trials in rounds of `workers`. Say why the run ended, unless by its budget."""
    budget, console = stopping.budget, Console(stderr=True)
    claims = Claims(optimizer, budget, fixed)
    errors: list[Exception] = []
    try:
        with progress_bar("Trials", budget, show=console.is_terminal or console.is_jupyter) as show:
            while not (reason := stopping.reason(claims.analysis())) and (
                trials := claims.take(workers)
            ):
                for trial, (value, error) in _evaluate(function, trials, workers):
                    stopping.observe(optimizer, claims.finish(trial, value))
                    if error is not None:
                        _log.warning("Trial %d failed: %s", trial.id, _describe(error))
                    if claims.has_result:
                        errors.clear()
                    elif error is not None:
                        errors.append(error)
                    best = next(iter(claims.analysis().front), None)
                    show(claims.count_finished(), f"best {best.value:.6g}" if best else "")
                if len(errors) >= _MOST_ERRORS:
                    break
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        claims.release_all()
    if errors:
        raise errors[-1]
    if reason:
        return f"Stopped, as {reason}."
    return (
        ALL_TRIED if claims.count_finished() != budget and claims.analysis().n_untried == 0 else ""
    )


def _evaluate(
    function: Function, trials: list[Trial], workers: int
) -> Iterator[tuple[Trial, _Outcome]]:
    if workers == 1:  # called directly, so that the function keeps its BLAS threads
        yield from ((trial, _call(function, trial.params)) for trial in trials)
        return
    for i, outcome in run_tasks(partial(_call, function), [t.params for t in trials], workers):
        yield trials[i], outcome or _Outcome(error=ChildProcessError("Its worker process died."))


def _call(function: Function, params: dict[str, Any]) -> _Outcome:
    try:
        return _Outcome(function(params))
    except Exception as error:
        return _Outcome(error=error)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, ChildProcessError) else repr(error)
