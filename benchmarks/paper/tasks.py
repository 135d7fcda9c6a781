"""The paper's tasks, and smaller ones for tuning, under its protocol.

Rows are split 80/10/10 at random. The model is vDTC with random inducing rows. An error is lower
when better, and a search maximises minus the error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpsmith._gp.data import Data
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Observed
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.grammar import Grammar, parse_factors
from gpsmith._search.trials import Job

SYNTHETIC = {
    "recover-2": "RQ * RQ",
    "recover-4": "PER * RQ * LIN * LIN",
    "recover-7": "LIN * RQ * LIN + PER * LIN + RQ * SE",
}
REAL = ("diabetes", "mauna_loa", "protein")
REPORTED = (*SYNTHETIC, *REAL)

TUNING_SYNTHETIC = {
    "tune-a": "SE * PER + LIN",
    "tune-b": "LIN * SE * PER",
    "tune-c": "RQ * LIN + PER * SE + LIN * LIN",
}
TUNING_FILES = {
    "airline": "series",
    "call_centre": "series",
    "yacht": "tables",
    "airfoil": "tables",
}
TUNING = (*TUNING_SYNTHETIC, *TUNING_FILES)


@dataclass(frozen=True)
class ErrorScorer(GPScorer):
    error: Callable = None
    follows_evidence = scores_evidence = False

    def score(self, problem, cov, found):
        return -self.error(cov, found.theta)


@dataclass(frozen=True)
class Task:
    name: str
    scorer: ErrorScorer
    test_error: Callable  # of (cov, theta); the search never sees it


def make_task(name, folder, protein_rows=1000, seed=2020):
    rng = np.random.default_rng(seed)
    if name in SYNTHETIC:
        return _recovery(name, SYNTHETIC[name], 200, 100, rng)
    if name in TUNING_SYNTHETIC:
        return _recovery(name, TUNING_SYNTHETIC[name], 100, 32, rng)
    if name in TUNING_FILES:
        return _regression(name, Path(folder, TUNING_FILES[name]), 160, 32, rng)
    return _regression(
        name, Path(folder, "paper"), protein_rows if name == "protein" else None, 100, rng
    )


def _scorer(train, n_inducing, rng, error):
    engine = Sparse(train, train.X[rng.permutation(len(train.y))[:n_inducing]])
    columns = tuple(f"x{i}" for i in range(train.X.shape[1]))
    grammar = Grammar(parse_factors(["SE", "RQ", "LIN", "PER"]), train.X, columns)
    problem = Problem(Observed(train.X, train.y), Gaussian(), (train,), engine)
    return ErrorScorer(problem, grammar, Geometry(train.X, train.y), error=error)


def _recovery(name, expression, n, n_inducing, rng):
    """The error is ‖K − K*‖_F / ‖K*‖_F on all rows, and it is also what the search is told."""
    X, truth = rng.standard_normal((n, 2)), Covariance(Kernel.parse(expression), ["x0", "x1"])
    centres = {"period": np.log(2.0), "scale": np.log(2) / 2}
    theta = np.array([centres.get(p.role, 0.0) for p in truth.parameters])
    K = truth.gram(theta + rng.normal(0, 0.3, truth.size), X)
    K /= K.diagonal().mean()
    y = np.linalg.cholesky(K + 0.01 * np.eye(n)) @ rng.standard_normal(n)

    def error(cov, theta):
        return np.linalg.norm(cov.gram(theta[:-1], X) - K) / np.linalg.norm(K)

    return Task(name, _scorer(Data(X, y).take(slice(n * 8 // 10)), n_inducing, rng, error), error)


def _regression(name, folder, n, n_inducing, rng):
    """The error is the RMSE over that of a plain SE kernel on the same rows."""
    frame = pd.read_csv(folder / f"{name}.csv")
    if "date" in frame:
        frame["date"] = pd.to_datetime(frame["date"]).map(pd.Timestamp.toordinal)
    rows = rng.permutation(frame.to_numpy(float))[:n]
    cuts = [len(rows) * 8 // 10, len(rows) * 9 // 10]
    rows = (rows - rows[: cuts[0]].mean(axis=0)) / rows[: cuts[0]].std(axis=0)
    train, validation, test = (Data(part[:, :-1], part[:, -1]) for part in np.split(rows, cuts))

    def rmse(part, cov, theta):
        mean = scorer.problem.inference.condition(cov, theta).predict(part.X, variance=False)[0]
        return np.sqrt(np.mean((mean - part.y) ** 2))

    units = {"validation": 1.0}
    scorer = _scorer(train, n_inducing, rng, lambda *m: rmse(validation, *m) / units["validation"])
    plain = Kernel.parse("SE")
    outcome = scorer(Job(plain))
    units["validation"] = -outcome.score
    unit = rmse(test, scorer.grammar.bind(plain), np.array(outcome.theta))
    return Task(name, scorer, lambda cov, theta: rmse(test, cov, theta) / unit)
