"""An optimiser's events and the trials they amount to, in memory or shared through a journal."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gpsmith._bayesopt.history import History
from gpsmith._bayesopt.spaces.candidates import Columns
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.learning import Learnt
from gpsmith._optimizer.events import (
    Added,
    Asked,
    Cancelled,
    Corrected,
    Event,
    Refitted,
    Result,
    StudySettings,
    Told,
    Widened,
    journal_at,
    lock_beside,
)
from gpsmith._optimizer.problem import read_problem
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike, check_writable


class Study:
    """Read and record inside `current()`. `settings` are as it began, and `space` as it is now."""

    def __init__(self, settings: StudySettings):
        self.space, self.aims = read_problem(
            settings.space,
            settings.objectives,
            settings.constraints,
            settings.forbidden,
            settings.candidates,
        )
        self.settings = msgspec.structs.replace(settings, objectives=self.aims.objectives)
        self.events: list[Event] = []
        self.trials: dict[int, Trial] = {}
        self.origins: dict[int, Asked | Added] = {}
        self.learnt: Learnt | None = None
        self.path: Path | None = None
        self._places: dict[int, tuple[Floats, bool]] = {}  # codes, and whether in the space
        self._is_old = settings.objectives is None
        self._seen: tuple[int, int] | None = None
        self._mutex, self._depth = threading.RLock(), 0

    @classmethod
    def read(cls, path: PathLike) -> "Study":
        """Return a copy of a saved study, which does not write to `path`."""
        settings, events = journal_at(path).read()
        study = cls(settings)
        study._replay(events, path)
        return study

    def follow(self, path: PathLike) -> None:
        """From now on, append to the journal at `path` and take in what others append."""
        check_writable(path)
        self.path = Path(path).resolve()

    @contextmanager
    def current(self) -> Iterator[None]:
        """Keep other threads and processes out, having caught up with them. Calls may nest."""
        with self._mutex:
            if self.path is None or self._depth:
                yield
                return
            with lock_beside(self.path):
                if self._seen != self._stamp():
                    self._catch_up(self.path)
                self._depth = 1
                try:
                    yield
                finally:
                    self._depth = 0

    def record(self, event: Event) -> None:
        """Check an event, and apply it once it is safely on disk."""
        apply = self._prepared(event)
        # The header's version must know of every event that follows.
        if self.path is not None and (self._is_old or isinstance(event, Widened)):
            journal_at(self.path).write(self.settings, [*self.events, event])
            self._is_old = False
        elif self.path is not None:
            journal_at(self.path).append(event)
        apply()
        self._seen = self._stamp()

    def widened(self, data: Any, candidates: Columns | None) -> Space:
        """Return another space for the same aims, if every trial is a point of it."""
        settings, rows = self.settings, candidates or self.space.candidates
        space = read_problem(
            data, settings.objectives, settings.constraints, settings.forbidden, rows
        )[0]
        if space.names[: self.space.dimension] != self.space.names:
            raise ValueError("A wider space must keep the variables, in their order.")
        for trial in self.trials.values():
            try:
                if space.check(trial.params, strict=False).keys() != trial.params.keys():
                    raise ValueError("it would lose a variable.")
            except ValueError as error:
                raise ValueError(
                    f"Trial {trial.id} does not fit the wider space: {error}"
                ) from None
        return space

    def context(self, number: int) -> dict[str, Any]:
        """Return what was fixed when a trial was asked for."""
        origin = self.origins[number]
        return {name: origin.params.get(name) for name in getattr(origin, "fixed", ())}

    def latest_part(self) -> Space:
        """Return the space with the context of the latest suggestion."""
        asked = (n for n, origin in reversed(self.origins.items()) if isinstance(origin, Asked))
        return (
            self.space if (n := next(asked, None)) is None else self.space.fixing(self.context(n))
        )

    def next_id(self) -> int:
        return next(reversed(self.trials), -1) + 1

    def result(self, value: Any) -> Result:
        """Check what a user tells, and return it as the file holds it."""
        outcomes = self.aims.check(value)
        if all(number is None for number in outcomes.values()):
            return None
        return outcomes if len(outcomes) > 1 else outcomes[self.aims.names[0]]

    def finished(self) -> list[Trial]:
        """Return the trials behind the rows of `history()`."""
        return [trial for trial in self.trials.values() if trial.status in ("complete", "failed")]

    def history(self) -> History:
        done, names = self.finished(), self.aims.names
        X, inside, runs = self._columns(done)
        pending, _, pending_runs = self._columns(
            [t for t in self.trials.values() if t.status == "pending"]
        )
        Y = np.reshape([[t.outcomes.get(n, np.nan) for n in names] for t in done], (-1, len(names)))
        # An earlier experiment may not have measured everything, which is no reason to avoid it.
        gaps, is_added = np.isnan(Y), [isinstance(self.origins[t.id], Added) for t in done]
        failed = np.where(is_added, gaps.all(axis=1), gaps.any(axis=1))
        eligible = inside & ~gaps.any(axis=1)
        return History(X, Y * self.aims.signs, failed, eligible, runs, pending, pending_runs)

    def _columns(self, trials: list[Trial]) -> tuple[Floats, np.ndarray, np.ndarray]:
        codes, inside = ([self._places[t.id][k] for t in trials] for k in range(2))
        runs = [getattr(self.origins[t.id], "run", 0) for t in trials]
        X = np.array(codes, dtype=float).reshape(-1, self.space.dimension)
        return X, np.array(inside, dtype=bool), np.array(runs, dtype=int)

    def _catch_up(self, path: Path) -> None:
        settings, events = journal_at(path).read()
        if settings.space != self.settings.space or events[: len(self.events)] != self.events:
            raise ValueError(f"{path} was replaced while in use. Open it again.")
        self._replay(events[len(self.events) :], path)
        self._seen, self._is_old = self._stamp(), settings.objectives is None

    def _replay(self, events: list[Event], path: PathLike) -> None:
        journal = journal_at(path)
        for event in events:
            with journal.blaming(len(self.events) + 2):
                self._prepared(event)()

    def _prepared(self, event: Event) -> Callable[[], None]:
        """Raise if the event cannot follow the others. Otherwise return what applies it."""
        trial = None if isinstance(event, Refitted | Widened) else self._after(event)
        space = self.widened(event.space, event.candidates) if isinstance(event, Widened) else None

        def apply() -> None:
            if isinstance(event, Refitted):
                self.learnt = event.learnt
            elif space is not None:
                self.space, self.learnt = space, None  # every code has changed
                self._places = {n: self._place(each) for n, each in self.trials.items()}
            elif trial is not None:
                if isinstance(event, Asked | Added):
                    self.origins[trial.id], self._places[trial.id] = event, self._place(trial)
                elif self.trials[trial.id].status != "pending":
                    self.learnt = None  # it was fitted to a wrong result
                self.trials[trial.id] = trial
            self.events.append(event)

        return apply

    def _place(self, trial: Trial) -> tuple[Floats, bool]:
        return self.space.encode(trial.params), self.space.breach(trial.params) is None

    def _after(self, event: Asked | Told | Added | Corrected | Cancelled) -> Trial:
        if isinstance(event, Asked | Added):
            if event.id < self.next_id():
                raise ValueError(f"Trial {event.id} is out of order.")
            params = self.space.check(event.params, strict=isinstance(event, Asked))
        else:
            params = self._open_to(event).params
        if isinstance(event, Asked | Cancelled):
            return Trial(
                event.id, params, None, "pending" if isinstance(event, Asked) else "cancelled"
            )
        outcomes = {k: v for k, v in self.aims.check(event.value).items() if v is not None}
        if outcomes.keys() >= set(self.aims.names):
            return Trial(event.id, params, outcomes[self.aims.names[0]], "complete", outcomes)
        return Trial(event.id, params, None, "failed", outcomes)

    def _open_to(self, event: Told | Corrected | Cancelled) -> Trial:
        if event.id not in self.trials:
            known = f"The ids run from 0 to {self.next_id() - 1}." if self.trials else "Ask first."
            raise ValueError(f"There is no trial {event.id}. {known}")
        trial = self.trials[event.id]
        if isinstance(event, Told) and trial.status != "pending":
            state = "was cancelled" if trial.status == "cancelled" else "already has a result"
            raise ValueError(
                f"Trial {trial.id} {state}. Check the id, or replace the result with correct() "
                "or --correct."
            )
        if isinstance(event, Corrected) and trial.status == "pending":
            raise ValueError(
                f"Trial {trial.id} has no result to correct. Check the id, or tell it."
            )
        return trial

    def _stamp(self) -> tuple[int, int] | None:
        if self.path is None:
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_mutex": None, "_depth": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _mutex=threading.RLock())
