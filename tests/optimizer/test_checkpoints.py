"""Saving, resuming, and the loop that `minimize` runs."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import gpsmith
from gpsmith import Optimizer, minimize

SPACE = {"x": {"low": -1, "high": 2}, "n": {"low": 0, "high": 9, "type": "int"}}
FORMATS = Path(__file__).parents[1] / "formats"
SAMPLE = Path(__file__).with_name("optimizer-v1.jsonl")


def loss(p):
    return None if p["x"] > 1.5 else p["x"] ** 2 + (p["n"] - 3) ** 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.jsonl"


@pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")
def test_a_killed_run_resumes_as_if_nothing_had_happened(path):
    script = f"""
import itertools, os, signal, gpsmith
calls = itertools.count()
def loss(p):
    if next(calls) == 22:
        os.kill(os.getpid(), signal.SIGKILL)
    return None if p["x"] > 1.5 else p["x"] ** 2 + (p["n"] - 3) ** 2
gpsmith.minimize(loss, {SPACE}, max_evaluations=30, checkpoint={str(path)!r}, random_state=1)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with path.open("ab") as file:
        file.write(b'{"event":"tell","id":22,"val')
    calls = []
    resumed = minimize(
        lambda p: calls.append(p) or loss(p), SPACE, max_evaluations=30, checkpoint=path
    )
    assert len(calls) == 8
    assert resumed.trials == minimize(loss, SPACE, max_evaluations=30, random_state=1).trials
    assert not list(path.parent.glob("study.jsonl.*.lock"))


def test_ctrl_c_keeps_the_trials_so_far(caplog):
    values = iter(range(5))

    def impatient(p):
        for value in values:
            return value
        raise KeyboardInterrupt

    trials = minimize(impatient, SPACE, max_evaluations=9).trials
    assert [trial.value for trial in trials] == [0, 1, 2, 3, 4, None]
    assert "Interrupted" in caplog.text


def test_a_second_run_leaves_a_living_trial_alone_and_shares_the_budget(path):
    inner = []

    def outer(p):
        minimize(lambda p: inner.append(p) or 1.0, SPACE, max_evaluations=6, checkpoint=path)
        return 2.0

    trials = minimize(outer, SPACE, max_evaluations=6, checkpoint=path).trials
    assert [trial.value for trial in trials] == [2, 1, 1, 1, 1, 1]
    assert len(inner) == 5


def test_trials_from_elsewhere_do_not_use_the_budget(path):
    by_hand = Optimizer(SPACE, checkpoint=path)
    by_hand.add({"x": 0, "n": 0}, 9)
    by_hand.ask()
    minimize(lambda p: 1.0, SPACE, max_evaluations=3, checkpoint=path)
    assert [trial.value for trial in by_hand.trials] == [9, None, 1, 1, 1]


def test_parallel_runs_use_other_processes_and_match_batches():
    here = os.getpid()

    def elsewhere(p):
        return p["x"] ** 2 + (os.getpid() == here)

    parallel = minimize(elsewhere, SPACE, max_evaluations=15, n_jobs=2, random_state=0)
    batched = Optimizer(SPACE, expected_evaluations=15, random_state=0)
    for size in [2] * 7 + [1]:
        for trial in batched.ask_batch(size):
            batched.tell(trial, trial.params["x"] ** 2)
    assert parallel.trials == batched.trials


