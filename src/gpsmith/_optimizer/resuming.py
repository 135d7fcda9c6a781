"""Open a checkpoint, or start it, and refuse one that belongs to another problem."""

from pathlib import Path
from typing import Any

import msgspec

from gpsmith._bayesopt.graphs.structure import read_structure
from gpsmith._optimizer.events import StudySettings, Widened, journal_at, lock_beside
from gpsmith._optimizer.study import Study
from gpsmith._runtime.files import PathLike, check_writable

_REMEDY = "Use what it was started with, or choose another file and add these results to it."
_WIDEN = "To give it more choices, wider ranges or more candidates, widen it."


def saved_settings(path: PathLike | None) -> StudySettings | None:
    return journal_at(path).read()[0] if path is not None and journal_at(path).exists() else None


def resume(path: PathLike, wanted: StudySettings, given: set[str]) -> Study:
    """Open or start the study at `path`. Only the fitter and its pace may change.

    The other settings come from the file, unless they are among those `given`. The space and the
    candidates may be as they were at any stage of the study.
    """
    check_writable(path)
    with lock_beside(path):
        journal = journal_at(path)
        if not journal.exists():
            journal.write(wanted)
        study = Study.read(path)
        saved = study.settings
        _check_space(path, wanted, study)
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


def _check_space(path: PathLike, wanted: StudySettings, study: Study) -> None:
    stages: list[Any] = [study.settings, *(e for e in study.events if isinstance(e, Widened))]
    if wanted.space not in [stage.space for stage in stages]:
        saved = stages[-1].space
        name = next(n for n in saved | wanted.space if saved.get(n) != wanted.space.get(n))
        here, there = (str(each.get(name, "absent"))[:200] for each in (wanted.space, saved))
        raise ValueError(
            f"space[{name!r}] is {here} here, but {there} in {Path(path)}. {_REMEDY} {_WIDEN}"
        )
    if wanted.candidates and wanted.candidates not in [stage.candidates for stage in stages]:
        raise ValueError(f"The candidates are not those of {Path(path)}. {_REMEDY} {_WIDEN}")


def _comparable(settings: StudySettings, study: Study) -> dict[str, object]:
    return {
        "structure": read_structure(settings.structure, study.space),
        "seed": settings.seed,
        "objectives": list((settings.objectives or {}).items()),
        "constraints": {"".join(text.split()) for text in settings.constraints},
        "forbidden": {repr(sorted(each.items())) for each in settings.forbidden},
    }
