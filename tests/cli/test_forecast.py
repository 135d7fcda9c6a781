"""The command forecast."""

import itertools
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import monthly_sales, run

from gpsmith import GPRegressor, KernelSearchRegressor
from gpsmith._search.gp_scorer import GPScorer

QUICK = ("--max-evaluations", 8, "--seed", 0)


def forecast(source, horizon, *flags):
    return run("forecast", source, "--horizon", horizon, *QUICK, *flags)


@pytest.fixture
def fits(monkeypatch):
    """Record each search's settings and rows."""
    calls, fit = [], KernelSearchRegressor.fit

    def recording(self, X, y, noise=None):
        calls.append((self.get_params(), X, y))
        return fit(self, X, y, noise)

    monkeypatch.setattr(KernelSearchRegressor, "fit", recording)
    return calls


def test_a_seasonal_series_is_continued_and_beats_the_naive_forecast():
    result = run("forecast", "sales.csv", "--horizon", 12, "--max-evaluations", 30, "--seed", 0)
    table, truth = result.table(), monthly_sales(72)[60:]
    assert list(table) == ["time", "mean", "lower", "upper"]
    assert table["time"].tolist() == truth["month"].astype(str).tolist()
    np.testing.assert_allclose(table["mean"], truth["sales"], atol=3)
    assert ((table["lower"] < table["mean"]) & (table["mean"] < table["upper"])).all()
    assert "seasonal naive (12 steps)" in result.err
    assert "below that of the seasonal-naive forecast" in result.err


def test_a_series_that_repeats_exactly_is_said_to_gain_nothing():
    days = pd.date_range("2024-01-01", periods=70)
    pd.DataFrame({"day": days, "n": [3, 9, 4, 4, 12, 1, 0] * 10}).to_csv("week.csv", index=False)
    assert "does no better than the seasonal-naive forecast" in forecast("week.csv", 7).err


def test_the_backtest_searches_again_without_the_rows_that_it_tests(fits):
    monthly_sales().sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    result = forecast("shuffled.csv", 6)
    (_, _, whole), (_, X, early) = fits
    assert len(whole) == 60
    assert X["month"].tolist() == monthly_sales()["month"][: len(early)].tolist()
    assert len(early) <= 54
    assert f"first {len(early)} rows" in result.err
    assert result.out == forecast("sales.csv", 6, "--no-backtest").out


def test_a_saved_model_gives_the_same_forecast_and_backtest(fits):
    direct = forecast("sales.csv", 6, "--out", "model.json", "--checkpoint", "run.jsonl")
    journals = {path: path.read_bytes() for path in Path().glob("run.jsonl*")}
    again = run("forecast", "model.json", "--horizon", 6)
    assert again.out == direct.out
    assert again.err.partition("Backtest")[2] == direct.err.partition("Backtest")[2] != ""
    assert fits[-1][0]["checkpoint"] is None
    assert len(journals) == 2
    assert forecast("model.json", 6, "--target", "sales").refuses("is a model")


def test_both_searches_resume_from_the_checkpoint(monkeypatch):
    first = forecast("sales.csv", 6, "--checkpoint", "run.jsonl")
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
    first, second = (settings["max_time"] for settings, _, _ in fits)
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
        (pd.concat([monthly_sales(20), monthly_sales(20, seed=1)]), 3, "share a time"),
    ],
    ids=["few rows", "long horizon", "constant", "repeated times"],
)
def test_awkward_series(frame, horizon, said):
    frame.to_csv("data.csv", index=False)
    result = forecast("data.csv", horizon)
    assert len(result.table().dropna()) == horizon
    assert said in result.err


def test_a_table_is_refused_before_any_search_with_the_flag_that_helps(fits):
    monthly_sales().assign(price=np.arange(60) % 7)[["price", "month", "sales"]].to_csv(
        "table.csv", index=False
    )
    assert forecast("table.csv", 3).refuses("one input", "'price', 'month'", "--columns 'month'")
    assert not fits
    assert len(forecast("table.csv", 3, "--columns", "month", "--no-backtest").table()) == 3
    assert json.loads(run("search", "table.csv", *QUICK, "--json", "--out", "model.json").out)
    assert forecast("model.json", 3).refuses("one input")


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--horizon", 10**9], "100,000"),
        (["--horizon", 3, "--level", 95], "--level"),
        (["--horizon", 3, "--max-time", 0], "--max-time"),
        (["--horizon", 3, "--out", "sales.csv"], "overwritten"),
    ],
)
def test_mistakes(flags, word, fits):
    assert run("forecast", "sales.csv", *flags).refuses(word)
    assert not fits


def test_labels_are_no_times():
    Path("towns.csv").write_text("town,n\nOslo,1\nBergen,2\nBodø,3\n", encoding="utf-8")
    assert forecast("towns.csv", 1).refuses("'town'", "dates or numbers")
