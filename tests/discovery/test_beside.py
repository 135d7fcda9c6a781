"""A long series' forecasts follow its latest cycles where a backtest says that they should."""

import numpy as np
import pytest

from gpsmith import GPRegressor
from gpsmith._discovery.structural.beside import with_parts

T = np.arange(2600.0)[:, None]
CYCLE = np.sin(2 * np.pi * T[:, 0] / 12)
NOISE = np.random.default_rng(0).normal(0, 0.2, len(T))


def fixed_cycle(y):
    return GPRegressor("PER", transform=None, random_state=0).fit(T[:-12], y[:-12])._model


def error(model, truth):
    return np.abs(model.predict(model.training.schema.standardise(T[-12:])) - truth[-12:]).mean()


def test_a_spell_of_large_cycles_is_forecast_to_go_on():
    truth = CYCLE * (2 + np.cos(T[:, 0] / 412))
    model = fixed_cycle(truth + NOISE)
    mixed = with_parts(model, np.inf)
    assert error(mixed, truth) < 0.4 * error(model, truth)
    assert mixed.members[0].kernel == model.members[0].kernel
    assert sum(member.weight for member in mixed.members) == pytest.approx(1)


def test_a_steady_cycle_is_not_harmed():
    model = fixed_cycle(CYCLE + NOISE)
    assert error(with_parts(model, np.inf), CYCLE) < 0.04


def test_a_function_without_noise_stays_exact():
    model = GPRegressor("SE", random_state=0).fit(T[:40], np.sin(T[:40, 0] / 5))._model
    assert with_parts(model, np.inf) is model


def test_nothing_is_added_once_the_time_is_up():
    model = fixed_cycle(CYCLE * (2 + np.cos(T[:, 0] / 412)) + NOISE)
    assert with_parts(model, 0.0) is model
