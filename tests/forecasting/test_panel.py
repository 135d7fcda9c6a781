"""Many series at once."""

import re

import joblib
import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import shops
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from gpsmith import Forecaster, load
from gpsmith._forecasting.recipe import Recipe
from gpsmith._search.strategies.parts.scorer import PartsScorer

TABLE = shops(3)
WIDE = TABLE.pivot(index="shop", columns="month", values="sales")


@pytest.fixture(scope="module")
def model():
    return Forecaster(series="shop").fit(TABLE)


def test_each_series_is_forecast_under_its_name(model, tmp_path):
    table = model.forecast(2)
    assert list(table) == ["shop", "time", "mean", "lower", "upper"]
    assert table["shop"].tolist() == ["s0", "s0", "s1", "s1", "s2", "s2"]
    assert_allclose(table["mean"], [100, 110, 200, 220, 300, 330], rtol=0.03)
    assert_allclose(model["s1"].forecast(2)["mean"], table["mean"][2:4])
    assert model.sample(2, n_samples=5).shape == (6, 5)
    assert "3 have a yearly cycle" in model.describe()
    with pytest.raises(KeyError, match="'s7'"):
        model["s7"]
    model.save(tmp_path / "model.json")
    assert_frame_equal(load(tmp_path / "model.json").forecast(2), table)


@pytest.mark.parametrize(
    ("given", "settings"),
    [
        (TABLE, {}),
        (TABLE.set_axis(["unique_id", "ds", "y"], axis=1), {}),
        (TABLE.set_index(["shop", "month"])["sales"], {}),
        (WIDE, {}),
        (WIDE.rename(columns=lambda month: f"{month:%b %Y}").reset_index(), {}),
        (WIDE.T, {"target": ["s0", "s1", "s2"]}),
    ],
    ids=["long", "statsforecast", "indexed", "wide", "wide with names", "a column each"],
)
def test_other_shapes_of_the_table(given, settings, model):
    table = Forecaster(**settings).fit(given).forecast(2)
    assert table.iloc[:, 0].tolist() == model.forecast(2)["shop"].tolist()
    assert_frame_equal(table.iloc[:, 1:], model.forecast(2).iloc[:, 1:])


def test_a_short_series_borrows_and_is_fitted_once_it_has_rows():
    table = shops(2)
    model = Forecaster(series="shop").fit(table[:38])
    assert_allclose(model.forecast(2)["mean"][2:], table["sales"][38:40], rtol=0.05)
    assert_frame_equal(
        model.update(table[38:]).forecast(1), Forecaster(series="shop").fit(table).forecast(1)
    )


def test_a_series_without_its_future_costs_only_itself():
    table = shops(2, 26).assign(price=np.arange(52.0) % 5)
    table.loc[[24, 25, 50, 51], "sales"], table.loc[51, "price"] = np.nan, np.nan
    model = Forecaster(series="shop", target="sales", max_evaluations=1).fit(table)
    with pytest.warns(UserWarning, match="'s1'.*'price' has no value for 2020-02-01"):
        assert model.forecast(2)["shop"].tolist() == ["s0", "s0"]


def test_most_series_start_from_what_a_few_showed(monkeypatch):
    table, fits, fit = shops(20), [], PartsScorer.fit
    table["month"] = table.groupby("shop").cumcount()  # so the period must be found, and passed on
    table = table.drop(table.index[(table["shop"] == "s3") & (table["month"] < 22)])
    monkeypatch.setattr(
        PartsScorer, "fit", lambda *args: fits.append(bool(args[1].learnt)) or fit(*args)
    )
    means = Forecaster(series="shop").fit(table).forecast(4)["mean"].to_numpy().reshape(20, 4)
    assert_allclose(means[:, 3], 120 * np.arange(1, 21), rtol=0.06)
    assert 8 <= sum(fits) <= 8 * 3


def test_workers_do_not_change_the_result(model):
    with joblib.parallel_config(backend="loky"):
        parallel = Forecaster(series="shop", n_jobs=2).fit(TABLE)
    assert_frame_equal(parallel.forecast(2), model.forecast(2))


def test_an_interrupted_fit_keeps_its_series_and_resumes(model, monkeypatch, tmp_path):
    fitted, fit = [], Recipe.fit

    def counting(self, series, shared):
        fitted.append(series.name)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit(self, series, shared)

    monkeypatch.setattr(Recipe, "fit", counting)
    resumed = Forecaster(series="shop", checkpoint=tmp_path / "run.jsonl")
    with pytest.warns(UserWarning, match="interrupted"):
        assert resumed.fit(TABLE).interrupted_
    assert_frame_equal(resumed.fit(TABLE).forecast(2), model.forecast(2))
    assert fitted[3:] == [fitted[2]]
    resumed.fit(TABLE.assign(sales=TABLE["sales"] + (TABLE["shop"] == "s1")))
    assert fitted[4:] == ["s1"]


def test_the_report_has_the_total_and_then_the_worst_backtest(tmp_path):
    model = Forecaster(series="shop", max_evaluations=2).fit(shops(3, 48))
    table = model.backtest(3)
    errors = table[["median", "seasonal_naive", "last_value"]].sub(table["actual"], axis=0)
    errors = errors.abs().groupby(table["shop"]).mean()
    ratios = errors.pop("median") / errors.min(axis=1)
    model.report(tmp_path / "report.html", 3)
    page = (tmp_path / "report.html").read_text()
    assert re.findall(r"<td>(s\d)</td>", page) == ratios.sort_values().index.tolist()[::-1]
    assert page.index("The total") < page.index("<table") < page.index("worst backtests")
    assert isinstance(table["origin"][0], pd.Timestamp)
