"""A search that is killed, interrupted or cut short loses nothing."""

import json
import os
import signal
from pathlib import Path

import joblib
import numpy as np
import pytest
from cli.running import count_candidates, finish, monthly_sales, run, started, wait_until
from sklearn.model_selection import cross_val_score

import gpsmith
from gpsmith._model.gp import GP
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.strategies.parts.scorer import PartsScorer

JOURNAL = Path("run.jsonl")
ENDLESS = ("search", "sales.csv", "--strategy", "random", "--max-evaluations", 10**6, "--seed", 0)


def search(budget=14, *flags, source="sales.csv"):
    return run("search", source, "--max-evaluations", budget, "--json", *flags)


def answer(*arguments):
    result = search(*arguments)
    assert result.status == 0, result.err
    return json.loads(result.out)


@pytest.fixture
def fitted(monkeypatch):
    """Record the kernels that are fitted."""
    kernels, score = [], GPScorer.__call__
    monkeypatch.setattr(
        GPScorer, "__call__", lambda self, job: kernels.append(job.kernel) or score(self, job)
    )
    return kernels


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_search_resumes_and_leaves_no_worker_behind(jobs):
    with started(*ENDLESS, "--checkpoint", JOURNAL, "--jobs", jobs) as process:
        wait_until(lambda: count_candidates(JOURNAL) >= 5, process)
        process.kill()
        assert finish(process).status == -signal.SIGKILL
    budget, flags = count_candidates(JOURNAL) + 10, ("--strategy", "random", "--seed", 0)
    assert answer(budget, *flags, "--checkpoint", JOURNAL) == answer(budget, *flags)


@pytest.mark.parametrize("strategy", ["auto", "dtergens", "greedy"])
def test_a_journal_torn_anywhere_gives_the_same_answer(strategy, fitted):
    flags = ("--strategy", strategy, "--checkpoint", JOURNAL)  # the seed is the journal's
    expected, whole = answer(14, *flags, "--seed", 3), JOURNAL.read_bytes()
    header = whole.index(b"\n")
    for cut in header, np.random.default_rng(0).integers(header, len(whole)), len(whole) - 1:
        JOURNAL.write_bytes(whole[:cut])
        fitted.clear()
        kept = whole[: cut + 1].count(b"\n") - 1  # a line counts without its newline
        assert answer(14, *flags) == expected
        assert len(fitted) == expected["n_evaluations"] - kept
        assert len(JOURNAL.read_bytes().splitlines()) == 1 + expected["n_evaluations"]


def test_a_larger_budget_continues_the_search(fitted):
    expected = answer(23, "--seed", 0)
    answer(10, "--seed", 0, "--checkpoint", JOURNAL)
    fitted.clear()
    assert answer(23, "--checkpoint", JOURNAL, "--out", "model.json") == expected
    assert len(fitted) == 13


def test_a_search_that_ran_out_of_time_resumes_to_the_unbroken_answer():
    answer(14, "--seed", 0, "--checkpoint", JOURNAL, "--max-time", 1e-6)
    assert answer(14, "--checkpoint", JOURNAL) == answer(14, "--seed", 0)


def test_a_checkpoint_of_another_search_is_refused_and_kept():
    answer(3, "--seed", 0, "--checkpoint", JOURNAL)
    before, sales = JOURNAL.read_bytes(), monthly_sales()
    for flags, difference in [
        (("--seed", 1), "its seed is 0, not 1"),
        (("--strategy", "greedy"), "its strategy is 'auto', not 'greedy'"),
        (("--batch-size", 50), "its batch_size is"),
        (("--base-kernels", "SE"), "its base_kernels are None, not ['SE']"),
    ]:
        assert search(3, "--checkpoint", JOURNAL, *flags).refuses(difference)
    for frame, difference in [
        (sales[:50], "its rows are 60, not 50"),
        (sales.assign(sales=2 * sales["sales"]), "its data differs"),
        (sales.rename(columns={"sales": "units"}), "its target is 'sales', not 'units'"),
        (sales.rename(columns={"month": "t"}), "its columns are ['month'], not ['t']"),
    ]:
        frame.to_csv("other.csv", index=False)
        assert search(3, "--checkpoint", JOURNAL, source="other.csv").refuses(difference)
    assert JOURNAL.read_bytes() == before


