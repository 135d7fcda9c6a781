"""Forecast a long series a day ahead from several origins, beside repeating the last day.

python -m benchmarks.prediction.long_series FILE [ORIGINS DAYS_LEFT_OFF_THE_END]
"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.prediction.scores import rmse
from gpsmith import Forecaster

DAY = pd.Timedelta(days=1)


def main(path, n_origins=10, left_off=0):
    """The model sees no row after the first origin; later ones come in through `update`."""
    series = (
        pd.read_csv(path, index_col=0, parse_dates=True).iloc[:, 0].interpolate(limit_area="inside")
    )
    origins = series.index.max() - DAY * (int(left_off) + np.arange(int(n_origins), 0, -1))
    past, start = series[: origins[0]], time.process_time()
    model = Forecaster(random_state=0).fit(past)
    print(f"{model.kernel_}, in {time.process_time() - start:.0f} CPU seconds")
    rows = []
    for origin in origins:
        day = series[(series.index > origin) & (series.index <= origin + DAY)]
        ahead = model.forecast(len(day)).set_index("time")
        rows.append(
            {
                "ours": rmse(ahead["mean"], day),
                "last day": rmse(series[day.index - DAY].to_numpy(), day),
                "covered": day.between(ahead["lower"], ahead["upper"]).mean(),
            }
        )
        model.update(day)
    table = pd.DataFrame(rows, origins)
    print(pd.concat([table, table.agg(["mean", "median"])]).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
