"""Means and intervals under default settings, on rows whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gpsmith
from gpsmith import Forecaster, GPRegressor, KernelSearchRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def search(X, y, noise=None, **settings):
    return KernelSearchRegressor(max_evaluations=8, random_state=0, **settings).fit(X, y, noise)


def held(model, X, y, **options):
    lower, upper = model.predict_interval(X, **options)
    return np.mean((lower <= y) & (y <= upper))


def reopened(model):
    model.save("model.json")
    return gpsmith.load("model.json")


def test_orders_at_list_price_all_count_in_the_total(rng):
    product = rng.integers(12, size=300)
    paid = (10.0 + 4 * product) * np.where(rng.random(300) < 0.85, 1, rng.uniform(0.2, 0.8, 300))
    X = pd.DataFrame({"product": [f"p{i}" for i in product]})
    assert reopened(search(X, paid)).predict(X).sum() == pytest.approx(paid.sum(), rel=0.03)


def test_rows_pasted_twice_are_no_proof_that_there_is_no_noise(rng):
    X = rng.uniform(size=(460, 2))
    y = X[:, 0] + rng.normal(0, 0.3, 460)
    assert held(search(np.tile(X[:60], (2, 1)), np.tile(y[:60], 2)), X[60:], y[60:]) > 0.88


def test_spikes_come_back_in_means_totals_and_paths_but_not_in_the_median(rng):
    y = rng.normal(100, 8, 300) + (rng.random(300) < 0.06) * rng.uniform(600, 1200, 300)
    model = reopened(Forecaster().fit(pd.Series(y, pd.date_range("2024-01-01", periods=300))))
    assert model.forecast(60, cumulative=True)["mean"].iloc[-1] == pytest.approx(
        60 * y.mean(), rel=0.1
    )
    assert model.forecast(1, quantiles=[0.5])["q0.5"][0] == pytest.approx(100, abs=4)
    paths = np.asarray(model.sample(30, random_state=0), dtype=float)
    assert np.mean(paths > 300) == pytest.approx(np.mean(y > 300), abs=0.02)
    assert "lie far above the rest" in model.describe()
    table = search(X := rng.normal(size=(300, 2)), y)
    assert table.predict(X).mean() == pytest.approx(y.mean(), rel=0.05)
    single = table.select()
    assert_allclose(single.to_sklearn().predict(X), single.predict(X), rtol=1e-4)


def test_a_precise_machine_gets_a_narrow_interval(rng):
    X = pd.DataFrame({"machine": rng.choice(["new", "old"], 200), "x": rng.uniform(0, 10, 200)})
    y = X.x + rng.normal(size=200) * np.where(X.machine == "new", 0.3, 3.0)
    model = reopened(search(X, y))
    lower, upper = model.predict_interval(pd.DataFrame({"machine": ["new", "old"], "x": 5.0}))
    assert_allclose(upper - lower, 2 * 1.96 * np.array([0.3, 3.0]), rtol=0.25)
    assert model.summary_.outliers == []
    assert "where machine is new" in model.findings_[-1].text


def test_plain_noise_stays_plain(rng):
    """A left-out mean mirrors its own row, which must not pass for news of that row's noise."""
    model = search(X := rng.normal(size=(150, 2)), rng.normal(size=150))
    lower, upper = model.predict_interval(X)
    assert_allclose(upper - lower, 2 * 1.96, rtol=0.2)


def test_known_errors_are_part_of_a_new_rows_interval(rng):
    X = rng.uniform(0, 6, (1100, 1))
    y = np.sin(X[:, 0]) + rng.normal(0, 0.3, 1100)
    for model in search(X[:100], y[:100], 0.09), GPRegressor().fit(X[:100], y[:100], 0.09):
        assert held(model, X[100:], y[100:]) == pytest.approx(0.95, abs=0.035)
        lower, upper = model.predict_interval([[3.0]], noise=1.0)
        assert upper - lower == pytest.approx(2 * 1.96, rel=0.1)
        assert held(model, X[100:], np.sin(X[100:, 0]), of="mean") > 0.8
        assert held(model, X[100:], y[100:], of="mean") < 0.6


