"""Files that version 0.2.0 wrote open whole, give the same answers, and can be taken further."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from formats.make_release_2_samples import (
    FOLDER,
    LEVELS,
    SPACE,
    forecast,
    run_search,
    trials_of,
    unpack,
)

import gpsmith

RECORDED = json.loads((FOLDER / "answers.json").read_text())
ESTIMATORS, FORECASTERS = RECORDED["estimators"], RECORDED["forecasters"]
MODELS = ESTIMATORS | {f"forecaster-{name}": sample for name, sample in FORECASTERS.items()}
REGRESSORS = [name for name, sample in ESTIMATORS.items() if "classes" not in sample]


def load(name):
    return gpsmith.load(FOLDER / f"{name}.json")


def answer(model, sample, what):
    """Return the "means" or the "quantiles" at a sample's rows."""
    if isinstance(model, gpsmith.Forecaster):
        return forecast(model, sample["future"])[what]
    X = unpack(sample["rows"]).drop(columns="y")
    if what == "quantiles":
        return model.predict_quantiles(X, LEVELS)
    return model.predict_proba(X) if "classes" in sample else model.predict_mean(X)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def copied(name):
    return Path(shutil.copy(FOLDER / name, "."))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_same_means(name):
    assert_same(answer(load(name), MODELS[name], "means"), MODELS[name]["means"])


@pytest.mark.parametrize("name", [name for name in MODELS if "quantiles" in MODELS[name]])
def test_a_model_gives_the_same_quantiles(name):
    assert_same(answer(load(name), MODELS[name], "quantiles"), MODELS[name]["quantiles"])


@pytest.mark.parametrize("name", FORECASTERS)
def test_a_forecaster_keeps_its_series_and_calendar(name):
    sample = FORECASTERS[name]
    assert forecast(load(f"forecaster-{name}"), sample["future"])["labels"] == sample["labels"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_keeps_its_kernel_and_classes(name):
    model, sample = load(name), ESTIMATORS[name]
    assert str(model.kernel_) in [member[0] for member in sample["members"]]
    assert list(getattr(model, "classes_", [])) == sample.get("classes", [])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_describes_itself(name):
    assert len(load(name).describe().split()) > 5


@pytest.mark.parametrize("name", MODELS)
def test_a_model_saved_again_gives_the_same_answers(name):
    model, sample = load(name), MODELS[name]
    model.save("again.json")
    again = gpsmith.load("again.json")
    assert type(again) is type(model)
    for what in sample.keys() & {"means", "quantiles"}:
        assert_same(answer(again, sample, what), answer(model, sample, what))


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_takes_new_rows(name):
    model, rows = load(name), unpack(ESTIMATORS[name]["rows"])
    X, n_rows = rows.drop(columns="y"), model.summary_.n_rows
    before = np.abs(model.predict_mean(X) - rows.y).mean()
    model.update(X, rows.y, noise=0.02 if "known-noise" in name else None)
    assert model.summary_.n_rows == n_rows + len(rows)
    assert np.abs(model.predict_mean(X) - rows.y).mean() < 1.05 * before


@pytest.mark.parametrize("name", FORECASTERS)
def test_a_forecaster_takes_new_rows(name):
    model, sample = load(f"forecaster-{name}"), FORECASTERS[name]
    rows, future = unpack(sample["rows"]), sample["future"] and unpack(sample["future"])
    before = model.forecast(1, future)
    after = model.update(rows if future is None else rows[:2]).forecast(1, future)
    assert (after["time"] > before["time"]).all()
    assert np.isfinite(after[["mean", "lower", "upper"]].to_numpy()).all()


@pytest.mark.parametrize("name", RECORDED["searches"])
def test_a_search_goes_on_from_all_its_candidates(name):
    sample, path = RECORDED["searches"][name], copied(f"search-{name}.jsonl")
    settings = sample["settings"] | {"max_evaluations": len(sample["scores"]) + 2}
    candidates = run_search(sample["function"], unpack(sample["rows"]), path, settings)
    scores = {str(candidate.kernel): candidate.score for candidate in candidates}
    assert scores.keys() > sample["scores"].keys()
    best = max(sample["scores"], key=sample["scores"].get)
    # Classes are scored under another likelihood than they were.
    assert max(scores.values()) > (scores if name == "classes" else sample["scores"])[best] - 0.5
    finished = path.read_bytes()
    assert len(finished.splitlines()) == 1 + settings["max_evaluations"]
    assert run_search(sample["function"], unpack(sample["rows"]), path, settings) == candidates
    assert path.read_bytes() == finished


@pytest.mark.filterwarnings("ignore:Series 'new' could not be")
@pytest.mark.parametrize("name", RECORDED["forecasts"])
def test_a_forecaster_resumes_without_fitting_its_series_again(name):
    sample, path = RECORDED["forecasts"][name], copied(f"forecasts-{name}.jsonl")
    finished = path.read_bytes()
    model = gpsmith.Forecaster(checkpoint=path, **sample["settings"]).fit(unpack(sample["rows"]))
    found = forecast(model, sample["future"])
    assert path.read_bytes() == finished
    assert found["labels"] == sample["labels"]
    assert_same(found["means"], sample["means"])


@pytest.mark.filterwarnings("ignore:Series 'new' could not be")
@pytest.mark.parametrize("name", RECORDED["forecasts"])
def test_a_forecasters_checkpoint_serves_no_other_settings_and_is_kept(name):
    sample, path = RECORDED["forecasts"][name], copied(f"forecasts-{name}.jsonl")
    rows, n_lines = unpack(sample["rows"]), len(path.read_bytes().splitlines())
    other = sample["settings"] | {"max_evaluations": 1, "bounds": (None, 1e9)}
    n_series = len(list(gpsmith.Forecaster(checkpoint=path, **other).fit(rows))) or 1
    assert len(path.read_bytes().splitlines()) == n_lines + n_series
    model = gpsmith.Forecaster(checkpoint=path, **sample["settings"]).fit(rows)
    assert_same(forecast(model, sample["future"])["means"], sample["means"])


@pytest.mark.parametrize("name", RECORDED["studies"])
def test_a_study_resumes_with_its_trials(name):
    sample, path = RECORDED["studies"][name], copied(f"optimizer-{name}.jsonl")
    finished = path.read_bytes()
    study = gpsmith.Optimizer(SPACE, checkpoint=path, **sample["settings"])
    assert trials_of(study) == sample["trials"]
    study.tell(study.ask(), sample["result"])
    assert len(study.trials) == len(sample["trials"]) + 1
    assert path.read_bytes().startswith(finished)
