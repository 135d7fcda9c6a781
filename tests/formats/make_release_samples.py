"""Save the samples in `release-1`. It must run on commit 1e807eb, whose files they pin.

pip install --no-deps --target DIR git+file://$PWD@1e807eb
PYTHONPATH=DIR python tests/formats/make_release_samples.py
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import gpsmith

FOLDER = Path(__file__).with_name("release-1")
SPACE = {
    "x": {"low": -2, "high": 2},
    "rate": {"low": 1e-4, "high": 1, "log": True},
    "depth": {"low": 1, "high": 9, "type": "int"},
    "kind": {"choices": ["a", "b"]},
}


def hourly(n):
    """Return a series that crosses a change of the clocks, and its next rows."""
    t, rng = np.arange(n + 6), np.random.default_rng(n)
    X = pd.DataFrame({"time": pd.date_range("2024-03-29", periods=n + 6, freq="h", tz="CET")})
    y = 20 + 0.002 * t + 4 * np.sin(2 * np.pi * t / 24) + rng.normal(0, 0.3, n + 6)
    return X[:n], y[:n].round(2), X.iloc[[3, n // 2, *range(n, n + 6)]]


def table():
    """Return rows with a category and gaps, and new ones with an unknown level."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"a": rng.uniform(0, 4, 68), "b": rng.normal(size=68)}).round(2)
    X["site"] = rng.choice(["north", "south", "east"], 68)
    y = np.exp(np.sin(X.a) + 0.4 * X.b + (X.site == "east") + rng.normal(0, 0.1, 68)).round(3)
    X.loc[[2, 9, 61], "a"], X.loc[[5, 62], "site"], X.loc[63, "site"] = np.nan, None, "west"
    return X[:60], y[:60].to_numpy(), X[60:]


def models():
    """Yield each sample's name, its fitted model and the rows to predict."""
    single, search = gpsmith.GPRegressor, gpsmith.KernelSearchRegressor
    X, y, new = hourly(72)
    every = "LIN * PER + RQ + SE * BEFORE + MAT52 * AFTER + MAT32 + MAT12 + C + WN * LIN"
    yield "every-kernel", single(every, transform=None, random_state=0).fit(X, y), new
    yield "known-noise", single("PER", random_state=0).fit(X, y, np.linspace(0, 0.2, 72)), new
    spiked = np.where(np.arange(72) == 30, 90.0, y)
    yield "outlier", search(max_evaluations=20, random_state=0).fit(X, spiked), new
    X, y, new = hourly(2600)
    yield "windowed", search(max_evaluations=8, random_state=0).fit(X, y), new
    X, y, new = table()
    for warping in ("log", "power"):
        yield warping, search(max_evaluations=15, transform=warping, random_state=0).fit(X, y), new
    yield "sparse", single("SE * CAT", n_inducing=12, random_state=0).fit(X, y), new
    yield "sparse-search", search(max_evaluations=10, n_inducing=9, random_state=0).fit(X, y), new
    yield "floor", single("LIN + CAT", random_state=0).fit(X, np.maximum(y - 2, 0) ** 0.5), new


def answers(model, new):
    mean, std = model.predict(new, return_std=True)
    if hasattr(model, "predict_quantiles"):  # what version 0.1.0 predicted was the median
        mean = model.predict_quantiles(new, [0.5])[:, 0]
    lower, upper = model.predict_interval(new, 0.9)
    arrays = {"predict": mean, "std": std, "lower": lower, "upper": upper}
    arrays["parts"] = model.decompose(new).to_numpy()
    arrays["updated"] = model.update(new[:2], mean[:2] + 1).predict_interval(new)
    return {name: np.asarray(values).tolist() for name, values in arrays.items()}


def objective(params):
    return (params["x"] - 1) ** 2 + np.log10(params["rate"]) ** 2 + params["depth"] / 9


if __name__ == "__main__":
    recorded = {}
    for name, model, new in models():
        model.save(FOLDER / f"{name}.json")
        new.to_csv(FOLDER / f"{name}.csv", index=False)
        recorded[name] = answers(model, new)
    (FOLDER / "answers.json").write_text(json.dumps(recorded) + "\n")

    X, y, _ = hourly(72)
    y[30] = 90.0
    X.assign(y=y).to_csv(FOLDER / "spiked.csv", index=False)
    X, y, _ = table()
    X.assign(y=y).to_csv(FOLDER / "table.csv", index=False)
    for name in ("spiked", "table"):
        rows = pd.read_csv(FOLDER / f"{name}.csv")
        gpsmith.KernelSearchRegressor(
            max_evaluations=25, checkpoint=FOLDER / f"{name}-search.jsonl", random_state=0
        ).fit(rows.drop(columns="y"), rows["y"])

    study = gpsmith.Optimizer(SPACE, checkpoint=FOLDER / "study.jsonl", random_state=0)
    for i in range(24):
        trial = study.ask()
        study.tell(trial, float("nan") if i == 4 else objective(trial.params))
    study.ask()
