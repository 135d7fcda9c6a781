"""Spaces: codes and values, and the errors for bad ones."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpsmith import Optimizer
from gpsmith._bayesopt.spaces.space import Space

repeatable = settings(derandomize=True, deadline=None, database=None)


def ranges(ends, **fields):
    pairs = st.lists(ends, min_size=2, max_size=2, unique=True).map(sorted)
    return pairs.map(lambda pair: {"low": pair[0], "high": pair[1], **fields})


integers = ranges(st.integers(-(10**12), 10**12), type="int") | ranges(
    st.integers(1, 10**12), type="int", log=True
)
variables = (
    integers
    | ranges(st.floats(-1e300, 1e300))
    | ranges(st.integers(-300, 300).map(lambda k: 10.0**k), log=True)
    | ranges(st.integers(-50, 50), step=0.3)
    | ranges(st.integers(-50, 50).map(lambda k: 7 * k), step=5)
    | st.just({"choices": ["low", "middle", "high"], "ordered": True})
    | st.just({"choices": [None, True, 1, "1", [1], {"a": 0.5}]})
)


@repeatable
@given(variables, st.floats(0, 1))
def test_every_code_stands_for_a_valid_value(fields, u):
    space = Space.from_data({"v": fields})
    params = space.decode(np.array([u]))
    assert space.check(params) == params
    assert 0 <= space.encode(params)[0] <= 1
    assert Space.from_data(space.to_data()).variables == space.variables


@repeatable
@given(integers, st.data())
def test_integers_survive_encoding(fields, data):
    space = Space.from_data({"v": fields})
    params = {"v": data.draw(st.integers(fields["low"], fields["high"]))}
    assert space.decode(space.encode(params)) == params


def test_the_middle_of_a_log_range_is_its_geometric_mean():
    trial = Optimizer({"rate": {"low": 1e-6, "high": 1, "log": True}}).ask()
    assert trial.params["rate"] == pytest.approx(1e-3)


def test_true_and_one_are_different_choices():
    optimizer = Optimizer({"v": {"choices": [1, True]}})
    optimizer.add({"v": np.True_}, 0.0)
    optimizer.add({"v": 1.0}, 0.0)
    assert [repr(trial.params["v"]) for trial in optimizer.trials] == ["True", "1"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((0, 1), "Use something like"),
        ({"low": 0}, "lacks 'high'"),
        ({"low": 0, "hihg": 1}, "Did you mean 'high'"),
        ({"low": 1, "high": 1}, "Set low below high"),
        ({"low": "0", "high": 1}, "finite number"),
        ({"low": 0, "high": math.inf}, "finite number"),
        ({"low": 0, "high": 10**400}, "finite number"),
        ({"low": -1e308, "high": 1e308}, "Rescale"),
        ({"low": 0, "high": 1, "log": True}, "above 0"),
        ({"low": 1, "high": 2, "log": "yes"}, "true or false"),
        ({"low": 0, "high": 1, "type": "integer"}, "Use one of"),
        ({"low": 0.5, "high": 3, "type": "int"}, "whole numbers"),
        ({"low": 0, "high": 10**13, "type": "int"}, "whole numbers"),
        ({"low": 0, "high": 1, "step": 2}, "step=2"),
        ({"low": 0, "high": 1, "step": 0}, "step=0"),
        ({"low": 0, "high": 9, "step": 1.5, "type": "int"}, "whole number"),
        ({"low": 1, "high": 9, "step": 1, "log": True}, "both 'step' and 'log'"),
        ({"choices": [1], "ordered": 1}, "true or false"),
        ({"choices": [1], "when": "fine"}, "Use something like"),
        ({"choices": [1], "when": {"fien": [1]}}, "Did you mean 'fine'"),
        ({"choices": [1], "when": {"fine": [1]}}, "is a real number"),
        ({"choices": [1], "when": {"depth": [2]}}, "Use one of"),
        ({"choices": [1], "when": {"depth": []}}, "lists no value"),
        ({"choices": []}, "at least one"),
        ({"choices": "abc"}, "Use a list"),
        ({"choices": ["a", "a"]}, "twice"),
        ({"choices": [1], "low": 0}, "'choices' alone"),
        ({"choices": [len]}, "JSON cannot hold"),
        ({"choices": [math.nan]}, "JSON cannot hold"),
        ({"choices": range(10**9)}, "limit is 1000"),
    ],
)
def test_a_bad_variable_is_named(fields, message):
    with pytest.raises(ValueError, match=rf"space\['depth'\].*{message}"):
        Optimizer({"fine": {"low": 0, "high": 1}, "depth": fields})


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({}, "Use a dictionary"),
        ([(0, 1)], "Use a dictionary"),
        ({n: {"choices": [1], "when": {m: [1]}} for n, m in ("ab", "ba")}, "circle of 'when'"),
        ({3: {"low": 0, "high": 1}}, "non-empty string"),
        ({f"x{i}": {"low": 0, "high": 1} for i in range(501)}, "limit is 500"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(space)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"depth": 2}, "lacks 'act'"),
        ({"dpeth": 2, "act": "relu"}, "Did you mean 'depth'"),
        ({"depth": 2.5, "act": "relu"}, r"params\['depth'\] is 2.5"),
        ({"depth": "3", "act": "relu"}, "from 1 to 9"),
        ({"depth": 2, "act": "ReLU"}, "Did you mean 'relu'"),
    ],
)
def test_bad_params_are_named_and_not_recorded(params, message):
    space = {"depth": {"low": 1, "high": 9, "type": "int"}, "act": {"choices": ["relu", "tanh"]}}
    optimizer = Optimizer(space)
    with pytest.raises(ValueError, match=message):
        optimizer.add(params, 1.0)
    assert optimizer.trials == []


def test_steps_are_spelt_as_a_person_would():
    space = Space.from_data(
        {"a": {"low": 0, "high": 0.7, "step": 0.1}, "b": {"low": 20, "high": 32, "step": 5}}
    )
    points = [space.decode(point) for point in space.every_point()]
    assert sorted({p["a"] for p in points}) == [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    assert {repr(p["b"]) for p in points} == {"20", "25", "30"}


def test_a_variable_is_active_only_if_all_above_it_are():
    space = Space.from_data(
        {
            "degree": {"low": 2, "high": 3, "type": "int", "when": {"kernel": "poly"}},
            "kernel": {"choices": ["rbf", "poly", "linear"], "when": {"model": ["svr"]}},
            "model": {"choices": ["svr", "tree"]},
        }
    )
    every = [space.decode(point) for point in space.every_point()]
    assert {tuple(params.values()) for params in every} == {
        ("tree",),
        ("rbf", "svr"),
        ("linear", "svr"),
        (2, "poly", "svr"),
        (3, "poly", "svr"),
    }
    assert all(space.decode(space.encode(params)) == params for params in every)
    assert space.check({"model": "tree", "kernel": "poly"}) == {"model": "tree"}
    with pytest.raises(ValueError, match="lacks 'degree'"):
        space.check({"model": "svr", "kernel": "poly"})
