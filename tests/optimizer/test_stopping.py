"""When a run ends, and what the model still expects of it."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from gpsmith import Optimizer, minimize
from gpsmith._optimizer import stopping
from gpsmith._optimizer.optimizer import analysis_of

LINE = {"x": {"low": 0, "high": 1}}


def test_a_value_that_is_good_enough_must_be_feasible_and_is_remembered(tmp_path):
    def run():
        options = {"objectives": {"y": "max"}, "constraints": ["g <= 0.8"], "random_state": 0}
        outcomes = lambda p: {"y": p["x"], "g": p["x"]}  # noqa: E731
        return minimize(outcomes, LINE, stop_at=0.79, checkpoint=tmp_path / "study", **options)

    study = run()
    assert 0.79 <= study.best.value <= 0.8
    assert study.best == study.trials[-1] == run().trials[-1]


def test_patience_counts_from_the_last_gain_but_spares_the_design():
    for values, count in ([0], 13), ([5] * 11 + [4], 15):
        told = itertools.chain(values, itertools.repeat(values[-1]))
        study = minimize(lambda p, told=told: next(told), LINE, max_evaluations=50, patience=3)
        assert len(study.trials) == count


def test_a_time_limit_and_a_callback(monkeypatch):
    calls = []
    monkeypatch.setattr(stopping, "time", SimpleNamespace(monotonic=lambda: 10 * len(calls)))
    assert len(minimize(lambda p: calls.append(p) or 1, LINE, max_time=25).trials) == 3
    study = minimize(lambda p: 7, LINE, callback=lambda _, trial: trial.value + trial.id == 8)
    assert len(study.trials) == 2


@pytest.mark.parametrize(
    "options", [{}, {"stop_at": "9"}, {"patience": 0}, {"max_time": -1}, {"callback": 3}]
)
def test_bad_rules(options):
    with pytest.raises(ValueError, match=next(iter(options), "when to stop")):
        minimize(lambda p: 1, LINE, **options)


def test_a_run_says_when_all_points_were_tried(caplog):
    space = {"a": {"choices": np.array([1, 2, 3])}, "b": {"choices": np.array(["x", "y"])}}
    study = minimize(lambda p: p["a"], space, max_evaluations=20)
    assert len(study.trials) == 6
    assert "all points were tried" in caplog.text
    study.ask()
    assert "from trial 6 on they repeat" in caplog.text


def test_the_expected_gain_is_in_the_users_units_and_runs_out():
    study = Optimizer({"x": LINE["x"], "y": LINE["x"]}, objectives={"v": "max"}, random_state=0)
    gains = []
    for count in (10, 15):
        for _ in range(count):
            p = (trial := study.ask()).params
            study.tell(trial, 1000 - 500 * (p["x"] - 0.2) ** 2 - 900 * (p["y"] - 0.9) ** 2)
        gains.append((analysis_of(study).outlook.in_all, 1000 - study.best.value))
    (early, left), (late, _) = gains
    assert left / 3 < early < 3 * left
    assert late < early / 20


def test_little_is_expected_once_the_best_results_crowd_under_a_ceiling():
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 3, (4, 6))
    study = Optimizer({name: {"choices": list(range(6))} for name in "abcd"}, random_state=0)
    for row in rng.integers(6, size=(40, 4)).tolist():
        study.add(dict(zip("abcd", row, strict=True)), 100 * expit(effects[range(4), row].sum()))
    assert study.best.value < 0.1
    assert 0 < analysis_of(study).outlook.in_all < 2
