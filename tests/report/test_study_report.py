"""The optimiser's report."""

import pytest
from explain.samples import MARKUP, MATHEMATICS, study
from report.pages import chart_texts, read_page, sections

import gpsmith
from gpsmith._cli.report import report


def test_a_saved_study_is_reported_and_stays_as_it_was(tmp_path):
    optimizer, saved, path = study(), tmp_path / "study.jsonl", tmp_path / "report.html"
    optimizer.save(saved)
    before = saved.read_bytes()
    report(saved, path)
    assert saved.read_bytes() == before
    page = read_page(path)
    assert sections(page) == ["finding", "best", "progress", "graph", "effects", "settings"]
    assert "31 trials, 1 failed, 1 pending" in page.header.text
    finding = page.select_one("#finding").text
    assert f"in trial {optimizer.best.id}." in finding
    assert f"the most first: {MARKUP}" in finding
    assert f"{MARKUP} with depth" in finding
    assert "as given, not learnt" in finding
    assert not page.select("[onerror]")
    assert len(page.select("#effects img")) == 4
    assert {MATHEMATICS, "relu", "None"} <= set(chart_texts(page.select_one("#effects")))
    again = eval(page.select_one("#settings pre").text, {"gpsmith": gpsmith})
    assert again._study.settings == optimizer._study.settings


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([], "No result yet"),
        ([None, None], "No result yet"),
        ([2.0] * 12, "No model yet"),
        ([10.0**k for k in range(-6, 6)], "Best value: 1e-06, in trial 0."),
    ],
)
def test_a_young_or_odd_study_has_a_report(values, words, tmp_path):
    optimizer = gpsmith.Optimizer({"x": {"low": 0, "high": 1}}, random_state=0)
    for i, value in enumerate(values):
        optimizer.add({"x": i / 12}, value)
    optimizer.report(tmp_path / "report.html")
    assert words in read_page(tmp_path / "report.html").select_one("#finding").text


@pytest.mark.parametrize("objectives", [{MARKUP: "max"}, {MARKUP: "max", MATHEMATICS: "min"}])
def test_the_front_and_the_constraints_are_shown(objectives, tmp_path):
    space = {
        "x": {"low": 0, "high": 1, "step": 0.05},
        "size": {"choices": ["S", "M", "L"], "ordered": True},
        "y": {"low": 0, "high": 1, "when": {"size": ["S"]}},
    }
    optimizer = gpsmith.Optimizer(space, objectives=objectives, constraints=["g <= 0.5"])
    for x in range(15):
        optimizer.add(
            {"x": x / 20, "size": "ML"[x % 2]}, {MARKUP: x, MATHEMATICS: x * x, "g": x / 20}
        )
    optimizer.report(tmp_path / "report.html")
    page = read_page(tmp_path / "report.html")
    finding = page.select_one("#finding").text
    assert "11 of 15 results" in finding
    assert not page.select("[onerror]")
    if len(objectives) == 1:
        assert f"Best {MARKUP}: 10, in trial 10." in finding
    else:
        assert "The front has 11 trials" in finding
        assert [row.td.text for row in page.select("#front tr")[1:]] == list(
            map(str, range(10, -1, -1))
        )
