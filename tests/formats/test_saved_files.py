"""Files of every released format load. A damaged one gives a result or our own message."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.running import run
from dateutil.tz import tzoffset
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpsmith
from gpsmith import Kernel
from gpsmith._formats.search import Checkpoint

SAMPLES = Path(__file__).with_name("release-1")
MODEL, JOURNAL = ((SAMPLES / name).read_bytes() for name in ("model-1.json", "search-1.jsonl"))
FLOW = SAMPLES / "flow.csv"
RESUME = ("search", FLOW, "--strategy", "random", "--base-kernels", "SE,LIN,CAT", "--json")
RESUME += ("--max-evaluations", 4, "--checkpoint", "run.jsonl")

seeded = settings(
    max_examples=200,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
ODD_VALUES = st.sampled_from(
    [
        *(None, True, 0, 1, -1, 7, 10**30, 0.5, -0.0, 99.0, -99.0, 1e-320, 1e149, 1e308, -1e308),
        *("", "x", "\x1b[2J", "date", "number", "category", "constant", "log", "windowed"),
        *("failed", "GPRegressor", "SE", "PER(site)", "SE(q)", "WN", "((", "../zone", "UTC+99:00"),
        *([], [0], [0, 0], [-1], [99], [None], [[]], list(range(16)), ["a", "a"], {}, {"a": 1}),
    ]
)


def places(node):
    """Yield (container, key) for the values of a JSON document; of a long list, the ends."""
    keys = list(node) if isinstance(node, dict) else sorted({0, len(node) - 1})[: len(node)]
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@st.composite
def damaged(draw, content):
    """Splice bytes, or else replace or remove one or two values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    if rng.random() < 0.15:
        start = rng.integers(len(content))
        return content[:start] + draw(st.binary(max_size=4)) + content[start + rng.integers(9) :]
    lines = [json.loads(line) for line in content.splitlines()]
    for _ in range(rng.integers(1, 3)):
        options = [place for line in lines for place in places(line)]
        node, key = options[rng.integers(len(options))]
        if rng.random() < 0.1:
            del node[key]
        else:
            node[key] = json.loads(json.dumps(draw(ODD_VALUES)))
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def test_the_sample_model_gives_its_recorded_predictions():
    table = run("predict", SAMPLES / "model-1.json", FLOW).table()
    recorded, has_blank = pd.read_csv(SAMPLES / "predictions-1.csv"), table.index.isin([2, 3])
    pd.testing.assert_series_equal(table["mean"][~has_blank], recorded["mean"][~has_blank])
    widths = [each["upper"] - each["lower"] for each in (table, recorded)]
    assert np.median(widths[0] / widths[1]) == pytest.approx(1, abs=0.15)
    assert np.allclose(table["mean"], recorded["mean"], rtol=0.1)


def test_the_sample_checkpoint_is_read_and_resumed():
    shutil.copy(SAMPLES / "search-1.jsonl", "run.jsonl")
    model, journal = (
        gpsmith.load(SAMPLES / "model-1.json"),
        Checkpoint("run.jsonl", {}, 1, seed_is_given=True),
    )
    journal.resume(model._model.dataset.bind)
    assert set(journal.trials.values()) == set(model._selection.trials)
    assert run(*RESUME).status == 0
    header = json.loads(Path("run.jsonl").read_bytes().partition(b"\n")[0])
    assert header["warm_starts"] == [json.loads(line) for line in JOURNAL.splitlines()[1:]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (MODEL[:900], ["damaged", "from a copy"]),
        (b"", ["damaged"]),
        (b"\x80\x04\x95 a pickle.", ["not a file that gpsmith saved"]),
        (b"[" * 100_000, ["not a file that gpsmith saved"]),
        (MODEL.replace(b'"version":1', b'"version":9'), ["version 9", "Upgrade gpsmith"]),
        (MODEL.replace(b'"theta":[', b'"theta":[1,', 1), ["damaged", "do not suit the kernel"]),
        (MODEL.replace(b"Europe/Berlin", b"Europe/Atlantis"), ["damaged", "'day'"]),
        (JOURNAL, ["checkpoint, not a model"]),
    ],
    ids=["cut", "empty", "pickle", "deep", "newer", "parameters", "zone", "checkpoint"],
)
def test_a_bad_model_file_is_explained(content, words):
    Path("model.json").write_bytes(content)
    assert run("predict", "model.json", FLOW).refuses("model.json", *words)


@pytest.mark.parametrize(
    ("zone", "name"),
    [("dateutil/Asia/Tokyo", {"Asia/Tokyo", "UTC+09:00"}), (tzoffset(None, -3600), {"UTC-01:00"})],
)
def test_a_zone_of_another_library_is_saved_by_name(zone, name):
    X = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=9, tz=zone)})
    model = gpsmith.GPRegressor("LIN").fit(X, range(9))
    model.save("model.json")
    assert json.loads(Path("model.json").read_text())["columns"][0]["timezone"] in name
    assert gpsmith.load("model.json").predict(X).tolist() == model.predict(X).tolist()


def test_a_newer_checkpoint_is_refused():
    Path("run.jsonl").write_bytes(JOURNAL.replace(b'"version":1', b'"version":9'))
    assert run(*RESUME).refuses("Upgrade gpsmith")


@seeded
@given(content=damaged(MODEL))
def test_any_model_file_loads_and_predicts_or_is_refused(content):
    Path("model.json").write_bytes(content)
    try:
        model = gpsmith.load("model.json")
    except ValueError as error:
        message = str(error)
    else:
        training, message = model._model.dataset, "model.json"
        columns = zip(training.columns, training.X.T, strict=True)
        X = pd.DataFrame({c.name: c.decode(x) for c, x in columns if not c.ignored})
        X = X.reindex(columns=[column.name for column in training.columns])
        assert np.isfinite(model.predict_interval(X)).all()
    assert "model.json" in message


@settings(seeded, max_examples=80)
@given(content=damaged(JOURNAL))
def test_any_checkpoint_resumes_or_is_refused(content):
    Path("run.jsonl").write_bytes(content)
    result = run(*RESUME)
    assert result.status == 0 or result.refuses("run.jsonl")


TOKENS = st.sampled_from(
    [
        *("SE", "per", "LIN", "WN", "C", "CAT", "MAT32", "AFTER", "BEFORE2", "AFTER0", "ſe", "x"),
        *('"a b"', '""', '"', "(", "(", ")", ")", "+", "*", "×", ",", " ", "\n", "\0", "1", "²"),
    ]
)
EXPRESSIONS = st.recursive(
    st.sampled_from(["SE", "PER(t)", 'LIN(a, "b ""c""")', "AFTER2(t)", "WN"]),
    lambda parts: st.builds("({} {} {})".format, parts, st.sampled_from("+*"), parts),
)
MISTYPED = st.builds(
    lambda text, at, token: text[:at] + token + text[at + 1 :],
    EXPRESSIONS,
    st.integers(0, 60),
    TOKENS,
)


@settings(seeded, max_examples=600)
@given(text=st.text(max_size=20) | st.lists(TOKENS).map("".join) | EXPRESSIONS | MISTYPED)
def test_any_text_is_a_kernel_or_a_pointed_mistake(text):
    try:
        kernel = Kernel.parse(text)
    except ValueError as error:
        message = str(error)
    else:
        assert Kernel.parse(str(kernel)) == kernel
        return
    assert "kernel" in message
    assert message.endswith(("^", "Shorten it."))
