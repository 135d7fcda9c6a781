"""What the first release saved opens with its predictions, and its searches resume."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formats.make_release_samples import FOLDER, answers

import gpsmith
from gpsmith._search.gp_scorer import GPScorer

RECORDED = json.loads((FOLDER / "answers.json").read_text())


def assert_recorded(model, name):
    """The answers are those of one normal distribution, with the moments of the mixture.

    That is of a search's members, and of the values that may fill a blank.
    """
    rows = pd.read_csv(FOLDER / f"{name}.csv")
    found, recorded, has_blank = answers(model, rows), RECORDED[name], rows.isna().any(axis=1)
    if not hasattr(model, "candidates_") and not has_blank.any():
        for what, values in found.items():
            np.testing.assert_allclose(values, recorded[what], 1e-6, 1e-8, err_msg=what)
    for what in ("predict", "std", "lower", "upper"):
        differences = np.abs(np.subtract(found[what], recorded[what]) / recorded["std"])
        assert (differences < np.where(has_blank, 0.7, 0.1)).all(), what


@pytest.mark.parametrize("name", RECORDED)
def test_a_released_model_gives_its_answers_and_keeps_them_when_saved_again(name):
    model = gpsmith.load(FOLDER / f"{name}.json")
    model.save("again.json")
    assert_recorded(model, name)
    if name != "windowed":  # which is slow, and saves nothing that the others do not
        assert_recorded(gpsmith.load("again.json"), name)


@pytest.mark.parametrize("name", ["spiked", "table"])
def test_a_released_search_gives_warm_starts(name, monkeypatch):
    before = Path(shutil.copy(FOLDER / f"{name}-search.jsonl", "run.jsonl")).read_text()
    finished = {line["kernel"]: line["score"] for line in map(json.loads, before.splitlines()[1:])}
    fitted, score = [], GPScorer.__call__
    monkeypatch.setattr(GPScorer, "__call__", lambda s, job: fitted.append(job) or score(s, job))
    rows = pd.read_csv(FOLDER / f"{name}.csv")
    search = gpsmith.KernelSearchRegressor(max_evaluations=28, checkpoint="run.jsonl")
    search.fit(rows.drop(columns="y"), rows["y"])
    warm = {str(job.kernel) for job in fitted if job.parent and job.parent.kernel == job.kernel}
    assert warm == finished.keys()
    assert len(fitted) == 28
    assert finished.keys() <= {str(candidate.kernel) for candidate in search.candidates_}
    assert search.summary_.outliers == ([30] if name == "spiked" else [])


class Wider(gpsmith.GPRegressor):
    def __init__(self, kernel="LIN", extra=2):
        super().__init__(kernel)
        self.extra = extra


def test_a_subclass_is_saved_as_the_class_that_it_extends():
    x = np.arange(9.0)[:, None]
    model = Wider().fit(x, x[:, 0] ** 2)
    model.save("model.json")
    loaded = gpsmith.load("model.json")
    assert type(loaded) is gpsmith.GPRegressor
    assert loaded.predict(x).tolist() == model.predict(x).tolist()


def test_a_subclass_that_the_release_mislabelled_opens():
    content = json.loads((FOLDER / "floor.json").read_text())
    content |= {"estimator": "KernelSearchRegressor", "settings": {"kernel": "LIN", "extra": 2}}
    Path("model.json").write_text(json.dumps(content))
    assert_recorded(gpsmith.load("model.json"), "floor")
