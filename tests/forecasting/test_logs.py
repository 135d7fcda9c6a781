"""Logs of sales: rows that share a time, periods, absent times, and the next week's rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import monthly_sales, run
from forecasting.made_up import business, noise, receipts, series
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from gpsmith import Forecaster, load
from gpsmith._forecasting.ledger import Ledger, read_rows, with_gathering
from gpsmith._forecasting.roles import as_table, find_roles

QUICK = {"max_evaluations": 1}
FLAGS = "--max-evaluations", 1, "--no-backtest", "--jobs", 1


def read(table, keys=(), **given):
    """Return the series that would be fitted, and the roles."""
    settings = dict.fromkeys(["totals", "aggregate", "absent", "freq"]) | given
    named = None, None, keys, None, None
    table, roles, _ = find_roles(as_table(table), *named, aggregates="aggregate" in given)
    roles = with_gathering(roles, settings)
    return Ledger.of(table, roles), roles


@pytest.mark.parametrize(
    ("freq", "how"), [("D", "sum"), ("W", "sum"), ("2W", "mean"), ("MS", "sum")]
)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_periods_are_those_of_pandas_however_the_log_is_split(freq, how, zone):
    log = receipts(130, [("bolt", 20)]).drop(columns="item")
    log = log.assign(time=log["time"].dt.tz_localize(zone), units=noise(len(log)))[50:-3]
    whole, roles = read(log, freq=freq, aggregate=how)
    found, expected = whole.panel[None], log.set_index("time")["units"].resample(freq).agg(how)
    assert_allclose(found.y, expected[found.stamps])
    assert len(found.y) >= len(expected) - 2
    ledger = read(log[:2200], freq=freq, aggregate=how)[0]
    for part in log[2000:2400], log[2400:]:  # the first overlaps
        ledger = ledger.extended(read_rows(part, roles)[0], roles, [])
    assert_allclose(ledger.panel[None].y, found.y)


def test_a_period_that_the_log_covers_in_part_is_left_out():
    days = series(np.ones(68), start="2024-01-03")  # from a Wednesday to a Sunday
    ledger = read(days[:-1], freq="W", aggregate="sum")[0]
    assert ledger.panel[None].y.tolist() == [7] * 8
    assert len(ledger.notes) == 2
    shut_on_sundays = days[days.index.day_of_week < 6]
    assert read(shut_on_sundays, freq="W", aggregate="sum")[0].panel[None].y.tolist() == [6] * 9
    months = series(np.ones(24), "MS")
    assert read(months, freq="Q", aggregate="sum")[0].panel[None].y.tolist() == [3] * 8


def test_repeated_times_are_an_error_unless_they_were_pasted_or_the_clocks_went_back():
    days = series(100 + noise(320))
    for pasted in days.iloc[[3, 50, 200, 319]], days[100:], days:
        assert read(pd.concat([days, pasted]))[0].panel[None].y.tolist() == days.tolist()
    for again in days.iloc[[3, 50, 200, 319]] + 30, days[::3]:
        with pytest.raises(ValueError, match="aggregate"):
            read(pd.concat([again, days]))
    hours = series(noise(72), "h", "2023-10-28", tz="Europe/Berlin").tz_localize(None)
    assert len(read(hours)[0].panel[None].y) == 72
    with pytest.raises(ValueError, match="aggregate"):
        read(hours.shift(10, "h"))


def test_absent_is_demanded_only_of_what_looks_like_a_log():
    sales = series(np.random.default_rng(0).poisson(1.5, 200))
    sold, weekdays = sales[sales > 0], sales.index.day_of_week < 5
    with pytest.raises(ValueError, match="absent='zero'"):
        read(sold)
    outage = (sales + 1).drop(sales.index[50:100])
    for other in sold + 0.5, sold + 100, sold - 1, (sales + 1)[weekdays], outage:
        assert len(read(other)[0].panel[None].y) == len(other)
    assert len(read(sold, absent="missing")[0].panel[None].y) == len(sold)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"aggregate": "sum"}, "freq="),
        ({"absent": "zero"}, "freq="),
        ({"freq": "D"}, "aggregate="),
        ({"freq": "weekly"}, "frequency of pandas"),
        ({"freq": "ms", "aggregate": "sum"}, "longer one"),
        ({"aggregate": "total"}, "'sum'"),
    ],
)
def test_the_error_names_the_argument_to_give(given, words):
    with pytest.raises(ValueError, match=words):
        read(receipts(), ("item",), **given)


def test_rare_sales_are_forecast_from_the_tables_last_day():
    log = receipts(300)
    log = log[(log["item"] == "bolt") | (log["time"] < "2024-10-10")]
    log = log.assign(time=log["time"].dt.normalize())
    model = Forecaster(series="item", aggregate="sum", absent="zero", totals=True, **QUICK).fit(log)
    table = model.forecast(28)
    assert table.groupby("item")["time"].min().tolist() == [pd.Timestamp("2024-10-27")] * 3
    assert_allclose(table.groupby("item")["mean"].sum(), [172, 168, 4], rtol=0.1, atol=2)
    paths = model.sample(28, n_samples=200, random_state=0)
    assert not (paths % 1).any(axis=None)
    assert (paths.loc["pin"] == 0).mean(axis=None) > 0.8


def test_planned_days_without_a_sale_become_zeros():
    days = pd.date_range("2024-01-01", periods=12)
    table = pd.DataFrame({"day": days, "offer": np.arange(12) % 2, "y": [2.0] * 8 + [np.nan] * 4})
    ledger, roles = read(table, absent="zero")
    new = read_rows(table[10:11].assign(y=3.0), roles)[0]
    assert_allclose(ledger.extended(new, roles, []).panel[None].y[7:], [2, 0, 0, 3, np.nan])


@pytest.mark.parametrize("freq", [None, "W", "MS"])
def test_a_skipped_week_or_a_mistyped_year_does_not_become_zeros(freq):
    log = receipts(140).assign(time=lambda t: t["time"].dt.normalize())
    old, week = log[log["time"] < "2024-05-06"], log[log["time"] >= "2024-05-13"]
    settings = {"freq": freq, "aggregate": "sum", "absent": "zero"}
    ledger, roles = read(old, ("item",), **settings)

    def update(*tables):
        return ledger.extended(read_rows(pd.concat(tables), roles)[0], roles, [])

    with pytest.raises(ValueError, match="between 2024-05-05 and 2024-05-13"):
        update(week)
    with pytest.raises(ValueError, match="between 2024-05-19 and 2042-05-07"):
        update(log[len(old) :], week[:1].assign(time=pd.Timestamp("2042-05-07")))
    shut = week[:1].assign(time=pd.Timestamp("2024-05-08"), units=0)
    assert update(week, shut).rows["bolt"].stamps[-1] == pd.Timestamp("2024-05-19")
    assert "counts as 0" in read(pd.concat([old, week]), ("item",), **settings)[0].notes[-1]
    assert "counts as 0" not in "".join(ledger.notes)


def test_a_refused_update_leaves_the_file_as_it_was():
    table = business(14).query("shop == 'a'")[["item", "month", "sales"]]
    Forecaster(bounds=(0, None), **QUICK).fit(table).save("model.json")
    before, new = Path("model.json").read_bytes(), table[-1:].assign(month="2020-03-01")
    for rows, words in (
        (new.drop(columns="item"), "'item'"),
        (new.assign(sales=-5), "'ice'"),
        (pd.concat([new, new.assign(sales=7)]), "aggregate"),
    ):
        rows.to_csv("new.csv", index=False)
        assert run("update", "model.json", "new.csv").refuses(words)
    assert Path("model.json").read_bytes() == before
    new.assign(item="ICE ", sales=70).to_csv("new.csv", index=False, sep=";")
    assert run("update", "model.json", "new.csv").status == 0
    times = load("model.json").forecast(1).set_index("item")["time"].astype(str)
    assert times.to_dict() == {"tea": "2020-03-01", "ice": "2020-04-01"}


def test_the_weekly_run():
    log = receipts(88).assign(shop=lambda t: np.where(t.index % 3, "007", "x"))
    log[log["time"] < "2024-03-14"].to_csv("log.csv", index=False)
    log[log["time"] >= "2024-03-14"].to_csv("week.csv", index=False)
    log.to_csv("all.csv", index=False)
    flags = "--by", "shop", "--by", "ITEM", "--total", "all", "--total", "item", "--freq", "W"
    flags += "--aggregate", "sum", "--absent", "zero", "--target", "units", "--horizon", 1, *FLAGS
    first = run("forecast", "log.csv", *flags, "--out", "model.json").table()
    assert (len(first), set(first["time"])) == (7, {"2024-03-17"})
    given = run("forecast", "model.json", "--future", "week.csv", "--horizon", 1, *FLAGS).table()
    for _ in range(2):
        assert run("update", "model.json", "week.csv").status == 0
    later = run("forecast", "model.json", "--horizon", 1, *FLAGS).table()
    assert_frame_equal(later, given)
    assert_allclose(later["mean"], run("forecast", "all.csv", *flags).table()["mean"], atol=2)
    assert set(later["time"]) == {"2024-03-31"}
    assert run("update", "model.json", "week.csv", "--out", "log.csv").refuses("Cannot write")


def test_update_serves_a_regressor_too():
    table = monthly_sales(20)
    table[:16].to_csv("data.csv", index=False)
    table[16:].to_csv("new.csv", index=False)
    table[["month"]].to_csv("bad.csv", index=False)
    run("search", "data.csv", "--max-evaluations", 1, "--out", "model.json")
    assert run("update", "model.json", "bad.csv").refuses("'sales'")
    assert run("update", "model.json", "new.csv", "--out", "new.json").status == 0
    assert [load(f"{name}.json").summary_.n_rows for name in ("model", "new")] == [16, 20]


def test_actual_values_in_the_future_are_pointed_out():
    table = monthly_sales(20)
    table.loc[19, "sales"] = np.nan
    with pytest.warns(UserWarning, match="3 actual values.*update"):
        Forecaster(**QUICK).fit(table[:16]).forecast(4, table[10:])


@pytest.mark.parametrize("shape", ["by shop", "by month", "wide"])
def test_the_command_keeps_a_series_named_total_in_any_order(shape):
    table = business(5).query("item == 'tea'")[["shop", "month", "sales"]]
    total = table.groupby("month", as_index=False)["sales"].sum().assign(shop="Total")
    table = pd.concat([table, total]).sort_values(
        "month" if shape == "by month" else [], kind="stable"
    )
    if shape == "wide":
        table = table.astype({"month": str}).pivot(index="shop", columns="month", values="sales")
        table = table[::-1].reset_index()
    table.to_csv("data.csv", index=False)
    shops = run("forecast", "data.csv", "--horizon", 1, *FLAGS).table()["shop"]
    assert sorted(shops) == ["Total", "a", "b", "c"]
