"""The reading flags reach each command, and what a file holds reaches no terminal."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import monthly_sales, run

import gpsmith

QUICK = ("--max-evaluations", 6, "--seed", 0)


def prices(north="North", area="area"):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"region": [north, "South"] * 15, area: rng.uniform(5, 40, 30)})
    return frame.assign(price=frame[area] + [30, 0] * 15 + rng.normal(0, 0.3, 30))


def test_predict_lines_up_with_its_input_and_names_what_is_new():
    prices().to_csv("prices.csv", index=False)
    run("search", "prices.csv", *QUICK, "--out", "model.json")
    Path("new").write_text("region~area\nNorth~20\n\nnorth~20\nWest~20\nSouth~900\n", "utf-16-le")
    result = run("predict", "model.json", "new", "--delimiter", "~", "--encoding", "utf-16-le")
    means = pd.read_csv(io.StringIO(result.out), skip_blank_lines=False)["mean"]
    assert means.isna().tolist() == [False, True, False, False, False]
    assert means[0] == means[2] == pytest.approx(50, abs=1)
    assert "'West'" in result.err
    assert "'900' (line 6)" in result.err


def test_search_takes_a_sheet_codes_and_standard_errors():
    frame = prices(north="101").replace("South", "102").assign(error=0.5)
    with pd.ExcelWriter("book.xlsx") as book:
        monthly_sales().to_excel(book, sheet_name="Sales", index=False)
        frame.to_excel(book, sheet_name="Prices", index=False)
    flags = ("--sheet", "prices", "--categorical", "region", "--noise", "error")
    assert run("search", "book.xlsx", *flags, *QUICK, "--out", "model.json").status == 0
    model = gpsmith.load("model.json")
    assert model.summary_.inputs == {"region": "category", "area": "number"}
    assert model._model.dataset.noise.tolist() == [0.25] * 30


def test_forecast_joins_a_year_and_a_month():
    sales = monthly_sales(30)
    parts = {"Year": sales["month"].dt.year, "Month": sales["month"].dt.strftime("%b")}
    pd.DataFrame({**parts, "sales": sales["sales"]}).to_csv("parts.csv.gz", index=False)
    table = run("forecast", "parts.csv.gz", "--horizon", 2, "--no-backtest", *QUICK).table()
    assert table["time"].tolist() == ["2017-07-01", "2017-08-01"]


def test_escape_characters_reach_neither_the_terminal_nor_the_report():
    prices("\x1b[31mNorth\x9b", "area\x1b]0;x\x07").to_csv("prices.csv", index=False)
    result = run("search", "prices.csv", *QUICK, "--report", "report.html")
    page = Path("report.html").read_text("utf-8")
    charts = [
        base64.b64decode(svg).decode() for svg in re.findall(r"svg\+xml;base64,([^\"]+)", page)
    ]
    assert charts
    assert r"area\x1b" in page
    assert not re.search("[\x1b\x9b\x07]", "".join([result.out, result.err, page, *charts]))
