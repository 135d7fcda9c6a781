"""Maps, the range over which places are alike, and explained rows."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from gpsmith import GPRegressor
from gpsmith._report.charts.attribution_panels import explained_sections
from gpsmith._report.charts.maps import map_sections


@pytest.fixture(scope="module")
def model():
    """A field at 60° north, where a degree of longitude is half as long, with ℓ = 10 km."""
    rng = np.random.default_rng(0)
    km = rng.uniform(0, 111.2, (150, 2))
    K = np.exp(-((km[:, None] - km) ** 2).sum(-1) / 200) + 0.01 * np.eye(150)
    X = pd.DataFrame({"lon": 10 + km[:, 0] / 55.6, "lat": 59.5 + km[:, 1] / 111.2})
    y = pd.Series(np.linalg.cholesky(K) @ rng.normal(size=150), name="zinc")
    return GPRegressor("SE", random_state=0).fit(X, y)


def test_the_words_give_the_range(model):
    """The SE's variogram reaches 95% of its sill at 2.4 ℓ; of its mean over this map, at 2.2 ℓ."""
    [distance] = re.findall(r"alike up to about (\d+) km apart[.;( ]", model.describe())
    assert float(distance) == pytest.approx(22, rel=0.2)


def test_both_maps_have_equal_scales(model):
    account = model._account
    [section] = map_sections(account, lambda _: (account.response.average, "zinc"))
    assert len(section.panels) == 2
    for panel in section.panels:
        panel.chart(ax := Figure().subplots())
        assert ax.get_aspect() == pytest.approx(2, rel=0.01)
    doubts = ax.collections[0].get_array()
    corner = pd.DataFrame(
        {"lon": [ax.lines[0].get_xdata().min()], "lat": ax.lines[0].get_ydata().min()}
    )
    assert doubts[0, 0] == pytest.approx(
        model.predict_mean(corner, return_std=True)[1][0], rel=1e-4
    )


def test_an_explained_rows_bars_lead_from_the_average_to_its_prediction(model):
    [section] = explained_sections(model._account)
    dataset = model._model.dataset
    predictions = model.predict(dataset.X)
    for panel in section.panels:
        panel.chart(ax := Figure().subplots())
        row, (first, last) = int(re.findall(r"\d+", panel.caption)[0]) - 1, ax.patches
        assert first.get_x() == pytest.approx(predictions.mean())
        assert last.get_x() + last.get_width() == pytest.approx(predictions[row])
