"""Open a checkpoint, or start it, and refuse one that belongs to another problem."""

from pathlib import Path

import msgspec

from gpsmith._bayesopt.graphs.structure import read_structure
from gpsmith._optimizer.events import StudySettings, journal_at, lock_beside
from gpsmith._optimizer.study import Study
from gpsmith._runtime.files import PathLike, check_writable

_REMEDY = "Use what it was started with, or choose another file and add these results to it."


def resume(path: PathLike, wanted: StudySettings, given: set[str]) -> Study:
    """Open or start the study at `path`. Only the fitter and its pace may change.

    The seed, objectives and constraints come from the file, unless they are among those `given`.
    """
    check_writable(path)
    with lock_beside(path):
        journal = journal_at(path)
        if not journal.exists():
            journal.write(wanted)
        study = Study.read(path)
        saved = study.settings
        for name in saved.space | wanted.space:
            if saved.space.get(name) != wanted.space.get(name):
                raise ValueError(
                    f"space[{name!r}] is {wanted.space.get(name, 'absent')} here, but "
                    f"{saved.space.get(name, 'absent')} in {Path(path)}. {_REMEDY}"
                )
        here, there = _comparable(wanted, study), _comparable(saved, study)
        for name in sorted({"structure", *given}):
            if here[name] != there[name]:
                raise ValueError(
                    f"{name} is {getattr(wanted, name)!r}, but {path} has "
                    f"{getattr(saved, name)!r}. {_REMEDY}"
                )
        study.settings = msgspec.structs.replace(
            saved, fitter=wanted.fitter, expected_evaluations=wanted.expected_evaluations
        )
        if study.settings != saved:
            journal.write(study.settings, study.events)
    study.follow(path)
    return study


def _comparable(settings: StudySettings, study: Study) -> dict[str, object]:
    return {
        "structure": read_structure(settings.structure, study.space),
        "seed": settings.seed,
        "objectives": list((settings.objectives or {}).items()),
        "constraints": {"".join(text.split()) for text in settings.constraints},
    }
