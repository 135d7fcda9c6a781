"""The peer on Tourism-L: hierarchicalforecast's MinTrace on AutoETS, with each of its weightings.

python -m benchmarks.business.mintrace FOLDER [--earlier YEARS]
"""

import time
from functools import partial

import pandas as pd
from hierarchicalforecast.core import HierarchicalReconciliation
from hierarchicalforecast.methods import MinTrace
from statsforecast import StatsForecast
from statsforecast.models import AutoETS

from benchmarks.business import tourism
from benchmarks.business.tourism import HORIZON, KEYS
from benchmarks.store import RESULTS, Store

WIDTHS = list(range(2, 100, 2))  # of the intervals whose ends are the quantiles
WEIGHTINGS, INTERVALS = ["ols", "wls_struct", "wls_var", "mint_shrink"], ["normality", "bootstrap"]


def as_nixtla(past):
    """Return the rows of all the series, the summing matrix, and the series of each level."""
    rows = tourism.with_totals(past).reset_index()
    keys = rows[KEYS].drop_duplicates()
    names, is_summed = keys.agg("/".join, axis=1).to_numpy(), keys.to_numpy() == "(all)"
    is_part, labels = ~is_summed.any(axis=1), keys.to_numpy()
    S = ((labels[:, None] == labels[is_part]) | is_summed[:, None]).all(axis=2)
    S = pd.DataFrame(S.astype(float), pd.Index(names, name="unique_id"), names[is_part])
    tags = pd.Series(names).groupby([str(flags) for flags in is_summed], sort=False)
    rows = pd.DataFrame(
        {"unique_id": names.repeat(past.time.nunique()), "ds": rows.time, "y": rows.value}
    )
    return rows, S.reset_index(), {level: own.to_numpy() for level, own in tags}


def fit(rows, paths):
    start, models = time.process_time(), StatsForecast([AutoETS(season_length=12)], freq="MS")
    models.forecast(df=rows, h=HORIZON, level=WIDTHS, fitted=True).to_csv(paths[0], index=False)
    fitted = models.forecast_fitted_values()[["unique_id", "ds", "y", "AutoETS"]]
    fitted.to_csv(paths[1], index=False)
    return time.process_time() - start


def reconcile(paths, S, tags, test, weighting, intervals):
    ahead, fitted = (pd.read_csv(path, parse_dates=["ds"]) for path in paths)
    start, name = time.process_time(), f"AutoETS/MinTrace_method-{weighting}"
    found = HierarchicalReconciliation([MinTrace(method=weighting)]).reconcile(
        Y_hat_df=ahead, Y_df=fitted, S_df=S, tags=tags, level=WIDTHS, intervals_method=intervals
    )
    seconds = time.process_time() - start
    ends = [*(f"-lo-{w}" for w in WIDTHS[::-1]), "", *(f"-hi-{w}" for w in WIDTHS)]
    table = found.unique_id.str.split("/", expand=True).set_axis(KEYS, axis=1)
    table = table.assign(time=found.ds, mean=found[name])
    # No value is negative, so cutting the quantiles off at 0 can only help the peer.
    quantiles = found[[name + end for end in ends]].clip(lower=0)
    return {"seconds": seconds, "levels": tourism.score(table.join(quantiles), test)}


def main():
    options = tourism.options_of(__doc__).parse_args()
    past, test = tourism.read(options.folder, options.earlier)
    (rows, S, tags), store = as_nixtla(past), Store(f"mintrace-{options.earlier}")
    paths = [RESULTS / f"autoets-{options.earlier}-{part}.csv" for part in ("ahead", "fitted")]
    seconds = store.get("AutoETS", partial(fit, rows, paths))
    for settings in ((w, intervals) for w in WEIGHTINGS for intervals in INTERVALS):
        record = store.get(settings, partial(reconcile, paths, S, tags, test, *settings))
        tourism.show(", ".join(settings), record | {"seconds": seconds + record["seconds"]})


if __name__ == "__main__":
    main()
