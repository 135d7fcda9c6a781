"""Forecast the end of a series from its earlier rows, and compare with what happened."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._explain.words import listed
from gpsmith._forecasting.naive import best_season, seasonal_naive
from gpsmith._forecasting.panel import Failure, Outcomes, each, report_failures
from gpsmith._forecasting.recipe import Recipe
from gpsmith._forecasting.series import Roles, Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._runtime.arrays import Floats

LEAST_TIMES = 12
TOO_SHORT = f"No backtest, which needs {LEAST_TIMES} different times. The forecast is untested."
COLUMNS = ["actual", "mean", "median", "lower", "upper", "seasonal_naive", "last_value"]

_HELD_OUT_SHARE = 1 / 3  # at most
_FEWEST_ORIGINS, _MOST_ORIGINS = 4, 12
_WANTED_FORECASTS = 24  # a short horizon gets more origins
_NEGLIGIBLE = 0.01  # a smaller gain is no gain


class Split(NamedTuple):
    """From each origin, a count of distinct times known, the next `horizon` are forecast."""

    origins: range
    horizon: int


def split_times(n_times: int, horizon: int) -> Split:
    room = int(_HELD_OUT_SHARE * n_times)
    horizon = min(horizon, max(1, 2 * room // 3))
    count = int(np.clip(-(-_WANTED_FORECASTS // horizon), _FEWEST_ORIGINS, _MOST_ORIGINS))
    count = min(count, room - horizon + 1)
    stride = min(horizon, (room - horizon) // max(count - 1, 1)) or 1
    last = n_times - horizon
    return Split(range(last - stride * (count - 1), last + 1, stride), horizon)


def earlier_rows(series: Series, horizon: int) -> Series:
    """Return the rows before the first origin."""
    rows = series.observed
    return rows.take(slice(rows.starts[split_times(len(rows.times), horizon).origins[0]]))


class Backtest(NamedTuple):
    split: Split  # with the origins that there was time for
    n_rows: int  # of the first fit
    season: int | None  # in steps
    level: float
    table: pd.DataFrame  # every row forecast from every origin

    def error(self, column: str) -> float:
        return float((self.table[column] - self.table["actual"]).abs().mean())

    @property
    def naive_error(self) -> float:
        return min(self.error("seasonal_naive"), self.error("last_value"))

    @property
    def ratio(self) -> float:
        """The median's mean error, over that of the better naive forecast."""
        slack = 1e-6 * float(self.table["actual"].abs().mean()) + 1e-300
        return (self.error("median") + slack) / (self.naive_error + slack)

    @property
    def covered(self) -> float:
        return float(self.table["actual"].between(self.table["lower"], self.table["upper"]).mean())

    def scores(self) -> dict[str, tuple[float, float]]:
        """Return each method's MAE and RMSE. Ours are those of the median and of the mean."""
        columns = {"gpsmith": ("median", "mean")}
        if self.season is None:
            columns["seasonal naive (no season: last value)"] = ("last_value",) * 2
        else:
            columns[f"seasonal naive ({self.season:,} steps)"] = ("seasonal_naive",) * 2
            columns["last value"] = ("last_value",) * 2
        table = self.table
        return {
            name: (
                self.error(middle),
                float(np.sqrt(((table[mean] - table["actual"]) ** 2).mean())),
            )
            for name, (middle, mean) in columns.items()
        }

    def sentences(self) -> list[str]:
        origins, horizon = self.split
        rivals = {"repeating the last value": self.error("last_value")}
        if self.season is not None:
            rivals = {"the seasonal-naive forecast": self.error("seasonal_naive"), **rivals}
        error = self.error("median")
        if unbeaten := [name for name in rivals if error >= (1 - _NEGLIGIBLE) * rivals[name]]:
            verdict = f"gpsmith does no better than {' or '.join(unbeaten)}"
        else:
            gains = [
                f"{1 - error / rival:.0%} below that of {name}" for name, rival in rivals.items()
            ]
            verdict = f"gpsmith's mean error is {', and '.join(gains)}"
        return [
            f"Backtest: fitted afresh to the first {self.n_rows:,} rows, then forecast "
            f"{horizon:,} step{'s' * (horizon > 1)} from {len(origins)} "
            f"origin{'s' * (len(origins) > 1)}.",
            f"The {100 * self.level:g}% intervals held {self.covered:.0%} of "
            f"{len(self.table):,} values.",
            f"In this backtest, {verdict}.",
        ]

    def lines(self) -> list[str]:
        scores, (first, *others) = self.scores(), self.sentences()
        width = max(map(len, scores))
        rows = (
            f"  {name:{width}} {mae:10.4g} {rmse:10.4g}" for name, (mae, rmse) in scores.items()
        )
        return [first, f"  {'':{width}} {'MAE':>10} {'RMSE':>10}", *rows, *others]


