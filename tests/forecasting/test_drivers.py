"""Covariates that act late, by the hour or only through their past; and the calendar's days."""

import re

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise, priced
from numpy.testing import assert_allclose

from gpsmith import Forecaster


def forecast_end(table, horizon, **settings):
    model = Forecaster(**settings).fit(table[:-horizon])
    return model, model.forecast(horizon, table[-horizon:].drop(columns="y"))


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes")])
def test_a_mailing_acts_over_three_days(labels):
    sent = np.random.default_rng(0).random(161) < 0.12
    sent[[139, 150]] = True  # the first is in the past, and acts in the future
    truth = 200 + np.convolve(sent, [20, 100, 50])[:161]
    days = pd.date_range("2023-01-01", periods=161)
    table = pd.DataFrame({"ds": days, "mail": np.take(labels, sent), "y": truth + noise(161, 6)})
    model, found = forecast_end(table, 21)
    assert_allclose(found["mean"], truth[-21:], atol=12)
    assert "mail 1 step earlier" in model.describe()


def test_a_slope_follows_the_time_of_day():
    hours = pd.date_range("2024-06-01", periods=24 * 12, freq="h")
    heat = 20 + np.convolve(noise(len(hours) + 11, 12), np.ones(12) / 12, "valid")
    truth = 100 + heat * 4 * np.exp(-(((hours.hour.to_numpy() - 15) / 4) ** 2))
    table = pd.DataFrame({"ds": hours, "heat": heat, "y": truth + noise(len(hours), seed=1)})
    model, found = forecast_end(table, 48)
    assert_allclose(found["mean"], truth[-48:], atol=2.5)
    assert re.search(
        r"slope in 'heat' follows the time of day.* to 4[.\d]* at 15:00", model.describe()
    )


def test_a_column_without_a_future_is_used_through_its_past():
    orders = noise(702, 10)
    days = pd.date_range("2023-01-01", periods=700)
    table = pd.DataFrame({"ds": days, "orders": orders[2:], "y": 100 + orders[:-2]})
    table["y"] += noise(700, seed=1)
    model = Forecaster(max_evaluations=1).fit(table)
    with pytest.warns(UserWarning, match="only the past of 'orders'"):
        found = model.forecast(4)
    assert_allclose(found["mean"][:2], 100 + orders[-2:], atol=4)
    widths = found["upper"] - found["lower"]
    assert widths[0] < 15 < 30 < widths[2:].min()


def test_the_backtest_knows_only_the_futures_that_the_forecast_has():
    table = priced()
    model = Forecaster(max_evaluations=1).fit(table[:100])
    blind, told = model.backtest(5), model.backtest(5, table[100:].drop(columns="sales"))
    assert (told["mean"] - told["actual"]).abs().mean() < 1
    assert (blind["mean"] - blind["actual"]).abs().mean() > 6
    assert "only the past of 'price' and 'offer'" in blind.attrs["summary"]
    assert "the actual future of 'price' and 'offer'" in told.attrs["summary"]


@pytest.mark.parametrize("freq", ["B", "D"])
def test_the_last_working_day_of_the_month(freq):
    days = pd.date_range("2022-01-03", periods=375, freq=freq)
    truth = 100 + 150.0 * days.isin(pd.date_range("2022", "2024", freq="BME"))
    found = forecast_end(pd.DataFrame({"ds": days, "y": truth + noise(375, 5)}), 75)[1]
    assert_allclose(found["mean"], truth[-75:], rtol=0.1)


@pytest.mark.parametrize(("first", "last"), [("12-24", "01-01"), ("08-05", "08-20")])
def test_a_closure_that_comes_every_year(first, last):
    days = pd.date_range(end=pd.Timestamp(f"2024-{first}") + pd.Timedelta(days=24), periods=790)
    after, before = days.strftime("%m-%d") >= first, days.strftime("%m-%d") <= last
    is_shut = after & before if first < last else after | before
    truth = np.where(days.day_of_week < 5, 1000, 600) * np.where(is_shut, 0.3, 1)
    table = pd.DataFrame({"ds": days, "y": truth * (1 + noise(790, 0.04))})
    assert_allclose(forecast_end(table, 35)[1]["mean"], truth[-35:], rtol=0.15)
