"""A GP with a given kernel."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpsmith._estimators.arguments import GivenRows
from gpsmith._estimators.fitting import OneKernel
from gpsmith._estimators.regression import Regression
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats


class GPRegressor(OneKernel, Regression):
    """Gaussian process regression with a given kernel. Scaling and starting values are automatic.

    Parameters
    ----------
    kernel : Kernel or str
        Such as "LIN(t) * PER(t) + SE". Array columns are named x0, x1, …. Noise is always added.
        "PER(t, period=7)" fixes a parameter, and "SE(x, lengthscale=2..10)" bounds it.
    n_inducing : int, None or "auto"
        None is the exact GP, and a number the sparse one. "auto" is exact up to a few thousand
        rows; beyond, it is sparse on a table and windowed on a series.
    max_iter : int
        The most steps in a fit. 0 keeps the starting values.
    warping : "auto", "log", "sqrt" or None
        The scale on which the target is modelled. "auto" takes the most probable.
    likelihood : "gaussian", "student", "count" or "auto"
        How values scatter: as a bell curve, with heavy tails, or as counts. "auto" takes the one
        that best predicts rows that are left out.
    bounds : (low, high), optional
        Limits of the target, which every prediction keeps. Either may be None.
    time : str or False, optional
        The column that is time, or False for none. By default it is a date, a number that is named
        like a time, or a lone evenly spaced input without repeats.
    random_state : int, generator or None
        Seeds the restarts.

    Attributes
    ----------
    kernel_ : Kernel
    likelihood_ : str
    warping_ : str or None
    summary_ : FitSummary
    components_ : list of Component
        The kernel's terms, the largest first, with their parameters in the user's units.
    theta_ : array
        The parameters on standardised data, mostly as logarithms; the noise variance is last.
    n_iter_ : int
        The steps that the fit took. It is not saved.

    Examples
    --------
    >>> t = np.arange(60.0)[:, None]
    >>> model = GPRegressor("PER", random_state=0).fit(t, np.sin(2 * np.pi * t[:, 0] / 7))
    >>> round(model.components_[0].periods[0], 2)
    7.0
    """

    _is_public = True

    def __init__(
        self,
        kernel: Kernel | str = "SE",
        *,
        n_inducing: int | str | None = "auto",
        max_iter: int = 100,
        warping: str | None = "auto",
        likelihood: str = "gaussian",
        bounds: tuple[float | None, float | None] | None = None,
        time: str | Literal[False] | None = None,
        random_state: Any = None,
    ):
        self.kernel = kernel
        self.n_inducing = n_inducing
        self.max_iter = max_iter
        self.warping = warping
        self.likelihood = likelihood
        self.bounds = bounds
        self.time = time
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, noise: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Fit the kernel's parameters.

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
            Numbers, dates or categories. Missing values are filled in from similar rows.
        y : array of shape (n,)
            Rows where it is NaN are dropped.
        noise : float or array of shape (n,), optional
            Known variances of the observations, on top of which a common noise is fitted.
        sample_weight : array of shape (n,), optional
            A row of twice the weight counts as two. Only the ratios matter, and a row of weight 0
            is dropped. For measurements of known precision, use `noise`.
        groups : array of shape (n,), optional
            Labels of the rows that belong together, such as one patient's. Checks then hold out
            whole groups, so the stated accuracy and the intervals are those for a new group.
        """
        return self._fit(X, GivenRows(y, noise, sample_weight, groups))

    @property
    def theta_(self) -> Floats:
        return self._model.lead.theta.copy()

    def log_marginal_likelihood(
        self, theta: Any = None, eval_gradient: bool = False
    ) -> float | tuple[float, Floats]:
        """Return the log likelihood of the standardised target at `theta`, by default `theta_`.

        For a sparse GP it is the variational bound. Without Gaussian noise it is approximate, and
        best near `theta_`. With `eval_gradient`, the gradient comes too.
        """
        check_is_fitted(self)
        member = self._model.lead
        theta = member.theta if theta is None else np.asarray(theta, dtype=np.float64)
        if theta.shape != member.theta.shape:
            raise ValueError(
                f"theta has shape {theta.shape}, and must be like {member.theta.shape}."
            )
        excess = member.problem.likelihood_excess(member.cov, member.theta)
        if not eval_gradient:
            return float(member.inference.value(member.cov, theta)) + excess
        value, gradient = member.inference.value_and_gradient(member.cov, theta)
        return float(value) + excess, gradient
