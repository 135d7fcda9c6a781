"""Generated series and tables, each with the list of what is truly in it.

A component's strength is its size in standard errors, as judged by someone who knows every
component's shape and the noise's covariance. It is drawn evenly in the logarithm from 2 to 100.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.signal import lfilter
from scipy.special import ndtr

STRENGTHS = 2, 100
SERIES = [  # the components, and the noise
    ("", "white"),
    ("", "walk"),
    ("", "walk"),
    ("", "correlated"),
    ("", "smooth"),
    ("", "heavy"),
    ("trend", "white"),
    ("trend", "correlated"),
    ("cycle", "white"),
    ("cycle", "walk"),
    ("spiky", "white"),
    ("calendar trend", "white"),
    ("calendar calendar", "correlated"),
    ("growing trend", "white"),
    ("cycle cycle", "white"),
    ("cycle cycle trend", "correlated"),
    ("cycle trend", "heavy"),
    ("calendar trend", "counts"),
    ("shift", "white"),
    ("shift", "walk"),
    ("shift shift cycle", "correlated"),
    ("shift trend calendar", "white"),
    ("event cycle", "white"),
    ("calendar covariate idle", "walk"),
    ("calendar holiday covariate", "correlated"),
]
TABLES = [  # main effects, pairs, idle columns, the columns' correlation, and the noise
    (0, 0, 5, 0.0, "white"),
    (3, 0, 3, 0.0, "white"),
    (3, 0, 3, 0.8, "white"),
    (2, 1, 2, 0.0, "white"),
    (3, 1, 2, 0.6, "white"),
    (2, 1, 2, 0.3, "heavy"),
    (3, 0, 20, 0.3, "white"),
    (3, 0, 2, 0.3, "counts"),
    (3, 0, 2, 0.3, "classes"),
    (2, 1, 1, 0.0, "classes"),
]
FAMILIES = len(SERIES) + len(TABLES)
# Every so many tasks have one of these sizes instead of 50 to 500 rows, if their family can.
LARGE, LARGE_EVERY = (2000, 5000, 20_000), 17


class Truth(NamedTuple):
    kind: str
    columns: tuple[str, ...]
    strength: float = 0.0
    size: float | None = None  # signed, where the component has a direction
    value: float | None = None  # a period or a place, in days or in units
    is_needed: bool = True  # or else it is only fair to say


class Task(NamedTuple):
    family: str
    X: pd.DataFrame
    y: pd.Series
    truths: list[Truth]
    fitter: str  # "search", "classifier" or "forecaster"
    holidays: pd.DataFrame | None = None


def generate(seed):
    rng, i = np.random.default_rng(seed), seed % FAMILIES
    n = round(50 * 10 ** rng.random())
    noise = (SERIES[i] if i < len(SERIES) else TABLES[i - len(SERIES)])[-1]
    if seed % LARGE_EVERY == 0 and noise in ("white", "correlated"):
        n = LARGE[seed // LARGE_EVERY % len(LARGE)]
    return (
        _series(rng, n, *SERIES[i]) if i < len(SERIES) else _table(rng, n, *TABLES[i - len(SERIES)])
    )


def _scaled(rng, shapes, whiten, most=np.inf):
    """Return each shape's multiple and strength. None may vary by more than `most`."""
    W = whiten(np.column_stack([np.ones(len(shapes[0])), *shapes]))
    errors = np.sqrt(np.linalg.inv(W.T @ W).diagonal()[1:])
    strengths = np.exp(rng.uniform(*np.log(STRENGTHS), len(shapes)))
    strengths = np.minimum(strengths, most / np.std(shapes, axis=1) / errors)
    return rng.choice([-1, 1], len(shapes)) * strengths * errors, strengths


