"""Times that look like numbers or like other times, and times that lie in several columns."""

import re
import shlex

import pandas as pd
import pytest

MONTHS = pd.date_range("2016-03-01", periods=30, freq="MS")
QUARTERS = pd.date_range("2016-04-01", periods=10, freq="QS")
WEEKS = pd.date_range("2020-10-05", periods=70, freq="7D")  # 2020 has a week 53
HOURS = pd.date_range("2024-01-31 01:00", periods=60, freq="h")


def spelt(times, form):
    def spell(t):
        year, week, _ = t.isocalendar()
        return form.format(t=t, y=t.year, m=t.month, q=t.quarter, g=year, w=week)

    return [spell(t) for t in times]


@pytest.mark.parametrize(
    ("times", "form"),
    [
        *((MONTHS, form) for form in ("{y}.{m}", "{y}.{m:02}", "{y},{m}", "{y}{m:02}", "{y}m{m}")),
        *((QUARTERS, form) for form in ("{y}.{q}", "{y}-{q}", "{y}{q}", "Q{q} {y}", "{y}q{q}")),
        *((QUARTERS, form) for form in ("Q{q}/{y}", "{q}Q{t:%y}", "Q{q}'{t:%y}", "{y}.Q{q}")),
        *((WEEKS, form) for form in ("{g}{w:02}", "{g}-{w:02}", "{g}.{w}", "{g}W{w:02}")),
        (QUARTERS, "{y}.{m}"),
        (WEEKS[15:40], "{g}-{w:02}"),
        (pd.date_range("2016-01-01", periods=12, freq="MS"), "{y}.{m}"),
        (MONTHS[::-1], "{t:%b %y}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_periods(train_on_cells, times, form):
    assert train_on_cells(spelt(times, form)).X["x"].tolist() == times.tolist()


def test_october_after_a_spreadsheet_took_it_for_a_number(train_on_cells):
    padded = [str(float(cell)) for cell in spelt(MONTHS, "{y}.{m:02}")]
    assert train_on_cells(padded).X["x"].tolist() == MONTHS.tolist()
    with pytest.raises(ValueError, match="October has lost its zero"):
        train_on_cells([str(float(cell)) for cell in spelt(MONTHS, "{y}.{m}")])


@pytest.mark.parametrize(("step", "digits"), [(0.1, 1), (0.25, 2), (1 / 12, 2), (0.01, 2), (1, 1)])
@pytest.mark.parametrize("form", [str, "{:.2f}".format])
def test_decimal_years_stay_numbers(train_on_cells, step, digits, form):
    years = [round(2000.1 + i * step, digits) for i in range(39)]
    assert train_on_cells(map(form, years), ",").X["x"].tolist() == years


def test_each_hinted_flag_works(train_on_cells):
    cells = ["202102", "202103", "202104"]
    months, weeks = re.findall(r"--date-format ([%\w]+)", train_on_cells(cells).notes[0])
    assert train_on_cells(cells, date_format=months).X["x"][0] == pd.Timestamp("2021-02-01")
    for form in weeks, "%Y%V", "%Y%W":
        assert train_on_cells(cells, date_format=form).X["x"][0] == pd.Timestamp("2021-01-11")
    assert train_on_cells(["2020.4"], date_format="%Y.%q").X["x"][0] == pd.Timestamp("2020-10-01")


@pytest.mark.parametrize("form", ["{}-{:02}", "{}/{:02}", "FY{}/{:02}", "{0}-{2}", "FY {}"])
def test_fiscal_years(train_on_cells, predict, form):
    for years in range(2000, 2012), range(1995, 2020):
        cells = [form.format(year, (year + 1) % 100, year + 1) for year in years]
        assert train_on_cells(cells).X["x"].tolist() == list(years)
    assert predict(f"x,y\n{cells[-1]},1\n", {"x": "number"})[0]["x"].tolist() == [2019]


@pytest.mark.parametrize("form", ["%b %d", "%B-%d"])
def test_days_without_a_year_name_a_flag_that_works(train_on_cells, form):
    cells = pd.date_range("2019-12-20", "2020-03-05").strftime(form)
    with pytest.raises(ValueError, match="ambiguous") as refusal:
        train_on_cells(cells)
    flag = shlex.split(str(refusal.value).partition("--date-format")[2])[0]
    data = train_on_cells(cells, date_format=flag)
    assert data.X["x"].dt.strftime(form).tolist() == cells.tolist()
    assert (data.X["x"].diff()[1:] == pd.Timedelta(days=1)).all()
    assert "no years" in data.notes[0]


@pytest.mark.parametrize(
    ("times", "header", "form"),
    [
        (MONTHS, "Year,Month", "{y},{t:%b}"),
        (MONTHS, "month,year", "{t:%B},{y}"),
        (MONTHS, "yr,mo", "{y},{m}"),
        (QUARTERS, "Year,Quarter", "{y},Q{q}"),
        (WEEKS, "Year,Week", "{g},{w}"),
        (HOURS, "Date,Time", "{t:%d.%m.%Y},{t:%H:%M}"),
        (HOURS, "Date,Start", "{t:%Y-%m-%d},{t:%I:%M %p}"),
        (HOURS, "year,month,day,hour", "{y},{m},{t.day},{t.hour}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parts_of_a_series_time_are_joined(train, predict, times, header, form):
    rows = [f"{header},y", *(f"{cells},1" for cells in spelt(times, form))]
    data = train("\n".join(rows), series=True)
    [name] = data.X
    assert data.X[name].tolist() == times.tolist()
    assert data.input_named("2") == name
    assert predict("\n".join([rows[0], rows[-1]]), {name: "date"})[0][name][0] == times[-1]
    assert list(train("\n".join(rows)).X) == header.split(",")


@pytest.mark.parametrize(("header", "gap"), [("Date,Time", ","), ("Time", " ")])
def test_24_00_is_the_next_midnight(train, header, gap):
    data = train(f"{header},y\n2024-01-31{gap}23:00,1\n2024-01-31{gap}24:00,2\n", series=True)
    assert data.X.iloc[1].tolist() == [pd.Timestamp("2024-02-01")]


def test_a_time_of_day_that_is_a_measurement_stays_apart(train):
    content = "day,sunrise,y\n2024-01-01,08:01,1\n2024-01-02,08:00,2\n"
    assert list(train(content, series=True).X) == ["day", "sunrise"]


def test_a_year_that_is_written_once_serves_its_months(train):
    data = train("Year,Month,y\n2016,Nov,1\n,Dec,2\n2017,Jan,3\n,Feb,4\n,Mar,5\n", series=True)
    assert data.X["Year + Month"].tolist() == MONTHS[8:13].tolist()
    assert "filled down" in data.notes[0]
