"""Statements against the rows that they are of, in the shapes that real files have."""

import re

import numpy as np
import pandas as pd
import pytest
from explain.samples import MONTHS, SEASON, STEPS, fit, noise, stated
from explain.test_words import figures
from scipy.signal import lfilter

from gpsmith import Forecaster, GPRegressor
from gpsmith._explain.account import Account
from gpsmith._explain.course import smoothed, turns
from gpsmith._explain.term_words import _clear_slopes
from gpsmith._explain.timeline import Hints


def test_a_sharp_december_that_grows_is_all_part_of_the_year():
    months = pd.DataFrame({"month": pd.date_range("1992-01-01", periods=240, freq="MS")})
    shape = np.array([-10, -9, 1, -2, 4, 1, 1, 3, -4, -1, 1, 16])[np.arange(240) % 12] / 100
    y = np.linspace(150, 450, 240) * (1 + shape) + noise(240)
    [cycle] = stated(fit("C", months, y), "cycle")
    assert cycle.period == pytest.approx(365.25, abs=0.01)
    assert cycle.size == pytest.approx(0.26 * 300, rel=0.1)


def test_the_length_of_a_month_is_part_of_the_year():
    y = 300 * MONTHS["month"].dt.days_in_month * (1 + 0.01 * SEASON) + 30 * noise()
    [cycle] = stated(Forecaster(max_evaluations=3).fit(MONTHS.assign(y=y)))
    assert "lowest around February" in cycle.text