def _noise(rng, kind, steps):
    """Return the noise, the map that whitens it, and how far its correlation stands out."""
    n, phi = len(steps), rng.uniform(0.4, 0.9)
    if kind in ("white", "heavy", "counts", "classes"):
        return rng.standard_t(3, n) if kind == "heavy" else rng.normal(size=n), np.positive, 0.0
    if n > 1000:
        noise = lfilter([1], [1, -phi], rng.normal(size=n))
        return noise, lambda A: lfilter([1, -phi], [1], A, axis=0), (-n * np.log(1 - phi**2)) ** 0.5
    lags = np.abs(steps[:, None] - steps)
    K = {
        "correlated": phi**lags + 1e-3 * np.eye(n),
        "walk": np.minimum.outer(steps, steps) + rng.choice([0.01, 1, 10]) * np.eye(n),
        "smooth": np.exp(-0.5 * (lags / (n * rng.uniform(0.02, 0.06))) ** 2) + 0.05 * np.eye(n),
    }[kind]
    L = np.linalg.cholesky(K)
    strength = np.sqrt(n * np.log(K.trace() / n - K.mean()) - 2 * np.log(L.diagonal()).sum())
    return L @ rng.normal(size=n), lambda A: solve_triangular(L, A, lower=True), strength


def _times(rng, n, parts):
    """Return the column, the times in days or units, and the calendar's periods in them."""
    if parts.count("calendar") == 2:
        unit, periods = ("D", [7, 365.2425]) if 1000 < n < 6000 else ("h", [1, 7])
    elif "holiday" in parts:
        unit, periods = "D", [7]
    elif "calendar" in parts or rng.random() < 0.3:
        options = [("h", [1]), ("D", [7]), ("MS", [365.2425])]
        unit, periods = options[rng.integers(3 if n < 1000 else 2)]
    else:
        steps = np.sort(rng.uniform(0, n, n)) if n < 1000 and rng.random() < 0.5 else np.arange(n)
        t = steps * 10 ** rng.uniform(-1, 1)
        return t, t, []
    dates = pd.date_range("1980-01-01", periods=n, freq=unit)
    return dates, ((dates - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)).to_numpy(), periods


def _wave(rng, t, period, part):
    phase = 2 * np.pi * (t / period + rng.random())
    if part == "spiky":
        return np.exp(rng.uniform(4, 12) * (np.cos(phase) - 1))
    return np.sin(phase) + rng.choice([0, 0.5]) * np.sin(2 * phase + rng.uniform(0, 6))