def test_a_blank_that_tells_something_is_read(rng):
    X = pd.DataFrame(rng.normal(size=(160, 2)), columns=["a", "income"])
    is_blank = rng.random(160) < 0.25
    y = X.a + 0.3 * X.income + 3 * is_blank + rng.normal(0, 0.3, 160)
    model = reopened(search(X.assign(income=X.income.mask(is_blank)), y))
    new = pd.DataFrame({"a": 0.0, "income": [0.0, np.nan]})
    assert_allclose(model.predict(new), [0, 3], atol=0.3)
    assert "higher where income is blank" in model.describe()
    assert list(model.feature_names_in_) == list(model.summary_.inputs) == ["a", "income"]
    assert_allclose(model.select().to_sklearn().predict(X), model.select().predict(X), atol=1e-5)
    assert_allclose(model.update(new, [0, 3]).predict(new), [0, 3], atol=0.3)
    given = GPRegressor('LIN + CAT("the entry for income")')
    given.fit(X.assign(income=X.income.mask(is_blank)), y)
    assert_allclose(given.predict(new), [0, 3], atol=0.3)


def test_a_blank_only_in_new_rows_widens_their_intervals_enough(rng):
    X = rng.normal(size=(1200, 2))
    y = X.sum(axis=1) + rng.normal(0, 0.1, 1200)
    assert held(search(X[:200], y[:200]), X[200:] * [1, np.nan], y[200:]) > 0.91


def test_a_covariate_that_has_hardly_moved_cannot_run_away_with_the_mean(rng):
    rows = pd.DataFrame({"t": np.arange(63.0), "y": 500 * np.exp(rng.normal(0, 0.3, 63))})
    rows["idle"] = np.append(1 + rng.normal(0, 1e-4, 60), [2.0, 5.0, 50.0])
    rows.loc[60:, "y"] = np.nan
    table = Forecaster(time="t", target="y").fit(rows).forecast(3)
    assert table["mean"].between(350, 800).all()
    assert (table["mean"] < table["upper"]).all()


def test_a_sure_line_is_still_extended(rng):
    X = rng.uniform(size=(60, 2))
    model = search(X, 2 * X[:, 0] + rng.normal(0, 0.05, 60), base_kernels=["LIN"])
    assert model.predict([[2.0, 0.5]])[0] == pytest.approx(4, abs=0.4)


def test_a_power_law_is_a_curve_on_logarithms(rng):
    body = pd.Series(np.exp(rng.normal(1, 3, 60)), name="body")
    model = search(body, 8 * body**0.75 * np.exp(rng.normal(0, 0.3, 60)))
    new = pd.Series([0.1, 10, 500], name="body")
    assert_allclose(model.predict(new), 8 * new**0.75, rtol=0.3)
    assert [each.kind for each in model.findings_] == ["effect", "noise"]
    model.report("report.html")
    assert "forecast" not in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "x", "time", "is_series"),
    [
        ("dose", [0, 1, 3, 10, 30, 100.0], None, False),
        ("dose", [0, 0, 1, 1, 2, 2.0], None, False),
        ("dose", [0, 1, 3, 10, 30, 100.0], "dose", True),
        ("x", range(6), None, True),
        ("x", range(6), False, False),
        ("time (s)", [0, 1, 3, 10, 30, 100.0], None, True),
    ],
)
def test_a_lone_input_is_time_only_if_it_looks_so_or_is_named(name, x, time, is_series):
    model = GPRegressor(time=time, max_iter=0).fit(pd.Series(x, name=name), np.arange(6.0))
    assert reopened(model)._model.dataset.schema.is_series == is_series


