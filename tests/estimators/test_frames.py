"""Arrow-backed and Polars frames give what pandas' own give, and a pickle is small."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from gpsmith import GPRegressor

N = 30
RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-03-20", periods=N)
X = pd.DataFrame(
    {
        "day": DAYS,
        "time": (DAYS + pd.to_timedelta(RNG.integers(9, 99, N), "h")).tz_localize("Europe/Berlin"),
        "wait": pd.to_timedelta(RNG.integers(0, 99, N), "h"),
        "size": np.where(np.arange(N) == 3, np.nan, RNG.integers(0, 9, N)),
        "site": [None, *RNG.choice(["a", "b"], N - 1)],
        "code": pd.Categorical(RNG.choice(["1", "2"], N)),
        "open": RNG.random(N) < 0.5,
    }
)
Y = pd.Series(RNG.normal(size=N) + np.arange(N) / 5, name="sales")
TABLE = pa.Table.from_pandas(X).replace_schema_metadata()
TABLE = TABLE.set_column(0, "day", TABLE["day"].cast(pa.date32()))
TABLE = TABLE.set_column(3, "size", TABLE["size"].cast(pa.int64()))
OTHERS = {
    "Arrow-backed": (TABLE.to_pandas(types_mapper=pd.ArrowDtype), Y.astype("float64[pyarrow]")),
    "Arrow": (TABLE, Y),
    "Polars": (pl.from_arrow(TABLE), pl.Series("sales", Y.to_numpy())),
    "Polars, target in a frame": (pl.from_arrow(TABLE), pl.DataFrame({"sales": Y.to_numpy()})),
}


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize("kind", OTHERS)
def test_other_frames_give_the_same_model(kind):
    frame, y = OTHERS[kind]
    expected, found = (
        GPRegressor("SE", random_state=0).fit(*data) for data in ((X, Y), (frame, y))
    )
    assert found.summary_ == expected.summary_
    assert_array_equal(found.predict(frame), expected.predict(X))
    assert_array_equal(found.update(frame, y).predict(X), expected.update(X, Y).predict(X))


def test_a_polars_series_is_one_named_column():
    model = GPRegressor("LIN").fit(pl.from_arrow(TABLE)["day"], Y)
    assert model.summary_.inputs == {"day": "date"}


@pytest.mark.parametrize("n_inducing", [None, 150])
def test_a_pickle_is_about_as_large_as_the_saved_file(tmp_path, n_inducing):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    model = GPRegressor("SE", n_inducing=n_inducing).fit(rows, np.sin(rows).sum(axis=1))
    expected, words = model.predict(rows, return_std=True), model.describe()
    model.save(path := tmp_path / "model.json")
    pickled = pickle.dumps(model)
    assert len(pickled) < 2.5 * path.stat().st_size
    assert_array_equal(pickle.loads(pickled).predict(rows, return_std=True), expected)
    assert pickle.loads(pickled).describe() == words