def test_holidays_and_heat_in_hourly_rows_have_the_sizes_of_whole_days():
    rng, hours = (
        np.random.default_rng(0),
        pd.date_range("2024-01-01", periods=64 * 5, freq="288min"),
    )
    by_day = np.sin(np.pi * np.arange(len(hours)) / 5) ** 2
    heat = np.interp(np.arange(len(hours)), 5 * np.arange(71), rng.normal(20, 5, 71))
    is_off = np.isin(np.arange(len(hours)) // 5, [9, 24, 40, 58])
    spells = lfilter([1], [1, -0.7], noise(len(hours)))
    y = 4000 - 2000 * by_day * is_off + 8 * (heat - 20) ** 2 + 40 * spells
    X = pd.DataFrame({"time": hours, "heat": heat, "day": np.where(is_off, "Fair", "none")})
    hints = Hints({}, titles={"day": "Holidays"}, occasions={"day": ("none", [])})
    found = Account(fit("C", X, y, time="time")._model, [], [], hints).findings
    [fair], [heated] = ([f for f in found if f.columns == [name]] for name in ("day", "heat"))
    assert fair.size == pytest.approx(-1000, rel=0.15)
    ends = np.quantile(heat, [0.02, 0.98])
    assert heated.size == pytest.approx(8 * np.max((ends - 20) ** 2), rel=0.2)
    assert re.search(r"falls from .* near (19|20|21)[.\d]*, then rises", heated.text)


def test_a_walk_that_rose_is_said_to_have_risen_and_not_to_have_a_trend():
    y = 9000 - 1500 * noise(48, seed=20).cumsum()
    model = fit("MAT12", MONTHS[:48], y)
    [drift] = stated(model)
    assert (drift.kind, drift.size) == ("drift", pytest.approx(y[-1] - y[0], rel=0.1))
    assert figures("^sales rises from # .*to #\\. The f", model) == pytest.approx(
        y[[0, -1]], rel=0.15
    )
    assert "chance" not in model.describe().splitlines()[0]
    assert "carries the rise on" not in drift.text


def test_a_rise_is_stated_even_if_a_trend_and_a_walk_are_as_likely():
    models = [fit("C", MONTHS[:40], 0.08 * STEPS[:40] + noise(40, seed)) for seed in range(12)]
    sizes = [[each.size for each in stated(model, "trend", "drift")] for model in models]
    assert sizes == [[pytest.approx(3.1, rel=0.5)]] * 12
    assert any(stated(model, "drift") for model in models)


def test_a_subject_is_told_with_the_group_that_it_is_in():
    rat = np.repeat(np.arange(12), 6)
    weights = 250 + 250 * (rat >= 6) + 20 * np.array([3, 1, 2, 2, 1, 0, -5, 1, 2, 5, 0, 1])[rat]
    X = pd.DataFrame({"rat": [f"r{i}" for i in rat], "diet": np.where(rat >= 6, "rich", "lean")})
    model = fit("CAT(rat) + CAT(diet)", X, weights + noise(72))
    ends = figures(r"highest \(#\) where rat is r9, and lowest \(#\) where it is r5", model)
    assert ends == pytest.approx([600, 250], abs=3)


def test_a_column_that_only_tells_groups_apart_needs_the_evidence_of_groups():
    ward, false = np.repeat(np.arange(10), 20), 0
    for seed in range(6):
        X = pd.DataFrame({"dose": noise(200, seed), "floor": noise(10, 50 + seed)[ward]})
        y = X["dose"] + 2 * noise(10, 100 + seed)[ward] + 0.3 * noise(200, 200 + seed)
        model = GPRegressor("LIN", warping=None).fit(X, y, groups=pd.Series(ward, name="ward"))
        false += any("floor" in each.columns for each in stated(model))
    assert false <= 1
    spread = figures("by about ±# from one ward to the next", model)
    assert spread == pytest.approx([2 * noise(10, 105).std(ddof=1)], rel=0.3)
    assert "predicted from the other groups" in model.describe()


def test_a_rise_that_comes_late_is_dated():
    y = 280 + 90 * np.exp((STEPS - 119) / 8) + 0.3 * noise()
    model = fit("MAT32", pd.DataFrame({"year": 1900 + STEPS}), y)
    first, last, year = figures("rises from # to #, most of it after #", model)
    assert (first, last) == pytest.approx((280, 370), abs=6)
    assert year == pytest.approx(2008, abs=3)


def test_the_headline_gives_the_error_of_a_forecast_and_not_the_noise():
    model = fit("MAT12", np.arange(300.0)[:, None], 3.7 * noise(300).cumsum())
    near, far, lead = figures("off by less than # one step ahead, and by less than # at #", model)
    assert near == pytest.approx(3.7, rel=0.2)
    assert far == pytest.approx(3.7 * np.sqrt(lead), rel=0.4)
    assert model.findings_[-1].size == pytest.approx(3.7 / np.sqrt(2), rel=0.15)


def test_the_headline_follows_errors_that_have_just_grown():
    y = noise(200) * np.where(np.arange(200) < 194, 1, 30)
    [reach] = figures("off by less than #", fit("C", np.arange(200.0)[:, None], y))
    assert reach > 10


def test_the_headline_of_a_table_holds_on_new_rows():
    X = np.random.default_rng(0).uniform(size=(1200, 3))
    y = np.sin(5 * X[:, 0]) + X[:, 1] + 0.3 * noise(1200)
    model = fit("SE", X[:200], y[:200])
    [reach] = figures("from the others to within #", model)
    assert np.mean(np.abs(model.predict(X[200:]) - y[200:]) < reach) == pytest.approx(
        2 / 3, abs=0.06
    )


def test_no_structure_is_not_said_of_rows_that_the_model_predicts(monkeypatch):
    monkeypatch.setattr("gpsmith._explain.account.statements", lambda _: [])
    x = np.random.default_rng(0).uniform(size=(80, 2))
    assert fit("SE", x, 5 * x[:, 0] + noise(80)).describe().startswith("No one pattern stands out")


def test_a_curve_is_told_with_its_ends_and_where_it_moves():
    dose = np.repeat([0, 1, 3, 10, 30, 100, 300, 1000.0], 5)
    model = fit(
        "MAT12", pd.DataFrame({"dose": dose}), 0.03 + 0.27 / (1 + dose / 10) + noise(40) / 200
    )
    assert figures("^sales falls from # to # as dose", model) == pytest.approx(
        [0.3, 0.033], rel=0.1
    )
    assert "most of it by" in model.describe()


def test_the_highest_level_is_named_even_if_it_is_rare():
    site = np.repeat([f"s{i}" for i in range(20)], [9] * 19 + [4])
    y = np.array([int(each[1:]) for each in site]) + 0.3 * noise(len(site))
    model = fit("CAT", pd.DataFrame({"site": site}), y)
    assert figures(r"highest \(#\) where site is s19", model) == pytest.approx([19], abs=0.4)


def test_an_average_under_a_logarithm_is_the_mean():
    X = pd.DataFrame({"a": np.arange(300) % 2, "b": noise(300, 1)})
    y = np.exp(X["a"] + X["b"] + 0.5 * noise(300))
    sizes = {each.columns[0]: each.size for each in stated(fit("LIN", X, y, warping="log"))}
    assert sizes["a"] == pytest.approx((np.e - 1) * np.exp(1.25 / 2), rel=0.25)


def test_blanks_that_tell_are_named_by_their_column():
    X = pd.DataFrame({"income": noise(150, 1)}).mask(np.arange(150)[:, None] % 4 == 0)
    X["age"] = noise(150, 2)
    y = X["income"].fillna(3) + X["age"] + 0.3 * noise(150)
    model = fit('LIN(income, age) + CAT("the entry for income")', X, y)
    assert figures("about # higher where income is blank", model) == pytest.approx([3], rel=0.15)
    assert not stated(model, "interaction")


def test_a_delay_and_an_episode_are_each_one_finding():
    days = pd.date_range("2020-01-01", periods=200)
    mailing = pd.Series(1.0 * (np.random.default_rng(1).random(200) < 0.15))
    y = 500 + 20 * mailing + 100 * mailing.shift(fill_value=0) + 3 * noise(200)
    model = Forecaster(periods=[]).fit(pd.DataFrame({"day": days, "mailing": mailing, "y": y}))
    [effect] = stated(model)
    assert (effect.columns, effect.size) == (["mailing"], pytest.approx(120, rel=0.05))
    assert figures(r"\+# at once and \+# after 1 step", model) == pytest.approx([20, 100], rel=0.1)
    y = 500 + 3 * noise(200) - 300 * np.isin(np.arange(200), range(80, 110))
    [episode] = stated(Forecaster(periods=[]).fit(pd.DataFrame({"day": days, "y": y})))
    assert (episode.kind, episode.size) == ("event", pytest.approx(-300, rel=0.15))
    assert abs(episode.at - days[80]) <= pd.Timedelta(days=2)


def test_what_hardly_matters_is_only_named_and_folds_away_in_a_report(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(300, 2)), columns=["main", "slight"])
    model = GPRegressor("LIN", warping=None).fit(X, 100 * X["main"] + 2 * X["slight"] + noise(300))
    slight = model.findings_[1]
    assert "Slight or uncertain: an effect of slight." in model.describe()
    assert slight.confidence > 0.95
    assert slight.text not in model.describe()
    folded = model._repr_html_().partition("<details>")[2].partition("</details>")[0]
    assert slight.text.partition(": ")[2] in folded


