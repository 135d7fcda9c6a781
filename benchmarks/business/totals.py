"""Forecast Tourism-L so that it adds up. The targets: 0.115, and 72% to 88% in each 80% interval.

python -m benchmarks.business.totals FOLDER --label NAME [--earlier YEARS]
"""

import time

import numpy as np

from benchmarks.beside_release import warm_up
from benchmarks.business import tourism
from benchmarks.business.tourism import HORIZON, KEYS, LEVELS, QUANTILES
from benchmarks.store import Store
from gpsmith import Forecaster


def run(past, test):
    warm_up()
    start = time.process_time()
    model = Forecaster(series=KEYS, totals=LEVELS, random_state=0).fit(past)
    forecast = model.forecast(HORIZON, quantiles=QUANTILES)
    seconds = time.process_time() - start
    parts = forecast[(forecast[KEYS] != "(all)").all(axis=1)].rename(columns={"mean": "value"})
    sums = tourism.with_totals(parts)
    np.testing.assert_allclose(forecast.set_index([*KEYS, "time"])["mean"][sums.index], sums, 1e-9)
    return {"seconds": seconds, "levels": tourism.score(forecast, test)}


def main():
    parser = tourism.options_of(__doc__)
    parser.add_argument("--label", required=True, help="results are kept under it")
    options = parser.parse_args()
    data = tourism.read(options.folder, options.earlier)
    record = Store("totals").get((options.label, options.earlier), lambda: run(*data))
    tourism.show(options.label, record)


if __name__ == "__main__":
    main()
