"""Values in a kernel's text, and terms that a search must keep."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ExpSineSquared, WhiteKernel

import gpsmith
from gpsmith import GPRegressor, Kernel, KernelSearchClassifier, KernelSearchRegressor
from gpsmith._kernels.expression import terms_of

rng = np.random.default_rng(0)
t = np.sort(rng.uniform(0, 300, 70))
SERIES = pd.DataFrame({"t": t})
y = 3 * np.sin(2 * np.pi * t / 23) + np.sin(2 * np.pi * t / 4.785) + rng.normal(0, 0.2, 70)
TABLE = pd.DataFrame({"a": rng.lognormal(3, 1, 70), "b": t, "kind": rng.choice(list("xyz"), 70)})


def parameters(model):
    return {name: v for c in model.components_ for name, v in c.parameters.items()}


def has_terms(kernel, text):
    return set(terms_of(Kernel.parse(text))) <= set(terms_of(kernel))


@pytest.mark.parametrize(
    "text",
    [
        "PER(t, period=4.785)",
        "PER(period, lengthscale=..2, period=1e-07..3)",
        'SE(a, "b c", lengthscale=2.., lengthscale["b c"]=5)',
        'AFTER(t, place="2020-03-15".."2021-01-01T12:30:00", width=0.5)',
        "LIN(origin=-3..0) + ISO_CAT(correlation=0) + ISO_CAT(correlation=0..0.5)",
    ],
)
def test_values_are_printed_as_they_were_read(text):
    kernel = Kernel.parse(text)
    assert str(kernel) == text
    assert Kernel.parse(text.replace("=", " = ").replace("..", " .. ")) == kernel


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("PER(t, period=|-1)", "positive period"),
        ("PER(t, period=|0..3)", "positive period"),
        ("PER(t, period=|5..2)", "from low to high"),
        ("PER(t, period=|nan)", "Expected a number"),
        ("PER(t, period=|1e999)", "Expected a number"),
        ("PER(t, period=..|)", "Expected a number"),
        ("PER(t, |peroid=3)", "Did you mean 'period'"),
        ("PER(t, period=3, |period=4)", "twice"),
        ("PER(period=3, |t)", "columns first"),
        ("SE(t, |period=3)", "It takes lengthscale"),
        ("SE(t, |variance=3)", "always fitted"),
        ("SE(t, lengthscale[|u]=3)", "does not read 'u'"),
        ("ISO_SE(|lengthscale=3)", "leave out ISO_"),
        ("CAT(correlation=|1.5)", "from 0 to 1"),
        ('AFTER(t, place=|"March")', "Expected a date"),
        ('AFTER(t, place=|"2020-01-01"..3)', "from low to high"),
        # These need the rows.
        ('AFTER(t, |place="2020-01-01")', "holds numbers"),
        ("SE(|lengthscale[u]=3)", "does not read 'u'"),
        ("SE(t, |lengthscale=1e-30)", "too small"),
        ("BEFORE(t, place=5) + AFTER(t, |place=6)", "another place"),
    ],
)
def test_a_senseless_value_is_pointed_at(marked, message):
    with pytest.raises(ValueError, match=message) as caught:
        GPRegressor(marked.replace("|", "")).fit(SERIES, y)
    assert caught.value.args[0].split("\n")[-1].index("^") - 2 == marked.index("|")


def test_fixed_values_give_scikit_learns_posterior():
    model = GPRegressor("PER(t, period=23, lengthscale=1.5)", warping=None).fit(SERIES, y)
    kernel = parameters(model)["variance"] / y.var() * ExpSineSquared(1.5, 23)
    kernel += WhiteKernel(np.exp(model.theta_[-1]))
    oracle = GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True)
    expected = oracle.fit(SERIES, y).predict(SERIES + 1, True)
    assert_allclose(model.predict(SERIES + 1, True), expected, atol=1e-7)


def test_a_range_finds_its_own_peak_beside_a_stronger_cycle():
    model = GPRegressor("PER(t, period=3..8, lengthscale=1..)", random_state=0).fit(SERIES, y)
    assert 3 <= parameters(model)["PER.period[t]"] <= 8
    both = GPRegressor("PER(t, period=4..6) + PER(t, period=23)", random_state=0).fit(SERIES, y)
    assert sorted(c.periods[0] for c in both.components_) == pytest.approx([4.785, 23], rel=0.002)


@pytest.mark.parametrize("options", [{}, {"n_inducing": 20}, {"likelihood": "student"}])
def test_each_column_keeps_its_own_limits(options):
    text = "MAT32(lengthscale=500.., lengthscale[a]=2..3) * CAT(correlation=0.25)"
    found = parameters(GPRegressor(text, random_state=0, **options).fit(TABLE, y))
    assert 2 - 1e-9 <= found["MAT32.lengthscale[a]"] <= 3 + 1e-9
    assert found["MAT32.lengthscale[b]"] >= 500 - 1e-9
    assert found["CAT.correlation[kind]"] == pytest.approx(0.25)


def test_dates_take_days_and_iso_text():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=70, tz="Asia/Tokyo")})
    text = 'PER(day, period=7) + AFTER(day, place="2020-02-01", width=2)'
    found = parameters(GPRegressor(text, random_state=0).fit(X, y))
    assert found["AFTER.place[day]"] == "2020-02-01T00:00:00+09:00"
    assert (found["PER.period[day]"], found["AFTER.width[day]"]) == pytest.approx((7, 2))


def test_a_value_holds_through_a_search_saving_update_and_export(tmp_path):
    known = "PER(t, period=4.785)"
    search = KernelSearchRegressor(include=known, max_evaluations=14, random_state=0)
    search.fit(SERIES[:60], y[:60]).save(tmp_path / "model.json")
    assert all(has_terms(candidate.kernel, known) for candidate in search.candidates_)
    assert np.std(search.predict(SERIES[60:]) - y[60:]) < 0.5  # so the other cycle was found
    loaded = gpsmith.load(tmp_path / "model.json").update(SERIES[60:], y[60:])
    assert loaded.include == known
    for model in loaded, loaded.select(-1):
        [own] = [c for c in model.components_ if str(c.kernel) == known]
        assert own.parameters["PER.period[t]"] == pytest.approx(4.785, rel=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_refits_an_export_within_the_limits():
    text = "PER(t, period=22) * SE(t, lengthscale=10..20)"
    pipeline = GPRegressor(text, warping=None, random_state=0).fit(SERIES, y).to_sklearn()
    gp = clone(pipeline["gp"]).set_params(optimizer="fmin_l_bfgs_b")
    found = gp.fit(pipeline["inputs"].transform(SERIES), y).kernel_.get_params()
    assert found["k1__k1__k2__periodicity"] * t.std() == pytest.approx(22)
    assert 9.99 < found["k1__k2__length_scale"] * t.std() < 20.01


@pytest.mark.parametrize("strategy", ["auto", "greedy", "random"])
def test_every_strategy_keeps_the_terms(strategy):
    known = "LIN(a) + SE(b, lengthscale=5)"
    search = KernelSearchRegressor(
        strategy=strategy, include=known, max_evaluations=12, likelihood="gaussian", random_state=0
    ).fit(TABLE[:40], (y + np.log(TABLE.a))[:40])
    assert len(search.candidates_) == 12
    assert all(has_terms(candidate.kernel, known) for candidate in search.candidates_)
    assert "logarithm" not in " ".join(search.summary_.notes)  # LIN(a) is a line in a itself


def test_the_words_keep_a_fixed_period():
    X = pd.DataFrame({"t": np.arange(60.0)})
    target = np.sin(2 * np.pi * X.t / 4.8) + np.random.default_rng(0).normal(0, 0.3, 60)
    assert "every 4.785 units" in GPRegressor("PER(t, period=4.785)").fit(X, target).describe()


def test_a_classifier_keeps_the_terms_too():
    search = KernelSearchClassifier(include="CAT(kind)", max_evaluations=4).fit(TABLE, y > 0)
    assert all(has_terms(candidate.kernel, "CAT(kind)") for candidate in search.candidates_)


def test_a_checkpoint_of_other_terms_is_refused(tmp_path):
    search = KernelSearchRegressor(max_evaluations=2, checkpoint=tmp_path / "search")
    search.fit(SERIES, y)
    with pytest.raises(ValueError, match="its include is None, not 'LIN'"):
        search.set_params(include="LIN").fit(SERIES, y)
