"""The classifier's member whose metric is learnt from its gradients."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gpsmith
from gpsmith._model.learnt_metric import LearntMetric

DIRECTION = np.array([1.0, -1.0, 1.0, 0.0, 0.0])


def draw(n, seed):
    """The classes are bands along one direction of the logarithms."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, 5))
    X = pd.DataFrame(np.exp(2 * Z), columns=list("abcde"))
    return X.assign(kind=rng.choice(["p", "q"], n)), np.sin(1.5 * Z @ DIRECTION) > 0


@pytest.fixture(scope="module")
def model():
    return gpsmith.KernelSearchClassifier(max_evaluations=4, random_state=0).fit(*draw(400, 0))


def test_the_metric_turns_towards_the_direction_that_matters(model):
    [member] = LearntMetric.propose(model._model.lead, math.inf)
    leading = np.linalg.svd(member.root)[0][:5, 0]
    assert abs(leading @ DIRECTION) > 0.97 * math.sqrt(3)
    assert model.score(*draw(1000, 1)) > 0.85


def test_it_is_saved_updated_and_takes_blanks_and_new_levels(model, tmp_path):
    assert any(isinstance(member, LearntMetric) for member in model._model.members)
    X, y = draw(40, 2)
    X.loc[:4, "a"], X.loc[3:8, "kind"] = np.nan, "new"
    model.save(tmp_path / "model.json")
    again = gpsmith.load(tmp_path / "model.json")
    assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=1e-9)
    assert again.update(X, y).score(X[9:], y[9:]) > 0.9


def test_few_rows_get_none():
    few = gpsmith.GPClassifier("SE", max_iter=0).fit(*draw(100, 0))
    assert not LearntMetric.propose(few._model.lead, math.inf)


def test_its_part_in_the_chances_is_explained(model):
    X = draw(50, 3)[0]
    function = model._account.attribution.function
    assert_allclose(function(model._inputs(X)), model.predict_proba(X), atol=1e-9)
