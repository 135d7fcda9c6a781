"""The optimiser's commands, run as a user runs them."""

import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import gpsmith
from gpsmith._cli import main

SPACE = json.dumps({"x": {"low": -2, "high": 1}})
PYTHON = [sys.executable, "-S", "-c"]
GPSMITH = [sys.executable, "-c", "from gpsmith._cli import main; main()"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, text=False):
        monkeypatch.setattr(sys, "argv", ["gpsmith", *arguments])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        out, err = capfd.readouterr()
        return status, out if text else [json.loads(line) for line in out.splitlines()], err

    return run


def test_minimize_reads_the_last_line_and_resumes(run, tmp_path):
    (tmp_path / "space.json").write_text(SPACE)
    script = "import sys; print('starting', 7); print((float(sys.argv[1]) + 1.3) ** 2); print()"
    for budget in ("5", "20"):
        options = ["--max-evaluations", budget, "--checkpoint", "study", "--seed", "0"]
        status, [best], _ = run("minimize", "space.json", *options, "--", *PYTHON, script, "{x}")
    assert status == 0
    assert best["params"]["x"] == pytest.approx(-1.3, abs=0.02)
    assert len(gpsmith.load("study").trials) == 20


def test_values_reach_the_command_as_text(run, tmp_path):
    choices = ["two words; touch made", "$(touch made)", "{other} [bold]\\1", True]
    space = json.dumps({"word": {"choices": choices}, "other": {"choices": ["{word}"]}})
    script = "import sys; open('seen', 'a').write('|'.join(sys.argv[1:]) + '\\n'); print(0)"
    words = ["--a={word}", "{other}", "{print}"]
    assert run("minimize", space, "--max-evaluations", "4", "--", *PYTHON, script, *words)[0] == 0
    expected = {f"--a={text}|{{word}}|{{print}}" for text in [*choices[:3], "true"]}
    assert set((tmp_path / "seen").read_text().splitlines()) == expected
    assert not (tmp_path / "made").exists()


def test_a_failing_run_of_the_command_is_a_failed_trial(run):
    script = "import sys; print(1); sys.exit(float(sys.argv[1]) > 0)"
    options = ["--max-evaluations", "10", "--checkpoint", "study"]
    assert run("minimize", SPACE, *options, "--", *PYTHON, script, "{x}")[0] == 0
    trials = gpsmith.load("study").trials
    assert [t.status == "failed" for t in trials] == [t.params["x"] > 0 for t in trials]


def test_ask_and_tell(run):
    _, asked, _ = run("ask", "study", "--space", SPACE, "-n", "3")
    assert [trial["id"] for trial in asked] == [0, 1, 2]
    for number, value in [("2", "-1.5e-3"), ("0", "nan")]:
        assert run("tell", "study", number, value) == (0, [], "")
    assert run("ask", "study")[1][0]["id"] == 3
    study = gpsmith.load("study")
    assert [t.status for t in study.trials] == ["failed", "pending", "complete", "pending"]
    assert (study.best.params, study.best.value) == (asked[2]["params"], -1.5e-3)


def test_minimize_reads_outcomes_and_leaves_out_inactive_arguments(run, tmp_path):
    only = {"low": 1, "high": 2, "type": "int", "when": {"kind": ["b"]}}
    space = json.dumps({"kind": {"choices": ["a", "b"]}, "m": only, "n": only})
    script = (
        "import json, sys; words = sys.argv[1:]; open('seen', 'a').write(' '.join(words) + '\\n');"
        "print(json.dumps(dict(size=len(words), ones=words.count('1'), log='text')))"
    )
    aims = ["--objective", "size:min", "--objective", "ones:max", "--max-evaluations", "5"]
    status, front, _ = run(
        "minimize", space, *aims, "--", *PYTHON, script, "{kind}", "-m", "{m}", "--n={n}"
    )
    expected = {"a", *(f"b -m {m} --n={n}" for m in "12" for n in "12")}
    assert (status, set((tmp_path / "seen").read_text().splitlines())) == (0, expected)
    assert [tuple(t["outcomes"].values()) for t in front] == [(1, 0), (4, 1), (4, 1)]


