"""How time and memory grow with the series, under three levels of totals; and Dask's answer.

python -m benchmarks.business.scale COUNT [--dask]    (a process for each count)

From 2,000 to 20,000 series, both should grow at most 12 times. --dask also runs on a local cluster
of two workers, whose forecasts must be the same.
"""

import argparse
import resource
import time

import joblib
import numpy as np
import pandas as pd

from gpsmith import Forecaster

MONTHS, HORIZON, ITEMS = 24, 12, 100


def made_up(count):
    """Shops sell the same items, each of which has a season. All share some of their noise."""
    rng, t = np.random.default_rng(0), np.arange(MONTHS)
    shop, item = np.divmod(np.arange(count), ITEMS)
    seasons = rng.uniform(0, 0.3, (ITEMS, 1)) * np.sin(np.pi * t / 6 + rng.normal(size=(ITEMS, 1)))
    logs = rng.normal(0.003, 0.02, (count, MONTHS)).cumsum(axis=1) + seasons[item]
    logs += rng.normal(0, 0.02, MONTHS) + rng.normal(5, 0.05, (count, MONTHS))
    columns = {"shop": shop.repeat(MONTHS), "item": item.repeat(MONTHS)}
    months = np.tile(pd.date_range("2020-01-01", periods=MONTHS, freq="MS"), count)
    return pd.DataFrame({**columns, "month": months, "sales": np.exp(logs).ravel()})


def fit(table):
    totals = [[], ["shop"], ["item"]]
    return Forecaster(series=["shop", "item"], totals=totals, random_state=0).fit(table)


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--dask", action="store_true")
    options = parser.parse_args()
    fit(made_up(3)).forecast(1)  # loads the code
    table = made_up(options.count)
    before, start = megabytes(), time.process_time()
    model, fitted = fit(table), time.process_time()
    forecast, end = model.forecast(HORIZON), time.process_time()
    print(
        f"{options.count:,} series and {len(forecast) // HORIZON - options.count:,} totals: "
        f"{end - start:.1f} s of CPU, of which {fitted - start:.1f} to fit. The peak of memory "
        f"was {megabytes():.0f} MB, which is {megabytes() - before:.0f} more than before."
    )
    if options.dask:
        from distributed import Client

        local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with Client(n_workers=2, **local) as client:
            with joblib.parallel_config(backend="dask"):
                other = fit(table).forecast(HORIZON)
            counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        pd.testing.assert_frame_equal(other, forecast, check_exact=True)
        print(f"Dask's workers ran {list(counts.values())} tasks, and gave the same forecasts.")


if __name__ == "__main__":
    main()
