"""The commands search and predict."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import finish, monthly_sales, run, started

import gpsmith

QUICK = ("--max-evaluations", 6, "--seed", 0)


def search(source, *flags):
    result = run("search", source, *QUICK, "--json", *flags)
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_the_findings_are_in_the_json():
    sales = monthly_sales()
    sales.assign(sales=sales["sales"] + 30 * (sales.index >= 40)).to_csv("step.csv", index=False)
    found = {each["kind"]: each for each in search("step.csv")["findings"]}
    assert found["shift"]["at"] == f"{sales['month'][40]:%Y-%m-%d}T00:00:00"
    assert (round(found["cycle"]["period"]), found["cycle"]["columns"]) == (365, ["month"])
    assert found["trend"]["period"] is None


def test_the_summary_counts_what_was_used_and_dropped():
    sales = monthly_sales()
    sales.assign(sales=sales["sales"].mask(sales.index % 5 == 0)).to_csv("gaps.csv", index=False)
    found = search("gaps.csv")
    assert (found["n_rows"], found["n_dropped"], found["n_evaluations"]) == (48, 12, 6)
    assert (found["target"], found["columns"]) == ("sales", ["month"])
    assert gpsmith.Kernel.parse(found["kernel"])
    assert found["components"]


def test_other_spellings_of_a_file_give_the_same_result(monkeypatch):
    sales = monthly_sales().round({"sales": 2})
    sales.to_csv("plain.csv", index=False)
    sales[::-1].to_csv("german.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    sales.to_excel("book.xlsx", index=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("plain.csv").read_bytes())))
    expected = search("plain.csv")
    assert [search(source) for source in ("german.csv", "book.xlsx", "-")] == [expected] * 3


def test_predict_matches_columns_by_name_and_keeps_every_row():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.uniform(0, 5, 40), "kind": rng.choice(["a", "b"], 40)})
    table.assign(y=table["size"] + 3 * (table["kind"] == "a")).to_csv("table.csv", index=False)
    search("table.csv", "--out", "model.json")
    Path("new.csv").write_text("note,KIND,Size\nx,a,1.5\ny,c,2\nz,b,\n")
    result = run("predict", "model.json", "new.csv")
    rows = pd.DataFrame({"size": [1.5, 2, np.nan], "kind": ["a", "c", "b"]})
    assert list(result.table()) == ["mean", "lower", "upper"]
    np.testing.assert_allclose(result.table()["mean"], gpsmith.load("model.json").predict(rows))
    assert "missing input" in result.err
    Path("new.csv").write_text("kind,sise\na,1\n")
    assert run("predict", "model.json", "new.csv").refuses("no column 'size'", "'sise'")


def test_predict_takes_one_instant_in_any_zone():
    hours = pd.date_range("2021-06-01", periods=30, freq="h", tz="+02:00")
    pd.DataFrame({"t": hours, "y": np.arange(30.0)}).to_csv("zoned.csv", index=False)
    search("zoned.csv", "--out", "model.json")
    for cell in "2021-06-01T10:00+02:00", "2021-06-01T08:00Z", "2021-06-01 10:00":
        Path("new.csv").write_text(f"t\n{cell}\n")
        assert run("predict", "model.json", "new.csv").table()["mean"][0] == pytest.approx(
            10, abs=0.3
        )


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["search", "absent.csv"], "Cannot read absent.csv"),
        (["search", "sales.csv", "--target", "sale"], "Did you mean 'sales'"),
        (["search", "sales.csv", "--strategy", "gredy"], "Did you mean 'greedy'"),
        (["search", "sales.csv", "--base-kernels", "SE,PRE"], "base kernel"),
        (["search", "sales.csv", "--jobs", 0], "workers"),
        (["search", "sales.csv", "--jobs", 10**6], "workers"),
        (["predict", "absent.json", "sales.csv"], "Cannot read absent.json"),
        (["predict", "sales.csv", "sales.csv"], "not a file that gpsmith saved"),
    ],
)
def test_mistakes(arguments, word):
    assert run(*arguments).refuses(word)


def test_signs_that_the_locale_lacks_reach_a_pipe_whole(monkeypatch):
    monthly_sales().rename(columns={"sales": "Größe"}).to_csv("sales.csv", index=False)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    with started("search", "sales.csv", *QUICK) as process:
        result = finish(process)
    assert result.status == 0, result.err
    assert "Größe repeats every" in result.out


@pytest.mark.parametrize("command", [["search"], ["forecast", "--horizon", 3]], ids=str)
def test_a_closed_pipe_does_not_cost_the_model(command, monkeypatch):
    monthly_sales().to_csv("sales.csv", index=False)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with started(*command, "sales.csv", *QUICK, "--out", "model.json") as process:
        process.stdout.close()
        process.stderr.read()
        process.wait()
    assert gpsmith.load("model.json").components_


def test_predict_agrees_with_the_estimator_and_does_without_scikit_learn(monkeypatch):
    run("search", "sales.csv", "--max-evaluations", 4, "--out", "model.json")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with started("predict", "model.json", "sales.csv") as process:
        result = finish(process)
    assert "numba" in result.err
    assert "sklearn" not in result.err
    expected = gpsmith.load("model.json").predict_mean(pd.read_csv("sales.csv"))
    np.testing.assert_allclose(result.table()["mean"], expected, rtol=1e-6)
