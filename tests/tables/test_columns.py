"""Cells become the right numbers, dates and categories, or the user is told why not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["-.18", "+1e3", "2.", "1.5D+02"], [-0.18, 1000, 2, 150]),
        (["1,234.5", "12,345", "1,23,456"], [1234.5, 12345, 123456]),
        (["1.234,5", "12.345", "0,5"], [1234.5, 12345, 0.5]),
        (["1 234,5", "1\xa0234\xa0567", "1\u202f000"], [1234.5, 1234567, 1000]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["−1.5", "(2.5)", "3.5-", "１２"], [-1.5, -2.5, -3.5, 12]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12 %", "0,5 %"], [12, 0.5]),
        (["5%", "0.06", "7%"], [5, NAN, 7]),
        (["1", "", "NA", "n/a", ".", "***", "-", "NULL", "#N/A", "2"], [1, *[NAN] * 8, 2]),
        (["1958", "1959"], [1958, 1959]),
        (["18:30", "6:15 AM", "12:00 am", "18.00.36"], [18.5, 6.25, 0, 18.01]),
    ],
)
def test_numbers(train_on_cells, cells, expected):
    assert_array_equal(
        train_on_cells(cells).X["x"].astype(float), np.array(expected, float), strict=True
    )


@pytest.mark.parametrize(
    ("cells", "delimiter", "with_point", "with_comma"),
    [
        (["1.234", "2.345"], ";", [1.234, 2.345], [1234, 2345]),
        (["1,234", "2,345"], ",", [1234, 2345], [1.234, 2.345]),
        (["1.200", "990"], "\t", [1.2, 990], [1200, 990]),
    ],
)
def test_ambiguous_marks_need_the_flag(train_on_cells, cells, delimiter, with_point, with_comma):
    with pytest.raises(ValueError, match=r"'1[.,]2..' \(line 2\).*--decimal"):
        train_on_cells(cells, delimiter)
    assert train_on_cells(cells, delimiter, decimal=".").X["x"].tolist() == with_point
    assert train_on_cells(cells, delimiter, decimal=",").X["x"].tolist() == with_comma


def test_other_evidence_settles_the_mark(train, train_on_cells):
    assert train("x;y\n0,5;1.234\n1,5;2.345\n").y.tolist() == [1234, 2345]
    assert train("x;y\n0.5;1.234\n1.5;2.345\n").y.tolist() == [1.234, 2.345]
    assert train_on_cells(["1.234", "2.345"], ",").notes == []
    assert "--decimal" in train_on_cells(["1.234", "2.345"], "\t").notes[0]


def test_one_stray_comma_does_not_rescale_a_column(train_on_cells):
    data = train_on_cells(["1.234", "1,5", "2.345"], ",")
    assert_array_equal(data.X["x"], [1.234, NAN, 2.345])


def test_a_few_bad_cells_are_named_and_the_column_stays_numeric(train_on_cells):
    data = train_on_cells(["1", "?0.2", "2", "inf", "3", "1e999", "4"])
    assert_array_equal(data.X["x"], [1, NAN, 2, NAN, 3, NAN, 4])
    assert "'?0.2' (line 3), 'inf' (line 5), '1e999' (line 7)" in data.notes[0]


def test_many_bad_cells_stop_until_they_are_declared(train_on_cells):
    cells = [*range(12), *["low"] * 6]
    with pytest.raises(ValueError, match=r"'low' \(line 14\).*and 1 more.*--missing"):
        train_on_cells(cells)
    assert train_on_cells(cells, missing=["LOW"]).X["x"].isna().sum() == 6


def test_labels(train_on_cells):
    data = train_on_cells(["1", "2", "3+", "3+"] * 3)
    assert data.X["x"].cat.categories.tolist() == ["1", "2", "3+"]
    assert "read as categories" in data.notes[0]
    codes = [*range(11), *(f"A{i}" for i in range(12))] * 2
    assert len(train_on_cells(codes).X["x"].cat.categories) == 23
    labels = train_on_cells(["none", "18-24", "NA", "-"]).X["x"]
    assert labels.cat.codes.tolist() == [2, 1, -1, 0]


def test_missing_matches_by_value(train_on_cells):
    cells = ["1,5", "-200", "-200,0", "-200", "2"]
    assert "--missing=-200" in train_on_cells(cells).notes[0]
    assert_array_equal(train_on_cells(cells, missing=["-200"]).X["x"], [1.5, NAN, NAN, NAN, 2])


@pytest.mark.parametrize(
    ("cells", "hint"),
    [(["202001", "202002"], "--date-format %Y%m"), ([f"{i} kg" for i in range(11)], "--columns")],
)
def test_doubtful_types_get_a_hint(train_on_cells, cells, hint):
    assert hint in train_on_cells(cells).notes[0]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y"),
        *("%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y"),
        *("%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
    ],
)
def test_days(train_on_cells, spelling):
    days = pd.to_datetime(["2020-03-01 13:05", "1999-12-25 00:30", "2020-02-04 12:00"])
    expected = days if "%M" in spelling else days.normalize()
    assert train_on_cells(days.strftime(spelling)).X["x"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-04", "2020-10"],
        ["Apr 2020", "October 2020"],
        ["Apr-20", "Oct-20"],
        ["4/2020", "10/2020"],
        ["04.2020", "10.2020"],
        ["01.04.2020", "1.10.2020"],
        ["2020M04", "2020M10"],
        ["2020-Q2", "Q4 2020"],
        ["April 1st, 2020", "Oct. 1, 2020"],
    ],
    ids=str,
)
def test_first_days_of_months(train_on_cells, cells):
    assert train_on_cells(cells).X["x"].tolist() == [pd.Timestamp(2020, m, 1) for m in (4, 10)]


@pytest.mark.parametrize(
    ("cells", "date_format", "first"),
    [
        (["01/02/2024", "03/02/2024"], "%d/%m/%Y", "2024-02-01"),
        (["01/02/2024 10:30", "03/02/2024"], "%m/%d/%Y", "2024-01-02 10:30"),
        (["13-01-20", "14-01-20"], "%y-%m-%d", "2013-01-20"),
        (["1-01", "1-02"], "%y-%m", "2001-01-01"),
    ],
)
def test_ambiguous_dates_name_a_flag_that_works(train_on_cells, cells, date_format, first):
    with pytest.raises(ValueError, match=rf"ambiguous.*\(line \d\).*--date-format {date_format} "):
        train_on_cells(cells)
    assert train_on_cells(cells, date_format=date_format).X["x"][0] == pd.Timestamp(first)


def test_an_ambiguous_column_that_is_not_used_stops_nobody(train):
    data = train("day;price;x;y\n01/02/2024;1.234;1;2\n", columns=["x"])
    assert data.X.to_dict("list") == {"x": [1]}


def test_date_format_touches_only_the_columns_that_fit(train):
    data = train("a,b,c,y\n202403,2020-01-31,7,1\n", date_format="%Y%m")
    assert data.X.iloc[0].tolist() == [pd.Timestamp("2024-03-01"), pd.Timestamp("2020-01-31"), 7]


def test_rows_with_a_bad_date_are_dropped(train_on_cells):
    data = train_on_cells(["2021-02-27", "2021-02-30", "today", "", "2021-03-01", "2021-03-02"])
    assert (data.y.tolist(), data.n_dropped) == ([0, 4, 5], 3)
    assert "'2021-02-30' (line 3), 'today' (line 4)" in data.notes[0]


def test_two_digit_years_that_wrap_around_are_refused(train_on_cells):
    with pytest.raises(ValueError, match=r"1969 to 2068.*four digits"):
        train_on_cells(["Dec-68", "Jan-69"])


@pytest.mark.parametrize(
    "flags", [{"decimal": ";"}, {"date_format": "dd/mm/yyyy"}, {"date_format": "%d%d%Q"}], ids=str
)
def test_bad_flags(read, flags):
    with pytest.raises(ValueError, match=r"--(decimal|date-format) is"):
        read("x,y\n1,2\n", **flags)
