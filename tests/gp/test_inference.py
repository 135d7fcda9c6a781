import numpy as np
import pytest
from expressions import (
    LEAVES,
    bind,
    central_differences,
    draw_theta,
    kernels,
    quick,
    reference_gram,
    rows,
)
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from gpsmith import Kernel
from gpsmith._gp.data import Data
from gpsmith._gp.inference import sparse
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.inference.windowed import Windowed
from gpsmith._gp.linalg import FitError, cholesky
from gpsmith._kernels.covariance import Covariance


def make_data(n=40, known=False):
    rng = np.random.default_rng(3)
    return Data(rows(n), rng.normal(size=n), rng.uniform(0, 0.5, n) if known else None)


def assert_gradient(engine, cov):
    theta = draw_theta(cov.size + 1)
    value, gradient = engine.value_and_gradient(cov, theta)
    assert value == pytest.approx(engine.value(cov, theta))
    slopes = central_differences(lambda t: engine.value(cov, t), theta, h=1e-4)
    assert_allclose(gradient, slopes, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("leaf", LEAVES)
def test_gradients_of_every_base_kernel(leaf, known):
    data = make_data(known=known)
    assert_gradient(Exact(data), bind(leaf))
    assert_gradient(Sparse(data, data.X[:7]), bind(f"{leaf} + MAT12"))


@quick
@given(kernels())
def test_gradients_of_nested_expressions(kernel):
    data = make_data()
    assert_gradient(Exact(data), bind(kernel))
    assert_gradient(Sparse(data, data.X[:7]), bind(f"{kernel} + MAT12"))


@pytest.mark.parametrize("kept", [0, 2**23])
def test_sparse_gradient_over_many_blocks(monkeypatch, kept):
    monkeypatch.setattr(sparse, "_KEPT_ENTRIES", kept)
    data = make_data(1300)
    assert_gradient(Sparse(data, data.X[:9]), bind("LIN * RQ + PER(a) + WN * LIN(b)"))


@quick
@given(kernels())
def test_exact_likelihood_is_the_normal_density(kernel):
    cov, data = bind(kernel), make_data(known=True)
    theta = draw_theta(cov.size + 1)
    K = reference_gram(cov, theta, data.X) + np.diag(np.exp(theta[-1]) + data.known_noise)
    assert Exact(data).value(cov, theta) == pytest.approx(multivariate_normal(cov=K).logpdf(data.y))


@pytest.mark.parametrize(
    ("text", "theirs"),
    [
        ("SE", sk.RBF(2.0)),
        ("RQ", sk.RationalQuadratic(2.0, 2.0)),
        ("PER", sk.ExpSineSquared(2.0, 2.0)),
        ("MAT12", sk.Matern(2.0, nu=0.5)),
        ("MAT32", sk.Matern(2.0, nu=1.5)),
        ("PER * MAT52", sk.Matern(2.0, nu=2.5) * sk.ExpSineSquared(2.0, 2.0)),
    ],
)
def test_exact_predictions_match_scikit_learn(text, theirs):
    rng = np.random.default_rng(0)
    X, y, new = rng.uniform(-4, 4, (50, 1)), rng.normal(size=50), rng.uniform(-6, 6, (30, 1))
    cov = Covariance(Kernel.parse(text), ["x"])
    engine, theta = Exact(Data(X, y)), np.full(cov.size + 1, np.log(2.0))
    oracle = GaussianProcessRegressor(2.0 * theirs, alpha=2.0, optimizer=None).fit(X, y)
    mean, covariance = oracle.predict(new, return_cov=True)
    posterior = engine.condition(cov, theta)
    assert_allclose(posterior.predict(new), [mean, covariance.diagonal()], atol=1e-10)
    assert_allclose(posterior.covariance(new), covariance, atol=1e-10)
    assert engine.value(cov, theta) == pytest.approx(oracle.log_marginal_likelihood_value_)


@quick
@given(kernels())
def test_sparse_equals_exact_when_every_row_is_inducing(kernel):
    cov, data, new = bind(kernel), make_data(known=True), rows(9, seed=5)
    theta, exact, full = draw_theta(cov.size + 1), Exact(data), Sparse(data, data.X)
    assert full.value(cov, theta) == pytest.approx(exact.value(cov, theta), abs=1e-5)
    expected = exact.condition(cov, theta).predict(new)
    assert_allclose(full.condition(cov, theta).predict(new), expected, atol=1e-3, rtol=1e-3)
    assert Sparse(data, data.X[:5]).value(cov, theta) <= exact.value(cov, theta) + 1e-6


def long_series(text, theta, n):
    rng, cov = np.random.default_rng(0), Covariance(Kernel.parse(text), ["t"])
    X = np.sort(rng.uniform(-2, 2, (n, 1)), axis=0)
    K = cov.gram(theta[:-1], X) + np.exp(theta[-1]) * np.eye(n)
    return cov, Data(X, np.linalg.cholesky(K) @ rng.normal(size=n))


def test_windows_are_close_to_the_exact_gp():
    theta = np.log([1.0, 1.0, 0.05, 0.5, 0.1, 0.01])
    cov, data = long_series("PER + MAT12", theta, 2600)
    exact, windowed, new = Exact(data), Windowed(data), np.linspace(-2.1, 2.1, 200)[:, None]
    assert windowed.value(cov, theta) == pytest.approx(exact.value(cov, theta), abs=0.005 * 2600)
    mean, variance = exact.condition(cov, theta).predict(new)
    local_mean, local_variance = windowed.condition(cov, theta).predict(new)
    assert np.abs((local_mean - mean) / np.sqrt(variance)).max() < 0.2
    assert_allclose(local_variance, variance, rtol=0.05)


def test_windowed_gradient():
    cov, data = long_series("SE + MAT32", np.zeros(5), 700)
    assert_gradient(Windowed(data), cov)


def test_jitter_rescues_a_singular_matrix_but_not_a_broken_one():
    assert cholesky(np.ones((5, 5)))[1] > 0
    for broken in (np.array([[1.0, 2.0], [2.0, 1.0]]), np.full((2, 2), np.nan)):
        with pytest.raises(FitError):
            cholesky(broken)
