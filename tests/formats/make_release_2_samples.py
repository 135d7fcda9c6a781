"""Save the samples in `release-2`. It must run on commit ed4a10a, whose files they pin.

pip install --no-deps --target DIR git+file://$PWD@ed4a10a
PYTHONPATH=DIR python tests/formats/make_release_2_samples.py

`answers.json` has, for each file, the rows to ask about, the rows to update or resume with, and
the release's answers. No test depends on the random numbers drawn here.
"""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import gpsmith

FOLDER = Path(__file__).with_name("release-2")
LEVELS = [0.025, 0.5, 0.975]
HORIZON = 4
SPACE = {
    "x": {"low": -2, "high": 2},
    "rate": {"low": 1e-4, "high": 1, "log": True},
    "kind": {"choices": ["a", "b"]},
    "depth": {"low": 1, "high": 9, "type": "int", "when": {"kind": ["b"]}},
}
OUTCOMES = {"objectives": {"gain": "max", "cost": "min"}, "constraints": ["stress <= 1"]}


def pack(frame):
    """Return a frame as JSON values, with its types."""
    packed = {}
    for name, column in frame.items():
        is_date = column.dtype.kind == "M"
        values = [None if pd.isna(v) else str(v) if is_date else v for v in column.tolist()]
        packed[name] = ["object" if column.dtype.kind == "O" else str(column.dtype), values]
    return packed


def unpack(packed):
    columns = {}
    for name, (dtype, values) in packed.items():
        if dtype.startswith("datetime"):
            values = pd.to_datetime(values, utc="," in dtype)
        columns[name] = pd.Series(values).astype(dtype)
    return pd.DataFrame(columns)


def forecast(model, future):
    """Return the labels of a forecast's rows, its means and its quantiles."""
    table = model.forecast(HORIZON, None if future is None else unpack(future), quantiles=LEVELS)
    return {
        "labels": table.loc[:, :"time"].map(str).agg(" ".join, axis=1).tolist(),
        "means": table["mean"].tolist(),
        "quantiles": table[[f"q{level}" for level in LEVELS]].to_numpy().tolist(),
    }


def alignment(rows):
    """Return an objective for `search_kernel`: how well a kernel lines up with the target."""
    X, y = rows.drop(columns="y").to_numpy(), (rows.y - rows.y.mean()).to_numpy()
    return lambda k: float(y @ k(X) @ y / np.linalg.norm(k(X)))


def table(n=30):
    """Return n + 4 rows of two numbers, and a smooth function of them with noise."""
    rng = np.random.default_rng(n)
    X = pd.DataFrame({"a": rng.uniform(0, 4, n + 4), "b": rng.normal(size=n + 4)}).round(2)
    return X, (np.sin(X.a) + 0.4 * X.b + rng.normal(0, 0.15, n + 4)).round(2)


