"""A GP that finds its own kernel."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from gpsmith._estimators.arguments import GivenRows
from gpsmith._estimators.fitting import KernelSearch
from gpsmith._estimators.regression import Regression
from gpsmith._estimators.regressor import GPRegressor
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.files import PathLike
from gpsmith._search.strategies.dtergens.settings import DTERGENS


class KernelSearchRegressor(KernelSearch, Regression):
    """Search for a composite kernel, and predict with an average of the good candidates.

    `kernel_`, `components_`, `decompose` and the exports are of the weightiest, `select()`.
    Ctrl-C ends the search and keeps the best model so far.

    Parameters
    ----------
    strategy : "auto", "dtergens", "greedy", "random", "svo" or DTERGENS
        "auto" is DTERGENS's trained generator on every factor that suits the data.
    criterion : "auto", "bic" or "holdout"
        "auto" is the approximate evidence. "holdout" is the density of a fifth of the rows, the
        latest ones of a series.
    base_kernels : list of str or Kernel, optional
        The factors to combine, such as ["SE", "PER(t)"]. By default "auto" uses all that suit the
        data, and the other strategies SE, RQ, LIN and PER, with CAT for categories.
    include : Kernel or str, optional
        Terms that every candidate has, such as "PER(t, period=4.785) + LIN(dose)".
    max_evaluations : int or "auto"
        How many candidates to fit. "auto" is 24 to 60, or as many as `max_time` allows.
    max_time : float, optional
        Seconds, the final fit included.
    n_inducing, warping, likelihood, bounds, time
        As in `GPRegressor`, but the likelihood is "auto" by default.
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
    likelihood_ : str
    warping_ : str or None
    summary_ : FitSummary
    components_ : list of Component
    candidates_ : list of Candidate
        All that were tried or have a weight, the best score first.

    Examples
    --------
    >>> import numpy as np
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
        strategy: str | DTERGENS = "auto",
        criterion: str = "auto",
        base_kernels: Sequence[Kernel | str] | None = None,
        include: Kernel | str | None = None,
        max_evaluations: int | str = "auto",
        max_time: float | None = None,
        n_inducing: int | str | None = "auto",
        warping: str | None = "auto",
        likelihood: str = "auto",
        bounds: tuple[float | None, float | None] | None = None,
        time: str | Literal[False] | None = None,
        checkpoint: PathLike | None = None,
        batch_size: int | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ):
        self.strategy = strategy
        self.criterion = criterion
        self.base_kernels = base_kernels
        self.include = include
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.n_inducing = n_inducing
        self.warping = warping
        self.likelihood = likelihood
        self.bounds = bounds
        self.time = time
        self.checkpoint = checkpoint
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, noise: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Search. The arguments are those of `GPRegressor.fit`."""
        return self._fit(X, GivenRows(y, noise, sample_weight, groups))

    def select(self, i: int | None = None) -> GPRegressor:
        """Return `candidates_[i]` as a fitted GPRegressor; by default the weightiest."""
        return self._select(i, GPRegressor)
