"""Share a budget of trials between runs of `minimize`, whether living or killed.

A run holds a file lock for each trial that it is evaluating. So a pending trial whose lock is free
was cut short, and the next run to look takes it over.
"""

import copy
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gpsmith._optimizer.events import Asked, lock_beside
from gpsmith._optimizer.optimizer import Optimizer, Value
from gpsmith._optimizer.trial import Trial


class Claims:
    def __init__(self, optimizer: Optimizer, budget: int):
        self._optimizer, self._study, self._budget = optimizer, optimizer._study, budget
        self._locks: dict[int, FileLock] = {}

    def take(self, most: int) -> list[Trial]:
        """Claim up to `most` abandoned trials or, if there are none, new ones within the budget."""
        study = self._study
        taken: list[Trial] = []
        with study.current():
            for trial in self._managed():
                if len(taken) < most and trial.status == "pending" and self._claim(trial.id):
                    taken.append(copy.deepcopy(trial))
            if not taken:
                for _ in range(min(most, self._budget - len(self._managed()))):
                    taken.append(self._optimizer._ask(managed=True))
                    self._claim(taken[-1].id)
        return taken

    def finish(self, trial: Trial, value: Value) -> None:
        with self._study.current():
            if self._study.trials[trial.id].status == "pending":  # or it was told by hand
                self._optimizer.tell(trial, value)
            self._release(trial.id)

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
        asked = (event for event in self._study.events if isinstance(event, Asked))
        trials = (self._study.trials[event.id] for event in asked if event.managed)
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
