"""Inference on a lattice, against dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import cholesky, solve_triangular, toeplitz

from gpsmith import GPRegressor, Kernel, KernelSearchRegressor, load
from gpsmith._gp.data import Data
from gpsmith._gp.inference.choice import choose_inference
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Needs
from gpsmith._gp.inference.toeplitz import Toeplitz, ToeplitzPosterior
from gpsmith._gp.inference.toeplitz_algebra import ToeplitzMatrix
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.covariance import Covariance
from gpsmith._search.gp_scorer import GPScorer


def rows(n, gaps=0):
    rng = np.random.default_rng(0)
    t = np.delete(np.linspace(-1.7, 1.7, n), rng.choice(np.arange(1, n - 1), gaps, replace=False))
    X = np.c_[t, rng.normal(size=len(t)), rng.integers(0, 3, len(t))]
    return Data(X, np.sin(9 * t) + 0.1 * rng.normal(size=len(t)))


def bound(text):
    cov = Covariance(Kernel.parse(text), "txc", "c")
    return cov, np.append(np.random.default_rng(1).normal(0, 0.4, cov.size), -4.0)


@pytest.mark.parametrize("n", [2, 3, 17, 400])
def test_toeplitz_algebra(n):
    c = np.exp(-np.arange(n) / 7) * np.cos(np.arange(n)) + 0.1 * (np.arange(n) == 0)
    T, dense, V = ToeplitzMatrix(c), toeplitz(c), np.random.default_rng(0).normal(size=(2, n))
    inverse = np.linalg.inv(dense)
    assert T.log_determinant == pytest.approx(np.linalg.slogdet(dense)[1])
    assert_allclose(T.solve(V), V @ inverse, atol=1e-10)
    assert_allclose(T.inverse_diagonal(), inverse.diagonal())
    assert_allclose(T.whiten(V[0]), solve_triangular(cholesky(dense).T, V[0], lower=True))
    for wanted in np.array([n - 1]), np.arange(0, n, 2):  # by FFT if long, and by recursion
        assert_allclose(T.inverse_rows(wanted), inverse[wanted], atol=1e-10)
    sums = [np.trace(V.T @ V - inverse, k) for k in range(n)]
    assert_allclose(T.diagonal_sums(V), sums, atol=1e-9)


def test_a_matrix_that_is_no_covariance_is_refused():
    with pytest.raises(FitError):
        ToeplitzMatrix(np.array([1.0, 0.9, -0.9]))


@pytest.mark.parametrize("gaps", [0, 1, 40])
@pytest.mark.parametrize(
    "text",
    [
        "MAT12(t) + PER(t) * SE(t) + WN + C",
        "LIN(t) + MAT32(t) + AFTER(t) + BEFORE2(t) * LIN(t)",
        "LIN(x, t) + SE(x) + CAT(c) + RQ(t)",
        "PER(t) * LIN(x) + MAT52(t)",
        "LIN(t)",
    ],
)
def test_everything_matches_dense_algebra(text, gaps):
    data, (cov, theta) = rows(200, gaps), bound(text)
    ours, dense = Toeplitz(data).at(cov, theta), Exact(data).at(cov, theta)
    assert ours.value == pytest.approx(dense.value, abs=1e-5)
    for a, b in zip(ours.gradient_and_information(), dense.gradient_and_information(), strict=True):
        assert_allclose(a, b, atol=1e-6 * np.abs(b).max())
    ours, dense = (method(data).condition(cov, theta) for method in (Toeplitz, Exact))
    assert isinstance(ours, ToeplitzPosterior)
    new = np.array([[-1.9, 0.2, 0], [0.0123, -1, 1], [2.2, 0.5, 7]])
    assert_allclose(ours.predict(new), dense.predict(new), atol=1e-5)
    assert_allclose(ours.covariance(new), dense.covariance(new), atol=1e-5)
    assert_allclose(ours.left_out()[1:3], dense.left_out()[1:3], atol=1e-5)


@pytest.mark.parametrize("text", ["SE(t)", "PER(t) + MAT32(t) + LIN(t)"])
@pytest.mark.parametrize("log_noise", [-12, -18, -26])
def test_nearly_singular_kernels(text, log_noise):
    X, (cov, theta) = rows(300, 3).X, bound(text)
    data, theta = Data(X, np.sin(3 * X[:, 0])), np.append(0 * theta[:-1], log_noise)
    expected = Exact(data).value(cov, theta)
    assert Toeplitz(data).value(cov, theta) == pytest.approx(expected, abs=0.01)


def test_the_choice():
    def chosen(data, text=None, n_inducing="auto"):
        return choose_inference(data, Needs(n_inducing, 0, text and bound(text)[0])).name

    data = rows(3000, 50)
    assert chosen(data) == chosen(data, "LIN(x) + SE(t)", None) == "lattice"
    assert chosen(data, "LIN(t) * SE(t)") == "windowed"
    assert chosen(data._replace(known_noise=np.ones(2950))) == "windowed"
    assert chosen(data, n_inducing=50) == "sparse"
    assert chosen(data._replace(X=data.X**3)) == "windowed"
    assert chosen(data.take(np.r_[0, 0:500])) == chosen(rows(100)) == "exact"


def test_a_search_sees_every_row_and_its_model_is_saved(monkeypatch, tmp_path):
    seen, score = set(), GPScorer.__call__
    monkeypatch.setattr(
        GPScorer, "__call__", lambda s, job: seen.add(len(s.problem.observed.y)) or score(s, job)
    )
    t = np.arange(2600.0)[:, None]
    y = np.sin(2 * np.pi * t[:, 0] / 3.3) + np.random.default_rng(0).normal(0, 0.3, 2600)
    search = KernelSearchRegressor(max_evaluations=7, warping=None, random_state=0).fit(t, y)
    assert seen == {2600}
    assert_allclose(search.predict(t[-5:] + 5), np.sin(2 * np.pi * (t[-5:, 0] + 5) / 3.3), atol=0.1)
    search.save(tmp_path / "model.json")
    assert_allclose(load(tmp_path / "model.json").predict(t[:5], True), search.predict(t[:5], True))


def test_a_model_on_a_lattice_exports_and_takes_a_row_off_it():
    t = np.arange(200.0)[:, None]
    model = GPRegressor("MAT32 + LIN", random_state=0).fit(t, rows(200).y)
    assert_allclose(model.to_sklearn().predict(t[:9] + 0.5), model.predict(t[:9] + 0.5), atol=1e-6)
    before = model.predict([[3.0]])
    assert_allclose(model.update([[900.123]], [0.0]).predict([[3.0]]), before, atol=1e-3)