def test_an_unknown_time_is_refused():
    with pytest.raises(ValueError, match=r"time is 'dya'.*'day'"):
        GPRegressor(time="dya").fit(pd.Series(range(6), name="day"), np.arange(6.0))


@pytest.mark.parametrize("kind", [int, str])
def test_numbers_that_name_subjects_are_labels(kind, rng):
    subject, x = np.repeat(np.arange(30), 4), rng.uniform(size=120)
    X = pd.DataFrame({"subject": (300 + subject).astype(kind), "x": x, "size": np.ceil(9 * x)})
    y = rng.normal(size=30)[subject] + X["size"] / 3 + rng.normal(0, 0.2, 120)
    model = reopened(search(X, y))
    assert model.summary_.inputs == {"subject": "category", "x": "number", "size": "number"}
    assert np.std(model.predict(X) - y) < 0.25


@pytest.mark.parametrize("spelling", ["cells", "name"])
def test_a_percentage_stays_within_0_to_100_until_a_value_leaves(spelling, rng):
    X, later = pd.DataFrame({"t": np.arange(30.0)}), pd.DataFrame({"t": [60.0]})
    share = pd.Series(30 + 2 * X.t + rng.normal(size=30), name="share")
    y = share.map("{:.1f}%".format) if spelling == "cells" else share.rename("share (%)")
    assert search(X, y, bounds=(None, None)).predict_interval(later)[1] > 100
    model = reopened(search(X, y))
    assert model.predict_interval(later)[1] <= 100
    assert "stay within 0 to 100" in model.describe()
    model.update(pd.DataFrame({"t": [38.0]}), [106.0])
    assert model.predict(later) > 100
    assert "stay within 0 to 100" not in model.describe()


@pytest.mark.parametrize("n_series", [1, 2])
def test_a_forecast_of_percentages_stays_within_0_to_100_until_one_leaves(n_series, rng):
    shares = [f"{40 + 2.2 * t + rng.normal():.1f}%" for _ in range(n_series) for t in range(24)]
    frame = pd.DataFrame({"year": np.tile(np.arange(2000, 2024), n_series), "online": shares})
    keys = {"unique_id": np.repeat(["a", "b"], 24)} if n_series > 1 else {}
    frame = pd.concat([pd.DataFrame(keys), frame], axis=1)
    assert Forecaster(bounds=(None, None)).fit(frame).forecast(20)["mean"].max() > 100
    model = reopened(Forecaster().fit(frame))
    assert model.forecast(20)["upper"].max() <= 100
    model.update(frame.tail(1).assign(year=2024, online="103%"))
    assert model.forecast(20)["upper"].max() > 100


def test_counts_with_blanks_are_read(rng):
    X = rng.normal(size=(80, 2))
    y = rng.poisson(np.exp(X[:, 0]))
    X[:20, 1] = np.nan
    assert search(X, y).predict(X).sum() == pytest.approx(y.sum(), rel=0.15)


def test_spikes_do_not_hide_that_one_machine_is_sloppier(rng):
    X = pd.DataFrame({"x": rng.normal(size=150), "machine": rng.choice(["precise", "sloppy"], 150)})
    noise = rng.normal(0, np.where(X.machine == "precise", 0.1, 1)) + 9 * (rng.random(150) < 0.06)
    new = pd.DataFrame({"x": 0.0, "machine": ["precise", "sloppy"]})
    lower, upper = search(X, X.x + noise).predict_interval(new, level=0.5)
    assert_allclose(upper - lower, [0.145, 1.45], rtol=0.45)


def test_a_series_that_takes_off_is_not_taken_for_outliers(rng):
    level = np.append(265 + rng.normal(0, 1, 94) + 12 * (rng.random(94) < 0.04), [0] * 5)
    level[94:] = 272, 277, 284, 295, 309
    forecast = (
        Forecaster().fit(pd.DataFrame({"year": 1900 + np.arange(99), "y": level})).forecast(1)
    )
    assert forecast["mean"][0] > 303
