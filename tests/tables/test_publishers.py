"""Files as loggers, statistical offices and pandas write them."""

import datetime
import io
import uuid

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables.test_layouts import workbook

from gpsmith._tables import long_table, training_data, write_csv
from gpsmith._tables.frames import typed_frame


@pytest.mark.parametrize("name", [None, "year"])
def test_an_index_of_years_in_parquet(train, name):
    frame = pd.DataFrame({"price": 2.5, "y": 1.5}, pd.RangeIndex(1990, 2020, name=name))
    assert train(frame.to_parquet()).X.iloc[-1].tolist() == [2019, 2.5]


def test_parquet_columns_that_are_no_cells_are_left_out(train):
    frame = pd.DataFrame({"x": [1, 2], "band": pd.interval_range(0, 2), "raw": [b"\xff", b"\xfe"]})
    table = pa.Table.from_pandas(frame.assign(y=[3, 4]))
    table = table.add_column(
        0, "key", pa.array([uuid.UUID(int=2**128 - 1).bytes] * 2, pa.binary(16))
    )
    pq.write_table(table, file := io.BytesIO())
    data = train(file.getvalue())
    assert (list(data.X), data.y.tolist(), len(data.notes)) == (["x"], [3, 4], 3)


def test_durations_are_hours(train):
    hours = [3.5, 30, 100.25, -1]
    rows = [[datetime.timedelta(hours=h), 1] for h in hours]
    for content in (
        workbook(Data=[["x", "y"], *rows]),
        pd.DataFrame(rows, columns=["x", "y"]).to_parquet(),
    ):
        assert train(content).X["x"].tolist() == hours


def test_the_only_amounts_are_the_target_and_even_times_settle_their_format(train):
    times = pd.date_range("2016-10-09", periods=12, freq="6h").strftime("%m/%d/%y %I:%M %p")
    rows = (f"{700 + i},{t},{i % 5}.5,{'Logged' * (i == 0)}\n" for i, t in enumerate(times))
    data = train("n,when,temp,event\n" + "".join(rows), series=True)
    assert (data.y.name, data.X["when"].iloc[-1]) == ("temp", pd.Timestamp("2016-10-11 18:00"))
    with pytest.raises(ValueError, match=r"'a', 'b'.*--target"):
        train("day,a,b,remark\n2024-01-01,1,2,x\n", series=True)


def test_flags_are_named(read, train):
    table = read(
        "geo\t2010 \t2011 \t2012 \t2013 \nAD\t84 \t78115 b\t: \t7 ep\nAL\t1 \t2 \t3 \t: c\n"
    )
    data = training_data(long_table(table, [])[0], series=True)
    assert data.y.tolist() == [84, 1, 78115, 2, 3, 7]
    assert "flags: 'b', 'ep'" in data.notes[-1]
    text = "Station\n yyyy  mm   sun\n 2024   7   ---\n 2024   8  8.5*\n 2024   9  9.5#\n"
    data = train(text + " 2024  10  7.5#  Provisional\n", series=True)
    assert (data.X.iloc[-1, 0], data.y.tolist()) == (pd.Timestamp("2024-10"), [8.5, 9.5, 7.5])
    assert "'Provisional'" in " ".join(data.notes)


def test_the_shortest_periods_under_a_list_of_details(train):
    details = (
        "Title,Prices\nUnit,Index of prices\nReleased,16-02-2022\nNext,23 March 2022\nNotes,\n"
    )
    months = pd.date_range("2020-01", periods=12, freq="MS")
    periods = ["2020", *(f"2020 Q{q}" for q in range(1, 5)), *months.strftime("%Y %b").str.upper()]
    data = train(details + "".join(f"{period},1.5\n" for period in periods), series=True)
    assert (data.y.name, data.X.iloc[:, 0].tolist(), data.n_dropped) == ("Prices", list(months), 0)


def test_two_marks_in_a_cell_settle_the_column(train_on_cells):
    data = train_on_cells(["1,234", "2,345", "3,456", "30,782,853"], ",")
    assert data.X["x"].tolist() == [1234, 2345, 3456, 30782853]


@pytest.mark.parametrize("name", ["Date", "month", "week_ending"])
def test_a_spreadsheets_day_counts_under_the_name_of_a_date(train, name):
    text = f"{name},y\n45355,1\n45355.5,2\n"
    times = list(pd.to_datetime(["2024-03-04 00:00", "2024-03-04 12:00"]))
    assert train(text).X[name].tolist() == times
    assert typed_frame(pd.read_csv(io.StringIO(text)))[0][name].tolist() == times


def test_digits_that_are_marked_as_text_stay_text(train):
    frame = pd.DataFrame({"diet": ["1", "2", "1"], "age": [1, 2, 1], "y": [1.5, 2.5, 3.5]})
    for content in (
        '"diet","age","y"\n"1",1,1.5\n"2",2,2.5\n"1",1,3.5\n',
        frame.to_parquet(),
        frame.to_json(orient="records"),
        workbook(Data=[list(frame), *frame.to_numpy().tolist()]),
    ):
        assert train(content).X.to_dict("list") == {"diet": ["1", "2", "1"], "age": [1, 2, 1]}
    assert typed_frame(frame)[0].equals(frame)


def test_a_stray_byte_gives_no_undocumented_encoding(read):
    with pytest.raises(ValueError, match="--encoding"):
        read("site,y\nŁódź,1\n".encode() + b"caf\xe9,2\n")


def test_our_own_csv_reads_back(train):
    labels = ["=x", "'=x", "-1", "a;-b", "@c", "'d"]
    write_csv(pd.DataFrame({"=n": labels, "y": 1.5}), stream := io.StringIO())
    assert "\n-1," in stream.getvalue()
    assert train(stream.getvalue(), categorical=["=n"]).X["=n"].tolist() == labels
