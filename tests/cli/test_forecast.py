"""The command forecast."""

import itertools
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import monthly_sales, run
from forecasting.made_up import priced, shops

from gpsmith import GPRegressor
from gpsmith._forecasting.recipe import Recipe
from gpsmith._search.gp_scorer import GPScorer

QUICK = ("--max-evaluations", 8, "--seed", 0)


def forecast(source, horizon, *flags):
    return run("forecast", source, "--horizon", horizon, *QUICK, *flags)


@pytest.fixture
def fits(monkeypatch):
    """Record the seconds and the series that each fit is given."""
    calls, fit = [], Recipe.fit

    def recording(self, series, shared=None):
        calls.append((self.deadline - time.time(), series))
        return fit(self, series, shared)

    monkeypatch.setattr(Recipe, "fit", recording)
    return calls


def test_a_seasonal_series_is_continued_and_beats_the_naive_forecast():
    result = run("forecast", "sales.csv", "--horizon", 12, "--max-evaluations", 30, "--seed", 0)
    table, truth = result.table(), monthly_sales(72)[60:]
    assert list(table) == ["time", "mean", "lower", "upper"]
    assert table["time"].tolist() == truth["month"].astype(str).tolist()
    np.testing.assert_allclose(table["mean"], truth["sales"], atol=3)
    assert ((table["lower"] < table["mean"]) & (table["mean"] < table["upper"])).all()
    assert "seasonal naive (12 steps)" in result.err
    assert "Likelihood: gaussian" in result.err
    assert "below that of the seasonal-naive forecast" in result.err


def test_a_series_that_repeats_exactly_is_said_to_gain_nothing():
    days = pd.date_range("2024-01-01", periods=70)
    pd.DataFrame({"day": days, "n": [3, 9, 4, 4, 12, 1, 0] * 10}).to_csv("week.csv", index=False)
    assert "does no better than the seasonal-naive forecast" in forecast("week.csv", 7).err


def test_the_backtest_searches_again_without_the_rows_that_it_tests(fits):
    monthly_sales().sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    result = forecast("shuffled.csv", 6)
    whole, early, *_ = (series.stamps for _, series in fits)
    assert len(whole) == 60
    assert early.tolist() == monthly_sales()["month"][: len(early)].tolist()
    assert len(early) <= 54
    assert f"first {len(early)} rows" in result.err
    assert result.out == forecast("sales.csv", 6, "--no-backtest").out


def test_a_saved_model_gives_the_same_forecast_and_backtest():
    direct = forecast("sales.csv", 6, "--out", "model.json", "--checkpoint", "run.jsonl")
    Path("run.jsonl").unlink()
    again = run("forecast", "model.json", "--horizon", 6)
    assert again.out == direct.out
    assert again.err.partition("Backtest")[2] == direct.err.partition("Backtest")[2] != ""
    assert not Path("run.jsonl").exists()
    monthly_sales(66)[60:].to_csv("next.csv", index=False)
    predicted = run("predict", "model.json", "next.csv").table()
    np.testing.assert_allclose(predicted, direct.table()[["mean", "lower", "upper"]])
    assert forecast("model.json", 6, "--target", "sales").refuses("is a model")


def test_both_fits_resume_from_the_checkpoint(fits):
    first, second = (forecast("sales.csv", 6, "--checkpoint", "run.jsonl") for _ in range(2))
    assert (second.status, second.out) == (0, first.out)
    sizes = [len(series.y) for _, series in fits]  # the backtest's updates may search again
    assert sizes.count(60) == sizes.count(min(sizes)) == 1


def test_a_free_search_resumes_from_its_candidates(monkeypatch):
    flags = "--checkpoint", "run.jsonl"
    assert run("search", "sales.csv", *QUICK, *flags).status == 0
    first = forecast("sales.csv", 6, *flags)
    assert len(list(Path().glob("run.jsonl*"))) == 2
    monkeypatch.setattr(GPScorer, "__call__", lambda *_: pytest.fail("A candidate was refitted."))
    second = forecast("sales.csv", 6, "--checkpoint", "run.jsonl")
    assert (second.status, second.out) == (0, first.out)


def test_a_model_with_a_given_kernel_and_no_names():
    t = np.arange(30)[:, None]
    GPRegressor("LIN").fit(np.c_[t, np.ones(30)], 2.0 * t[:, 0]).save("line.json")
    result = run("forecast", "line.json", "--horizon", 2)
    assert result.table()["time"].tolist() == [30, 31]
    np.testing.assert_allclose(result.table()["mean"], [60, 62], atol=0.1)
    assert "The kernel is the model's own" in result.err


def test_zoned_hours_cross_into_summer_time_from_a_file_and_from_its_model():
    hours = pd.date_range(end="2021-03-28 01:00", periods=40, freq="h", tz="Europe/Oslo")
    pd.DataFrame({"t": hours, "load": np.sin(np.arange(40) / 4)}).to_parquet("load.parquet")
    for source, flags in ("load.parquet", ["--out", "model.json"]), ("model.json", []):
        times = forecast(source, 2, "--no-backtest", *flags).table()["time"]
        assert times.tolist() == ["2021-03-28T03:00:00+02:00", "2021-03-28T04:00:00+02:00"]


def test_a_lower_level_narrows_the_interval():
    wide, narrow = (forecast("sales.csv", 2, "--no-backtest", "--level", p) for p in (0.95, 0.5))
    assert (narrow.table()["upper"] < wide.table()["upper"]).all()
    assert "Backtest" not in wide.err


