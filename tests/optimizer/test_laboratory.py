"""Candidates, descriptors, forbidden combinations, contexts and widening."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpsmith
from gpsmith import Optimizer, minimize

UNIT = {"low": 0, "high": 1}


def library(n):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"name": [f"m{i}" for i in range(n)], "polarity": rng.random(n)})
    return table.assign(mass=10 ** rng.uniform(1, 4, n), salt=rng.choice(["Na", "K"], n))


def loss_of(p):
    return (p["polarity"] - 0.7) ** 2 + (np.log10(p["mass"]) - 2) ** 2 / 9 + (p["salt"] == "K") / 5


def test_the_best_of_a_library_is_found_and_only_its_rows_are_suggested():
    table = library(3000)
    study = minimize(loss_of, candidates=table, max_evaluations=30, random_state=0)
    tried = study.to_frame()[list(table)]
    assert len(tried.drop_duplicates().merge(table)) == 30
    assert study.best.value <= loss_of(table).nsmallest(3).max()


def test_candidates_obey_constraints_and_contexts_and_can_grow(tmp_path):
    table, path = library(60).assign(score=np.nan), tmp_path / "study"
    options = {"objectives": {"score": "min"}, "constraints": ["Mass <= 500"], "checkpoint": path}
    study = Optimizer(candidates=table[:40], forbidden=[{"name": "m1"}], **options)
    allowed = table[:40].query("mass <= 500 and salt == 'K' and name != 'm1'")
    asked = study.ask_batch(len(allowed), fixed={"salt": "K"})
    assert {trial.params["name"] for trial in asked} == set(allowed["name"])
    study.widen(candidates=table)
    again = Optimizer(candidates=table[:40], **options)
    assert again.ask({"salt": "K"}).params["name"] in set(table[40:]["name"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "space is None"),
        ({"candidates": pd.DataFrame({"x": range(100_001)})}, "limits are 100,000 rows"),
        ({"candidates": pd.DataFrame({"x": [1, np.nan]})}, "empty in row 2"),
        ({"space": {"x": UNIT}, "candidates": pd.DataFrame({"x": [1, 2]})}, "In row 2 of cand"),
        ({"space": {"x": UNIT}, "candidates": pd.DataFrame({"X": [1]})}, "Did you mean 'X'"),
        (
            {"space": {"c": {"choices": ["a", "b"], "descriptors": {"a": [1]}}}},
            "descriptors of 'b'",
        ),
        ({"space": {"c": {"choices": [1, 2], "descriptors": {1: [1], 2: [1, 2]}}}}, "but 2 of 2"),
        ({"space": {"c": {"choices": ["a"], "descriptors": {"a": ["x"]}}}}, "finite numbers"),
        ({"space": {"c": {"choices": ["THF"]}}, "forbidden": [{"c": "thf"}]}, "mean 'THF'"),
        ({"space": {"c": {"choices": [1, 2]}}, "forbidden": [{"c": [1, 2]}]}, "no point to sugg"),
        ({"space": {"temp": UNIT}, "constraints": ["tmep <= 1"]}, "Did you mean 'temp'"),
    ],
)
def test_a_bad_problem_is_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(**options)


@pytest.mark.parametrize("structure", ["auto", "tree"])
@pytest.mark.parametrize("width", [2, 300])
def test_descriptors_foretell_choices_that_were_never_tried(width, structure):
    rng = np.random.default_rng(0)
    hidden = rng.random((60, 2))
    numbers = hidden * [1e-3, 1e4] if width == 2 else hidden @ rng.standard_normal((2, width))
    described = pd.DataFrame(numbers, index=[f"L{i}" for i in range(60)])
    space = {"ligand": {"choices": described.index, "descriptors": described}, "x": UNIT}
    table = pd.DataFrame({"ligand": described.index, "x": rng.random(60)})
    truth = np.sin(3 * hidden[:, 0]) + hidden[:, 1] + 0.3 * table["x"]
    study = Optimizer(space, structure=structure, random_state=0)
    study.add(table[:25], truth[:25])
    assert (study.predict(table[25:])["mean"] - truth[25:]).std() < 0.3 * truth.std()
    assert study.ask().params["ligand"] in set(table["ligand"][truth.nsmallest(8).index])


def test_choices_with_equal_descriptors_are_still_told_apart():
    described = {"a": [0], "b": [0], "c": [1], "d": [None]}
    study = Optimizer({"c": {"choices": list("abcd"), "descriptors": described}, "x": UNIT})
    table = pd.DataFrame(itertools.product("abcd", [0, 0.3, 0.6, 1]), columns=["c", "x"])
    study.add(table.assign(value=table["x"] + 2 * (table["c"] == "b")))
    assert study.predict({"c": "b", "x": 0.5})["value"][0] == pytest.approx(2.5, abs=0.1)


def test_a_choice_that_is_described_like_a_bad_one_is_not_passed_over():
    names = [f"L{i}" for i in range(8)]
    described = dict(zip(names, [[i] for i in [0, 1, 2, 3, 4, 5, 6, 0.1]], strict=True))
    space = {"ligand": {"choices": names, "descriptors": described}}
    space |= {name: {"choices": [0, 1, 2], "ordered": True} for name in "abc"}
    table = pd.DataFrame(itertools.product(names[:7], [0, 2], [0, 2], [1]), columns=list(space))

    def loss(p):
        return p["a"] + p["b"] + p["c"] - 2 * names.index(p["ligand"])

    study = Optimizer(space, random_state=0)
    study.add(table[::3], table[::3].apply(loss, axis=1))
    for _ in range(15):
        study.tell(trial := study.ask(), loss(trial.params))
    assert study.best.params["ligand"] == "L7"


@pytest.mark.parametrize("seed", range(5))
def test_the_first_design_gives_each_choice_a_turn(seed):
    space = {"few": {"choices": list("abcde")}, "many": {"choices": list(range(11))}, "x": UNIT}
    first = pd.DataFrame(t.params for t in Optimizer(space, random_state=seed).ask_batch(10))
    assert (first["few"][:5].nunique(), first["many"].nunique()) == (5, 10)


def test_the_best_point_on_the_border_of_what_is_forbidden():
    space = {"solvent": {"choices": ["THF", "DMF", "water"]}, "temp": {"low": 20, "high": 150}}
    forbidden = [{"solvent": "THF", "temp": {"low": 66}}, {"solvent": ["water"]}]

    def loss(p):
        assert p["solvent"] == "DMF" or (p["solvent"] == "THF" and p["temp"] < 66)
        return -p["temp"] - 100 * (p["solvent"] == "THF")

    study = minimize(loss, space, forbidden=forbidden, max_evaluations=25, random_state=0)
    assert all(trial.status == "complete" for trial in study.trials)
    study.add({"solvent": "water", "temp": 30}, -999)
    assert -166 < study.best.value < -165


def reaction(p):
    shift = {"A": 0.0, "B": 0.05}[p["substrate"]]
    return 20 * shift + sum((p[name] - 0.2 - shift) ** 2 for name in "xyz")


def test_another_substrate_informs_this_one(tmp_path):
    space = {"substrate": {"choices": ["A"]}, **dict.fromkeys("xyz", UNIT)}
    options = {"checkpoint": tmp_path / "study", "random_state": 0}
    study = minimize(reaction, space, fixed={"substrate": "A"}, max_evaluations=25, **options)
    with pytest.raises(ValueError, match="widen the study"):
        study.ask({"substrate": "B"})
    study.widen({"substrate": {"choices": ["A", "B"]}})
    on_b = {"substrate": "B"}
    assert reaction(study.recommend(on_b)) < 1.02
    study = minimize(reaction, space, fixed=on_b, max_evaluations=5, **options)
    assert [trial.params["substrate"] for trial in study.trials[25:]] == ["B"] * 5
    assert study.recommend(on_b) in [trial.params for trial in study.trials[25:]]
    assert reaction(study.recommend(on_b)) < 1.01
    assert study.recommend()["substrate"] == "A"


def test_a_context_may_be_a_number_that_never_repeats_and_is_tied_to_others():
    study = Optimizer(dict.fromkeys("abc", UNIT), constraints=["a + b + c == 1"], random_state=0)
    for a in np.random.default_rng(0).uniform(0.1, 0.5, 25).tolist():
        p = (trial := study.ask(fixed={"a": a})).params
        assert (p["a"], sum(p.values())) == (a, pytest.approx(1))
        study.tell(trial, (p["b"] - p["a"]) ** 2)
    assert study.recommend({"a": 0.3})["b"] == pytest.approx(0.3, abs=0.03)


def test_widening_keeps_the_trials_and_reaches_other_processes(tmp_path):
    path = tmp_path / "study"
    study = minimize(lambda p: -p["x"], {"x": UNIT}, max_evaluations=11, checkpoint=path)
    other, before = Optimizer({"x": UNIT}, checkpoint=path), study.trials
    study.add({"x": 1.5}, -1.5)
    for _ in range(2):  # as when a script runs again
        study.widen({"x": {"high": 2}})
        study.widen({"x": {"low": 0, "high": 3}})
    for space, message in [({"x": {"high": 0.5}}, "would lose 3"), ({"y": UNIT}, "no value")]:
        with pytest.raises(ValueError, match=message):
            study.widen(space)
    assert (other.trials[:11], other.best.id) == (before, 11)
    assert other.ask().params["x"] > 1.5


def test_a_study_of_version_2_can_be_widened_and_one_of_version_3_opens(tmp_path):
    path = shutil.copy(Path(__file__).with_name("optimizer-v2.jsonl"), tmp_path)
    before = gpsmith.load(path).trials
    Optimizer(checkpoint=path).widen({"a": {"high": 2}})
    assert '"version":3' in Path(path).read_text()
    assert gpsmith.load(path).trials == before
    study = gpsmith.load(Path(__file__).with_name("optimizer-v3.jsonl"))
    assert [t.status for t in study.trials] == ["complete", "complete", "pending"]
    assert study.ask({"solvent": "water"}).params == {"solvent": "water", "temp": 40}


def test_a_pair_of_choices_is_named_and_none_is_invented():
    sizes = {"ligand": 12, "solvent": 4, "base": 4, "salt": 3}
    space = {name: {"choices": list(range(size))} for name, size in sizes.items()}
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(size, size=110) for name, size in sizes.items()})
    plain = sum(rng.normal(size=size)[table[name]] for name, size in sizes.items())
    plain += 0.2 * rng.standard_t(3, len(table))
    paired = plain + 0.7 * rng.normal(size=(12, 4))[table["ligand"], table["solvent"]]
    for values, pairs in (plain, []), (paired, [("ligand", "solvent")]):
        study = Optimizer(space, random_state=0)
        study.add(table, values)
        assert study.graph == pairs


def test_failures_without_a_pattern_steer_nothing():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(10, size=(50, 3)), columns=list("abc"))
    values = ((table - 4) ** 2).sum(axis=1)

    def is_avoided(is_lost):
        study = Optimizer({name: {"low": 0, "high": 9, "type": "int"} for name in table})
        study.add(table, values.mask(is_lost))
        return study._analysis()._posterior.success

    assert not is_avoided(table.sum(axis=1) % 2 == 0)
    assert not is_avoided(rng.random(50) < 0.3)
    assert is_avoided(table["a"] > 6)


def test_rounded_shares_can_be_best_but_a_limit_is_a_limit():
    space = {name: {"low": 0, "high": 100} for name in "abct"}
    study = Optimizer(space, constraints=["a + b + c == 100", "t <= 60"])
    rows = [(50, 50, 0, 20), (42.33, 51.83, 5.94, 20), (33, 33, 33, 20), (33, 33, 30, 20)]
    study.add(pd.DataFrame([*rows, (50, 50, 0, 60.1)], columns=list("abct")), [5, 4, 3, 2, 1])
    assert study.to_frame()["feasible"].tolist() == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("name", "written"), [("temp", "Temp"), ("Temp (°C)", "temp"), ("a_b", "A b")]
)
def test_a_constraint_finds_its_variable(name, written):
    study = Optimizer({name: {"low": 20, "high": 120}}, constraints=[f"{written} <= 60"])
    assert max(trial.params[name] for trial in study.ask_batch(10)) <= 60


def test_a_frame_goes_out_and_comes_back_corrected():
    space = {"x": UNIT, "act": {"choices": ["relu", None, [1, 2]]}}
    study = Optimizer(space, objectives={"yield": "max"}, random_state=0)
    study.ask_batch(5)
    sheet = study.to_frame().assign(**{"yield": [810, 2, 3, 4, np.nan]})
    study.add(sheet)
    sheet.loc[0, "yield"] = 81
    with pytest.raises(ValueError, match="In row 3, params"):
        study.add(sheet.assign(x=[*sheet["x"][:3], "hot", 0]))
    assert study.best.value == 810
    study.add(sheet)
    assert [trial.value for trial in study.trials] == [81, 2, 3, 4, None]
    predicted = study.predict(sheet[1:3])
    assert (list(predicted), list(predicted.index)) == (["mean", "std"], [1, 2])


def test_a_table_of_choices_starts_with_each_of_them():
    space = {"ligand": {"choices": list(range(12))}, "base": {"choices": list(range(4))}}
    study = minimize(lambda p: p["ligand"] + p["base"], space, max_evaluations=12, random_state=0)
    assert study.to_frame()["ligand"].nunique() == 12
