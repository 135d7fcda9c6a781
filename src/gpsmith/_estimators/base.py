"""What all the estimators do once they are fitted."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from gpsmith._data.columns import own_columns
from gpsmith._data.dataset import Dataset
from gpsmith._estimators.arguments import GivenRows, as_frame, matching_frame
from gpsmith._estimators.predicting import HasModel
from gpsmith._estimators.requests import read_rows_for
from gpsmith._estimators.summary import FitSummary, summarise
from gpsmith._explain.findings import Finding
from gpsmith._formats.model import Saved, write_model
from gpsmith._runtime.escapes import inert
from gpsmith._runtime.files import PathLike
from gpsmith._runtime.workers import threads_for
from gpsmith._search.result import Selection
from gpsmith._selection.pipeline import select_model
from gpsmith._selection.request import Assumptions, Request
from gpsmith._selection.update import update_model
from gpsmith._tables.frames import typed_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GPEstimator(HasModel, BaseEstimator):
    """A subclass reads the rows and explains the model, and names the module that draws it."""

    n_inducing: Any
    _page: ClassVar[str]

    def _read(self, frame: pd.DataFrame, given: GivenRows, **roles: Any) -> Dataset:
        raise NotImplementedError

    def _request(self, changes: Mapping[str, Any] = {}) -> Request:
        """Return the checked settings, with some `changes` to them."""
        raise NotImplementedError

    def _fit(self, X: Any, given: GivenRows) -> Self:
        started, request = time.time(), self._request()
        frame, named = as_frame(X)
        frame = typed_frame(frame)[0] if named else frame
        dataset = self._read(frame, given, **read_rows_for(request))
        request = self._request_for(request, given.y, dataset)
        with threads_for(len(dataset.rows)):
            return self._adopt(select_model(dataset, request, started), named)

    def _request_for(self, request: Request, y: Any, dataset: Dataset) -> Request:
        """Add what the way in which `y` is written says of it."""
        return request

    def _take_in(self, dataset: Dataset) -> Self:
        model = update_model(self._model, dataset, self.n_inducing)
        notes = list(self._selection.notes)
        return self._adopt(replace(self._selection, model=model, notes=notes), self._named)

    def _assumptions(self) -> Assumptions:
        raise NotImplementedError

    def _explain(self, selection: Selection) -> Any:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, selection: Selection, named: bool) -> Self:
        """Become fitted. Whatever can fail does so before anything changes."""
        self._explanation = self._explain(selection)
        self._result, self._named = selection, named
        names = [column.name for column in own_columns(selection.model.dataset.columns)]
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    @property
    def _selection(self) -> Selection:
        check_is_fitted(self)
        return self._result

    @property
    def _account(self) -> Any:
        check_is_fitted(self)
        return self._explanation

    def _frame(self, X: Any) -> pd.DataFrame:
        return matching_frame(X, self._model.dataset.columns, self._named, type(self).__name__)

    @property
    def summary_(self) -> FitSummary:
        """The columns and rows that the fit used, its seed and its notes."""
        return summarise(self._selection)

    @property
    def findings_(self) -> list[Finding]:
        """What the data show, the largest first and the noise last. Worked out when asked for."""
        return self._account.findings

    def sensitivity(self) -> pd.DataFrame:
        """Return Sobol's indices of the prediction, with a row for each input.

        `main` is the share of the prediction's variance that an input explains alone, and `total`
        adds its interactions. The inputs are taken to be independent, each distributed as in
        training. Where they are correlated, that asks the model about rows unlike any it has seen.
        A classifier's indices are of all its classes' probabilities together.
        """
        attribution = self._account.attribution
        names = pd.Index(attribution.function.names, name="input")
        table = pd.DataFrame(attribution.indices._asdict(), names)
        return table.rename_axis(columns="if independent")

    def _contributions(self, X: Any, output: int) -> pd.DataFrame:
        frame, attribution = self._frame(X), self._account.attribution
        names = ["(base)", *attribution.function.names]
        if not len(frame):
            return pd.DataFrame(index=frame.index, columns=names, dtype=float)
        base, values, errors = attribution.explainer(output).explain(self._model.inputs(frame))
        table = pd.DataFrame(np.insert(values, 0, base, axis=1), frame.index, names)
        table.attrs["standard_error"] = float(errors.max())
        return table

    def add_note(self, note: str) -> None:
        """Add a remark, such as the data's source, which descriptions and the saved file keep."""
        self._selection.notes.append(str(note))

    def describe(self) -> str:
        """Return a summary, then each of `findings_` with how sure it is, and what was left out."""
        return inert(self._account.text())

    def plot(self) -> "Figure":
        """Return the main figure of the report, as a figure of matplotlib's pyplot.

        For a series it shows the data, the fit and a forecast. For a table it shows left-out
        predictions against the actual values, and which columns matter. For classes it
        shows how well the probabilities are calibrated, and which columns matter.
        """
        return import_module(self._page).main_figure(self._account)

    def report(self, path: PathLike, *, command: str = "", notes: Sequence[str] = ()) -> None:
        """Write the findings, charts and checks as one HTML file, which needs no network.

        `command` replaces the code that is shown to repeat the fit, and `notes` are listed with
        the data.
        """
        from gpsmith._report.templating import call

        settings = {**self.get_params(), "random_state": self._selection.seed}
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

    def save(self, path: PathLike) -> None:
        """Write the model and its training rows as JSON, which `gpsmith.load` opens.

        A subclass is saved as the gpsmith class that it extends.
        """
        check_is_fitted(self)
        base = next(kind for kind in type(self).mro() if vars(kind).get("_is_public"))
        settings = {name: getattr(self, name) for name in base._get_param_names()}  # type: ignore[attr-defined]
        write_model(path, Saved(base.__name__, settings, self._named, self._selection))
