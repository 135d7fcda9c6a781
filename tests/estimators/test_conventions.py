import numpy as np
import pandas as pd
import pytest
from expressions import EXEMPT, central_differences
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpsmith import GPRegressor, KernelSearchRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.uniform(0, 10, 60), "b": rng.normal(5, 100, 60)})
y = np.sin(X.a) + X.b / 200 + rng.normal(0, 0.1, 60)


@parametrize_with_checks(
    [GPRegressor(), KernelSearchRegressor(max_evaluations=4)],
    expected_failed_checks=lambda _: EXEMPT,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_fit_matches_scikit_learn_in_the_users_units():
    model = GPRegressor(warping=None, random_state=0).fit(X, y)
    found = model.components_[0].parameters
    scales = [found["SE.lengthscale[a]"], found["SE.lengthscale[b]"]]
    kernel = found["variance"] / y.var(ddof=0) * RBF(scales) + WhiteKernel(np.exp(model.theta_[-1]))
    oracle = GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True).fit(X, y)
    assert_allclose(model.predict(X + 1, True), oracle.predict(X + 1, True), atol=1e-8)
    assert model.log_marginal_likelihood() == pytest.approx(oracle.log_marginal_likelihood_value_)
    best = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
    assert model.log_marginal_likelihood() > best.log_marginal_likelihood_value_ - 0.5


@pytest.mark.parametrize("n_inducing", [None, 12])
def test_the_public_gradient(n_inducing):
    model = GPRegressor("SE + LIN(b)", n_inducing=n_inducing, max_iter=0).fit(X, y)
    slopes = central_differences(model.log_marginal_likelihood, model.theta_)
    assert_allclose(
        model.log_marginal_likelihood(eval_gradient=True)[1], slopes, rtol=1e-4, atol=1e-5
    )


def test_columns_are_matched_by_name():
    model = GPRegressor(max_iter=0).fit(X, y)
    assert_allclose(model.predict(X[["b", "a"]].assign(extra="x")), model.predict(X.to_numpy()))
    with pytest.raises(ValueError, match=r"lacks the column 'a'.*Did you mean 'A'"):
        model.predict(X.rename(columns={"a": "A"}))


def test_samples_agree_with_the_mean_and_the_interval():
    model = KernelSearchRegressor(max_evaluations=10, random_state=0).fit(X, y)
    draws, (mean, std) = model.sample_y(X[:5], 4000, random_state=0), model.predict(X[:5], True)
    assert_allclose(draws.mean(axis=1), mean, atol=0.02)
    assert_allclose(draws.std(axis=1), std, rtol=0.08)
    assert_allclose(
        np.quantile(draws, [0.1, 0.9], axis=1), model.predict_interval(X[:5], 0.8), atol=0.03
    )


@pytest.mark.parametrize("criterion", ["auto", "bic", "holdout"])
def test_candidates_are_ranked_and_can_be_selected(criterion):
    model = KernelSearchRegressor(criterion=criterion, max_evaluations=12, random_state=0).fit(X, y)
    scores = [candidate.score for candidate in model.candidates_]
    assert scores == sorted(scores, reverse=True)
    assert model.select().kernel_ == model.kernel_
    assert model.select(0).kernel_ == model.candidates_[0].kernel
    assert model.select(-1).score(X, y) < 0.9 < model.select().score(X, y)


def test_base_kernels_bound_the_search():
    model = KernelSearchRegressor(base_kernels=["SE(a)", "LIN(b)"], max_evaluations=12).fit(X, y)
    words = {word for c in model.candidates_ for word in str(c.kernel).split()}
    assert words == {"SE(a)", "LIN(b)", "+", "*"}


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KernelSearchRegressor(strategy="gredy"), "Did you mean 'greedy'"),
        (KernelSearchRegressor(criterion="aic"), "criterion is 'aic'"),
        (KernelSearchRegressor(max_evaluations=0), "max_evaluations is 0"),
        (KernelSearchRegressor(max_time=-1), "max_time is -1"),
        (KernelSearchRegressor(base_kernels="SE"), "Give a list"),
        (KernelSearchRegressor(base_kernels=["SE(c)"]), "column 'c'"),
        (GPRegressor(n_inducing=0), "n_inducing is 0"),
        (GPRegressor(warping="log"), "cannot take"),
        (GPRegressor(warping="cube"), "warping is 'cube'"),
    ],
)
def test_a_bad_argument_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)
