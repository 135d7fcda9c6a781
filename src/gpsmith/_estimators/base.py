"""What both estimators do once they are fitted."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from gpsmith._discovery.updating import with_rows
from gpsmith._estimators.arguments import (
    as_frame,
    as_noise,
    as_quantiles,
    as_target,
    matching_frame,
)
from gpsmith._estimators.conventions import Regressor
from gpsmith._estimators.summary import FitSummary
from gpsmith._explain.account import Account
from gpsmith._formats.model import Saved, write_model
from gpsmith._model.components import Component, find_components
from gpsmith._model.model import Model
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_count, resolve_seed
from gpsmith._runtime.escapes import inert
from gpsmith._runtime.files import PathLike
from gpsmith._search.trials import Evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from sklearn.pipeline import Pipeline

_MAX_SAMPLED_ROWS = 10_000


class GPEstimator(Regressor):
    n_inducing: Any

    def _read(self, X: Any, y: Any, noise: Any, **options: Any) -> tuple[Training, bool]:
        frame, named = as_frame(X)
        target = as_target(y, len(frame))
        return Training.read(frame, target, as_noise(noise, target), **options), named

    def _adopt(
        self,
        model: Model,
        *,
        named: bool,
        seed: int,
        trials: list[Evaluation] | None = None,
        notes: list[str] | None = None,
    ) -> Self:
        """Become fitted. Whatever can fail does so before anything changes."""
        components = find_components(model.members[0])
        self._model, self._named, self._seed = model, named, seed
        self._trials, self._search_notes = trials or [], list(notes or [])
        self._account = Account(model, components, self._trials, self._search_notes)
        self._terms = {t: c.kernel for t, c in components.items()}  # by their place in the kernel
        self.kernel_ = model.members[0].kernel
        transform = model.training.warping.transform
        asked = "power" in (self._setting("transform"), self._setting("warping"))
        self.warping_ = "sqrt" if transform == "power" and not asked else transform
        names = [column.name for column in model.training.columns]
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    @property
    def components_(self) -> list[Component]:
        """The kernel's terms, the largest first. They are put into words when first asked for."""
        check_is_fitted(self)
        return list(self._account.components.values())

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return matching_frame(X, self._model.training.columns, self._named, type(self).__name__)

    def _inputs(self, X: Any) -> Floats:
        frame = self._frame(X)
        return self._model.inputs(frame)

    @property
    def summary_(self) -> FitSummary:
        """The columns and rows that the fit used, its seed and its notes."""
        check_is_fitted(self)
        training = self._model.training
        return FitSummary(
            target=training.target_name,
            inputs={column.name: column.kind for column in training.inputs},
            levels={c.name: list(c.levels) for c in training.inputs if c.kind == "category"},
            ranges=training.ranges(),
            n_rows=len(training.rows) + len(training.outliers),
            outliers=list(training.outliers),
            seed=self._seed,
            notes=training.notes() + self._search_notes,
        )

    def add_note(self, note: str) -> None:
        """Add a remark, such as the data's source, which descriptions and the saved file keep."""
        check_is_fitted(self)
        self._search_notes.append(str(note))

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict the target, in its own units.

        Under a warping, the prediction is the median of a new observation, not its mean.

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

        The columns follow `components_`, and add up to the prediction: on the warped scale, if the
        target is warped. With `return_std`, a second frame holds their standard deviations.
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
        return self._adopt(
            with_rows(self._model, frame, target, as_noise(noise, target), self.n_inducing),
            named=self._named,
            seed=self._seed,
            trials=self._trials,
            notes=self._search_notes,
        )

    def describe(self) -> str:
        """Say what the model found, the largest component first, and what it left out.

        After a search, each finding says how many of the good candidates share it.
        """
        check_is_fitted(self)
        return inert(self._account.text())

    def plot(self) -> "Figure":
        """Return the main figure of the report, as a figure of matplotlib's pyplot.

        For a series it shows the data, the fit and a forecast. For a table it shows left-out
        predictions against the actual values, and which columns matter.
        """
        from gpsmith._report.model_page import main_figure

        check_is_fitted(self)
        return main_figure(self._account)

    def report(self, path: PathLike, *, command: str = "", notes: Sequence[str] = ()) -> None:
        """Write the findings, charts and checks as one HTML file, which needs no network.

        `command` replaces the code that is shown to repeat the fit, and `notes` are listed with
        the data.
        """
        from gpsmith._report.model_page import write_model_page
        from gpsmith._report.templating import call

        check_is_fitted(self)
        settings = {**self.get_params(), "random_state": self._seed}
        recipe = command or f"{call(type(self).__name__, settings)}.fit(X, y)"
        write_model_page(path, self._account, recipe, notes)

    def _repr_html_(self) -> str:
        from gpsmith._report.templating import render

        if not hasattr(self, "kernel_"):
            return estimator_html_repr(self)
        return render(
            "summary.html",
            name=type(self).__name__,
            kernel=str(self.kernel_),
            lines=self._account.lines,
            notes=self._account.notes,
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def to_sklearn(self) -> "Pipeline":
        """Return the single model as a fitted scikit-learn pipeline, whose `predict` agrees.

        Its last step, "gp", is a GaussianProcessRegressor. If the target is warped or the GP is
        sparse, that is the `regressor_` of a TransformedTargetRegressor. It takes no missing input.
        """
        from gpsmith._exports.for_sklearn import to_sklearn

        check_is_fitted(self)
        return to_sklearn(self._model.members[0], self._named)

    def to_gpytorch(self) -> Any:
        """Return the single model as a GPyTorch model, in double precision and evaluation mode.

        `gp.restore(gp(gp.encode(X)).mean)` is the prediction. `encode` turns dates and categories
        into numbers, and `restore` undoes the target's warping. It needs the extra "gpytorch".
        """
        check_is_fitted(self)
        try:
            from gpsmith._exports.for_gpytorch import to_gpytorch
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"to_gpytorch() needs {error.name}. Install it with: pip install gpytorch"
            ) from None
        return to_gpytorch(self._model.members[0], self._named)

    def to_latex(self) -> str:
        """Return the kernel's formula as LaTeX, for use in mathematics mode."""
        check_is_fitted(self)
        return self.kernel_.to_latex()

    def save(self, path: PathLike) -> None:
        """Write the model and its training rows as JSON, which `gpsmith.load` opens.

        A subclass is saved as the gpsmith class that it extends.
        """
        check_is_fitted(self)
        base = next(kind for kind in type(self).mro() if vars(kind).get("_is_public"))
        settings = {name: self._setting(name) for name in base._get_param_names()}  # type: ignore[attr-defined]
        state = self._named, self._seed, self._trials, self._search_notes
        write_model(path, Saved(base.__name__, settings, self._model, *state))
