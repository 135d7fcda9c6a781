"""An optimiser's history as a list of events, in memory or shared through a journal."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.learning import Learnt
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike, check_writable
from gpsmith._runtime.journal import Journal

KIND, VERSION = "optimizer", 1


class StudySettings(msgspec.Struct):
    space: dict[str, dict[str, Any]]
    structure: str | list[tuple[str, str]]
    fitter: str
    expected_evaluations: int
    seed: int


class Asked(msgspec.Struct, tag="ask", tag_field="event", omit_defaults=True):
    id: int
    params: dict[str, Any]
    managed: bool = False  # by `minimize`, which runs the trial again if it was cut short


class Told(msgspec.Struct, tag="tell", tag_field="event"):
    id: int
    value: float | None


class Added(msgspec.Struct, tag="add", tag_field="event"):
    id: int
    params: dict[str, Any]
    value: float | None


class Fitted(msgspec.Struct, tag="fit", tag_field="event"):
    learnt: Learnt


Event = Asked | Told | Added | Fitted


def journal_at(path: PathLike) -> Journal[StudySettings, Event]:
    return Journal(path, KIND, VERSION, StudySettings, Event)


def lock_beside(path: PathLike, label: str = "") -> FileLock:
    """Return a lock that the system releases when its holder dies."""
    return FileLock(f"{Path(path).resolve()}{label}.lock", thread_local=False)


class Study:
    """The events so far, and the trials they amount to. Read and record inside `current()`."""

    def __init__(self, settings: StudySettings):
        self.settings, self.space = settings, Space.from_data(settings.space)
        self.events: list[Event] = []
        self.trials: dict[int, Trial] = {}
        self.points: dict[int, Floats] = {}
        self.learnt: Learnt | None = None
        self.path: Path | None = None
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
        """Apply an event, once it is safely on disk."""
        if self.path is not None:
            journal_at(self.path).append(event)
        self._apply(event)
        self._seen = self._stamp()

    def next_id(self) -> int:
        return next(reversed(self.trials), -1) + 1

    def check_pending(self, number: int) -> None:
        if number not in self.trials:
            known = f"The ids run from 0 to {self.next_id() - 1}." if self.trials else "Ask first."
            raise ValueError(f"There is no trial {number}. {known}")
        if self.trials[number].status != "pending":
            raise ValueError(
                f"Trial {number} already has a result. Each trial is told once: check the id."
            )

    def _catch_up(self, path: Path) -> None:
        settings, events = journal_at(path).read()
        if settings.space != self.settings.space or events[: len(self.events)] != self.events:
            raise ValueError(f"{path} was replaced while in use. Open it again.")
        self._replay(events[len(self.events) :], path)
        self._seen = self._stamp()

    def _replay(self, events: list[Event], path: PathLike) -> None:
        for event in events:
            try:
                self._apply(event)
            except ValueError as error:
                raise ValueError(
                    f"Line {len(self.events) + 2} of {path} is damaged. {error} "
                    "Delete that line to keep the rest."
                ) from None

    def _apply(self, event: Event) -> None:
        if isinstance(event, Fitted):
            self.learnt = event.learnt
        if isinstance(event, Asked | Added):
            if event.id < self.next_id():
                raise ValueError(f"Trial {event.id} is out of order.")
            params = self.space.check(event.params)
            self.trials[event.id] = Trial(event.id, params)
            self.points[event.id] = self.space.encode(params)
        if isinstance(event, Told | Added):
            self.check_pending(event.id)
            params, value = self.trials[event.id].params, event.value
            self.trials[event.id] = Trial(
                event.id, params, value, "failed" if value is None else "complete"
            )
        self.events.append(event)

    def _stamp(self) -> tuple[int, int] | None:
        if self.path is None:
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_mutex": None, "_depth": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _mutex=threading.RLock())
