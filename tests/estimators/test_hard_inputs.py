"""Inputs on which other GP tools are known to fail."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gpsmith import GPRegressor, KernelSearchRegressor, load

MONTHS = np.arange(96.0)


def noise(n, scale, seed=0):
    return np.random.default_rng(seed).normal(0, scale, n)


def seasonal(t=MONTHS):
    return (
        50
        + 0.2 * t
        + 6 * np.sin(2 * np.pi * t / 12)
        + 2 * np.cos(4 * np.pi * t / 12)
        + noise(len(t), 0.5)
    )


def search(x, y, **settings):
    settings = {"max_evaluations": 30, "random_state": 0, **settings}
    return KernelSearchRegressor(**settings).fit(x if np.ndim(x) == 2 else pd.Series(x), y)


def main_period(model):
    return next(period for component in model.components_ for period in component.periods)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strategy", ["auto", "dtergens"])
def test_a_yearly_cycle_is_found_for_any_seed(strategy, seed):
    model = search(MONTHS, seasonal(), strategy=strategy, random_state=seed)
    assert main_period(model) == pytest.approx(12, rel=0.01)


@pytest.mark.parametrize("scatter", [0.0, 0.1])
def test_a_finely_sampled_sine_has_its_own_period(scatter):
    t = np.arange(0, 8, 0.05)
    assert main_period(search(t, np.sin(2 * np.pi * t) + noise(160, scatter))) == pytest.approx(
        1, rel=0.01
    )


def test_the_unit_of_time_changes_only_the_unit_of_the_period():
    t = np.arange(108.0)
    dates = pd.Series(pd.date_range("2001-01-01", periods=108, freq="MS"))
    seconds = (dates - pd.Timestamp(0)).dt.total_seconds()
    expected = search(t[:96], seasonal()).predict(t[96:, None])
    for times, year in [(dates, 365.25), (pd.Series(2001 + t / 12), 1), (seconds, 365.25 * 86400)]:
        model = search(times[:96], seasonal())
        assert main_period(model) == pytest.approx(year, rel=0.01)
        assert_allclose(model.predict(times[96:]), expected, atol=0.3)


@pytest.mark.parametrize("estimator", [GPRegressor(), KernelSearchRegressor()])
def test_a_constant_target_and_a_single_row(estimator):
    estimator.fit(MONTHS[:, None], np.full(96, 7.5))
    assert_allclose(estimator.predict_interval([[3.0], [1e4]]), 7.5)
    assert "constant" in estimator.describe()
    with pytest.raises(ValueError, match="too few rows"):
        estimator.fit([[1.0]], [2.0])


@pytest.mark.parametrize("estimator", [GPRegressor(), KernelSearchRegressor(max_evaluations=8)])
def test_a_column_constant_in_training_is_ignored_and_named(estimator):
    X = pd.DataFrame({"t": MONTHS, "site": 3.0})
    estimator.fit(X, seasonal())
    assert_allclose(estimator.predict(X.assign(site=900.0)), estimator.predict(X))
    assert "'site'" in estimator.describe()


@pytest.mark.parametrize("n_inducing", [None, 30])
def test_repeated_inputs_without_noise(n_inducing):
    X = np.repeat(np.linspace(0, 5, 20), 3)[:, None]
    mean, std = GPRegressor(n_inducing=n_inducing).fit(X, np.sin(X[:, 0])).predict(X, True)
    assert_allclose(mean, np.sin(X[:, 0]), atol=1e-2)
    assert (std >= 0).all()


def test_an_exact_line_has_narrow_intervals():
    model = search(np.arange(10.0), np.arange(10.0))
    assert str(model.kernel_) == "LIN"
    assert_allclose(model.predict_interval([[4.5], [12.0]]), [[4.5, 12.0]] * 2, atol=0.05)


def test_a_quadratic_kernel_on_a_wiggly_target_has_no_negative_variance():
    model = GPRegressor("LIN * LIN").fit(MONTHS[:, None], np.sin(MONTHS))
    assert (model.predict(np.linspace(-500, 500, 999)[:, None], True)[1] > 0).all()


def test_missing_targets_are_dropped_and_counted():
    y, kept = seasonal(), MONTHS % 5 > 0
    model = search(MONTHS, np.where(kept, y, np.nan))
    assert "20 rows" in model.describe()
    assert_allclose(
        model.predict(MONTHS[:, None]), search(MONTHS[kept], y[kept]).predict(MONTHS[:, None])
    )


def test_fast_cycles_are_not_noise():
    t = np.linspace(0, 1, 300)
    model = search(t, np.sin(10 * np.pi * t) + noise(300, 0.3), max_evaluations=15)
    assert main_period(model) == pytest.approx(0.2, rel=0.02)


def test_the_targets_unit_changes_only_the_unit_of_the_model():
    small, large = (search(MONTHS, y, warping=None) for y in (seasonal(), seasonal() * 1e6 + 1e9))
    new = MONTHS[:, None] + 20
    assert small.kernel_ == large.kernel_
    assert_allclose(
        (np.array(large.predict_interval(new)) - 1e9) / 1e6, small.predict_interval(new), rtol=1e-4
    )


@pytest.mark.parametrize("estimator", [GPRegressor(), KernelSearchRegressor(max_evaluations=15)])
def test_the_interval_holds_its_share_of_new_observations(estimator):
    x = np.random.default_rng(1).uniform(0, 20, (4300, 1))
    y = np.sin(x[:, 0]) + noise(4300, 0.3)
    lower, upper = (
        estimator.set_params(random_state=0).fit(x[:300], y[:300]).predict_interval(x[300:])
    )
    assert 0.925 < np.mean((lower < y[300:]) & (y[300:] < upper)) < 0.975


def test_a_model_loads_in_a_new_process_and_takes_a_row(tmp_path):
    model, path = search(MONTHS, seasonal()), tmp_path / "model.json"
    model.save(path)
    assert (load(path).predict([[100.0]], True) == np.array(model.predict([[100.0]], True))).all()
    script = "import gpsmith, sys; model = gpsmith.load(sys.argv[1]).update([[96]], [80]); "
    script += "print(model.predict([[97]])[0])"
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    before = model.predict([[97.0]])[0]
    assert float(printed.stdout) == pytest.approx(
        model.update([[96.0]], [80.0]).predict([[97.0]])[0]
    )
    assert float(printed.stdout) > before


def test_few_inputs_repeated_many_times_need_little_memory():
    x = np.repeat(np.linspace(0, 10, 100), 500)
    tracemalloc.start()
    model = GPRegressor(random_state=0).fit(x[:, None], np.sin(x) + noise(50_000, 0.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6  # one matrix over all rows would take 20 GB
    assert_allclose(model.predict(x[::500, None]), np.sin(x[::500]), atol=0.05)


def test_clustered_points_without_noise_raise_no_warning():
    x = np.repeat([0.0, 1.0, 5.0], 10) + noise(30, 1e-4)  # pytest turns warnings into errors
    assert search(x, np.cos(x)).score(x[:, None], np.cos(x)) > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_white_noise_gets_a_flat_prediction(seed):
    model = search(MONTHS, 10 + noise(96, 1.0, seed), max_evaluations="auto")
    assert "no structure found" in model.describe().lower()
    assert np.ptp(model.predict(np.arange(200.0)[:, None])) < 1e-6


@pytest.mark.parametrize("additive", [False, True])
def test_a_decay_towards_zero_stays_positive(additive):
    decay = 100 * np.exp(-MONTHS / 15)
    y = np.abs(decay + noise(96, 0.5)) if additive else decay * np.exp(noise(96, 0.1))
    assert np.min(search(MONTHS, y).predict_interval(np.arange(200.0)[:, None])) >= 0


@pytest.mark.parametrize("warping", [None, "log"])
def test_components_add_up_to_the_prediction(warping):
    X = MONTHS[:, None]
    model = GPRegressor("(LIN + PER) * (SE + PER)", warping=warping).fit(X, seasonal() + 1000)
    parts, prediction = model.decompose(X + 10), model.predict(X + 10)
    assert parts.shape == (96, 5)
    assert_allclose(parts.sum(axis=1), np.log(prediction) if warping else prediction)


@pytest.mark.parametrize("row", [0, 40, 95])
def test_one_gross_outlier_is_named_and_the_season_survives(row):
    y = seasonal()
    y[row] *= 10
    model = search(MONTHS, y)
    assert main_period(model) == pytest.approx(12, rel=0.01)
    assert f"row {row + 1} " in model.describe()
    assert_allclose(model.predict(MONTHS[:, None]), seasonal(), atol=2)


def test_a_periodic_factor_that_does_nothing_has_no_period():
    model = GPRegressor("LIN * PER", random_state=0).fit(MONTHS[:, None], MONTHS + noise(96, 2.0))
    assert model.components_[0].periods == []


@pytest.mark.parametrize("levels", [["a", "b"], [0.0, 1.0]])
@pytest.mark.parametrize("swing", [0, 1])
def test_a_count_of_rows_is_time_if_it_matters_beside_an_offset_that_dwarfs_it(levels, swing):
    which = np.random.default_rng(1).integers(2, size=96)
    X = pd.DataFrame({"t": MONTHS, "instrument": np.array(levels)[which]})
    y = 1000 * which + swing * np.sin(MONTHS / 3) + noise(96, 0.2)
    model = KernelSearchRegressor(max_evaluations=3, random_state=0).fit(X, y)
    assert ("Ignored column 't'" in model.describe()) == (not swing)


def test_a_kernel_with_hundreds_of_parameters_gets_the_evidence_of_a_newton_fit(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 1)) + 0.05 * rng.normal(size=(60, 110))
    y = np.sin(X.mean(axis=1)) + noise(60, 0.1)

    def score():
        search = KernelSearchRegressor(
            strategy="greedy", base_kernels=["SE"], max_evaluations=1, warping=None, random_state=0
        )
        return search.fit(X, y).candidates_[0].score

    by_newton = score()
    monkeypatch.setattr("gpsmith._gp.fitting.fit._MOST_FOR_NEWTON", 50)
    assert 0 < abs(score() - by_newton) < 1
