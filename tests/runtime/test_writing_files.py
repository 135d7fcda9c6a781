"""A full disk or a bad path destroys nothing."""

import os
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest
from cli.running import count_candidates, run

from gpsmith import KernelSearchRegressor
from gpsmith._runtime.files import write_atomically
from gpsmith._runtime.journal import Journal
from gpsmith._runtime.workers import run_tasks

SEARCH = ("search", "sales.csv", "--max-evaluations", 10, "--seed", 0, "--json")


@contextmanager
def room_for(n_bytes):
    """Have the system refuse to let any file grow beyond this size, as a full disk does."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_a_full_disk_keeps_the_earlier_model_and_the_printed_result(folder):
    expected = run(*SEARCH, "--out", "model.json").out
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with room_for(1000):
        result = run(*SEARCH, "--out", "model.json")
    assert result.refuses("Cannot write model.json", "Free some space")
    assert result.out == expected
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_search_whose_journal_filled_the_disk_resumes():
    expected = run(*SEARCH).out
    with room_for(1200):
        result = run(*SEARCH, "--checkpoint", "run.jsonl")
    assert result.refuses("Cannot write run.jsonl", "Free some space")
    assert 0 < count_candidates(Path("run.jsonl")) < 10
    assert run(*SEARCH, "--checkpoint", "run.jsonl").out == expected


def test_no_room_for_the_data_of_workers_is_explained():
    data = bytes(4_000_000)
    with room_for(3_000_000), pytest.raises(OSError, match="JOBLIB_TEMP_FOLDER"):
        list(run_tasks(data.count, [b"a"], 2))


@pytest.mark.parametrize("flag", ["--out", "--checkpoint"])
@pytest.mark.parametrize(
    ("path", "word"),
    [
        ("absent/file", "create the folder"),
        ("dangling", "create the folder"),
        ("sales.csv/file", "Cannot write"),
        (".", "is a folder"),
        ("x" * 300, "Cannot write"),
        ("./sales.csv", "overwritten"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_path_is_refused_before_the_search(flag, path, word, monkeypatch):
    monkeypatch.setattr(KernelSearchRegressor, "fit", lambda *_: pytest.fail("It searched."))
    Path("dangling").symlink_to("absent/file")
    assert run(*SEARCH, flag, path).refuses(word)


def test_a_checkpoint_never_overwrites_another_kind_of_file():
    run(*SEARCH, "--out", "model.json")
    Path("notes.txt").write_text("Remember the milk.\n")
    for name, word in ("model.json", "holds a gpsmith.model"), ("notes.txt", "not a file that"):
        before = Path(name).read_bytes()
        assert run(*SEARCH, "--checkpoint", name).refuses(word)
        assert Path(name).read_bytes() == before


def test_replacing_a_file_keeps_its_links_and_its_privacy():
    private = Path("private")
    private.touch(0o600)
    Path("link").symlink_to(private)
    write_atomically("link", b"new")
    assert (private.read_bytes(), private.stat().st_mode & 0o777) == (b"new", 0o600)


def test_the_folder_is_synced_after_the_rename(folder, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda d: synced.append((os.fstat(d).st_ino, path.exists())))
    write_atomically(path := Path("new"), b"new")
    assert synced == [(path.stat().st_ino, False), (folder.stat().st_ino, True)]


def test_a_whole_last_line_is_kept_without_its_newline():
    journal = Journal("journal", "test", 1, dict, dict)
    journal.write({}, [{"a": 1}, {"b": {"c": "é"}}])
    whole = journal.path.read_bytes()
    for cut in range(whole.index(b"\n"), len(whole) + 1):
        journal.path.write_bytes(whole[:cut])
        kept = [{"a": 1}, {"b": {"c": "é"}}][: whole[: cut + 1].count(b"\n") - 1]
        assert journal.read()[1] == kept
        journal.append({"d": 2})
        assert journal.read()[1] == [*kept, {"d": 2}]
