"""Choosing columns for a search and for a prediction, within the limits."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gpsmith._tables.limits import LIMITS

FILE = "Day,Air  Temp ,site,flow\n2021-01-01,1,A,10\n,2,A,20\n2021-01-03,,B,30\n2021-01-04,4,C,\n"


def test_defaults_and_summary(train):
    data = train(FILE)
    assert (data.y.name, data.y.tolist(), data.n_dropped) == ("flow", [10, 30], 2)
    assert_array_equal(data.X["Air Temp"], [1, float("nan")])
    assert data.X["site"].cat.categories.tolist() == ["A", "B"]
    assert data.summary.startswith("Read 2 rows from ")
    assert data.summary.endswith(
        "Target: 'flow'. Inputs: 'Day' (date); 'Air Temp' (number); 'site' (category). "
        "Rows dropped: 1 with no target and 1 with no date."
    )


@pytest.mark.parametrize(
    ("target", "columns"), [(" air temp", ["FLOW", "Site"]), ("2", ["4", "3"])]
)
def test_columns_by_loose_name_or_position(train, target, columns):
    data = train(FILE, target, columns)
    assert (data.y.name, data.y.tolist(), list(data.X)) == ("Air Temp", [1, 2, 4], ["flow", "site"])


def test_an_exact_name_wins(train):
    assert train("t,T,x\n1,2,3\n", "T").y.tolist() == [2]


def test_repeated_names_are_told_apart(train):
    assert train("x,y,y\n1,2,3\n", "y_2").X.to_dict("list") == {"x": [1], "y_3": [3]}


def test_empty_and_unnamed_columns_are_left_out(train):
    data = train("x,spare,y,\n1,,2,\n3,NA,4,check\n")
    assert (list(data.X), data.y.name) == (["x"], "y")
    assert "'spare', 'column4'" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "target", "columns", "message"),
    [
        (FILE, "flwo", None, "no column 'flwo'. Did you mean 'flow'"),
        (FILE, "5", None, "position from 1 to 4"),
        (FILE, "site", None, r"should hold numbers, but has 'A' \(line 2\).*--target"),
        (FILE, None, ["flow"], "both the target and an input"),
        ("x,y,y\n1,2,3\n", "y", None, "several columns.*'y_2', 'y_3'"),
        ("x:y\n1:a\n2:b\n", None, None, "should hold numbers.*--delimiter"),
        ("x,y\n1,\n2,\n", None, None, "'y' .* has no values. Change --target"),
        ("x,y\n,1\n2021-01-01,\n", None, None, "No row"),
    ],
)
def test_mistakes(train, content, target, columns, message):
    with pytest.raises(ValueError, match=message):
        train(content, target, columns)


def test_prediction_matches_names_and_keeps_every_row(predict):
    frame, notes = predict(
        "extra,SITE,x,day\nu,1,?0.2,2021-01-01\nv,2,5,\nw,,6,2021-01-03\n",
        {"day": "date", "x": "number", "site": "category"},
    )
    assert list(frame) == ["day", "x", "site"]
    assert frame.isna().to_numpy().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    assert frame["site"].tolist()[:2] == ["1", "2"]
    assert "'?0.2' (line 2)" in notes[0]


@pytest.mark.parametrize(
    ("content", "kind", "expected"),
    [
        ("x\n1\n2.5\n", "number", [1, 2.5]),
        ("1\n2.5\n", "number", [1, 2.5]),
        ("x\n1,5\n2,5\n", "number", [1.5, 2.5]),
        ("x\n1 200\n2 300\n", "number", [1200, 2300]),
        ("x\nMar 1, 2021\n", "date", [pd.Timestamp("2021-03-01")]),
        ("2021-03-01 10:00\n", "date", [pd.Timestamp("2021-03-01 10:00")]),
        ("x\n1\n2\nmore\n", "category", ["1", "2", "more"]),
        ("x\nNew York\nBern\n", "category", ["New York", "Bern"]),
        ("x\nplot 1\nplot 2\n", "category", ["plot 1", "plot 2"]),
    ],
)
def test_prediction_from_one_column(predict, content, kind, expected):
    assert predict(content, {"x": kind})[0]["x"].tolist() == expected


def test_decimal_settles_one_column_or_two(predict):
    assert predict("1,5\n2,5\n", {"x": "number"}, decimal=",")[0]["x"].tolist() == [1.5, 2.5]
    frame, _ = predict("Title\n1,5\n2,5\n", {"a": "number", "b": "number"}, decimal=".")
    assert frame.to_dict("list") == {"a": [1, 2], "b": [5, 5]}


def test_a_model_from_a_file_with_no_header_finds_its_columns_again(predict):
    assert predict("1 2 3\n4 5 6\n", {"column2": "number"})[0]["column2"].tolist() == [2, 5]


@pytest.mark.parametrize(
    ("content", "kinds", "message"),
    [
        ("dept,y\n1,2\n", {"depth": "number", "z": "date"}, "no column 'depth', 'z'. Did you"),
        ("T,y\n1,2\n", {"T": "number", "t": "number"}, "no column 't'"),
        ("1,2,3\n", {"a": "number"}, "no header and 3 columns, but the model needs 1"),
        ("t\n2021.5\n", {"t": "date"}, r"should hold dates, but has '2021.5' \(line 2\)"),
    ],
)
def test_prediction_mistakes(predict, content, kinds, message):
    with pytest.raises(ValueError, match=message):
        predict(content, kinds)


@pytest.mark.parametrize(
    ("unit", "size"),
    [
        ("bytes", 16),
        ("rows", 4),
        ("columns", 2),
        ("cells", 8),
        ("characters", 4),
        ("categories", 3),
    ],
)
def test_each_limit_is_reached_and_then_refused(train, monkeypatch, unit, size):
    content = "x,y\na,1\nb,2\nc,3\n"
    monkeypatch.setitem(LIMITS, unit, size)
    assert len(train(content).y) == 3
    monkeypatch.setitem(LIMITS, unit, size - 1)
    with pytest.raises(ValueError, match=f"more than {size - 1} {unit}, the limit"):
        train(content)


@pytest.mark.parametrize(("save", "unit"), [("to_parquet", "rows"), ("to_excel", "bytes")])
def test_limits_apply_to_what_a_packed_file_holds(read, tmp_path, monkeypatch, save, unit):
    getattr(pd.DataFrame({"x": [0] * 9, "y": 1}), save)(path := tmp_path / "packed.xlsx")
    monkeypatch.setitem(LIMITS, unit, 8 if unit == "rows" else path.stat().st_size)
    with pytest.raises(ValueError, match=f"{unit}, the limit"):
        read(path.read_bytes())
