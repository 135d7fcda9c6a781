import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gpsmith import GPRegressor, KernelSearchRegressor
from gpsmith._kernels.expression import terms_of


def table(n=150, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (n, 4)), columns=["a", "b", "c", "idle"])
    X["kind"] = rng.choice(["low", "mid", "high"], n)
    offsets = X.kind.map({"low": -2.0, "mid": 0.0, "high": 2.0})
    return X, np.sin(2 * X.a) + X.b * X.c + offsets + rng.normal(0, 0.1, n)


@pytest.fixture(scope="module")
def found():
    X, y = table()
    return KernelSearchRegressor(max_evaluations=70, random_state=0).fit(X.assign(id=range(150)), y)


def test_the_search_finds_effects_interactions_and_idle_columns(found):
    X, y = table(500, seed=1)
    assert np.sqrt(np.mean((found.predict(X) - y) ** 2)) < 0.14
    assert np.abs(found.predict(X.assign(idle=-X.idle)) - found.predict(X)).mean() < 0.02
    reads = [{name for f in term for name in f.columns} for term in terms_of(found.kernel_)]
    assert any({"b", "c"} <= names for names in reads)
    assert "'id'" in found.describe()


def test_an_unseen_level_and_a_missing_input_widen_the_interval(found):
    X = table(30, seed=2)[0]
    std = found.predict(X, True)[1]
    assert (found.predict(X.assign(kind="new"), True)[1] > 3 * std).all()
    assert (found.predict(X.assign(a=np.nan), True)[1] > np.maximum(std, 2 * np.median(std))).all()


def test_missing_inputs_in_training_are_reported():
    X, y = table()
    X.loc[::15, "a"] = np.nan
    model = GPRegressor("SE + CAT", random_state=0).fit(X, y)
    assert "column 'a'" in model.describe()
    assert model.score(*table(200, seed=1)) > 0.9


def test_text_and_categories_give_one_model_in_any_row_order():
    X, y = table(60)
    shuffled = X.astype({"kind": "category"}).sample(frac=1, random_state=0)
    first, second = (
        GPRegressor("SE * CAT", random_state=0).fit(x, y[x.index]) for x in (X, shuffled)
    )
    assert_allclose(first.predict(X), second.predict(X))


def test_rows_known_to_be_noisy_count_for_little():
    rng, x = np.random.default_rng(0), np.linspace(0, 6, 80)
    variances = np.where(np.arange(80) % 2, 25.0, 1e-4)
    model = GPRegressor(random_state=0).fit(
        x[:, None], rng.normal(np.sin(x), variances**0.5), variances
    )
    assert_allclose(model.predict(x[:, None]), np.sin(x), atol=0.03)


def test_a_row_count_that_is_the_only_input_is_kept():
    X = pd.DataFrame({"id": range(60)})
    assert KernelSearchRegressor(max_evaluations=7).fit(X, 2.0 * X.id).score(X, 2.0 * X.id) > 0.99


@pytest.mark.parametrize(("unwarp", "expected"), [(np.exp, "log"), (lambda z: z + 5, None)])
def test_the_warping_that_made_the_data_is_chosen(unwarp, expected):
    x = np.linspace(0, 20, 150)
    y = unwarp(2 * np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 150))
    assert GPRegressor(random_state=0).fit(x[:, None], y)._model.lead.warping.transform == expected


def test_an_exact_gp_too_large_for_memory_is_refused():
    x = np.arange(500_000.0)
    with pytest.raises(ValueError, match="Use n_inducing='auto'"):
        GPRegressor(n_inducing=None).fit(x[:, None], x)
