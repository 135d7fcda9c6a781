"""Read a table of future rows, and match it to the series that were fitted."""

from typing import Any

import numpy as np
import pandas as pd

from gpsmith._forecasting.fitted_panel import FittedPanel
from gpsmith._forecasting.frames import read_series, with_levels
from gpsmith._forecasting.gathering import in_periods
from gpsmith._forecasting.roles import as_table
from gpsmith._forecasting.series import Series


def read_futures(future: Any, fitted: FittedPanel) -> dict[Any, Series]:
    roles, ledger = fitted.inputs.roles, fitted.ledger
    if future is None:
        return {}
    table = as_table(future, "future")
    if "time" in table and roles.time.name not in table:
        table = table.rename(columns={"time": roles.time.name})
    roles = with_levels(roles, table)
    futures = read_series(table, roles, is_future=True, known=ledger.rows)
    return in_periods(futures, roles, ledger.log.values()) if ledger.log else futures


def count_actuals(future: pd.DataFrame, fitted: FittedPanel) -> int:
    """Return how many rows have a target that is later than their series' last.

    If all have one, it is a test set, whose values must not be used.
    """
    roles, panel = fitted.inputs.roles, fitted.ledger.panel
    targets = future[[name for name in roles.wide or [roles.target] if name in future]]
    if (is_actual := targets.notna().any(axis=1)).nunique() < 2:
        return 0
    ends = {name: s.observed.stamps[-1] for name, s in panel.items() if len(s.observed.y)}
    last, actuals = max(ends.values()), read_futures(future[is_actual], fitted)
    return sum(int(np.sum(s.stamps > ends.get(name, last))) for name, s in actuals.items())
