import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from gpsmith import KernelSearchRegressor
from gpsmith._discovery.stacking import stacking_weights


def weights(errors, prior=None):
    prior = np.ones(len(errors)) if prior is None else np.array(prior)
    probabilities = norm.pdf(errors, scale=np.sqrt((errors**2).mean(axis=1, keepdims=True)))
    return stacking_weights(errors, probabilities, prior)


def test_independent_errors_are_weighed_about_by_their_precision():
    errors = np.random.default_rng(0).normal(size=(3, 5000)) * [[1.0], [2.0], [100.0]]
    assert weights(errors) == pytest.approx([0.8, 0.2, 0.0], abs=0.05)


def test_equal_members_keep_their_prior():
    errors = np.tile(np.random.default_rng(0).normal(size=50), (2, 1))
    assert weights(errors, [1.0, 3.0]) == pytest.approx([0.25, 0.75], abs=1e-3)


def test_a_member_that_overflows_gets_no_weight():
    errors = np.random.default_rng(0).normal(size=(2, 80))
    errors[1, 0] = np.inf
    assert stacking_weights(errors, np.ones((2, 80)), np.ones(2)) == pytest.approx([1, 0])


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
