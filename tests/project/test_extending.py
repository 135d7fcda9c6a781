"""A method of inference and a likelihood can be added without a change to any source file."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import gpsmith
from gpsmith._gp.inference.choice import METHODS
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Inference
from gpsmith._gp.likelihoods.distributions import ALL, Distribution
from gpsmith._gp.likelihoods.protocol import Likelihood, Tilt
from gpsmith._gp.likelihoods.registry import LIKELIHOODS

X = np.linspace(0, 6, 60)[:, None]
TRUTH = np.sin(X[:, 0])
Y = TRUTH + np.random.default_rng(0).logistic(0, 0.1, 60)


@dataclass(frozen=True, eq=False)
class Cautious(Inference):
    """Fits its parameters on every other row."""

    name = "cautious"

    stride: int = 2

    @classmethod
    def offer(cls, data, needs):
        return cls(data)

    def at(self, cov, theta):
        return Exact(self.data.take(slice(None, None, self.stride))).at(cov, theta)

    def condition(self, cov, theta):
        return Exact(self.data).condition(cov, theta)


@dataclass
class Logistics(Distribution):
    centre: np.ndarray
    scale: np.ndarray

    def mean(self):
        return self.centre

    def variance(self):
        return stats.logistic.var(0, self.scale)

    def log_density(self, y):
        return stats.logistic.logpdf(y, self.centre, self.scale)

    def cdf(self, y, rows=ALL):
        return stats.logistic.cdf(y, self.centre[rows], self.scale[rows])

    def bracket(self, p):
        return self.centre - 40 * self.scale, self.centre + 40 * self.scale


@dataclass(frozen=True)
class Logistic(Likelihood):
    """Logistic noise of a known scale. The function's doubt is taken to widen it."""

    name = "logistic"

    width: float = 0.1

    def _scale(self, latent):
        return np.sqrt((self.width / self.warping.scale) ** 2 + 3 * latent.variance / np.pi**2)

    def predictive(self, latent):
        return Logistics(
            self.warping.unwarp(latent.mean[0]), self.warping.scale * self._scale(latent)[0]
        )

    def tilt(self, observed, cavity):
        z, scale = self.warping.standardise(observed.y), self._scale(cavity)
        pull = np.tanh((z - cavity.mean) / (2 * scale))
        logs = stats.logistic.logpdf(z, cavity.mean, scale)[0]
        return Tilt.of(logs, pull / scale, -np.ones_like(pull) / (3 * scale**2), cavity)

    def describe(self):
        return "logistic noise"


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(LIKELIHOODS, Logistic.name, Logistic)
    METHODS.insert(0, Cautious)
    yield
    METHODS.remove(Cautious)


@pytest.mark.parametrize(
    "model",
    [
        gpsmith.GPRegressor(likelihood="logistic", random_state=0),
        gpsmith.KernelSearchRegressor(likelihood="logistic", max_evaluations=6, random_state=0),
    ],
)
def test_they_fit_predict_save_and_report(model):
    model.fit(X, Y).save("model.json")
    loaded = gpsmith.load("model.json")
    assert loaded.likelihood_ == "logistic"
    assert np.abs(loaded.predict(X) - TRUTH).mean() < 0.07
    lower, upper = loaded.predict_interval(X, 0.8)
    assert np.mean(upper - lower) == pytest.approx(2 * stats.logistic.ppf(0.9, 0, 0.1), rel=0.2)
    assert "logistic noise" in loaded.describe()
    assert loaded._model.lead.inference.name == "cautious"
