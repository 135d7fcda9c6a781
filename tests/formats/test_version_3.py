"""Models of version 3, which `make_version_3_samples.py` wrote."""

from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose

from gpsmith import load

FOLDER = Path(__file__).with_name("version-3")
ANSWERS = pd.read_csv(FOLDER / "answers.csv")
X = ANSWERS[["a", "b", "c", "machine"]]


def test_a_regressor_keeps_its_noise_and_its_telling_blanks():
    model = load(FOLDER / "noise.json")
    assert model._model.lead_member.noise.effects
    assert any(column.blank_of for column in model._model.dataset.columns)
    assert_allclose(model.predict(X), ANSWERS["mean"], rtol=1e-6)
    assert_allclose(model.predict_interval(X)[1], ANSWERS["upper"], rtol=1e-5)


def test_a_classifier_keeps_its_calibration_and_its_learnt_metric():
    model = load(FOLDER / "classes.json")
    assert "learnt metric" in {member.kind for member in model._model.members}
    assert_allclose(model.predict_proba(X)[:, 1], ANSWERS["chance"], atol=1e-4)
