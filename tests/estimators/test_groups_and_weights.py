import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import GroupKFold, cross_validate

import gpsmith
from gpsmith import GPClassifier, GPRegressor, KernelSearchClassifier, KernelSearchRegressor
from gpsmith._report.charts.check_panels import check_section


def subjects(count, seed, visits=6):
    """Each has a level of its own, which its age tells nothing of, and yet identifies."""
    rng = np.random.default_rng(seed)
    age, level = rng.uniform(20, 70, count), rng.normal(0, 3, count)
    X = pd.DataFrame({"day": np.tile(np.arange(visits), count), "age": age.repeat(visits)})
    names = pd.Series([f"s{seed}-{i}" for i in range(count)], name="subject").repeat(visits)
    y = X.day + level.repeat(visits) + rng.normal(0, 0.2, len(X))
    return X, y.to_numpy(), names.reset_index(drop=True)


X, y, groups = subjects(16, 0)
weights = np.random.default_rng(0).integers(1, 5, len(y)).astype(float)


@pytest.mark.parametrize("kind", [GPRegressor, GPClassifier])
def test_a_held_out_group_is_predicted_as_if_it_were_absent(kind):
    target = y if kind is GPRegressor else np.digitize(y, [0, 4])
    gp = kind("MAT32", max_iter=0).fit(X, target, sample_weight=weights, groups=groups)._model.lead
    rows, latent = gp.unseen
    is_held = (groups[gp.dataset.rows[rows]] == groups[20]).to_numpy()
    known = np.flatnonzero(~is_held)
    expected = gp.problem.forecast(gp.cov, gp.theta, known, gp.problem.observed.X[is_held])
    assert_allclose(latent.take(is_held)[:2], expected[:2], atol=1e-8)


def test_a_sparse_gp_holds_out_whole_groups_too():
    gp = GPRegressor("MAT12", n_inducing=60, random_state=0).fit(X, y, groups=groups)._model.lead
    errors = [np.std(gp.inference.data.y - each[1].mean[0]) for each in (gp.left_out, gp.unseen)]
    assert errors[1] > 2 * errors[0]


@pytest.fixture(scope="module")
def search():
    return KernelSearchRegressor(max_evaluations=8, random_state=0).fit(X, y, groups=groups)


def test_intervals_hold_for_new_groups(search):
    X_new, y_new, _ = subjects(200, 1)
    for model in search, GPRegressor("MAT12", random_state=0).fit(X, y, groups=groups):
        lower, upper = model.predict_interval(X_new)
        assert 0.85 < np.mean((lower < y_new) & (y_new < upper)) < 0.995


def test_the_export_has_the_intervals_of_a_new_group(search):
    expected = search.select().predict(X + 1, return_std=True)
    assert_allclose(search.to_sklearn().predict(X + 1, return_std=True), expected, atol=1e-5)


def test_groups_and_weights_are_saved_and_updated(tmp_path):
    model = GPRegressor("MAT12", random_state=0).fit(X, y, sample_weight=weights, groups=groups)
    model.save(tmp_path / "model.json")
    loaded = gpsmith.load(tmp_path / "model.json")
    X_new, y_new, new = subjects(2, 1)
    with pytest.raises(ValueError, match="fitted with groups"):
        loaded.update(X_new, y_new)
    for each in model, loaded:
        each.update(X_new, y_new, sample_weight=2.0, groups=new)
    assert_allclose(loaded.predict(X + 1, True), model.predict(X + 1, True))
    assert "each of the 18 groups of 'subject'" in " ".join(loaded.summary_.notes)


def test_a_weight_counts_as_so_many_repeats():
    model = GPRegressor("SE", warping=None, random_state=0).fit(X, y, sample_weight=weights)
    found = model.components_[0].parameters
    kernel = found["variance"] * RBF([found[f"SE.lengthscale[{name}]"] for name in X])
    noise = np.exp(model.theta_[-1]) * y.var() * np.average(weights, weights=weights)
    repeats = np.arange(len(y)).repeat(weights.astype(int))
    oracle = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    oracle.fit(X.iloc[repeats], y[repeats] - y.mean())
    assert_allclose(model.predict(X + 0.1), oracle.predict(X + 0.1) + y.mean(), atol=1e-6)


