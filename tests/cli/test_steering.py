"""Required terms, groups, weights and explanations from the command line."""

import numpy as np
import pandas as pd
import pytest
from cli.running import run

import gpsmith

QUICK = ("--max-evaluations", 3, "--seed", 0, "--out", "model.json", "--likelihood", "gaussian")


@pytest.fixture(autouse=True)
def trial(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"patient": np.arange(40) // 4, "n": rng.integers(1, 4, 40)})
    frame = frame.assign(dose=rng.uniform(0, 9, 40), age=rng.uniform(20, 70, 40))
    frame.assign(y=frame.dose + rng.normal(0, 1, 40)).to_csv("trial.csv", index=False)


def test_groups_and_weights_are_no_inputs_and_update_finds_them():
    flags = "--groups", "patient", "--weights", "n", "--include", "SE(dose, lengthscale=4)"
    result = run("search", "trial.csv", *QUICK, *flags)
    assert "10 groups of 'patient'" in result.out
    assert "SE(dose, lengthscale=4)" in result.out
    pd.read_csv("trial.csv")[:8].eval("patient = patient + 9").to_csv("more.csv", index=False)
    assert run("update", "model.json", "more.csv").status == 0
    summary = gpsmith.load("model.json").summary_
    assert list(summary.inputs) == ["dose", "age"]
    assert "11 groups" in " ".join(summary.notes)


def test_bad_flags_are_refused():
    assert run("search", "trial.csv", "--groups", "patiant").refuses("patient")
    assert run("search", "trial.csv", "--target", "y", "--weights", "y").refuses("--weights")
    assert run("search", "trial.csv", "--include", "PER(dose, period=-1)").refuses("character 18")


def test_contributions_add_up_to_the_mean():
    run("search", "trial.csv", *QUICK, "--columns", "dose,age")
    table = run("predict", "model.json", "trial.csv", "--explain").table()
    assert list(table) == ["mean", "lower", "upper", "(base)", "from dose", "from age"]
    assert table.iloc[:, 3:].sum(axis=1).tolist() == pytest.approx(table["mean"].tolist(), abs=1e-4)


def test_contributions_add_up_to_the_chance_of_each_label():
    frame = pd.read_csv("trial.csv")
    labels = pd.cut(frame.y, 3, labels=["low", "middle", "high"])
    gpsmith.GPClassifier(max_iter=3).fit(frame[["dose", "age"]], labels).save("model.json")
    table = run("predict", "model.json", "trial.csv", "--explain").table()
    chances = table.filter(like="p_").max(axis=1).tolist()
    assert table.iloc[:, -3:].sum(axis=1).tolist() == pytest.approx(chances, abs=1e-4)
