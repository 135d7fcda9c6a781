"""The command forecast."""

import math
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from gpsmith._cli import options
from gpsmith._cli.predict import check_level, load_model, prediction_table, read_quantiles
from gpsmith._cli.printing import note
from gpsmith._cli.reading import TrainingReading, reads_files
from gpsmith._cli.search import check_outputs, make_searcher

# Of the time that is left: for the forecast's own search, and then for the backtest's.
_FORECAST_SHARE, _BACKTEST_SHARE = 0.45, 0.65
_LEAST_SHARE = 0.6  # of the time that the forecast took, without which a backtest would overrun


@reads_files
def forecast(
    source: Annotated[
        str, typer.Argument(metavar="FILE_OR_MODEL", help="A series, or a model saved from one.")
    ],
    horizon: Annotated[int, typer.Option(min=1, help="How many steps to forecast.")],
    level: options.Level = 0.95,
    target: options.Target = None,
    columns: options.Columns = None,
    out: options.Out = None,
    backtest: Annotated[bool, typer.Option(help="Test the method on the latest rows.")] = True,
    strategy: Annotated[str | None, options.STRATEGY] = None,
    base_kernels: options.BaseKernels = None,
    max_time: Annotated[float | None, typer.Option(help="Seconds for the whole command.")] = None,
    max_evaluations: options.MaxEvaluations = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    batch_size: options.BatchSize = None,
    quantiles: options.Quantiles = None,
    *,
    reading: TrainingReading,
) -> None:
    """Continue a time series. Prints CSV: time, mean, lower, upper."""
    started = time.time()

    from gpsmith._forecasting.calendar import MAX_HORIZON
    from gpsmith._forecasting.retesting import retest
    from gpsmith._forecasting.series import Series
    from gpsmith._runtime.checks import check_seconds
    from gpsmith._runtime.files import is_document
    from gpsmith._runtime.workers import cluster
    from gpsmith._tables import write_csv

    deadline = started + check_seconds("--max-time", max_time)
    check_level(level)
    levels = read_quantiles(quantiles)
    if horizon > MAX_HORIZON:
        raise ValueError(f"--horizon is {horizon:,}. Use {MAX_HORIZON:,} at most.")
    check_outputs(source, out, checkpoint)
    model = None
    if source != "-" and is_document(source):
        if target or columns or reading.given():
            raise ValueError(
                f"{source} is a model, whose data is already read. Give the data file instead, or "
                f"leave out {', '.join(['--target', '--columns', *reading.given()])}."
            )
        model = load_model(Path(source))
        series = Series.learnt_by(model)
    else:
        data = reading.training(source, target, columns, series=True)
        series = Series.of(data.X, data.y, data.noise)
    future = series.calendar.future(horizon)
    note(series.calendar.describe())
    if len(series.times) < len(series.y):
        note("Some rows share a time. The forecast is of one new row at each time.")

    flags: dict[str, Any] = {
        "strategy": strategy,
        "base_kernels": base_kernels,
        "max_evaluations": max_evaluations,
        "seed": seed,
        "batch_size": batch_size,
    }
    searcher = make_searcher(
        len(series.y), **{**flags, "strategy": strategy or "auto"}, jobs=jobs, checkpoint=checkpoint
    )
    with cluster(scheduler):
        begun = time.time()
        if model is None:
            searcher.max_time = _seconds(deadline, _FORECAST_SHARE if backtest else 0.9)
            model = searcher.fit(data.X, data.y, data.noise)
        note("\n".join([f"Kernel: {model.kernel_}", *model.summary_.notes]))
        try:
            table = prediction_table(
                model, future.to_frame(name=series.X.columns[0]), level, levels
            )
            table.insert(0, "time", future)
            write_csv(table, sys.stdout)
            sys.stdout.flush()
        finally:  # a closed pipe must not cost the search
            if out:
                model.save(out)
                note(f"Saved the model in {out}.")
        if backtest and deadline - time.time() < _LEAST_SHARE * (time.time() - begun):
            note("No backtest, because the time ran out. Raise --max-time to get one.")
        elif backtest:
            given = [name for name, value in flags.items() if value is not None]
            seconds = _seconds(deadline, _BACKTEST_SHARE)
            note(retest(model, searcher, given, series, horizon, level, deadline, seconds))


def _seconds(deadline: float, share: float) -> float | None:
    return None if math.isinf(deadline) else max(share * (deadline - time.time()), 1e-3)
