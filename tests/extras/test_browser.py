"""The reports in headless Chromium, which is on PATH or at $CHROMIUM. See `make test-extras`."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from explain.samples import (
    MARKUP,
    MATHEMATICS,
    MONTHS,
    SEASON,
    STEPS,
    awkward_table_model,
    field,
    noise,
    shop,
    study,
    table,
)
from playwright.sync_api import sync_playwright

from gpsmith import Forecaster, KernelSearchClassifier, KernelSearchRegressor

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-quic",
]
CHARTS = {  # the least number in each section
    "series": {"fit": 1, "time": 2, "components": 2, "checks": 4, "search": 2},
    "table": {"fit": 2, "effects": 4, "interactions": 1, "components": 2, "checks": 2},
    "classes": {"fit": 2, "effects": 2, "search": 2},
    "map": {"fit": 2, "map": 1},
    "forecast": {"forecast": 1, "backtest": 1, "time": 1},
    "holidays": {"forecast": 1, "backtest": 1, "time": 1, "effects": 2},
    "counts": {"forecast": 1, "time": 2},
    "many": {"total": 1, "forecasts": 3},
    "study": {"progress": 1, "graph": 1, "effects": 4},
}
WORDS = {  # the others have both awkward names
    "series": (MARKUP, "A typical year"),
    "map": ("Map of lon and lat",),
    "forecast": (MARKUP, "A typical year"),
    "holidays": ("Easter Monday", "Effect of price", "A typical week"),
    "counts": ("Poisson", "A typical day", "A typical week"),
}


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Install Chromium, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, X = tmp_path_factory.mktemp("reports"), MONTHS.rename(columns={"month": MARKUP})
    series = KernelSearchRegressor(max_evaluations=16, random_state=0)
    series.fit(X, (0.1 * STEPS + 3 * SEASON + noise()))
    rows, y = table(120)
    labels = np.array([MARKUP, MATHEMATICS, "high"])[np.digitize(y, np.quantile(y, [0.3, 0.6]))]
    hours = pd.date_range("2024-01-01", periods=24 * 21, freq="h")
    rate = np.exp(1 + np.sin(hours.hour / 24 * 2 * np.pi) - (hours.day_of_week > 4))
    counts = pd.Series(np.random.default_rng(0).poisson(rate), hours, name="calls")
    shops = pd.concat(
        MONTHS.assign(shop=name, sales=1e5 * (9 + i * SEASON + noise(seed=i)))
        for i, name in enumerate([MARKUP, MATHEMATICS, "north"])
    )
    subjects = {
        "series": series,
        "table": awkward_table_model(),
        "classes": KernelSearchClassifier(max_evaluations=10, random_state=0).fit(rows, labels),
        "forecast": Forecaster(random_state=0).fit(
            MONTHS.assign(**{MARKUP: 9 + 3 * SEASON + noise()})
        ),
        "map": field(),
        "holidays": shop(),
        "counts": Forecaster(max_evaluations=3).fit(counts),
        "many": Forecaster(series="shop", max_evaluations=2).fit(shops),
        "study": study(),
    }
    for name, subject in subjects.items():
        subject.report(folder / f"{name}.html")
    return folder


@pytest.mark.parametrize("width", [1100, 360])
@pytest.mark.parametrize("name", CHARTS)
def test_a_report_opens_whole_and_offline(browser, reports, name, width):
    page, events, requests = browser.new_page(viewport={"width": width, "height": 700}), [], []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: requests.append(request.url))
    address = (reports / f"{name}.html").as_uri()
    page.goto(address)
    for section, least in CHARTS[name].items():
        assert page.locator(f"#{section} img:visible").count() >= least, section
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("section").first.get_attribute("id") == "finding"
    labels = page.locator("#settings td:first-child").all()
    assert all(label.bounding_box()["width"] > 60 for label in labels)  # so that no word breaks
    text = page.inner_text("body")
    assert all(words in text for words in WORDS.get(name, (MARKUP, MATHEMATICS)))
    assert events == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
    page.close()
