"""The commands for experiments that are run by hand: ask, tell, cancel, add and widen."""

import json
import sys
from typing import Annotated, Any

import typer

from gpsmith._cli import options, studies
from gpsmith._cli.printing import note
from gpsmith._cli.reading import Reading, reads_files

# So that a negative VALUE is not taken for an option.
TELL_SETTINGS = {"ignore_unknown_options": True}

TrialId = Annotated[int, typer.Argument(metavar="ID", help="The id that ask printed.")]


def ask(
    study: studies.StudyFile,
    space: studies.NewSpace = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many trials to suggest.")] = 1,
    seed: options.Seed = None,
    objective: studies.Objectives = None,
    constraint: studies.Constraints = None,
    fitter: studies.Fitter = None,
    candidates: studies.Candidates = None,
    forbid: studies.Forbidden = None,
    fixed: studies.Fixed = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print a table to fill in and add.")] = False,
) -> None:
    """Suggest points to evaluate by hand. Prints one line of JSON for each trial."""
    from gpsmith._optimizer.optimizer import Optimizer, study_of

    arguments = studies.study_arguments(
        study, space, objective, constraint, fitter, candidates, forbid
    )
    context = (
        studies.read_fixed(fixed, studies.preview(study, arguments).space).context
        if fixed
        else None
    )
    optimizer = Optimizer(**arguments, checkpoint=study, random_state=seed)
    trials = optimizer.ask_batch(n, context)
    if not csv:
        for trial in trials:
            print(json.dumps({"id": trial.id, "params": trial.params}))
        return
    from gpsmith._optimizer.sheets import trials_table
    from gpsmith._tables import write_csv

    table = trials_table(study_of(optimizer))
    write_csv(table[table.iloc[:, 0].isin([t.id for t in trials])].iloc[:, :-2], sys.stdout)


def tell(
    study: studies.StudyFile,
    trial: TrialId,
    value: Annotated[
        list[str],
        typer.Argument(help="The result, or each outcome as in yield=81; nan for a failure."),
    ],
    correct: Annotated[bool, typer.Option("--correct", help="Replace an earlier result.")] = False,
) -> None:
    """Record the result of a trial."""
    from gpsmith._optimizer.optimizer import optimizer_of

    opened = studies.open_study(study)
    optimizer, result = optimizer_of(opened), _read_result(value)
    if correct and isinstance(result, dict) and trial in opened.trials:
        held = opened.trials[trial].outcomes  # those that are not named stay as they are
        if result.keys() <= {*opened.aims.names, *held}:
            result = held | result
    (optimizer.correct if correct else optimizer.tell)(trial, result)


def cancel(study: studies.StudyFile, trial: TrialId) -> None:
    """Withdraw a trial that will not be run, or a result that should not count."""
    from gpsmith._optimizer.optimizer import optimizer_of

    optimizer_of(studies.open_study(study)).cancel(trial)


@reads_files
def add(
    study: studies.StudyFile,
    file: options.File,
    space: studies.NewSpace = None,
    seed: options.Seed = None,
    objective: studies.Objectives = None,
    constraint: studies.Constraints = None,
    fitter: studies.Fitter = None,
    candidates: studies.Candidates = None,
    forbid: studies.Forbidden = None,
    fixed: studies.Fixed = None,
    *,
    reading: Reading,
) -> None:
    """Add results from a table, with a column for each variable and each outcome."""
    from gpsmith._optimizer.optimizer import Optimizer, study_of
    from gpsmith._optimizer.sheets import ResultSheet

    arguments = studies.study_arguments(
        study, space, objective, constraint, fitter, candidates, forbid
    )
    planned = studies.preview(study, arguments)
    sheet = ResultSheet(reading.table(file), planned, studies.read_fixed(fixed, planned.space))
    optimizer = Optimizer(**arguments, checkpoint=study, random_state=seed)
    for line in sheet.add_to(study_of(optimizer)):
        note(line)


def widen(
    study: studies.StudyFile,
    space: Annotated[
        str | None, typer.Argument(help="The variables that change: a JSON file, or that JSON.")
    ] = None,
    candidates: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of further candidates.")
    ] = None,
) -> None:
    """Give a study more choices, wider ranges or more candidates. Its trials stay."""
    from gpsmith._optimizer.optimizer import optimizer_of

    opened = studies.open_study(study)
    before = opened.space
    optimizer_of(opened).widen(
        None if space is None else studies.read_space(space),
        candidates=candidates and studies.read_candidates(candidates, before.to_data()),
    )
    old, new = before.to_data(), opened.space.to_data()
    changed = [name for name in new if new[name] != old.get(name)]
    changed += ["the candidates"] if opened.space.candidates != before.candidates else []
    note(f"Widened: {', '.join(changed)}." if changed else "The study is that wide already.")


def _read_result(words: list[str]) -> Any:
    try:
        if len(words) == 1 and "=" not in words[0]:
            return float(words[0].removesuffix("%"))
        pairs = [word.rsplit("=", 1) for word in words]
        outcomes = {name: float(number.removesuffix("%")) for name, number in pairs}
        if len(outcomes) == len(pairs):
            return outcomes
    except ValueError:
        pass
    raise ValueError(
        f"The result is {' '.join(words)!r}. Give one number, or each outcome once, as in "
        "yield=81 cost=3.5. Use nan for a failure."
    )
