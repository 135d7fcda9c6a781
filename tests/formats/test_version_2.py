"""Files of version 2 give their recorded answers, and damaged ones a result or our message."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from formats.make_version_2_samples import FOLDER, answers
from formats.test_saved_files import damaged, seeded
from hypothesis import given, settings
from hypothesis import strategies as st

import gpsmith
from gpsmith._formats.search import Checkpoint

RECORDED = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_a_model_gives_its_answers(name):
    np.testing.assert_allclose(answers(gpsmith.load(FOLDER / f"{name}.json")), RECORDED[name], 1e-6)


def test_a_checkpoint_holds_its_candidates():
    journal = Checkpoint(shutil.copy(FOLDER / "search.jsonl", "."), {}, 0, seed_is_given=True)
    model = gpsmith.load(FOLDER / "count.json")
    journal.resume(model._model.dataset.bind)
    assert set(journal.trials.values()) == set(model._selection.trials)


@settings(seeded, max_examples=300)
@given(content=st.one_of(damaged((FOLDER / f"{name}.json").read_bytes()) for name in RECORDED))
def test_any_model_file_loads_or_is_refused_by_name(content):
    Path("model.json").write_bytes(content)
    try:
        message = f"model.json holds {gpsmith.load('model.json').summary_.n_rows} rows"
    except ValueError as error:
        message = str(error)
    assert "model.json" in message
