"""`explain` and `sensitivity`, against brute force through `predict` and against known answers."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gpsmith import GPClassifier, GPRegressor, KernelSearchRegressor
from gpsmith._data.donors import N_DONORS, _nearest

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(50, 3)), columns=list("abc"))
X["c"] += X.a
X["kind"] = rng.choice(list("xyz"), len(X))
y = (np.sin(X.a) * X.b + X.c * (X.kind == "x") + rng.normal(0, 0.1, len(X))).to_numpy()
GAPPY = X.assign(a=X.a.mask(X.index % 7 == 1), kind=X.kind.mask(X.index % 11 == 2))


def brute_force(predict, row, training):
    """Shapley's formula, on the mean prediction with a coalition's columns set to the row's."""
    names, d = list(training), training.shape[1]
    sets = [s for size in range(d + 1) for s in itertools.combinations(names, size)]
    rows = pd.concat([training.assign(**row[list(s)]) for s in sets])
    worths = dict(
        zip(map(frozenset, sets), predict(rows).reshape(len(sets), -1).mean(1), strict=True)
    )
    values = [
        sum(
            (worths[s | {j}] - v) / (d * math.comb(d - 1, len(s)))
            for s, v in worths.items()
            if j not in s
        )
        for j in names
    ]
    return [worths[frozenset()], *values]


def assert_agrees(table, predict, rows, training, tolerance):
    assert list(table) == ["(base)", *training]
    assert table.index.equals(rows.index)
    assert_allclose(table.sum(axis=1), predict(rows), rtol=1e-9, atol=1e-12)
    expected = [brute_force(predict, row, training) for _, row in rows.iterrows()]
    assert_allclose(table, expected, atol=tolerance)


@pytest.mark.parametrize(
    "kernel",
    ["SE * CAT + LIN", "ISO_LIN * CAT + C", "LAP * PER(b) + MAT32(a) * RQ(c) * AFTER(b) + WN"],
)
def test_products_over_the_columns_are_exact(kernel):
    model = GPRegressor(kernel, max_iter=3, random_state=0).fit(X, y)
    rows = X[3:5].assign(b=[0.3, -1.0], kind=["x", "new"])
    table = model.explain(rows)
    assert table.attrs["standard_error"] == 0
    assert_agrees(table, model.predict, rows, X, 1e-7)


@pytest.mark.parametrize(
    ("model", "inputs", "target"),
    [
        (GPRegressor("MAT32 * CAT", warping="log"), X, np.exp(y / 2)),
        (GPRegressor("MAP + CAT", likelihood="count", max_iter=5), X, np.round(np.exp(y / 2 + 1))),
        (GPRegressor("SE * CAT"), GAPPY, y),
        (KernelSearchRegressor(max_evaluations=8), GAPPY, y + 4 * GAPPY.a.isna()),
    ],
)
def test_sampled_values_agree_with_brute_force(model, inputs, target):
    model.set_params(random_state=0).fit(inputs, target)
    table = model.explain(inputs[1:3])
    assert_agrees(table, model.predict, inputs[1:3], inputs, 0.02 * target.std())
    assert_allclose(model.explain(inputs[2:3]), table[1:], atol=1e-9)


def test_a_large_gp_is_explained_with_an_estimated_variance():
    inputs = pd.DataFrame(np.random.default_rng(1).normal(size=(450, 3)), columns=list("abc"))
    target = np.exp(inputs.a * inputs.b / 3 + inputs.c / 3 + rng.normal(0, 0.1, 450))
    model = GPRegressor("MAT12", warping="log", max_iter=0).fit(inputs, target)
    rows = inputs[:2] + 0.5
    assert_agrees(model.explain(rows), model.predict, rows, inputs, 0.02 * target.std())


@pytest.mark.parametrize("label", [None, "low"])
def test_a_classifier_explains_one_class(label):
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [-0.3, 0.3])]
    model = GPClassifier("SE * CAT", max_iter=5, random_state=0).fit(X, labels)
    k = list(model.classes_).index(label or "middle")
    table = model.explain(X[:2], label)
    assert_agrees(table, lambda rows: model.predict_proba(rows)[:, k], X[:2], X, 0.01)
    with pytest.raises(ValueError, match="Did you mean 'low'"):
        model.explain(X[:2], "lwo")


def test_columns_that_are_not_read_get_nothing():
    inputs = X.assign(constant=1.0, **{f"noise{i}": rng.normal(size=len(X)) for i in range(6)})
    model = GPRegressor("MAT32(a, b, c)", warping="log", max_iter=5).fit(inputs, np.exp(y / 2))
    table, indices = model.explain(inputs[:3]), model.sensitivity()
    assert_allclose(table.iloc[:, 4:], 0, atol=1e-9)
    assert_allclose(indices[3:], 0, atol=1e-12)
    assert len(pickle.dumps(model)) < 50_000


def test_one_column_and_a_constant_target_need_no_sampling():
    model = GPRegressor(max_iter=3).fit(X[["a"]], y)
    expected = model.predict(X[:3]) - model.predict(X).mean()
    assert_allclose(model.explain(X[:3]).a, expected, atol=1e-12)
    assert model.sensitivity().to_numpy().tolist() == [[1, 1]]
    flat = GPRegressor().fit(X, np.full(len(X), 5.0))
    assert_allclose(flat.explain(X[:1]), [[5, 0, 0, 0, 0]], atol=1e-9)
    assert not flat.sensitivity().to_numpy().any()


def test_the_indices_of_a_known_function():
    """For 2a + b·c with independent signs, the variances are 4 for a and 1 for the pair."""
    corners = pd.DataFrame(itertools.product([-1.0, 1.0], repeat=3), columns=list("abc"))
    target = 2 * corners.a + corners.b * corners.c
    rows = pd.concat([corners] * 4)
    found = (
        GPRegressor("LIN(a) + SE(b, c)", random_state=0).fit(rows, np.tile(target, 4)).sensitivity()
    )
    assert list(found) == ["main", "total"]
    assert_allclose(found.loc[list("abc")], [[0.8, 0.8], [0, 0.2], [0, 0.2]], atol=0.01)
    assert "independent" in str(found)


def test_a_classifiers_indices_match_the_analysis_of_variance():
    inputs = X[["a", "kind"]]
    model = GPClassifier("SE * CAT", random_state=0).fit(inputs, np.digitize(y, [-0.3, 0.3]))
    grid = pd.DataFrame(itertools.product(inputs.a, inputs.kind), columns=["a", "kind"])
    p = model.predict_proba(grid).reshape(len(X), len(X), -1)
    main = np.array([p.mean(axis).var(axis=0).sum() for axis in (1, 0)]) / p.var(axis=(0, 1)).sum()
    assert_allclose(model.sensitivity(), np.c_[main, 1 - main[::-1]], atol=0.01)


def test_donors_are_those_of_a_stable_sort():
    distances = np.random.default_rng(0).choice([0, 1, 2, 3, np.nan], (200, 30))
    expected = np.argsort(distances, axis=1, kind="stable")[:, :N_DONORS]
    assert (_nearest(distances) == expected).all()
