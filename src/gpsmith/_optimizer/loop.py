"""Run the ask, evaluate and tell loop for the user."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from rich.console import Console

from gpsmith._optimizer.claims import Claims
from gpsmith._optimizer.optimizer import Optimizer, Value
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.checks import check_count
from gpsmith._runtime.progress import progress_bar
from gpsmith._runtime.workers import count_workers, run_tasks

Function = Callable[[dict[str, Any]], Value]

_PATIENCE = 10  # exceptions before any result, after which the function is taken to be broken
_log = logging.getLogger("gpsmith")


class _Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None


def minimize(
    function: Function,
    space: Mapping[str, Mapping[str, Any]],
    *,
    max_evaluations: int,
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
    space : dict
        As for `Optimizer`.
    max_evaluations : int
        How often to call `function`, counting the calls of earlier runs on the same checkpoint.
    n_jobs : int, optional
        How many calls to make at once, in joblib workers; -1 for every core.
    **optimizer_options
        Passed to `Optimizer`, such as `objectives` and `constraints`. `expected_evaluations`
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
    budget, workers = check_count("max_evaluations", max_evaluations), count_workers(n_jobs)
    optimizer = Optimizer(space, **{"expected_evaluations": budget, **optimizer_options})
    if not run(optimizer, function, budget, workers):
        _log.warning("Interrupted. The trials so far are kept.")
    return optimizer


def run(optimizer: Optimizer, function: Function, budget: int, workers: int) -> bool:
    """Evaluate trials in rounds of `workers`. Return False if Ctrl-C ended the run early."""
    claims, console = Claims(optimizer, budget), Console(stderr=True)
    errors: list[Exception] = []
    try:
        with progress_bar("Trials", budget, show=console.is_terminal or console.is_jupyter) as show:
            while trials := claims.take(workers):
                for trial, (value, error) in _evaluate(function, trials, workers):
                    claims.finish(trial, value)
                    if error is not None:
                        _log.warning("Trial %d failed: %s", trial.id, _describe(error))
                    if claims.has_result:
                        errors.clear()
                    elif error is not None:
                        errors.append(error)
                    best = optimizer.best
                    show(claims.count_finished(), f"best {best.value:.6g}" if best else "")
                if len(errors) >= _PATIENCE:
                    break
    except KeyboardInterrupt:
        return False
    finally:
        claims.release_all()
    if errors:
        raise errors[-1]
    return True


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
