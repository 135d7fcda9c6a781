"""Accounts, subtotals, codes, labels and standard errors; and values that are new to a model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gpsmith._tables import KnownColumn

REGIONS = "region,area,price\nEU,1,10\nEU,2,25\n{}NA,3,30\nNA,5,45\n{}APAC,4,50\n"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,560", "$(640)", "$ -", "$ (2,321)"], [1560, -640, 0, -2321]),
        (["1.560,00 €", "(640,50) €", "- €"], [1560, -640.5, 0]),
        (["1,560", "640"], [1560, 640]),
    ],
)
def test_accounts(train_on_cells, cells, expected):
    assert train_on_cells(cells, "\t").X["x"].tolist() == expected


@pytest.mark.parametrize(
    "content",
    [
        REGIONS.format("EU Total,3,35\n", "NA Total,8,75\n") + "APAC Total,4,50\nTotal,15,160\n",
        REGIONS.format("Total,,35\n", "Total,,75\n"),
        REGIONS.format("Subtotal,1.5,17.5\n", ""),
        REGIONS.format("Total NA,8,75\n", "Total APAC,4,50\n"),
    ],
)
def test_subtotals_are_skipped_and_named(train, content):
    data = train(content)
    assert data.y.tolist() == [10, 25, 30, 45, 50]
    assert data.X["region"].tolist() == ["EU", "EU", "NA", "NA", "APAC"]
    assert "otal' (line 4)" in " ".join(data.notes) or "NA' (line 4)" in data.notes[0]


def test_a_total_that_is_no_sum_is_data(train):
    data = train("brand,y\nShell,1\nTotal,7\nEsso,2\nTotal Fitness,9\nBP,4\n")
    assert data.y.tolist() == [1, 7, 2, 9, 4]
    assert data.notes[0].endswith("beside them: 'Total' (line 3).")


def test_na_is_missing_among_other_labels_or_on_request(train, train_on_cells):
    assert train(REGIONS.format("", ""), missing=["NA"]).X["region"].count() == 3
    for labels in ["M", "F"], ["YES", "NO"], ["red", "blue"]:
        assert train_on_cells([*labels, "NA"]).X["x"].count() == 2


@pytest.mark.parametrize("n_letters", [1, 8])
def test_codes_name_the_flag(train_on_cells, n_letters):
    codes = [*map(str, range(101, 121)), *(f"A{i}" for i in range(n_letters))]
    try:
        message = train_on_cells(codes).notes[0]
    except ValueError as error:
        message = str(error)
    assert "--categorical x" in message
    assert train_on_cells(codes, categorical=["X"]).X["x"].tolist() == codes


def test_postcodes_name_the_flag(train, train_on_cells):
    codes = ["20095", "10115", "80331"] * 2
    text = "x,y\n" + "".join(f"{code},1.5\n" for code in codes)
    assert "--categorical x" in train(text).notes[0]
    assert train(text + "01067,2.5\n").X["x"].tolist() == [*codes, "01067"]
    data = train_on_cells(codes, categorical=["1"])
    assert (data.X["x"].tolist(), data.notes) == (codes, [])


def test_labels_that_differ_in_case_are_named(train_on_cells):
    assert "spellings of its labels: 'north'" in train_on_cells(["North", "north"]).notes[0]


@pytest.mark.parametrize(
    ("cells", "labels", "expected"),
    [
        (["good", "none", "", "good"], None, ["good", "none", "good"]),
        (["True", "False"], None, ["True", "False"]),
        (["1", "0", "oops", "1"], None, [1, 0, 1]),
        (["1", "0", "NA"], True, ["1", "0"]),
    ],
)
def test_a_target_of_labels(train, cells, labels, expected):
    content = "x,y\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells))
    assert train(content, labels=labels).y.tolist() == expected


def test_standard_errors(train):
    data = train("t,y,err\n1,5,0.5\n2,6,\n3,,1\n4,8,2\n", noise="ERR")
    assert (list(data.X), data.y.tolist(), data.noise.tolist()) == (["t"], [5, 8], [0.25, 4])
    assert "1 with no target and 1 with no standard error" in data.summary
    assert data.unknown["t"].tolist() == [3]
    with pytest.raises(ValueError, match=r"--noise .* '-1' \(line 2\)"):
        train("t,y,err\n1,5,-1\n", noise="err")
    with pytest.raises(ValueError, match="cannot be the target"):
        train("t,y\n1,5\n", "y", noise="y")


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("y\n5\n6\n\n8\n\n", [1, 2, 4]),
        ("5\nNA\n# checked\n6\n8\n", [1, 3, 4]),
        ("y\r\r\n5\r\r\n6\r\r\n8\r\r\n", [1, 2, 3]),
    ],
)
def test_one_column_is_a_series(train, content, rows):
    data = train(content)
    assert (data.X["row"].tolist(), data.y.tolist()) == (rows, [5, 6, 8])


def test_predictions_keep_the_places_of_blank_rows_and_subtotals(predict):
    frame, _ = predict('g,x\n"a\nb",1\n\n,\n# so\na,2\nTotal,3\nb,4\n\n', {"x": "number"})
    assert frame["x"].to_dict() == {0: 1, 3: 2, 5: 4}


def test_labels_are_matched_to_the_models(predict):
    known = {"g": KnownColumn(("North", "NA", "01067", "a", "A"))}
    frame, notes = predict("g,x\nnorth,1\nNA,1\n1067,1\na,1\nWest,1\n", {"g": "category"}, known)
    assert frame["g"].tolist() == ["North", "NA", "01067", "a", "West"]
    assert "effect: 'West'." in notes[1]


@pytest.mark.parametrize(
    ("span", "cells", "expected"),
    [
        ([5, 40], ["0.12", "0.3"], "100 times too small"),
        ([0, 40], ["0.12", "0.3"], "100 times too small"),
        ([0.05, 0.4], ["12%", "30%"], "100 times too large"),
        ([5, 40], ["12", "900"], "5 to 40, so these predictions rest on little: '900' (line 3)"),
        ([5, 40], ["0", "60"], None),
    ],
)
def test_numbers_that_the_model_has_not_met(predict, span, cells, expected):
    known = {"x": KnownColumn(span=pd.Series(span, dtype=float))}
    frame, notes = predict("\n".join(["x", *cells]), {"x": "number"}, known)
    assert expected in notes[-1] if expected else not notes
    assert_array_equal(frame["x"], np.array([cell.strip("%") for cell in cells], float))


def test_dates_far_from_the_models(predict):
    known = {
        "t": KnownColumn(span=pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True)))
    }
    _, [note] = predict("t\n2021-06-01\n2121-06-01\n", {"t": "date"}, known)
    assert "2020-01-01 to 2021-01-01" in note
    assert note.endswith(": '2121-06-01' (line 3).")
