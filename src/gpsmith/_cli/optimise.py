"""The command minimize."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gpsmith._cli import options, studies
from gpsmith._cli.printing import note


def minimize(
    space: Annotated[str, typer.Argument(help=studies.SPACE_HELP)],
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
    seed: options.Seed = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Fail a trial that takes longer.")
    ] = None,
    objective: studies.Objectives = None,
    constraint: studies.Constraints = None,
    fitter: studies.Fitter = None,
) -> None:
    """Optimise the last line of a command's output. Prints the best trial, or the front."""
    from gpsmith._optimizer.command import Command
    from gpsmith._optimizer.loop import run
    from gpsmith._optimizer.optimizer import Optimizer
    from gpsmith._optimizer.study import read_problem
    from gpsmith._runtime.checks import check_seconds
    from gpsmith._runtime.workers import count_workers

    arguments = studies.study_arguments(checkpoint, space, objective, constraint, fitter)
    variables, aims = read_problem(*map(arguments.get, ("space", "objectives", "constraints")))
    function = Command(command, variables.names, aims, check_seconds("--timeout", timeout))
    workers = count_workers(jobs)
    if function.unused:
        note(f"Note: the command has no placeholder for {function.unused}.")
    arguments |= {"structure": structure, "expected_evaluations": max_evaluations}
    optimizer = Optimizer(**arguments, checkpoint=checkpoint, random_state=seed)
    finished = run(optimizer, function, max_evaluations, workers)
    front = optimizer.front
    for trial in front if len(aims.objectives) > 1 else front[:1]:
        print(json.dumps(studies.as_record(trial)))
    if not finished:
        raise typer.Exit(130)
    if not front and any(trial.status == "complete" for trial in optimizer.trials):
        raise ValueError("No trial met the constraints. Allow more evaluations, or loosen them.")
    if not front:
        raise ValueError("No trial gave a finite value. Check the command and the space.")