LAB = {
    "temperature": {"low": 20, "high": 80, "step": 5},
    "solvent": {"choices": ["water", "=oil", None, [1, 2]]},
    "salt": {"low": 0, "high": 1, "when": {"solvent": ["water"]}},
}
AIMS = ["--space", json.dumps(LAB), "--objective", "yield:max", "--constraint", "cost <= 5"]


def test_a_campaign_by_hand(run, tmp_path):
    (tmp_path / "old.csv").write_text(
        "Date;Temperature;Solvent;salt;Yield;cost\n"
        "1.2.2024;95;Water;0,5;99;1\n"  # outside today's range
        "2.2.2024;30;water;0,25;60,5;2\n"
        "3.2.2024;40;=oil;;70;9\n"
        "4.2.2024;40;acetone;;10;1\n"
        "5.2.2024;50;none;;failed;\n"
        "6.2.2024;55;[1,2];;;\n"
    )
    status, _, notes = run("add", "study", "old.csv", *AIMS)
    assert status == 0
    assert "4 added, 1 without a result, 1 left out" in notes
    assert "In line 5, params['solvent'] is 'acetone'" in notes
    assert "4 already in the study" in run("add", "study", "old.csv")[2]
    assert gpsmith.load("study").best.params == {
        "temperature": 30,
        "solvent": "water",
        "salt": 0.25,
    }

    sheet = pd.read_csv(
        io.StringIO(run("ask", "study", "-n", "6", "--csv", text=True)[1]),
        dtype=str,
        keep_default_na=False,
    )
    assert list(sheet) == ["id", *LAB, "yield", "cost"]
    sheet.loc[:3, ["yield", "cost"]] = [[str(50 + i), "3"] for i in range(4)]
    sheet.to_csv("new.csv", index=False)
    assert "4 told to pending trials, 2 without" in run("add", "study", "new.csv")[2]
    assert run("tell", "study", "8", "yield=810", "cost=4")[0] == 0
    assert "--correct" in run("tell", "study", "8", "yield=81", "cost=4")[2]
    assert "lacks 'yield'" in run("tell", "study", "8", "yeild=81", "--correct")[2]
    assert (
        run("tell", "study", "8", "yield=81", "--correct")[0] == run("cancel", "study", "9")[0] == 0
    )

    shown = run("status", "study", text=True)[1]
    assert "8 complete, 1 failed, 1 cancelled" in shown
    assert "8  yield=81 cost=4  at" in shown
    [found] = run("status", "study", "--json")[1]
    assert (found["best"], found["trials"][3]["params"]) == (
        8,
        {"temperature": 50, "solvent": None},
    )

    (tmp_path / "all.csv").write_text(run("status", "study", "--csv", text=True)[1])
    assert "9 added" in run("add", "copy", "all.csv", *AIMS)[2]
    assert gpsmith.load("copy").trials == gpsmith.load("study").trials[:9]


def test_a_row_with_rounded_settings_replaces_its_pending_trial(run, tmp_path):
    x = [
        trial["params"]["x"]
        for trial in run("ask", "study", "--space", SPACE, "-n", "3", "--seed", "0")[1]
    ]
    (tmp_path / "run.csv").write_text(f"id,x,value\n1,{x[1]:.1f},7\n2,{x[2] + 0.5},8\n")
    assert "rounded settings replace: 1." in run("add", "study", "run.csv")[2]
    trials = gpsmith.load("study").trials
    assert [t.status for t in trials] == ["pending", "cancelled", "pending", "complete", "complete"]
    assert trials[3].params == {"x": round(x[1], 1)}


