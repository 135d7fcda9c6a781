"""What can be asked of a fitted model. The estimators and the Forecaster share it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpsmith._estimators.arguments import as_level, as_noise, as_quantiles
from gpsmith._gp.likelihoods.distributions import Distribution, usable_mean
from gpsmith._kernels.expression import Kernel
from gpsmith._model import forecasts
from gpsmith._model.components import Component
from gpsmith._model.forecasts import OnSteps
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed
from gpsmith._search.result import Selection

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

_MAX_SAMPLED_ROWS = 10_000


class HasModel:
    _named: bool  # whether the columns came with names

    @property
    def _selection(self) -> Selection:
        """Raise an AttributeError that says why, if there is no one model."""
        raise NotImplementedError

    @property
    def _account(self) -> Any:
        raise NotImplementedError

    def _frame(self, X: Any) -> pd.DataFrame:
        """Return the model's columns for a user's rows."""
        raise NotImplementedError

    @property
    def _model(self) -> Model:
        return self._selection.model

    def _inputs(self, X: Any) -> Floats:
        return self._model.inputs(self._frame(X))

    @property
    def kernel_(self) -> Kernel:
        """The kernel that has the most weight in the predictions."""
        return self._model.lead.kernel

    def to_latex(self) -> str:
        """Return the kernel's formula as LaTeX, for use in mathematics mode."""
        return self.kernel_.to_latex()


