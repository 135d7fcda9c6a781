"""The public Forecaster."""

import copy
import time as clock
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gpsmith._data.calendar.grid import MAX_HORIZON
from gpsmith._estimators.arguments import as_level, as_quantiles
from gpsmith._estimators.regression import Regression
from gpsmith._explain.account import Account
from gpsmith._explain.findings import Finding
from gpsmith._forecasting.backtest import Backtest, backtest_all, covariate_lines, summary_of_many
from gpsmith._forecasting.describing import account_of, of_many
from gpsmith._forecasting.frames import learnt_by, read_series, with_levels
from gpsmith._forecasting.holiday_evidence import aligned
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.lone_series import LoneSeries
from gpsmith._forecasting.naming import known_name
from gpsmith._forecasting.notes import notes_on
from gpsmith._forecasting.panel import Outcomes, fit_all, report_failures, tabulate, with_names
from gpsmith._forecasting.recipe import Recipe, on_given_time
from gpsmith._forecasting.roles import as_table, find_roles, from_wide
from gpsmith._forecasting.saving import from_file, to_file
from gpsmith._forecasting.series import Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._formats.forecasts import read_forecaster_file, write_forecaster_file
from gpsmith._formats.model import blaming, restore_settings
from gpsmith._runtime import time_shares
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.cautions import SeriesWarning
from gpsmith._runtime.checks import check_count, check_seconds, resolve_seed, suggestion
from gpsmith._runtime.escapes import inert
from gpsmith._runtime.files import PathLike
from gpsmith._search.loop import interruption_note
from gpsmith._search.strategies.dtergens.settings import DTERGENS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_VALUES = 500_000_000  # in all the sample paths


