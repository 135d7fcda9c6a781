"""The commands minimize, ask and tell."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

_SPACE_HELP = "A JSON file that describes the variables, or that JSON itself."
Seed = Annotated[int | None, typer.Option(min=0, help="Makes the run repeatable.")]
Study = Annotated[Path, typer.Argument(help="The file that holds the trials.")]

# So that a negative VALUE is not taken for an option.
TELL_SETTINGS = {"ignore_unknown_options": True}


def minimize(
    space: Annotated[str, typer.Argument(help=_SPACE_HELP)],
    command: Annotated[
        list[str], typer.Argument(help="After '--'. {name} becomes that variable's value.")
    ],
    max_evaluations: Annotated[int, typer.Option(min=1, help="How often to run the command.")],
    jobs: Annotated[int, typer.Option(help="How many to run at once; -1 for every core.")] = 1,
    checkpoint: Annotated[
        Path | None, typer.Option(help="Keep every trial in this file, and resume from it.")
    ] = None,
    structure: Annotated[
        str, typer.Option(help="auto, tree, graph, partition or random.")
    ] = "auto",
    seed: Seed = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Fail a trial that takes longer.")
    ] = None,
) -> None:
    """Minimise the number on the last line of a command's output. Prints the best trial."""
    from gpsmith._bayesopt.space import Space
    from gpsmith._optimizer.command import Command
    from gpsmith._optimizer.loop import run
    from gpsmith._optimizer.optimizer import Optimizer
    from gpsmith._runtime.checks import check_seconds
    from gpsmith._runtime.workers import count_workers

    variables, workers = _read_space(space), count_workers(jobs)
    function = Command(
        command, Space.from_data(variables).names, check_seconds("--timeout", timeout)
    )
    if function.unused:
        print(f"Note: the command has no placeholder for {function.unused}.", file=sys.stderr)
    optimizer = Optimizer(
        variables,
        structure=structure,
        expected_evaluations=max_evaluations,
        checkpoint=checkpoint,
        random_state=seed,
    )
    finished = run(optimizer, function, max_evaluations, workers)
    if best := optimizer.best:
        print(json.dumps({"id": best.id, "params": best.params, "value": best.value}))
    if not finished:
        raise typer.Exit(130)
    if best is None:
        raise ValueError("No trial gave a finite value. Check the command and the space.")


def ask(
    study: Study,
    space: Annotated[str | None, typer.Option(help=f"{_SPACE_HELP} Starts the study.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many trials to suggest.")] = 1,
    seed: Seed = None,
) -> None:
    """Suggest points to evaluate by hand. Prints one line of JSON for each trial."""
    from gpsmith._optimizer.optimizer import Optimizer
    from gpsmith._optimizer.study import journal_at

    if journal_at(study).exists():
        saved = journal_at(study).read()[0]
        options: dict[str, Any] = {
            key: getattr(saved, key) for key in ("structure", "fitter", "expected_evaluations")
        }
        variables = saved.space if space is None else _read_space(space)
    elif space is None:
        raise FileNotFoundError(f"There is no study at {study}. Add --space SPACE to start one.")
    else:
        options, variables = {}, _read_space(space)
    for trial in Optimizer(variables, checkpoint=study, random_state=seed, **options).ask_batch(n):
        print(json.dumps({"id": trial.id, "params": trial.params}))


def tell(
    study: Study,
    trial: Annotated[int, typer.Argument(metavar="ID", help="The id that ask printed.")],
    value: Annotated[float, typer.Argument(help="The result, or nan if the trial failed.")],
) -> None:
    """Record the result of a trial."""
    from gpsmith._optimizer.optimizer import read_optimizer

    if not study.is_file():
        raise FileNotFoundError(f"There is no study at {study}. Start one with 'gpsmith ask'.")
    read_optimizer(study, follow=True).tell(trial, value)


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
