"""A Forecaster's state: its settings, and how it fits, takes new rows and finds the future."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gpsmith._estimators.regression import Regression
from gpsmith._forecasting.calendar import MAX_HORIZON
from gpsmith._forecasting.collection import INTERRUPTED, Outcomes, fit_all, report_failures
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.fitting import adopt
from gpsmith._forecasting.frames import learnt_by, read_series, with_levels
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.roles import as_table, find_roles, from_wide
from gpsmith._forecasting.series import Series
from gpsmith._forecasting.settings import make_recipe
from gpsmith._runtime.cautions import SeriesWarning
from gpsmith._runtime.checks import check_count, suggestion
from gpsmith._runtime.files import PathLike
from gpsmith._search.loop import interruption_note
from gpsmith._search.strategies.dtergens.settings import DTERGENS


class Core(BaseEstimator):
    _unfitted: dict[Any, Series]  # the rows of the series that failed, which more rows may mend

    def __init__(
        self,
        *,
        time: str | None = None,
        target: str | Sequence[str] | None = None,
        series: str | None = None,
        covariates: Sequence[str] | None = None,
        holidays: Any = None,
        periods: Sequence[float] | str | None = "auto",
        likelihood: str = "auto",
        bounds: tuple[float | None, float | None] | None = None,
        strategy: str | DTERGENS = "auto",
        max_evaluations: int | str = "auto",
        max_time: float | None = None,
        noise: str | None = None,
        base_kernels: Sequence[Any] | None = None,
        batch_size: int | str = "auto",
        checkpoint: PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ):
        self.time = time
        self.target = target
        self.series = series
        self.covariates = covariates
        self.holidays = holidays
        self.periods = periods
        self.likelihood = likelihood
        self.bounds = bounds
        self.strategy = strategy
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.noise = noise
        self.base_kernels = base_kernels
        self.batch_size = batch_size
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, frame: Any) -> Self:
        """Find a model for each series.

        Parameters
        ----------
        frame : data frame, pandas Series or fitted regressor
            One row for each time and series; or a row for each series and a column for each time.
            Rows after the last target give the covariates' future. A regressor is taken as it is.
        """
        if isinstance(frame, Regression):
            roles, rows = learnt_by(frame._model.training)
            inputs = Inputs(roles, Holidays.read(self.holidays))
            make_recipe(self.get_params(), inputs, 1.0, frame)
            return self._become(inputs, {None: adopt(frame, rows, inputs)}, [], frame)
        table, series = self._long(frame, self.series)
        roles, notes = find_roles(
            table, self.time, self.target, series, self.covariates, self.noise
        )
        inputs = Inputs(roles, Holidays.read(self.holidays))
        collection = read_series(table, roles)
        fits, failures = self._fit_all(inputs, collection, None)
        report_failures(failures, len(fits), "forecast")
        self._become(inputs, fits, notes)
        self._unfitted = {name: collection[name] for name in failures}
        if INTERRUPTED in failures.values():
            notes.append(interruption_note(len(fits), "series"))
        return self

    def _long(self, frame: Any, series: str | None) -> tuple[pd.DataFrame, str | None]:
        table = as_table(frame)
        is_named = self.time in table or self.target is not None
        return (None if is_named else from_wide(table, series)) or (table, series)

    def _fit_all(
        self,
        inputs: Inputs,
        collection: dict[Any, Series],
        given: Any,
        suffix: str = "",
        share: float = 1.0,
    ) -> Outcomes:
        """A free search of a lone series keeps its candidates, in the checkpoint plus `suffix`."""
        recipe, path = make_recipe(self.get_params(), inputs, share, given), self.checkpoint
        if path is not None and recipe.regressor is not None and None in collection:
            if hasattr(recipe.regressor, "checkpoint") and suffix:
                recipe.regressor.checkpoint = f"{path}{suffix}"
            path = None
        return fit_all(recipe, collection, self.n_jobs, path)

    def _become(
        self, inputs: Inputs, fits: dict[Any, Fitted], notes: list[str], given: Any = None
    ) -> Self:
        self._inputs, self._fits, self._notes, self._given = inputs, fits, notes, given
        self._unfitted = {}
        self._cache: dict[Any, Any] = {}  # of whatever follows from the fits
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_fits" in vars(self)

    @property
    def _fitted(self) -> dict[Any, Fitted]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Forecaster is not fitted yet. Call fit first.")
        return self._fits

    def _update(self, frame: Any) -> Self:
        fits, roles = dict(self._fitted), self._inputs.roles
        table = self._long(frame, roles.series)[0]
        if isinstance(frame, pd.Series) and table.shape[1] == 2:
            table = table.set_axis([roles.time.name, roles.target], axis=1)
        inputs = replace(self._inputs, roles=with_levels(roles, table))
        waiting, fresh = dict(self._unfitted), {}
        for name, new in read_series(table, inputs.roles).items():
            if name not in fits:
                fresh[name] = waiting.pop(name).joined(new) if name in waiting else new
                continue
            old = fits[name]
            try:
                fits[name] = old.updated(new, replace(old.inputs, roles=inputs.roles))
            except ValueError:  # such as a zero under a logarithm
                fresh[name] = old.series.joined(new)
        found, failures = (
            self._fit_all(inputs, fresh, self._given, ".update") if fresh else ({}, {})
        )
        report_failures(failures, 0 if None in failures else len(fits), "updated")
        self._become(inputs, fits | found, self._notes, self._given)
        self._unfitted = waiting | {name: fresh[name] for name in failures}
        return self

    def _ahead(self, horizon: int, future: Any) -> list[tuple[Fitted, Series | None]]:
        """Pair each series with its part of `future`.

        Covariates that the user did not name, and that have no future at all, are done without.
        """
        if check_count("horizon", horizon) > MAX_HORIZON:
            raise ValueError(f"horizon is {horizon:,}. Use {MAX_HORIZON:,} at most.")
        fits, roles, futures = self._fitted, self._inputs.roles, {}
        if future is not None:
            table = as_table(future, "future")
            if "time" in table and roles.time.name not in table:
                table = table.rename(columns={"time": roles.time.name})
            futures = read_series(table, with_levels(roles, table), is_future=True)
        if roles.covariates and self.covariates is None and self._given is None:
            upcoming = [*futures.values(), *(fitted.upcoming for fitted in fits.values())]
            has_future = np.sum(~np.isnan(np.vstack([rows.covariates for rows in upcoming])), 0) > 0
            used = {j: name for each in fits.values() for j, name in each.covariates.items()}
            if lacking := [name for j, name in sorted(used.items()) if not has_future[j]]:
                fits = self._without(has_future, lacking)
        by_text = {str(name): rows for name, rows in futures.items()}  # a file's names are text
        return [
            (fitted, by_text.get(str(name), futures.get(None))) for name, fitted in fits.items()
        ]

    def _without(self, kept: np.ndarray, names: list[str]) -> dict[Any, Fitted]:
        warnings.warn(
            f"Left out {', '.join(map(repr, names))}, for lack of future values. Give them in "
            "future= or --future, to use them.",
            SeriesWarning,
            stacklevel=4,
        )
        if (key := ("without", *names)) not in self._cache:
            rows = {  # a constant column is ignored
                name: replace(
                    fitted.series, covariates=np.where(kept, fitted.series.covariates, 0.0)
                )
                for name, fitted in self._fits.items()
            }
            fits, failures = self._fit_all(self._inputs, rows, None, ".without")
            report_failures(failures, len(fits), "forecast")
            self._cache[key] = fits
        return self._cache[key]

    def __getitem__(self, name: Any) -> Self:
        """Return one series' own Forecaster."""
        fits = self._fitted
        if None in fits:
            raise KeyError(f"There is one series, so none is named {name!r}.")
        if name not in fits:
            raise KeyError(
                f"No series that was fitted is named {name!r}.{suggestion(name, map(str, fits))}"
            )
        roles = self._inputs.roles._replace(series=None, wide=())
        own = copy.copy(self).set_params(series=None, checkpoint=None)
        if self._inputs.roles.wide:
            own.target, roles = name, roles._replace(target=name)
        fitted = fits[name]
        series, inputs = replace(fitted.series, name=None), replace(fitted.inputs, roles=roles)
        fitted = replace(fitted, series=series, inputs=inputs)
        return own._become(replace(self._inputs, roles=roles), {None: fitted}, [])

    def __iter__(self) -> Iterator[Any]:
        """Yield the names of the series that were fitted; none, if the data held one series."""
        return (name for name in self._fitted if name is not None)
