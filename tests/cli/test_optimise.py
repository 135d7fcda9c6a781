"""The commands minimize, ask and tell, run as a user runs them."""

import json
import subprocess
import sys

import pytest

import gpsmith
from gpsmith._cli import main

SPACE = json.dumps({"x": {"low": -2, "high": 1}})
PYTHON = [sys.executable, "-S", "-c"]
GPSMITH = [sys.executable, "-c", "from gpsmith._cli import main; main()"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpsmith", *arguments])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        out, err = capfd.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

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
