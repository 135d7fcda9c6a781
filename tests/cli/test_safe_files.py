"""The command destroys nothing, and its files tell no more than they should."""

import io
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import monthly_sales, run

import gpsmith

QUICK = "--max-evaluations", 1, "--seed", 0


def test_an_output_replaces_only_its_own_kind():
    monthly_sales(14).to_csv("data.csv", index=False)
    Path("other.csv").write_text("a,b\n1,2\n")
    Path("page.html").write_text("<!doctype html><p>Mine")
    gpsmith.Optimizer({"x": {"low": 0, "high": 1}}, checkpoint="study.jsonl").ask()
    assert run("search", "data.csv", "--out", "model.json", *QUICK).status == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for result in (
        run("search", "data.csv", "--out", "study.jsonl"),
        run("search", "data.csv", "--report", "model.json"),
        run("forecast", "data.csv", "--horizon", 1, "--out", "other.csv"),
        run("report", "model.json", "--out", "data.csv"),
        run("report", "study.jsonl", "--out", "page.html"),
    ):
        assert result.refuses("Cannot write", "which holds")
        assert "Read " not in result.err
    with pytest.raises(FileExistsError, match="holds a study"):
        gpsmith.load("model.json").save("study.jsonl")
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    gpsmith.load("model.json").save("model.json")


def test_outputs_keep_the_secrets_of_their_source():
    table = monthly_sales(14)
    table.insert(0, "email", [f"person{i}@example.org" for i in range(14)])
    table.insert(0, "patient_id", 7654300 + np.random.default_rng(0).permutation(14))
    table.to_csv("data.csv", index=False)
    Path("data.csv").chmod(0o600)
    Path("model.json").touch(0o644)
    outputs = "--out", "model.json", "--report", "report.html", "--checkpoint", "log.jsonl"
    assert run("search", "data.csv", *outputs, *QUICK).status == 0
    for path in map(Path, outputs[1::2]):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert "example.org" not in path.read_text()
        assert "76543" not in path.read_text()
    assert len(run("predict", "model.json", "data.csv").table()) == 14


def test_series_keep_their_names_from_the_command_to_python():
    table = pd.concat(monthly_sales(8).assign(shop=name) for name in (-20, 2))
    table.to_csv("data.csv", index=False)
    flags = "--by", "shop", "--horizon", 1, "--no-backtest", "--out", "model.json"
    assert run("forecast", "data.csv", *flags, *QUICK).table()["shop"].tolist() == [-20, 2]
    assert list(gpsmith.load("model.json").update(pd.read_csv("data.csv"))) == ["-20", "2"]


def test_a_loggers_counter_and_events_are_no_covariates():
    table = monthly_sales(14).assign(event=None)
    table = pd.concat([table[:1].assign(sales=None, event="Logged"), table])
    table.insert(0, "No", [70, *range(70, 84)])
    table.to_csv("data.csv", index=False)
    result = run("forecast", "data.csv", "--horizon", 1, "--no-backtest", *QUICK)
    assert result.table()["time"].tolist() == ["2016-03-01"]
    assert "Columns not used: 'No'" in result.err


def test_redirected_output_is_utf_8_under_any_locale():
    code = "from gpsmith._cli.printing import *; prepare_streams(); show('\\u0141\\xf3d\\u017a')"
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert io.TextIOWrapper(io.BytesIO(result.stdout), "utf-8").read() == "Łódź\n"
