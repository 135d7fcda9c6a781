"""The command forecast."""

import math
import sys
import time as clock
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gpsmith._cli import options
from gpsmith._cli.forecast_reading import (
    read_future,
    read_history,
    read_holidays,
    read_keys,
    read_periods,
    targets_of,
)
from gpsmith._cli.predict import check_level, read_quantiles
from gpsmith._cli.printing import kernel_text, note
from gpsmith._cli.reading import TrainingReading, reads_files
from gpsmith._cli.search import check_outputs, read_bounds, search_settings
from gpsmith._runtime.time_shares import FORECAST_ALONE, FORECAST_BEFORE_BACKTEST

_LEAST_SHARE = 0.6  # of the time that the forecast took, without which a backtest would overrun
_PARALLEL_ROWS = 5000  # with fewer, starting the workers costs more than they save
_MAX_HORIZON = 100_000

_Source = Annotated[
    str, Argument(metavar="FILE_OR_MODEL", help="One series or many, or a model saved from them.")
]
_Time = Annotated[str | None, Option(help="The column of times. By default the one of dates.")]
_By = Annotated[list[str] | None, Option(help="The keys, as A,B: columns that name each series.")]
_Totals = Annotated[bool, Option("--totals", help="Add the totals of each leading part of --by.")]
_Total = Annotated[
    list[str] | None, Option(help="The keys that a total keeps, as A,B; or all. It may repeat.")
]
_Aggregate = Annotated[
    str | None, Option(metavar="sum|mean", help="For rows that share a series and a time.")
]
_Absent = Annotated[
    str | None, Option(metavar="zero|missing", help="What a time without a row means.")
]
_Freq = Annotated[str | None, Option(help="The step, such as D, W or MS. --aggregate fills it.")]
_Future = Annotated[Path | None, Option(help="A file of the covariates' future values.")]
_Holidays = Annotated[
    str | None, Option(help="A country such as DE or US-NY, or a file of dates and names.")
]
_Periods = Annotated[str | None, Option(help="Known cycles, as in 7,365.25; in days for dates.")]


@reads_files
def forecast(
    source: _Source,
    horizon: Annotated[int, Option(min=1, help="How many steps to forecast.")],
    level: options.Level = 0.95,
    quantiles: options.Quantiles = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Forecast running totals.")] = False,
    target: options.Target = None,
    columns: options.Columns = None,
    time: _Time = None,
    by: _By = None,
    totals: _Totals = False,
    total: _Total = None,
    aggregate: _Aggregate = None,
    absent: _Absent = None,
    freq: _Freq = None,
    future: _Future = None,
    holidays: _Holidays = None,
    periods: _Periods = None,
    likelihood: options.Likelihood = None,
    bounds: options.Bounds = None,
    out: options.Out = None,
    report: Annotated[Path | None, Option(metavar="HTML", help="Write a report here.")] = None,
    backtest: Annotated[bool, Option(help="Test the method on the latest rows.")] = True,
    strategy: Annotated[str | None, options.STRATEGY] = None,
    base_kernels: options.BaseKernels = None,
    max_time: Annotated[float | None, Option(help="Seconds for the whole command.")] = None,
    max_evaluations: options.MaxEvaluations = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    checkpoint: Annotated[Path | None, Option(help="Keep finished work here, and resume.")] = None,
    batch_size: options.BatchSize = None,
    full_kernels: options.FullKernels = False,
    *,
    reading: TrainingReading,
) -> None:
    """Continue one time series or many. Prints CSV: time, mean, lower, upper."""
    started = clock.time()

    from gpsmith import Forecaster
    from gpsmith._runtime.checks import check_seconds
    from gpsmith._runtime.files import is_document
    from gpsmith._runtime.workers import cluster
    from gpsmith._tables import write_csv

    deadline = started + check_seconds("--max-time", max_time)
    check_level(level)
    levels = read_quantiles(quantiles)
    if horizon > _MAX_HORIZON:
        raise ValueError(f"--horizon is {horizon:,}. Use {_MAX_HORIZON:,} at most.")
    for given in filter(None, (source, future, holidays)):
        check_outputs(str(given), out, report, checkpoint)
    flags: dict[str, Any] = {"max_evaluations": max_evaluations, "seed": seed, "jobs": jobs}
    flags |= {"base_kernels": base_kernels, "batch_size": batch_size, "checkpoint": checkpoint}
    if likelihood == "class":
        raise ValueError("--likelihood is 'class', but a forecast is of numbers. Leave it out.")
    flags |= {"likelihood": likelihood, "bounds": read_bounds(bounds)}
    roles: dict[str, Any] = {
        "target": target,
        "columns": columns,
        "time": time,
        "by": read_keys(by),
    }
    gathering: dict[str, Any] = {"aggregate": aggregate, "absent": absent, "freq": freq}
    saved = None
    if source != "-" and is_document(source):
        settled: dict[str, Any] = {
            "holidays": holidays,
            "periods": periods,
            "likelihood": likelihood,
        }
        settled |= gathering | {"totals": totals, "total": total}
        named = [f"--{n}" for n, v in {**roles, **settled, "bounds": bounds}.items() if v]
        saved = _load(source, [*named, *([] if future else reading.given())])
        forecaster = saved if isinstance(saved, Forecaster) else Forecaster()
        forecaster.set_params(**_settings(0, strategy, flags))
        if forecaster is not saved:
            forecaster.fit(saved)
        ahead = future and read_future(reading, future, forecaster.columns_, forecaster.roles_)
    else:
        frame, ahead, columns_named, past_only = read_history(
            source, reading, future=future, aggregates=bool(aggregate), **roles
        )
        is_free = strategy not in (None, "auto") or base_kernels
        n_rows = len(frame) if is_free or len(frame) >= _PARALLEL_ROWS else 0
        forecaster = Forecaster(
            holidays=read_holidays(holidays, reading),
            periods=read_periods(periods),
            totals=_levels(totals, total or [], roles["by"], columns_named["series"]),
            **gathering,
            **columns_named,
            **_settings(n_rows, strategy, flags),
        )

    with cluster(scheduler), warnings_as_notes():
        begun = clock.time()
        if saved is None:
            forecaster.max_time = _seconds(
                deadline, FORECAST_BEFORE_BACKTEST if backtest else FORECAST_ALONE
            )
            forecaster._fit(frame, past_only)  # noqa: SLF001, or the forecast would fit again
        if ahead is not None:
            ahead = _without_actuals(forecaster, ahead)
        note("\n".join([*forecaster.notes_, *_choices(forecaster, full_kernels)]))
        try:
            asked: dict[str, Any] = {"quantiles": levels, "cumulative": cumulative}
            write_csv(forecaster.forecast(horizon, ahead, level=level, **asked), sys.stdout)
            sys.stdout.flush()
        finally:  # a closed pipe must not cost the fit
            if out:
                (forecaster if saved is None else saved).save(out)
                note(f"Saved the model in {out}.")
        if backtest and deadline - clock.time() < _LEAST_SHARE * (clock.time() - begun):
            backtest = False
            note("No backtest, because the time ran out. Raise --max-time to get one.")
        elif backtest:
            forecaster.max_time = _seconds(deadline, 1.0)
            backtest = _backtest(forecaster, horizon, ahead, level, is_fresh=saved is None)
        if report:
            forecaster.report(report, horizon, ahead, level=level, backtest=backtest)
            note(f"Wrote the report to {report}.")


