"""Periods that a periodogram's top peak gets wrong."""

import numpy as np
import pandas as pd
import pytest

from gpsmith import KernelSearchRegressor
from gpsmith._gp.fitting.geometry import Geometry


def periods(x, y):
    return [peak.period for peak in Geometry(x[:, None], y).peaks[0]]


def wave(x, period, harmonics=(1,)):
    return sum(np.sin(2 * np.pi * k * x / period + k) for k in harmonics)


@pytest.fixture(params=["even", "uneven"])
def x(request):
    x = np.sort(np.random.default_rng(0).uniform(-3, 3, 140))
    return np.linspace(-3, 3, 140) if request.param == "even" else x


def noise(n):
    return np.random.default_rng(1).normal(0, 0.2, n)


def test_a_wave_whose_size_passes_through_zero_is_not_taken_for_its_side_band(x):
    assert periods(x, x * wave(x, 0.7) + noise(140))[0] == pytest.approx(0.7, rel=0.02)


def test_a_wave_without_its_fundamental_is_not_taken_for_a_harmonic(x):
    y = wave(x, 0.9, (2, 3, 5)) + np.sin(x) + noise(140)
    assert periods(x, y)[0] == pytest.approx(0.9, rel=0.02)


def test_a_sinusoid_is_not_taken_for_a_multiple(x):
    assert periods(x, wave(x, 0.4) + noise(140))[0] == pytest.approx(0.4, rel=0.02)


def nightly():
    rng = np.random.default_rng(2)
    t = np.append(
        rng.uniform(-3000, -500, 8), rng.integers(60, size=150) + rng.uniform(0, 0.3, 150)
    )
    return t, wave(t, 5.3) + 0.8 * wave(t, 1.02) + noise(158)


def test_a_few_old_rows_and_nightly_clumps_hide_no_period():
    assert sorted(periods(*nightly())[:2]) == pytest.approx([1.02, 5.3], rel=0.01)


@pytest.mark.parametrize("strategy", ["auto", "dtergens"])
def test_a_search_ends_with_those_periods(strategy):
    t, y = nightly()
    search = KernelSearchRegressor(strategy=strategy, max_evaluations=20, random_state=0)
    found = search.fit(pd.DataFrame({"time": t}), y)._model.lead.periods()
    assert all(pytest.approx(period, rel=0.01) in found for period in (1.02, 5.3))


def test_a_wave_along_one_column_shows_under_the_effect_of_another():
    X = np.random.default_rng(3).uniform(-2, 2, (150, 3))
    y = 0.5 * wave(X[:, 0], 0.5) + 3 * X[:, 1] ** 2 + noise(150)
    assert Geometry(X, y).peaks[0][0].period == pytest.approx(0.5, rel=0.02)
