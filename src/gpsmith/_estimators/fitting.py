"""The two ways to fit, which regressors and classifiers share: one kernel, or a search."""

import time
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpsmith._discovery.averaging import rank_trials
from gpsmith._discovery.discovery import discover, promote
from gpsmith._discovery.pilot import choose_likelihood
from gpsmith._discovery.preparing import Request
from gpsmith._discovery.single import fit_kernel
from gpsmith._estimators.base import GPEstimator
from gpsmith._kernels.expression import Kernel, as_kernel, terms_of
from gpsmith._model.model import Model
from gpsmith._runtime.checks import check_choice, check_count, check_seconds, resolve_seed
from gpsmith._runtime.workers import count_workers, threads_for
from gpsmith._search.gp_scorer import CRITERIA
from gpsmith._search.grammar import parse_factors
from gpsmith._search.strategies.registry import find_method

MAX_BATCH = 1000


class OneKernel(GPEstimator):
    kernel: Any
    max_iter: Any
    random_state: Any

    def _fit(self, X: Any, y: Any, noise: Any = None) -> Self:
        kernel, seed = as_kernel(self.kernel), resolve_seed(self.random_state)
        max_iter, assumed = check_count("max_iter", self.max_iter, least=0), self._assumptions()
        needed = {name for term in terms_of(kernel) for factor in term for name in factor.columns}
        training, named = self._read(X, y, noise, needed=needed)
        training.bind(kernel)  # refuses a column that the data lacks
        training.choose_inference(self.n_inducing)  # and what cannot be done
        if assumed.transform == "auto" and not max_iter:
            assumed = assumed._replace(transform=None)
        with threads_for(len(training.rows)):
            training = choose_likelihood(training, assumed, kernel)
            member, self.n_iter_ = fit_kernel(training, kernel, self.n_inducing, max_iter, seed)
        return self._adopt(Model((member,)), named=named, seed=seed)


class KernelSearch(GPEstimator):
    strategy: Any
    criterion: Any
    base_kernels: Any
    max_evaluations: Any
    max_time: Any
    checkpoint: Any
    batch_size: Any
    n_jobs: Any
    random_state: Any
    verbose: Any

    def _fit(self, X: Any, y: Any, noise: Any = None) -> Self:
        started, request = time.time(), self._request()
        needed = {name for k in request.base_kernels or () for name in terms_of(k)[0][0].columns}
        training, named = self._read(X, y, noise, drop_identifiers=True, needed=needed)
        with threads_for(len(training.rows)):
            model, trials, seed, notes = discover(training, request, started)
        return self._adopt(model, named=named, seed=seed, trials=trials, notes=notes)

    def _request(self) -> Request:
        strategy = find_method(self.strategy)
        count_workers(self.n_jobs)
        batch_size = _count_or_auto("batch_size", self.batch_size) or strategy.batch_size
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
            assumed=self._assumptions(),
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

    def _select(self, i: int | None, kind: type[OneKernel]) -> Any:
        check_is_fitted(self)
        ranked = rank_trials(self._trials)
        if i is not None and not (isinstance(i, Integral) and -len(ranked) <= i < len(ranked)):
            raise ValueError(f"i is {i!r}. Use a position in candidates_, 0 to {len(ranked) - 1}.")
        trial = ranked[i or 0]
        if trial.failed:
            raise ValueError(f"Candidate {i}, {trial.kernel}, failed: {trial.outcome.message}")
        model = Model((promote(trial, self._model, self.n_inducing),), pooled=self._model.pooled)
        shared = set(kind._get_param_names()) - {"kernel", "max_iter", "random_state"}
        settings = {name: self._setting(name) for name in shared}
        single = kind(kernel=trial.kernel, random_state=self._seed, **settings)
        return single._adopt(model, named=self._named, seed=self._seed)


def _count_or_auto(name: str, value: Any) -> int | None:
    if isinstance(value, str) and value == "auto":
        return None
    return check_count(name, value, otherwise="'auto'")
