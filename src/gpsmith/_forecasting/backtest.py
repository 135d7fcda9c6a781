"""Forecast the end of a series from its earlier rows, and compare with what happened."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpsmith._estimators.regression import Regression
from gpsmith._forecasting.naive import best_season, seasonal_naive
from gpsmith._forecasting.series import Series
from gpsmith._runtime.arrays import Floats

LEAST_TIMES = 12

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


@dataclass(frozen=True)
class Backtest:
    """Each array has an entry for every row forecast from every origin."""

    split: Split  # with the origins that there was time for
    season: int | None  # in slots of the calendar
    actual: Floats
    predicted: Floats
    lower: Floats
    upper: Floats
    seasonal: Floats
    last_value: Floats

    def error(self, forecast: Floats) -> float:
        return float(np.abs(forecast - self.actual).mean())

    def report(self, series: Series, level: float) -> list[str]:
        origins, horizon = self.split
        rivals = {"repeating the last value": self.last_value}
        rows = {"gpsmith": self.predicted}
        if self.season is None:
            rows["seasonal naive (no season: last value)"] = self.last_value
        else:
            rivals = {"the seasonal-naive forecast": self.seasonal, **rivals}
            steps = np.ptp(series.calendar.ranks(np.array([0, self.season])))
            rows[f"seasonal naive ({steps:,} steps)"] = self.seasonal
            rows["last value"] = self.last_value
        width = max(map(len, rows))
        inside = np.mean((self.lower <= self.actual) & (self.actual <= self.upper))
        return [
            f"Backtest: fitted afresh to the first {series.starts[origins[0]]:,} rows, then "
            f"forecast {horizon:,} step{'s' * (horizon > 1)} from {len(origins)} "
            f"origin{'s' * (len(origins) > 1)}.",
            f"  {'':{width}} {'MAE':>10} {'RMSE':>10}",
            *(
                f"  {name:{width}} {self.error(forecast):10.4g} "
                f"{np.sqrt(np.mean((forecast - self.actual) ** 2)):10.4g}"
                for name, forecast in rows.items()
            ),
            f"The {100 * level:g}% intervals held {inside:.0%} of {len(self.actual):,} values.",
            self._verdict({name: self.error(forecast) for name, forecast in rivals.items()}),
        ]

    def _verdict(self, rivals: dict[str, float]) -> str:
        error = self.error(self.predicted)
        if unbeaten := [name for name in rivals if error >= (1 - _NEGLIGIBLE) * rivals[name]]:
            return f"In this backtest, gpsmith does no better than {' or '.join(unbeaten)}."
        gains = [f"{1 - error / rival:.0%} below that of {name}" for name, rival in rivals.items()]
        return f"In this backtest, gpsmith's mean error is {', and '.join(gains)}."


def roll_forward(
    model: Regression, series: Series, split: Split, level: float, deadline: float
) -> Backtest:
    """Test a model that knows only the times before the first origin. It takes the others in turn.

    Origins that would end after `deadline`, on the clock of `time.time`, are left out.
    """
    starts, slots = series.starts, series.calendar.lattice.slots
    counts = np.diff(starts)
    levels = np.add.reduceat(series.y.to_numpy(), starts[:-1]) / counts
    known = split.origins[0]
    seasons = series.calendar.seasons() or _found_seasons(model, series)
    season = best_season(slots[:known], levels[:known], seasons, split.horizon)
    results: list[list[Floats]] = []
    started = time.time()
    for origin in split.origins:
        now = time.time()
        if results and now + (now - started) / len(results) > deadline:
            break
        _update(model, series.take(slice(starts[known], starts[origin])))
        known, ahead = origin, slice(origin, origin + split.horizon)
        test = series.take(slice(starts[ahead.start], starts[ahead.stop]))
        naive = (
            seasonal_naive(slots[:origin], levels[:origin], slots[ahead], length)
            for length in (season or 1, 1)
        )
        results.append(
            [
                test.y.to_numpy(),
                np.asarray(model.predict(test.X)),
                *model.predict_interval(test.X, level),
                *(np.repeat(forecast, counts[ahead]) for forecast in naive),
            ]
        )
    done = split._replace(origins=split.origins[: len(results)])
    return Backtest(done, season, *map(np.concatenate, zip(*results, strict=True)))


def _update(model: Regression, rows: Series) -> None:
    """Add the rows that the model's warping can take. The others are still forecast and scored."""
    rows = rows.take(np.flatnonzero(model._model.training.likelihood.takes(rows.y.to_numpy())))
    if len(rows.y):
        model.update(rows.X, rows.y, rows.noise)


def _found_seasons(model: Regression, series: Series) -> list[int]:
    """Where the calendar has no season, lend the naive forecast the model's periods."""
    times, slots = series.times, series.calendar.lattice.slots
    span = times[-1] - times[0]
    span = span.total_seconds() / 86_400 if hasattr(span, "total_seconds") else span
    periods = [period for component in model.components_ for period in component.periods]
    return sorted({round(period * (slots[-1] - slots[0]) / span) for period in periods} - {0, 1})
