"""`findings_` against what the data were made of, whatever the kernel."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explain.samples import MONTHS, SEASON, STEPS, field, fit, noise, shop, stated, table
from scipy.ndimage import gaussian_filter1d
from sklearn.datasets import load_iris

import gpsmith
from gpsmith import Forecaster, GPClassifier, GPRegressor

DAYS = pd.DataFrame({"day": pd.date_range("2018-01-01", periods=1100)})


def periods(model):
    return sorted(each.period for each in stated(model, "cycle"))


def wave(t, period):
    return np.sin(2 * np.pi * np.asarray(t) / period)


@pytest.mark.parametrize("kernel", ["LIN + PER + AFTER", "MAT12", "PER * SE + RQ", "C"])
def test_findings_are_data_and_do_not_follow_the_kernel(kernel):
    model = fit(kernel, MONTHS, 50 + 0.5 * STEPS + 6 * SEASON - 20 * (STEPS >= 70) + noise())
    trend, shift, cycle, rest = model.findings_
    assert isinstance(trend, gpsmith.Finding)
    assert [each.kind for each in model.findings_] == ["trend", "shift", "cycle", "noise"]
    assert [each.size for each in model.findings_] == pytest.approx([59.5, -20, 12, 1], rel=0.1)
    assert (trend.columns, trend.period, trend.at, rest.columns) == (["month"], None, None, [])
    assert cycle.period == pytest.approx(365.25, abs=0.01)
    assert shift.at == MONTHS["month"][70]
    assert min(each.confidence for each in model.findings_) > 0.95
    assert all(each.text in model.describe() for each in model.findings_)
    assert ("The model lacks: a rise, a shift" in model.describe()) == (kernel == "C")
    assert ("carries the rise on" in trend.text) == ("LIN" in kernel) or "RQ" in kernel


def test_a_day_whose_shape_differs_at_weekends_is_two_cycles():
    hours = pd.date_range("2024-01-01", periods=24 * 28, freq="h")
    rush = sum(np.exp(-((hours.hour - peak) ** 2) / 2) for peak in (8, 17))
    stroll = 0.4 * np.exp(-((hours.hour - 14) ** 2) / 18)
    y = 10 + 100 * np.where(hours.day_of_week < 5, rush, stroll) + 3 * noise(len(hours))
    model = fit("MAT12", pd.DataFrame({"time": hours}), y, max_iter=2)
    assert periods(model) == [1, 7]
    assert "the day's shape differs on Saturday and Sunday" in model.describe()


def test_a_week_and_a_year_each_have_their_own_size_even_as_a_product():
    t = np.arange(len(DAYS))
    y = (10 + 3 * wave(t, 365.25)) * (1 + 0.1 * wave(t, 7)) + 0.5 * noise(len(t))
    model = fit("C", DAYS, y)
    assert periods(model) == pytest.approx([7, 365.25], abs=0.01)
    assert [each.size for each in stated(model)] == pytest.approx([6, 1.95], rel=0.1)


def test_harmonics_fold_into_their_fundamental_and_other_periods_do_not():
    t = np.arange(300.0)
    spiky = fit("C", t[:, None], 5 * np.exp(8 * (wave(t, 23.3) - 1)) + 0.3 * noise(300))
    assert periods(spiky) == pytest.approx([23.3], rel=0.01)
    two = fit("C", t[:, None], wave(t, 10) + wave(t, 25) + 0.3 * noise(300))
    assert periods(two) == pytest.approx([10, 25], rel=0.01)


def test_a_period_near_a_week_is_not_called_a_week():
    model = fit("C", DAYS[:120], 3 * wave(STEPS, 7.4) + 0.3 * noise())
    assert periods(model) == pytest.approx([7.4], rel=0.01)


def test_a_collapse_and_a_later_step_are_dated():
    t = np.arange(len(DAYS))
    level = 100 - 80 * np.clip((t - 800) / 10, 0, 1) + 30 * (t >= 980)
    y = level * (1 + 0.1 * wave(t, 7)) + 2 * noise(len(t))
    model = Forecaster(max_evaluations=2).fit(DAYS.assign(walkers=y))
    fall, rise = stated(model, "shift")
    assert abs(fall.at - DAYS["day"][805]) <= pd.Timedelta(days=3)
    assert rise.at == DAYS["day"][980]
    assert [fall.size, rise.size] == pytest.approx([-80, 30], rel=0.1)


def test_two_periods_and_an_offset_that_dwarfs_them_at_uneven_times():
    rng = np.random.default_rng(0)
    t, tel = np.sort(rng.uniform(0, 6000, 200)), rng.choice(["a", "b"], 200)
    errors = rng.uniform(0.5, 2, 200)
    y = 7 * wave(t, 1200) + 2 * wave(t, 75.8) + 500 * (tel == "b") + errors * noise(200)
    X = pd.DataFrame({"time": t, "tel": tel})
    model = fit("CAT(tel) + SE(time)", X, y, noise=errors**2)
    assert periods(model) == pytest.approx([75.8, 1200], rel=0.02)
    [offset] = stated(model, "effect")
    assert (offset.columns, offset.size) == (["tel"], pytest.approx(500, rel=0.01))


def test_a_field_over_two_coordinates_is_one_finding():
    [finding] = stated(field())
    assert (finding.kind, finding.columns) == ("interaction", ["lon", "lat"])
    assert finding.text.startswith("Map of lon and lat")


def test_a_long_series_gets_no_variation_that_is_not_there():
    t = np.arange(20_000.0)
    model = fit("LIN", t[:, None], t / 5000 + wave(t, 170) + noise(len(t)), n_inducing=5)
    assert [each.kind for each in model.findings_] == ["trend", "cycle", "noise"]


def test_random_walks_seldom_get_a_trend_a_cycle_or_a_shift():
    models = [fit("C", STEPS[:, None], noise(seed=seed).cumsum()) for seed in range(20)]
    assert sum(bool(stated(each, "trend", "cycle", "shift", "event")) for each in models) <= 2
    assert sum(bool(stated(each, "variation", "drift")) for each in models) >= 19


def test_a_faint_pattern_is_hedged_and_stays_out_of_the_summary():
    model = fit("C", STEPS[:, None], 5 * wave(STEPS, 9) + 0.006 * STEPS + noise())
    [trend] = [each for each in model.findings_ if each.kind == "trend"]
    assert trend.confidence < 0.7
    assert "perhaps" in trend.text
    assert "rises" not in model.describe().splitlines()[0]


def test_a_spike_and_a_spell_are_events():
    y = 20 + noise() + 15 * (STEPS == 30) - 12 * np.isin(STEPS, range(80, 86))
    spell, spike = stated(fit("C", MONTHS, y))
    assert [(each.kind, each.at) for each in (spell, spike)] == [
        ("event", MONTHS["month"][row]) for row in (80, 30)
    ]
    assert [spell.size, spike.size] == pytest.approx([-12, 15], abs=2)


def test_effects_that_add_up_do_not_interact_because_the_model_takes_a_logarithm():
    X, _ = table()
    y = 10 + 4 * X["a"] + 4 * X["b"] + 0.1 * noise(200)
    model = fit("SE", X[["a", "b"]], y, warping="log")
    assert [each.kind for each in stated(model)] == ["effect", "effect"]


def test_holidays_and_covariates_are_in_the_users_units_and_share_the_variance():
    model = shop()
    [price] = stated(model, "effect")
    assert price.columns == ["price"]
    assert float(price.text.split()[-4]) == pytest.approx(8, abs=0.1)  # "… 8 for each unit."
    sizes = {each.text.partition(":")[0]: each.size for each in stated(model, "event")}
    assert sizes["Easter Monday"] == pytest.approx(-200, rel=0.05)
    lines = model.describe().splitlines()
    [weekly] = [line for line in lines if line.startswith("Weekly cycle")]
    assert float(weekly.rpartition("(")[2].partition("%")[0]) < 15  # it is all that time does


def test_holidays_that_do_the_same_share_a_line_but_not_a_finding():
    days = DAYS["day"][:300]
    fairs = pd.DataFrame({"date": days[20::50], "name": [f"Fair {c}" for c in "ABCDEF"]})
    frame = pd.DataFrame({"day": days, "y": 400 - 90 * days.isin(fairs["date"]) + noise(300)})
    model = Forecaster(holidays=fairs, max_evaluations=2).fit(frame)
    assert sum(each.columns == ["holiday name"] for each in stated(model, "event")) == 6
    summary, *lines = model.describe().splitlines()
    assert "and 4 more such days" in summary
    assert [line.count("Fair") for line in lines if "lower than usual" in line] == [6]


@pytest.mark.parametrize("size", [0.5, 1000])
def test_the_scatter_of_counts_is_their_standard_deviation(size):
    y = np.random.default_rng(0).negative_binomial(size, size / (size + 9), 300)
    model = GPRegressor("C", likelihood="count").fit(DAYS[:300], y)
    assert model.findings_[-1].size == pytest.approx(y.std(), rel=0.15)
    assert "%" not in model.describe().splitlines()[0]


def test_counts_and_classes_have_findings_in_their_own_terms():
    rng = np.random.default_rng(0)
    counts = GPRegressor("PER", likelihood="count").fit(MONTHS, rng.poisson(np.exp(2 + SEASON / 2)))
    [cycle] = stated(counts)
    assert cycle.size == pytest.approx(np.exp(2.5) - np.exp(1.5), rel=0.2)
    X = table()[0][["a", "idle"]]
    [effect] = stated(GPClassifier("SE").fit(X, 3 * X["a"] + noise(200) > 0))
    assert (effect.columns, effect.size) == (["a"], pytest.approx(0.99, rel=0.15))


def test_many_series_have_findings_by_name():
    frames = [
        MONTHS.assign(shop="seasonal", sales=30 + 5 * SEASON + noise()),
        MONTHS.assign(shop="growing", sales=30 + STEPS / 4 + noise(seed=1)),
    ]
    model = Forecaster(series="shop", max_evaluations=2).fit(pd.concat(frames))
    assert {name: found[0].kind for name, found in model.findings_.items()} == {
        "seasonal": "cycle",
        "growing": "trend",
    }
    assert model.findings_["growing"] == model["growing"].findings_
    assert "A rise: growing. (1 of 2 series)" in model.describe()


def test_days_that_cannot_be_told_apart_are_named_together_or_not_at_all():
    days = DAYS[:140]
    for lifted, words in (
        ([5], "on Saturday."),
        ([5, 6], "on Saturday and Sunday, and lowest on weekdays."),
    ):
        y = 5 * days["day"].dt.day_of_week.isin(lifted) + noise(140)
        [cycle] = stated(fit("PER", days, y, max_iter=1), "cycle")
        assert f"it is highest {words}" in cycle.text


def test_classes_that_hardly_overlap_are_told_by_the_way_their_columns_go():
    iris = load_iris(as_frame=True)
    X = iris.data.iloc[:, 2:].set_axis(["length", "width"], axis=1)
    summary = GPClassifier("SE").fit(X, iris.target_names[iris.target]).describe().splitlines()[0]
    assert re.search("(“virginica” rises|“setosa” falls) with (length and w|width and l)", summary)


def test_a_day_whose_shape_keeps_changing_is_one_cycle():
    hours = pd.date_range("2024-01-01", periods=24 * 40, freq="h")
    t = np.arange(len(hours))
    sizes = 1 + 4 * gaussian_filter1d(noise((2, len(t))), 12)
    y = 10 * sizes[0] * wave(t, 24) + 4 * sizes[1] * wave(t, 12) + 0.3 * noise(len(t), 1)
    assert periods(fit("C", pd.DataFrame({"time": hours}), y)) == [1]


def test_ordinary_rows_are_not_called_outliers():
    for seed in range(8):
        model = Forecaster(max_evaluations=4).fit(DAYS[:300].assign(y=noise(300, seed)))
        assert "outliers" not in model.describe()
    y = noise(300) + 8 * (np.arange(300) == 290)
    [spike] = stated(Forecaster().fit(DAYS[:300].assign(y=y)))
    assert (spike.kind, spike.at) == ("event", DAYS["day"][290])


def test_nothing_is_weighed_until_it_is_asked_for_and_a_file_gives_the_same(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr("gpsmith._explain.analysis.weigh")
        model = fit("LIN + PER", MONTHS, STEPS + 9 * SEASON + noise())
        model.decompose(MONTHS)
        model.save(tmp_path / "model.json")
        loaded = gpsmith.load(tmp_path / "model.json")
        loaded.predict(MONTHS)
        Forecaster(max_evaluations=2).fit(MONTHS.assign(y=SEASON + noise())).forecast(3)
    assert [dataclasses.astuple(each)[:3] for each in loaded.findings_] == [
        dataclasses.astuple(each)[:3] for each in model.findings_
    ]


def test_the_manuals_example_says_what_the_manual_does(capsys):
    page = (Path(__file__).parents[2] / "docs" / "reports.md").read_text("utf-8")
    script, names = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {}
    exec(script, names)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", script)
    summary = names["model"].describe().splitlines()[0]
    assert re.sub(r"than [\d.]+", "than #", summary) in re.sub(r"than [\d.]+", "than #", page)
