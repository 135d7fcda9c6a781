"""A campaign in the laboratory, from the command line."""

import json
from pathlib import Path

import pytest
from cli.test_optimise import PYTHON, run  # noqa: F401

import gpsmith

SPACE = json.dumps({"x": {"low": 0, "high": 100}})
START = ["--space", SPACE, "--objective", "yield:max"]


def add(run, text, *options):  # noqa: F811
    Path("sheet.csv").write_text(text, encoding="utf-8")
    status, _, err = run("add", "study", "sheet.csv", *options, text=True)
    assert status == 0, err
    return err


def states():
    return [trial.value or trial.status for trial in gpsmith.load("study").trials]


@pytest.mark.parametrize(
    ("first", "expected"),
    [("0,50", [81]), ("0,51", ["cancelled", 81]), ("run 7,20", ["pending", 81])],
    ids=["as asked", "rounded", "the user's own id"],
)
def test_a_mended_sheet_corrects_its_trial(run, first, expected):  # noqa: F811
    run("ask", "study", *START)
    add(run, f"id,x,yield\n{first},810\n")
    assert "now has yield 81, not 810" in add(run, f"id,x,yield\n{first},81\n")
    assert "1 already" in add(run, f"id,x,yield\n{first},81\n")
    assert states() == expected


def test_a_late_outcome_completes_and_a_replicate_is_kept(run):  # noqa: F811
    run("ask", "study", *START, "--constraint", "cost <= 5")
    add(run, "id,x,yield,cost\n0,50,7,\n,20,8,\n")
    assert "2 completed" in add(run, "id,x,yield,cost\n0,50,,1\n,20,8,2\n")
    assert "kept beside that of trial 1" in add(run, "x,yield,cost\n20,9,2\n")
    run("cancel", "study", "2")
    add(run, "x,yield,cost\n20,9,2\n")
    assert states() == [7, 8, "cancelled"]


def test_percent_signs_are_read_and_words_are_named(run):  # noqa: F811
    err = add(run, "x,yield\n1,24.11%\n2,n.d.\n3,30\n4,31\n", *START)
    assert "In line 3, 'yield' is 'n.d.'" in err
    assert states() == [24.11, 30, 31]
    Path("sheet.csv").write_text("x,yield\n1,24%\n2,0.3\n")
    assert "may be fractions" in run("add", "study", "sheet.csv")[2]


def test_our_own_table_can_be_added_again(run):  # noqa: F811
    space = {"=x": {"low": -5, "high": 5}, "id": {"choices": ["-a", "@b", "c;=d"]}}
    run("ask", "study", "--space", json.dumps(space), "--objective", "+y:max", "-n", "9")
    for number in range(9):
        run("tell", "study", str(number), f"-{number}.5")
    assert "Rows: 9 already in the study." in add(
        run, run("status", "study", "--csv", text=True)[1]
    )


def test_descriptors_contexts_and_widening(run):  # noqa: F811
    Path("solvents.csv").write_text("name,note,polarity\nTHF,dry,7.6\nDMF,,36.7\nwater,wet,80\n")
    space = {"on": {"choices": ["A"]}, "solvent": {"descriptors": "solvents.csv"}} | json.loads(
        SPACE
    )
    Path("space.json").write_text(json.dumps(space))
    rows = "".join(
        f"{s},{x},{x + len(s)}\n" for s in ("THF", "DMF", "water") for x in (0, 30, 60, 90)
    )
    options = ["--space", "space.json", *START[2:], "--forbid", '{"solvent": "water"}']
    add(run, f"solvent,x,yield\n{rows}", *options, "--fixed", "on=A")
    assert "widen" in run("ask", "study", "--fixed", "on=B")[2]
    assert run("widen", "study", '{"on": {"choices": ["A", "B"]}}')[2] == "Widened: on.\n"
    [trial] = run("ask", "study", "--fixed", "on=B")[1]
    assert (trial["params"]["on"], trial["params"]["x"] > 85) == ("B", True)
    run("tell", "study", "12", "40%")
    assert run("status", "study", text=True)[1].startswith("Best with on=B:\n   12  yield=40")
    [status] = run("status", "study", "--json", "--fixed", "on=A")[1]
    assert status["expected_gain"]["in_all"] == pytest.approx(10, abs=3)


def test_minimize_picks_from_a_file_until_it_is_good_enough(run):  # noqa: F811
    Path("rows.csv").write_text("name,size\n" + "".join(f"m{i},{i}\n" for i in range(5)))
    command = [
        "--candidates",
        "rows.csv",
        "--",
        *PYTHON,
        "import sys; print(sys.argv[1])",
        "{size}",
    ]
    _, [best], err = run("minimize", "--stop-at", "2", *command)
    assert (best["params"], err) == ({"name": "m2", "size": 2}, "Stopped, as trial 0 reached 2.\n")
    assert "all points were tried" in run("minimize", "--max-time", "600", *command)[2]
