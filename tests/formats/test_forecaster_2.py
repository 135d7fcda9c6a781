"""A forecaster of version 2, with keys, totals, a log and a new series; and its checkpoint."""

import shutil
from pathlib import Path

import pandas as pd
from formats.make_forecaster_2_sample import FOLDER, LOG, REST, SETTINGS
from formats.test_saved_files import damaged, seeded
from hypothesis import given, settings
from numpy.testing import assert_allclose

import gpsmith

RECORDED = pd.read_csv(FOLDER / "answers.csv", dtype={"shop": str})


def test_it_gives_its_answers_and_ends_the_week_that_it_began():
    model = gpsmith.load(FOLDER / "forecaster.json")
    table, names = model.forecast(3), ["shop", "item", "time"]
    assert table[names].astype(str).to_numpy().tolist() == RECORDED[names].to_numpy().tolist()
    # Forecasts that add up come from sample paths, which another processor may draw otherwise.
    assert_allclose(table["mean"], RECORDED["mean"], rtol=0.03)
    assert_allclose(table[["lower", "upper"]], RECORDED[["lower", "upper"]], rtol=0.1, atol=1.5)
    weeks = (
        pd.concat([LOG, REST]).resample("W", on="time")["units"].sum()[1:]
    )  # the first is partial
    assert model.update(REST)["(all)", "(all)"]._lone.series.y.tolist() == weeks.tolist()


def test_its_checkpoint_leaves_nothing_to_fit():
    journal = Path(shutil.copy(FOLDER / "forecasts.jsonl", "."))
    model = gpsmith.Forecaster(checkpoint=journal, **SETTINGS).fit(LOG)
    assert journal.read_bytes() == (FOLDER / "forecasts.jsonl").read_bytes()
    assert list(model) == list(gpsmith.load(FOLDER / "forecaster.json"))


@settings(seeded, max_examples=60)
@given(content=damaged((FOLDER / "forecaster.json").read_bytes()))
def test_a_damaged_one_loads_or_is_refused_by_name(content):
    Path("model.json").write_bytes(content)
    try:
        message = f"model.json holds {list(gpsmith.load('model.json'))}"
    except ValueError as error:
        message = str(error)
    assert "model.json" in message
