"""The public Forecaster."""

import copy
import time as clock
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from gpsmith._data.calendar.grid import MAX_HORIZON
from gpsmith._estimators.arguments import as_level, as_quantiles
from gpsmith._estimators.predicting import PredictsNumbers
from gpsmith._explain.account import Account
from gpsmith._explain.findings import Finding
from gpsmith._forecasting.backtest import Backtest, backtest_all, covariate_lines, summary_of_many
from gpsmith._forecasting.describing import account_of, of_many
from gpsmith._forecasting.fitted_panel import FitAll, FittedPanel
from gpsmith._forecasting.frames import learnt_by, read_series, with_levels
from gpsmith._forecasting.futures import count_actuals, read_futures
from gpsmith._forecasting.holiday_evidence import aligned
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.joint_backtest import backtest_jointly
from gpsmith._forecasting.ledger import Ledger, read_rows, with_gathering
from gpsmith._forecasting.lone_series import LoneSeries
from gpsmith._forecasting.naming import known_name
from gpsmith._forecasting.notes import ManyNotes, borrowing_note, notes_on, notes_on_many
from gpsmith._forecasting.panel import Outcomes, fit_all, with_names
from gpsmith._forecasting.prospect import MAX_VALUES, PanelProspect
from gpsmith._forecasting.recipe import Recipe, on_given_time
from gpsmith._forecasting.roles import as_table, find_roles, from_wide, read_keys
from gpsmith._forecasting.saving import from_file, to_file
from gpsmith._forecasting.series import Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._forecasting.settings import Settings
from gpsmith._formats.forecasts import read_forecaster_file, write_forecaster_file
from gpsmith._formats.model import blaming, restore_settings
from gpsmith._runtime import time_shares
from gpsmith._runtime.cautions import SeriesWarning
from gpsmith._runtime.checks import check_count, check_seconds, resolve_seed, suggestion
from gpsmith._runtime.escapes import inert
from gpsmith._runtime.files import PathLike
from gpsmith._search.loop import interruption_note
from gpsmith._search.strategies.dtergens.settings import DTERGENS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Forecaster(LoneSeries, Settings):
    """Forecast one series or many, with their calendar, holidays and covariates.

    `forecaster[name]` is one series' own Forecaster, which also has a regressor's methods. It
    forecasts as if the series stood alone: it borrows nothing, and is not made to add up.

    Parameters
    ----------
    time, target : str, optional
        Columns. By default the time is "ds" or the one date column, and the target is "y" or the
        last column. A list of targets is a series each.
    series : str or list of str, optional
        The keys: columns that name each series. By default "unique_id". With several, a series'
        name is a tuple.
    totals : True or list of lists of str, optional
        Sums to forecast too, so that all add up. Each list has the keys that a sum keeps, as in
        `[[], ["state"]]`. True is every leading part of `series`. Other keys read "(all)".
    aggregate : {"sum", "mean"}, optional
        What to make of the rows that share a series and a time.
    absent : {"zero", "missing"}, optional
        What a time without a row means.
    freq : str, optional
        A pandas frequency, in place of the inferred one. With `aggregate`, rows are gathered
        into it.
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
        The kinds of the time, the keys and the covariates, by name and in that order.
    roles_ : dict
        The names of the columns "time", "target" and "noise", and a list of those of "series".
    interrupted_ : bool
        Whether Ctrl-C ended the fit, which then kept what it had.

    Examples
    --------
    >>> days = pd.date_range("2024-01-01", periods=70)
    >>> visits = pd.Series([20.5, 21, 22, 21, 20, 5, 4] * 10, days)
    >>> Forecaster().fit(visits).forecast(7)["mean"].round().tolist()[-3:]
    [20.0, 5.0, 4.0]
    """

    def __init__(
        self,
        *,
        time: str | None = None,
        target: str | Sequence[str] | None = None,
        series: str | Sequence[str] | None = None,
        totals: bool | Sequence[Sequence[str]] | None = None,
        aggregate: str | None = None,
        absent: str | None = None,
        freq: str | None = None,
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
        self.totals = totals
        self.aggregate = aggregate
        self.absent = absent
        self.freq = freq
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
        if isinstance(frame, PredictsNumbers) and not isinstance(frame, Forecaster):
            roles, rows = learnt_by(frame._model.dataset)
            inputs = Inputs(roles, Holidays.read(self.holidays))
            Recipe.of(self.get_params(), inputs, 1.0, frame)  # which checks the settings
            lone = on_given_time(rows, inputs, frame._selection)
            return self._become(FittedPanel.of_one(lone), [], frame)
        table, keys = self._long(frame, read_keys(self.series))
        named = self.time, self.target, keys, self.covariates, self.noise
        table, roles, notes = find_roles(table, *named, aggregates=self.aggregate is not None)
        roles = with_gathering(roles.without_future(past_only), self.get_params())
        ledger = Ledger.of(table, roles)
        inputs = Inputs(roles, aligned(Holidays.read(self.holidays), ledger.panel.values(), roles))
        fitted = FittedPanel.empty(inputs).taking(ledger, inputs, self._fitter(inputs), "forecast")
        if fitted.interrupted and len(ledger.panel) > 1:
            notes.append(interruption_note(len(fitted.fits), "series"))
        return self._become(fitted, notes)

    @property
    def notes_(self) -> list[str]:
        notes = [*self._notes, *self._panel.ledger.notes]
        if None in self._fitted:
            return notes + notes_on(self._fitted[None])
        return notes + self._notes_on_many.summary

    @property
    def columns_(self) -> dict[str, str]:
        roles = self._panel.inputs.roles
        return {
            roles.time.name: roles.time.kind,
            **dict.fromkeys(roles.keys, "category"),
            **{c.name: c.kind for c in roles.covariates},
        }

    @property
    def roles_(self) -> dict[str, Any]:
        roles = self._panel.inputs.roles
        target = list(roles.wide) or roles.target
        keys = [] if roles.wide else list(roles.keys)
        return {"time": roles.time.name, "target": target, "series": keys, "noise": roles.noise}

    @property
    def interrupted_(self) -> bool:
        return self._panel.interrupted

    def forecast(
        self,
        horizon: int,
        future: Any = None,
        *,
        level: float = 0.95,
        quantiles: Sequence[float] | None = None,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """Return the keys if there are any, `time`, `mean`, `lower`, `upper`, `q0.1`, ….

        Parameters
        ----------
        horizon : int
            The steps after each series' last known target; with `totals` or `absent="zero"`, after
            the table's last.
        future : data frame, optional
            The times and the covariates' values, with the keys by which they differ.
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
        found = self._prospect(horizon, future).summaries(levels, bool(cumulative))
        return found.table(self._panel.inputs.roles, names)

    def sample(
        self, horizon: int, future: Any = None, *, n_samples: int = 1000, random_state: Any = None
    ) -> pd.DataFrame:
        """Draw paths of new observations: a column for each, indexed by the keys and the time.

        The series' paths move together as their past errors did, and each adds up to its totals.
        """
        size = check_count("n_samples", n_samples) * check_count("horizon", horizon)
        size *= len(self._panel.ledger.panel)
        if size > MAX_VALUES:
            raise ValueError(
                f"The paths would hold {size:,} values, and the limit is "
                f"{MAX_VALUES:,}. Lower n_samples or the horizon."
            )
        found = self._prospect(horizon, future).paths(n_samples, resolve_seed(random_state))
        table = found.table(self._panel.inputs.roles, list(range(n_samples)))
        return table.set_index(list(table.columns[:-n_samples]))

    def update(self, frame: Any, y: Any = None, noise: Any = None) -> Self:
        """Take new rows. A row at a known time replaces the old one.

        A series keeps its model, unless its rows have grown by an eighth or the new ones surprise
        it. Then it is fitted afresh, as a new series is. With `y`, the arguments are those of a
        regressor's `update`. A value that the bounds or the likelihood rule out is an error, and
        then nothing changes.
        """
        old, roles = self._panel, self._panel.inputs.roles
        if y is not None:
            frame, roles = self._with_target(frame, y, noise)
        table = self._long(frame, roles.keys)[0]
        if isinstance(frame, pd.Series) and table.shape[1] == 2:
            table = table.set_axis([roles.time.name, roles.target], axis=1)
        inputs = replace(old.inputs, roles=with_levels(roles, table))
        if self._given is None:
            rows, notes = read_rows(table, inputs.roles, old.ledger.rows)
        else:  # a regressor's rows may share a time
            rows, notes = read_series(table, inputs.roles), []
        ledger = old.ledger.extended(rows, inputs.roles, notes)
        recipe = Recipe.of(self.get_params(), inputs, 1.0, self._given)
        for name in filter(ledger.panel.__contains__, rows):
            try:
                recipe.check(ledger.panel[name] if ledger.log else rows[name])
            except ValueError as error:
                raise ValueError(f"Series {name!r}: " * (name is not None) + str(error)) from None
        fit = self._fitter(inputs, self._given, ".update")
        fitted, by_past = old.taking(ledger, inputs, fit, "updated", self.n_jobs), self._by_past
        self._become(fitted, self._notes, self._given)._by_past = by_past
        return self

    def backtest(self, horizon: int, future: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Fit afresh without the latest rows, and forecast those from several origins.

        The columns are the keys, `origin`, `time`, `actual`, `mean`, `median`, `lower`, `upper`,
        `seasonal_naive` and `last_value`. `attrs["summary"]` has the scores and a verdict in words.
        It knows the future of only those covariates that `forecast` would, given the same `future`.
        """
        results = self._backtests(check_count("horizon", horizon), future, as_level(level))
        table = pd.concat([result.table for result in results.values()], ignore_index=True)
        table = with_names(
            table, self._panel.inputs.roles, {n: len(r.table) for n, r in results.items()}
        )
        lines = results[None].lines() if None in results else summary_of_many([*results.values()])
        if n := sum(result.split.horizon < horizon for result in results.values()):
            subject = "The series is" if None in results else f"{n:,} of the series are"
            lines.append(f"{subject} too short to test all {horizon:,} steps.")
        if n := len(self._panel.loans.keys() & results.keys()) * (
            not self._panel.inputs.roles.totals
        ):
            lines.append(f"{n:,} of the series were tested without what they borrow.")
        if self._given is not None and not hasattr(self._given, "strategy"):
            lines.append(
                "The kernel is the model's own. If all the rows chose it, this flatters it."
            )
        lines += covariate_lines(self._inputs_given(read_futures(future, self._panel)).roles)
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
            self._cache["findings"] = {
                name: self._account_of(name).findings for name in self._fitted
            }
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

        For many series it opens with their total, and then a table of them all.
        """
        from gpsmith._forecasting.pages import write_report

        write_report(self, path, horizon, future, as_level(level), backtest)

    def save(self, path: PathLike) -> None:
        """Write the models and their rows as JSON, which `gpsmith.load` opens."""
        body = to_file(self.get_params(), self._panel, self._notes)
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
        inputs, loan = self._panel.inputs, self._panel.loans.get(name)
        roles = inputs.roles._replace(keys=(), wide=(), totals=())
        own = copy.copy(self).set_params(series=None, totals=None, checkpoint=None)
        if inputs.roles.is_total(name):
            own.bounds, roles = None, roles._replace(bounds=None)
        if inputs.roles.wide:
            own.target, roles = name, roles._replace(target=name)
        series, inputs = replace(fits[name].series, name=None), replace(inputs, roles=roles)
        log = self._panel.ledger.log.get(name)
        fitted = FittedPanel.of_one(SeriesModel(series, inputs, fits[name].selection), log)
        return own._become(fitted, [borrowing_note(loan)] if loan else [])

    def __iter__(self) -> Iterator[Any]:
        """Yield the names of the series that were fitted; none, if the data held one series."""
        return (name for name in self._fitted if name is not None)

    def _long(self, frame: Any, keys: tuple[str, ...]) -> tuple[pd.DataFrame, tuple[str, ...]]:
        table = as_table(frame)
        is_named = self.time in table or self.target is not None
        return (None if is_named else from_wide(table, keys)) or (table, keys)

    def _fitter(
        self, inputs: Inputs, given: Any = None, suffix: str = "", share: float = 1.0
    ) -> FitAll:
        return lambda panel: self._fit_all(inputs, panel, given, suffix, share)[1]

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

    def _become(self, fitted: FittedPanel, notes: list[str], given: Any = None) -> Self:
        self._state, self._notes, self._given = fitted, notes, given
        # Fits in which some covariates have no future. They follow updates when next needed.
        self._by_past: FittedPanel | None = None
        self._cache: dict[Any, Any] = {}  # of whatever follows from the fits
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    @property
    def _panel(self) -> FittedPanel:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This Forecaster is not fitted yet. Call fit first.")
        return self._state

    @property
    def _fitted(self) -> dict[Any, SeriesModel]:
        return self._panel.fits

    @property
    def _notes_on_many(self) -> ManyNotes:
        if "notes" not in self._cache:
            self._cache["notes"] = notes_on_many(self._panel)
        return self._cache["notes"]

    @property
    def _account(self) -> Account:
        lone = self._lone
        if "account" not in self._cache:
            self._cache["account"] = account_of(lone, self.periods)
        return self._cache["account"]

    def _account_of(self, name: Any) -> Account:
        """That of one series among many is not kept, as it holds several matrices."""
        return account_of(self._fitted[name].fresh(), self.periods)

    def _backtests(self, horizon: int, future: Any, level: float) -> dict[Any, Backtest]:
        inputs = self._inputs_given(read_futures(future, self._panel))

        def fit(early: dict[Any, Series]) -> tuple[Recipe, Outcomes]:
            # The number of rows depends on the horizon, so it is part of a journal's name.
            suffix = f".backtest{sum(len(series.y) for series in early.values())}"
            return self._fit_all(inputs, early, self._given, suffix, time_shares.BACKTEST_FITS)

        if (key := ("backtest", horizon, level, *inputs.roles.past_only)) in self._cache:
            return self._cache[key]
        limits = horizon, level, clock.time() + check_seconds("max_time", self.max_time)
        if inputs.roles.totals:
            fitter = self._fitter(inputs, None, "", time_shares.BACKTEST_FITS)
            found = backtest_jointly(self._panel.ledger, inputs, fitter, self.n_jobs, *limits)
        else:
            whole = {name: fitted.series for name, fitted in self._fitted.items()}
            found = backtest_all(whole, fit, *limits, self.n_jobs)
        return self._cache.setdefault(key, found)

    def _inputs_given(self, futures: dict[Any, Series]) -> Inputs:
        """Mark the covariates that the user did not name, and that have no future at all."""
        inputs, fits = self._panel.inputs, self._fitted.values()
        if not inputs.roles.covariates or self.covariates is not None or self._given is not None:
            return inputs
        upcoming = [*futures.values(), *(fitted.upcoming for fitted in fits)]
        is_blank = np.sum(~np.isnan(np.vstack([rows.covariates for rows in upcoming])), 0) == 0
        lacking = {name for each in fits for j, name in each.covariates.items() if is_blank[j]}
        return replace(inputs, roles=inputs.roles.without_future(lacking)) if lacking else inputs

    def _prospect(self, horizon: int, future: Any) -> PanelProspect:
        if check_count("horizon", horizon) > MAX_HORIZON:
            raise ValueError(f"horizon is {horizon:,}. Use {MAX_HORIZON:,} at most.")
        fitted, futures = self._panel, read_futures(future, self._panel)
        if future is not None and (n := count_actuals(as_table(future), fitted)):
            warnings.warn(
                f"future has {n:,} actual values of {fitted.inputs.roles.target!r}, which this "
                "forecast does not use. To forecast from them, give them to update first.",
                SeriesWarning,
                stacklevel=3,
            )
        if (inputs := self._inputs_given(futures)) is not fitted.inputs:
            warnings.warn(
                f"Used only the past of {', '.join(map(repr, inputs.roles.past_only))}, for lack "
                "of future values. If you know them, give them in future= or --future.",
                SeriesWarning,
                stacklevel=3,
            )
            old, fit = self._by_past, self._fitter(inputs, None, ".without")
            if old is None or old.inputs.roles.past_only != inputs.roles.past_only:
                old = FittedPanel.empty(inputs)
            fitted = self._by_past = old.taking(fitted.ledger, inputs, fit, "forecast", self.n_jobs)
        return PanelProspect.of(fitted, futures, horizon, self.n_jobs)


def read_forecaster(content: bytes, path: PathLike) -> Forecaster:
    body = read_forecaster_file(content, path)
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        fitted = from_file(body)
        holidays = fitted.inputs.holidays
        forecaster = Forecaster(holidays=holidays and holidays.as_given())
        return forecaster.set_params(**restore_settings(body.settings))._become(fitted, body.notes)
