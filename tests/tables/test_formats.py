"""Packed files, workbooks, JSON, and the flags that say how a file is written."""

import bz2
import datetime
import gzip
import io
import lzma
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlwt
from pandas.testing import assert_frame_equal
from tables.test_layouts import CLEAN, EXPECTED, whole, workbook

from gpsmith._tables.limits import LIMITS

ROWS = [list(EXPECTED), *map(list, EXPECTED.itertuples(index=False))]


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def xls():
    book = xlwt.Workbook()
    sheet, day = book.add_sheet("Data"), xlwt.easyxf(num_format_str="DD/MM/YY")
    for i, row in enumerate(ROWS):
        for j, value in enumerate(row):
            sheet.write(i + 1, j + 1, value, *[day] * (j == 0))
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods():
    EXPECTED.to_excel(file := io.BytesIO(), engine="odf", index=False)
    return file.getvalue()


def records(**options):
    return EXPECTED.to_json(orient="records", date_format="iso", **options)


STORED = {
    "gzip": lambda: gzip.compress(CLEAN.encode()),
    "bzip2": lambda: bz2.compress(CLEAN.encode()),
    "xz": lambda: lzma.compress(CLEAN.encode()),
    "zip": lambda: zipped({"a/": "", "a/b.csv": CLEAN, "__MACOSX/a/._b.csv": "\0"}),
    "zipped workbook": lambda: zipped({"b.xlsx": workbook(Data=ROWS)}),
    "gzipped Parquet": lambda: gzip.compress(EXPECTED.to_parquet()),
    "xls": xls,
    "ods": ods,
    "JSON": records,
    "indented JSON": lambda: records(indent=2).encode("utf-8-sig"),
    "JSON lines": lambda: records(lines=True),
    "wrapped JSON": lambda: f'{{"count": 3, "data": {records()}}}',
}


@pytest.mark.parametrize("kind", STORED)
def test_each_format_gives_the_clean_result(train, kind):
    assert_frame_equal(whole(train(STORED[kind]())), EXPECTED, check_exact=True)


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, lambda b: zipped({"a.csv": b})])
def test_the_limit_is_on_the_unpacked_size(read, monkeypatch, pack):
    monkeypatch.setitem(LIMITS, "bytes", 1000)
    with pytest.raises(ValueError, match="unpacked, has more than 1,000 bytes"):
        read(pack(b"1,2\n" * 1000))


def test_a_stray_cell_far_out_passes_the_limit(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="cells, the limit"):
        read(file.getvalue())


def test_archives_that_are_not_one_table(read):
    with pytest.raises(ValueError, match=r"several files: 'a\.csv', 'b\.csv'"):
        read(zipped({"a.csv": CLEAN, "b.csv": CLEAN}))
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a rather long name.csv"))
    with pytest.raises(ValueError, match="Unpack it"):
        read(file.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        read(gzip.compress(CLEAN.encode())[:-12])


def test_json_records_may_differ(train):
    data = train('[{"x": 1, "y": 1.234, "z": [1]}, {"y": 2}, {"x": NaN, "y": 3}]')
    assert (data.X["x"].count(), data.y.tolist()) == (1, [1.234, 2, 3])
    assert "Left out 'z'" in data.notes[0]


def test_sheets(train):
    content = workbook(First=[["x", "y"], [1, 2]], Second=ROWS)
    assert "--sheet: 'Sheet', 'Second'" in train(content).notes[0]
    for sheet in "Second", "second ", "3":
        assert_frame_equal(whole(train(content, sheet=sheet)), EXPECTED)
    with pytest.raises(ValueError, match=r"no sheet 'Secnd'\. Did you mean 'Second'"):
        train(content, sheet="Secnd")
    with pytest.raises(ValueError, match="is empty"):
        train(content, sheet="Sheet")
    with pytest.raises(ValueError, match="Leave out --sheet"):
        train(CLEAN, sheet="Second")


def test_merged_cells_fill_their_rows(train):
    book = openpyxl.Workbook()
    for row in ["Prices"], ["site", "x", "y"], ["A", 1, 2], [None, 3, 4], ["B", 5, 6], [None, 7, 8]:
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A3:A4")
    book.save(file := io.BytesIO())
    assert train(file.getvalue()).X["site"].cat.codes.tolist() == [0, 0, 1, -1]


def test_merged_cells_in_ods_get_a_note(train):
    frame = pd.DataFrame({"site": "A", "x": [1, 2], "y": 3}).set_index(["site", "x"])
    frame.to_excel(file := io.BytesIO(), engine="odf")
    assert "merged cell" in train(file.getvalue()).notes[0]


def test_a_workbook_keeps_dates_before_1900(train):
    days = [datetime.datetime(1749, 1, 1), datetime.datetime(1901, 2, 3)]
    assert train(workbook(Data=[["t", "y"], *([day, 1] for day in days)])).X["t"].tolist() == days


@pytest.mark.parametrize("frequency", ["M", "Q-MAR", "Y", "W", "D", "h"])
@pytest.mark.parametrize("as_index", [False, True])
def test_pandas_periods_in_parquet_are_dates(train, frequency, as_index):
    periods = pd.period_range("2020-01-01", periods=3, freq=frequency)
    frame = pd.DataFrame({"t": periods.insert(1, pd.NaT), "y": 1.0})
    data = train((frame.set_index("t") if as_index else frame).to_parquet())
    assert data.X["t"].tolist() == periods.to_timestamp().tolist()


@pytest.mark.parametrize(("written", "flag"), [("~", "~"), ("\t", r"\t"), (" ", "space")])
def test_delimiter(train, written, flag):
    assert_frame_equal(whole(train(CLEAN.replace(",", written), delimiter=flag)), EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le", "utf-8-sig"])
def test_encoding(train, encoding):
    data = train('"Год",y\n1,2\n'.encode(encoding), encoding=encoding.removesuffix("-sig"))
    assert (list(data.X), data.notes) == (["Год"], [])


@pytest.mark.parametrize(
    "flags", [{"encoding": "utf-8"}, {"encoding": "klingon"}, {"delimiter": ";;"}], ids=str
)
def test_wrong_flags(read, flags):
    with pytest.raises(ValueError, match=f"--{next(iter(flags))} is"):
        read(CLEAN.encode("cp1252"), **flags)
