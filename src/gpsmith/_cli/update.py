"""The command update."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gpsmith._cli import options
from gpsmith._cli.forecast import warnings_as_notes
from gpsmith._cli.forecast_reading import read_columns, targets_of
from gpsmith._cli.printing import note
from gpsmith._cli.reading import Reading, reads_files
from gpsmith._cli.search import check_outputs


@reads_files
def update(
    model: Annotated[Path, Argument(help="A file that 'forecast --out' or 'search --out' saved.")],
    file: options.File,
    out: Annotated[Path | None, Option(help="Save it here. By default it is replaced.")] = None,
    noise: options.Noise = None,
    groups: options.Groups = None,
    weights: options.Weights = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Take a file's new rows into a saved model or forecaster."""
    from gpsmith import Forecaster, load
    from gpsmith._runtime.workers import cluster

    saved = load(model)
    if hasattr(saved, "ask"):
        raise ValueError(f"{model} is a study. Give it new trials with 'gpsmith add'.")
    if isinstance(saved, Forecaster) and (groups or weights):
        raise ValueError(f"{model} is a forecaster. Leave out --groups and --weights.")
    check_outputs(file, out := out or model, None)
    with cluster(scheduler), warnings_as_notes():
        if isinstance(saved, Forecaster):
            _update_forecaster(saved, file, reading, noise, jobs)
        else:
            _update_model(saved, file, reading, noise, groups, weights)
    saved.save(out)
    note(f"Saved the model in {out}.")


def _update_forecaster(
    saved: Any, file: str, reading: Reading, noise: str | None, jobs: int | None
) -> None:
    from gpsmith._tables import has_column, long_table

    roles, table = saved.roles_, reading.table(file, series=True)
    if noise not in (None, roles["noise"]):
        raise ValueError("A forecaster reads the columns that it was fitted to. Leave out --noise.")
    if not has_column(table, roles["time"]):
        keys = [key for key in roles["series"] if has_column(table, key)]
        table = (long_table(table, keys) or [table])[0]
    needed = [roles["time"], *roles["series"], *targets_of(roles), roles["noise"]]
    frame = read_columns(table, saved.columns_, roles, needed)
    times = frame[roles["time"]]
    if n := int(times.isna().sum()):
        note(f"Rows left out for lack of a time: {n:,}.")
    # The first fit's checkpoint and time limit belonged to that run.
    saved.set_params(n_jobs=jobs, checkpoint=None, max_time=None).update(frame[times.notna()])
    span = f"{times.min()} to {times.max()}".replace(" 00:00:00", "")
    note("\n".join([f"Took in {times.count():,} rows, from {span}.", *saved.notes_]))


def _update_model(
    saved: Any,
    file: str,
    reading: Reading,
    noise: str | None,
    groups: str | None,
    weights: str | None,
) -> None:
    """By default the groups and the weights are in the columns that the fit had them from."""
    from gpsmith._tables import KnownColumn, prediction_inputs

    seen, has_classes = saved.summary_, hasattr(saved, "classes_")
    kinds = seen.inputs | {seen.target: "category" if has_classes else "number"}
    known = {name: KnownColumn(levels) for name, levels in seen.levels.items()}
    if noise and has_classes:
        raise ValueError("The target holds labels, so leave out --noise.")
    groups, weights = groups or seen.groups, weights or seen.weights
    roles = ((noise, "number"), (weights, "number"), (groups, "category"))
    beside: dict[str, Any] = {name: kind for name, kind in roles if name}
    frame, notes = prediction_inputs(reading.table(file), beside | kinds, known)
    for line in notes:
        note(line)
    rows = frame.dropna(subset=[seen.target, *beside])
    unnamed = [f"x{i}" for i in range(saved.n_features_in_)]
    X = rows.reindex(columns=getattr(saved, "feature_names_in_", unnamed))
    saved.update(
        X,
        rows[seen.target],
        **({"noise": rows[noise] ** 2} if noise else {}),
        sample_weight=rows[weights] if weights else None,
        groups=rows[groups] if groups else None,
    )
    dropped = f" Rows without a target: {len(frame) - len(rows):,}." * (len(rows) < len(frame))
    note(f"Took in {len(rows):,} rows. The model now has {saved.summary_.n_rows:,}.{dropped}")