def test_a_dask_cluster_evaluates_the_function():
    distributed = pytest.importorskip("distributed")

    def on_a_worker(p):
        distributed.get_worker()  # raises anywhere else
        return 1 / (p["n"] != 4) * p["x"] ** 2

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(
            processes=False, protocol="tcp://", host="127.0.0.1", **options
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        trials = minimize(on_a_worker, SPACE, max_evaluations=15, random_state=0).trials
    expected = [None if t.params["n"] == 4 else t.params["x"] ** 2 for t in trials]
    assert [trial.value for trial in trials] == expected
    assert len(trials) == 15 > expected.count(None) > 0


def test_an_exception_fails_one_trial_but_a_broken_function_stops_the_run(caplog):
    optimizer = minimize(lambda p: 1 / (p["x"] < 0.4), SPACE, max_evaluations=12, random_state=0)
    assert all((t.status == "failed") == (t.params["x"] >= 0.4) for t in optimizer.trials)
    assert "Trial 0 failed: ZeroDivisionError" in caplog.text
    calls = []
    with pytest.raises(KeyError, match="typo"):
        minimize(lambda p: calls.append(p) or p["typo"], SPACE, max_evaluations=500)
    assert len(calls) == 10


def test_a_terminal_shows_progress(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    minimize(lambda p: 1.25, SPACE, max_evaluations=3)
    shown = capsys.readouterr()
    assert "3/3" in shown.err
    assert "best 1.25" in shown.err
    assert not shown.out


def test_a_loaded_optimizer_goes_on_alike_and_leaves_its_file_alone(path):
    original = minimize(loss, SPACE, max_evaluations=16, structure=[("n", "x")], fitter="tnc")
    original.ask()
    original.save(path)
    saved, loaded = path.read_bytes(), gpsmith.load(path)
    assert loaded.trials == original.trials
    assert loaded.ask_batch(2) == original.ask_batch(2)
    assert path.read_bytes() == saved


def test_the_first_released_format_still_loads():
    optimizer = gpsmith.load(SAMPLE)
    statuses = [trial.status for trial in optimizer.trials]
    assert (statuses[0], statuses[1], statuses[-1]) == ("complete", "failed", "pending")
    assert optimizer.trials[0].params == {"rate": 0.01, "depth": 3, "act": "relu"}
    assert optimizer.ask().id == len(statuses)


def test_a_study_of_the_release_opens_whole_and_goes_on(path):
    shutil.copy(FORMATS / "release-1" / "study.jsonl", path)
    header, *events = map(json.loads, path.read_text().splitlines())
    asked = [event["params"] for event in events if event["event"] == "ask"]
    told = [event["value"] for event in events if event["event"] == "tell"]
    before, optimizer = path.read_bytes(), Optimizer(header["space"], checkpoint=path)
    assert [(t.params, t.value) for t in optimizer.trials] == list(
        zip(asked, [*told, None], strict=True)
    )
    assert (len(told), path.read_bytes()) == (24, before)

    calls = []
    minimize(lambda p: calls.append(p) or 9.0, header["space"], max_evaluations=3, checkpoint=path)
    assert len(calls) == 3
    assert not any(params in asked for params in calls)
    optimizer.cancel(24)
    now, *kept = map(json.loads, path.read_text().splitlines())
    assert (now["version"], kept[: len(events)]) == (3, events)
    assert [t.status for t in gpsmith.load(path).trials[23:]] == [
        "complete",
        "cancelled",
        *["complete"] * 3,
    ]


def test_the_second_format_loads():
    optimizer = gpsmith.load(SAMPLE.with_name("optimizer-v2.jsonl"))
    statuses = [trial.status for trial in optimizer.trials]
    assert statuses[:4] + statuses[-1:] == [
        "complete",
        "complete",
        "failed",
        "cancelled",
        "pending",
    ]
    assert optimizer.trials[1].outcomes == {"yield": 81, "cost": 3, "foam": 0.5}
    params = optimizer.ask().params
    assert params["a"] + params["b"] == pytest.approx(1)


def test_a_fit_that_does_not_suit_the_model_is_ignored(path):
    shutil.copy(SAMPLE, path)
    with path.open("a") as file:
        file.write('{"event":"fit","learnt":{"n":12,"values":{"edges":[[0,9]],"theta":[1]}}}\n')
    assert gpsmith.load(path).ask().status == "pending"


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({**SPACE, "x": {"low": -1, "high": 3}}, {}, r"space\['x'\] is .* here, but"),
        ({"x": SPACE["x"]}, {}, r"space\['n'\] is absent here"),
        (SPACE, {"structure": "tree"}, "structure is 'tree'"),
        (SPACE, {"random_state": 2}, "seed is 2"),
        (SPACE, {"objectives": {"value": "max"}}, "objectives is"),
        (SPACE, {"constraints": ["x <= 1"]}, "constraints is"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(path, space, options, message):
    Optimizer(SPACE, checkpoint=path, random_state=1).ask()
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        Optimizer(space, checkpoint=path, **options)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    "line",
    [
        "not json",
        '{"event":"tell","id":5,"value":1}',
        '{"event":"ask","id":0,"params":{"x":0,"n":0}}',
        '{"event":"ask","id":1,"params":{"x":7,"n":0}}',
    ],
)
def test_a_damaged_line_is_named(path, line):
    Optimizer(SPACE, checkpoint=path).ask()
    with path.open("a") as file:
        file.write(line + "\n")
    with pytest.raises(ValueError, match=r"Line 3 of .* is damaged"):
        gpsmith.load(path)


def test_a_file_that_is_not_a_study_is_not_overwritten(path):
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a file that gpsmith saved"):
        Optimizer(SPACE, checkpoint=path)
    assert path.read_text() == "a,b\n1,2\n"
