"""What the optimiser's commands share: their options, and opening a study."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from gpsmith._optimizer.study import Study
    from gpsmith._optimizer.trial import Trial

SPACE_HELP = "A JSON file that describes the variables, or that JSON itself."
StudyFile = Annotated[Path, typer.Argument(help="The file that holds the trials.")]
NewSpace = Annotated[str | None, typer.Option(help=f"{SPACE_HELP} Starts the study.")]
Objectives = Annotated[
    list[str] | None,
    typer.Option(help="An outcome and its direction, as yield:max. It may repeat."),
]
Constraints = Annotated[
    list[str] | None, typer.Option(help='As "a + b <= 1" or "stress <= 0". It may repeat.')
]
Fitter = Annotated[
    str | None, typer.Option(help="auto; or lbfgs or tnc, whose accuracy rises from very low.")
]


def open_study(path: Path) -> "Study":
    from gpsmith._optimizer.study import Study

    if not path.is_file():
        raise FileNotFoundError(f"There is no study at {path}. Start one with 'gpsmith ask'.")
    study = Study.read(path)
    study.follow(path)
    return study


def study_arguments(
    path: Path | None,
    space: str | None,
    objectives: list[str] | None,
    constraints: list[str] | None,
    fitter: str | None,
) -> dict[str, Any]:
    """Return the arguments of `Optimizer`: those given, or else those that the study has."""
    from gpsmith._optimizer.events import journal_at

    arguments: dict[str, Any] = dict.fromkeys(("objectives", "constraints"))
    if path is not None and journal_at(path).exists():
        saved = journal_at(path).read()[0]
        kept = (*arguments, "space", "structure", "fitter", "expected_evaluations")
        arguments = {name: getattr(saved, name) for name in kept}
    elif space is None:
        raise FileNotFoundError(f"There is no study at {path}. Add --space SPACE to start one.")
    given = {
        "space": None if space is None else _read_space(space),
        "objectives": _read_objectives(objectives) if objectives else None,
        "constraints": constraints or None,
        "fitter": fitter,
    }
    return arguments | {name: value for name, value in given.items() if value is not None}


def as_record(trial: "Trial") -> dict[str, Any]:
    record = {"id": trial.id, "params": trial.params, "value": trial.value}
    return record | ({"outcomes": trial.outcomes} if trial.outcomes.keys() - {"value"} else {})


def _read_objectives(words: list[str]) -> dict[str, str]:
    objectives = {}
    for word in words:
        name, _, direction = word.rpartition(":")
        if not name or direction not in ("min", "max") or name in objectives:
            raise ValueError(f"--objective is {word!r}. Name each once, as yield:max or cost:min.")
        objectives[name] = direction
    return objectives


def _read_space(source: str) -> Any:
    inline = source.lstrip().startswith("{")
    if not inline and not Path(source).exists():
        raise FileNotFoundError(f"There is no file {source}. Give the space as a JSON file.")
    try:
        text = source if inline else Path(source).read_bytes()
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(
            f"{'The space' if inline else source} is not valid JSON: {error}. "
            'Write it like {"x": {"low": 0, "high": 1}}.'
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"The space has {key!r} twice. Remove or rename one.")
        fields[key] = value
    return fields
