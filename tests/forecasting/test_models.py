"""What the Forecaster's models know: the calendar, covariates, and how far a trend goes."""

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise, priced, series
from holidays import country_holidays
from numpy.testing import assert_allclose

from gpsmith import Forecaster, load
from gpsmith._model.validation import RollingOrigins


def forecast(data, horizon, **settings):
    return Forecaster(**settings).fit(data).forecast(horizon).set_index("time")


@pytest.mark.parametrize(("floor", "rate", "most"), [(0, 0.11, 10), (10, 0.08, 30)])
def test_a_decay_levels_off(floor, rate, most):
    y = floor + 80 * np.exp(-rate * np.arange(48)) + noise(48, 0.15 + floor / 25)
    table = forecast(series(y, "MS"), 36)
    assert table["mean"].iloc[-1] == pytest.approx(floor, abs=3)
    assert table["upper"].max() < most


def test_the_first_and_the_last_day_of_each_month():
    days = pd.date_range("2022-01-01", periods=600)
    truth = pd.Series(100 + 80.0 * days.is_month_start + 40 * days.is_month_end, days)
    model = Forecaster().fit(truth[:540] + noise(540, 4))
    assert_allclose(model.forecast(60)["mean"], truth[540:], atol=6)
    assert "Day 1 of the month: y is about 80 higher" in model.describe()
    assert "outliers" not in model.describe()


@pytest.mark.parametrize("end", ["2024-03-30 23:00", "2024-11-02 23:00"])
def test_an_office_opens_by_the_local_clock(end):
    hours = pd.date_range(end=end, periods=500, freq="h", tz="Europe/Berlin")
    model = Forecaster().fit(pd.Series(20 + 60 * hours.hour.isin(range(8, 17)) + noise(500), hours))
    table = model.forecast(48)
    assert_allclose(table["mean"], 20 + 60 * table["time"].dt.hour.isin(range(8, 17)), atol=3)
    assert model._fitted[None].model.lead.inference.name == "lattice"


def test_weekdays_and_months_lie_on_a_lattice():
    days = pd.bdate_range("2022-01-03", periods=210)
    months = pd.date_range("2000-01-31", periods=210, freq="ME")
    for times, truth in (days, 5.0 * days.day_of_week), (months, months.month % 5):
        model = Forecaster().fit(pd.Series(truth[:200] + noise(200, 0.1), times[:200]))
        assert model._fitted[None].model.lead.inference.name == "lattice"
        assert_allclose(model.forecast(10)["mean"], truth[200:], atol=0.3)


@pytest.mark.parametrize("is_listed", [False, True])
def test_holidays_that_move_are_forecast_and_named(is_listed):
    named = country_holidays("DE", years=range(2021, 2024), language="en_US")
    listed = pd.DataFrame({"date": list(named), "name": list(named.values())})
    days = pd.date_range("2021-01-01", "2023-04-12")
    truth = pd.Series(100 - 50.0 * days.isin(pd.to_datetime(listed["date"])), days)
    model = Forecaster(holidays=listed if is_listed else "DE", max_evaluations=3)
    model.fit(truth[:-10] + noise(len(days) - 10, 2))
    assert truth[-10:].min() == 50
    assert_allclose(model.forecast(10)["mean"], truth[-10:], atol=5)
    assert any(f.text.startswith("Good Friday: y is about 50 lower") for f in model.findings_)
    assert "Good Friday" in model.describe()


@pytest.mark.parametrize("periods", ["auto", [9.3]])
def test_a_period_that_the_calendar_lacks_is_found_or_given(periods):
    truth = 5 * np.sin(2 * np.pi * np.arange(130) / 9.3)
    table = forecast(pd.Series(truth[:110] + noise(110, 0.3)), 20, periods=periods)
    assert table.index.tolist() == list(range(110, 130))
    assert_allclose(table["mean"], truth[110:], atol=0.8)


def test_covariates_move_the_forecast_and_are_named():
    table = priced()
    model = Forecaster().fit(table[:100])
    result = model.forecast(10, table[100:].drop(columns="sales"))
    assert_allclose(result["mean"], table["sales"][100:], atol=2.5)
    assert "falls with price" in model.describe()
    assert "about 30 higher where offer is promotion" in model.describe()
    trailing = Forecaster().fit(table.assign(sales=table["sales"].where(table.index < 100)))
    pd.testing.assert_frame_equal(trailing.forecast(10), result)


def test_a_missing_future_value_is_named_with_its_time():
    table = priced()
    model = Forecaster(covariates=["price"], max_evaluations=1).fit(table[:100])
    with pytest.raises(ValueError, match="'price' has no value for 2023-04-13"):
        model.forecast(10, table[100:].drop(102))
    with pytest.raises(ValueError, match="'price' has no value for 2023-04-11"):
        model.forecast(10)