def summary_of_many(results: list[Backtest]) -> list[str]:
    ratios = np.array([result.ratio for result in results])
    return [
        f"Backtest of {len(results):,} series, each fitted afresh without its latest rows.",
        f"The {100 * results[0].level:g}% intervals held "
        f"{np.mean([result.covered for result in results]):.0%} of the values.",
        f"gpsmith beats both naive forecasts on {np.sum(ratios < 1 - _NEGLIGIBLE):,} of them. In "
        f"the median series, its mean error is {np.median(ratios):.2f} times the better one's.",
    ]


def covariate_lines(roles: Roles) -> list[str]:
    """Say what the backtest knew of the covariates."""
    known = [column.name for column in roles.covariates if column.role != "past"]
    kinds = ("the actual future", known), ("only the past", roles.past_only)
    given = [f"{what} of {listed(list(map(repr, names)))}" for what, names in kinds if names]
    return [f"It was given {', and '.join(given)}."] if given else []


def backtest_all(
    whole: dict[Any, Series],
    fit_all: Callable[[dict[Any, Series]], tuple[Recipe, Outcomes]],
    horizon: int,
    level: float,
    deadline: float,
    n_jobs: int | None,
) -> dict[Any, Backtest]:
    """Raise ValueError if no series can be tested, and KeyboardInterrupt after Ctrl-C."""
    early = {
        name: earlier_rows(series, horizon)
        for name, series in whole.items()
        if len(series.observed.times) >= LEAST_TIMES
    }
    recipe, (fits, failures, interrupted) = fit_all(early)
    if interrupted:
        raise KeyboardInterrupt
    test = partial(_roll_forward, recipe.among_many(), horizon, level, deadline)
    found = dict(each(test, [(fitted, whole[name]) for name, fitted in fits.items()], n_jobs))
    results = {name: found[i] for i, name in enumerate(fits)}
    failures = {name: TOO_SHORT for name in whole if name not in early} | failures
    failures |= {name: r.reason for name, r in results.items() if isinstance(r, Failure)}
    results = {name: result for name, result in results.items() if name not in failures}
    report_failures(failures, len(results), "backtested")
    return results


def _roll_forward(
    recipe: Recipe, horizon: int, level: float, deadline: float, task: tuple[SeriesModel, Series]
) -> Backtest:
    """Test a model that knows only `earlier_rows`. It takes the others in turn.

    Origins that would end after `deadline`, on the clock of `time.time`, are left out.
    """
    fitted, series = task[0], task[1].observed
    grid, starts = series.clock.grid, series.starts
    split, slots = split_times(len(series.times), horizon), grid.frequency.slots(series.times)
    counts, known = np.diff(starts), split.origins[0]
    levels = np.add.reduceat(series.y, starts[:-1]) / counts
    seasons = grid.seasons() or _found_seasons(fitted, series)
    season = best_season(slots[:known], levels[:known], seasons, split.horizon)
    rows, origins = [], []
    results: list[Floats] = []
    started = time.time()
    for origin in split.origins:
        now = time.time()
        if results and now + (now - started) / len(results) > deadline:
            break
        new = series.take(slice(starts[known], starts[origin]))
        fitted = fitted.updated(new, fitted.inputs) or recipe.fit(fitted.series.joined(new))
        known, ahead = origin, slice(origin, origin + split.horizon)
        rows.append(np.arange(starts[ahead.start], starts[ahead.stop]))
        origins.append(np.full(len(rows[-1]), starts[origin] - 1))
        naive = (
            seasonal_naive(slots[:origin], levels[:origin], slots[ahead], length).repeat(
                counts[ahead]
            )
            for length in (season or 1, 1)
        )
        ours = fitted.summarise(series.take(rows[-1]), [0.5, (1 - level) / 2, (1 + level) / 2])
        results.append(np.column_stack([series.y[rows[-1]], ours, *naive]))
    table = pd.DataFrame(np.vstack(results), columns=COLUMNS)
    stamps = series.stamps
    if series.clock.future(1).dtype.kind == "i" and not (stamps % 1).any():  # as in a forecast
        stamps = stamps.astype(np.int64)
    for name, places in ("time", rows), ("origin", origins):
        table.insert(0, name, stamps[np.concatenate(places)])
    steps = season and int(np.ptp(grid.ranks(np.array([0, season]))))
    done = split._replace(origins=split.origins[: len(results)])
    return Backtest(done, int(starts[split.origins[0]]), steps, level, table)


def _found_seasons(fitted: SeriesModel, series: Series) -> list[int]:
    """Where the calendar has no season, lend the naive forecast the model's periods."""
    steps = {round(period / series.clock.step) for period in fitted.model.lead.periods()}
    return sorted(steps - {0, 1})
