"""Skewed, slanted, wide, many-levelled and large tables."""

import numpy as np
import pandas as pd
import pytest
from explain.samples import EXPORTS
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeCV

import gpsmith
from gpsmith import GPRegressor, Kernel, KernelSearchClassifier, KernelSearchRegressor


def search(X, y, budget=8):
    return KernelSearchRegressor(max_evaluations=budget, random_state=0).fit(X, y)


def method(model):
    return model._model.lead.inference.name


def error(model, X, truth):
    return np.sqrt(np.mean((model.predict_mean(X) - truth) ** 2))


def skewed(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.lognormal(0, 2, n), "mass": rng.lognormal(0, 1, n)})
    return X, np.sin(1.5 * np.log(X.dose)) + X.mass / 2, rng.normal(0, 0.1, n)


def test_only_the_column_that_acts_through_its_logarithm_is_warped(tmp_path):
    X, truth, noise = skewed(150, 0)
    model = search(X, truth + noise)
    assert "like a logarithm: 'dose'." in model.describe()
    assert model.likelihood_ == "gaussian"
    new, truth, _ = skewed(300, 1)
    assert np.median(np.abs(model.predict_mean(new) - truth)) < 0.05
    assert np.isfinite(model.predict(new.assign(dose=-new.dose), return_std=True)).all()
    model.save(tmp_path / "model.json")
    assert_allclose(gpsmith.load(tmp_path / "model.json").predict(new), model.predict(new))


def test_a_warped_column_is_described_in_its_own_units():
    X, _, noise = skewed(120, 0)
    text = search(X, np.log(X.dose.to_numpy()) + noise).describe()
    low, high = text.partition("as dose goes from ")[2].partition(", y")[0].split(" to ")
    ends = X.dose.quantile([0.02, 0.98], interpolation="nearest")
    assert_allclose([float(low), float(high)], ends, rtol=0.1)


def test_a_classifier_warps_its_inputs_too():
    X, _, noise = skewed(160, 0)
    labels = np.sin(1.5 * np.log(X.dose)) + noise > 0
    model = KernelSearchClassifier(max_evaluations=6, random_state=0).fit(X, labels)
    new = skewed(300, 1)[0]
    assert "'dose'" in model.describe()
    assert model.score(new, np.sin(1.5 * np.log(new.dose)) > 0) > 0.9


def slanted(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)) * [1, 4, 1], columns=["a", "b", "c"])
    return X, np.sin(2 * (X.a - X.b / 8 + X.c / 2)), rng.normal(0, 0.1, n)


def test_the_search_finds_a_direction_and_names_it():
    X, truth, noise = slanted(120, 0)
    model, plain = search(X, truth + noise, 16), GPRegressor("SE", random_state=0)
    new, wanted, _ = slanted(300, 1)
    assert "MAP" in str(model.kernel_)
    assert error(model, new, wanted) < 0.6 * error(plain.fit(X, truth + noise), new, wanted)
    words = model.describe().partition("changes mostly along ")[2].partition(" (")[0].split()
    terms = {words[i + 3]: float(words[i].replace("−", "-") + words[i + 1]) for i in (1, 5)}
    assert words[0] == "a"
    assert terms == pytest.approx({"b": -1 / 8, "c": 1 / 2}, rel=0.1)


def test_a_map_is_not_chosen_for_columns_that_act_alone():
    X, _, noise = slanted(120, 0)
    assert "MAP" not in str(search(X, np.sin(2 * X.a) + X.c**2 + noise, 24).kernel_)


def test_the_limits_of_maps_and_ties_are_explained():
    with pytest.raises(ValueError, match="limit is 40"):
        GPRegressor("MAP").fit(np.eye(41), np.arange(41))
    with pytest.raises(ValueError, match="PER has no ISO_ form"):
        Kernel.parse("ISO_PER")


def test_a_few_columns_are_found_among_many_more_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 300))
    truth = 2 * X[:, 17] + X[:, 203] ** 2 - X[:, 5]
    model = search(X[:100], truth[:100] + rng.normal(0, 0.2, 100), 16)
    assert error(model, X[100:], truth[100:]) < 0.5
    assert "x203" in model.describe().splitlines()[0]


def test_many_weak_columns_do_as_well_as_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30)) @ rng.normal(size=(30, 200)) + rng.normal(size=(400, 200))
    truth = X @ rng.normal(size=200) / 70
    y = truth[:80] + rng.normal(0, 0.5, 80)
    ridge = RidgeCV(np.logspace(-2, 5, 15)).fit(X[:80], y).predict(X[80:])
    assert error(search(X[:80], y, 16), X[80:], truth[80:]) < 1.1 * np.std(ridge - truth[80:])


def test_hundreds_of_levels_are_shrunk_as_a_mixed_model_would():
    rng = np.random.default_rng(0)
    shops, effects = np.arange(400) % 200, rng.normal(size=200)
    X = pd.DataFrame({"shop": [f"s{i}" for i in shops], "x": rng.normal(size=400)})
    y, new = effects[shops] + X.x + rng.normal(size=400), X.assign(x=rng.normal(size=400))
    best = (y - X.x).groupby(shops).transform("mean") * 2 / 3  # with the slope and variances known
    least = np.sqrt(np.mean((best - effects[shops]) ** 2))
    assert error(search(X, y, 14), new, effects[shops] + new.x) < 1.05 * least


def test_a_rough_large_table_gets_neighbours_and_keeps_them(tmp_path):
    model, X = EXPORTS["neighbours"]()
    truth = np.exp(np.sin(60 * X.a) * np.sin(60 * X.b) / 3 + (X.site == "north") + X.a)
    assert method(model) == "neighbours"
    assert np.median(np.abs(model.predict(X) / truth - 1)) < 0.03
    model.save(tmp_path / "model.json")
    loaded = gpsmith.load(tmp_path / "model.json")
    assert_allclose(loaded.predict(X, return_std=True), model.predict(X, return_std=True))
    assert method(loaded.update(X, truth)) == "neighbours"


def test_a_smooth_noisy_large_table_gets_inducing_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4100, 3))
    y = X.sum(axis=1) + rng.normal(0, 2, 4100)
    assert method(GPRegressor("SE", max_iter=3, random_state=0).fit(X, y)) == "sparse"
