"""When a run of `minimize` has done enough."""

import time
from collections.abc import Callable
from typing import Any

from gpsmith._bayesopt.spaces.design import design_size
from gpsmith._bayesopt.spaces.variables import is_number
from gpsmith._optimizer.analysis import Analysis
from gpsmith._optimizer.optimizer import Optimizer
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.checks import check_count, check_seconds

Callback = Callable[[Optimizer, Trial], Any]


class Stopping:
    """The clock starts when this is made. The other rules read the study, and survive a kill."""

    def __init__(
        self,
        max_evaluations: int | None,
        max_time: float | None = None,
        stop_at: float | None = None,
        patience: int | None = None,
        callback: Callback | None = None,
    ):
        if all(rule is None for rule in (max_evaluations, max_time, stop_at, patience, callback)):
            raise ValueError(
                "Say when to stop: give max_evaluations, max_time, stop_at or patience."
            )
        if stop_at is not None and not is_number(stop_at):
            raise ValueError(f"stop_at is {stop_at!r}. Use a finite number, or None.")
        if callback is not None and not callable(callback):
            raise ValueError(f"callback is {callback!r}. Pass a function of (optimizer, trial).")
        self.budget = (
            None if max_evaluations is None else check_count("max_evaluations", max_evaluations)
        )
        self._patience = None if patience is None else check_count("patience", patience)
        self._deadline = time.monotonic() + check_seconds("max_time", max_time)
        self._stop_at, self._callback, self._is_called_off = stop_at, callback, False

    def observe(self, optimizer: Optimizer, trial: Trial) -> None:
        if self._callback is not None and self._callback(optimizer, trial):
            self._is_called_off = True

    def reason(self, found: Analysis) -> str | None:
        """Say why no further trial should start, if none should. The budget is for `Claims`."""
        name, direction = next(iter(found.objectives.items()))
        if self._is_called_off:
            return "the callback asked for it"
        sign = 1 if direction == "min" else -1
        for best in found.front[:1]:
            if self._stop_at is not None and sign * best.outcomes[name] <= sign * self._stop_at:
                return f"trial {best.id} reached {self._stop_at:g}"
        if self._patience is not None and (idle := _trials_without_gain(found)) >= self._patience:
            return f"the last {idle:,} trials gained nothing"
        return "the time is up" if time.monotonic() >= self._deadline else None


def _trials_without_gain(found: Analysis) -> int:
    """Count those that `minimize` ran since the front last changed, but not the first design's."""
    firsts = {tuple(t.outcomes[n] for n in found.objectives): t.id for t in reversed(found.front)}
    since = max([design_size(found.space) - 1, *firsts.values()])
    return sum(trial.id > since and found.is_managed(trial) for trial in found.finished)
