"""Classes, counts, bounds and quantiles from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from cli.running import run

import gpsmith

QUICK = ("--max-evaluations", 5, "--seed", 0, "--out", "model.json", "--json")
X = np.linspace(0, 1, 40)


def search(y, *flags):
    pd.DataFrame({"x": X, "y": y}).to_csv("rows.csv", index=False)
    result = run("search", "rows.csv", *QUICK, *flags)
    return json.loads(result.out) if result.status == 0 else result


@pytest.mark.parametrize(
    ("labels", "flags"), [(["no", "yes"], ()), ([0, 1], ("--likelihood", "class"))]
)
def test_labels_give_a_classifier(labels, flags):
    y = np.repeat(labels, 20)
    assert search(y, *flags)["likelihood"] == "class"
    table = run("predict", "model.json", "rows.csv").table()
    assert list(table) == ["label", *(f"p_{label}" for label in labels)]
    assert (table.label == y).mean() > 0.9
    assert run("predict", "model.json", "rows.csv", "--quantiles", "0.5").refuses("classes")


def test_the_mean_column_holds_the_mean_and_quantiles_follow():
    y = np.exp(4 * X + np.random.default_rng(0).normal(0, 0.5, 40))
    assert search(y)["warping"] == "log"
    table = run("predict", "model.json", "rows.csv", "--quantiles", "0.5,0.9").table()
    assert list(table) == ["mean", "lower", "upper", "q0.5", "q0.9"]
    model = gpsmith.load("model.json")
    np.testing.assert_allclose(table["q0.5"], model.predict_quantiles(X[:, None], [0.5])[:, 0])
    np.testing.assert_allclose(table["mean"], model.predict(X[:, None]))
    assert (table["mean"] > 1.05 * table["q0.5"]).all()
    assert run("predict", "model.json", "rows.csv", "--quantiles", "50").refuses("--quantiles")


def test_bounds_and_counts():
    y = np.random.default_rng(0).poisson(1 + 4 * X).clip(0, 5)
    assert search(y, "--likelihood", "count", "--bounds", ",5")["likelihood"] == "count"
    assert run("predict", "model.json", "rows.csv").table().upper.max() == 5
    assert search(y, "--bounds", "0,4").refuses("above the bound 4")
    assert search(y, "--bounds", "4").refuses("LOW,HIGH")
    assert search(y + 0.5, "--likelihood", "count").refuses("row 1", "whole number")
