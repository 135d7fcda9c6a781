"""A long series' forecasts follow its latest cycles where a backtest says that they should."""

import numpy as np
import pytest

from gpsmith import GPRegressor
from gpsmith._discovery.latest_cycles import with_latest_cycles

T = np.arange(2600.0)[:, None]
CYCLE = np.sin(2 * np.pi * T[:, 0] / 12)
NOISE = np.random.default_rng(0).normal(0, 0.2, len(T))


def fixed_cycle(y):
    model = GPRegressor("PER", transform=None, random_state=0).fit(T[:-12], y[:-12])._model
    return model, model.training.geometry(np.arange(len(T) - 12))


def error(model, truth):
    return np.abs(model.predict(model.training.schema.standardise(T[-12:])) - truth[-12:]).mean()


def test_a_spell_of_large_cycles_is_forecast_to_go_on():
    truth = CYCLE * (2 + np.cos(T[:, 0] / 412))
    model, geometry = fixed_cycle(truth + NOISE)
    mixed = with_latest_cycles(model, geometry, np.inf)
    assert error(mixed, truth) < 0.4 * error(model, truth)
    assert mixed.members[0].kernel == model.members[0].kernel
    assert sum(member.weight for member in mixed.members) == pytest.approx(1)


def test_a_steady_cycle_is_not_harmed():
    model, geometry = fixed_cycle(CYCLE + NOISE)
    assert error(with_latest_cycles(model, geometry, np.inf), CYCLE) < 0.04


def test_nothing_is_added_once_the_time_is_up():
    model, geometry = fixed_cycle(CYCLE * (2 + np.cos(T[:, 0] / 412)) + NOISE)
    assert with_latest_cycles(model, geometry, 0.0) is model
