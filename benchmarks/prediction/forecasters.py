"""gpsmith and its peers. Each takes a task, and yields its quantiles from each origin."""

import functools
import logging

import numpy as np

from benchmarks.prediction.forecast_sets import QUANTILES

_SEASONS = {"YS": [1], "QS": [4], "MS": [12], "W-MON": [52], "D": [7, 365], "h": [24, 168]}
_LEVELS = [20, 40, 60, 80]
_HISTORY = 8760  # rows for the statistical peers, which refit at every origin


def gpsmith(task, levels=QUANTILES):
    """Fit before the first origin, and update before the others."""
    from gpsmith import Forecaster

    forecaster = Forecaster(random_state=0).fit(task.past(task.origins[0]))
    for origin in task.origins:
        if origin > task.origins[0]:
            forecaster.update(task.past(origin).tail(task.horizon))
        table = forecaster.forecast(task.horizon, task.future(origin), quantiles=levels)
        yield table[[f"q{q}" for q in levels]].to_numpy()


@functools.cache
def _chronos():
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos2(task):
    for origin in task.origins:
        past, future = task.past(origin), task.future(origin).drop(columns="ds")
        inputs = {
            "target": past.y.to_numpy(np.float32),
            "past_covariates": {name: past[name].to_numpy(np.float32) for name in future},
            "future_covariates": {name: future[name].to_numpy(np.float32) for name in future},
        }
        found = _chronos().predict_quantiles([inputs], task.horizon, quantile_levels=QUANTILES)
        yield found[0][0][0].numpy()


def _statsforecast(task, make_model):
    for origin in task.origins:
        y = task.past(origin).y.tail(_HISTORY).interpolate(limit_direction="both").to_numpy()
        seasons = [s for s in _SEASONS[task.frequency] if 1 < s < len(y) / 2]
        found = make_model(seasons).forecast(y, task.horizon, level=_LEVELS)
        names = [*(f"lo-{p}" for p in _LEVELS[::-1]), "mean", *(f"hi-{p}" for p in _LEVELS)]
        yield np.column_stack([found[name] for name in names])


def autoets(task):
    from statsforecast.models import AutoETS

    return _statsforecast(task, lambda seasons: AutoETS(min(seasons, default=1)))


def mstl(task):
    """Without a season, MSTL is its trend's model."""
    from statsforecast.models import MSTL, AutoETS

    return _statsforecast(task, lambda seasons: MSTL(seasons) if seasons else AutoETS(model="ZZN"))


def prophet(task):
    from prophet import Prophet

    for name in "cmdstanpy", "prophet":
        logging.getLogger(name).disabled = True
    for origin in task.origins:
        future, model = task.future(origin), Prophet()
        for name in future.columns.drop("ds"):
            model.add_regressor(name)
        draws = model.fit(task.past(origin).tail(_HISTORY)).predictive_samples(future)["yhat"]
        yield np.quantile(draws, QUANTILES, axis=1).T


METHODS = {f.__name__: f for f in (gpsmith, chronos2, autoets, mstl, prophet)}