def test_the_time_limit_is_shared_by_both_searches(fits, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "time", lambda: float(next(ticks)))
    assert "Backtest" in forecast("sales.csv", 6, "--max-time", 1e6).err
    first, second, *_ = (seconds for seconds, _ in fits)
    assert first < 5e5
    assert second < 8e5  # of what the first left unused
    late = forecast("sales.csv", 6, "--max-time", 3)
    assert len(late.table()) == 6
    assert "the time ran out" in late.err


@pytest.mark.parametrize(
    ("frame", "horizon", "said"),
    [
        (monthly_sales(5), 3, "The forecast is untested"),
        (monthly_sales(20), 30, "too short to test all 30 steps"),
        (monthly_sales(20).assign(sales=4), 3, "does no better"),
        (pd.concat([monthly_sales(20), monthly_sales(20)]), 3, "20 rows that came twice"),
    ],
    ids=["few rows", "long horizon", "constant", "pasted twice"],
)
def test_awkward_series(frame, horizon, said):
    frame.to_csv("data.csv", index=False)
    result = forecast("data.csv", horizon)
    assert len(result.table().dropna()) == horizon
    assert said in result.err


def test_covariates_take_their_future_from_a_file_or_from_later_rows():
    table = priced()
    table[:100].to_csv("past.csv", index=False)
    table[100:].drop(columns="sales").to_csv("future.csv", index=False)
    table.assign(sales=table["sales"][:100]).to_csv("both.csv", index=False)
    flags = "--no-backtest", "--quantiles", "0.5"
    result = forecast("past.csv", 10, *flags, "--future", "future.csv", "--out", "model.json")
    np.testing.assert_allclose(result.table()["q0.5"], table["sales"][100:], atol=2.5)
    assert forecast("both.csv", 10, *flags).out == result.out
    assert forecast("model.json", 10, *flags, "--future", "future.csv").out == result.out
    assert forecast("both.csv", 11, *flags).refuses("'price'", "2023-04-21")
    assert forecast("past.csv", 1, *flags, "--columns", "day,price").refuses("'price'")
    assert "only the past of 'price', 'offer'" in forecast("past.csv", 1, *flags).err
    assert json.loads(run("search", "past.csv", *QUICK, "--json", "--out", "table.json").out)
    assert len(forecast("table.json", 3, *flags, "--future", "future.csv").table()) == 3


def test_holidays_periods_totals_and_a_report():
    days = pd.date_range("2024-01-01", periods=60)
    visits = 50.5 - 30 * days.isin(days[[9, 31, 44]]) + 5 * (np.arange(60) % 5 == 0)
    pd.DataFrame({"day": days, "visits": visits}).to_csv("visits.csv", index=False)
    shut = ["2024-01-10", "2024-02-01", "2024-02-14", "2024-03-01"]
    pd.DataFrame({"date": shut, "name": "stocktaking"}).to_csv("shut.csv", index=False)
    flags = "--holidays", "shut.csv", "--periods", 5, "--cumulative", "--report", "report.html"
    table = forecast("visits.csv", 3, *flags, "--no-backtest").table()
    np.testing.assert_allclose(table["mean"], [25.5, 76, 126.5], atol=1)
    assert "30 lower on stocktaking" in Path("report.html").read_text()


@pytest.mark.parametrize("header", ["%Y-%m", "%b %Y", "years", "long"])
def test_many_series_in_a_wide_or_a_long_file(header):
    table = shops(2).assign(shop=np.repeat(["007", "=cmd"], 36))
    if header == "long":
        pd.concat([table, table[:1].assign(shop="new", month=pd.Timestamp("2017"))]).to_csv(
            "data.csv", index=False
        )
    else:
        wide = table.pivot(index="shop", columns="month", values="sales")
        names = range(1980, 2016) if header == "years" else wide.columns.strftime(header)
        wide.set_axis(names, axis=1).to_csv("data.csv")
    result = forecast("data.csv", 1, *(["--by", "shop"] if header == "long" else []))
    time = "2016" if header == "years" else "2021-01-01"
    starts = [line.split(",")[:2] for line in result.out.splitlines()]
    assert starts == [["shop", "time"], ["007", time], ["'=cmd", time]]
    np.testing.assert_allclose(result.table()["mean"], [100, 200], rtol=0.05)
    assert "Backtest of 2 series" in result.err
    assert ("Warning: Series 'new'" in result.err) == (header == "long")


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--horizon", 10**9], "100,000"),
        (["--horizon", 3, "--level", 95], "--level"),
        (["--horizon", 3, "--max-time", 0], "--max-time"),
        (["--horizon", 3, "--out", "sales.csv"], "overwritten"),
        (["--horizon", 3, "--periods", "weekly"], "--periods"),
        (["--horizon", 3, "--holidays", "Atlantis"], "Atlantis"),
        (["--horizon", 3, "--by", "shop"], "shop"),
    ],
)
def test_mistakes(flags, word, fits):
    assert run("forecast", "sales.csv", *flags).refuses(word)
    assert not fits


def test_labels_are_no_times():
    Path("towns.csv").write_text("town,n\nOslo,1\nBergen,2\nBodø,3\n", encoding="utf-8")
    assert forecast("towns.csv", 1).refuses("'town'", "dates or numbers")


def test_series_may_outnumber_the_categories_that_a_column_can_have():
    lone = pd.DataFrame({"shop": [f"new {i}" for i in range(1100)], "month": "2017-01-01"})
    table = shops(1).astype({"month": str})
    pd.concat([table, lone.assign(sales=1.0)]).to_csv("data.csv", index=False)
    result = forecast("data.csv", 1, "--by", "shop", "--no-backtest")
    assert result.table()["shop"].tolist() == ["s0"]
    assert "and 1,090 more could not be forecast" in result.err
