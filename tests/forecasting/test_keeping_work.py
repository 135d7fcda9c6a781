"""Whatever is saved opens again, a call that fails changes nothing, and no row is lost."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise, priced, shops

import gpsmith
from gpsmith import Forecaster, GPRegressor

DAYS = pd.date_range("2024-01-01", periods=400)
BAD = [100.5, -3.0, 2.5, np.inf, np.nan, "oops", 1e200, 0.0, 100.0]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", [Forecaster, GPRegressor])
@pytest.mark.parametrize("settings", [{"bounds": (0, 100)}, {"likelihood": "count"}, {}], ids=str)
def test_any_sequence_of_calls_keeps_the_work(kind, settings, tmp_path):
    rng, path = np.random.default_rng(len(str(settings))), tmp_path / "model.json"
    quick = {"max_evaluations": 1} if kind is Forecaster else {"max_iter": 3}
    model, end = kind(random_state=0, **quick, **settings), 0

    def give(method, n, is_spoilt):
        nonlocal end
        rows = pd.DataFrame({"day": DAYS[end : end + n], "y": rng.poisson(20, n).astype(object)})
        if is_spoilt:
            rows.loc[rng.integers(n), "y"] = BAD[rng.integers(len(BAD))]
        rows = rows.infer_objects()
        getattr(model, method)(*([rows] if kind is Forecaster else [rows[["day"]], rows["y"]]))
        end += n

    def saved():
        model.save(path)
        return path.read_bytes()

    give("fit", 14, is_spoilt=False)
    for action in rng.choice(["fit", "update", "load", "unset"], 16, p=[0.1, 0.6, 0.2, 0.1]):
        before, means = saved(), model.predict(pd.DataFrame({"day": DAYS[:3]}))
        if action == "load":
            model = gpsmith.load(path)
            np.testing.assert_allclose(model.predict(pd.DataFrame({"day": DAYS[:3]})), means)
        elif action == "unset":
            model.set_params(bounds=None)
        else:
            try:
                give(action, 14 if action == "fit" else 2, is_spoilt=rng.random() < 0.7)
            except ValueError:
                assert saved() == before
    saved()
    gpsmith.load(path)


@pytest.mark.parametrize(
    ("settings", "value"),
    [({"bounds": (0, 100)}, 100.5), ({"likelihood": "count"}, 2.5), ({"likelihood": "count"}, -3)],
)
def test_a_value_that_is_ruled_out_changes_nothing(settings, value):
    sales = pd.Series(np.random.default_rng(0).poisson(20, 15), DAYS[:15])
    model = Forecaster(max_evaluations=1, **settings).fit(sales)
    before = model.forecast(1)
    with pytest.raises(ValueError, match=str(value)):
        model.update(pd.Series([value], DAYS[15:16]))
    assert model.forecast(1).equals(before)


def test_a_series_is_the_same_however_it_is_spelt():
    table = shops(2, 14).assign(shop=lambda t: t["shop"].map({"s0": "01", "s1": "North"}))
    table.loc[[16, 19], "shop"] = ["north ", "NORTH"]
    model = Forecaster(series="shop", max_evaluations=1).fit(table)
    new = pd.read_csv(io.StringIO("shop,month,sales\n1,2019-03-01,110\n"))
    assert list(model.update(new)) == ["01", "North"]
    assert model.forecast(1)["time"].dt.month.tolist() == [4, 3]
    assert model[1].summary_.n_rows == 15


def test_names_that_share_a_time_are_different_series():
    table = shops(2, 8).assign(shop=lambda t: t["shop"].map({"s0": "abc", "s1": "ABC"}))
    assert list(Forecaster(max_evaluations=1).fit(table)) == ["abc", "ABC"]


def test_a_new_series_gathers_its_rows_across_saves():
    table = shops(2, 8)
    model = Forecaster(series="shop", max_evaluations=1).fit(table[:8])
    for row in range(8, 12):
        with warnings.catch_warnings(action="ignore"):
            model.update(table[row : row + 1]).save("model.json")
        model = gpsmith.load("model.json")
    assert model.forecast(1)["shop"].tolist() == ["s0", "s1"]
    assert model["s1"].summary_.n_rows == 4


def test_a_column_that_names_the_rows_is_not_saved(tmp_path):
    table = priced(20).assign(clerk=[f"clerk{i}@example.org" for i in range(20)], owner="Ms Moss")
    Forecaster(target="sales", max_evaluations=1).fit(table).save("model.json")
    assert "example.org" not in (text := (tmp_path / "model.json").read_text())
    assert "Moss" not in text


def test_a_label_may_be_missing_in_a_free_search():
    table = priced(30)
    table.loc[[3, 9], "offer"] = None
    model = Forecaster(strategy="greedy", max_evaluations=3).fit(table[:28])
    assert np.isfinite(model.forecast(2, table[28:].drop(columns="sales"))["mean"]).all()


SPELLINGS = {
    "compact": lambda t: {"day": t.strftime("%Y%m%d").astype(int)},
    "dotted": lambda t: {"day": t.strftime("%d.%m.%Y")},
    "offsets": lambda t: {"day": [each.isoformat() for each in t.tz_localize("Europe/Berlin")]},
    "parts": lambda t: {"year": t.year, "month": t.month, "day": t.day},
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_python_reads_times_as_the_command_does(spell):
    days = pd.date_range("2024-03-18", "2024-04-30")
    table = pd.DataFrame(
        {"#": np.arange(44), **spell(days), "sales": 9 + noise(44), "remark": None}
    )
    table.loc[3, "remark"] = "rain"
    model = Forecaster(covariates=[], max_evaluations=1).fit(table[:-1]).update(table[-1:])
    ahead = model.forecast(1)
    assert ahead["time"].dt.strftime("%F %H").tolist() == ["2024-05-01 00"]
    assert abs(ahead["mean"][0] - 9) < 2


def test_a_regressor_reads_compact_days_as_dates():
    X = pd.DataFrame({"day": DAYS[20:40].strftime("%Y%m%d").astype(int)})
    model = GPRegressor("LIN").fit(X, np.arange(20.0))
    assert model.predict(pd.DataFrame({"day": [20240301]})) == pytest.approx(40, abs=0.1)
