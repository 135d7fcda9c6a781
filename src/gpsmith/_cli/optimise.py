"""The command minimize."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gpsmith._cli import options, studies
from gpsmith._cli.printing import note


def minimize(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[SPACE] -- COMMAND...",
            help=f"{studies.SPACE_HELP} In the command, {{name}} becomes that variable's value.",
        ),
    ],
    max_evaluations: Annotated[
        int | None, typer.Option(min=1, help="How often to run the command, at most.")
    ] = None,
    max_time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Start no trial after this long.")
    ] = None,
    stop_at: Annotated[float | None, typer.Option(help="Stop at a value this good.")] = None,
    patience: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many trials without a gain.")
    ] = None,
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
    candidates: studies.Candidates = None,
    forbid: studies.Forbidden = None,
    fixed: studies.Fixed = None,
) -> None:
    """Optimise the last line of a command's output. Prints the best trial, or the front."""
    from gpsmith._optimizer.command import Command
    from gpsmith._optimizer.loop import INTERRUPTED, run
    from gpsmith._optimizer.optimizer import Optimizer, analysis_of
    from gpsmith._optimizer.stopping import Stopping
    from gpsmith._runtime.checks import check_seconds
    from gpsmith._runtime.workers import count_workers

    # With candidates there need be no space, and no program's name looks like one.
    has_space = (
        candidates is None or words[0].lstrip().startswith("{") or words[0].endswith(".json")
    )
    space, command = (words[0], words[1:]) if has_space else (None, words)
    if not command:
        raise ValueError("Give the space and then, after '--', the command to run.")
    if max_evaluations is max_time is stop_at is patience is None:
        raise ValueError(
            "Say when to stop: --max-evaluations, --max-time, --stop-at or --patience."
        )
    check_seconds("--max-time", max_time)
    stopping = Stopping(max_evaluations, max_time, stop_at, patience)
    arguments = studies.study_arguments(
        checkpoint, space, objective, constraint, fitter, candidates, forbid
    )
    planned = studies.preview(checkpoint, arguments)
    variables, aims = studies.read_fixed(fixed, planned.space), planned.aims
    function = Command(command, variables.names, aims, check_seconds("--timeout", timeout))
    workers = count_workers(jobs)
    if function.unused and variables.candidates is None:  # of which a name may be enough
        note(f"Note: the command has no placeholder for {function.unused}.")
    arguments |= {"structure": structure}
    arguments |= {"expected_evaluations": max_evaluations} if max_evaluations else {}
    optimizer = Optimizer(**arguments, checkpoint=checkpoint, random_state=seed)
    if ending := run(optimizer, function, stopping, workers, variables.context):
        note(ending)
    front = analysis_of(optimizer, variables.context).front
    for trial in front if len(aims.objectives) > 1 else front[:1]:
        print(json.dumps(studies.as_record(trial)))
    if ending == INTERRUPTED:
        raise typer.Exit(130)
    if not front and any(trial.status == "complete" for trial in optimizer.trials):
        raise ValueError("No trial met the constraints. Allow more evaluations, or loosen them.")
    if not front:
        raise ValueError("No trial gave a finite value. Check the command and the space.")
