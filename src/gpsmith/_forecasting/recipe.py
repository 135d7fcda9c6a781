"""How each series of a Forecaster goes through the pipeline."""

import math
import time
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar
from gpsmith._data.calendar.numbers import Numbers
from gpsmith._data.dataset import Dataset
from gpsmith._estimators.assumptions import check_target, read_assumptions, within_percent
from gpsmith._estimators.requests import read_rows_for, search_request
from gpsmith._forecasting import features
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.series import Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._formats.forecasts import holds_candidates
from gpsmith._runtime.files import check_writable
from gpsmith._search.result import Selection
from gpsmith._search.strategies.parts.shared_priors import SharedPriors
from gpsmith._selection.pipeline import select_model
from gpsmith._selection.request import Request

_MAX_PERIODS = 12
_OF_THE_SEARCH = {"strategy": "auto", "base_kernels": None, "max_evaluations": "auto"}
_OF_THE_SEARCH |= {"batch_size": "auto", "random_state": None}


@dataclass(frozen=True)
class Recipe:
    inputs: Inputs
    request: Request
    periods: list[float] | None  # the user's, or None for the calendar's
    by_parts: bool  # or else by a kernel search or a given kernel, on the time as it is
    deadline: float  # on the clock of `time.time`
    in_percent: bool  # whether a series that lies within 0 to 100 is to stay there

    @classmethod
    def of(cls, settings: dict[str, Any], inputs: Inputs, share: float, given: Any) -> Self:
        """Check a Forecaster's settings. The fits have a `share` of its time limit.

        `given` is a regressor whose own settings serve, where these leave the default.
        """
        bounds = inputs.roles.bounds if settings["bounds"] is None else settings["bounds"]
        assumed = read_assumptions(settings["likelihood"], "auto", bounds)
        request, periods = search_request(settings, assumed), _periods(settings["periods"])
        deadline = time.time() + share * request.seconds
        if request.checkpoint is not None:
            check_writable(request.checkpoint)
        if given is not None:
            own = {name for name, usual in _OF_THE_SEARCH.items() if settings[name] != usual}
            changes = {name: settings[name] for name in (*own, "n_jobs", "verbose", "checkpoint")}
            request = given._request({"random_state": given.summary_.seed} | changes)
        by_parts = given is None and request.is_default and not holds_candidates(request.checkpoint)
        if not by_parts and (periods is not None or inputs.holidays):
            raise ValueError(
                "periods and holidays need the forecaster's own search. Leave them out, or leave "
                "out strategy and base_kernels and give data, not a model."
            )
        return cls(
            inputs, request, periods, by_parts, deadline, inputs.roles.in_percent and bounds is None
        )

    def fit(self, series: Series, shared: SharedPriors | None = None) -> SeriesModel:
        started, request, roles = time.time(), self.request, self.inputs.roles
        if roles.is_total(series.name):  # bounds are those of its parts
            floor = 0.0 if request.assumed.low == 0 else None
            request = replace(request, assumed=request.assumed._replace(low=floor, high=None))
        else:
            self.check(series)
            if self.in_percent:
                request = replace(request, assumed=within_percent(request.assumed, series.y))
        if math.isfinite(self.deadline):
            request = replace(request, seconds=max(self.deadline - started, 1e-3))
        if not self.by_parts:
            rows = series.observed
            y, options = pd.Series(rows.y, name=roles.target), read_rows_for(request)
            frame = rows.frame(roles).drop(columns=roles.past_only)  # which only windows can use
            dataset = Dataset.read(frame, y, rows.noise, time=roles.time.name, **options)
            return on_given_time(series, self.inputs, select_model(dataset, request, started))
        if self.inputs.holidays and not series.clock.has_dates:
            raise ValueError("holidays need dates, but the time holds numbers. Convert it.")
        dataset = self.inputs.dataset(series, series.clock)
        known = self.inputs.known(dataset.schema, series.clock, self.periods)
        request = replace(request, parts=known, shared=shared)
        return SeriesModel(series, self.inputs, select_model(dataset, request, started))

    def check(self, series: Series) -> None:
        """Raise ValueError if the bounds or the likelihood rule out one of the values."""
        target = pd.Series(series.y, name=self.inputs.roles.target, copy=False)
        check_target(target, self.request.assumed)

    def among_many(self) -> Self:
        """Return the recipe for a worker, which fits one series of many."""
        request = replace(self.request, checkpoint=None, n_jobs=1, verbose=False)
        return replace(self, request=request)

    def key(self) -> dict[str, Any]:
        """Return all that a fit depends on beside the rows, as plain values for a checkpoint."""
        roles, holidays, request = self.inputs.roles, self.inputs.holidays, self.request
        columns = [(c.name, c.kind, c.levels, c.timezone) for c in (roles.time, *roles.covariates)]
        factors = [str(kernel) for kernel in request.base_kernels or ()] or None
        return {
            "time": columns[0],
            "covariates": columns[1:],
            **{name: getattr(roles, name) for name in ("target", "noise", "wide")},
            "series": roles.keys if roles.keys[1:] else next(iter(roles.keys), None),
            **({"freq": roles.freq} if roles.freq else {}),
            "holidays": holidays and (holidays.code, holidays.listed),
            **({"windows": holidays.windows} if holidays and holidays.windows else {}),
            **({"leads": holidays.leads} if holidays and holidays.leads else {}),
            **({"past only": roles.past_only} if roles.past_only else {}),
            **({"in_percent": True} if self.in_percent else {}),
            "periods": self.periods,
            "likelihood": request.assumed.likelihood,
            "bounds": (request.assumed.low, request.assumed.high),
            "fits": request.max_evaluations,
            "search": None
            if self.by_parts
            else (request.strategy.name, factors, request.batch_size),
        }


