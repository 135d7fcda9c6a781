"""Generated data and fitted models, shared by the tests of reports and of exports."""

import functools

import numpy as np
import pandas as pd

from gpsmith import Forecaster, GPRegressor, KernelSearchRegressor, Optimizer

MARKUP = '<img src=x onerror="alert(1)">'
MATHEMATICS = r"cost $\frac{$ [bold]売上"
MONTHS = pd.DataFrame({"month": pd.date_range("2005-01-01", periods=120, freq="MS")})
STEPS = np.arange(120.0)
SEASON = np.sin(2 * np.pi * STEPS / 12)


def noise(n=120, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def fit(kernel, X, y, name="sales", noise=None, **options):
    options = {"warping": None, "random_state": 0, **options}
    return GPRegressor(kernel, **options).fit(X, pd.Series(np.asarray(y), name=name), noise)


def stated(model, *kinds):
    """Return the findings that have no hedge, but for the noise."""
    found = [each for each in model.findings_ if each.confidence >= 0.7 and each.kind != "noise"]
    return [each for each in found if not kinds or each.kind in kinds]


def table(n=200, names=("a", "b", "c", "idle", "site")):
    """a acts alone, b and c only together, and idle not at all."""
    rng = np.random.default_rng(1)
    a, b, c, idle = rng.uniform(-1, 1, (4, n))
    site = rng.choice(["north", "south", MATHEMATICS], n)
    y = 20 + 4 * a + 3 * b * c + 2 * (site == "north") + rng.normal(0, 0.2, n)
    return pd.DataFrame(dict(zip(names, (a, b, c, idle, site), strict=True))), y


@functools.cache
def awkward_table_model():
    X, y = table(names=(MARKUP, MATHEMATICS, "c\x1b[2J", "_idle", "site"))
    return fit("SE + CAT", X, y, name=f"</title>{MATHEMATICS}")


@functools.cache
def field():
    lon, lat = np.random.default_rng(0).uniform([5, 45], [15, 55], (200, 2)).T
    y = 10 + 3 * np.sin(lon / 2 + lat / 3) + np.cos(lat) + 0.2 * noise(200)
    return fit("SE", pd.DataFrame({"lon": lon, "lat": lat}), y, name="rain")


@functools.cache
def shop():
    """Daily sales with a week, a price, and 200 fewer on Easter Monday."""
    days = pd.date_range("2022-03-01", periods=500)
    price = np.random.default_rng(1).uniform(1, 9, 500)
    is_easter = days.isin(pd.to_datetime(["2022-04-18", "2023-04-10"]))
    sales = 400 - 8 * price + 10 * (days.day_of_week == 5) - 200 * is_easter + noise(500)
    frame = pd.DataFrame({"day": days, "price": price, "sales": sales})
    return Forecaster(holidays="DE", max_evaluations=3).fit(frame)


@functools.cache
def study():
    space = {
        MARKUP: {"low": -2, "high": 3},
        MATHEMATICS: {"low": 1e-3, "high": 10, "log": True},
        "depth": {"low": 1, "high": 6, "type": "int"},
        "act": {"choices": ["relu", MATHEMATICS, None]},
    }
    optimizer = Optimizer(space, structure=[(MARKUP, "depth")], random_state=0)
    rng = np.random.default_rng(0)
    for i in range(30):
        values = (
            rng.uniform(-2, 3),
            10 ** rng.uniform(-3, 1),
            1 + i % 6,
            space["act"]["choices"][i % 3],
        )
        value = None if i == 7 else 10 * (values[0] - 1) ** 2 + values[0] * values[2]
        optimizer.add(dict(zip(space, values, strict=True)), value)
    optimizer.ask()
    return optimizer


def _series(kernel, X=MONTHS, **options):
    y = 50 + 0.3 * STEPS + (2 + STEPS / 20) * SEASON + 9 * (STEPS > 70) + noise()
    later = X.iloc[:20] + (X.iloc[-1] - X.iloc[0]) * 0.93
    return fit(kernel, X, y, **options), pd.concat([X.iloc[::7], later], ignore_index=True)


def _table(kernel, numeric=False, **options):
    X, y = table(260)
    X = X.drop(columns="site").assign(fixed=1.0) if numeric else X
    X.loc[3, "a"] = np.nan
    return fit(kernel, X[:200], y[:200], **options), X[200:][X.columns[::-1]]


def _arrays():
    X, y = table()
    X = X.iloc[:, :4].to_numpy()
    return fit("PER(x0, x1) + RQ(x1, x2) + LIN(x0)", X[:150], y[:150], max_iter=5), X[150:]


def _skewed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.lognormal(0, 2, 140), "heat": rng.normal(20, 3, 140)})
    y = np.sin(np.log(X.dose)) + X.heat / 5 + rng.normal(0, 0.05, 140)
    search = KernelSearchRegressor(max_evaluations=5, likelihood="gaussian", random_state=0).fit(
        X[:120], y[:120]
    )
    return search.select(), pd.concat([X[120:], X[:2].assign(dose=[-1.0, 1e9])])


@functools.cache
def _local():
    """Too many rows for an exact GP, and too rough for inducing ones."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(4120, 2)), columns=["a", "b"])
    X["site"] = rng.choice(["north", "south"], len(X))
    y = np.exp(np.sin(60 * X.a) * np.sin(60 * X.b) / 3 + (X.site == "north") + X.a)
    y *= rng.lognormal(0, 0.02, len(X))
    model = GPRegressor("MAT32 * CAT", max_iter=3, warping="log", random_state=0)
    return model.fit(X[:4100], y[:4100]), X[4100:]


def _updated():
    model, X = _series("LIN + PER")
    return model.update(X[-3:], [90.0, 95.0, 99.0]), X


def _decay():
    t = STEPS[:, None]
    y = np.maximum(10 * np.exp(-STEPS / 15) + 0.2 * noise(), 0)
    return fit("LIN + MAT32", t, y, warping="sqrt"), np.linspace(0, 900, 40)[:, None]


_NUMBERS = pd.DataFrame({"t": 1.6e9 + 3600 * STEPS})

# Each gives a fitted model, and inputs to compare its exports on.
EXPORTS = {
    "dates": lambda: _series("LIN + PER * SE + MAT12", warping="log"),
    "seconds": lambda: _series("LIN + PER * RQ + MAT52 + C", _NUMBERS),
    "two origins": lambda: _series("LIN + LIN * PER + AFTER", _NUMBERS),
    "change point": lambda: _series("SE * BEFORE + MAT32 * AFTER + PER + WN * LIN + WN"),
    "known noise": lambda: _series("LIN + PER", noise=1 + STEPS / 60),
    "only noise": lambda: _series("WN"),
    "categories": lambda: _table("LIN + SE(b, c) * CAT + CAT", max_iter=10),
    "some columns": lambda: _table("MAT32(a) + SE(b, c)", numeric=True),
    "arrays": _arrays,
    "sparse table": lambda: _table("SE + CAT", n_inducing=40, max_iter=10),
    "sparse series": lambda: _series("LIN + PER + SE", n_inducing=30, warping="log"),
    "updated": _updated,
    "decay": _decay,
    "map and ties": lambda: _table("MAP(a, b, c) * ISO_CAT + ISO_LIN + ISO_MAT32", max_iter=5),
    "skewed input": _skewed,
    "neighbours": _local,
}
