"""Several keys, totals that add up, paths that move together, and new series that borrow."""

import copy

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import business
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from report.pages import read_page, sections
from scipy import sparse

from gpsmith import Forecaster, load
from gpsmith._forecasting import pages
from gpsmith._forecasting.coupling import couple
from gpsmith._forecasting.reconciling import Draws, reconcile
from gpsmith._forecasting.sibling_gp import SiblingGP

KEYS, QUICK = ["region", "shop", "item"], {"max_evaluations": 1, "likelihood": "gaussian"}
WHOLE = business(60)
TABLE, LATER = (WHOLE[is_early == (WHOLE["month"] < "2023")] for is_early in (True, False))


@pytest.fixture(scope="module")
def model():
    return Forecaster(series=KEYS, totals=[[], ["region"], ["item"]], **QUICK).fit(TABLE)


def assert_adds_up(table, columns):
    is_summed = table[KEYS] == "(all)"
    parts = table[~is_summed.any(axis=1)]
    for pattern, totals in table.groupby([is_summed[key] for key in KEYS]):
        kept = ["time", *(key for key, summed in zip(KEYS, pattern, strict=True) if not summed)]
        assert_allclose(*(rows.groupby(kept)[columns].sum() for rows in (totals, parts)))


def test_means_and_paths_add_up_over_nested_and_crossed_keys(model, tmp_path):
    table = model.forecast(12)
    assert list(table) == [*KEYS, "time", "mean", "lower", "upper"]
    assert len(table) == 12 * (1 + 2 + 2 + 6)
    assert_adds_up(table, ["mean"])
    assert_adds_up(model.forecast(3, cumulative=True), ["mean"])
    assert_adds_up(model.sample(3, n_samples=4, random_state=0).reset_index(), [0, 1, 2, 3])
    assert_allclose(table["mean"][-72:], LATER["sales"], rtol=0.3)
    # The noise that the series share is 48 in the total. Independent paths would show about 20.
    assert 40 < (table["upper"] - table["lower"])[0] / 3.92 < 65
    model.save(tmp_path / "model.json")
    assert_frame_equal(load(tmp_path / "model.json").forecast(12), table)


def test_the_backtest_and_the_report_are_of_the_forecasts_that_add_up(model):
    table = model.backtest(12)
    assert_adds_up(table, ["actual", "mean"])
    assert table["actual"].between(table["lower"], table["upper"]).mean() > 0.85
    found = pages._of_many(
        model, pages._Outlook.of(model._prospect(12, None), 0.95), model._backtests(12, None, 0.95)
    )
    rows = found[0].tables[0].rows
    assert (len(rows), rows[0][0]) == (11, "(all) / (all) / (all)")
    error = (table["median"] - table["actual"])[(table[KEYS] == "(all)").all(axis=1)].abs().mean()
    assert float(rows[0][5]) == pytest.approx(error, rel=0.01)


def test_updates_keep_the_totals_true(model, tmp_path):
    model.save(tmp_path / "model.json")
    new = LATER[LATER["month"] == "2023-01-01"]
    late = load(tmp_path / "model.json").update(new[1:])
    table = late.forecast(1)
    assert set(table["time"]) == {pd.Timestamp("2023-02-01")}
    assert_adds_up(table, ["mean"])
    late.update(new[:1])
    total = late["(all)", "(all)", "(all)"]._lone.series
    assert_allclose(total.y, WHOLE.groupby("month")["sales"].sum()[:49])


def test_a_new_series_follows_those_that_share_its_keys(tmp_path):
    is_cut = (TABLE["shop"] == "c") & (TABLE["month"] < "2022-05")
    is_cut |= (TABLE["shop"] == "c") & (TABLE["item"] == "ice") & (TABLE["month"] < "2022-12")
    model = Forecaster(series=["shop", "item"], **QUICK).fit(TABLE[~is_cut])
    table, actual = model.forecast(12), LATER["sales"].to_numpy()
    assert_allclose(table["mean"][-24:-12], actual[-24:-12], atol=50)
    assert np.corrcoef(table["mean"][-12:], actual[-12:])[0, 1] > 0.9
    assert np.mean((table["lower"] < actual) & (actual < table["upper"])) > 0.9
    widths = ((table["upper"] - table["lower"]) / table["mean"]).to_numpy().reshape(6, 12)
    assert widths[5].mean() > 1.5 * widths[:4].mean()
    assert "Series that are new, and borrow from others: 2" in "".join(model.notes_)
    assert "tea" in model["c", "TEA"].notes_[0]
    model.save(tmp_path / "model.json")
    assert_frame_equal(load(tmp_path / "model.json").forecast(12), table)


