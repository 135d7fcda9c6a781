"""Counts, bounds, heavy tails and copied rows, as a user meets them."""

import numpy as np
import pandas as pd
import pytest
from expressions import central_differences
from numpy.testing import assert_allclose
from scipy import stats

import gpsmith
from gpsmith import GPRegressor, KernelSearchRegressor

T = np.arange(70.0)[:, None]
WAVE = np.sin(2 * np.pi * T[:, 0] / 14)


def rng(seed=0):
    return np.random.default_rng(seed)


def search(X, y, **settings):
    return KernelSearchRegressor(**{"max_evaluations": 20, "random_state": 0, **settings}).fit(X, y)


KINDS = {
    "count": (rng().poisson(np.exp(1.5 * WAVE)), {}),
    "student": (3 * WAVE + 0.3 * rng().standard_t(1.5, 70), {}),
    "censored": (np.clip(0.5 + WAVE + rng().normal(0, 0.2, 70), 0, 1), {"bounds": (0, 1)}),
    "link": (100 / (1 + np.exp(-4 * WAVE + rng().normal(0, 0.3, 70))), {"bounds": (0, 100)}),
}


@pytest.fixture(scope="module", params=KINDS)
def fitted(request):
    y, settings = KINDS[request.param]
    return request.param, search(T, y, **settings), y


def test_auto_chooses_and_says_so(fitted):
    kind, model, _ = fitted
    assert model.likelihood_ == (kind if kind in ("count", "student") else "gaussian")
    assert (model.warping_ == "link") == (kind == "link")
    assert {"count": "counts", "student": "heavy-tailed"}.get(kind, "Gaussian") in model.describe()
    assert model.components_[0].periods[0] == pytest.approx(14, rel=0.03)


def test_predictions_keep_to_the_targets_values(fitted):
    kind, model, _ = fitted
    new = np.array([[3.0], [10.5], [80.0], [5000.0]])
    drawn = np.hstack(
        [model.predict_quantiles(new, [1e-4, 0.5, 0.99]), model.sample_y(new, 200, 0)]
    )
    everything = np.column_stack([drawn, model.predict_mean(new), model.predict(new)])
    low, high = model.bounds or (0 if kind == "count" else -np.inf, np.inf)
    assert np.isfinite(everything).all()
    assert low <= everything.min() < everything.max() <= high
    assert (drawn == drawn.round()).all() == (kind == "count")


def test_the_released_calls_work(fitted, tmp_path):
    _, model, y = fitted
    model.save(tmp_path / "model.json")
    loaded = gpsmith.load(tmp_path / "model.json")
    assert_allclose(loaded.predict(T + 0.5, True), model.predict(T + 0.5, True), rtol=1e-12)
    single = loaded.select(2)
    assert single.likelihood_ == model.likelihood_
    assert_allclose(single.to_sklearn().predict(T + 0.5), single.predict(T + 0.5), atol=1e-4)
    gradient = single.log_marginal_likelihood(eval_gradient=True)[1]
    slopes = central_differences(single.log_marginal_likelihood, single.theta_, h=1e-6)
    assert_allclose(gradient, slopes, rtol=1e-3, atol=1e-2)
    assert np.corrcoef(model.decompose(T).sum(axis=1), WAVE)[0, 1] > 0.9
    before = loaded.predict([[3.0]])
    loaded.update([[3.0]] * 30, [np.quantile(y, 0.3, method="lower")] * 30, noise=1e-4)
    assert loaded.predict([[3.0]]) < before


def test_the_report_names_the_likelihood(fitted, tmp_path):
    kind, model, _ = fitted
    model.report(tmp_path / "report.html")
    word = {"count": "negative binomial", "student": "Student", "link": "logit"}.get(
        kind, "Gaussian"
    )
    assert word in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("strategy", ["dtergens", "greedy", "random", "svo"])
def test_every_strategy_serves_counts_on_inducing_rows(strategy):
    settings = {"strategy": strategy, "n_inducing": 16, "max_evaluations": 4, "likelihood": "count"}
    y = rng().poisson(np.exp(T[:, 0] / 25))
    assert search(T, y, **settings).predict(T).sum() == pytest.approx(y.sum(), rel=0.15)


