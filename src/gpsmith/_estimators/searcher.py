"""A GP that finds its own kernel."""

import time
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpsmith._discovery.averaging import rank_trials
from gpsmith._discovery.discovery import Request, discover, promote
from gpsmith._estimators.arguments import as_transform
from gpsmith._estimators.base import GPEstimator
from gpsmith._estimators.regressor import GPRegressor
from gpsmith._kernels.expression import Kernel, terms_of
from gpsmith._model.model import Model
from gpsmith._runtime.checks import check_choice, check_count, check_seconds, resolve_seed
from gpsmith._runtime.files import PathLike
from gpsmith._runtime.workers import count_workers
from gpsmith._search.gp_scorer import CRITERIA
from gpsmith._search.grammar import parse_factors
from gpsmith._search.strategies.registry import STRATEGIES

MAX_BATCH = 1000


class KernelSearchRegressor(GPEstimator):
    """Search for a composite kernel, and predict with an average of the good candidates.

    `kernel_`, `components_`, `decompose` and the exports concern the chosen candidate, `select()`.
    Ctrl-C ends the search and keeps the best model so far.

    Parameters
    ----------
    strategy : "auto", "dtergens", "greedy", "random" or "svo"
    criterion : "auto", "bic" or "holdout"
        "auto" is the approximate evidence. "holdout" is the density of a fifth of the rows, the
        latest ones of a series.
    base_kernels : list of str or Kernel, optional
        The factors to combine, such as ["SE", "PER(t)"]. By default "auto" uses all that suit the
        data, and the other strategies SE, RQ, LIN and PER, with CAT for categories.
    max_evaluations : int or "auto"
        How many candidates to fit. "auto" is 60 to 120, or as many as `max_time` allows.
    max_time : float, optional
        Seconds, the final fit included.
    n_inducing, warping, transform
        As in `GPRegressor`.
    checkpoint : path, optional
        A journal of the candidates, from which the same search resumes.
    batch_size : int or "auto"
        Candidates proposed at once. Widen it to keep many workers busy; it changes the path.
    n_jobs : int, optional
        Workers, through joblib. They never change the result.
    random_state : int, generator or None
    verbose : int
        1 shows a progress bar on stderr.

    Attributes
    ----------
    kernel_ : Kernel
    warping_ : str or None
    summary_ : FitSummary
    components_ : list of Component
    candidates_ : list of Candidate
        All that were tried, the best first.

    Examples
    --------
    >>> t = np.arange(80.0)[:, None]
    >>> y = np.sin(2 * np.pi * t[:, 0] / 8) + np.random.default_rng(0).normal(0, 0.1, 80)
    >>> search = KernelSearchRegressor(max_evaluations=20, random_state=0).fit(t, y)
    >>> round(search.components_[0].periods[0])
    8
    """

    _is_public = True

    def __init__(
        self,
        *,
        strategy: str = "auto",
        criterion: str = "auto",
        base_kernels: Sequence[Kernel | str] | None = None,
        max_evaluations: int | str = "auto",
        max_time: float | None = None,
        n_inducing: int | str | None = "auto",
        transform: str | None = "auto",
        warping: str | None = "auto",
        checkpoint: PathLike | None = None,
        batch_size: int | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ):
        self.strategy = strategy
        self.criterion = criterion
        self.base_kernels = base_kernels
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.n_inducing = n_inducing
        self.transform = transform
        self.warping = warping
        self.checkpoint = checkpoint
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, noise: Any = None) -> Self:
        """Search. The arguments are those of `GPRegressor.fit`."""
        started, request = time.time(), self._request()
        needed = {name for k in request.base_kernels or () for name in terms_of(k)[0][0].columns}
        training, named = self._read(X, y, noise, drop_identifiers=True, needed=needed)
        model, trials, seed, notes = discover(training, request, started)
        return self._adopt(model, named=named, seed=seed, trials=trials, notes=notes)

    def _request(self) -> Request:
        strategy = check_choice("strategy", self.strategy, STRATEGIES)
        count_workers(self.n_jobs)
        batch_size = (
            _count_or_auto("batch_size", self.batch_size) or STRATEGIES[strategy].batch_size
        )
        if batch_size > MAX_BATCH:
            raise ValueError(f"batch_size is {batch_size:,}. Use {MAX_BATCH:,} at most.")
        factors = None if self.base_kernels is None else parse_factors(self.base_kernels)
        return Request(
            strategy=strategy,
            criterion=check_choice("criterion", self.criterion, CRITERIA),
            base_kernels=None if factors is None else [Kernel([[f]]) for f in factors],
            max_evaluations=_count_or_auto("max_evaluations", self.max_evaluations),
            seconds=check_seconds("max_time", self.max_time),
            n_inducing=int(self.n_inducing)
            if isinstance(self.n_inducing, np.integer)
            else self.n_inducing,
            transform=as_transform(self._transform, self.warping),
            checkpoint=self.checkpoint,
            batch_size=batch_size,
            n_jobs=self.n_jobs,
            seed=resolve_seed(self.random_state),
            seed_is_given=self.random_state is not None,
            verbose=bool(self.verbose),
        )

    def _adopt(self, model: Model, **state: Any) -> Self:
        super()._adopt(model, **state)
        self.candidates_ = [trial.candidate() for trial in rank_trials(self._trials)]
        return self

    def select(self, i: int | None = None) -> GPRegressor:
        """Return `candidates_[i]` as a fitted GPRegressor; by default the chosen one."""
        check_is_fitted(self)
        ranked = rank_trials(self._trials)
        if i is not None and not (isinstance(i, Integral) and -len(ranked) <= i < len(ranked)):
            raise ValueError(f"i is {i!r}. Use a position in candidates_, 0 to {len(ranked) - 1}.")
        trial = ranked[i or 0]
        if trial.failed:
            raise ValueError(f"Candidate {i}, {trial.kernel}, failed: {trial.outcome.message}")
        model = Model((promote(trial, self._model, self.n_inducing),), pooled=self._model.pooled)
        single = GPRegressor(
            trial.kernel,
            n_inducing=self.n_inducing,
            transform=self._transform,
            warping=self.warping,
            random_state=self._seed,
        )
        return single._adopt(model, named=self._named, seed=self._seed)


def _count_or_auto(name: str, value: Any) -> int | None:
    if isinstance(value, str) and value == "auto":
        return None
    return check_count(name, value, otherwise="'auto'")
