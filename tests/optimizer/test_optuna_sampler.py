"""Optuna's own conformance suite, and what it leaves unchecked."""

import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers

from gpsmith.optuna import AdditiveSampler


class TestConformance(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.SingleOnlySamplerTestCase,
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
