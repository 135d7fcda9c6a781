"""Read a study without changing it: the command status, and predict on a study."""

import dataclasses
import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpsmith._cli import studies
from gpsmith._cli.printing import note, show

if TYPE_CHECKING:
    from gpsmith import Trial
    from gpsmith._optimizer.analysis import Analysis
    from gpsmith._optimizer.study import Study
    from gpsmith._tables import Table

_MOST_LISTED = 20


def status(
    study: studies.StudyFile,
    csv: Annotated[bool, typer.Option("--csv", help="Print every trial as a table.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    fixed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="The context to show. By default the latest asked."
        ),
    ] = None,
) -> None:
    """Show a study's best trials, the gain still expected, and the trials that await a result."""
    from gpsmith._optimizer.optimizer import analysis_of, optimizer_of
    from gpsmith._optimizer.study import Study

    if csv and as_json:
        raise ValueError("Give --csv or --json, not both.")
    opened = Study.read(study)
    if csv:
        from gpsmith._optimizer.sheets import trials_table
        from gpsmith._tables import write_csv

        write_csv(trials_table(opened), sys.stdout)
        return
    optimizer = optimizer_of(opened)
    part = studies.read_fixed(fixed, opened.space) if fixed else opened.latest_part()
    analysis, trials = analysis_of(optimizer, part.context), optimizer.trials
    front = analysis.front
    recommended = analysis.recommended() if front else None
    if as_json:
        outlook = analysis.outlook
        found = {
            "space": opened.space.to_data(),
            "objectives": opened.aims.objectives,
            "constraints": opened.aims.constraints,
            "forbidden": opened.settings.forbidden,
            "fixed": part.context,
            "best": front[0].id if front else None,
            "front": [trial.id for trial in front],
            "recommended": recommended,
            "expected_gain": outlook and outlook._asdict(),
            "untried": analysis.n_untried,
            "trials": list(map(dataclasses.asdict, trials)),
        }
        print(json.dumps(found))
    else:
        _show_status(opened, trials, analysis, recommended)


def _show_status(
    study: "Study", trials: list["Trial"], found: "Analysis", recommended: dict[str, Any] | None
) -> None:
    from gpsmith._report.study_words import gain_text

    aims, counts, front = study.aims, Counter(trial.status for trial in trials), found.front
    context = f" with {_pairs(found.space.context)}" if found.space.context else ""
    if len(aims.objectives) > 1:
        _show_trials(f"Front{context}", front)
    else:
        _show_trials(f"Best{context}", front[:1])
        if recommended and recommended != front[0].params:
            show(f"The model, which allows for noise, recommends: {_pairs(recommended)}")
    if not front and any(trial.status == "complete" for trial in found.finished):
        show(f"No trial{context} within the space meets the constraints yet.")
    elif not front and context:
        show(f"No trial{context} has a result yet.")
    if text := gain_text(found.outlook, found.n_untried, aims.names[0]):
        show(text)
    show("Objectives: " + ", ".join(f"{name} ({way})" for name, way in aims.objectives.items()))
    if aims.constraints:
        show("Constraints: " + "; ".join(aims.constraints))
    if study.space.forbidden:
        show("Forbidden: " + "; ".join(map(str, study.space.forbidden[:_MOST_LISTED])))
    show(f"Trials: {', '.join(f'{n:,} {kind}' for kind, n in counts.items()) or 'none'}")
    _show_trials("Pending", [trial for trial in trials if trial.status == "pending"])


def _show_trials(title: str, trials: list["Trial"]) -> None:
    if trials:
        show(f"{title}:")
    for trial in trials[:_MOST_LISTED]:
        result = f"{_pairs(trial.outcomes)}  at  " * bool(trial.outcomes)
        show(f"{trial.id:5}  {result}{_pairs(trial.params)}")
    if len(trials) > _MOST_LISTED:
        show(f"  and {len(trials) - _MOST_LISTED:,} more, which --csv shows")


def _pairs(values: Mapping[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.6g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items()
    )


def predict_from_study(
    path: Path, table: "Table", level: float, quantiles: Sequence[float]
) -> None:
    """Print each outcome's mean and normal interval. With several, columns carry their names."""
    import numpy as np
    import pandas as pd

    from gpsmith._optimizer.optimizer import analysis_of, optimizer_of
    from gpsmith._optimizer.sheets import PointSheet
    from gpsmith._optimizer.study import Study
    from gpsmith._tables import write_csv

    study = Study.read(path)
    optimizer, sheet, points = optimizer_of(study), PointSheet(table, study.space), []
    for row in range(len(table.lines)):
        try:
            points.append(sheet.params(row))
        except ValueError as error:
            raise ValueError(f"In {sheet.where(row)} of {table.source.name}, {error}") from None
    for line in sheet.notes:
        note(line)
    levels = {"mean": 0.5, "lower": (1 - level) / 2, "upper": (1 + level) / 2}
    levels |= {f"q{q}": q for q in quantiles}
    names = study.aims.names
    rows = np.transpose(
        [
            mean + sd * NormalDist().inv_cdf(q)
            for mean, sd in analysis_of(optimizer).predicted(points).values()
            for q in levels.values()
        ]
    )
    columns = [f"{name}_{part}" if names[1:] else part for name in names for part in levels]
    found = pd.DataFrame(rows, columns=columns, index=table.places)  # blank rows stay blank
    write_csv(found.reindex(range(found.index[-1] + 1)), sys.stdout)
