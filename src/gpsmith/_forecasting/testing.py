"""Backtest every series of a Forecaster."""

import time
from functools import partial
from typing import Any

from gpsmith._forecasting.as_regressor import AsRegressor
from gpsmith._forecasting.backtest import LEAST_TIMES, Backtest, earlier_rows, roll_forward
from gpsmith._forecasting.collection import INTERRUPTED, Failure, each, report_failures
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.series import Series
from gpsmith._runtime.checks import check_seconds

_FIT_SHARE = 0.65  # of a time limit; the rest is for the forecasts


class Testing(AsRegressor):
    def _backtests(self, horizon: int, level: float) -> dict[Any, Backtest]:
        """Raise ValueError if no series can be tested, and KeyboardInterrupt after Ctrl-C."""
        whole = {name: fitted.series for name, fitted in self._fitted.items()}
        if (key := ("backtest", horizon, level)) in self._cache:
            return self._cache[key]
        seconds = check_seconds("max_time", self.max_time)
        deadline = time.time() + seconds
        early = {
            name: earlier_rows(series, horizon)
            for name, series in whole.items()
            if len(series.observed.times) >= LEAST_TIMES
        }
        reason = (
            f"No backtest, which needs {LEAST_TIMES} different times. The forecast is untested."
        )
        failures = {name: reason for name in whole if name not in early}
        # The number of rows depends on the horizon, so it is part of a journal's name.
        suffix = f".backtest{sum(len(series.y) for series in early.values())}"
        fits, failed = self._fit_all(self._inputs, early, self._given, suffix, _FIT_SHARE)
        if INTERRUPTED in failed.values() or any(each.was_interrupted for each in fits.values()):
            raise KeyboardInterrupt
        tasks = [(fitted, whole[name]) for name, fitted in fits.items()]
        found = dict(each(partial(_roll, horizon, level, deadline), tasks, self.n_jobs))
        results = {name: found[i] for i, name in enumerate(fits)}
        failures |= failed | {n: r.reason for n, r in results.items() if isinstance(r, Failure)}
        results = {name: result for name, result in results.items() if name not in failures}
        report_failures(failures, len(results), "backtested")
        self._cache[key] = results
        return results


def _roll(horizon: int, level: float, deadline: float, task: tuple[Fitted, Series]) -> Backtest:
    return roll_forward(*task, horizon, level, deadline)
