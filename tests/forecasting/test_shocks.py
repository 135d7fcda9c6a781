"""Episodes, and updates that bring something new."""

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise, series
from numpy.testing import assert_allclose

from gpsmith import Forecaster, load
from gpsmith._forecasting.recipe import Recipe


def monthly(n):
    t = np.arange(n)
    return (200 + t) * (1 + 0.15 * np.sin(2 * np.pi * t / 12))


def weekly(n):
    return 100 + 10.0 * (np.arange(n) % 7 == 5)


def width(table):
    return ((table["upper"] - table["lower"]) / table["mean"]).max()


@pytest.fixture
def searches(monkeypatch):
    """The number of rows in each search from now on."""
    sizes, fit = [], Recipe.fit

    def counted(recipe, rows, *others):
        sizes.append(len(rows.y))
        return fit(recipe, rows, *others)

    monkeypatch.setattr(Recipe, "fit", counted)
    return sizes


def test_a_lockdown_neither_returns_nor_widens_the_intervals(tmp_path):
    truth, hit = monthly(192), np.ones(180)
    hit[120:145] = 1 - 0.95 * np.exp(-np.arange(25) / 9)
    rows = series(truth[:180] * hit * (1 + noise(180, 0.02)), "MS", "2010-01-01")
    model = Forecaster().fit(rows[:178])
    assert any(note.startswith("Set aside an episode from 2020-01-01") for note in model.notes_)
    model.save(tmp_path / "model.json")
    table = load(tmp_path / "model.json").update(rows[178:]).forecast(12)
    assert_allclose(table["mean"], truth[180:], rtol=0.08)
    assert width(table) < 0.3


def test_a_boom_has_no_echo_a_year_later():
    t = np.arange(900)
    truth = weekly(900) + 8 * np.cos(2 * np.pi * t / 365.25)
    boom = 70 * np.exp(-(((t - 455) / 9) ** 2))
    table = Forecaster().fit(series((truth + boom + noise(900, 2))[:780])).forecast(120)
    assert_allclose(table["mean"], truth[780:], rtol=0.04)
    assert width(table) < 0.2


def test_a_shock_may_pass_or_last_and_the_intervals_close_after_it():
    truth, t = monthly(180), np.arange(180)
    rows = series(truth * np.where((t >= 120) & (t < 130), 0.5, 1) * (1 + noise(180, 0.02)), "MS")
    model = Forecaster().fit(rows[:120])
    before = width(model.forecast(12))
    during = model.update(rows[120:125]).forecast(12).iloc[-1]
    assert during["lower"] < 0.5 * truth[136] < 0.95 * truth[136] < during["upper"]
    assert any("to its passing" in note for note in model.notes_)
    assert width(model.update(rows[125:150]).forecast(12)) < 1.5 * before


@pytest.mark.parametrize(
    "course",
    [lambda t: 60 * np.exp((t - 79) / 5), lambda t: -3.0 * np.maximum(t - 70, 0)],
    ids=["take-off", "kink"],
)
def test_a_series_that_has_turned_may_go_on(course):
    truth = 100 + course(np.arange(81.0))
    model = Forecaster(random_state=0).fit(series((truth + noise(81))[:78], "YS", "1940-01-01"))
    table = model.forecast(3)
    assert (table["lower"] < truth[78:]).all()
    assert (truth[78:] < table["upper"]).all()
    assert any("has turned" in note for note in model.notes_)
    assert not any("to its lasting" in note for note in model.notes_)


def test_a_run_of_large_errors_widens_the_next_steps_most():
    calm = series(100 + noise(150), "MS")
    wild = 100 + (calm - 100) * np.where(np.arange(150) < 140, 1, 4)
    tables = (Forecaster(random_state=0).fit(rows).forecast(60) for rows in (calm, wild))
    usual, widened = ((table["upper"] - table["lower"]).to_numpy() for table in tables)
    assert widened[0] > 1.5 * usual[0]
    assert widened[-1] < widened[0]


def test_an_update_learns_the_yearly_cycle():
    rows = series(500 + 200 * np.sin(2 * np.pi * np.arange(57) / 12) + noise(57, 10), "MS")
    table = Forecaster().fit(rows[:10]).update(rows[10:45]).forecast(12)
    pd.testing.assert_frame_equal(table, Forecaster().fit(rows[:45]).forecast(12))
    assert_allclose(table["mean"], rows[45:], atol=40)


@pytest.mark.parametrize("batch", [1, 6])
@pytest.mark.parametrize(
    ("factors", "level"), [([1, 1, 10, 1, 1, 1], 1.0), ([1.5] * 6, 1.5)], ids=["typo", "jump"]
)
def test_an_update_learns_a_far_row_or_a_jump(factors, level, batch):
    rows = series((weekly(106) + noise(106, 2)) * np.append(np.ones(100), factors))
    model = Forecaster().fit(rows[:100])
    for start in range(100, 106, batch):
        model.update(rows[start : start + batch])
    median = model.forecast(3, quantiles=[0.5])["q0.5"]
    assert_allclose(median, level * weekly(109)[106:], rtol=0.06)


@pytest.mark.parametrize("degrees", [3, 100])
def test_ordinary_rows_need_no_search_and_give_what_one_would(degrees, searches):
    rows = series(weekly(440) + np.random.default_rng(0).standard_t(degrees, 440))
    model = Forecaster().fit(rows[:405])
    for start in range(405, 440, 7):
        model.update(rows[start : start + 7])
    assert searches == [405]
    columns = ["mean", "lower", "upper"]
    afresh = Forecaster().fit(rows).forecast(7)
    assert_allclose(model.forecast(7)[columns], afresh[columns], atol=1.0)


def test_rows_that_come_again_change_nothing(searches):
    rows = series(weekly(250) + noise(250))
    model = Forecaster().fit(rows)
    table = model.forecast(7)
    pd.testing.assert_frame_equal(model.update(rows[-30:]).forecast(7), table)
    assert searches == [250]