def test_a_study_predicts(run, tmp_path):
    rows = "".join(f"{x},{(x + 1) ** 2}\n" for x in (-2, -1.5, -1, -0.6, 0, 0.3, 0.7, 1))
    (tmp_path / "old.csv").write_text("x,loss\n" + rows)
    assert "'loss' is taken as the value" in run("add", "study", "old.csv", "--space", SPACE)[2]
    (tmp_path / "new.csv").write_text("note,X\na,-0.3\nb,0.5\n")
    table = pd.read_csv(io.StringIO(run("predict", "study", "new.csv", text=True)[1]))
    assert list(table) == ["mean", "lower", "upper"]
    assert (table["lower"] < [0.49, 2.25]).all()
    assert (table["upper"] > [0.49, 2.25]).all()
    assert (table["upper"] - table["lower"] < 0.5).all()


def test_a_table_that_lacks_a_column_starts_no_study(run, tmp_path):
    (tmp_path / "old.csv").write_text("x,loss,seconds\n0,1,2\n1,2,3\n")
    status, _, error = run("add", "study", "old.csv", "--space", SPACE)
    assert (status, (tmp_path / "study").exists()) == (2, False)
    assert "--objective" in error


def test_commands_that_run_at_once_lose_nothing(tmp_path):
    def together(commands):
        started = [
            subprocess.Popen([*GPSMITH, *words], cwd=tmp_path, stdout=subprocess.PIPE)
            for words in commands
        ]
        outputs = [process.communicate()[0] for process in started]
        assert not any(process.returncode for process in started)
        return [json.loads(line) for output in outputs for line in output.splitlines()]

    asked = together([["ask", "study", "--space", SPACE, "-n", "40"]] * 2)
    assert sorted(trial["id"] for trial in asked) == list(range(80))
    assert len({trial["params"]["x"] for trial in asked}) == 80
    together([["tell", "study", "0", "5"], ["tell", "study", "1", "6"]])
    assert [t.value for t in gpsmith.load(tmp_path / "study").trials[:3]] == [5, 6, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "study"], "Add --space"),
        (["ask", "study", "--space", "absent.json"], "no file absent.json"),
        (["ask", "study", "--space", "{x: 1}"], "not valid JSON"),
        (["ask", "study", "--space", '{"x": {"low": 1, "high": 0}}'], "space['x']"),
        (["ask", "study", "--space", '{"x": 1, "x": 2}'], "'x' twice"),
        (["ask", "absent/study", "--space", SPACE], "create the folder"),
        (["tell", "study", "0", "1"], "no study at study"),
        (["status", "study"], "Cannot read study"),
        (["ask", "study", "--space", SPACE, "--objective", "yield"], "as yield:max"),
        (["ask", "study", "--space", SPACE, "--constraint", "x >= 2"], "No point"),
        (["ask", "study", "--space", SPACE, "--fitter", "lbgfs"], "Did you mean 'lbfgs'"),
        (
            [
                "minimize",
                SPACE,
                "--max-evaluations",
                "1",
                "--timeout",
                "0.2",
                "--",
                *PYTHON,
                "while 1: {x}",
            ],
            "after 0.2 seconds",
        ),
        (
            [
                "minimize",
                SPACE,
                "--max-evaluations",
                "1",
                "--constraint",
                "g <= 0",
                "--",
                *PYTHON,
                "print({x})",
            ],
            "each outcome by name",
        ),
        (["minimize", SPACE, "--max-evaluations", "2", "--", "no-such-program"], "Cannot run"),
        (["minimize", SPACE, "--max-evaluations", "2", "--", *PYTHON, "{X}"], "Did you mean 'x'"),
        (["minimize", SPACE, "--max-evaluations", "2", "--", *PYTHON, "{x}"], "last line"),
    ],
)
def test_mistakes_get_one_message(run, arguments, message):
    status, printed, error = run(*arguments)
    assert (status, printed) == (2, [])
    assert message in error
    assert "Traceback" not in error
