"""The exports that need no torch."""

import pickle
import sys

import numpy as np
import pytest
from explain.samples import EXPORTS
from sklearn.gaussian_process import GaussianProcessRegressor


@pytest.mark.parametrize("case", EXPORTS)
def test_scikit_learn_predicts_the_same(case):
    model, X = EXPORTS[case]()
    pipeline = pickle.loads(pickle.dumps(model.to_sklearn()))
    np.testing.assert_allclose(pipeline.predict(X), model.predict(X), rtol=0, atol=1e-6)

    gp = getattr(pipeline["gp"], "regressor_", pipeline["gp"])
    assert (type(gp) is GaussianProcessRegressor) == (case != "neighbours")
    std = gp.predict(pipeline["inputs"].transform(X), return_std=True)[1]
    unit = model._model.lead.warping.scale if gp is pipeline["gp"] else 1.0
    latent = model._model.lead.latent(model._inputs(X))
    expected = np.sqrt(latent.variance[0] + latent.noise)
    np.testing.assert_allclose(std / unit, expected, rtol=1e-6)


@pytest.mark.parametrize("case", ["seconds", "some columns"])
def test_a_pipeline_of_stock_parts_does_without_gpsmith(case):
    model, X = EXPORTS[case]()
    pipeline = model.to_sklearn()
    assert b"gpsmith" not in pickle.dumps(pipeline)
    np.testing.assert_allclose(pipeline.predict(X, return_std=True), model.predict(X, True))


def test_a_missing_input_is_refused_by_name():
    model, X = EXPORTS["categories"]()
    with pytest.raises(ValueError, match="'b' has missing values"):
        model.to_sklearn().predict(X.assign(b=np.nan))
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.to_sklearn().predict(X.drop(columns="b"))


def test_without_gpytorch_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gpytorch", None)
    monkeypatch.delitem(sys.modules, "gpsmith._exports.for_gpytorch", raising=False)
    with pytest.raises(ImportError, match="pip install gpytorch"):
        EXPORTS["only noise"]()[0].to_gpytorch()


def test_latex_is_the_kernels_formula():
    latex = EXPORTS["some columns"]()[0].to_latex()
    assert latex == r"\mathrm{SE}(\text{b}, \text{c}) + \mathrm{MAT32}(\text{a})"