def test_totals_do_not_take_a_new_products_sales_away(model):
    month = LATER[LATER["month"] == "2023-01-01"]
    launch = month[:1].assign(item="cake", sales=400.0)
    table = copy.copy(model).update(pd.concat([month, launch])).forecast(6)
    assert_adds_up(table, ["mean"])
    new = table.query("shop == 'a' and item == 'cake'")
    assert_allclose(new["mean"], 400, rtol=0.4)
    assert (new["upper"] > 1.3 * new["lower"]).all()
    old = table.query("shop != '(all)' and item != 'cake'")["mean"]
    assert_allclose(old, LATER[LATER["month"].between("2023-02", "2023-07")]["sales"], atol=50)


def test_a_shop_that_has_shut_or_a_mistyped_name_adds_nothing_to_the_total():
    table = TABLE.query("item == 'tea'")[["shop", "month", "sales"]]
    table = table[(table["shop"] != "c") | (table["month"] < "2022-03")]
    table.loc[table.index[table["shop"] == "b"][3], "shop"] = "bb"
    model = Forecaster(series="shop", totals=True).fit(table)
    means = model.forecast(3).groupby("shop")["mean"].mean()
    assert_allclose(means[["(all)", "c", "bb"]], [395, 0, 0], atol=30)
    assert "count as 0 since: 2" in "".join(model.notes_)


def test_a_series_borrows_less_as_it_grows():
    def shares(n_months):
        is_kept = (TABLE["shop"] == "b") | (TABLE.groupby(KEYS).cumcount() >= 48 - n_months)
        table = TABLE[is_kept].query("shop != 'c' and item == 'tea'")[["shop", "month", "sales"]]
        return [loan.share for loan in Forecaster(**QUICK).fit(table)._panel.loans.values()]

    assert [shares(n) for n in (12, 18, 24)] == [[1], [pytest.approx(0.5, abs=0.01)], []]


def test_the_report_opens_with_the_total_and_keeps_each_series_notes(tmp_path):
    table = business(30).query("item == 'tea'")[["shop", "month", "sales"]]
    table.loc[table["shop"] == "a", "sales"] = 50.0
    table = table[(table["shop"] != "c") | (table["month"] > "2021-03")].replace("c", "<b>c")
    model = Forecaster(**QUICK).fit(table)
    model.report(tmp_path / "report.html", 2, backtest=False)
    page, means = read_page(tmp_path / "report.html"), model.forecast(1)["mean"]
    assert sections(page)[1:3] == ["total", "series"]
    assert f"In all, {means.sum():.0f} " in page.select_one(".summary").text
    rows = [[cell.text for cell in row.select("td")] for row in page.select("#series tr")[1:]]
    assert [row[0] for row in rows] == ["a", "b", "<b>c"]
    assert_allclose([float(row[1]) for row in rows], means, rtol=0.01)
    assert "Series that are constant: 1 ('a')." in page.select_one("#data").text
    notes = [point.text for point in page.select("#notes li")]
    assert notes[0].startswith("a: The target is constant")
    assert notes[-1].startswith("<b>c: It is new")


@pytest.mark.parametrize("offset", [0, -150])
def test_a_new_series_borrows_holidays_and_effects(offset):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=70)
    holidays = pd.DataFrame({"date": days[[9, 24, 40, 66]], "name": "fair"})
    rows = pd.DataFrame({"day": days, "offer": np.arange(70) % 9 == 5}).astype({"offer": float})
    usual = 100 + 50 * rows["offer"] - 60 * days.isin(holidays["date"]) + offset
    table = pd.concat(rows.assign(shop=n, sales=usual + rng.normal(0, 1, 70)) for n in "abc")
    table = table[(table["day"] < days[64]) & ((table["shop"] < "c") | (table["day"] > days[61]))]
    model = Forecaster(series="shop", holidays=holidays, **QUICK).fit(table)
    assert_allclose(model.forecast(6, rows[64:])["mean"][-6:], usual[64:], atol=8)


