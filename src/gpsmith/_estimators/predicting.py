"""What can be asked of a fitted model. The estimators and the Forecaster share it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpsmith._estimators.arguments import as_level, as_quantiles
from gpsmith._kernels.expression import Kernel
from gpsmith._model.components import Component
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_count, resolve_seed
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

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict the target, in its own units.

        Under a warping, the prediction is the median of a new observation, not its mean; so too
        under bounds. For counts it is the mean.

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
            A frame's columns are matched by name. Missing values and new levels are allowed.
        return_std : bool
            Also return the standard deviation of a new observation, noise included.
        """
        inputs = self._inputs(X)
        prediction = self._model.predict(inputs)
        return (prediction, self._model.std(inputs)) if return_std else prediction

    def predict_mean(self, X: Any) -> Floats:
        """Return the expected value of a new observation. Unlike medians, means add up."""
        inputs = self._inputs(X)
        return self._model.mean(inputs)

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """Return quantiles of a new observation, as (rows, quantiles).

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
        quantiles : list of float
            Probabilities between 0 and 1, such as [0.1, 0.5, 0.9].
        """
        levels, inputs = as_quantiles(quantiles), self._inputs(X)
        return self._model.quantiles(inputs, levels)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the (lower, upper) bounds that hold a new observation with probability `level`."""
        level = as_level(level)
        lower, upper = self.predict_quantiles(X, [(1 - level) / 2, (1 + level) / 2]).T
        return lower, upper

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw new observations at the rows of X jointly, noise included, as (n, n_samples)."""
        inputs = self._inputs(X)
        if len(inputs) > _MAX_SAMPLED_ROWS:
            raise ValueError(
                f"X has {len(inputs):,} rows, and a joint draw takes {_MAX_SAMPLED_ROWS:,} at "
                "most. Sample it in parts."
            )
        rng = np.random.default_rng(resolve_seed(random_state))
        return self._model.sample(inputs, check_count("n_samples", n_samples), rng)

    def decompose(
        self, X: Any, return_std: bool = False
    ) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
        """Split the weightiest member's prediction into "offset" and a column per component.

        The columns follow `components_`, and add up to the prediction: on the warped scale if the
        target is warped, and to the log of the rate for counts. With `return_std`, a second frame
        holds their standard deviations.
        """
        frame = self._frame(X)
        inputs, member = self._model.filled(self._model.inputs(frame)), self._model.lead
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

        Its last step, "gp", is a GaussianProcessRegressor. If the target is warped or the GP is
        sparse, that is the `regressor_` of a TransformedTargetRegressor, or for counts of a like
        wrapper. It takes no missing input.
        """
        from gpsmith._exports.for_sklearn import to_sklearn

        return to_sklearn(self._model.lead, self._named)

    def to_gpytorch(self) -> Any:
        """Return the weightiest member as a GPyTorch model, in float64 and evaluation mode.

        `gp.restore(gp(gp.encode(X)).mean)` is the prediction. `encode` turns dates and categories
        into numbers, and `restore` undoes the target's warping. For counts that gives the median
        rate, not the mean. It needs the extra "gpytorch".
        """
        member = self._model.lead
        try:
            from gpsmith._exports.for_gpytorch import to_gpytorch
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"to_gpytorch() needs {error.name}. Install it with: pip install gpytorch"
            ) from None
        return to_gpytorch(member, self._named)
