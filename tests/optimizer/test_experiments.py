"""What real experiments need: branches, batches, restarts, noise, and results that change."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import gpsmith
from gpsmith import Optimizer, minimize

UNIT = {"low": 0, "high": 1}
SQUARE = {"x": UNIT, "y": UNIT}


def told(function, n, **options):
    optimizer = Optimizer(SQUARE, random_state=0, **options)
    for x, y in np.random.default_rng(0).random((n, 2)):
        optimizer.add({"x": x, "y": y}, function(x, y))
    return optimizer


def test_the_best_branch_is_found_though_most_of_it_is_worst():
    space = {"kind": {"choices": ["flat", "slope", "well"]}}
    space |= {name: UNIT | {"when": {"kind": ["well"]}} for name in "xy"}
    space["t"] = UNIT | {"when": {"kind": ["slope"]}}

    def loss(p):
        assert list(p)[1:] == {"flat": [], "slope": ["t"], "well": ["x", "y"]}[p["kind"]]
        if p["kind"] == "well":
            return 8 * ((p["x"] - 0.85) ** 2 + (p["y"] - 0.1) ** 2)
        return 0.3 + p.get("t", 0.2)

    found = minimize(loss, space, max_evaluations=45, random_state=0)
    assert found.best.value < 1e-3
    assert sum(trial.params["kind"] == "flat" for trial in found.trials) == 1


def test_an_order_lets_the_model_judge_choices_that_it_never_saw():
    grades = [f"grade {i}" for i in range(21)]
    optimizer = Optimizer({"grade": {"choices": grades, "ordered": True}}, random_state=0)
    for i in range(0, 21, 2):
        optimizer.add({"grade": grades[i]}, (i - 13) ** 2)
    assert optimizer.ask().params == {"grade": "grade 13"}


def test_a_batch_is_spread_when_the_optimum_is_on_a_bound():
    batch = told(lambda x, y: x + (y - 0.5) ** 2, 10).ask_batch(8)
    points = np.array([list(trial.params.values()) for trial in batch])
    assert pdist(points, "chebyshev").min() > 0.02
    assert np.abs(points - [0, 0.5]).max(axis=1).min() < 0.05


def test_a_converged_run_restarts_and_finds_a_better_basin():
    def loss(p):
        x = np.array(list(p.values()))
        return -np.exp(-8 * ((x - 0.4) ** 2).sum()) - 1.5 * np.exp(-40 * ((x - 0.88) ** 2).sum())

    found = minimize(loss, dict.fromkeys("xyz", UNIT), max_evaluations=120, random_state=0)
    values = np.array([trial.value for trial in found.trials])
    assert values[:25].min() > -1.01
    assert values.min() < -1.49
    assert np.mean(values[40:] < np.minimum.accumulate(values)[40:] + 1e-3) < 0.4


def test_the_recommendation_sees_through_a_lucky_result():
    noise = np.random.default_rng(1)
    optimizer = told(lambda x, y: (x - 0.3) ** 2 + (y - 0.6) ** 2 + noise.normal(0, 0.1), 150)
    optimizer.add({"x": 0.6, "y": 0.35}, optimizer.best.value - 0.01)
    assert optimizer.best.id == 150
    assert optimizer.recommend() == pytest.approx({"x": 0.3, "y": 0.6}, abs=0.15)


def test_predictions_are_in_the_units_and_directions_of_the_user():
    def outcomes(x, y):
        return {"yield": 80 - 50 * (x - 0.3) ** 2, "load": math.exp(6 * y)}

    options = {"objectives": {"yield": "max"}, "constraints": ["load <= 100"]}
    optimizer = told(outcomes, 30, **options)
    for name, (mean, sd) in optimizer.predict({"x": 0.5, "y": 0.7}).items():
        assert abs(mean - outcomes(0.5, 0.7)[name]) < 4 * sd < 0.05 * mean
    with pytest.raises(ValueError, match="no model yet"):
        told(outcomes, 2, **options).predict({"x": 0.5, "y": 0.7})


def test_a_large_true_value_is_modelled():
    optimizer = told(lambda x, y: 0.1 + 0.05 * (x - 0.3) ** 2 + 0.01 * y, 20)
    optimizer.add({"x": 1.0, "y": 1.0}, 500)
    assert not optimizer._study.history().without_penalties().failed.any()
    assert optimizer.predict({"x": 1.0, "y": 1.0})["value"][0] > 0.2  # above all the others
    assert optimizer.predict({"x": 0.3, "y": 0})["value"][0] == pytest.approx(0.1, abs=0.01)


def test_a_result_outside_the_space_informs_the_model_but_is_never_the_best(caplog):
    optimizer = told(lambda x, y: -x + y, 12)
    optimizer.add({"x": 1.5, "y": 0}, -1.5)
    assert "x is 1.5" in caplog.text
    assert optimizer.trials[12].status == "complete"
    assert max(optimizer.best.params["x"], optimizer.recommend()["x"]) <= 1
    assert optimizer.ask().params == {"x": 1, "y": 0}


def test_a_corrected_or_cancelled_result_leaves_no_trace(tmp_path):
    clean, mended = (told(lambda x, y: (x - 0.3) ** 2 + y, 14) for _ in range(2))
    right = mended.trials[5].value
    mended.correct(5, -810.0)
    wasted = mended.ask()
    assert mended.best.id == 5
    mended.correct(5, right)
    mended.tell(wasted, -99.0)
    mended.cancel(wasted)
    mended.save(tmp_path / "study")
    mended = gpsmith.load(tmp_path / "study")
    assert mended.trials == [*clean.trials, gpsmith.Trial(14, wasted.params, None, "cancelled")]
    assert mended.predict(wasted.params) == clean.predict(wasted.params)
    with pytest.raises(ValueError, match="was cancelled"):
        mended.tell(wasted, 1.0)
    with pytest.raises(ValueError, match="no result to correct"):
        mended.correct(mended.ask(), 1.0)


def test_outcomes_are_checked_and_tabled():
    space = {"id": {"low": 1, "high": 9, "type": "int"}, "depth": UNIT}
    optimizer = Optimizer(space, objectives={"yield": "max"}, constraints=["dept <= 3"])
    params = {"id": 2, "depth": 0.5}
    for value, message in [
        (1.0, "each outcome by name"),
        ({"yield": 1}, "Did you mean 'depth'"),
        ({"Yield": 1, "dept": 1}, "though it has 'Yield'"),
        ({"yield": "1", "dept": 1}, "Use one number"),
    ]:
        with pytest.raises(ValueError, match=message):
            optimizer.add(params, value)
    optimizer.add(params, pd.Series({"yield": 5, "dept": 1, "hours": 2}))
    optimizer.add(params, {"yield": 7, "dept": math.nan})
    expected = {
        "id_": [0, 1],
        "id": [2, 2],
        "depth": [0.5, 0.5],
        "yield": [5.0, 7.0],
        "dept": [1.0, math.nan],
        "hours": [2.0, math.nan],
        "status": ["complete", "failed"],
        "feasible": [True, False],
    }
    pd.testing.assert_frame_equal(optimizer.to_frame(), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("objectives", "message"),
    [
        (["a"], "Use a dictionary"),
        ({"a": "maximise"}, "'min', 'max'"),
        ({"x": "min"}, "no variable"),
    ],
)
def test_bad_objectives(objectives, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(SQUARE, objectives=objectives)
