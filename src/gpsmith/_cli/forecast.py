"""The command forecast."""

import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpsmith._cli import options
from gpsmith._cli.predict import check_level, load_model
from gpsmith._cli.printing import note
from gpsmith._cli.reading import read_training
from gpsmith._cli.search import check_outputs, make_searcher

if TYPE_CHECKING:
    from gpsmith._forecasting.series import Series

# Of the time that is left: for the forecast's own search, and then for the backtest's.
_FORECAST_SHARE, _BACKTEST_SHARE = 0.45, 0.65
_LEAST_SHARE = 0.6  # of the time that the forecast took, without which a backtest would overrun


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
    missing: options.Missing = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
) -> None:
    """Continue a time series. Prints CSV: time, mean, lower, upper."""
    started = time.time()

    from gpsmith._forecasting.calendar import MAX_HORIZON
    from gpsmith._forecasting.series import Series
    from gpsmith._runtime.checks import check_seconds
    from gpsmith._runtime.files import is_document
    from gpsmith._runtime.workers import cluster

    deadline = started + check_seconds("--max-time", max_time)
    check_level(level)
    if horizon > MAX_HORIZON:
        raise ValueError(f"--horizon is {horizon:,}. Use {MAX_HORIZON:,} at most.")
    check_outputs(source, out, checkpoint)
    reading = (target, columns, missing, date_format, decimal)
    model = None
    if source != "-" and is_document(source):
        if any(reading):
            raise ValueError(
                f"{source} is a model, whose data is already read. Give the data file instead, or "
                "leave out --target, --columns, --missing, --date-format and --decimal."
            )
        model = load_model(Path(source))
        series = Series.learnt_by(model._model.training)
    else:
        data = read_training(source, *reading)
        series = Series.of(data.X, data.y)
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
            model = searcher.fit(data.X, data.y)
        note("\n".join([f"Kernel: {model.kernel_}", *model._notes()]))
        try:
            _print_forecast(model, future, level)
        finally:  # a closed pipe must not cost the search
            if out:
                model.save(out)
                note(f"Saved the model in {out}.")
        if backtest and deadline - time.time() < _LEAST_SHARE * (time.time() - begun):
            note("No backtest, because the time ran out. Raise --max-time to get one.")
        elif backtest:
            given = [name for name, value in flags.items() if value is not None]
            note(_backtest(model, searcher, given, series, horizon, level, deadline))


def _seconds(deadline: float, share: float) -> float | None:
    return None if math.isinf(deadline) else max(share * (deadline - time.time()), 1e-3)


def _print_forecast(model: Any, future: Any, level: float) -> None:
    import pandas as pd

    from gpsmith._tables import write_csv

    training = model._model.training
    X = pd.DataFrame({training.inputs[0].name: future})
    X = X.reindex(columns=[column.name for column in training.columns])
    lower, upper = model.predict_interval(X, level)
    result = {"time": future, "mean": model.predict(X), "lower": lower, "upper": upper}
    write_csv(pd.DataFrame(result), sys.stdout)
    sys.stdout.flush()


def _backtest(
    model: Any,
    searcher: Any,
    given: list[str],
    series: "Series",
    horizon: int,
    level: float,
    deadline: float,
) -> str:
    """Repeat the model's fit on the earlier rows, under the flags `given`, and report on it."""
    from gpsmith._forecasting.backtest import LEAST_TIMES, roll_forward, split_times
    from gpsmith._search.loop import was_interrupted

    if len(series.times) < LEAST_TIMES:
        return f"No backtest, which needs {LEAST_TIMES} different times. The forecast is untested."
    if model is searcher and was_interrupted(model._search_notes):
        return "No backtest, because the search was interrupted."
    split = split_times(len(series.times), horizon)
    early = series.take(slice(series.starts[split.origins[0]]))
    rival = _unfitted(model, searcher, given, len(early.y), _seconds(deadline, _BACKTEST_SHARE))
    try:
        if was_interrupted(rival.fit(early.X, early.y, early.noise)._search_notes):
            raise KeyboardInterrupt
        lines = roll_forward(rival, series, split, level, deadline).report(series, level)
    except KeyboardInterrupt:
        return "No backtest, because it was interrupted."
    if split.horizon < horizon:
        lines.append(f"The series is too short to test all {horizon:,} steps.")
    if not hasattr(rival, "strategy"):
        lines.append("The kernel is the model's own. If all the rows chose it, this flatters it.")
    return "\n".join(lines)


def _unfitted(
    model: Any, searcher: Any, given: list[str], n_rows: int, seconds: float | None
) -> Any:
    """Return an estimator with the model's settings, which has seen none of its rows."""
    settings = {**model.get_params(), "random_state": model._seed}
    if "strategy" in settings:
        flags = searcher.get_params()
        names = ["random_state" if name == "seed" else name for name in given]
        settings |= {name: flags[name] for name in (*names, "n_jobs", "verbose")}
        # The number of rows depends on the horizon, so it is part of the name.
        settings["checkpoint"] = flags["checkpoint"] and f"{flags['checkpoint']}.backtest{n_rows}"
        settings["max_time"] = seconds or settings["max_time"]
    return type(model)(**settings)
