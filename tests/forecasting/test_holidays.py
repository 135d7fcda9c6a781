"""What is assumed of the package `holidays`, and holidays that fall where they belong."""

import json
import re

import holidays as package
import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise

import gpsmith
from gpsmith import Forecaster
from gpsmith._forecasting import features
from gpsmith._forecasting.holidays import Holidays


def day(text):
    return int(np.datetime64(text, "D").astype(int))


def test_every_country_has_steady_names_a_weekend_and_known_years():
    first, last = day("2026-01-01"), day("2026-12-31")
    for code, regions in package.list_supported_countries(include_aliases=False).items():
        holidays = Holidays.read(code)
        names = {name for names in holidays.between(first, last).values() for name in names}
        assert not [name for name in names if re.search(r"estimated|;|\d+/\d+", name)], code
        assert 5 <= holidays.is_weekday(np.arange(first, first + 7)).sum() <= 6, code
        assert holidays.unknown_years(first, last) == [], code
        assert holidays.unknown_years(day("2200-01-01"), day("2200-01-01")) == [2200], code
        assert all(Holidays.read(f"{code}-{region}".lower()) for region in regions)


def test_a_region_and_a_weekend_are_the_countrys_own():
    assert Holidays.read("DE-Augsburg").between(day("2024-08-08"), day("2024-08-08"))
    friday_to_sunday = day("2024-03-01") + np.arange(3)
    assert Holidays("SA").is_weekday(friday_to_sunday).tolist() == [False, False, True]
    march = np.array([float(day("2024-03-01"))])
    assert features.feature(features.WEEKDAYS, march + 61, 30.4, Holidays("SA")) == [22]
    assert features.feature(features.WEEKDAYS, march + 61, 30.4, None) == [23]


def test_holidays_that_meet_for_the_first_time_count_as_the_stronger():
    assert features.nearest_label("Eid; Labor Day", ["Eid; Coup", "Eid", "Labor Day"]) == "Eid"
    assert features.nearest_label("Eid", ["none", "Eid; Coup"]) == "Eid; Coup"


def test_an_estimated_feast_is_the_same_feast(tmp_path):
    days = pd.date_range("2025-01-01", "2027-03-20")
    named = package.country_holidays("EG", years=range(2025, 2028), language="en_US")
    is_eid = np.array(["Eid al-Fitr" in named.get(each, "") for each in days])
    sales = pd.Series(100 + 60 * is_eid + noise(len(days)), days)
    model = Forecaster(holidays="EG", max_evaluations=1).fit(sales[:-20])
    assert is_eid[-20:].any()
    np.testing.assert_allclose(model.forecast(20)["mean"], sales[-20:], atol=10)

    model.save(path := tmp_path / "model.json")
    assert json.loads(path.read_text())["holidays_verbatim"] is False


@pytest.mark.parametrize("shift", [0, 4, 6])
def test_the_evidence_says_which_days_a_week_covers(shift, tmp_path):
    days = pd.date_range("2021-01-04", "2024-06-30")
    is_shut = days.isin(pd.to_datetime(list(package.DE(years=range(2021, 2025)))))
    weeks = (100 - 80 * is_shut + noise(len(days))).reshape(-1, 7).sum(axis=1)
    sales = pd.Series(weeks, days[shift::7])
    Forecaster(holidays="DE", max_evaluations=1).fit(sales[:-16]).save(tmp_path / "model.json")
    errors = gpsmith.load(tmp_path / "model.json").forecast(16)["mean"] - weeks[-16:]
    assert np.sqrt((errors**2).mean()) < 8


def test_a_forecast_into_unknown_years_is_an_error():
    end = package.LK().end_year
    days = pd.date_range(end=f"{end}-12-25", periods=40)
    model = Forecaster(holidays="LK", max_evaluations=1).fit(pd.Series(noise(40), days))
    assert len(model.forecast(6)) == 6
    with pytest.raises(ValueError, match=f"'LK' in {end + 1}"):
        model.forecast(7)


def test_prophets_windows_are_honoured(tmp_path):
    days = pd.date_range("2024-01-01", periods=130)
    fairs = days[[10, 33, 61, 92, 123]]
    y = 50 + noise(130) + 30 * days.isin(fairs + pd.Timedelta(days=3))
    listed = pd.DataFrame({"holiday": "fair", "ds": fairs, "lower_window": 0, "upper_window": 3})
    table = pd.DataFrame({"ds": days, "y": y})[:120]
    Forecaster(holidays=listed, max_evaluations=1).fit(table).save(tmp_path / "model.json")
    model = gpsmith.load(tmp_path / "model.json")
    np.testing.assert_allclose(model.forecast(10)["mean"], y[120:], atol=6)
    assert model.holidays["upper_window"].tolist() == [3] * 5
    with pytest.raises(ValueError, match="lower_window"):
        Forecaster(holidays=listed.assign(lower_window=2)).fit(table)


def test_prophets_cap_and_floor_are_bounds(tmp_path):
    days = pd.date_range("2024-01-01", periods=40)
    y = np.linspace(5, 9.5, 40) + noise(40, 0.05)
    table = pd.DataFrame({"ds": days, "y": y, "cap": 10, "floor": 1})
    Forecaster(max_evaluations=1).fit(table).save(tmp_path / "model.json")
    model = gpsmith.load(tmp_path / "model.json")
    assert model.forecast(40)["upper"].max() <= 10
    with pytest.raises(ValueError, match="above the bound 10"):
        model.update(table[-1:].assign(y=11.0))
    with pytest.raises(ValueError, match="cannot vary"):
        model.forecast(1, pd.DataFrame({"ds": [days[-1] + pd.Timedelta(days=1)], "cap": 12}))
    with pytest.raises(ValueError, match="cannot vary"):
        Forecaster().fit(table.assign(cap=10 + np.arange(40)))