def on_given_time(series: Series, inputs: Inputs, selection: Selection) -> SeriesModel:
    """Give a model that reads the time as it is the calendar that continues its series."""
    model = selection.model
    schema = replace(model.dataset.schema, calendar=Calendar(series.clock.grid))
    model = model.on(replace(model.dataset, schema=schema))
    return SeriesModel(series, inputs, replace(selection, model=model))


def checked_model(series: Series, inputs: Inputs, selection: Selection) -> SeriesModel:
    """Raise ValueError if a model from a file does not suit its series."""
    roles, schema = inputs.roles, selection.model.dataset.schema
    kinds = {column.name: column.kind for column in (roles.time, *roles.covariates)}
    kinds |= {name: roles.covariates[j].kind for name, (j, _) in inputs.delayed.items()}
    if roles.time.kind == "date":
        made = (n for n in features.FEATURES if inputs.holidays or n not in features.OF_HOLIDAYS)
        kinds = {name: features.FEATURES[name] for name in made} | kinds
    columns = {column.name: column.kind for column in schema.inputs}
    if not columns.items() <= kinds.items() or roles.time.name not in columns:
        raise ValueError("A model reads other columns than its series has.")
    grids = (schema.calendar.grid, schema.calendar.local) if schema.calendar else ()
    counts = {isinstance(grid.frequency, Numbers) for grid in grids if grid}
    if counts != {roles.time.kind == "number"}:
        raise ValueError("A calendar does not suit its series.")
    return SeriesModel(series, inputs, selection)


def _periods(given: Any) -> list[float] | None:
    if isinstance(given, str) and given == "auto":
        return None
    periods = [] if given is None else list(np.ravel(np.array(given, dtype=object)))
    if len(periods) > _MAX_PERIODS or not all(
        isinstance(period, Real) and 0 < float(period) < math.inf for period in periods
    ):
        raise ValueError(
            f"periods is {given!r:.80}. Use 'auto', or a list of up to {_MAX_PERIODS} positive "
            "lengths such as [7, 365.25]: in days for dates, and else in the time's own unit."
        )
    return [float(period) for period in periods]
