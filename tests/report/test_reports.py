"""The HTML reports, the main figure and the notebook's summary."""

import io
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from explain.samples import (
    MARKUP,
    MATHEMATICS,
    MONTHS,
    SEASON,
    STEPS,
    awkward_table_model,
    fit,
    noise,
)
from matplotlib import pyplot
from report.pages import chart_texts, read_page, sections
from sklearn.exceptions import NotFittedError

import gpsmith
from gpsmith._cli import main


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpsmith", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return run


def test_an_even_series_is_drawn_at_its_own_times():
    model = fit("PER + LIN", MONTHS, STEPS + 9 * SEASON + noise())
    figure = model.plot()
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    pyplot.close(figure)
    np.testing.assert_allclose(lines["fit"].get_ydata(), model.predict(MONTHS), rtol=1e-6)
    assert len(lines["forecast"].get_ydata()) == 1 + round(0.15 * 119)


def test_the_commands_report_a_series_its_dropped_rows_and_its_seed(command, tmp_path, path):
    y = np.where(STEPS == 5, np.nan, 20 + 0.1 * STEPS + 3 * SEASON + 0.4 * noise())
    data, saved = tmp_path / "data.csv", tmp_path / "model.json"
    name = f"{MATHEMATICS}\x1b[2J"
    MONTHS.assign(**{name: y}).to_csv(data, index=False)
    status, out, _ = command(
        "search", data, "--max-evaluations", 12, "--out", saved, "--report", path
    )
    assert status == 0
    assert f"Yearly cycle: {MATHEMATICS}" in out
    assert "\x1b" not in out
    page, model = read_page(path), gpsmith.load(saved)
    assert sections(page) == [
        "finding",
        "fit",
        "time",
        "components",
        "checks",
        "search",
        "data",
        "settings",
    ]
    assert "Yearly cycle" in page.select_one("#finding").text
    assert "A typical year" in page.select_one("#time").text
    assert len(page.select("#components figure")) == len(model.components_)
    assert {"data", "fit", "forecast"} <= set(chart_texts(page.select_one("#fit")))
    assert page.select_one("#settings pre").text.endswith(f"--seed {model.summary_.seed}")
    assert "1 with no target" in page.select_one("#data").text

    assert command("report", saved, "--out", path)[0] == 0
    page = read_page(path)
    assert "1 with no target" in page.select_one("#data").text
    X, y = MONTHS[~np.isnan(y)], y[~np.isnan(y)]
    again = eval(page.select_one("#settings pre").text, {"gpsmith": gpsmith, "X": X, "y": y})
    assert again.kernel_ == model.kernel_


def test_a_report_never_replaces_its_source_and_a_bad_path_is_refused(command, tmp_path):
    saved = tmp_path / "model.json"
    awkward_table_model().save(saved)
    for out, remedy in (
        (saved, "Choose another"),
        (tmp_path / "no" / "r.html", "create the folder"),
    ):
        status, _, err = command("report", saved, "--out", out)
        assert status == 2
        assert remedy in err
    assert gpsmith.load(saved).kernel_ == awkward_table_model().kernel_


def test_a_tables_report_has_its_panels_and_names_stay_text(path):
    awkward_table_model().report(path)
    page = read_page(path)
    assert sections(page)[1:6] == ["fit", "effects", "interactions", "explained", "components"]
    assert len(page.select("#explained img")) == 3
    assert {"alone", "with others"} <= set(chart_texts(page.select_one("#fit")))
    assert MARKUP in page.select_one("#finding").text
    assert page.title.text.endswith(f"</title>{MATHEMATICS}”")
    assert not page.select("script, [onerror]")
    assert all(img["src"].startswith("data:") for img in page.select("img"))
    assert {MARKUP, MATHEMATICS, "north"} <= set(chart_texts(page.select_one("#effects")))
    assert len(page.select("#effects img")) == 4
    assert len(page.select("#interactions img")) == 1


