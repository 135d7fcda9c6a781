"""A forecaster of version 2 that holds a GP on windows. `make_windows_sample.py` wrote it."""

from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose

from gpsmith import load

SAMPLE = Path(__file__).with_name("windows.json")


def test_it_forecasts_as_it_did():
    model, saved = load(SAMPLE), pd.read_csv(SAMPLE.with_suffix(".csv"), index_col="time")
    assert_allclose(model.forecast(4).set_index("time"), saved, rtol=1e-6)
    notes = " ".join(model.notes_)
    assert "a GP on windows" in notes
    assert "Set aside an episode from 2004-01-01 to 2005-10-01" in notes


def test_it_takes_a_new_row():
    model = load(SAMPLE).update(pd.DataFrame({"ds": ["2024-01-01"], "price": [3.0], "y": [76.0]}))
    saved = pd.read_csv(SAMPLE.with_suffix(".csv"))
    assert_allclose(model.forecast(3)["mean"], saved["mean"][1:], atol=2)
