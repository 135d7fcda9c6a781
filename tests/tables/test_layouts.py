"""However a table is laid out or stored, it gives the same frame."""

import io
import re
import sys

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from gpsmith._tables import read_table, training_data

HEADER = "day,site,depth,flow\n"
BODY = "2021-03-14,Åre,-1.5,1200.25\n2021-01-02,Bern,2,990\n2021-02-25,Åre,0.125,15000.5\n"
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {
        "day": pd.to_datetime(["2021-03-14", "2021-01-02", "2021-02-25"]).as_unit("us"),
        "site": pd.Categorical(["Åre", "Bern", "Åre"]),
        "depth": [-1.5, 2.0, 0.125],
        "flow": [1200.25, 990.0, 15000.5],
    }
)
SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("Å", "A\u030a"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned": re.sub(r"([^,\n]+),?", lambda cell: f"{cell[1]:>12}", CLEAN),
    "aligned by tabs": HEADER.replace(",", "\t\t") + BODY.replace(",", "\t"),
    "aligned under a rule": (HEADER + "---,---,---,---\n" + BODY).replace(",", "  "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "comments": '# Gauges, "raw\n' + CLEAN.replace("990\n", "990\n# moved, 2021\n") + "#end\n",
    "header in a comment": "# Gauges\n# " + CLEAN.replace(",", " "),
    "title": "River gauges, spring 2021\n\n" + CLEAN,
    "padded title": "River gauges,,,\n,,,\n" + CLEAN,
    "long title above aligned text": "Flow at two gauges in 2021\n" + CLEAN.replace(",", " "),
    "export details": "Exported,2021-04-01\nRows,3\n" + CLEAN,
    "group names": "where,where,water,water\n" + CLEAN,
    "units": HEADER + "(UTC),(town),m,m3/s\n" + BODY,
    "footer": CLEAN + "\nSource: survey of 2021\n",
    "total": CLEAN + "Total,,0.625,17190.75\n",
    "empty rows": CLEAN.replace("990\n", "990\n\n  \n,,,\n") + ",,,\n",
    "empty columns": re.sub(r"(?m)^(.+)$", r",\1,,", CLEAN),
    "separator after data only": HEADER + BODY.replace("\n", ",\n"),
    "pandas index": EXPECTED.to_csv(),
    "R row numbers": HEADER + "".join(f'"{i}",{r}\n' for i, r in enumerate(BODY.split(), 1)),
}


def whole(data):
    return pd.concat([data.X, data.y], axis=1)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_text_gives_the_clean_result(train, content):
    data = train(content)
    assert_frame_equal(whole(data), EXPECTED, check_exact=True)
    assert data.n_dropped == 0


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    data = training_data(read_table("-"))
    assert_frame_equal(whole(data), EXPECTED)
    assert "standard input" in data.summary


def test_a_clean_file_has_no_notes(train):
    assert train(CLEAN).notes == []


def test_skipped_lines_are_named(train):
    assert train("Gauges\n" + CLEAN + "\nTotal,,1,2\nSource: us\n").notes == [
        "Skipped line 1 ('Gauges'), above the data.",
        "Skipped line 7 ('Total 1 2') and 1 more, below the data.",
    ]


@pytest.mark.parametrize("above", ["", "Gauges\n", "# 2021-01-01,1,2,3\n"])
def test_no_header(train, above):
    data = train(above + BODY)
    assert_frame_equal(whole(data), EXPECTED.set_axis([f"column{j}" for j in (1, 2, 3, 4)], axis=1))
    assert "no header" in data.notes[-1]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("site,2019,2020\nA,1,2\nB,3,4\n", {"site": ["A", "B"], "2019": [1, 3], "2020": [2, 4]}),
        (",0,1\n0,1.5,2\n1,3,4\n", {"0": [1.5, 3], "1": [2, 4]}),
        ("0,1,.5\n.5,2,3\n", {"column1": [0, 0.5], "column2": [1, 2], "column3": [0.5, 3]}),
        ("λд,ü日\n1,2\n", {"λд": [1], "ü日": [2]}),
        ("0,1\n0.5,2\n", {"column1": [0, 0.5], "column2": [1, 2]}),
        ("site    y\nplot 1  3\nplot 2  4\n", {"site": ["plot 1", "plot 2"], "y": [3, 4]}),
        ("x y\n1,5 2,5\n2,5 3,5\n", {"x": [1.5, 2.5], "y": [2.5, 3.5]}),
        ("x y\n1 200\n2 300\n", {"x": [1, 2], "y": [200, 300]}),
        ("x,tags,y\n1,a;b,3\n2,a;c,4\n", {"x": [1, 2], "tags": ["a;b", "a;c"], "y": [3, 4]}),
        ("1,500,000\t2.5\n2,500,000\t3\n", {"column1": [1.5e6, 2.5e6], "column2": [2.5, 3]}),
        ("a, b|y\nSmith, J|2,5\nLee, K|3,5\n", {"a, b": ["Smith, J", "Lee, K"], "y": [2.5, 3.5]}),
        (
            "site of the gauge,y\na\0b;c,1\nd;e,2\n",
            {"site of the gauge": ["a\0b;c", "d;e"], "y": [1, 2]},
        ),
        ("tag,y\n#1,3\n#2,4\n", {"tag": ["#1", "#2"], "y": [3, 4]}),
        ("site,y\nA,broken\nA,3\nB,4\n", {"site": ["A", "B"], "y": [3, 4]}),
        ("site,y\nTotal,1\nA,2\nTotal,3\n", {"site": ["Total", "A", "Total"], "y": [1, 2, 3]}),
        ('site,y\n"A\n# 1",1\nB,2\n', {"site": ["A\n# 1", "B"], "y": [1, 2]}),
        ("t,y\n2021-01-01 10:00:00,5\n", {"t": [pd.Timestamp("2021-01-01 10:00")], "y": [5]}),
    ],
)
def test_lookalikes(train, content, expected):
    assert whole(train(content)).to_dict("list") == expected


