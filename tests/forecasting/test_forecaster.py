"""The Forecaster's methods on one series, and the tables that it takes."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise, priced, series, shops
from matplotlib import pyplot
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from gpsmith import Forecaster, load

SALES = shops(1, 48).drop(columns="shop")


@pytest.fixture(scope="module")
def model():
    return Forecaster(random_state=0).fit(SALES)


def test_quantiles_totals_and_paths_agree(model):
    table = model.forecast(6, level=0.8, quantiles=[0.1, 0.5])
    assert list(table) == ["time", "mean", "lower", "upper", "q0.1", "q0.5"]
    assert_allclose(table["lower"], table["q0.1"])
    paths = model.sample(6, n_samples=20_000, random_state=0)
    assert paths.index.tolist() == table["time"].tolist()
    width = (table["upper"] - table["lower"]).min()
    assert_allclose(
        paths.quantile([0.1, 0.9], axis=1).T, table[["lower", "upper"]], atol=width / 20
    )
    totals = model.forecast(6, level=0.8, cumulative=True)
    assert_allclose(totals["mean"], table["mean"].cumsum())
    assert_allclose(totals["upper"], paths.cumsum().quantile(0.9, axis=1), atol=width / 4)
    assert totals["upper"].iloc[-1] < table["upper"].sum()


@pytest.mark.parametrize(
    "given",
    [
        SALES.set_index("month")["sales"],
        SALES.set_index("month").to_period("M"),
        SALES.sample(frac=1, random_state=0),
        SALES.assign(month=SALES["month"].astype(str)),
        SALES.rename(columns={"month": "ds", "sales": "y"})[["y", "ds"]],
        type("Polars", (), {"to_pandas": lambda self: SALES})(),
    ],
    ids=["series", "periods", "shuffled", "text", "prophet", "polars"],
)
def test_the_same_rows_in_another_form(given, model):
    assert_frame_equal(Forecaster().fit(given).forecast(3), model.forecast(3))


def test_an_update_moves_the_forecast_on_and_replaces_a_known_time():
    model = Forecaster().fit(SALES[:40]).update(SALES[40:].assign(sales=90.0))
    table = model.update(SALES[40:]).forecast(3)
    assert table["time"][0] == pd.Timestamp("2022-01-01")
    assert_allclose(table["mean"], [100, 110, 117.3], rtol=0.03)


def test_a_value_that_no_member_can_take_leads_to_a_new_fit():
    y = series(np.exp(np.arange(61) / 6 + noise(61, 0.05)))
    model = Forecaster().fit(y[:60])
    assert model.warping_ == "log"
    assert np.isfinite(model.update(-y[60:]).forecast(2)["mean"]).all()


def test_a_saved_file_forecasts_the_same_and_serves_as_a_regressor(tmp_path):
    table, days = priced(), pd.DataFrame({"date": ["2023-02-01", "2023-04-12"], "name": "fair"})
    table["day"] = table["day"].dt.tz_localize("Asia/Tokyo")
    model = Forecaster(holidays=days, max_evaluations=4).fit(table[:100])
    model.save(tmp_path / "model.json")
    again, expected = load(tmp_path / "model.json"), model.forecast(10, table)
    assert_frame_equal(again.forecast(10, table), expected)
    assert_frame_equal(again.backtest(3), model.backtest(3))
    assert again.describe() == model.describe()
    X, y = table[100:].drop(columns="sales"), table["sales"][100:]
    assert again._model.by_lead
    assert_allclose(again.predict_mean(X), expected["mean"], rtol=1e-6)
    assert_allclose(again.predict_interval(X), expected[["lower", "upper"]].T, rtol=1e-6)
    assert again.score(X, y) > 0.9
    assert again.decompose(X).shape == (10, 1 + len(again.components_))
    assert len(again.update(X, y).backtest(3).merge(X, left_on="time", right_on="day")) > 9


@pytest.mark.parametrize("has_dates", [True, False])
def test_predictions_at_the_next_steps_are_the_forecast_in_any_order(has_dates):
    table = priced() if has_dates else priced().assign(day=np.arange(110) / 10)
    model = Forecaster(time="day", max_evaluations=4, random_state=0).fit(table[:100])
    assert model._model.by_lead
    cheap = table[100:].drop(columns="sales")
    dear = cheap.assign(price=cheap.price + 1)
    expected = np.concatenate([model.forecast(10, each)["mean"] for each in (cheap, dear)])
    rows = pd.concat([cheap[::-1], table[:3], dear])
    mean, std = model.predict(rows, return_std=True)
    assert_allclose(np.r_[mean[9::-1], mean[13:]], expected, rtol=1e-6)
    assert_allclose(mean[10:13], model.predict(table[:3]), rtol=1e-6)
    draws = model.sample_y(rows, 4000, random_state=0)
    assert_allclose(draws.std(axis=1), std, rtol=0.1)
    assert (abs(draws.mean(axis=1) - mean) < 0.1 * std).all()


def test_the_sample_file_opens():
    model = load(Path(__file__).parents[1] / "formats" / "forecaster-1.json")
    assert list(model) == ["s0", "s1"]
    assert_allclose(model.forecast(1)["mean"], [100, 200], rtol=0.03)


@pytest.mark.parametrize(
    "damage",
    [
        lambda body: body["series"][0]["y"].pop(),
        lambda body: body["series"][0]["times"].reverse(),
        lambda body: body["series"][0].update(name="a"),
        lambda body: body["time"].update(name="other"),
        lambda body: body["time"].update(timezone="../x"),
        lambda body: body["settings"].update(colour=1),
        lambda body: body["series"][0]["fit"]["members"][0]["gp"]["theta"].pop(),
    ],
)
def test_a_damaged_file_is_named(damage, model, tmp_path):
    model.save(path := tmp_path / "model.json")
    damage(body := json.loads(path.read_text()))
    path.write_text(json.dumps(body))
    with pytest.raises(ValueError, match=r"model\.json is damaged"):
        load(path)


def test_the_plot_and_the_report(tmp_path):
    table = priced().rename(columns={"price": "<b>price</b>"})
    model = Forecaster(holidays="US", max_evaluations=3).fit(table[:100])
    figure = model.plot(10, table)
    assert_allclose(figure.axes[0].lines[1].get_ydata(), model.forecast(10, table)["mean"])
    pyplot.close(figure)
    model.report(tmp_path / "report.html", 10, table)
    page = (tmp_path / "report.html").read_text()
    for words in "The backtest", "Effect of &lt;b&gt;price", "Effect of offer":
        assert words in page
    assert "No clear effect:</b> the holidays." in page
    assert "<b>price" not in page
    first = model.forecast(10, table).iloc[0]
    headline = re.search(r'summary">The forecast of sales is ([\d.]+) .* In a backtest', page)
    assert float(headline[1]) == pytest.approx(first["mean"], abs=0.5)
    assert page.index('id="forecast"') < page.index('class="findings"')


def test_another_strategy_searches_freely():
    model = Forecaster(strategy="greedy", base_kernels=["LIN"], max_evaluations=2)
    table = model.fit(series(3.0 * np.arange(20) + noise(20, 0.01))).forecast(2)
    assert str(model.kernel_).startswith("LIN")
    assert_allclose(table["mean"], [60, 63], atol=0.2)


@pytest.mark.parametrize(
    ("settings", "frame", "words"),
    [
        ({"time": "moth"}, SALES, "Did you mean 'month'"),
        ({"time": "month", "target": "month"}, SALES, "named for both"),
        ({"holidays": "XX"}, SALES, "'XX'"),
        ({"holidays": "US-ZZ"}, SALES, "'US-ZZ'"),
        ({"holidays": pd.DataFrame({"date": ["soon"], "name": ["a"]})}, SALES, "soon"),
        ({"holidays": "DE"}, pd.Series(np.arange(9.0)), "need dates"),
        ({"periods": [-7]}, SALES, "periods is"),
        ({"periods": [7], "strategy": "greedy"}, SALES, "own search"),
        ({"max_evaluations": 0}, SALES, "max_evaluations"),
        ({}, SALES[:1], "too short"),
        ({}, SALES[:0], "too short|no rows"),
        ({}, SALES.assign(sales="many"), "'many'"),
        ({}, SALES.assign(sales=np.inf), "inf"),
        ({"target": "sales"}, SALES.assign(paid=SALES["month"]), "Both 'month' and 'paid'"),
    ],
)
def test_mistakes_in_a_fit(settings, frame, words):
    with pytest.raises(ValueError, match=words):
        Forecaster(**settings).fit(frame)


def test_mistakes_in_a_forecast(model):
    for arguments in {"horizon": 0}, {"horizon": 10**6}, {"level": 95}, {"quantiles": [2]}:
        with pytest.raises(ValueError, match=next(iter(arguments))):
            model.forecast(**{"horizon": 1, **arguments})
    with pytest.raises(NotFittedError):
        clone(model).forecast(1)


def test_settings_follow_the_conventions_of_scikit_learn():
    model = clone(Forecaster(holidays="DE").set_params(periods=[7]))
    assert repr(model) == "Forecaster(holidays='DE', periods=[7])"
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    with pytest.raises(ValueError, match="no setting 'holiday'"):
        model.set_params(holiday="FR")


def test_a_row_without_a_time_gets_no_prediction():
    days = pd.date_range("2024-01-01", periods=30)
    model = Forecaster().fit(pd.DataFrame({"day": days, "y": np.arange(30.0) % 7}))
    with pytest.raises(ValueError, match="Row 2 has no 'day'"):
        model.predict(pd.DataFrame({"day": [days[0], pd.NaT]}))