def test_the_holdout_criterion_scores_counts_by_their_probability():
    model = search(T, KINDS["count"][0], criterion="holdout", max_evaluations=8)
    assert -3 * 14 < model.candidates_[0].score < 0


def test_copied_rows_do_not_hide_the_noise():
    X = rng().uniform(-2, 2, (120, 4))
    y = np.sin(X[:, 0]) + X[:, 1] + rng(1).normal(0, 0.6, 120)
    rows = np.append(np.arange(120), np.arange(25))
    model = search(X[rows], y[rows])
    assert model.predict(X, return_std=True)[1].mean() == pytest.approx(0.6, rel=0.2)
    assert "25 rows once only" in model.describe()
    assert model.summary_.n_rows == 145
    ratings = search(X[rows], y[rows].round(), max_evaluations=4)
    assert "25 rows once only" in ratings.describe()


def test_replicates_that_agree_by_chance_or_exactly_are_kept():
    x = np.repeat(np.arange(30.0), 2)[:, None]
    counts = GPRegressor("C", likelihood="count").fit(x, rng().poisson(0.5, 60))
    cells = pd.DataFrame({"cell": np.repeat(list("abcde"), 6)})
    exact = GPRegressor("CAT").fit(cells, np.repeat([3.0, -1.0, 4.0, 1.0, -5.0], 6))
    assert not counts.summary_.notes + exact.summary_.notes
    assert exact.predict(cells, return_std=True)[1].max() < 0.01


def test_sparse_sales_keep_their_total():
    sales = rng().negative_binomial(0.4, 0.1, 250)
    model, ahead = search(np.arange(250.0)[:, None], sales), np.arange(250.0, 278)[:, None]
    assert model.predict_mean(ahead).sum() == pytest.approx(28 * sales.mean(), rel=0.1)


def test_a_day_that_has_closed_is_forecast_near_zero():
    t = np.arange(168)
    visits = rng().poisson(70, 168) * ((t % 7 != 6) | (t < 112))
    model = search(t[:154, None], visits[:154], max_evaluations="auto")
    assert model.predict_interval(t[154:, None])[0].min() >= 0
    assert model.predict(t[160::7, None]).max() < 10


def test_a_share_gets_a_hint_without_bounds():
    share = pd.Series(KINDS["link"][0] * 0.7, name="share")
    assert "--bounds 0,100" in GPRegressor("PER").fit(T, share).describe()
    assert "--bounds" not in GPRegressor("PER", bounds=(0, 100)).fit(T, share).describe()


@pytest.mark.parametrize("seed", range(3))
def test_one_last_jump_widens_the_forecast_and_does_not_move_it(seed):
    y = np.append(rng(seed).normal(100, 4, 12), 300)
    model = search(T[:13], y, max_evaluations=50)
    median, upper = model.predict_quantiles([[13.0]], [0.5, 0.975])[0]
    assert median == pytest.approx(100, abs=6)
    assert upper > median + 4 * y[:12].std()
    assert 12 in model.summary_.outliers
    assert len(model.summary_.outliers) <= 2  # seed 1 has another value, 9 median deviations off


def test_only_a_trend_leads_a_positive_target_below_zero():
    falling = GPRegressor("LIN", warping=None).fit(T, 75 - T[:, 0] + rng().uniform(-5, 5, 70))
    lower, upper = falling.predict_interval([[73.0], [100.0]])
    assert lower[0] == 0
    assert upper[1] < 0


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"likelihood": "count"}, [1, 2, 2.5, 3], r"row 3 .* 2\.5.*whole number.*'auto'"),
        ({"likelihood": "count"}, [1, -2, 2, 3], r"row 2 .* -2"),
        ({"bounds": (0, 100)}, [1, np.nan, 2, 101], r"row 4 .*above the bound 100.*widen"),
        ({"bounds": (0, None)}, [-1, 5, 2, 101], r"row 1 .*below the bound 0"),
        ({"bounds": (3, 1)}, [1, 2, 2, 3], r"bounds is \(3, 1\)"),
        ({"bounds": "0,1"}, [1, 2, 2, 3], "bounds is"),
        ({"likelihood": "studnet"}, [1, 2, 2, 3], "Did you mean 'student'"),
        ({"likelihood": "class"}, [1, 2, 2, 3], "KernelSearchClassifier"),
    ],
)
def test_a_target_that_does_not_suit_is_named(settings, y, message):
    with pytest.raises(ValueError, match=message):
        KernelSearchRegressor(**settings).fit(T[:4], y)


