"""Series and tables that the generator's training never saw, each with rows that are held back."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import skew

from benchmarks.prediction.given_splits import PEERS
from benchmarks.prediction.scores import rmse
from benchmarks.prediction.series import ABCD
from gpsmith import KernelSearchRegressor
from training.tasks import setup_for

ROWS = 400  # the most that a search sees
TABLES = [
    *(f"regression/{name}" for name in PEERS.index),
    *(f"tables/{name}" for name in ("abalone", "auto_mpg", "energy", "kin8nm", "power_plant")),
    *("tables/yacht", "paper/diabetes", "paper/protein"),
]


class Task(NamedTuple):
    train: pd.DataFrame  # the target is the last column
    test: pd.DataFrame

    def prepared(self, strategy):
        """Return a scorer under Gaussian noise, and a function for a trial's test error."""
        search = KernelSearchRegressor(strategy=strategy, likelihood="gaussian", warping=None)
        X, y = self.train.iloc[:, :-1], self.train.iloc[:, -1]
        made = setup_for(search, X, y)
        dataset, scorer = made.dataset, made.scorer
        X_test = dataset.schema.standardise(dataset.schema.encode(self.test.iloc[:, :-1]))
        gaps = np.isnan(X_test).any(axis=1)
        X_test[gaps] = dataset.completions(X_test[gaps]).mean(axis=0) if gaps.any() else 0.0
        slope, centre = np.polyfit(dataset.observed.y, made.whole.inference.data.y, 1)

        def error(trial):
            cov, theta = scorer.grammar.bind(trial.kernel), np.array(trial.outcome.theta)
            mean = scorer.problem.inference.condition(cov, theta).predict(X_test, variance=False)[0]
            return rmse(mean, centre + slope * self.test.iloc[:, -1])

        return scorer, error


def _split(frame, n_train):
    """A target that is more symmetric in logarithms is taken in those."""
    y = frame.iloc[:, -1].astype(float)
    if y.min() > 0 and abs(skew(np.log(y[:n_train]))) < abs(skew(y[:n_train])):
        y = np.log(y)
    frame = frame.assign(**{y.name: y})
    return Task(frame[:n_train], frame[n_train:])


def _series(path):
    frame = pd.read_csv(path).tail(ROWS * 10 // 9)
    return _split(frame, len(frame) * 9 // 10)


def _table(path):
    frame = pd.read_csv(path).drop(columns="split", errors="ignore")
    frame = frame.dropna(subset=frame.columns[-1]).sample(frac=1, random_state=0).head(5 * ROWS)
    return _split(frame, min(len(frame) * 4 // 5, ROWS))


def real_tasks(folder):
    series = {name: partial(_series, Path(folder, "series", f"{name}.csv")) for name in ABCD}
    return series | {Path(n).name: partial(_table, Path(folder, f"{n}.csv")) for n in TABLES}


def _generated(seed):
    """A trend, one or two cycles that may grow, and correlated noise. A fifth is held back."""
    rng, t = np.random.default_rng([16, seed]), np.arange(200.0)
    y = rng.normal(0, 4) * (t / 200) ** rng.choice([1, 2])
    for period in rng.uniform(5, 14) * np.array([1, rng.uniform(2.2, 3.6)])[: rng.integers(1, 3)]:
        angle = 2 * np.pi * (t / period + rng.random())
        wave = np.sin(angle) + rng.uniform(0, 0.5) * np.sin(2 * angle + rng.uniform(0, 6))
        y += rng.uniform(1, 3) * wave * (1 + rng.choice([0, 1.5]) * t / 200)
    y += lfilter([0.4], [1, -rng.uniform(0, 0.7)], rng.normal(size=len(t)))
    frame = pd.DataFrame({"t": t, "y": y})
    return Task(frame[:160], frame[160:])


def generated_tasks(count=24):
    return {f"generated-{seed}": partial(_generated, seed) for seed in range(count)}
