"""The one rule that weighs members and sets their spread."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from gpsmith import KernelSearchRegressor
from gpsmith._model.validation import HeldOut, LeaveOneOut
from gpsmith._selection.stacking import _crps_form, calibrate, stack


def weights(errors, prior=None, n_independent=None):
    prior = np.ones(len(errors)) if prior is None else np.array(prior)
    held = [HeldOut(e, np.full(len(e), np.median(np.abs(e)) / 0.674), np.empty(0)) for e in errors]
    return stack(held, prior, n_independent or errors.shape[1])


def test_independent_errors_are_weighed_about_by_their_precision():
    errors = np.random.default_rng(0).normal(size=(3, 5000)) * [[1.0], [2.0], [100.0]]
    assert weights(errors) == pytest.approx([0.8, 0.2, 0.0], abs=0.07)


def test_equal_members_keep_their_prior():
    errors = np.tile(np.random.default_rng(0).normal(size=50), (2, 1))
    assert weights(errors, [1.0, 3.0]) == pytest.approx([0.25, 0.75], abs=1e-3)


def test_few_independent_predictions_leave_the_weights_near_their_prior():
    errors = np.random.default_rng(0).normal(size=200) * [[1.0], [1.3]]
    assert weights(errors, n_independent=2)[0] < 0.6 < 0.95 < weights(errors)[0]


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_member_that_overflows_gets_no_weight(bad):
    errors = np.random.default_rng(0).normal(size=(2, 80))
    errors[1, 0] = bad
    assert weights(errors) == pytest.approx([1, 0])


def test_the_crps_of_a_mixture_is_its_integral():
    rng, w = np.random.default_rng(0), np.array([0.2, 0.5, 0.3])
    errors, sd = rng.normal(size=(3, 4)), rng.uniform(0.3, 2, (3, 4))
    x = np.linspace(-15, 15, 60_001)[:, None, None]
    cdf = (w[:, None] * norm.cdf(x, errors, sd)).sum(axis=1)
    integral = np.trapezoid((cdf - (x[:, 0] >= 0)) ** 2, x.ravel(), axis=0).mean()
    assert w @ _crps_form(errors, sd) @ w == pytest.approx(integral, rel=1e-3)


@pytest.mark.parametrize("size", [0.5, 1.0, 1.5])
def test_the_scale_is_that_of_the_held_out_errors(size):
    z = np.random.default_rng(0).normal(0, size, 5000)
    scale = calibrate(HeldOut(z, np.ones(5000), z), LeaveOneOut(), 0.0)[1]
    assert scale == pytest.approx(size**2, rel=0.06)


def test_a_warping_that_suits_the_noise_but_not_the_effects_does_little_harm():
    """Two effects add up, and the noise is a share of their sum."""

    def table(n, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({name: rng.choice(list("abcdefgh"), n) for name in "uv"})
        sizes = dict(zip("abcdefgh", np.geomspace(0.02, 10, 8), strict=True))
        return X, (X.u.map(sizes) + X.v.map(sizes)) * rng.lognormal(0, 0.1, n)

    (X, y), (new, actual) = table(50, 0), table(500, 1)
    errors = {}
    for warping in ("auto", "log"):
        search = KernelSearchRegressor(warping=warping, max_evaluations=12, random_state=0)
        errors[warping] = np.std(search.fit(X, y).predict_mean(new) - actual)
    assert errors["auto"] < 0.8 * errors["log"]