def test_a_column_that_was_not_named_and_has_no_future_needs_none():
    table = priced()
    with pytest.warns(UserWarning, match="only the past of 'price', for lack"):
        result = Forecaster().fit(table[:100]).forecast(10, table[["day", "offer"]])
    assert (
        table["sales"][100:].reset_index(drop=True).between(result["lower"], result["upper"]).sum()
        > 7
    )
    assert (result["upper"] - result["lower"]).min() > 28  # with the price, it is 2


def test_a_collapse_is_followed_and_does_not_widen_the_intervals_for_ever():
    t = np.arange(414)
    truth = np.where(t < 330, 100, 20) * (1 + 0.2 * (t % 7 == 3))
    table = forecast(series(truth[:400] * (1 + noise(400, 0.02))), 14)
    assert_allclose(table["mean"], truth[400:], rtol=0.08)
    assert (table["upper"] - table["lower"]).max() < 10


def test_known_errors_discount_their_rows():
    errors = np.where(np.arange(40) < 34, 0.1, 50)
    frame = pd.DataFrame({"t": range(40), "error": errors, "level": 5 + errors * noise(40)})
    assert_allclose(forecast(frame, 2, noise="error")["mean"], 5, atol=0.3)


def test_intervals_hold_their_share_of_random_walks():
    walks = np.random.default_rng(0).normal(size=(30, 66)).cumsum(axis=1)
    inside = []
    for walk in walks:
        table = Forecaster(periods=[]).fit(pd.Series(walk[:60])).forecast(6, level=0.8)
        inside.append((table["lower"] < walk[60:]) & (walk[60:] < table["upper"]))
    assert 0.68 < np.mean(inside) < 0.92


def test_the_rolling_errors_are_those_of_forecasts_from_each_origin():
    model = Forecaster(max_evaluations=1).fit(series(noise(18).cumsum(), "YS"))
    member = model._fitted[None].model.lead
    validation, X = RollingOrigins(18), member.dataset.observed.X
    held = model._fitted[None].model.lead_member.held_out(validation)
    pairs = [(row, lead) for row in validation.rows for lead in validation.leads]
    for i, (row, lead) in enumerate(pairs):
        latent = member.problem.forecast(
            member.cov, member.theta, np.arange(row + 1 - lead), X[[row]]
        )
        predictive = member.likelihood.predictive(latent)
        assert held.errors[0, i] == pytest.approx(predictive.mean()[0] - member.dataset.y[row])
        assert held.sd[0, i] ** 2 == pytest.approx(predictive.variance()[0])


def test_a_last_value_far_off_is_doubted(tmp_path):
    y = np.append(100 + noise(12, 3), 300)
    model = Forecaster().fit(series(y, "MS"))
    table = model.forecast(1, quantiles=[0.5])
    assert table["q0.5"][0] == pytest.approx(100, abs=10)
    assert table["upper"][0] > 200
    assert np.quantile(model.sample(1, random_state=0), 0.975) > 200
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(load(tmp_path / "model.json").forecast(1, quantiles=[0.5]), table)
    model.update(series(np.append(y, 100 + noise(3, 3)), "MS"))
    assert model.forecast(1)["upper"][0] < 150
    model = load(tmp_path / "model.json").update(series(np.append(y, 300 + noise(3, 3)), "MS"))
    assert model.forecast(1, quantiles=[0.5])["q0.5"][0] > 200


def test_sparse_counts_have_whole_quantiles_and_means_that_add_up():
    rng = np.random.default_rng(0)
    y = rng.poisson(8, 120) * (rng.uniform(size=120) < 0.3)
    model = Forecaster().fit(series(y))
    table = model.forecast(28, cumulative=True, quantiles=[0.5])
    assert model.likelihood_ == "count"
    assert table["mean"].iloc[-1] == pytest.approx(28 * y.mean(), rel=0.3)
    assert (table["q0.5"] % 1 == 0).all()


def test_bounds_hold():
    y = np.minimum(100 / (1 + np.exp(2 - np.arange(40) / 8)) + noise(40), 100)
    assert forecast(series(y, "MS"), 24, bounds=(0, 100))["upper"].max() <= 100
    with pytest.raises(ValueError, match="above the bound 50"):
        forecast(series(y, "MS"), 24, bounds=(0, 50))


def test_an_amount_in_no_order_is_not_taken_for_the_time():
    rng = np.random.default_rng(0)
    homes = pd.DataFrame({"region": list("ab") * 15, "area": rng.integers(40, 200, 30)})
    homes["price"] = 3 * homes["area"] + noise(30)
    with pytest.raises(ValueError, match="Name the time"):
        Forecaster().fit(homes)
    ordered = homes.drop_duplicates("area").sort_values(["region", "area"])
    shuffled = homes.assign(area=np.arange(30) // 2).sample(frac=1, random_state=0)
    for table in ordered, shuffled:
        assert Forecaster(max_evaluations=1).fit(table).notes_