@pytest.mark.parametrize("order", [["shop", "month"], ["month", "shop"]])
def test_a_written_total_is_a_series_unless_it_would_count_twice(order):
    table = TABLE[TABLE["item"] == "tea"].groupby("shop").tail(14)[["shop", "month", "sales"]]
    total = table.groupby("month", as_index=False)["sales"].sum().assign(shop="Total")
    both = pd.concat([table, total]).sort_values(order)
    assert "Total" in list(Forecaster(**QUICK).fit(both))
    for settings in {"series": "shop", "totals": True}, {"aggregate": "sum"}:
        model = Forecaster(**settings, **QUICK).fit(both)
        plain = Forecaster(**settings, **QUICK).fit(table)
        assert_frame_equal(model.forecast(1), plain.forecast(1))


def test_reconciling_is_the_dense_projection():
    rng, A = np.random.default_rng(0), np.array([[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 1, 0.0]])
    every = Draws(rng.normal(size=(7, 2)), rng.uniform(1, 9, (7, 2)), rng.normal(size=(7, 2, 5)))
    totals, parts = (Draws(*(x[rows].copy() for x in every)) for rows in (slice(3), slice(3, 7)))
    supports = np.tile([-np.inf, np.inf, 0], (4, 1))
    reconcile(parts, totals, sparse.csr_array(A), supports, np.zeros(4), 0)
    S = np.vstack([A, np.eye(4)])
    for step in range(2):
        weighted = S.T * S.sum(axis=1) / every.variances[:, step]
        P = np.linalg.solve(weighted @ S, weighted)
        assert_allclose(parts.means[:, step], P @ every.means[:, step], atol=1e-7)
        assert_allclose(parts.paths[:, step], P @ every.paths[:, step], atol=1e-7)


def test_a_total_moves_its_parts_by_size_and_never_one_that_is_certain():
    means, variances = np.array([[100.0], [1], [50]]), np.array([[4.0], [4], [0]])
    parts = Draws(means, variances, means[..., None].copy())
    total = Draws(np.array([[145.5]]), np.zeros((1, 1)), np.array([[[145.5]]]))
    supports = np.tile([0, np.inf, 0], (3, 1))
    reconcile(parts, total, sparse.csr_array(np.ones((1, 3))), supports, np.zeros(3), 0)
    assert_allclose(parts.means[:, 0], [95, 0.5, 50], atol=1e-6)


def test_coupling_keeps_each_step_and_the_spread_of_running_totals():
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 0.2, (2, 20, 4000)).cumsum(axis=1)
    paths = np.stack([levels[0] + rng.normal(size=(20, 4000)), rng.poisson(np.exp(levels[1] / 2))])
    before, slots = paths.copy(), np.tile(np.arange(20), (2, 1))
    couple(paths, np.array([[0.9], [-0.8]]), slots, 0)
    assert_allclose(np.sort(paths), np.sort(before))
    assert_allclose(paths.sum(axis=1).std(axis=1), before.sum(axis=1).std(axis=1), rtol=0.08)
    assert np.corrcoef(paths[:, 0])[0, 1] == pytest.approx(-0.72 * 0.9, abs=0.05)


def test_the_draws_of_a_new_series_have_its_moments():
    steps, growth = np.arange(9.0), np.array([0.0, 0.05, 0.1])
    features = np.column_stack([np.ones(9), 0.2 * np.sin(steps)])
    gp = SiblingGP(np.array([3.0, 0, 5, 2, 4, 1]), np.ones(9), features, steps, growth, 0.05)
    draws, (mean, variance) = gp.sample(100_000, np.random.default_rng(0)), gp.moments()
    assert_allclose(draws.mean(axis=1), mean, rtol=0.02)
    assert_allclose(draws.var(axis=1), variance, rtol=0.15)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"series": KEYS, "totals": [["regoin"]]}, "no key.*'region'"),
        ({"series": KEYS, "totals": "region"}, "lists of the keys"),
        ({"aggregate": "sum", "totals": True}, "series= or --by"),
        ({"series": "shop"}, "each 'item' is a series.*aggregate"),
    ],
)
def test_mistakes_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        Forecaster(**settings).fit(TABLE)


def test_the_description_tells_of_the_totals_apart_from_their_parts():
    table = business()
    growth = (table["region"] == "S") * 5.0 * (np.arange(len(table)) % 48)
    table["sales"] += growth
    model = Forecaster(series=["region", "shop", "item"], totals=[[], ["region"]], random_state=0)
    text = model.fit(table).describe()
    assert text.startswith("In all, sales rises by about ")
    assert "Of the 6 series, 6 have a yearly cycle" in text
    assert "Total of region S: sales rises" in text
    assert "Total of region N: sales has no clear pattern" in text