def untidy_table():
    """Return rows with a category, a date, blanks, copies, useless columns and a skewed input."""
    rng, n = np.random.default_rng(1), 60
    rows = pd.DataFrame({"dose": rng.lognormal(0, 2, n).round(3), "b": rng.normal(size=n).round(2)})
    rows["site"] = rng.choice(["north", "south", "east"], n)
    rows["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, n), "D")
    rows["batch"] = 1.0
    rows["y"] = (np.log(rows.dose) + (rows.site == "east") + rng.normal(0, 0.2, n)).round(2)
    rows = rows.iloc[[*range(12), *range(n)]].reset_index(drop=True)
    rows.insert(0, "id", [f"run-{i}" for i in range(len(rows))])
    rows.loc[[30, 69], "b"] = np.nan
    rows.loc[[35, 70], "site"] = None
    rows.loc[40, "y"] = np.nan
    return rows


def series(times, period=None, seed=0):
    """Return a trend, a cycle of `period` steps and noise, at the given times."""
    t, rng = np.arange(len(times)), np.random.default_rng([seed, len(times)])
    y = 20 + seed + 5 * t / len(t) + rng.normal(0, 0.3, len(t))
    if period:
        y += 3 * np.sin(2 * np.pi * t / period)
    return pd.DataFrame({"time": times, "y": y.round(1)})


def dated(start, n, step, period=None, seed=0, **options):
    return series(pd.date_range(start, periods=n, freq=step, **options), period, seed)


def signed(rows):
    """Shift the target across zero. No warping then applies, so a file has fewer members."""
    return rows.assign(y=(rows.y - round(rows.y.median())).round(1))


def shops():
    """Return 14 quarterly series, of which the first 12 teach the others, and 2 odd ones."""
    parts = {f"shop {i}": dated("2018-01-01", 14, "QS", 4, seed=i) for i in range(14)}
    parts |= {name: signed(rows) for name, rows in list(parts.items())[5:]}
    parts["new"] = dated("2021-07-01", 2, "QS")
    parts["flat"] = dated("2024-01-01", 14, "D").assign(y=2.5)
    return pd.concat(parts, names=["shop"]).reset_index(0).reset_index(drop=True)


def estimators():
    """Yield each sample's name, its estimator, its rows and their known noise.

    The last four rows are kept out of the fit.
    """
    X, f = table()
    spiked = f.where(f.index != 7, 9.0)
    targets = {
        "gaussian": ({"warping": None}, f),
        "log": ({"warping": "log"}, np.exp(f).round(2)),
        "sqrt": ({"warping": "sqrt"}, ((f + 2.5) ** 2).round(2)),
        "floor": ({"warping": None}, f.clip(lower=0)),
        "bounds": ({"bounds": (-0.5, 1)}, f.clip(-0.5, 1)),
        "link": ({"bounds": (0, 1), "warping": "link"}, (1 / (1 + np.exp(-2 * f))).round(3)),
        "student": ({"likelihood": "student"}, spiked),
        "count": ({"likelihood": "count"}, np.exp(1 + f).round()),
        "known-noise": ({}, f),
        "sparse": ({"n_inducing": 6}, f),
        "power": ({"transform": "power"}, ((f + 2.5) ** 2).round(2)),
    }
    single, search = gpsmith.GPRegressor, gpsmith.KernelSearchRegressor
    for name, (settings, y) in targets.items():
        noise = np.linspace(0.01, 0.04, 30).round(3) if name == "known-noise" else None
        yield f"gp-{name}", single("SE + LIN(b)", **settings), X.assign(y=y), noise
        yield f"search-{name}", search(max_evaluations=3, **settings), X.assign(y=y), noise
    yield "search-warpings", search(max_evaluations=3), X.assign(y=(f + 3).round(2)), None
    yield "gp-untidy", single("SE(dose, b) + CAT(site)"), untidy_table(), None
    yield "search-untidy", search(max_evaluations=4), untidy_table(), None
    yield "search-parts", search(max_evaluations=8), dated("2020-01-01", 52, "MS", 12), None
    yield (
        "search-paper",
        search(strategy=gpsmith.DTERGENS(), max_evaluations=4),
        X.assign(y=f),
        None,
    )

    yield "gp-lattice", single("PER + LIN"), series(np.arange(160), 12), None
    yield "search-lattice", search(max_evaluations=4), series(np.arange(160), 12), None
    uneven = series(np.cumsum(np.random.default_rng(0).integers(1, 4, 2510)), 50)
    yield "gp-windowed", single("MAT32", max_iter=5), uneven, None
    rng = np.random.default_rng(0)
    large = pd.DataFrame(rng.integers(0, 100, (4010, 2)), columns=["a", "b"])
    large["y"] = (9 * np.sin(large.a / 2) * np.cos(large.b / 2) + rng.normal(size=4010)).round()
    yield "gp-neighbours", single("MAT32", max_iter=5), large, None

    two, three = np.where(f > 0.3, "high", "low"), np.digitize(f, [0, 0.7])
    for name, y in {"two-classes": two, "three-classes": three}.items():
        yield f"gp-{name}", gpsmith.GPClassifier(), X.assign(y=y), None
        classifier = gpsmith.KernelSearchClassifier(max_evaluations=2)
        yield f"search-{name}", classifier, X.assign(y=y), None


def forecasters():
    """Yield each sample's name, its settings and its rows. The last four times are its future."""
    rng = np.random.default_rng(0)
    monthly = dated("2020-01-01", 40, "MS", 12)
    yield "yearly", {}, signed(dated("2000-01-01", 22, "YS"))
    yield "quarterly", {}, dated("2018-01-01", 24, "QS", 4)
    yield "monthly", {}, monthly
    yield "month-ends", {}, signed(dated("2020-01-31", 40, "ME", 12))
    yield "weekly", {"periods": [28]}, signed(dated("2024-01-07", 30, "W", 4))
    yield "business-days", {}, signed(dated("2024-01-01", 38, "B", 5))
    yield "hourly", {}, signed(dated("2024-03-29 12:00", 56, "h", 24, tz="Europe/Berlin"))
    yield "hourly-autumn", {}, signed(dated("2024-10-25 12:00", 56, "h", 24, tz="Europe/Berlin"))
    days = np.cumsum(rng.uniform(0.5, 9, 28)).round(1)
    yield (
        "uneven",
        {},
        signed(series(pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D").round("h"))),
    )
    yield "numbers", {"time": "time"}, signed(series(np.arange(40) / 2, 6))
    yield (
        "decimal-years",
        {"time": "time"},
        signed(series((2020 + np.arange(34) / 12).round(3), 12)),
    )

    daily = dated("2024-03-24", 60, "D", 7)
    closed = pd.to_datetime(["2024-03-29", "2024-04-01", "2024-05-01", "2024-05-09", "2024-05-20"])
    daily.loc[daily.time.isin(closed), "y"] -= 8
    listed = pd.DataFrame({"date": closed, "name": ["fair", "race", "fair", "race", "fair"]})
    yield "country-holidays", {"holidays": "DE"}, signed(daily)
    yield "listed-holidays", {"holidays": listed}, signed(daily)
    priced = dated("2024-01-01", 40, "D", 7)
    priced.insert(1, "price", rng.choice([2.0, 2.5, 3.0], 40))
    priced.insert(2, "offer", rng.choice(["none", "leaflet"], 40))
    priced["y"] = (priced.y - 4 * priced.price + 3 * (priced.offer == "leaflet")).round(1)
    priced.loc[5, "price"] = np.nan
    yield "covariates", {}, signed(priced)

    rates = 3 + 2.5 * np.sin(2 * np.pi * np.arange(40) / 7)
    yield "counts", {"likelihood": "count"}, priced[["time"]].assign(y=rng.poisson(rates))
    spiked = monthly.y.where(monthly.index != 17, 60.0)
    yield "outliers", {}, monthly.assign(y=spiked)
    yield "spikes", {}, monthly.assign(y=(20 + np.sinh(rng.normal(0, 2, 40))).round(1) - 20)
    yield "far-last-row", {}, monthly.assign(y=monthly.y.where(monthly.index != 35, 45.0))
    yield "known-noise", {"noise": "error"}, monthly.assign(error=rng.choice([0.2, 0.5], 40))
    yield "bounds", {"bounds": (0, 24)}, monthly.assign(y=monthly.y.clip(upper=24))
    yield "gaps", {}, signed(monthly.drop([4, 5, 20]))
    yield "lattice", {}, signed(dated("2024-01-01", 160, "D", 7))
    yield "three-rows", {}, dated("2020-01-01", 7, "MS")
    yield "constant", {}, monthly[:16].assign(y=7.5)
    yield "greedy", {"strategy": "greedy", "max_evaluations": 4}, monthly
    yield "base-kernels", {"base_kernels": ["LIN", "PER"], "max_evaluations": 4}, monthly
    yield "given-kernel", {}, monthly
    yield "updated", {}, monthly
    yield "many", {"series": "shop", "target": "y"}, shops()
    columns = signed(monthly[:24]).assign(z=dated("2020-01-01", 24, "MS", 12, seed=1).y)
    yield "two-targets", {"target": ["y", "z"]}, columns
    yield "wide", {}, columns


def structure(model):
    """Return a saved model's members and the rows that it sets aside."""
    members = [
        [
            member["kernel"],
            member["weight"],
            member["likelihood"]["name"],
            member["likelihood"]["warping"]["transform"],
            member["inference"]["name"],
        ]
        for member in model["members"]
    ]
    return {"members": members, "outliers": model["outliers"]}


def save_estimator(name, model, rows, noise):
    past, new, path = rows[:-4], rows[-4:], FOLDER / f"{name}.json"
    known = {} if noise is None else {"noise": noise}
    model.set_params(random_state=0).fit(past.drop(columns="y"), past.y, **known).save(path)
    answers = {"rows": pack(new), "kernel": str(model.kernel_)}
    answers |= structure(json.loads(path.read_text()))
    X = new.drop(columns="y")
    if hasattr(model, "classes_"):
        return answers | {
            "classes": model.classes_.tolist(),
            "means": model.predict_proba(X).tolist(),
        }
    quantiles = model.predict_quantiles(X, LEVELS)
    return answers | {"means": model.predict_mean(X).tolist(), "quantiles": quantiles.tolist()}


def split(rows):
    """Return the rows to fit, and the last four of each series that has more."""
    groups = rows.groupby(rows["shop"] if "shop" in rows else np.zeros(len(rows)))
    is_new = (groups.cumcount(ascending=False) < HORIZON) & (groups.y.transform("size") > HORIZON)
    return rows[~is_new], rows[is_new]


def widen(rows):
    """Return a row for each series and a column for each month."""
    months = rows.set_index(rows.time.dt.strftime("%Y-%m").rename(None))[["y", "z"]]
    return months.T.reset_index(names="item")


def save_forecaster(name, settings, rows):
    (past, new), path = split(rows), FOLDER / f"forecaster-{name}.json"
    model = gpsmith.Forecaster(random_state=0, **settings)
    if name == "given-kernel":
        model.fit(gpsmith.GPRegressor("LIN + PER", random_state=0).fit(past[["time"]], past.y))
    elif name == "updated":
        model.fit(past[:-6]).update(past[-6:-3]).update(past[-3:])
    elif name == "wide":
        model.fit(widen(past))
        new = widen(new)
    else:
        model.fit(past)
    model.save(path)
    future = pack(new.drop(columns="y")) if name == "covariates" else None
    fits = [each["fit"] for each in json.loads(path.read_text())["series"]]
    answers = {"rows": pack(new), "future": future, **forecast(model, future)}
    return answers | {"series": [structure(fit["model"]) for fit in fits]}


def save_searches():
    X, f = table()
    samples = {
        "series": ("KernelSearchRegressor", dated("2020-01-01", 40, "MS", 12)),
        "table": ("KernelSearchRegressor", untidy_table()),
        "classes": ("KernelSearchClassifier", X.assign(y=np.where(f > 0.3, "high", "low"))),
        "black-box": ("search_kernel", X.assign(y=f)),
    }
    for name, (function, rows) in samples.items():
        settings = {"max_evaluations": 6, "random_state": 0}
        candidates = run_search(function, rows, FOLDER / f"search-{name}.jsonl", settings)
        scores = {str(candidate.kernel): candidate.score for candidate in candidates}
        yield (
            name,
            {"function": function, "settings": settings, "rows": pack(rows), "scores": scores},
        )


def run_search(function, rows, path, settings):
    """Run or resume a search, and return its candidates."""
    X = rows.drop(columns="y")
    if function == "search_kernel":
        return gpsmith.search_kernel(alignment(rows), X, checkpoint=path, **settings).candidates
    return getattr(gpsmith, function)(checkpoint=path, **settings).fit(X, rows.y).candidates_


def save_forecasts():
    samples = {name: (settings, rows) for name, settings, rows in forecasters()}
    samples["many-greedy"] = samples["two-targets"][0] | samples["greedy"][0], samples["wide"][1]
    for name in ("monthly", "country-holidays", "covariates", "hourly", "many", "many-greedy"):
        settings, rows = samples[name]
        settings, (past, new) = settings | {"random_state": 0}, split(rows)
        model = gpsmith.Forecaster(checkpoint=FOLDER / f"forecasts-{name}.jsonl", **settings)
        future = pack(new.drop(columns="y")) if name == "covariates" else None
        answers = {"settings": settings, "rows": pack(past), "future": future}
        yield name, answers | forecast(model.fit(past), future)


def save_studies():
    for name, settings in {"plain": {}, "outcomes": OUTCOMES}.items():
        path = FOLDER / f"optimizer-{name}.jsonl"
        study = gpsmith.Optimizer(SPACE, checkpoint=path, random_state=0, **settings)
        for i in range(12):
            trial = study.ask()
            x = trial.params["x"]
            value = (x - 1) ** 2 + np.log10(trial.params["rate"]) ** 2
            result = {"gain": -value, "cost": x, "stress": x**2} if settings else value
            study.tell(trial, None if i == 4 else result)
        study.add({"x": 0.5, "rate": 0.1, "kind": "a"}, result)
        study.correct(2, result)
        study.cancel(study.ask())
        study.ask()
        yield name, {"settings": settings, "trials": trials_of(study), "result": result}


def trials_of(study):
    return [[t.id, t.status, dict(t.params), t.value] for t in study.trials]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Series 'new' could not be")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    recorded = {
        "estimators": {sample[0]: save_estimator(*sample) for sample in estimators()},
        "forecasters": {sample[0]: save_forecaster(*sample) for sample in forecasters()},
        "searches": dict(save_searches()),
        "forecasts": dict(save_forecasts()),
        "studies": dict(save_studies()),
    }
    for lock in FOLDER.glob("*.lock"):
        lock.unlink()
    (FOLDER / "answers.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")