@pytest.mark.parametrize("seed", range(5))
def test_legs_alternate_and_smoothing_keeps_a_line(seed):
    y, t = noise(200, seed).cumsum(), np.sort(np.r_[0, np.random.default_rng(seed).random(198), 1])
    for most in 1, 3, None:
        points = turns(y, most)
        legs = np.diff(y[points])
        assert (points[0], points[-1]) == (0, 199)
        assert len(legs) <= (most or 200)
        assert (legs[1:] * legs[:-1] < 0).all()
    np.testing.assert_allclose(smoothed(t, 3 * t - 1), 3 * t - 1, atol=1e-6)


def test_a_cycle_of_sharp_overtones_at_uneven_times_is_told_by_its_period():
    x = np.sort(np.random.default_rng(0).uniform(-3, 3, 135))
    phase = 2 * np.pi * x / 0.7
    y = 0.3 * np.sin(phase) + np.sin(2 * phase) + np.cos(3 * phase) + 0.1 * noise(135)
    [cycle] = stated(fit("PER(period=0.7) + MAT32", pd.DataFrame({"time": x}), y), "cycle")
    assert cycle.period == pytest.approx(0.7, rel=0.01)


def test_a_large_term_is_not_credited_with_a_faint_finding_by_chance():
    faint, large = 0.01 * noise(400), 50 * noise(400, seed=1)
    A = np.column_stack([np.ones(400), faint])
    assert abs(np.linalg.lstsq(A, large)[0][1]) > 1
    slopes = _clear_slopes(A, np.column_stack([large, faint + 0.001 * noise(400, seed=2)]))
    assert slopes[1] == pytest.approx([0, 1], abs=0.02)


def test_a_shift_is_as_large_as_a_plot_shows_it_beside_a_take_off():
    t = np.arange(100)
    y = 280 - (t >= 80) * (8 + 4 * np.exp(-abs(t - 80) / 1.5)) + 90 * np.exp((t - 99) / 3)
    y += lfilter([0.3], [1, -0.9], noise(100))
    [shift] = stated(fit("MAT12", MONTHS[:100], y), "shift")
    assert shift.size == pytest.approx(y[80:83].mean() - y[77:80].mean(), rel=0.12)


def test_shifts_that_lie_close_together_each_have_their_own_size():
    y = 100 + 20 * (STEPS >= 50) + 20 * (STEPS >= 52) + 0.5 * noise()
    sizes = [shift.size for shift in stated(fit("MAT12", MONTHS, y), "shift")]
    assert sizes == pytest.approx([20, 20], rel=0.1)


def test_the_headline_does_not_follow_the_last_rows_covariate():
    price = np.append(np.random.default_rng(0).uniform(1, 2, 119), 4)
    rows = MONTHS.assign(price=price, y=np.exp(3 + price + 0.05 * noise()))
    [reach] = figures("off by less than #", Forecaster(random_state=0).fit(rows))
    assert reach < 12


def test_a_rise_that_starts_late_is_not_told_from_below_zero():
    y = np.interp(STEPS, [0, 26, 56, 82, 119], [6, 7, 105, 148, 225])
    y += lfilter([4], [1, -0.9], noise()) * (STEPS > 26)
    assert "from 6 to 23" in stated(fit("MAT12", MONTHS, y), "trend")[0].text
