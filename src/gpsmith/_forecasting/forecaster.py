"""The public Forecaster."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from gpsmith._estimators.arguments import as_quantiles
from gpsmith._explain.account import Account
from gpsmith._explain.findings import Finding
from gpsmith._forecasting.backtest import summary_of_many
from gpsmith._forecasting.describing import account_of, of_many
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.fitting import notes_on
from gpsmith._forecasting.saving import from_file, write_forecaster
from gpsmith._forecasting.tabulating import Tabulating
from gpsmith._formats.forecaster import KIND, VERSION, ForecasterV1
from gpsmith._formats.model import blaming, restore_settings
from gpsmith._runtime.checks import check_count, resolve_seed
from gpsmith._runtime.escapes import inert
from gpsmith._runtime.files import PathLike, decode_document
from gpsmith._search.loop import was_interrupted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_VALUES = 500_000_000  # in all the sample paths


class Forecaster(Tabulating):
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

    @property
    def notes_(self) -> list[str]:
        if None in self._fitted:
            return self._notes + notes_on(self._fits[None])
        counts = Counter(each.model.members[0].likelihood.name for each in self._fits.values())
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
        return was_interrupted(self.notes_)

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
        levels = [(1 - _checked(level)) / 2, (1 + level) / 2, *asked]
        names = ["mean", "lower", "upper", *(f"q{q}" for q in asked)]
        summary = partial(Fitted.summarise, levels=levels, cumulative=bool(cumulative))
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
        draw = partial(Fitted.sample, n_samples=n_samples, seed=resolve_seed(random_state))
        table = self._table(draw, horizon, future, list(range(n_samples)))
        return table.set_index(list(table.columns[:-n_samples]))

    def update(self, frame: Any, y: Any = None, noise: Any = None) -> Self:
        """Take new rows, keeping each series' model. A row at a known time replaces the old one.

        A new series is fitted, and so is one whose model cannot take the values. With `y`, the
        arguments are those of a regressor's `update`.
        """
        return self._update(frame if y is None else self._with_target(frame, y, noise))

    def backtest(self, horizon: int, *, level: float = 0.95) -> pd.DataFrame:
        """Fit afresh without the latest rows, and forecast those from several origins.

        The columns are the series, `origin`, `time`, `actual`, `mean`, `median`, `lower`, `upper`,
        `seasonal_naive` and `last_value`. `attrs["summary"]` has the scores and a verdict in words.
        """
        results = self._backtests(check_count("horizon", horizon), _checked(level))
        table = pd.concat([result.table for result in results.values()], ignore_index=True)
        table = self._named(table, {name: len(result.table) for name, result in results.items()})
        lines = results[None].lines() if None in results else summary_of_many([*results.values()])
        if n := sum(result.split.horizon < horizon for result in results.values()):
            subject = "The series is" if None in results else f"{n:,} of the series are"
            lines.append(f"{subject} too short to test all {horizon:,} steps.")
        if self._given is not None and not hasattr(self._given, "strategy"):
            lines.append(
                "The kernel is the model's own. If all the rows chose it, this flatters it."
            )
        table.attrs["summary"] = "\n".join(lines)
        return table

    def describe(self) -> str:
        """Say what the model found: trend, cycles, holidays and covariates; of many, in brief."""
        if None in self._fitted:
            summary, lines = self._account(None).summary, self._account(None).lines
        else:
            summary, lines = of_many(self._fitted, self._account)
        return inert("\n".join([summary, *map(str, lines), *self.notes_]))

    @property
    def findings_(self) -> list[Finding] | dict[Any, list[Finding]]:
        if None in self._fitted:
            return self._account(None).findings
        if "findings" not in self._cache:
            self._cache["findings"] = {name: self._account(name).findings for name in self._fits}
        return self._cache["findings"]

    def _account(self, name: Any) -> Account:
        """One of many is not kept, as it holds several matrices."""
        if name is not None:
            return account_of(self._fits[name].released(), self.periods)
        if "account" not in self._cache:
            self._cache["account"] = account_of(self._fits[None], self.periods)
        return self._cache["account"]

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

        write_report(self, path, horizon, future, _checked(level), backtest)

    def save(self, path: PathLike) -> None:
        """Write the models and their rows as JSON, which `gpsmith.load` opens."""
        write_forecaster(path, self.get_params(), self._inputs, self._fitted, self._notes)


def read_forecaster(content: bytes, path: PathLike) -> Forecaster:
    body = decode_document(content, path, KIND, VERSION, ForecasterV1)
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        inputs, fits = from_file(body)
        forecaster = Forecaster(holidays=inputs.holidays and inputs.holidays.as_given())
        forecaster.set_params(**restore_settings(body.settings))
        return forecaster._become(inputs, fits, body.notes)


def _checked(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level is {level!r}. Use a number between 0 and 1, such as 0.95.")
    return float(level)
