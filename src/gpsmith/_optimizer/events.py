"""The study file: a header of settings, then one event a line.

Each version only adds fields and events, so an older file reads through the defaults below.
"""

from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from gpsmith._bayesopt.surrogate.learning import Learnt
from gpsmith._runtime.files import PathLike
from gpsmith._runtime.journal import Journal

KIND, VERSION = "optimizer", 3

Result = float | dict[str, float | None] | None  # a lone number is the one objective


class StudySettings(msgspec.Struct):
    space: dict[str, dict[str, Any]]
    structure: str | list[tuple[str, str]]
    fitter: str
    expected_evaluations: int
    seed: int
    objectives: dict[str, str] | None = None  # None just in version 1
    constraints: list[str] = []
    forbidden: list[dict[str, Any]] = []
    candidates: dict[str, list[Any]] | None = None  # by column


class Asked(msgspec.Struct, tag="ask", tag_field="event", omit_defaults=True):
    id: int
    params: dict[str, Any]
    managed: bool = False  # by `minimize`, which runs the trial again if it was cut short
    run: int = 0  # the restart that suggested it
    fixed: list[str] = []  # the variables that were given, not chosen


class Told(msgspec.Struct, tag="tell", tag_field="event"):
    id: int
    value: Result


class Added(msgspec.Struct, tag="add", tag_field="event", omit_defaults=True):
    id: int
    params: dict[str, Any]
    value: Result
    label: str = ""  # by which its row is known when the table is added again


class Corrected(msgspec.Struct, tag="correct", tag_field="event"):
    id: int
    value: Result


class Cancelled(msgspec.Struct, tag="cancel", tag_field="event"):
    id: int


class Widened(msgspec.Struct, tag="widen", tag_field="event", omit_defaults=True):
    space: dict[str, dict[str, Any]]  # the whole of it
    candidates: dict[str, list[Any]] | None = None  # all of them, if they change


class Refitted(msgspec.Struct, tag="fit", tag_field="event"):
    learnt: Learnt


Event = Asked | Told | Added | Corrected | Cancelled | Widened | Refitted


def journal_at(path: PathLike) -> Journal[StudySettings, Event]:
    return Journal(path, KIND, VERSION, StudySettings, Event)


def lock_beside(path: PathLike, label: str = "") -> FileLock:
    """Return a lock that the system releases when its holder dies."""
    return FileLock(f"{Path(path).resolve()}{label}.lock", thread_local=False)
