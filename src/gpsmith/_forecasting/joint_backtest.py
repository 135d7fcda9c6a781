"""Backtest forecasts that add up: all the series at once, from the table's own origins."""

import time
import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._forecasting.backtest import (
    COLUMNS,
    LEAST_TIMES,
    TOO_SHORT,
    Backtest,
    Split,
    split_times,
)
from gpsmith._forecasting.fitted_panel import FitAll, FittedPanel
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.ledger import Ledger
from gpsmith._forecasting.naive import best_season, seasonal_naive
from gpsmith._forecasting.prospect import PanelProspect
from gpsmith._forecasting.series import Series, distinct_times
from gpsmith._runtime.cautions import SeriesWarning


def backtest_jointly(
    ledger: Ledger,
    inputs: Inputs,
    fit_all: FitAll,
    n_jobs: int | None,
    horizon: int,
    level: float,
    deadline: float,
) -> dict[Any, Backtest]:
    """Raise ValueError if the table is too short, and KeyboardInterrupt after Ctrl-C.

    Origins that would end after `deadline`, on the clock of `time.time`, are left out.
    """
    panel = ledger.panel
    times = distinct_times(series.observed for series in panel.values())
    if len(times) < LEAST_TIMES:
        raise ValueError(TOO_SHORT)
    split, levels = split_times(len(times), horizon), [0.5, (1 - level) / 2, (1 + level) / 2]
    found: dict[Any, list[tuple[int, pd.Index, np.ndarray]]] = defaultdict(list)
    fitted, started = FittedPanel.empty(inputs), time.time()
    for i, origin in enumerate(split.origins):
        now = time.time()
        if i and now + (now - started) / i > deadline:
            break
        early = {name: s.take(s.stamps < times[origin]) for name, s in panel.items()}
        early = {name: series for name, series in early.items() if len(series.observed.y)}
        later = {name: panel[name].take(panel[name].stamps >= times[origin]) for name in early}
        futures = {n: replace(s, y=np.full(len(s.y), np.nan)) for n, s in later.items()}
        with warnings.catch_warnings(action="ignore", category=SeriesWarning):
            fitted = fitted.taking(Ledger(early, {}, []), inputs, fit_all, "backtested", n_jobs)
            if fitted.interrupted:
                raise KeyboardInterrupt
            started = started if i else time.time()
            ahead = PanelProspect.of(fitted, futures, split.horizon, n_jobs).summaries(levels)
        for (name, stamps), values in zip(ahead.times.items(), ahead.values, strict=True):
            found[name].append((origin, stamps, values))
    results = {
        name: _scored(panel[name], times, found[name], level) for name in panel if found[name]
    }
    return {name: result for name, result in results.items() if len(result.table)}


def _scored(
    series: Series, times: pd.Index, runs: list[tuple[int, pd.Index, np.ndarray]], level: float
) -> Backtest:
    """Put the actual values and the naive forecasts beside those from each origin."""
    rows, grid = series.observed, series.clock.grid
    slots, horizon = grid.frequency.slots(rows.stamps), len(runs[0][1])
    n_first = rows.stamps.searchsorted(times[runs[0][0]])
    season = best_season(slots[:n_first], rows.y[:n_first], grid.seasons(), horizon)
    blocks, origins, places = [], [], []
    for origin, stamps, values in runs:
        known, is_seen = rows.stamps.searchsorted(times[origin]), stamps.isin(rows.stamps)
        places.append(at := rows.stamps.searchsorted(stamps[is_seen]))
        origins.append(np.full(len(at), origin - 1))
        naive = (
            seasonal_naive(slots[:known], rows.y[:known], slots[at], n) for n in (season or 1, 1)
        )
        blocks.append(np.column_stack([rows.y[at], values[is_seen], *naive]))
    table = pd.DataFrame(np.vstack(blocks), columns=COLUMNS)
    table.insert(0, "time", rows.stamps[np.concatenate(places)])
    table.insert(0, "origin", times[np.concatenate(origins)])
    steps = season and int(np.ptp(grid.ranks(np.array([0, season]))))
    return Backtest(Split(range(len(runs)), horizon), int(n_first), steps, level, table)
