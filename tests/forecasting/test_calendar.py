"""A calendar that sees the start of a range of times continues with the rest of it."""

import numpy as np
import pandas as pd
import pytest

from gpsmith._data.calendar.clock import Clock

HORIZON = 60


def dates(freq, periods=200, start="2015-01-05", **options):
    return pd.date_range(start, periods=periods, freq=freq, **options)


def decimal_years(times):
    return pd.Index(times.year + times.day_of_year / 365)


MONTHS, HOURS = dates("MS", 201), dates("h", 1500)
CALENDARS = {
    **{
        freq: dates(freq)
        for freq in (
            *("MS", "ME", "2MS", "BMS", "BME", "WOM-3FRI", "SMS", "SME"),
            *("QS", "QE", "QS-FEB", "BQE", "6MS", "YS", "YE", "YS-JUL", "W", "2W-WED", "4W", "30D"),
            *("D", "B", "3D", "h", "6h", "7h", "30min", "5min", "s", "100ms"),
        )
    },
    "the last Thursday": dates(pd.offsets.LastWeekOfMonth(weekday=3)),
    "the 15th at noon": MONTHS + pd.Timedelta(days=14, hours=12),
    "the 30th": pd.DatetimeIndex([MONTHS[0] + pd.DateOffset(months=i, day=30) for i in range(200)]),
    "mid-month": MONTHS[:-1] + (MONTHS[1:] - MONTHS[:-1]) / 2,
    "summers": (months := dates("MS", 600))[months.month.isin([6, 7, 8])],
    "Sunday to Thursday": dates(pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu")),
    "Monday and Thursday": dates(pd.offsets.CDay(weekmask="Mon Thu")),
    "office hours": dates("bh", 400, "2015-01-05 09:00"),
    "hours of weekdays": HOURS[HOURS.day_of_week < 5],
    "short Saturdays": HOURS[
        (HOURS.day_of_week < 5) | ((HOURS.day_of_week == 5) & (HOURS.hour < 12))
    ],
    "hours into summer time": dates("h", 200, "2021-03-21", tz="Europe/Berlin"),
    "hours out of summer time": dates("h", 200, "2021-10-24", tz="Europe/Berlin"),
    "quarter-hours out of summer time": dates("15min", 200, "2021-10-29 08:00", tz="Europe/Berlin"),
    "local midnights": dates("D", 200, "2021-06-01", tz="America/New_York"),
    "UTC midnights": dates("D", 300, "2021-03-01", tz="UTC").tz_convert("Europe/Berlin"),
    "local office hours": dates("bh", 400, "2021-01-25 09:00").tz_localize("Europe/Berlin"),
    "local office minutes": (minutes := dates("min", 13_990, tz="Europe/Berlin"))[
        minutes.indexer_between_time("07:00", "17:00")
    ],
    "local months": dates("MS", tz="Australia/Sydney"),
    "the 17th century": dates("YS", start="1600-01-01", unit="s"),
    "counts": pd.Index(np.arange(1, 200)),
    "years": pd.Index(np.arange(1700, 2700, 5)),
    "Unix seconds": pd.Index(1_600_000_000 + 3600 * np.arange(200)),
    "tenths": pd.Index(np.arange(-100, 100) / 10),
    "thirds": pd.Index(np.arange(200) / 3),
    "tiny steps": pd.Index(np.arange(200) * 1e-13),
    "decimal months": pd.Index(1990 + (np.arange(200) + 0.5) / 12),
    "rounded decimal months": pd.Index((1990 + (np.arange(200) + 0.5) / 12).round(2)),
}


def assert_continues(known, expected):
    calendar = Clock.of(known)
    future = calendar.future(len(expected))
    assert calendar.grid.is_even
    if isinstance(expected, pd.DatetimeIndex):
        assert [t.isoformat() for t in future] == [t.isoformat() for t in expected]
    else:
        assert future.dtype == expected.dtype
        np.testing.assert_allclose(future, expected, rtol=1e-13)


@pytest.mark.parametrize("name", CALENDARS)
def test_whole_calendars(name):
    assert_continues(CALENDARS[name][:-HORIZON], CALENDARS[name][-HORIZON:])


@pytest.mark.parametrize("name", CALENDARS)
def test_calendars_with_missing_rows_and_a_long_gap(name):
    known = CALENDARS[name][:-HORIZON]
    kept = np.random.default_rng(0).random(len(known)) > 0.1
    kept[20:35], kept[-1] = False, True
    assert_continues(known[kept], CALENDARS[name][-HORIZON:])


@pytest.mark.parametrize(("freq", "count"), [("MS", 2), ("ME", 3), ("D", 2), ("W", 4), ("B", 7)])
def test_a_few_times_are_enough(freq, count):
    assert_continues(dates(freq)[:count], dates(freq)[count:40])


def test_rows_missing_at_random_close_no_weekday():
    days = dates("D", 60)
    for seed in range(20):
        known = days[np.random.default_rng(seed).random(60) > 0.3]
        assert_continues(known, dates("D", 15, known[-1])[1:])


def test_a_stray_weekend_or_time_of_day_changes_nothing():
    days = dates("B")
    strays = pd.to_datetime(["2015-06-06 00:00", "2015-06-09 13:25"])
    assert_continues(days[:150].union(strays), days[150:])


def test_the_recent_step_wins():
    days = dates("D", 400)
    assert_continues(dates("MS", 700, "1950-01-01").union(days[:350]), days[350:])


def test_decimal_years_keep_the_fraction_of_each_month():
    known = decimal_years(dates("MS", 36, "1961-01-01"))
    assert_continues(known, known[-12:] + 1)


def test_uneven_times_go_on_by_a_round_gap_and_say_so():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 200), "s")
    known = dates("10min") + jitter
    calendar = Clock.of(known)
    assert calendar.future(3).tolist() == [
        known[-1] + pd.Timedelta(minutes=m) for m in (10, 20, 30)
    ]
    assert (
        calendar.grid.describe() == "The times are uneven, so the forecast's are 10 minutes apart."
    )


def test_monthly_readings_on_varying_days_stay_monthly():
    known = MONTHS[:60] + pd.to_timedelta(np.random.default_rng(0).integers(0, 6, 60), "D")
    assert Clock.of(known).future(24).to_period("M").equals(MONTHS[60:84].to_period("M"))


@pytest.mark.parametrize("seed", range(30))
def test_any_times_get_a_rising_future(seed):
    rng = np.random.default_rng(seed)
    numbers = np.unique(
        (rng.exponential(size=rng.integers(3, 60)) ** 3 * 30 + 1).cumsum().round(seed % 3)
    )
    times = pd.Timestamp("2021-03-01", tz="Europe/Oslo") + pd.to_timedelta(
        numbers, "sDhm"[seed % 4]
    )
    for known in pd.Index(numbers), times.as_unit("us"):
        future = Clock.of(known).future(50)
        assert len(future) == 50
        assert future[0] > known[-1]
        assert future.is_unique
        assert future.is_monotonic_increasing


@pytest.mark.parametrize(
    ("times", "horizon", "message"),
    [
        (pd.Index([3.0]), 1, "at least two times"),
        (pd.Index([201911, 201912, 202001]), 1, "--date-format %Y%m"),
        (dates("YS"), 9000, "Shorten --horizon"),
    ],
)
def test_refusals(times, horizon, message):
    with pytest.raises(ValueError, match=message):
        Clock.of(times).future(horizon)
