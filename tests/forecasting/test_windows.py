"""The GP on windows of the past: its algebra, and its life as a member of a Forecaster."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecasting.made_up import noise, series
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel

from gpsmith import Forecaster, load
from gpsmith._forecasting.series import Series
from gpsmith._model.paths import correlated_normals
from gpsmith._model.windows import regression
from gpsmith._model.windows.member import WindowMember


def heat_wave():
    """Load every 3 hours. Cooling starts at 25°, peaks at 15:00, and grows after a hot day."""
    times = pd.date_range("2023-01-01", periods=8 * 150, freq="3h")
    highs = 24 + np.convolve(noise(152, 9), np.ones(3) / 3, "valid")
    highs[-2:] = np.quantile(highs, 0.95)
    afternoon = np.exp(-(((times.hour.to_numpy() - 15) / 5) ** 2))
    heat = highs.repeat(8) - 8 * (1 - afternoon)
    stored = np.maximum(np.roll(highs, 1) - 25, 0).repeat(8)
    truth = 400 + 80 * afternoon + np.maximum(heat - 25, 0) * afternoon * (10 + 2 * stored)
    return pd.DataFrame({"ds": times, "heat": heat, "y": truth + noise(len(times), 5, seed=1)})


TABLE = heat_wave()
PAST, FUTURE = TABLE[:-8], TABLE[-8:].drop(columns="y")


@pytest.fixture(scope="module")
def model():
    return Forecaster(max_evaluations=2).fit(PAST)


def test_the_gradient_is_that_of_central_differences():
    rng = np.random.default_rng(0)
    groups, Y = [rng.normal(size=(20, k)) for k in (3, 1, 2)], rng.normal(size=(20, 4))
    theta = regression.prior_centre(3) + rng.normal(size=8)

    def loss(theta):
        return regression.loss_and_gradient(theta, groups, Y)

    slopes = [(loss(theta + h)[0] - loss(theta - h)[0]) / 2e-5 for h in 1e-5 * np.eye(8)]
    assert_allclose(loss(theta)[1], slopes, rtol=1e-5, atol=1e-7)


def test_rolling_forecasts_are_those_of_scikit_learn_on_the_windows_that_had_ended():
    rng = np.random.default_rng(0)
    X, Y, ended = rng.normal(size=(15, 2)), rng.normal(size=(13, 3)), np.arange(-1, 14).clip(0)
    theta = np.log([0.25, 1.0, 2.0, 0.3])
    found = regression.forecast_rolling([X], np.zeros((15, 3, 1)), Y, theta, ended)
    kernel = 2.0 * Matern(2.0, nu=1.5) + DotProduct(1.0) + WhiteKernel(0.3)
    for i in 2, 8, 14:
        peer = GaussianProcessRegressor(kernel, optimizer=None).fit(X[: i - 1], Y[: i - 1])
        mean, sd = peer.predict(X[[i]], return_std=True)
        assert_allclose(found.mean[i], mean[0], atol=1e-6)
        assert found.variance[i] == pytest.approx(sd[0, 0] ** 2)


def test_no_rolling_forecast_has_seen_its_own_outputs():
    rng = np.random.default_rng(0)
    X, basis, Y = (rng.normal(size=(12, *shape)) for shape in [(2,), (3, 2), (3,)])
    first, second = (
        regression.forecast_rolling([X], basis, each, np.zeros(4), np.arange(12)).mean
        for each in (Y, Y + 5 * (np.arange(12) >= 8)[:, None])
    )
    assert_allclose(first[:9], second[:9])
    assert not np.allclose(first[9], second[9])


def test_a_hot_afternoon_after_a_hot_day(model):
    assert_allclose(model.forecast(8, FUTURE)["mean"], TABLE["y"][-8:], rtol=0.15)
    assert "a GP on windows of the recent past" in model.describe()


def test_paths_and_totals_agree_with_the_forecast_within_and_beyond_its_reach(model):
    future = TABLE[:80].drop(columns="y").assign(ds=TABLE["ds"][:80] + pd.Timedelta(days=149))
    table = model.forecast(80, future, level=0.8)
    paths = model.sample(80, future, n_samples=4000, random_state=0).to_numpy()
    for column, share in ("lower", 0.1), ("upper", 0.9):
        assert_allclose((paths < table[[column]].to_numpy()).mean(axis=1), share, atol=0.04)
    totals = model.forecast(80, future, level=0.8, cumulative=True)
    assert_allclose(totals["upper"], np.quantile(paths.cumsum(axis=0), 0.9, axis=1), rtol=0.02)


def test_a_forecast_hardly_depends_on_the_horizon(model):
    assert_allclose(model.forecast(6, FUTURE)["mean"], model.forecast(8, FUTURE)["mean"][:6], 0.03)


def test_it_is_saved_and_then_updated_at_another_phase_and_over_a_gap(model, tmp_path):
    model.save(tmp_path / "model.json")
    opened = load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(opened.forecast(8, FUTURE), model.forecast(8, FUTURE))
    opened.update(TABLE[-7:-6])
    assert opened._lone.model.by_lead
    assert_allclose(opened.forecast(6, FUTURE)["mean"], TABLE["y"][-6:], rtol=0.15)


@pytest.mark.parametrize(("old", "new"), [('"cycle":8', '"cycle":0'), ('"stride":8', '"stride":3')])
def test_damaged_windows_are_refused(model, old, new, tmp_path):
    model.save(path := tmp_path / "model.json")
    text = json.dumps(json.loads(path.read_text()), separators=(",", ":"))
    path.write_text(text.replace(old, new))
    with pytest.raises(ValueError, match="windows do not suit"):
        load(path)


def test_a_faint_short_cycle_is_not_the_main_one():
    t = np.arange(12 * 30)
    y = 10 * np.sin(2 * np.pi * t / 12) + 0.3 * (t % 3) + noise(len(t), 0.1)
    gp = Forecaster(periods=[3, 12], max_evaluations=1).fit(pd.Series(y))._lone.model.lead
    assert WindowMember.propose(gp, np.inf)[0].layout.cycle == 12


def test_long_paths_have_the_spread_of_exact_ones():
    def correlation(X):
        gaps = np.abs(X - X.T)
        return 0.5 * np.exp(-gaps / 2000) + 0.5 * np.exp(-gaps / 20) * np.cos(gaps / 4)

    X = np.arange(1500.0)[:, None]
    totals = correlated_normals(correlation, X, 0, 1500, np.random.default_rng(0)).sum(axis=1)
    assert totals.std() == pytest.approx(np.sqrt(correlation(X).sum()), rel=0.06)


def test_long_paths_need_no_matrix_of_all_their_steps():
    model = Forecaster(max_evaluations=1).fit(series(noise(30), "h"))
    tracemalloc.start()
    model.sample(4000, n_samples=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 4


def test_where_windows_lead_a_typing_error_is_left_out_without_a_search(model):
    fitted = model._lone
    [entry] = fitted.model.by_lead
    led = replace(fitted.model, by_lead=(entry._replace(weights=(0.9,) * len(entry.leads)),))
    fitted = replace(fitted, selection=replace(fitted.selection, model=led))
    typed = TABLE[-8:].assign(y=TABLE["y"][-8:] * [1, 1, 1, 1, 1, 10, 1, 1])
    new = Series(None, pd.Index(typed["ds"]), typed["y"].to_numpy(), typed[["heat"]].to_numpy())
    assert len(TABLE) - 3 in fitted.updated(new, fitted.inputs).model.dataset.outliers