def test_only_the_ratios_matter_and_a_weight_of_zero_drops_the_row():
    def predictions(X, y, weights):
        model = KernelSearchRegressor(max_evaluations=4, likelihood="gaussian", random_state=0)
        return model.fit(X, y, sample_weight=weights).predict(X[:5] + 0.1, return_std=True)

    is_kept = np.arange(len(y)) < 60
    spoilt = np.where(is_kept, y, 1e6)
    expected = predictions(X[is_kept], y[is_kept], weights[is_kept])
    assert_allclose(predictions(X, spoilt, 1024 * weights * is_kept), expected)
    assert_allclose(predictions(X[:30], y[:30], 7), predictions(X[:30], y[:30], None))


@pytest.mark.parametrize("likelihood", ["gaussian", "student", "count"])
def test_slight_rows_neither_bend_the_curve_nor_widen_the_interval(likelihood):
    rng = np.random.default_rng(0)
    x, is_sound = rng.uniform(0, 1, (90, 1)), np.arange(90) < 60
    counts = rng.poisson(np.where(is_sound, 20 + 40 * x[:, 0], 90 - 60 * x[:, 0]))
    model = KernelSearchRegressor(base_kernels=["LIN", "MAT12"], max_evaluations=3)
    model.set_params(likelihood=likelihood, random_state=0)
    (mean, std), (sound_mean, sound_std) = (
        model.fit(x, counts, sample_weight=np.where(is_sound, 1, w)).predict([[0.1], [0.9]], True)
        for w in (1e-4, 0)
    )
    assert_allclose(mean, sound_mean, rtol=0.07)
    assert_allclose(std, sound_std, rtol=0.25)


def test_weights_move_a_classifiers_chances():
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(200, 1)), rng.random(200) < 0.2
    model = GPClassifier(random_state=0).fit(x, labels, sample_weight=np.where(labels, 4, 1))
    share = 4 * labels.sum() / (4 * labels.sum() + (~labels).sum())
    assert model.predict_proba(x)[:, 1].mean() == pytest.approx(share, abs=0.05)


def test_a_classifier_learns_no_false_confidence_from_its_groups():
    labels = (y - X.day > 0).to_numpy()
    X_new, y_new, new = subjects(100, 1)
    model = KernelSearchClassifier(max_evaluations=6, random_state=0).fit(X, labels, groups=groups)
    is_so = (y_new - X_new.day > 0).to_numpy()
    assert np.mean((model.predict_proba(X_new)[:, 1] - is_so) ** 2) < 0.32
    model.update(X_new[:12], is_so[:12], groups=new[:12])
    assert model.summary_.n_rows == len(y) + 12
    with pytest.raises(ValueError, match="none of the model's classes"):
        model.update(X_new[:1], ["maybe"], groups=new[:1])


def test_metadata_is_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        model = GPRegressor(max_iter=0).set_fit_request(groups=True, sample_weight=True)
        model.set_score_request(sample_weight=True)
        given = {"groups": groups, "sample_weight": weights}
        found = cross_validate(model, X, y, cv=GroupKFold(2), params=given, return_estimator=True)
    notes = " ".join(found["estimator"][0].summary_.notes)
    assert "8 groups" in notes
    assert "Weighed the rows" in notes


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sample_weight": -weights}, "In row 1 .* sample_weight is -"),
        ({"sample_weight": weights * np.nan}, "sample_weight is nan"),
        ({"sample_weight": weights[1:]}, "sample_weight has shape"),
        ({"sample_weight": groups}, "no number"),
        ({"groups": "subject"}, "one label for each"),
        ({"groups": groups.mask(groups.index == 3)}, "Row 4 .* has no group"),
        ({"groups": [1] * len(y)}, "one group"),
    ],
)
def test_bad_groups_and_weights_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        GPRegressor().fit(X, y, **given)


def test_the_words_and_the_checks_are_of_new_groups():
    model = GPRegressor("MAT12", random_state=0).fit(X, y, groups=groups)
    reach = re.search(r"from the other groups to within ([\d.]+\d|\d)", model.describe())
    assert float(reach[1]) > 1.5  # a row's own group would predict it to within 0.3
    assert "One group at a time" in check_section(model._account).paragraphs[1]
