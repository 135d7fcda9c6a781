"""Batches of rows, and classes that share one factorisation."""

import numpy as np
import pytest
from expressions import bind, central_differences, draw_theta, reference_gram, rows
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel

from gpsmith import GPClassifier, Kernel
from gpsmith._gp.data import Data
from gpsmith._gp.inference import exact
from gpsmith._gp.inference.batches import Batches
from gpsmith._kernels.covariance import Covariance

COV = bind("LAP * CAT + LIN")
THETA = draw_theta(COV.size + 1)
DATA = Data(rows(50), np.random.default_rng(1).normal(size=50))


def test_lap_is_the_laplacian_kernel_of_scikit_learn():
    X, cov = rows(20)[:, :2], Covariance(Kernel.parse("LAP"), ("a", "b"), [])
    theta = draw_theta(cov.size)
    lengths = np.exp(theta[cov.slots[0][0]["lengthscale"]])
    expected = np.exp(theta[cov.variances[0]]) * laplacian_kernel(X / lengths, gamma=1)
    assert_allclose(cov.gram(theta, X), expected)


@pytest.mark.parametrize(
    "engine", [Batches.at_random(DATA, 20), Batches.nearby(DATA, 20, COV, THETA)]
)
def test_batches_hold_each_row_once_and_count_as_independent(engine):
    assert sorted(np.concatenate(engine.batches)) == list(range(50))
    assert max(map(len, engine.batches)) <= 20
    K = reference_gram(COV, THETA[:-1], DATA.X) + np.exp(THETA[-1]) * np.eye(50)
    parts = [multivariate_normal(cov=K[np.ix_(r, r)]).logpdf(DATA.y[r]) for r in engine.batches]
    value, gradient = engine.value_and_gradient(COV, THETA)
    assert value == pytest.approx(sum(parts))
    slopes = central_differences(lambda theta: engine.value(COV, theta), THETA)
    assert_allclose(gradient, slopes, rtol=1e-4, atol=1e-5)


def draw_classes(n, count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    chances = softmax(X @ rng.normal(size=(3, count)) + np.linspace(0, 2, count), axis=1)
    return X, (chances.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)


@pytest.mark.parametrize("count", [2, 5])
def test_classes_are_as_well_calibrated_as_by_the_true_model(count):
    X, y = draw_classes(3400, count)
    ours, true = (m.fit(X[:400], y[:400]) for m in (GPClassifier("LIN"), LogisticRegression()))
    losses = [log_loss(y[400:], model.predict_proba(X[400:])) for model in (ours, true)]
    assert losses[0] < 1.05 * losses[1]
    assert_allclose(ours.predict_proba(X[400:]).mean(axis=0), np.bincount(y) / 3400, atol=0.05)


def test_ten_classes_need_no_more_factorisations_than_two(monkeypatch):
    calls, cholesky = [], exact.cholesky
    monkeypatch.setattr(exact, "cholesky", lambda *a, **k: calls.append(1) or cholesky(*a, **k))
    counts = []
    for count in (2, 10):
        X, y = draw_classes(300, count)
        GPClassifier("LAP", max_iter=0).fit(X, y).predict_proba(X)
        counts.append(len(calls) - sum(counts))
    assert 0 < counts[1] <= counts[0]
