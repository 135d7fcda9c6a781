"""Ask and tell, as a user sees them."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from gpsmith import Optimizer, minimize
from gpsmith._bayesopt import history
from gpsmith._bayesopt.acquisition.moves import choose_move


def cube(dimension):
    return {f"x{i}": {"low": 0, "high": 1} for i in range(dimension)}


def vector(params):
    return np.array(list(params.values()))


def bowl(params):
    return ((vector(params) - 0.27) ** 2).sum()


def told(function, dimension, n, **options):
    optimizer = Optimizer(cube(dimension), random_state=0, **options)
    for row in np.random.default_rng(0).random((n, dimension)):
        optimizer.add(dict(zip(cube(dimension), row, strict=True)), function(row))
    return optimizer


@pytest.mark.parametrize("structure", ["auto", "tree", "graph", "partition", "random", []], ids=str)
@pytest.mark.parametrize("fitter", ["auto", "lbfgs", "tnc"])
def test_every_structure_and_fitter_finds_a_bowl(structure, fitter):
    options = {"structure": structure, "fitter": fitter, "random_state": 0}
    assert minimize(bowl, cube(4), max_evaluations=40, **options).best.value < 2e-3


def test_a_mixed_space():
    space = {
        "rate": {"low": 1e-6, "high": 1, "log": True},
        "depth": {"low": 1, "high": 30, "type": "int"},
        "width": {"low": 1, "high": 4096, "type": "int", "log": True},
        "act": {"choices": ["relu", "tanh", "gelu", None]},
    }

    def loss(p):
        assert (type(p["rate"]), type(p["depth"]), type(p["width"])) == (float, int, int)
        shape = (p["depth"] - 23) ** 2 / 50 + math.log10(p["width"] / 500) ** 2
        return (math.log10(p["rate"]) + 4.5) ** 2 + shape + (p["act"] != "tanh")

    best = minimize(loss, space, max_evaluations=70, random_state=0).best
    assert best.value < 0.03


def test_many_variables_with_two_basins_each():
    def loss(params):
        x = 10 * vector(params) - 5
        return 0.5 * np.sum(x**4 - 16 * x**2 + 5 * x) + 39.16617 * len(x)

    runs = [minimize(loss, cube(10), max_evaluations=150, random_state=s) for s in range(3)]
    assert np.median([run.best.value for run in runs]) < 1  # a wrong basin costs 14


def test_a_stall_makes_leaps_more_frequent_and_bolder():
    rng, falling = np.random.default_rng(0), -np.arange(100.0)

    def leaps(y):
        values = iter(y)
        posterior = told(lambda x: next(values), 12, 100)._analysis()._posterior
        moves = [choose_move(posterior, 99, rng) for _ in range(300)]
        return [move.exploration for move in moves if move.kind == "leap"]

    usual, stalled = leaps(falling), leaps(np.maximum(falling, -70))
    assert len(stalled) > len(usual)
    assert min(stalled) > max(usual)


def test_a_function_that_is_not_additive():
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 5)))[0]

    def well(params):
        return -np.exp(-np.sum((np.arange(1, 6) * (rotation @ (vector(params)[:5] - 0.3))) ** 2))

    assert minimize(well, cube(10), max_evaluations=100, random_state=0).best.value < -0.99


def test_noisy_values():
    noise = np.random.default_rng(0)
    optimizer = minimize(
        lambda p: bowl(p) + noise.normal(0, 0.03), cube(3), max_evaluations=70, random_state=0
    )
    assert np.median([bowl(trial.params) for trial in optimizer.trials[-20:]]) < 0.03


@pytest.mark.parametrize("structure", ["auto", "tree", "graph", "partition"])
def test_pairs_are_found_and_none_are_invented(structure):
    def pairs(x):
        return np.sin(4 * x[0::2] + 3 * x[1::2]).sum()

    expected = [(f"x{i}", f"x{i + 1}") for i in range(0, 16, 2)]
    assert told(pairs, 16, 400, structure=structure).graph == expected
    assert told(lambda x: np.sin(5 * x).sum(), 16, 200, structure=structure).graph == []


def test_effect_curves_are_in_the_units_of_the_user():
    space = {"x": {"low": 1, "high": 100, "log": True}, "c": {"choices": ["a", "b"]}, **cube(1)}

    def loss(p):
        return 500 + 30 * (math.log10(p["x"]) - 0.5) ** 2 + 20 * (p["c"] == "a")

    assert Optimizer(space)._analysis().effects("value") == []
    x, c, inert = (
        minimize(loss, space, max_evaluations=40, random_state=0)._analysis().effects("value")
    )
    assert (x.name, x.values[0], x.values[-1], c.values) == ("x", 1, 100, ["a", "b"])
    assert x.mean == pytest.approx([loss({"x": v, "c": "b"}) for v in x.values], abs=3)
    assert c.mean == pytest.approx([520, 500], abs=1)
    assert inert.mean == pytest.approx(500, abs=1)
    assert x.lower[-1] < x.mean[-1] < x.upper[-1]


def test_converging_on_a_sum_invents_no_edges():
    optimizer = minimize(bowl, cube(5), max_evaluations=80, random_state=0)
    assert optimizer.best.value < 1e-6
    assert optimizer.graph == []


def test_given_edges_are_kept_and_random_ones_change():
    given = told(np.sum, 4, 20, structure=[("x3", "x0"), ["x1", "x2"]])
    assert given.graph == [("x0", "x3"), ("x1", "x2")]
    drawn = [told(np.sum, 15, n, structure="random").graph for n in (20, 21)]
    assert list(map(len, drawn)) == [3, 3]
    assert drawn[0] != drawn[1]


def test_a_small_space_is_used_up_before_any_repeat():
    space = {"n": {"low": 1, "high": 9, "type": "int", "log": True}, "c": {"choices": list("abc")}}
    optimizer = minimize(lambda p: p["n"] + ord(p["c"]), space, max_evaluations=30, random_state=0)
    tried = [tuple(trial.params.values()) for trial in optimizer.trials]
    assert sorted(tried[:27]) == list(itertools.product(range(1, 10), "abc"))
    assert len({tuple(trial.params.values()) for trial in optimizer.ask_batch(27)}) == 27


def test_a_failing_region_is_left_even_if_the_slope_leads_into_it():
    def loss(p):
        return None if p["x0"] < 0.4 else bowl(p)

    optimizer = minimize(loss, cube(3), max_evaluations=70, random_state=0)
    assert sum(trial.status == "failed" for trial in optimizer.trials[30:]) <= 13
    assert optimizer.best.value < 0.13**2 + 0.01


def test_failures_that_strike_at_random_do_not_repel():
    luck = np.random.default_rng(0)
    optimizer = minimize(
        lambda p: None if luck.random() < 0.25 else bowl(p),
        cube(3),
        max_evaluations=60,
        random_state=0,
    )
    assert optimizer.best.value < 1e-3


@pytest.mark.parametrize("n", [0, 15])
def test_eight_asks_differ_and_are_told_in_any_order(n):
    optimizer = told(lambda x: np.sin(6 * x).sum(), 4, n)
    trials = [optimizer.ask() for _ in range(8)]
    assert pdist([vector(trial.params) for trial in trials]).min() > 0.005
    for i in (5, 0, 7, 2, 1, 6, 4):
        optimizer.tell(trials[i], -10.0 - i)
    assert optimizer.best.params == trials[7].params
    assert [t.id for t in optimizer.trials if t.status == "pending"] == [n + 3]


@pytest.mark.parametrize("value", [3.0, None])
def test_a_constant_or_ever_failing_function_is_explored(value):
    trials = minimize(lambda p: value, cube(3), max_evaluations=25, random_state=0).trials
    assert pdist([vector(trial.params) for trial in trials]).min() > 0.02


@pytest.mark.parametrize(
    "distort",
    [
        lambda v: 10 ** (10 * v),
        lambda v: 1e-200 * v,
        lambda v: 1e12 + 1e6 * v,
        lambda v: 1.7e308 if v > 0.5 else v,
        lambda v: math.inf if v > 0.5 else v,
    ],
    ids=["ten orders", "tiny", "offset", "huge penalty", "infinite"],
)
def test_awkward_values(distort):
    optimizer = minimize(lambda p: distort(bowl(p)), cube(3), max_evaluations=60, random_state=0)
    assert bowl(optimizer.best.params) < 3e-3


def test_earlier_results_guide_the_first_suggestions():
    optimizer = told(lambda x: ((x - 0.27) ** 2).sum(), 4, 60)
    assert min(bowl(trial.params) for trial in optimizer.ask_batch(4)) < optimizer.best.value / 10


def test_a_long_history_is_thinned(monkeypatch):
    monkeypatch.setattr(history, "MAX_MODELLED", 30)
    optimizer = told(lambda x: ((x - 0.27) ** 2).sum(), 3, 200)
    assert min(bowl(trial.params) for trial in optimizer.ask_batch(4)) < optimizer.best.value


def test_looking_and_copying_do_not_change_the_run():
    plain, watched = (Optimizer(cube(3), random_state=5) for _ in range(2))
    for _ in range(20):
        watched = pickle.loads(pickle.dumps(watched))
        assert isinstance(watched.graph, list)
        for optimizer in (plain, watched):
            trial = optimizer.ask()
            optimizer.tell(trial, bowl(trial.params))
        trial.params.clear()
        watched.best.params.clear()
    assert plain.trials == watched.trials


def test_threads_share_an_optimizer():
    optimizer = Optimizer(cube(2), random_state=0)

    def work(_):
        trial = optimizer.ask()
        optimizer.tell(trial, bowl(trial.params))
        return trial.id

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, range(24))) == list(range(24))


def test_bad_tells_change_nothing():
    optimizer = Optimizer(cube(1))
    trial, foreign = optimizer.ask(), Optimizer({"y": {"low": 0, "high": 1}}).ask()
    for arguments, message in [
        ((7, 1.0), "no trial 7"),
        ((trial.params, 1.0), "a Trial from ask"),
        ((foreign, 1.0), "another optimiser"),
        ((trial, "1.0"), "Use one number"),
        ((trial, [1.0, 2.0]), "Use one number"),
    ]:
        with pytest.raises(ValueError, match=message):
            optimizer.tell(*arguments)
    assert optimizer.best is None
    optimizer.tell(trial.id, np.float32(2))
    with pytest.raises(ValueError, match="already has a result"):
        optimizer.tell(trial, 1.0)
    assert optimizer.best.value == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": "trees"}, "Did you mean 'tree'"),
        ({"structure": 3}, "list of pairs"),
        ({"structure": [("x0", "x0")]}, "two different names"),
        ({"structure": [("x0", "X1")]}, "Did you mean 'x1'"),
        ({"structure": itertools.combinations(cube(11), 2)}, "too dense"),
        ({"fitter": "hill"}, "fitter is 'hill'"),
        ({"expected_evaluations": 0}, "expected_evaluations is 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(cube(11), **options)
