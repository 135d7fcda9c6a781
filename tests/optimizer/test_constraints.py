"""Constraints on the variables and on outcomes, and several objectives."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize as solve

from gpsmith import Optimizer, minimize
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._optimizer.constraints import read_constraint

UNIT = {"low": 0, "high": 1}
ABC = dict.fromkeys("abc", UNIT)


@pytest.mark.parametrize(
    ("text", "weights", "lower", "upper"),
    [
        ("a + 2*b <= 1", {"a": 1, "b": 2}, -math.inf, 1),
        ("2 * (a - 1e-1) ≥ b/4 - -3", {"a": 2, "b": -0.25}, 3.2, math.inf),
        ("flow rate = yield", {"flow rate": 1, "yield": -1}, 0, 0),
        ("pH (start)-a-b<=7", {"pH (start)": 1, "a-b": -1}, -math.inf, 7),
        ("a error <= 1", {"a error": 1}, -math.inf, 1),
    ],
)
def test_a_constraint_is_read(text, weights, lower, upper):
    [rule] = read_constraint(text, ["a", "b", "a-b", "flow rate", "pH (start)"])
    assert rule[1:] == (weights, lower, upper)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["a * b <= 1"], "not a linear comparison"),
        (["a + b"], "not a linear comparison"),
        (["a / 0 <= 1"], "not a linear comparison"),
        (["__import__('os').getpid() <= 1"], "not a linear comparison"),
        (["a <= 1 # + b"], "not a linear comparison"),
        (["a < 1"], "compare with <="),
        (["a - a <= 1"], "needs a name"),
        (["a + C <= 1"], "Did you mean 'c'"),
        (["stress == 1"], "Leave it a range"),
        (["stress >= 2", "2 * stress <= 3"], "at least 2 and at most 1.5"),
        (["a <= 1", "a + b >= 2.1"], "meets 'a \\+ b >= 2.1'"),
        (["a + b <= 0.5", "a - c >= 0.6"], "No point .* and "),
        (["2 * n == 3"], "No point"),
        (["kind <= 1"], "has choices"),
        ([len], "list of texts"),
    ],
)
def test_a_bad_or_hopeless_constraint_is_refused_at_once(constraints, message):
    space = ABC | {"n": {"low": 0, "high": 5, "type": "int"}, "kind": {"choices": [1, 2]}}
    with pytest.raises(ValueError, match=message):
        Optimizer(space, constraints=constraints)


def test_projection_matches_a_general_solver():
    rules = [
        r for t in ("a + b + c == 1", "0.1 <= a - 2*b <= 0.5") for r in read_constraint(t, ABC)
    ]
    polytope = Space.from_data(ABC, rules).polytope
    met = [
        {"type": "eq", "fun": lambda x: x.sum() - 1},
        {"type": "ineq", "fun": lambda x: [x[0] - 2 * x[1] - 0.1, 0.5 - x[0] + 2 * x[1]]},
    ]
    for point in np.random.default_rng(0).random((20, 3)):
        nearest = solve(
            lambda x, p=point: ((x - p) ** 2).sum(), point, bounds=[(0, 1)] * 3, constraints=met
        )
        assert polytope.project(point) == pytest.approx(nearest.x, abs=1e-3)


def test_every_suggestion_is_a_mixture_and_the_best_one_is_found():
    def loss(p):
        return (p["a"] - 0.7) ** 2 + (p["b"] - 0.1) ** 2 + (p["t"] - 0.3) ** 2

    rules = ["a + b + c == 1", "a <= 3 * b"]
    found = minimize(loss, ABC | {"t": UNIT}, constraints=rules, max_evaluations=30, random_state=0)
    for trial in found.trials + found.ask_batch(4):
        a, b, c, _ = trial.params.values()
        assert a + b + c == pytest.approx(1, abs=1e-12)
        assert a <= 3 * b
    assert found.best.value == pytest.approx(0.016, abs=2e-4)


@pytest.mark.parametrize("seed", range(4))
def test_random_rules_on_every_kind_of_range_are_met(seed):
    space = {
        "real": {"low": -300, "high": 500},
        "rate": {"low": 1e-3, "high": 100, "log": True},
        "n": {"low": 1, "high": 40, "type": "int", "log": True},
        "grams": {"low": 0, "high": 50, "step": 2.5},
    }
    rng = np.random.default_rng(seed)
    A = rng.integers(1, 6, (3, 4)) * rng.choice([-1, 1], (3, 4))
    A[0, : seed % 3] = 0
    b = A @ [20, 3, 7, 12.5]
    sums = [" + ".join(f"{w} * {name}" for w, name in zip(row, space, strict=True)) for row in A]
    rules = [f"{s} {sign} {end}" for s, sign, end in zip(sums, ["==", "<=", "<="], b, strict=True)]
    found = minimize(
        lambda p: p["real"] ** 2, space, constraints=rules, max_evaluations=16, random_state=0
    )
    values = np.array([list(trial.params.values()) for trial in found.trials])
    assert values @ A[0] == pytest.approx(b[0], abs=1e-7)
    assert (values @ A[1:].T <= b[1:] + 1e-7).all()
    assert len(np.unique(values, axis=0)) == 16


def test_a_mixture_in_steps_is_used_up_before_any_repeat():
    space = {name: {"low": 0, "high": 100, "step": 25} for name in "abc"}
    found = minimize(
        lambda p: p["a"], space, constraints="a + b + c == 100", max_evaluations=15, random_state=0
    )
    mixtures = [m for m in itertools.product(range(0, 101, 25), repeat=3) if sum(m) == 100]
    assert sorted(tuple(trial.params.values()) for trial in found.trials) == mixtures


def test_a_small_feasible_island_is_found_and_its_best_point_too():
    def outcomes(p):
        return {"yield": p["a"] + p["b"], "purity": 1 - math.hypot(p["a"] - 0.2, p["b"] - 0.7)}

    options = {"objectives": {"yield": "max"}, "constraints": ["purity >= 0.95"], "random_state": 0}
    found = minimize(outcomes, dict.fromkeys("ab", UNIT), max_evaluations=35, **options)
    assert all(trial.outcomes["purity"] < 0.95 for trial in found.trials[:10])
    assert found.best.value == pytest.approx(0.9 + 0.05 * 2**0.5, abs=2e-3)
    assert found.best.outcomes["purity"] >= 0.95
    assert outcomes(found.recommend())["purity"] >= 0.95


def test_an_outcome_that_sits_on_its_bound_when_it_is_met():
    def outcomes(p):
        return {"value": p["a"] + (p["b"] - 0.3) ** 2, "spill": max(0, 0.4 - p["a"])}

    found = minimize(
        outcomes,
        dict.fromkeys("ab", UNIT),
        constraints=["spill <= 0"],
        max_evaluations=40,
        random_state=0,
    )
    assert found.best.value < 0.43


def test_each_outcome_learns_its_own_graph():
    optimizer = Optimizer(dict.fromkeys("abcd", UNIT), constraints=["g <= 0"], random_state=0)
    for a, b, c, d in np.random.default_rng(0).random((70, 4)):
        outcomes = {"value": np.sin(4 * a + 3 * b) + c, "g": np.sin(4 * c - 3 * d) + a}
        optimizer.add({"a": a, "b": b, "c": c, "d": d}, outcomes)
    assert optimizer._analysis().graphs == {"value": [("a", "b")], "g": [("c", "d")]}


def test_the_front_is_what_brute_force_finds():
    aims = {"gain": "max", "cost": "min", "risk": "min"}
    optimizer = Optimizer({"a": UNIT}, objectives=aims, constraints=["cost <= 3"], random_state=0)
    assert (optimizer.front, optimizer.best) == ([], None)
    rows = np.random.default_rng(0).integers(0, 5, (40, 3))
    for i, row in enumerate(rows):
        optimizer.add({"a": i / 40}, dict(zip(aims, row, strict=True)))
    Y, allowed = rows * [-1, 1, 1], rows[:, 1] <= 3
    beaten = [((y >= Y[allowed]).all(axis=1) & (y > Y[allowed]).any(axis=1)).any() for y in Y]
    assert (
        sorted(t.id for t in optimizer.front)
        == np.flatnonzero(allowed & ~np.array(beaten)).tolist()
    )
    assert optimizer.best.value == rows[allowed, 0].max()
    assert optimizer.ask().id == 40


def test_the_search_spreads_along_a_front_within_a_limit():
    def outcomes(p):
        return {"cost": p["a"], "gain": p["a"] ** 0.5 - 5 * (p["b"] - 0.2) ** 2 - p["c"]}

    options = {"objectives": {"cost": "min", "gain": "max"}, "constraints": ["cost <= 0.6"]}
    front = minimize(outcomes, ABC, max_evaluations=35, random_state=0, **options).front
    exact = [t.value for t in front if t.outcomes["gain"] > t.value**0.5 - 0.01]
    assert np.diff([0, *exact, 0.6]).max() < 0.1