class Forecaster(LoneSeries, BaseEstimator):
    """Forecast one series or many, with their calendar, holidays and covariates.

    `forecaster[name]` is one series' own Forecaster, which also has a regressor's methods.

    Parameters
    ----------
    time, target, series : str, optional
        Columns. By default the time is "ds" or the one date column, the target is "y" or the last
        column, and the series is "unique_id". A list of targets is a series each.
    covariates : list of str, optional
        Columns whose future values are known. By default all the others that have a future.
    holidays : str or data frame, optional
        A country such as "DE" or "US-NY", or a frame of `date` and `name`.
    periods : "auto" or list of float
        The cycles' lengths, in days for dates. "auto" takes the calendar's, and looks for others.
    likelihood, bounds
        As in `KernelSearchRegressor`.
    strategy, base_kernels, batch_size
        By default a model is a sum of parts such as a trend and cycles. Another strategy, or base
        kernels, has `KernelSearchRegressor` search freely instead.
    max_evaluations : int or "auto"
        The most fits for each series.
    max_time : float, optional
        Seconds for a fit of all the series.
    noise : str, optional
        A column of standard errors.
    checkpoint : path, optional
        A journal of the finished series, from which a fit resumes.
    n_jobs : int, optional
        Workers, through joblib. They never change the result.
    random_state : int, generator or None
    verbose : int
        1 shows a progress bar on stderr.

    Attributes
    ----------
    findings_ : list of Finding
        What the data show; of many series, a dict of such lists by series.
    notes_ : list of str
        How the table was read, and what was left out.
    columns_ : dict
        The kinds of the time, the series' column and the covariates, by name and in that order.
    interrupted_ : bool
        Whether Ctrl-C ended the fit, which then kept what it had.

    Examples
    --------
    >>> days = pd.date_range("2024-01-01", periods=70)
    >>> visits = pd.Series([20.5, 21, 22, 21, 20, 5, 4] * 10, days)
    >>> Forecaster().fit(visits).forecast(7)["mean"].round().tolist()[-3:]
    [20.0, 5.0, 4.0]
    """

    _unfitted: dict[Any, Series]  # the rows of the series that failed, which more rows may mend
    # Fits in which some covariates have no future. They follow updates when next needed.
    _by_past: dict[tuple[str, ...], dict[Any, SeriesModel]]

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
        return self._fit(frame, ())

    def _fit(self, frame: Any, past_only: Collection[str]) -> Self:
        """The command knows beforehand which columns will have no future."""
        if isinstance(frame, Regression):
            roles, rows = learnt_by(frame._model.dataset)
            inputs = Inputs(roles, Holidays.read(self.holidays))
            Recipe.of(self.get_params(), inputs, 1.0, frame)  # which checks the settings
            fits = {None: on_given_time(rows, inputs, frame._selection)}
            return self._become(inputs, fits, [], frame, interrupted=frame._selection.interrupted)
        table, series = self._long(frame, self.series)
        table, roles, notes = find_roles(
            table, self.time, self.target, series, self.covariates, self.noise
        )
        roles = roles.without_future(past_only)
        panel = read_series(table, roles)
        inputs = Inputs(roles, aligned(Holidays.read(self.holidays), panel.values(), roles))
        fits, failures, interrupted = self._fit_all(inputs, panel, None)[1]
        report_failures(failures, len(fits), "forecast")
        if interrupted and len(panel) > 1:
            notes.append(interruption_note(len(fits), "series"))
        self._become(inputs, fits, notes, interrupted=interrupted)
        self._unfitted = {name: panel[name] for name in failures}
        return self

    @property
    def notes_(self) -> list[str]:
        if None in self._fitted:
            return self._notes + notes_on(self._fits[None])
        counts = Counter(each.model.lead.likelihood.name for each in self._fits.values())
        likelihoods = ", ".join(f"{name} ({n:,})" for name, n in counts.most_common())
        return [*self._notes, f"Fitted {len(self._fits):,} series.", f"Likelihoods: {likelihoods}."]

    @property
    def columns_(self) -> dict[str, str]:
        roles = next(iter(self._fitted.values())).inputs.roles
        series = {} if roles.series is None else {roles.series: "category"}
        return {
            roles.time.name: roles.time.kind,
            **series,
            **{c.name: c.kind for c in roles.covariates},
        }

    @property
    def interrupted_(self) -> bool:
        return bool(self._fitted) and self._interrupted

    def forecast(
        self,
        horizon: int,
        future: Any = None,
        *,
        level: float = 0.95,
        quantiles: Sequence[float] | None = None,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """Return the series' column if there is one, `time`, `mean`, `lower`, `upper`, `q0.1`, ….

        Parameters
        ----------
        horizon : int
            The steps after each series' last known target.
        future : data frame, optional
            The times and the covariates' values, with the series' column if they differ by series.
        level : float
            The probability that `lower` and `upper` hold a new observation.
        quantiles : list of float, optional
        cumulative : bool
            Forecast running totals, with their own intervals.
        """
        asked = [] if quantiles is None or not np.size(quantiles) else as_quantiles(quantiles)
        asked = list(dict.fromkeys(map(float, asked)))
        levels = [(1 - as_level(level)) / 2, (1 + level) / 2, *asked]
        names = ["mean", "lower", "upper", *(f"q{q}" for q in asked)]
        summary = partial(SeriesModel.summarise, levels=levels, cumulative=bool(cumulative))
        return self._table(summary, horizon, future, names)

    def sample(
        self, horizon: int, future: Any = None, *, n_samples: int = 1000, random_state: Any = None
    ) -> pd.DataFrame:
        """Draw paths of new observations: a column for each, indexed by the series and the time."""
        size = check_count("n_samples", n_samples) * check_count("horizon", horizon)
        if size * len(self._fitted) > _MAX_VALUES:
            raise ValueError(
                f"The paths would hold {size * len(self._fits):,} values, and the limit is "
                f"{_MAX_VALUES:,}. Lower n_samples or the horizon."
            )
        draw = partial(SeriesModel.sample, n_samples=n_samples, seed=resolve_seed(random_state))
        table = self._table(draw, horizon, future, list(range(n_samples)))
        return table.set_index(list(table.columns[:-n_samples]))

    def update(self, frame: Any, y: Any = None, noise: Any = None) -> Self:
        """Take new rows. A row at a known time replaces the old one.

        A series keeps its model, unless its rows have grown by an eighth or the new ones surprise
        it. Then it is fitted afresh, as a new series is. With `y`, the arguments are those of a
        regressor's `update`. A value that the bounds or the likelihood rule out is an error, and
        then nothing changes.
        """
        fits, roles = dict(self._fitted), self._table_inputs.roles
        if y is not None:
            frame, roles = self._with_target(frame, y, noise)
        table = self._long(frame, roles.series)[0]
        if isinstance(frame, pd.Series) and table.shape[1] == 2:
            table = table.set_axis([roles.time.name, roles.target], axis=1)
        inputs = replace(self._table_inputs, roles=with_levels(roles, table))
        waiting, fresh = dict(self._unfitted), {}
        panel = read_series(table, inputs.roles, known=[*fits, *waiting])
        recipe = Recipe.of(self.get_params(), inputs, 1.0, self._given)
        for name, new in panel.items():
            try:
                recipe.check(new)
            except ValueError as error:
                raise ValueError(f"Series {name!r}: " * (name is not None) + str(error)) from None
        for name, new in panel.items():
            if name in waiting or name not in fits:
                fresh[name] = waiting.pop(name).joined(new) if name in waiting else new
            elif updated := fits[name].updated(new, inputs):
                fits[name] = updated
            else:
                fresh[name] = fits[name].series.joined(new)
        found, failures = dict[Any, SeriesModel](), dict[Any, str]()
        if fresh:
            found, failures, _ = self._fit_all(inputs, fresh, self._given, ".update")[1]
        report_failures(failures, 0 if None in failures else len(fits), "updated")
        by_past = self._by_past
        self._become(inputs, fits | found, self._notes, self._given, interrupted=self._interrupted)
        self._by_past = by_past
        self._unfitted = waiting | {name: fresh[name] for name in failures}
        return self

    def backtest(self, horizon: int, future: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Fit afresh without the latest rows, and forecast those from several origins.

        The columns are the series, `origin`, `time`, `actual`, `mean`, `median`, `lower`, `upper`,
        `seasonal_naive` and `last_value`. `attrs["summary"]` has the scores and a verdict in words.
        It knows the future of only those covariates that `forecast` would, given the same `future`.
        """
        results = self._backtests(check_count("horizon", horizon), future, as_level(level))
        table = pd.concat([result.table for result in results.values()], ignore_index=True)
        table = with_names(
            table, self._table_inputs.roles, {n: len(r.table) for n, r in results.items()}
        )
        lines = results[None].lines() if None in results else summary_of_many([*results.values()])
        if n := sum(result.split.horizon < horizon for result in results.values()):
            subject = "The series is" if None in results else f"{n:,} of the series are"
            lines.append(f"{subject} too short to test all {horizon:,} steps.")
        if self._given is not None and not hasattr(self._given, "strategy"):
            lines.append(
                "The kernel is the model's own. If all the rows chose it, this flatters it."
            )
        lines += covariate_lines(self._inputs_given(self._futures(future)).roles)
        table.attrs["summary"] = "\n".join(lines)
        return table

    def describe(self) -> str:
        """Say what the model found: trend, cycles, holidays and covariates; of many, in brief."""
        if None in self._fitted:
            summary, lines = self._account.summary, self._account.lines
        else:
            summary, lines = of_many(self._fitted, self._account_of)
        return inert("\n".join([summary, *map(str, lines), *self.notes_]))

    @property
    def findings_(self) -> list[Finding] | dict[Any, list[Finding]]:
        if None in self._fitted:
            return self._account.findings
        if "findings" not in self._cache:
            self._cache["findings"] = {name: self._account_of(name).findings for name in self._fits}
        return self._cache["findings"]

    def plot(self, horizon: int | None = None, future: Any = None) -> "Figure":
        """Return a figure of matplotlib's pyplot, with the latest rows and the forecast.

        Of many series it shows the first six.
        """
        from gpsmith._forecasting.pages import figure

        return figure(self, horizon, future)

    def report(
        self,
        path: PathLike,
        horizon: int | None = None,
        future: Any = None,
        *,
        level: float = 0.95,
        backtest: bool = True,
    ) -> None:
        """Write the findings, the forecast and its backtest as one HTML file.

        For many series it opens with a table of them, the worst backtest first.
        """
        from gpsmith._forecasting.pages import write_report

        write_report(self, path, horizon, future, as_level(level), backtest)

    def save(self, path: PathLike) -> None:
        """Write the models and their rows as JSON, which `gpsmith.load` opens."""
        fits, settings = self._fitted, self.get_params()
        body = to_file(
            settings, self._table_inputs, fits, self._unfitted, self._notes, self._interrupted
        )
        write_forecaster_file(path, body, read_forecaster)

    def __getitem__(self, name: Any) -> Self:
        """Return one series' own Forecaster."""
        fits = self._fitted
        if None in fits:
            raise KeyError(f"There is one series, so none is named {name!r}.")
        if (name := known_name(name, fits)) not in fits:
            raise KeyError(
                f"No series that was fitted is named {name!r}.{suggestion(name, map(str, fits))}"
            )
        roles = self._table_inputs.roles._replace(series=None, wide=())
        own = copy.copy(self).set_params(series=None, checkpoint=None)
        if self._table_inputs.roles.wide:
            own.target, roles = name, roles._replace(target=name)
        fitted = fits[name]
        series, inputs = replace(fitted.series, name=None), replace(self._table_inputs, roles=roles)
        return own._become(inputs, {None: SeriesModel(series, inputs, fitted.selection)}, [])

    def __iter__(self) -> Iterator[Any]:
        """Yield the names of the series that were fitted; none, if the data held one series."""
        return (name for name in self._fitted if name is not None)

    def _long(self, frame: Any, series: str | None) -> tuple[pd.DataFrame, str | None]:
        table = as_table(frame)
        is_named = self.time in table or self.target is not None
        return (None if is_named else from_wide(table, series)) or (table, series)

    def _fit_all(
        self,
        inputs: Inputs,
        panel: dict[Any, Series],
        given: Any,
        suffix: str = "",
        share: float = 1.0,
    ) -> tuple[Recipe, Outcomes]:
        """A kernel search of a lone series keeps its candidates in the checkpoint plus `suffix`."""
        recipe, path = Recipe.of(self.get_params(), inputs, share, given), self.checkpoint
        own = None
        if path is not None and not recipe.by_parts and None in panel:
            own, path = f"{path}{suffix}", None
        recipe = replace(recipe, request=replace(recipe.request, checkpoint=own))
        return recipe, fit_all(recipe, panel, self.n_jobs, path)

    def _become(
        self,
        inputs: Inputs,
        fits: dict[Any, SeriesModel],
        notes: list[str],
        given: Any = None,
        *,
        interrupted: bool = False,
    ) -> Self:
        self._table_inputs, self._fits, self._notes = inputs, fits, notes
        self._given, self._interrupted = given, interrupted
        self._unfitted = {}
        self._by_past = {}
        self._cache: dict[Any, Any] = {}  # of whatever follows from the fits
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_fits" in vars(self)

    @property
    def _fitted(self) -> dict[Any, SeriesModel]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Forecaster is not fitted yet. Call fit first.")
        return self._fits

    @property
    def _account(self) -> Account:
        lone = self._lone
        if "account" not in self._cache:
            self._cache["account"] = account_of(lone, self.periods)
        return self._cache["account"]

    def _account_of(self, name: Any) -> Account:
        """That of one series among many is not kept, as it holds several matrices."""
        return account_of(self._fits[name].fresh(), self.periods)

    def _table(
        self, compute: Callable[..., Floats], horizon: int, future: Any, columns: list[Any]
    ) -> pd.DataFrame:
        return tabulate(compute, self._ahead(horizon, future), horizon, columns, self.n_jobs)

    def _backtests(self, horizon: int, future: Any, level: float) -> dict[Any, Backtest]:
        inputs = self._inputs_given(self._futures(future))

        def fit(early: dict[Any, Series]) -> tuple[Recipe, Outcomes]:
            # The number of rows depends on the horizon, so it is part of a journal's name.
            suffix = f".backtest{sum(len(series.y) for series in early.values())}"
            return self._fit_all(inputs, early, self._given, suffix, time_shares.BACKTEST_FITS)

        whole = {name: fitted.series for name, fitted in self._fitted.items()}
        if (key := ("backtest", horizon, level, *inputs.roles.past_only)) not in self._cache:
            deadline = clock.time() + check_seconds("max_time", self.max_time)
            self._cache[key] = backtest_all(whole, fit, horizon, level, deadline, self.n_jobs)
        return self._cache[key]

    def _futures(self, future: Any) -> dict[Any, Series]:
        fits, roles = self._fitted, self._table_inputs.roles
        if future is None:
            return {}
        table = as_table(future, "future")
        if "time" in table and roles.time.name not in table:
            table = table.rename(columns={"time": roles.time.name})
        return read_series(table, with_levels(roles, table), is_future=True, known=fits)

    def _inputs_given(self, futures: dict[Any, Series]) -> Inputs:
        """Mark the covariates that the user did not name, and that have no future at all."""
        inputs, fits = self._table_inputs, self._fitted.values()
        if not inputs.roles.covariates or self.covariates is not None or self._given is not None:
            return inputs
        upcoming = [*futures.values(), *(fitted.upcoming for fitted in fits)]
        n_known = np.sum(~np.isnan(np.vstack([rows.covariates for rows in upcoming])), axis=0)
        lacking = {name for each in fits for j, name in each.covariates.items() if not n_known[j]}
        return replace(inputs, roles=inputs.roles.without_future(lacking)) if lacking else inputs

    def _ahead(self, horizon: int, future: Any) -> list[tuple[SeriesModel, Series | None]]:
        """Pair each series with its part of `future`."""
        if check_count("horizon", horizon) > MAX_HORIZON:
            raise ValueError(f"horizon is {horizon:,}. Use {MAX_HORIZON:,} at most.")
        fits, futures = self._fitted, self._futures(future)
        if (inputs := self._inputs_given(futures)) is not self._table_inputs:
            warnings.warn(
                f"Used only the past of {', '.join(map(repr, inputs.roles.past_only))}, for lack "
                "of future values. If you know them, give them in future= or --future.",
                SeriesWarning,
                stacklevel=4,
            )
            fits = self._fits_by_past(inputs)
        return [(fitted, futures.get(name, futures.get(None))) for name, fitted in fits.items()]

    def _fits_by_past(self, inputs: Inputs) -> dict[Any, SeriesModel]:
        key, fits = tuple(inputs.roles.past_only), {}
        for name, old in self._by_past.get(key, {}).items():
            series = self._fits[name].series
            if new := old if old.series is series else old.updated(series, inputs):
                fits[name] = replace(new, series=series)
        if stale := {name: each.series for name, each in self._fits.items() if name not in fits}:
            found, failures, _ = self._fit_all(inputs, stale, None, ".without")[1]
            report_failures(failures, len(fits := fits | found), "forecast")
        self._by_past = {key: {name: fits[name] for name in self._fits if name in fits}}
        return self._by_past[key]


def read_forecaster(content: bytes, path: PathLike) -> Forecaster:
    body = read_forecaster_file(content, path)
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        inputs, fits, waiting = from_file(body)
        forecaster = Forecaster(holidays=inputs.holidays and inputs.holidays.as_given())
        forecaster.set_params(**restore_settings(body.settings))
        forecaster._become(inputs, fits, body.notes, interrupted=body.interrupted)
        forecaster._unfitted = waiting
        return forecaster