def test_short_rows_lack_their_last_cells(train):
    data = train("x,y,z\n1,2,3\n4,5\n6,7,8\n", target="x")
    assert data.X["z"].isna().tolist() == [False, True, False]
    assert "first at line 3" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells where the table has 2"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "line 2 has 4 cells where the table has 2"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n", "line 3 has 2 cells where the table has 3"),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3 .* never closes"),
        ("", "is empty"),
        ("x,y\n", "no data rows"),
        ('{"x": {"0": 1}, "y": {"0": 2}}', "JSON, but not a list of records"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "damaged, or is not a workbook"),
        (CLEAN.encode("utf-16-le"), "not text"),
        (b"PK\x03\x04 torn", "damaged"),
        (EXPECTED.to_parquet()[:-9], "damaged"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_broken_files(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_bad_paths(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv.*Check the path"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(OSError, match="Cannot read"):
        read_table(tmp_path)


@pytest.mark.parametrize("decimal", [None, ","])
def test_excel(train, decimal):
    rows = [[None, *row] for row in [list(EXPECTED), *EXPECTED.itertuples(index=False)]]
    data = train(workbook(About=[["Read me"]], Data=[["Gauges"], [], *rows]), decimal=decimal)
    assert_frame_equal(whole(data), EXPECTED, check_exact=True)
    assert "sheet 'Data'" in data.notes[0]


def test_excel_numbers_are_never_ambiguous_and_errors_are_named(train):
    rows = [["x", "y", "remark"], [1.234, "1,5"], [2.345, "#DIV/0!"], [3.456, "2,5", "late"]]
    data = train(workbook(Data=rows), target="y", columns=["x"])
    assert whole(data).to_dict("list") == {"x": [1.234, 3.456], "y": [1.5, 2.5]}
    assert "'#DIV/0!' (row 3)" in data.notes[-1]


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize(
    "frame",
    [
        EXPECTED,
        EXPECTED.set_index("day"),
        EXPECTED.set_axis([7, 3, 4]),
        EXPECTED.assign(z=[[1]] * 3),
    ],
    ids=["plain", "dates as index", "unnamed index", "nested column"],
)
def test_parquet(train, frame, decimal):
    assert_frame_equal(whole(train(frame.to_parquet(), decimal=decimal)), EXPECTED)


def test_excel_numbers_among_typed_decimal_commas(train):
    content = workbook(Data=[["x", "y"], [1, 1.234], [2, "1,5"], [3, "2,5"]])
    with pytest.raises(ValueError, match="--decimal"):
        train(content)
    assert train(content, decimal=",").y.tolist() == [1.234, 1.5, 2.5]


def test_a_title_with_as_many_words_as_a_row_leaves_tabs_alone(train):
    rows = "".join(f"2020-03-0{day} 10:00\t{day}.5\n" for day in range(1, 8))
    data = train(f"Sales by region\nlocal time\tsales\n{rows}")
    assert list(data.X) == ["local time"]
    assert data.X["local time"].dt.hour.tolist() == [10] * 7
