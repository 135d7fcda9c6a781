"""The backtest, and the naive forecasts that it compares with."""

import numpy as np
import pandas as pd
import pytest

from gpsmith import Forecaster, GPRegressor
from gpsmith._forecasting.backtest import LEAST_TIMES, Backtest, Split, split_times
from gpsmith._forecasting.naive import best_season, seasonal_naive


def backtest(y, horizon, times=None, **settings):
    return Forecaster(**settings).fit(pd.Series(y, times, dtype=float)).backtest(horizon)


@pytest.mark.parametrize("horizon", [1, 2, 5, 12, 100, 10_000])
def test_splits_end_at_the_last_time_and_leave_most_for_the_search(horizon):
    for n in (*range(LEAST_TIMES, 200), 20_000):
        origins, tested = split_times(n, horizon)
        assert origins[-1] + tested == n
        assert origins[0] >= 2 * n / 3
        assert 3 <= len(origins) <= 12
        assert tested == horizon or n < 5 * horizon + 5


def test_no_forecast_knows_a_row_at_or_after_its_origin():
    y = np.random.default_rng(0).normal(size=60).cumsum()
    origins, horizon = split_times(60, 4)
    before, after = (backtest(y + jump * (np.arange(60) >= origins[2]), 4) for jump in (0, 9))
    assert before["origin"].unique().tolist() == [origin - 1 for origin in origins]
    assert before["actual"].tolist() == y[before["time"].astype(int)].tolist()
    for name in "mean", "upper", "last_value":
        same = before[name] == after[name]
        assert same.tolist() == [True] * 3 * horizon + [False] * (len(origins) - 3) * horizon


def test_the_naive_forecast_reaches_back_past_a_missing_row():
    slots, values = np.array([0, 1, 2, 4, 6]), np.array([10.0, 11, 12, 14, 16])
    assert seasonal_naive(slots, values, np.arange(7, 13), 4).tolist() == [16, 14, 11, 16, 16, 14]


def test_the_naive_forecast_gets_its_best_season():
    hours = np.arange(600)
    noise = np.random.default_rng(0).normal(0, 0.1, 600)
    daily = np.sin(2 * np.pi * hours / 24) + noise + hours / 100
    assert best_season(hours, daily, [24, 168], 24) == 24
    assert best_season(hours, daily + 9 * (hours % 168 >= 120), [24, 168], 24) == 168
    assert best_season(hours[:20], daily[:20], [24, 168], 24) is None


def test_a_week_of_weekdays_is_one_season():
    days = pd.bdate_range("2024-01-01", periods=61).delete(17)
    table = backtest(days.day_of_week**2, 5, days)
    assert "seasonal naive (5 steps)" in table.attrs["summary"]
    assert table["seasonal_naive"].tolist() == table["actual"].tolist()


def test_plain_numbers_take_the_season_that_the_model_found():
    assert "(9 steps)" in backtest(np.sin(2 * np.pi * np.arange(90) / 9), 5).attrs["summary"]


def test_a_value_that_the_warping_cannot_take_is_still_scored():
    t = np.arange(40.0)
    y = np.where(t == 33, -1, np.exp(t / 4))
    assert -1 in backtest(y, 2)["actual"].tolist()


def test_a_regressor_is_fitted_again_with_its_own_settings():
    t = np.arange(30.0)[:, None]
    table = Forecaster().fit(GPRegressor("LIN", warping=None).fit(t, t[:, 0] ** 2)).backtest(2)
    assert (table["mean"] < table["actual"] - 30).all()


def test_past_the_deadline_only_the_first_origin_is_tested():
    assert len(backtest(np.arange(40), 3, max_time=1e-9)) == 3


@pytest.mark.parametrize(
    ("ours", "seasonal", "last", "verdict"),
    [
        (1, 2, 4, "50% below that of the seasonal-naive forecast, and 75% below"),
        (2, 2, 4, "does no better than the seasonal-naive forecast."),
        (1.999, 2, 4, "does no better than the seasonal-naive forecast."),
        (1, 2, 0.5, "does no better than repeating the last value."),
    ],
)
def test_the_verdict(ours, seasonal, last, verdict):
    row = {"actual": 0, "median": ours, "lower": -1, "upper": 3}
    table = pd.DataFrame([{**row, "seasonal_naive": seasonal, "last_value": last}] * 2)
    sentences = Backtest(Split(range(18, 19), 2), 18, 4, 0.8, table).sentences()
    assert verdict in sentences[-1]
    assert sentences[-2] == "The 80% intervals held 100% of 2 values."
