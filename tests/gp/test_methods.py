"""Every method in METHODS, against dense algebra on the kernels' NumPy formulas.

A new method is walked without a change here, if `build` can make it. On these few rows, an
approximate method must be exact.
"""

import numpy as np
import pytest
from expressions import central_differences, reference_gram
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from gpsmith import Kernel
from gpsmith._gp.data import Data
from gpsmith._gp.inference.choice import METHODS, choose_inference
from gpsmith._gp.inference.protocol import Needs
from gpsmith._kernels.covariance import Covariance

N = 24
NEW = np.array([[-2.3], [0.05], [0.4], [2.5]])
STATE = {"sparse": lambda data: {"Z": data.X}}  # of the methods that have fields without defaults


def build(method, data):
    return method(data, **STATE.get(method.name, lambda data: {})(data))


class Case:
    def __init__(self, method, text, noise):
        rng = np.random.default_rng(0)
        known, factor = (rng.uniform(0.2, 2, N) if kind in noise else None for kind in "kf")
        self.data = Data(np.linspace(-2, 2, N)[:, None], rng.normal(size=N), known, factor)
        self.cov = cov = Covariance(Kernel.parse(text), ["t"])
        self.theta = rng.normal(-0.3, 0.3, cov.size + 1)
        self.inference = build(method, self.data).settled(cov, self.theta)
        self.posterior = self.inference.condition(cov, self.theta)
        gram = reference_gram(cov, self.theta, np.vstack([self.data.X, NEW]))
        white = cov.white(cov.embed(self.theta[:-1], np.vstack([self.data.X, NEW])))
        self.K = gram - np.diag(white)
        fitted = (white[:N] + np.exp(self.theta[-1])) * (1 if factor is None else factor)
        self.noise = fitted + (0 if known is None else known)

    def dense(self, known, wanted):
        noisy = self.K[np.ix_(known, known)] + np.diag(self.noise[known])
        gain = np.linalg.solve(noisy, self.K[np.ix_(known, wanted)]).T
        joint = self.K[np.ix_(wanted, wanted)] - gain @ self.K[np.ix_(known, wanted)]
        return gain @ self.data.y[known], joint


@pytest.fixture(
    scope="module",
    params=[
        (method, *case)
        for method in METHODS
        for case in [("PER * MAT32 + MAT12", ""), ("LIN + MAT12", "k"), ("MAT12 + LIN * WN", "kf")]
    ],
    ids=lambda p: f"{p[0].name}: {p[1]}",
)
def case(request):
    return Case(*request.param)


def test_the_score_is_the_normal_density(case):
    expected = multivariate_normal(cov=case.K[:N, :N] + np.diag(case.noise)).logpdf(case.data.y)
    assert case.inference.value(case.cov, case.theta) == pytest.approx(expected, abs=1e-6)


def test_the_gradient_and_the_information(case):
    inference, cov, theta = case.inference, case.cov, case.theta
    slopes = central_differences(lambda t: inference.value(cov, t), theta, h=1e-5)
    assert_allclose(inference.value_and_gradient(cov, theta)[1], slopes, atol=1e-5)
    assert_allclose(inference.at(cov, theta).gradient(), slopes, atol=1e-5)
    if inference.has_information:
        gradient, information = inference.at(cov, theta).gradient_and_information()
        assert_allclose(gradient, slopes, atol=1e-5)
        assert np.linalg.eigvalsh(information).min() > -1e-9


def test_predictions_their_covariance_and_their_parts(case):
    mean, joint = case.dense(np.arange(N), N + np.arange(len(NEW)))
    assert_allclose(case.posterior.predict(NEW), [mean, joint.diagonal()], atol=1e-6)
    assert_allclose(case.posterior.covariance(NEW), joint, atol=1e-6)
    parts = case.posterior.term_means(NEW)
    assert_allclose(parts.sum(axis=0), mean, atol=1e-6)
    assert_allclose(case.posterior.predict(NEW, terms=[0])[0], parts[0], atol=1e-9)


def test_rows_that_are_left_out(case):
    left_out = case.posterior.left_out()
    assert left_out.rows.tolist() == list(range(N))
    for i in range(N):
        mean, joint = case.dense(np.delete(np.arange(N), i), [i])
        assert_allclose([left_out.mean[i], left_out.variance[i]], [mean[0], joint[0, 0]], atol=1e-6)


def test_a_forecast_from_some_rows_and_taking_the_others(case):
    mean, joint = case.dense(np.arange(18), np.arange(18, N))
    ahead = case.inference.forecast(case.cov, case.theta, np.arange(18), case.data.X[18:])
    assert_allclose(ahead, [mean, joint.diagonal()], atol=1e-6)
    regrown = case.inference.on(case.data.take(np.arange(18))).on(case.data)
    assert_allclose(
        regrown.condition(case.cov, case.theta).predict(NEW), case.posterior.predict(NEW)
    )


@pytest.mark.parametrize(
    ("n", "needs", "name"),
    [(100, Needs(), "exact"), (5000, Needs(None), "exact"), (100, Needs(7), "sparse")],
)
def test_the_choice_follows_the_setting(n, needs, name):
    X = np.random.default_rng(0).normal(size=(n, 2))
    assert choose_inference(Data(X, X[:, 0]), needs).name == name
