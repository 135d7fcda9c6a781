"""Search for the kernel that maximises any score."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from gpsmith._data.columns import Column
from gpsmith._formats.search import Checkpoint, fingerprint
from gpsmith._gp.data import split
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent, log_gains
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._gp.fitting.starts import screened_start
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel, length
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_count, check_seconds, resolve_seed
from gpsmith._runtime.files import PathLike
from gpsmith._runtime.workers import count_workers
from gpsmith._search.grammar import PAPER_FACTORS, Grammar, parse_factors
from gpsmith._search.loop import Plan, run_search
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.strategies.registry import find_method
from gpsmith._search.trials import Candidate, Job, Outcome

_MAX_CALLS = 8  # of the objective, for one candidate


@dataclass(frozen=True)
class Gram:
    """A kernel with its parameters. Called with rows A and B, it returns their Gram matrix."""

    kernel: Kernel
    _cov: Covariance = field(repr=False)
    _theta: Floats = field(repr=False)
    _centre: Floats = field(repr=False)
    _scale: Floats = field(repr=False)

    def __call__(self, A: Any, B: Any = None) -> Floats:
        X = self._standardise(A)
        Z = X if B is None else self._standardise(B)
        return self._cov.gram(self._theta, X, None if np.array_equal(X, Z) else Z)

    def _standardise(self, rows: Any) -> Floats:
        X = np.atleast_2d(np.asarray(rows, dtype=np.float64))
        if X.shape[1:] != self._centre.shape:
            raise ValueError(
                f"The rows have shape {X.shape}, and need {len(self._centre)} columns."
            )
        return (X - self._centre) / self._scale


@dataclass(frozen=True)
class SearchResult:
    """What `search_kernel` found.

    Attributes
    ----------
    kernel : Kernel
    score : float
    gram : callable
        The very k(A, B) that earned the score.
    candidates : list of Candidate
        All that were tried, the best first.
    """

    kernel: Kernel
    score: float
    gram: Gram
    candidates: list[Candidate] = field(repr=False)


@dataclass(frozen=True)
class _Scorer:
    """Sets parameters without a likelihood: a few tries, each changing one part of the best."""

    objective: Callable[[Gram], float]
    grammar: Grammar
    geometry: Geometry
    centre: Floats
    scale: Floats

    def gram(self, cov: Covariance, theta: Floats) -> Gram:
        """Scale the variances together, so that the mean of k(x, x) is about 1."""
        total = np.exp((theta + log_gains(cov, theta))[cov.variances]).sum()
        theta = split(theta)[0].copy()
        theta[cov.variances] -= math.log(total)
        return Gram(cov.kernel, cov, theta, self.centre, self.scale)

    def __call__(self, job: Job) -> Outcome:
        cov = self.grammar.bind(job.kernel)
        tried: dict[bytes, float] = {}
        parent = None
        if job.parent is not None:
            parent = Parent(
                self.grammar.bind(job.parent.kernel), np.array(job.parent.outcome.theta)
            )

        def value(theta: Floats) -> float:
            gram = self.gram(cov, theta)
            key = gram._theta.round(9).tobytes()
            if key not in tried:
                if tried and (len(tried) >= _MAX_CALLS or time.time() > job.deadline):
                    return -math.inf
                score = float(self.objective(gram))
                tried[key] = score if math.isfinite(score) else -math.inf
            return tried[key]

        theta = screened_start(value, cov, self.geometry, make_prior(cov, self.geometry), parent)
        return Outcome(value(theta), tuple(theta.tolist()), message="Its score is not finite.")


def search_kernel(
    objective: Callable[[Gram], float],
    X: Any,
    *,
    strategy: str | DTERGENS = "auto",
    base_kernels: Sequence[Kernel | str] | None = None,
    max_evaluations: int = 100,
    max_time: float | None = None,
    checkpoint: PathLike | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> SearchResult:
    """Find the composite kernel that maximises `objective`, for any model that takes a kernel.

    Each candidate's parameters are chosen by at most eight calls of the objective, starting from
    values that suit X, or from those of the expression that it extends.

    Parameters
    ----------
    objective : callable
        Takes k, where k(A, B) is the Gram matrix of two arrays of rows, and returns a score. If it
        raises or returns NaN, only that candidate fails.
    X : array or data frame of shape (n, columns)
        Finite numbers like the rows that k will be given. They set its scales.
    strategy, base_kernels, max_evaluations, max_time, checkpoint, n_jobs, random_state
        As in `KernelSearchRegressor`. The default factors are SE, RQ, LIN and PER.
    """
    deadline = time.time() + check_seconds("max_time", max_time)
    method = find_method(strategy)
    budget, seed = check_count("max_evaluations", max_evaluations), resolve_seed(random_state)
    count_workers(n_jobs)
    if not callable(objective):
        raise TypeError(f"objective is {objective!r}. Give a function that scores a kernel.")
    rows = check_array(X, dtype=np.float64, ensure_min_samples=2)
    names = getattr(X, "columns", range(rows.shape[1]))
    columns = tuple(name if isinstance(name, str) else f"x{i}" for i, name in enumerate(names))
    centre, scale = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1.0)
    factors = parse_factors(PAPER_FACTORS if base_kernels is None else base_kernels)
    scalings = zip(columns, centre, scale, strict=True)
    units = tuple(Column(name, "number", centre=c, scale=s) for name, c, s in scalings)
    grammar = Grammar(factors, (rows - centre) / scale, columns, units=units)
    for factor in factors:
        grammar.bind(Kernel([[factor]]))  # refuses a column that X lacks
    journal = None
    if checkpoint is not None:
        settings = {"data": fingerprint(rows), "criterion": "objective", "strategy": method.name}
        settings["base_kernels"] = ", ".join(map(str, factors))
        journal = Checkpoint(checkpoint, settings, seed, seed_is_given=random_state is not None)
        journal.resume(grammar.bind)
    plan = Plan(
        max_evaluations=budget,
        seed=journal.seed if journal else seed,
        deadline=deadline,
        batch_size=method.batch_size,
        n_jobs=n_jobs,
        checkpoint=journal,
    )
    scorer = _Scorer(objective, grammar, Geometry(grammar.X), centre, scale)
    trials = run_search(method.propose, scorer, grammar, plan).trials
    ranked = sorted(trials, key=lambda trial: (-trial.score, length(trial.kernel)))
    best = ranked[0]
    gram = scorer.gram(grammar.bind(best.kernel), np.array(best.outcome.theta))
    return SearchResult(
        best.kernel, best.score, gram, [t.candidate(float(t is best)) for t in ranked]
    )
