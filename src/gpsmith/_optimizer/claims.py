"""Share a budget of trials between runs of `minimize`, whether living or killed.

A run holds a file lock for each trial that it is evaluating. So a pending trial whose lock is free
was cut short, and the next run to look takes it over.
"""

import copy
import math
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gpsmith._optimizer.analysis import Analysis
from gpsmith._optimizer.events import Asked, lock_beside
from gpsmith._optimizer.optimizer import Fixed, Optimizer, Value
from gpsmith._optimizer.problem import read_context
from gpsmith._optimizer.trial import Trial


class Claims:
    """Each context has a budget of its own."""

    def __init__(self, optimizer: Optimizer, budget: int | None, fixed: Fixed):
        self._optimizer, self._study, self._budget = optimizer, optimizer._study, budget or math.inf
        self._whole = self._study.space
        self._space = read_context(self._whole, fixed)
        self._locks: dict[int, FileLock] = {}

    def analysis(self) -> Analysis:
        with self._study.current():
            if self._whole is not self._study.space:  # it was widened
                self._whole = self._study.space
                self._space = read_context(self._whole, self._space.context)
            return self._optimizer._analysis(self._space)

    def take(self, most: int) -> list[Trial]:
        """Claim up to `most` abandoned trials or, if there are none, new ones within the budget."""
        study = self._study
        taken: list[Trial] = []
        with study.current():
            for trial in self._managed():
                if len(taken) < most and trial.status == "pending" and self._claim(trial.id):
                    taken.append(copy.deepcopy(trial))
            if not taken:
                untried = self.analysis().n_untried
                left = min(
                    most, self._budget - len(self._managed()), most if untried is None else untried
                )
                for _ in range(int(left)):
                    taken.append(self._optimizer._ask(self._space, managed=True))
                    self._claim(taken[-1].id)
        return taken

    def finish(self, trial: Trial, value: Value) -> Trial:
        with self._study.current():
            if self._study.trials[trial.id].status == "pending":  # or it was told by hand
                self._optimizer.tell(trial, value)
            self._release(trial.id)
            return copy.deepcopy(self._study.trials[trial.id])

    def release_all(self) -> None:
        if self._locks:
            with self._study.current():
                for number in list(self._locks):
                    self._release(number)

    def count_finished(self) -> int:
        with self._study.current():
            return sum(trial.status != "pending" for trial in self._managed())

    @property
    def has_result(self) -> bool:
        with self._study.current():
            return any(trial.status == "complete" for trial in self._study.trials.values())

    def _managed(self) -> list[Trial]:
        study, context = self._study, self._space.context
        asked = (e.id for e in study.origins.values() if isinstance(e, Asked) and e.managed)
        trials = (study.trials[number] for number in asked if study.context(number) == context)
        return [trial for trial in trials if trial.status != "cancelled"]

    def _claim(self, number: int) -> bool:
        if self._study.path is not None:
            lock = lock_beside(self._study.path, f".{number}")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return False
            self._locks[number] = lock
        return True

    def _release(self, number: int) -> None:
        if lock := self._locks.pop(number, None):
            lock.release()
            with suppress(FileNotFoundError):  # safe: claims are made under the study's own lock
                Path(lock.lock_file).unlink()
