import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from expressions import EXEMPT
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpsmith
from gpsmith import GPClassifier, KernelSearchClassifier

LABELS = np.array(["<b>low</b>", "mid $x$", "top"])


def patients(n, seed):
    """Return a table with every kind of input, labels, and their true probabilities."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.uniform(-2, 2, n), "idle": rng.normal(size=n)})
    X["site"] = rng.choice(["a", "b"], n)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D")
    chances = softmax(np.column_stack([-3 * X.dose, 3.0 * (X.site == "a"), 3 * X.dose]), axis=1)
    y = LABELS[(rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)]
    X.loc[::17, "idle"] = np.nan
    return X, pd.Series(y, name="risk"), chances


@pytest.fixture(scope="module")
def model():
    return KernelSearchClassifier(max_evaluations=14, random_state=0).fit(*patients(150, 0)[:2])


@parametrize_with_checks(
    [GPClassifier(max_iter=3), KernelSearchClassifier(max_evaluations=3)],
    expected_failed_checks=lambda _: EXEMPT,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_probabilities_are_near_the_truth(model):
    X, _, truth = patients(300, 1)
    assert model.classes_.tolist() == LABELS.tolist()
    assert np.abs(model.predict_proba(X) - truth).mean() < 0.07


def test_the_words_name_what_matters(model):
    text = model.describe()
    assert "independent): dose" in text
    assert "site (" in text
    assert "as dose goes from" in text
    assert "idle (" not in text


def test_labels_that_nothing_explains_are_not_explained():
    rng = np.random.default_rng(0)
    model = GPClassifier(random_state=0).fit(rng.normal(size=(80, 2)), rng.random(80) < 0.3)
    assert "No structure found" in model.describe()
    assert model.predict([[0.0, 0.0]]).tolist() == [False]


def test_a_saved_classifier_predicts_selects_and_reports(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded, X = gpsmith.load(tmp_path / "model.json"), patients(20, 2)[0]
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), rtol=1e-12)
    assert type(loaded.select(1)) is GPClassifier
    assert np.mean(loaded.select(1).predict(X) == model.predict(X)) > 0.8
    loaded.report(tmp_path / "report.html")
    page = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    assert "Calibration" in page.text
    assert "<b>low</b>" in page.text


@pytest.mark.parametrize(
    "y",
    [
        pd.Series([3, 3, None, 7, 7, 7], dtype="Int64"),
        pd.Series([True, True, None, False, False, False], dtype="boolean"),
        pd.Series(["b", "b", None, "a", "a", "a"], dtype="category"),
    ],
)
def test_labels_keep_their_type_through_a_file(y, tmp_path):
    GPClassifier("LIN").fit(np.arange(6.0)[:, None], y).save(tmp_path / "model.json")
    predicted = gpsmith.load(tmp_path / "model.json").predict([[0.0], [5.0]]).tolist()
    assert list(map(repr, predicted)) == list(map(repr, y.dropna().iloc[[0, -1]].tolist()))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 4, r"only one class.*row 1.*'a'.*Add rows"),
        ([0, 1, 2.5, 1], r"row 3 .*2\.5.*regressor"),
    ],
)
def test_labels_that_will_not_do_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        GPClassifier().fit(np.arange(4.0)[:, None], y)


def test_a_missing_label_in_a_list_is_no_class():
    model = GPClassifier("LIN").fit(np.arange(6.0)[:, None], ["a", "a", np.nan, "b", "b", "b"])
    assert model.classes_.tolist() == ["a", "b"]
    assert model.summary_.notes == ["Dropped 1 row with a missing target."]