@pytest.mark.parametrize(
    ("settings", "level"),
    [({"likelihood": "count"}, 0), ({"likelihood": "student"}, 4), ({"bounds": (0, 1)}, 1)],
)
def test_a_constant_target_under_any_likelihood(settings, level):
    assert search(T, np.full(70, level), **settings).predict([[90.0]]) == pytest.approx(
        level, abs=0.02
    )


@pytest.mark.parametrize(("scatter", "blunder"), [(0.1, 1e9), (0.1, 30.0), (0.0, 30.0)])
def test_one_blunder_leaves_the_intervals_narrow(scatter, blunder):
    y = 0.1 * T[:, 0] + rng().normal(0, scatter, 70)
    y[9] = blunder
    lower, upper = search(T, y, max_evaluations=8).predict_interval([[35.0]])
    assert lower < 3.5 < upper
    assert upper - lower < 6 * scatter + 0.02


def test_a_link_takes_a_new_value_on_its_bound():
    model = GPRegressor("PER", bounds=(0, 100)).fit(T, KINDS["link"][0])
    assert model.warping_ == "link"
    assert 97 < model.update([[73.0]], [100.0]).predict([[73.0]]) < 100


def test_zeros_and_ones_get_a_hint_at_the_classifier():
    assert "--likelihood class" in search(T, WAVE > 0.5, max_evaluations=2).describe()


def test_a_typing_error_among_counts_is_set_aside():
    y = np.where(T[:, 0] == 10, 9999, rng().poisson(3, 70))
    model = search(T, y, max_evaluations=10)
    assert_allclose(model.predict([[9.0], [71.0], [90.0]]), 3, atol=1)


def test_an_update_follows_a_run_of_far_rows_but_not_one():
    y = np.where(T[:, 0] == 7, 30, 10 + np.sin(T[:, 0] / 4) + rng().normal(0, 0.2, 70))
    model = GPRegressor("MAT32", likelihood="student", warping=None, random_state=0).fit(T, y)
    assert model.update([[70.0]], [20.0]).predict([[70.0]]) < 12
    assert model.update(71 + T[:5], np.full(5, 20.0)).predict([[74.0]]) > 18


def test_chosen_counts_can_be_passed_back_exported_and_given_a_negative_value():
    model = search(T, KINDS["count"][0], max_evaluations=8)
    again = GPRegressor(model.kernel_, likelihood=model.likelihood_, warping=model.warping_)
    again.fit(T, KINDS["count"][0])
    assert_allclose(again.to_sklearn().predict(T, return_std=True), again.predict(T, True), 1e-6)
    assert model.update([[70.0]], [-1.0]).likelihood_ == "gaussian"
    assert np.corrcoef(model.predict(T), WAVE)[0, 1] > 0.8


def test_heavy_tails_get_the_scale_that_the_true_errors_have():
    rng = np.random.default_rng(0)
    X, errors = rng.uniform(-2, 2, (200, 2)), 0.5 * rng.standard_t(1.5, 200)
    y = 3 * np.sin(X[:, 0]) + X[:, 1] + errors
    search = KernelSearchRegressor(
        likelihood="student", warping=None, max_evaluations=6, random_state=0
    )
    lower, upper = search.fit(X, y).predict_interval(X, 0.5)
    degrees, _, scale = stats.t.fit(errors, floc=0)
    assert np.median(upper - lower) / 2 == pytest.approx(
        stats.t.ppf(0.75, degrees, scale=scale), rel=0.12
    )
