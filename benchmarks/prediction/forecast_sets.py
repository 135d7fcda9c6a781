"""The forecasting sets, how they are split, and the loss.

A task is one series: a frame of `ds`, any covariates and `y`, and the origins from which it is
forecast. Defaults were tuned on training rows, but for the short series, which have too few: there
the first TUNED series of a fixed shuffle were used, with their test rows.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

QUANTILES = [round(0.1 * i, 1) for i in range(1, 10)]
TUNED = {"m3_yearly": 150, "m3_quarterly": 150, "m3_monthly": 260, "car_parts": 100}

# The file, pandas' frequency, and the lag of the naive forecast that scales the loss.
SETS = {
    "m3_yearly": ("collections/m3_yearly.csv.gz", "YS", 1),
    "m3_quarterly": ("collections/m3_quarterly.csv.gz", "QS", 4),
    "car_parts": ("collections/car_parts.csv.gz", "MS", 12),
    "m4_hourly": ("collections/m4_hourly.csv.gz", "h", 24),
    "m4_weekly": ("collections/m4_weekly.csv.gz", "W-MON", 1),
    "nn5_daily": ("collections/nn5_daily.csv.gz", "D", 7),
    "bike_daily": ("covariates/bike_daily.csv.gz", "D", 7),
    "epf_be": ("covariates/epf_be.csv.gz", "h", 24),
    "epf_pjm": ("covariates/epf_pjm.csv.gz", "h", 24),
    "m3_monthly": ("series/m3_monthly.csv", "MS", 12),
}
# Other series, for choosing defaults. Their paths are within the folder `tuning`.
TUNING_SETS = {
    "m1_yearly": ("collections/m1_yearly.csv.gz", "YS", 1),
    "tourism_yearly": ("collections/tourism_yearly.csv.gz", "YS", 1),
    "m1_quarterly": ("collections/m1_quarterly.csv.gz", "QS", 4),
    "tourism_quarterly": ("collections/tourism_quarterly.csv.gz", "QS", 4),
    "m1_monthly": ("collections/m1_monthly.csv.gz", "MS", 12),
    "tourism_monthly": ("collections/tourism_monthly.csv.gz", "MS", 12),
    "hospital": ("collections/hospital.csv.gz", "MS", 12),
    **{name: SETS[name] for name in ("car_parts", "m4_hourly", "m4_weekly", "nn5_daily")},
    "epf_fr": ("covariates/epf_fr.csv.gz", "h", 24),
    "epf_np": ("covariates/epf_np.csv.gz", "h", 24),
}
# How many windows are forecast, and how long each is.
_WINDOWS = {"bike_daily": (6, 30)} | dict.fromkeys(
    ["epf_be", "epf_pjm", "epf_fr", "epf_np"], (20, 24)
)


class Task(NamedTuple):
    name: str
    frame: pd.DataFrame
    origins: range  # counts of known rows; its step is the horizon
    frequency: str
    lag: int

    @property
    def horizon(self):
        return self.origins.step

    def past(self, origin):
        return self.frame.iloc[:origin]

    def future(self, origin):
        return self.frame.iloc[origin : origin + self.horizon].drop(columns="y")

    def score(self, forecasts):
        """Score one array of (horizon, QUANTILES) for each origin. Missing values are skipped."""
        y, levels, rows = self.frame.y.to_numpy(), np.array(QUANTILES), []
        for origin, forecast in zip(self.origins, forecasts, strict=True):
            scale = np.nanmean(np.abs(y[self.lag : origin] - y[: origin - self.lag]))
            errors = y[origin : origin + self.horizon, None] - forecast
            errors = errors[~np.isnan(y[origin : origin + self.horizon])]
            pinball = np.maximum(levels * errors, (levels - 1) * errors)
            inside = (errors[:, 0] >= 0) & (errors[:, -1] <= 0)
            rows.append(
                [2 * pinball.mean() / scale, abs(errors[:, 4]).mean() / scale, inside.mean()]
            )
        return dict(zip(["loss", "mase", "covered"], np.mean(rows, axis=0).tolist(), strict=True))


def read_tasks(folder, name, sets=SETS):
    """Return a set's series in a fixed random order. Those without dates get made-up ones."""
    path, frequency, lag = sets[name]
    table = pd.read_csv(Path(folder, path))
    if name in _WINDOWS:
        count, horizon = _WINDOWS[name]
        table = table.rename(columns={"date": "ds", table.columns[-1]: "y"})
        origins = range(len(table) - count * horizon, len(table), horizon)
        return [Task(name, table.assign(ds=pd.to_datetime(table.ds)), origins, frequency, lag)]
    groups, tasks = list(table.groupby("series_id")), []
    dates = pd.date_range("1975-01-01", periods=max(len(g) for _, g in groups), freq=frequency)
    for i in np.random.default_rng(0).permutation(len(groups)):
        label, rows = groups[i]
        frame = pd.DataFrame({"ds": dates[: len(rows)], "y": rows.value.to_numpy(dtype=float)})
        known = int((rows.split == "train").sum())
        origins = range(known, len(rows), len(rows) - known)
        tasks.append(Task(str(label), frame, origins, frequency, lag))
    return tasks
