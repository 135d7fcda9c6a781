"""Means and quantiles of a mixture under each warping, against its own draws and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import lognorm

from gpsmith import GPRegressor, KernelSearchRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 6, (40, 1))
Y = np.exp(np.sin(X[:, 0]) + RNG.normal(0, 0.6, 40))
NEW = np.array([[1.0], [4.5], [9.0]])


def test_one_gp_under_a_logarithm_is_lognormal():
    model = GPRegressor(warping="log", random_state=0).fit(X, Y)
    mean, sd = GPRegressor(warping=None, random_state=0).fit(X, np.log(Y)).predict(NEW, True)
    truth = lognorm(sd, scale=np.exp(mean))
    assert_allclose(model.predict(NEW, return_std=True), [truth.mean(), truth.std()], rtol=1e-5)
    assert_allclose(model.predict_mean(NEW), truth.mean(), rtol=1e-5)
    assert_allclose(model.predict_quantiles(NEW, [0.1, 0.9]).T, truth.ppf([[0.1], [0.9]]), 1e-5)


@pytest.mark.parametrize("warping", [None, "sqrt", "log"])
def test_a_mixture_agrees_with_its_draws(warping):
    search = KernelSearchRegressor(warping=warping, max_evaluations=12, random_state=0).fit(X, Y)
    assert search.warping_ == warping
    draws, levels = search.sample_y(NEW, 200_000, random_state=0), [0.4, 0.5, 0.9]
    shares = (draws[:, None] <= search.predict_quantiles(NEW, levels)[..., None]).mean(axis=2)
    assert_allclose(shares[:2], [levels] * 2, atol=0.005)
    if warping:
        assert_allclose(search.predict_mean(NEW)[:2], draws.mean(axis=1)[:2], rtol=0.01)
        assert_allclose(search.predict(NEW), search.predict_mean(NEW))


@pytest.mark.parametrize("quantiles", [[], [0.0], [0.5, 1.0], ["a"], [[0.5]], [np.nan]])
def test_bad_quantiles_are_named(quantiles):
    with pytest.raises(ValueError, match=r"quantiles is .* between 0 and 1"):
        GPRegressor(max_iter=0).fit(X, Y).predict_quantiles(NEW, quantiles)
