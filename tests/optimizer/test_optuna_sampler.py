"""Optuna's own conformance suite, and what it leaves unchecked."""

import inspect
import pickle
import re

import numpy as np
import optuna
import pytest
from optuna.testing import pytest_samplers

import gpsmith.optuna
from gpsmith._optimizer import from_optuna
from gpsmith._optimizer.from_optuna import infer_space
from gpsmith.optuna import AdditiveSampler


class TestConformance(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: AdditiveSampler(seed=0)


def loss(trial):
    x = trial.suggest_float("x", -1, 1, step=0.1)
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    n = trial.suggest_int("n", 3, 21, step=3)
    width = trial.suggest_int("width", 1, 64, log=True)
    kind = trial.suggest_categorical("kind", ["a", None, 2.5])
    return (x - 0.6) ** 2 + rate + abs(n - 18) / 10 + 1 / width + (kind is not None)


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_optimises_without_falling_back_to_random_draws(direction, sign, monkeypatch):
    study = optuna.create_study(direction=direction, sampler=AdditiveSampler(seed=0))
    study.optimize(lambda trial: sign * loss(trial), n_trials=1)
    monkeypatch.delattr(optuna.samplers.RandomSampler, "sample_independent")
    study.optimize(lambda trial: sign * loss(trial), n_trials=59)
    assert sign * study.best_value < 0.05


def test_a_pickled_sampler_goes_on_alike():
    study = optuna.create_study(sampler=AdditiveSampler(seed=0, structure=[("x", "n"), ("x", "?")]))
    study.optimize(loss, n_trials=14)
    twin = pickle.loads(pickle.dumps(study))
    for each in (study, twin):
        each.optimize(loss, n_trials=4)
    assert [t.params for t in study.trials] == [t.params for t in twin.trials]


def test_running_failed_and_pruned_trials_are_not_repeated():
    def grid(trial):
        return trial.suggest_int("a", 0, 4) + trial.suggest_int("b", 0, 4)

    study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    study.optimize(grid, n_trials=11)
    for state in (optuna.trial.TrialState.FAIL, optuna.trial.TrialState.PRUNED) * 2:
        grid(trial := study.ask())
        study.tell(trial, state=state)
    running = [study.ask() for _ in range(10)]
    for name in "ab":  # each has shown only "a" when the next one is sampled
        for trial in running:
            trial.suggest_int(name, 0, 4)
    assert len({(t.params["a"], t.params["b"]) for t in study.trials}) == 25


def test_constraints_steer_the_search():
    def bounded(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_constraint("product", 0.25 - x * y)
        return x + y

    study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    study.optimize(bounded, n_trials=25)
    assert study.best_value == pytest.approx(1, abs=5e-3)


def test_several_directions_give_a_front():
    def both(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x, np.sqrt(x) - 5 * (y - 0.2) ** 2

    study = optuna.create_study(
        sampler=AdditiveSampler(seed=0), directions=["minimize", "maximize"]
    )
    study.optimize(both, n_trials=30)
    assert sum(abs(trial.params["y"] - 0.2) < 0.03 for trial in study.best_trials) >= 12


def test_conditional_parameters_are_modelled():
    def branching(trial):
        if trial.suggest_categorical("kind", ["plain", "deep"]) == "plain":
            return 0.3 + trial.suggest_float("rate", 0, 1)
        x = trial.suggest_float("x", -5, 5)
        if trial.suggest_int("layers", 1, 2) == 1:
            return 0.2 + (x - 3) ** 2 / 50
        return (
            (x - 3) ** 2
            + (trial.suggest_float("rate", 0, 10) - 2) ** 2
            + trial.suggest_float("y", 0, 1)
        ) / 50

    study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    study.optimize(branching, n_trials=60)
    assert study.best_value < 2e-3
    conditions = infer_space(study.trials, {}).conditions
    assert conditions == {"x": {"kind": [1]}, "layers": {"kind": [1]}, "y": {"layers": [2]}}


def test_a_range_may_change_or_depend_on_another_parameter():
    def nested(trial, high):
        x = trial.suggest_float("x", 0.1, high)
        return (x - 3) ** 2 + (trial.suggest_float("y", 0, x) - 1) ** 2

    study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    study.optimize(lambda trial: nested(trial, 2), n_trials=12)
    study.optimize(lambda trial: nested(trial, 5), n_trials=20)
    assert study.best_value < 1e-2


def test_no_private_name_of_optuna_is_used():
    for module in (gpsmith.optuna, from_optuna):
        assert not re.findall(r"\b(?!self\b|gpsmith\b)\w+\._[a-z]\w*", inspect.getsource(module))


def test_parameters_that_are_fixed_from_outside_are_allowed_for():
    def tied(trial):
        a, b, c = (trial.suggest_int(name, 0, 9) for name in "abc")
        return (a - 2) ** 2 + (b - a) ** 2 + (c - 5) ** 2

    study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    study.optimize(tied, n_trials=15)
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.PartialFixedSampler({"a": 8}, study.sampler)
    study.optimize(tied, n_trials=15)
    study.sampler = AdditiveSampler(seed=0)
    for _ in range(5):
        study.enqueue_trial({"a": 8})
    study.optimize(tied, n_trials=5)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 35
    assert min(trial.value for trial in study.trials[15:]) == 36


@pytest.mark.parametrize("sign", [1, -1])
def test_pruned_trials_lead_the_way_in_every_bracket(sign):
    def curve(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.report(sign * (5 + (x - 0.7) ** 2), 0)
        if trial.number:
            raise optuna.TrialPruned
        return sign * (x - 0.7) ** 2

    study = optuna.create_study(
        direction="minimize" if sign > 0 else "maximize",
        sampler=AdditiveSampler(seed=0),
        pruner=optuna.pruners.HyperbandPruner(max_resource=81),
    )
    study.enqueue_trial({"x": 0.7})
    study.optimize(lambda trial: trial.should_prune() or curve(trial), n_trials=14)
    history = from_optuna.read_history(
        study.trials, study.directions, infer_space(study.trials, {}), {}
    )[0]
    assert not history.failed.any()
    assert history.Y[:, 0] == pytest.approx((history.X[:, 0] - 0.7) ** 2)
    assert min(abs(trial.params["x"] - 0.7) for trial in study.trials[10:]) < 0.02


def test_more_parameters_than_a_space_holds():
    def wide(trial):
        return sum(trial.suggest_float(f"x{i:03}", 0, 1) for i in range(600))

    study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    study.optimize(wide, n_trials=11)
    best = min(study.trials[:10], key=lambda trial: trial.value)
    assert study.trials[10].params["x599"] == best.params["x599"]
