"""What the optimiser's commands share: their options, and opening a study."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from gpsmith._bayesopt.spaces.space import Space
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
Candidates = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A table of the only points to suggest. Starts the study."),
]
Forbidden = Annotated[
    list[str] | None,
    typer.Option(
        metavar="JSON", help='Never suggest {"solvent": "water", "base": "NaH"}. It may repeat.'
    ),
]
Fixed = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A variable that cannot be chosen now. It may repeat."),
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
    candidates: str | None,
    forbidden: list[str] | None,
) -> dict[str, Any]:
    """Return the arguments of `Optimizer`: those given, or else those that the study has."""
    from gpsmith._optimizer.resuming import saved_settings

    arguments: dict[str, Any] = {}
    if saved := saved_settings(path):
        kept = ("objectives", "constraints", "structure", "fitter", "expected_evaluations")
        arguments = {name: getattr(saved, name) for name in kept}
    elif space is None and candidates is None:
        raise FileNotFoundError(
            f"There is no study at {path}. Add --space SPACE or --candidates FILE to start one."
        )
    data = None if space is None else read_space(space)
    given = {
        "space": data,
        "candidates": candidates and read_candidates(candidates, data or (saved and saved.space)),
        "forbidden": [_read_json(text, "--forbid") for text in forbidden] if forbidden else None,
        "objectives": _read_objectives(objectives) if objectives else None,
        "constraints": constraints or None,
        "fitter": fitter,
    }
    return arguments | {name: value for name, value in given.items() if value is not None}


def preview(path: Path | None, arguments: dict[str, Any]) -> "Study":
    """Return the study as it is or would be, but start none, so that a mistake leaves no file."""
    from gpsmith._optimizer.events import journal_at
    from gpsmith._optimizer.optimizer import Optimizer, study_of
    from gpsmith._optimizer.study import Study

    if path is not None and journal_at(path).exists():
        return Study.read(path)
    return study_of(Optimizer(**arguments))


def read_fixed(words: list[str] | None, space: "Space") -> "Space":
    """Return the part of the space that the words name=value give."""
    from gpsmith._bayesopt.spaces.variables import Choices
    from gpsmith._optimizer.problem import read_context
    from gpsmith._optimizer.sheets import read_choices

    variables, fixed = dict(zip(space.names, space.variables, strict=True)), dict[str, Any]()
    for word in words or ():
        known = [name for name in variables if word.startswith(f"{name}=")]
        name = max(known, key=len, default=word.partition("=")[0])
        if "=" not in word or name in fixed:
            raise ValueError(f"--fixed is {word!r}. Name each variable once, as substrate=B.")
        fixed[name] = text = word[len(name) + 1 :]
        if isinstance(variable := variables.get(name), Choices):
            fixed[name] = read_choices([text], variable)[0]
        else:
            with suppress(ValueError):
                fixed[name] = float(text)
    return read_context(space, fixed)


def read_candidates(file: str, space: Any) -> Any:
    """Read a table, with the columns of the `space`, if there is one, as its variables."""
    from gpsmith._bayesopt.spaces.candidates import MAX_CANDIDATES, check_size
    from gpsmith._bayesopt.spaces.reading import read_variables
    from gpsmith._optimizer.sheets import typed_frame
    from gpsmith._tables import read_table

    table = read_table(file)
    check_size(len(table.lines), len(table.names))
    return typed_frame(table, read_variables(space, MAX_CANDIDATES)[0] if space else {})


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


def read_space(source: str) -> Any:
    """Read JSON or its file. Descriptors may be a table's name, taken from that file's folder."""
    inline = source.lstrip().startswith("{")
    if not inline and not Path(source).exists():
        raise FileNotFoundError(f"There is no file {source}. Give the space as a JSON file.")
    space = (
        _read_json(source, "The space") if inline else _read_json(Path(source).read_bytes(), source)
    )
    for fields in space.values() if isinstance(space, dict) else ():
        if isinstance(fields, dict) and isinstance(file := fields.get("descriptors"), str):
            fields["descriptors"] = _read_descriptors(Path("." if inline else source).parent / file)
            if "choices" not in fields:
                fields["choices"] = list(fields["descriptors"])
    return space


def _read_descriptors(file: Path) -> dict[str, list[Any]]:
    from gpsmith._optimizer.sheets import descriptor_rows
    from gpsmith._tables import read_table

    return descriptor_rows(read_table(str(file)))


def _read_json(text: str | bytes, subject: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        example = '{"x": [1, 2]}' if subject == "--forbid" else '{"x": {"low": 0, "high": 1}}'
        raise ValueError(
            f"{subject} is not valid JSON: {error}. Write it like {example}."
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"The space has {key!r} twice. Remove or rename one.")
        fields[key] = value
    return fields