class PredictsNumbers(HasModel):
    @property
    def likelihood_(self) -> str:
        return self._model.lead.likelihood.name

    @property
    def warping_(self) -> str | None:
        return self._model.lead.warping.transform

    @property
    def components_(self) -> list[Component]:
        """The kernel's terms, the largest first. They are put into words when first asked for."""
        return list(self._account.components.values())

    def _runs(self, X: Any) -> Iterator[OnSteps]:
        """Yield the rows that continue a series, which are predicted as its forecast is."""
        return iter(())

    def _summarised(
        self, X: Any, values: Floats, summary: Callable[[Distribution], Floats]
    ) -> Floats:
        """Return the model's `values`, but the `summary` of the forecast where there is one."""
        for rows, places, steps in self._runs(X):
            values[rows] = forecasts.summarise(self._model, steps, summary)[places]
        return values

    def _mean(self, X: Any, inputs: Floats) -> Floats:
        return self._summarised(X, self._model.mean(inputs), usable_mean)

    def _quantiles(
        self, X: Any, levels: Sequence[float], of_mean: bool, noise: Any = None
    ) -> Floats:
        inputs = self._inputs(X)
        known = as_noise(noise, pd.Series(np.zeros(len(inputs))))
        values = self._model.quantiles(inputs, levels, of_mean=of_mean, noise=known)
        if of_mean or known is not None:
            return values
        return self._summarised(X, values, lambda d: d.quantiles(levels))

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return the mean of a new observation, in the target's own units. Means add up.

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
            A frame's columns are matched by name. Missing values and new levels are allowed.
        return_std : bool
            Also return the standard deviation of a new observation, noise included.
        """
        inputs = self._inputs(X)
        prediction = self._mean(X, inputs)
        if not return_std:
            return prediction
        std = self._summarised(X, self._model.std(inputs), lambda d: np.sqrt(d.variance()))
        return prediction, std

    def predict_mean(
        self, X: Any, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Return the mean curve, as `predict` does, with its own uncertainty: without the noise.

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
        return_std : bool
            Also return the curve's standard deviation at each row.
        return_cov : bool
            Also return its covariance between the rows, as (n, n).
        """
        if return_std and return_cov:
            raise ValueError("return_std and return_cov are both True. Ask for one of them.")
        inputs = self._inputs(X)
        mean = self._mean(X, inputs)
        if return_cov:
            return mean, self._model.covariance(_few(inputs))
        return (mean, self._model.std(inputs, of_mean=True)) if return_std else mean

    def predict_quantiles(self, X: Any, quantiles: Any, *, of: str = "observation") -> Floats:
        """Return quantiles of a new observation, as (rows, quantiles).

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
        quantiles : list of float
            Probabilities between 0 and 1, such as [0.1, 0.5, 0.9].
        of : "observation" or "mean"
            "mean" gives those of the curve, without the noise.
        """
        return self._quantiles(X, as_quantiles(quantiles), _is_of_mean(of))

    def predict_interval(
        self, X: Any, level: float = 0.95, *, of: str = "observation", noise: Any = None
    ) -> tuple[Floats, Floats]:
        """Return the (lower, upper) bounds that hold a new observation with probability `level`.

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
        level : float
        of : "observation" or "mean"
            "mean" gives the band of the curve, without the noise.
        noise : float or array of shape (n,), optional
            The new rows' known variance. By default they are as noisy as the training rows.
        """
        level, of_mean = as_level(level), _is_of_mean(of)
        if of_mean and noise is not None:
            raise ValueError("of is 'mean', whose band holds no noise. Leave out noise.")
        lower, upper = self._quantiles(X, [(1 - level) / 2, (1 + level) / 2], of_mean, noise).T
        return lower, upper

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = None, *, of: str = "observation"
    ) -> Floats:
        """Draw new observations at the rows of X jointly, as (n, n_samples).

        With `of="mean"` the draws are of the mean curve, without the noise.
        """
        inputs, rng = _few(self._inputs(X)), np.random.default_rng(resolve_seed(random_state))
        size = check_count("n_samples", n_samples)
        of_mean = _is_of_mean(of)
        draws = self._model.sample(inputs, size, rng, of_mean=of_mean)
        for rows, places, steps in () if of_mean else self._runs(X):
            draws[rows] = forecasts.sample(self._model, steps, size, rng)[places]
        return draws

    def decompose(
        self, X: Any, return_std: bool = False
    ) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
        """Split the weightiest member's prediction into "offset" and a column per component.

        The columns follow `components_`, and add up to the prediction: on the warped scale if the
        target is warped, and to the log of the rate for counts. With `return_std`, a second frame
        holds their standard deviations.
        """
        frame = self._frame(X)
        inputs, member = self._model.dataset.filled(self._model.inputs(frame)), self._model.lead
        target, names = member.warping, ["offset"]
        terms = self._account.unworded
        for kernel in (component.kernel for component in terms.values()):
            name, copies = str(kernel), 1
            while name in names:
                name, copies = f"{kernel} #{copies + 1}", copies + 1
            names.append(name)
        parts = [member.posterior.predict(inputs, variance=return_std, terms=[t]) for t in terms]
        means, variances = np.array([np.zeros((2, len(inputs))), *parts]).transpose(1, 2, 0)
        table = pd.DataFrame(target.scale * means, frame.index, names).assign(offset=target.centre)
        if return_std:
            return table, pd.DataFrame(target.scale * np.sqrt(variances), frame.index, names)
        return table

    def to_sklearn(self) -> "Pipeline":
        """Return the weightiest member as a fitted scikit-learn pipeline, whose `predict` agrees.

        Its last step, "gp", is a GaussianProcessRegressor. If the GP is sparse, the target is
        warped or the noise is not plain, that is the `regressor_` of a wrapper. It takes no missing
        input.
        """
        from gpsmith._exports.for_sklearn import to_sklearn

        return to_sklearn(self._model.lead_member, self._named, self._model.group_scale)

    def to_gpytorch(self) -> Any:
        """Return the weightiest member as a GPyTorch model, in float64 and evaluation mode.

        `gp.restore(gp(gp.encode(X)).mean)` is the prediction. `encode` turns dates and categories
        into numbers, and `restore` undoes the target's warping. Under a warping that gives the
        median, not the mean. It needs the extra "gpytorch".
        """
        member = self._model.lead
        try:
            from gpsmith._exports.for_gpytorch import to_gpytorch
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"to_gpytorch() needs {error.name}. Install it with: pip install gpytorch"
            ) from None
        return to_gpytorch(member, self._named)


def _is_of_mean(of: Any) -> bool:
    return check_choice("of", of, ("observation", "mean")) == "mean"


def _few(inputs: Floats) -> Floats:
    if len(inputs) > _MAX_SAMPLED_ROWS:
        raise ValueError(
            f"X has {len(inputs):,} rows, and a joint draw or a covariance takes "
            f"{_MAX_SAMPLED_ROWS:,} at most. Ask for it in parts."
        )
    return inputs