def _levels(leading: bool, flags: list[str], given: list[str], series: Any) -> Any:
    """Return `totals`. A flag may name a key as --by does, or as the file does."""
    keys = [series] if isinstance(series, str) else series or []
    if not flags:
        return leading or None
    names = {
        name.casefold(): key
        for name, key in (*zip(given, keys, strict=False), *zip(keys, keys, strict=True))
    }
    levels = [keys[:n] for n in range(len(keys))] if leading else []
    for flag in flags:
        kept = [] if flag == "all" and "all" not in keys else read_keys([flag])
        levels.append([names.get(name.casefold(), name) for name in kept])
    return levels


def _without_actuals(forecaster: Any, future: Any) -> Any:
    """Take in the rows of --future that have a target, so that the forecast follows them.

    If all have one, and the file gives covariates, no row would be left to give their future.
    """
    roles = forecaster.roles_
    targets = [name for name in targets_of(roles) if name in future]
    is_actual = future[targets].notna().any(axis=1)
    covariates = forecaster.columns_.keys() - {roles["time"], *roles["series"]}
    if is_actual.any() and is_actual.all() and covariates & set(future):
        note(
            "Every row of --future has an actual value, so it is taken as a test set, and only its "
            "covariates are used. To forecast from those values, give them to 'gpsmith update'."
        )
    elif is_actual.any():
        forecaster.update(future[is_actual])
        note(f"Took in the {is_actual.sum():,} rows of --future that have actual values.")
    return future.drop(columns=targets)


def _choices(forecaster: Any, is_full: bool) -> list[str]:
    """Name the kernel and the likelihood of one series. The notes count those of many."""
    if hasattr(forecaster, "kernel_"):
        warping = f", with the warping {forecaster.warping_}" * bool(forecaster.warping_)
        likelihood = forecaster.likelihood_
        warping *= likelihood != "count"  # whose logarithm is a link
        kernel = kernel_text(forecaster.kernel_, is_full)
        return [f"Kernel: {kernel}", f"Likelihood: {likelihood}{warping}"]
    return []


def _load(source: str, flags: list[str]) -> Any:
    from gpsmith import Forecaster, load

    if flags:
        raise ValueError(
            f"{source} is a model, whose data is already read. Give the data file instead, or "
            f"leave out {', '.join(flags)}."
        )
    saved = load(source)
    if not isinstance(saved, Forecaster) and not hasattr(saved, "predict_quantiles"):
        raise ValueError(f"{source} holds no model of a series. Give one from 'forecast --out'.")
    return saved


def _settings(n_rows: int, strategy: str | None, flags: dict[str, Any]) -> dict[str, Any]:
    """Return the search's arguments that the flags set, and those that concern only this run."""
    settings = search_settings(n_rows, strategy=strategy or "auto", max_time=None, **flags)
    given = {"strategy": strategy, "random_state": flags["seed"], **flags}
    kept = [name for name in settings if given.get(name) is not None]
    return {name: settings[name] for name in (*kept, "n_jobs", "verbose", "checkpoint", "max_time")}


def _seconds(deadline: float, share: float) -> float | None:
    return None if math.isinf(deadline) else max(share * (deadline - clock.time()), 1e-3)


def _backtest(forecaster: Any, horizon: int, future: Any, level: float, *, is_fresh: bool) -> bool:
    """Print the backtest, or why there is none."""
    if is_fresh and forecaster.interrupted_:
        note("No backtest, because the search was interrupted.")
        return False
    try:
        note(forecaster.backtest(horizon, future, level=level).attrs["summary"])
    except KeyboardInterrupt:
        note("No backtest, because it was interrupted.")
        return False
    except ValueError as error:
        if isinstance(error, Warning):
            raise
        note(str(error))
        return False
    return True


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Such as those that name the series that could not be forecast."""
    from gpsmith._runtime.cautions import SeriesWarning

    with warnings.catch_warnings(action="always", category=SeriesWarning):
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        yield
