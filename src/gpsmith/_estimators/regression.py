"""What both regressors do."""

from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gpsmith._discovery.pilot import Assumptions
from gpsmith._discovery.updating import with_rows
from gpsmith._estimators.arguments import as_frame, as_noise, as_quantiles, as_target
from gpsmith._estimators.assumptions import check_target, read_assumptions
from gpsmith._estimators.base import GPEstimator
from gpsmith._explain.account import Account
from gpsmith._model.components import Component, find_components
from gpsmith._model.model import Model
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_count, resolve_seed

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

_MAX_SAMPLED_ROWS = 10_000


class Regression(RegressorMixin, GPEstimator):
    """scikit-learn takes whatever has an attribute `transform` for a transformer.

    So the setting of that name can be written as an attribute, but is read through `get_params`.
    """

    warping: Any
    likelihood: Any
    bounds: Any
    _page = "gpsmith._report.model_page"

    @property
    def transform(self) -> Any:
        raise AttributeError(
            "This is no transformer. Read the setting as get_params()['transform']."
        )

    @transform.setter
    def transform(self, value: Any) -> None:
        self._transform = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {name: self._setting(name) for name in self._get_param_names()}

    def _setting(self, name: str) -> Any:
        return getattr(self, "_transform" if name == "transform" else name)

    def _assumptions(self) -> Assumptions:
        return read_assumptions(self.likelihood, self._transform, self.warping, self.bounds)

    def _read(self, X: Any, y: Any, noise: Any, **roles: Any) -> tuple[Training, bool]:
        frame, named = as_frame(X)
        target = as_target(y, len(frame))
        check_target(target, self._assumptions())
        return Training.read(frame, target, as_noise(noise, target), **roles), named

    def _adopt(self, model: Model, **state: Any) -> Self:
        """Whatever can fail does so before anything changes."""
        components, likelihood = find_components(model.members[0]), model.members[0].likelihood
        super()._adopt(model, **state)
        self._account = Account(model, components, self._trials, self._search_notes)
        self._terms = {t: c.kernel for t, c in components.items()}  # by their place in the kernel
        transform, asked = likelihood.warping.transform, "power" in (self._transform, self.warping)
        self.warping_ = "sqrt" if transform == "power" and not asked else transform
        self.likelihood_ = likelihood.name
        return self

    @property
    def components_(self) -> list[Component]:
        """The kernel's terms, the largest first. They are put into words when first asked for."""
        check_is_fitted(self)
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
        if not isinstance(level, Real) or not 0 < level < 1:
            raise ValueError(f"level is {level!r}. Use a number between 0 and 1, such as 0.95.")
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
        """Split the single model's prediction into "offset" and a column per component.

        The columns follow `components_`, and add up to the prediction: on the warped scale if the
        target is warped, and to the log of the rate for counts. With `return_std`, a second frame
        holds their standard deviations.
        """
        frame = self._frame(X)
        inputs, member = self._model.filled(self._model.inputs(frame)), self._model.members[0]
        target, names = member.training.warping, ["offset"]
        for kernel in self._terms.values():
            name, copies = str(kernel), 1
            while name in names:
                name, copies = f"{kernel} #{copies + 1}", copies + 1
            names.append(name)
        parts = [
            member.posterior.predict(inputs, variance=return_std, terms=[t]) for t in self._terms
        ]
        means, variances = np.array([np.zeros((2, len(inputs))), *parts]).transpose(1, 2, 0)
        table = pd.DataFrame(target.scale * means, frame.index, names).assign(offset=target.centre)
        if return_std:
            return table, pd.DataFrame(target.scale * np.sqrt(variances), frame.index, names)
        return table

    def update(self, X: Any, y: Any, noise: Any = None) -> Self:
        """Take new rows, keeping the kernels, their parameters and the warping."""
        frame = self._frame(X)
        target = as_target(y, len(frame))
        check_target(target, self._assumptions())
        return self._adopt(
            with_rows(self._model, frame, target, as_noise(noise, target), self.n_inducing),
            named=self._named,
            seed=self._seed,
            trials=self._trials,
            notes=self._search_notes,
        )

    def to_sklearn(self) -> "Pipeline":
        """Return the single model as a fitted scikit-learn pipeline, whose `predict` agrees.

        Its last step, "gp", is a GaussianProcessRegressor. If the target is warped or the GP is
        sparse, that is the `regressor_` of a TransformedTargetRegressor, or for counts of a like
        wrapper. It takes no missing input.
        """
        from gpsmith._exports.for_sklearn import to_sklearn

        check_is_fitted(self)
        return to_sklearn(self._model.members[0], self._named)

    def to_gpytorch(self) -> Any:
        """Return the single model as a GPyTorch model, in double precision and evaluation mode.

        `gp.restore(gp(gp.encode(X)).mean)` is the prediction. `encode` turns dates and categories
        into numbers, and `restore` undoes the target's warping. For counts that gives the median
        rate, not the mean. It needs the extra "gpytorch".
        """
        check_is_fitted(self)
        try:
            from gpsmith._exports.for_gpytorch import to_gpytorch
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"to_gpytorch() needs {error.name}. Install it with: pip install gpytorch"
            ) from None
        return to_gpytorch(self._model.members[0], self._named)
