"""Laws of the one path from rows to a model, for regressors and forecasters alike."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gpsmith
from gpsmith import Forecaster, Kernel, KernelSearchRegressor
from gpsmith._data.calendar import clock
from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.gaussian import WarpedNormal
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._model.kinds import MEMBER_KINDS
from gpsmith._model.member import Member
from gpsmith._model.validation import HeldOut, validation_for

T = np.arange(132.0)[:, None]
RNG = np.random.default_rng(0)
Y = 50 + RNG.normal(0.1, 0.4, 132).cumsum() + 3 * np.sin(2 * np.pi * T[:, 0] / 12)
SERIES = pd.Series(Y, pd.date_range("2010-01-01", periods=132, freq="MS"))


def search(X, y, n=12):
    return KernelSearchRegressor(max_evaluations=n, random_state=0).fit(X, y)


@pytest.fixture(scope="module", params=["series", "table", "forecaster"])
def model(request):
    if request.param == "forecaster":
        return Forecaster().fit(SERIES)
    return search(T if request.param == "series" else np.c_[T, T % 12], Y)


def test_every_member_is_a_candidate_and_the_kernel_is_the_weightiest(model):
    weights = {candidate.kernel: candidate.weight for candidate in model.candidates_}
    assert len(weights) == len(model.candidates_)
    assert sum(weights.values()) == pytest.approx(1)
    assert {k for k, w in weights.items() if w} == {m.kernel for m in model._model.members}
    assert model.kernel_ == model.select().kernel_ == max(weights, key=weights.get)
    assert all(np.isfinite(c.score) for c in model.candidates_ if c.weight)
    assert {str(c.kernel) for c in model.components_} == set(str(model.kernel_).split(" + "))


def test_a_members_spread_is_scaled_once(model):
    """A second pass would find the errors as large as expected, and add only its allowance."""
    for member, _, scale, _ in model._model.entries:
        held = member.held_out(validation := validation_for(member.dataset))
        size = np.average(np.abs(held.scores), weights=validation.nearest(len(held.scores))) / 0.798
        share = min(member.n_parameters / member.n_rows, 1 / 3)
        assert scale == pytest.approx(size**2 * (1 + share) / (1 - share), rel=0.1)


def test_an_update_without_news_changes_nothing():
    model = Forecaster().fit(SERIES)
    before = model.forecast(6)
    for _ in range(8):
        model.update(SERIES[-1:])
    pd.testing.assert_frame_equal(model.forecast(6), before)


def test_rows_taken_at_once_or_one_by_one_give_the_same():
    once, slowly = (Forecaster().fit(SERIES[:120]) for _ in range(2))
    thetas = [member.gp.theta for member in slowly._model.members]
    for i in range(120, 132):
        slowly.update(SERIES[i : i + 1])
    pd.testing.assert_frame_equal(slowly.forecast(6), once.update(SERIES[120:]).forecast(6))
    for member, theta in zip(slowly._model.members, thetas, strict=True):
        assert_allclose(member.gp.theta, theta, rtol=0)


def test_a_saved_forecaster_holds_its_calendar(monkeypatch, tmp_path):
    model = Forecaster().fit(pd.Series(Y, pd.bdate_range("2024-01-01", periods=132)))
    expected = model.forecast(7)
    model.save(tmp_path / "model.json")
    monkeypatch.setattr(clock, "_inferred", None)
    pd.testing.assert_frame_equal(gpsmith.load(tmp_path / "model.json").forecast(7), expected)


def test_a_checkpoints_key_is_of_the_settings_and_rows_alone(tmp_path):
    """If this digest changes, released checkpoints no longer resume."""
    path = tmp_path / "run.jsonl"
    Forecaster(checkpoint=path).fit(pd.Series([3.0, 1, 4, 1, 5, 9, 2, 6]))
    assert (
        json.loads(Path(path).read_text().splitlines()[1])["digest"]
        == "a5630af3baba2761946c9a6e0cbf36ec"
    )


def test_a_spell_of_large_cycles_is_forecast_to_go_on():
    t = np.arange(900.0)[:, None]
    truth = np.sin(2 * np.pi * t[:, 0] / 12) * (2 + np.cos(t[:, 0] / 143))
    model = search(t[:-12], truth[:-12] + np.random.default_rng(0).normal(0, 0.2, 888), 6)
    assert np.abs(model.predict(t[-12:]) - truth[-12:]).mean() < 0.15


def test_a_function_without_noise_stays_exact():
    model = search(T[:40], np.sin(T[:40, 0] / 5))
    assert_allclose(model.predict(T[:39] + 0.5), np.sin((T[:39, 0] + 0.5) / 5), atol=2e-3)


@dataclass(frozen=True, eq=False)
class Formula(Member):
    """Knows a formula of the standardised inputs, and fits only the noise about it."""

    kind = "formula"
    kernel, n_parameters = Kernel.parse("WN"), 1

    dataset: Dataset
    frequency: float

    @classmethod
    def propose(cls, best, deadline):
        return [cls(best.dataset, 40.0), cls(best.dataset, 7.0)]

    def _curve(self, X):
        a, b = (column.restore(x) for column, x in zip(self.dataset.inputs, X.T, strict=True))
        return np.sin(self.frequency * a * b)

    def predictive(self, X, scale, noise=None):
        [X], (rows, y, *_) = X, self.dataset.observed
        variance = scale * np.mean((y - self._curve(rows)) ** 2)
        return WarpedNormal(Warping(), self._curve(X), np.full(len(X), variance))

    def sample(self, X, scale, size, rng):
        each = self.predictive(X[None], scale)
        return rng.normal(each.centre, each.sd, (size, len(X))).T

    def held_out(self, validation):
        X, y, *_ = self.dataset.observed
        return HeldOut.of(self.predictive(X[None], 1.0), y)

    def conditioned(self, dataset, n_inducing):
        return replace(self, dataset=dataset)

    def state(self):
        return {"frequency": self.frequency}

    @classmethod
    def restore(cls, dataset, state):
        return cls(dataset, state["frequency"])


@pytest.mark.parametrize("is_right", [True, False])
def test_a_new_kind_of_member_is_weighed_saved_and_updated(is_right, monkeypatch, tmp_path):
    monkeypatch.setitem(MEMBER_KINDS, Formula.kind, Formula)
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(150, 2))
    truth = np.sin(40 * X.prod(axis=1)) if is_right else X[:, 0] - X[:, 1]
    y = truth + rng.normal(0, 0.05, 150)
    search(X[:80], y[:80], 8).save(tmp_path / "model.json")
    model = gpsmith.load(tmp_path / "model.json").update(X[80:100], y[80:100])
    weight = sum(c.weight for c in model.candidates_ if c.kernel == Formula.kernel)
    assert weight == pytest.approx(float(is_right), abs=0.05)
    assert_allclose(model.predict(X[100:]), truth[100:], atol=0.08)
    assert np.abs(model.sample_y(X[100:], 200, 0).T - truth[100:]).mean() < 0.07
    assert model.describe()