def test_a_damaged_line_is_named_and_deleting_it_mends_the_journal():
    expected = answer(8, "--seed", 0, "--checkpoint", JOURNAL)
    lines = JOURNAL.read_text().splitlines(keepends=True)
    short = json.dumps({**json.loads(lines[3]), "status": "ok", "score": 1.0, "theta": [0.0]})
    for damaged in lines[3][:20], short:
        JOURNAL.write_text("".join([*lines[:3], damaged + "\n", *lines[4:]]))
        assert search(8, "--checkpoint", JOURNAL).refuses("Line 4 of run.jsonl", "Delete that line")
    JOURNAL.write_text("".join(lines[:3] + lines[4:]))
    assert answer(8, "--checkpoint", JOURNAL) == expected


@pytest.mark.parametrize(
    ("jobs", "sign"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)], ids=str
)
def test_a_signal_keeps_the_best_model_so_far(jobs, sign):
    with started(*ENDLESS, "--checkpoint", JOURNAL, "--jobs", jobs, "--out", "m.json") as process:
        wait_until(lambda: count_candidates(JOURNAL) >= 5, process)
        if sign == signal.SIGTERM:  # as `timeout` does
            process.terminate()
        os.killpg(process.pid, sign)
        result = finish(process)
    assert result.status == 0, result.err
    assert "Interrupted after" in result.out
    assert "Traceback" not in result.err
    assert "Warning" not in result.err
    scores = [json.loads(line).get("score", -np.inf) for line in JOURNAL.read_text().splitlines()]
    assert gpsmith.load("m.json").candidates_[0].score >= max(scores)


def test_closed_pipes_do_not_lose_the_model():
    reader, writer = os.pipe()
    os.close(reader)
    with started(*ENDLESS, "--max-evaluations", 3, "--out", "m.json", output=writer) as process:
        os.close(writer)
        assert finish(process).status == 0
    assert len(gpsmith.load("m.json").candidates_) == 3


def interrupt_at(call, function):
    calls = []

    def interrupting(*arguments):
        calls.append(None)
        if len(calls) == call:
            raise KeyboardInterrupt
        return function(*arguments)

    return interrupting


def test_ctrl_c_during_the_final_fit_keeps_the_model(monkeypatch):
    monkeypatch.setattr(GP, "refitted", interrupt_at(1, GP.refitted))
    sales = monthly_sales()
    model = gpsmith.KernelSearchRegressor(max_evaluations=4, n_inducing=20, random_state=0)
    assert model.fit(sales[["month"]], sales["sales"]).score(sales, sales["sales"]) > 0.3


def test_ctrl_c_before_any_result_ends_quietly(monkeypatch):
    monkeypatch.setattr(GPScorer, "__call__", interrupt_at(1, GPScorer.__call__))
    assert search()[:2] == (130, "")


@pytest.mark.parametrize("call", [5, 12], ids=["in the search", "in the backtest"])
def test_ctrl_c_keeps_the_forecast(call, monkeypatch):
    monkeypatch.setattr(PartsScorer, "fit", interrupt_at(call, PartsScorer.fit))
    result = run("forecast", "sales.csv", "--horizon", 3, "--max-evaluations", 6)
    assert len(result.table()) == 3
    assert "No backtest" in result.err


def test_each_fold_gets_a_checkpoint_of_its_own_and_resumes(fitted, folder):
    sales = monthly_sales()
    model = gpsmith.KernelSearchRegressor(max_evaluations=3, checkpoint=JOURNAL)

    def scores(**options):
        return cross_val_score(model, sales[["month"]], sales["sales"], cv=3, **options).tolist()

    with (
        pytest.warns(UserWarning, match=r"run\.jsonl is of other data"),
        joblib.parallel_config(backend="threading"),
    ):
        expected = scores(n_jobs=3)
    assert [count_candidates(path) for path in folder.glob("run*")] == [3, 3, 3]
    fitted.clear()
    with pytest.warns(UserWarning, match="other data"):
        assert scores() == expected
    assert not fitted
