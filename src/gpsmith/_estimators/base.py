"""What all the estimators do once they are fitted."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from gpsmith._discovery.pilot import Assumptions
from gpsmith._estimators.arguments import (
    matching_frame,
)
from gpsmith._estimators.summary import FitSummary
from gpsmith._explain.findings import Finding
from gpsmith._formats.model import Saved, write_model
from gpsmith._model.model import Model
from gpsmith._model.notes import far_rows, model_notes
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.escapes import inert
from gpsmith._runtime.files import PathLike
from gpsmith._search.trials import Evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GPEstimator(BaseEstimator):
    """A subclass sets `_account` when it adopts a model, and names the module that draws it."""

    n_inducing: Any
    _account: Any
    _page: ClassVar[str]

    def _read(self, X: Any, y: Any, noise: Any, **roles: Any) -> tuple[Training, bool]:
        """Return the rows, and whether their columns came with names."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, noise: Any = None) -> Self:
        raise NotImplementedError

    def _assumptions(self) -> Assumptions:
        raise NotImplementedError

    def _setting(self, name: str) -> Any:
        return getattr(self, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(
        self,
        model: Model,
        *,
        named: bool,
        seed: int,
        trials: list[Evaluation] | None = None,
        notes: list[str] | None = None,
    ) -> Self:
        """Become fitted."""
        self._model, self._named, self._seed = model, named, seed
        self._trials, self._search_notes = trials or [], list(notes or [])
        self.kernel_ = model.members[0].kernel
        names = [column.name for column in model.training.columns]
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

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
            inputs=training.kinds(),
            levels=training.levels(),
            ranges=training.ranges(),
            n_rows=training.n_usable,
            outliers=sorted([*training.outliers, *far_rows(self._model.members[0])]),
            seed=self._seed,
            notes=model_notes(self._model) + self._search_notes,
        )

    @property
    def findings_(self) -> list[Finding]:
        """What the data show, the largest first and the noise last. Worked out when asked for."""
        check_is_fitted(self)
        return self._account.findings

    def add_note(self, note: str) -> None:
        """Add a remark, such as the data's source, which descriptions and the saved file keep."""
        check_is_fitted(self)
        self._search_notes.append(str(note))

    def describe(self) -> str:
        """Return a summary, then each of `findings_` with how sure it is, and what was left out."""
        check_is_fitted(self)
        return inert(self._account.text())

    def plot(self) -> "Figure":
        """Return the main figure of the report, as a figure of matplotlib's pyplot.

        For a series it shows the data, the fit and a forecast. For a table it shows left-out
        predictions against the actual values, and which columns matter. For classes it
        shows how well the probabilities are calibrated, and which columns matter.
        """
        check_is_fitted(self)
        return import_module(self._page).main_figure(self._account)

    def report(self, path: PathLike, *, command: str = "", notes: Sequence[str] = ()) -> None:
        """Write the findings, charts and checks as one HTML file, which needs no network.

        `command` replaces the code that is shown to repeat the fit, and `notes` are listed with
        the data.
        """
        from gpsmith._report.templating import call

        check_is_fitted(self)
        settings = {**self.get_params(), "random_state": self._seed}
        recipe = command or f"{call(type(self).__name__, settings)}.fit(X, y)"
        import_module(self._page).write_model_page(path, self._account, recipe, notes)

    def _repr_html_(self) -> str:
        from gpsmith._report.templating import render

        if not hasattr(self, "kernel_"):
            return estimator_html_repr(self)
        return render(
            "summary.html",
            name=type(self).__name__,
            kernel=str(self.kernel_),
            summary=self._account.summary,
            lines=self._account.lines,
            notes=self._account.notes,
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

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
