"""Gather what each series gives for its future into one table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._forecasting.collection import Failure, each, report_failures
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.series import Series
from gpsmith._forecasting.testing import Testing
from gpsmith._runtime.arrays import Floats

_PARALLEL_SERIES = 200  # with fewer, sending the models to workers costs more than it saves


class Tabulating(Testing):
    def _table(
        self, compute: Callable[..., Floats], horizon: int, future: Any, columns: list[Any]
    ) -> pd.DataFrame:
        tasks = self._ahead(horizon, future)
        n_jobs = self.n_jobs if len(tasks) >= _PARALLEL_SERIES else 1
        results = dict(each(partial(_compute, compute, horizon), tasks, n_jobs))
        named = {fitted.series.name: results[i] for i, (fitted, _) in enumerate(tasks)}
        done = {name: found for name, found in named.items() if not isinstance(found, Failure)}
        failures = {name: found.reason for name, found in named.items() if name not in done}
        report_failures(failures, len(done), "forecast")
        (first, *others), values = zip(*done.values(), strict=True)
        table = pd.DataFrame(np.vstack(values), columns=columns)
        table.insert(0, "time", first.append(others))
        return self._named(table, {name: len(times) for name, (times, _) in done.items()})

    def _named(self, table: pd.DataFrame, counts: dict[Any, int]) -> pd.DataFrame:
        if (name := self._inputs.roles.series) is not None:
            labels = pd.Index(list(counts), tupleize_cols=False).repeat(list(counts.values()))
            table.insert(0, f"{name}_" if name in table else name, labels)
        return table


def _compute(
    compute: Callable[..., Floats], horizon: int, task: tuple[Fitted, Series | None]
) -> tuple[pd.Index, Floats]:
    fitted, future = task
    rows = fitted.check(fitted.ahead(horizon, future))
    values = compute(fitted, rows)
    if fitted.series.name is not None:
        fitted.released()
    return rows.stamps, values