def _series(rng, n, names, kind):
    parts = names.split()
    n = max(n, 400) if parts.count("calendar") == 2 or "holiday" in parts else n
    column, t, calendar = _times(rng, n, parts)
    X, u, holidays = pd.DataFrame({"t": column}), (t - t[0]) / np.ptp(t), None
    noise, whiten, correlation = _noise(rng, kind, u * (n - 1))
    shapes, truths = [], []
    rows = np.exp(rng.uniform(np.log(5), np.log(n / 10)))  # in the first free cycle
    places = rng.permutation([rng.uniform(0.15, 0.42), rng.uniform(0.58, 0.85)]).tolist()
    for part in parts:
        truth = Truth(part, ("t",), size=1.0)
        if part == "trend":
            shape = [u, u, u**2, np.sqrt(u + 0.05) / 0.8][rng.integers(4)]
        elif part in ("shift", "event"):
            row = int(places.pop() * n)
            shape = 1.0 * (np.arange(n) >= row if part == "shift" else np.arange(n) == row)
            truth = truth._replace(value=t[row])
        elif part in ("covariate", "idle"):
            X[part] = shape = lfilter([1], [1, -rng.choice([0, 0.9])], rng.normal(size=n))
            if part == "idle":
                continue
            truth = Truth("effect", (part,), size=np.ptp(np.quantile(shape, [0.02, 0.98])))
        elif part == "holiday":
            days = rng.choice(n, n // 60, replace=False)
            holidays = pd.DataFrame({"date": column[days], "name": "Fair"})
            shape, truth = (
                1.0 * np.isin(np.arange(n), days),
                Truth("event", ("holiday name",), size=1),
            )
        else:
            period = (2 if part == "spiky" else 1) * rows * np.ptp(t) / n
            rows *= rng.uniform(2.3, 2.7)
            period = calendar.pop() if part == "calendar" else period
            shape = _wave(rng, t, period, part) * (0.4 + 1.2 * u if part == "growing" else 1)
            truth = Truth("cycle", ("t",), size=np.ptp(_same(shape, part, u)), value=period)
        shapes.append(shape)
        truths.append(truth)
    signal, rate = np.zeros(n), rng.uniform(1, 8)
    if shapes:
        weighted = (lambda A: A * rate**0.5) if kind == "counts" else whiten
        sizes, strengths = _scaled(rng, shapes, weighted, 0.7 if kind == "counts" else np.inf)
        signal = sizes @ (np.array(shapes) - np.mean(shapes, axis=1, keepdims=True))
        truths = [
            each._replace(strength=z, size=each.size * (abs(s) if each.kind == "cycle" else s))
            for each, s, z in zip(truths, sizes, strengths, strict=True)
        ]
    if correlation:
        truths.append(Truth("variation", ("t",), correlation))
    y, truths = _observed(rng, kind, signal, noise, rate, truths)
    is_forecast = X.shape[1] > 1 or (column is not t and n <= 10_000 and rng.random() < 0.5)
    family = f"series: {names or 'nothing'}, {kind}"
    return Task(family, X, y, truths, "forecaster" if is_forecast else "search", holidays)


def _same(shape, part, u):
    return shape / (0.4 + 1.2 * u) if part == "growing" else shape


def _observed(rng, kind, signal, noise, rate, truths):
    """Through a link, only the sign of a size is known."""
    if kind == "counts":
        y, unit = rng.poisson(rate * np.exp(signal)), np.inf
    elif kind == "classes":
        y, unit = np.where(signal + noise > 0, "yes", "no"), np.inf
    else:
        unit = 10 ** rng.uniform(-2, 3)
        y = unit * (signal + noise + rng.choice([0, 8, 100]) * np.std(signal + noise))
    return pd.Series(y, name="y"), [t._replace(size=t.size and t.size * unit) for t in truths]


def _table(rng, n, n_effects, n_pairs, n_idle, correlation, kind):
    n = max(n, 150) if kind == "classes" else n
    width = n_effects + n_pairs + n_idle
    Z = np.sqrt(correlation) * rng.normal(size=(n, 1))
    Z = Z + np.sqrt(1 - correlation) * rng.normal(size=(n, width))
    names = [f"c{j}" for j in rng.permutation(width)]
    U, X = 2 * ndtr(Z) - 1, pd.DataFrame()
    for j, name in enumerate(names):
        X[name] = [U[:, j], 50 + 10 * U[:, j], Z[:, j], np.exp(Z[:, j] / 2)][rng.integers(4)]
    shapes, truths = [], []
    for j, name in enumerate(names[:n_effects]):
        x, form = U[:, j], rng.integers(5)
        if form == 4 and j:
            codes = np.digitize(x, [-0.4, 0.3])
            X[name], x = np.array(["north", "south", "west"])[codes], np.array([1, -1, 0.2])[codes]
        shape = [X[name], np.tanh(3 * x), x**2, np.sin(4 * x), x][form]
        shapes.append(np.asarray(shape, float))
        size = np.ptp(np.quantile(shape, [0.02, 0.98])) if form < 2 else None
        truths.append(Truth("effect", (name,), size=size))
    if n_pairs:  # one column with an effect of its own, and one without
        a, b = U[:, 0], U[:, n_effects]
        shapes.append([a * b, np.sin(3 * a) * b][rng.integers(2)])
        truths.append(Truth("interaction", (names[0], names[n_effects])))
    signal, rate = np.zeros(n), rng.uniform(1, 8)
    if shapes:
        weight = {"counts": rate, "classes": 0.4}.get(kind, 1.0)  # a row's usual information
        most = {"counts": 0.6, "classes": 1.0}.get(kind, np.inf)
        sizes, strengths = _scaled(rng, shapes, lambda A: A * weight**0.5, most)
        signal = sizes @ (np.array(shapes) - np.mean(shapes, axis=1, keepdims=True))
        truths = [
            each._replace(strength=z, size=each.size and each.size * s)
            for each, s, z in zip(truths, sizes, strengths, strict=True)
        ]
    if n_pairs:  # it does move the target, at most values of its partner
        truths.append(Truth("effect", (names[n_effects],), is_needed=False))
    y, truths = _observed(rng, kind, signal, _noise(rng, kind, signal)[0], rate, truths)
    family = f"table: {n_effects} effects, {n_pairs} pairs, {n_idle} idle, r={correlation}, {kind}"
    return Task(
        family, X[sorted(names)], y, truths, "classifier" if kind == "classes" else "search"
    )