def test_a_long_series_gives_a_small_report_with_a_close_up(path, monkeypatch):
    monkeypatch.setattr("gpsmith._gp.inference.windowed._SEGMENT", 100)
    monkeypatch.setattr("gpsmith._gp.inference.windowed._AROUND", 100)
    late = pd.to_timedelta(np.random.default_rng(0).uniform(0, 60, 3000), "s")  # so, no lattice
    times = pd.DataFrame({"at": pd.date_range("2020", periods=3000, freq="h") + late})
    y = 5 * np.sin(2 * np.pi * np.arange(3000) / 24) + np.arange(3000) / 200 + noise(3000)
    model = fit("LIN + PER", times[:400], y[:400]).update(times[400:], y[400:])
    assert model._model.lead.inference.name == "windowed"
    model.report(path)
    page = read_page(path)
    assert model._account.terms.is_partial
    assert "Daily cycle" in page.select_one("#finding").text
    assert "Linear trend" in page.select_one("#finding").text
    assert "Close-up" in page.select_one("#fit").text
    assert "local average" in page.select_one("#fit").text
    assert path.stat().st_size < 3e6
    with pytest.raises(ValueError, match=r"windowed.*n_inducing"):
        model.to_sklearn()


def test_charts_of_components_give_way_when_the_page_is_full(path, monkeypatch):
    monkeypatch.setattr("gpsmith._report.page._CHART_BYTES", 1)
    fit("LIN + PER", MONTHS[:15], SEASON[:15] + 0.1 * noise(15)).report(path)
    page = read_page(path)
    assert page.select("#fit img")
    assert len(page.select("#components figure")) == 2
    assert not page.select("#components img")


@pytest.mark.parametrize(
    ("kernel", "X", "y"),
    [
        ("SE", MONTHS[:9], np.full(9, 3.0)),
        ("LIN", np.array([[0.0], [1.0]]), [1.0, 2.0]),
        ("SE", np.ones((12, 1)), noise(12)),
        ("CAT", pd.DataFrame({"g": list("abc") * 8}), np.tile([0, 5, 9], 8) + noise(24)),
    ],
    ids=["constant target", "two rows", "constant input", "one category"],
)
def test_degenerate_models_have_reports(kernel, X, y, path):
    fit(kernel, X, y).report(path)
    page = read_page(path)
    assert page.select("#fit img")
    assert "nan" not in page.select_one("main").text.split()


def test_the_main_figure_draws_names_as_they_are_and_changes_no_setting():
    before = dict(mpl.rcParams.copy())
    series = fit("PER", MONTHS.rename(columns={"month": r"$\frac{$"}), SEASON + 0.1 * noise())
    figure = series.plot()
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_xlabel() == r"$\frac{$"
    data, fitted, forecast = figure.axes[0].lines
    assert len(data.get_xdata()) == 120
    assert forecast.get_xdata()[-1] > MONTHS["month"].max()
    at = pd.DataFrame({r"$\frac{$": fitted.get_xdata()})
    np.testing.assert_allclose(fitted.get_ydata(), series.predict(at), atol=1e-6)
    assert len(awkward_table_model().plot().axes) == 2
    pyplot.close("all")
    assert {k for k, v in mpl.rcParams.copy().items() if k != "backend" and before[k] != v} == set()


def test_the_notebook_summary_is_inert():
    html = awkward_table_model()._repr_mimebundle_()["text/html"]
    summary = BeautifulSoup(html, "html.parser")
    assert MARKUP in summary.text
    assert not summary.select("img")
    assert all(text == "$" for text in summary.strings if "$" in text)
    assert "GPRegressor" in gpsmith.GPRegressor()._repr_html_()


@pytest.mark.parametrize("method", ["describe", "plot", "to_sklearn", "to_gpytorch", "to_latex"])
def test_an_unfitted_model_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(gpsmith.GPRegressor(), method)()


def test_fitting_and_describing_import_no_drawing_library():
    code = (
        "import sys, gpsmith; gpsmith.GPRegressor().fit([[0], [1], [2]], [0, 1, 3]).describe(); "
        "sys.exit(bool({'matplotlib', 'jinja2', 'torch'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
