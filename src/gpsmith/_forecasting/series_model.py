"""One series with its fitted model: forecasts, sample paths and updates."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar, Clock
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.series import Series, spell
from gpsmith._gp.likelihoods.distributions import usable_mean
from gpsmith._model import forecasts
from gpsmith._model.forecasts import OnSteps
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.result import Selection
from gpsmith._selection.staleness import carried_on

MAX_PATH = 10_000  # steps in a sample path; the paths of a running total then take 320 MB

PATHS = 4000  # behind the quantiles of a running total: a 95% bound is then right to 0.04 sd


@dataclass(frozen=True, eq=False)
class SeriesModel:
    series: Series
    inputs: Inputs
    selection: Selection

    @property
    def model(self) -> Model:
        return self.selection.model

    @property
    def clock(self) -> Clock:
        return Clock.of(self.series.observed.times, self.model.dataset.schema.calendar)

    @property
    def covariates(self) -> dict[int, str]:
        """Those whose future the model reads, by their place among all."""
        used = {column.name for column in self.model.dataset.inputs if column.role != "past"}
        return {j: c.name for j, c in enumerate(self.inputs.roles.covariates) if c.name in used}

    @property
    def upcoming(self) -> Series:
        """The rows after the last one that has a target."""
        return self.series.take(slice(np.flatnonzero(~np.isnan(self.series.y))[-1] + 1, None))

    @property
    def episodes(self) -> list[tuple[Ints, Series]]:
        """The stretches that the fit set aside: their places in the data set, and their rows."""
        dataset, series = self.model.dataset, self.series.observed
        places, aside = self.clock.place(series.stamps), np.flatnonzero(np.isnan(dataset.y))
        return [
            (
                run,
                series.take(
                    np.minimum(np.searchsorted(places, dataset.X[run, 0]), len(places) - 1)
                ),
            )
            for run in np.split(aside, 1 + np.flatnonzero(np.diff(aside) > 1))
            if len(run)
        ]

    def ahead(self, horizon: int, future: Series | None = None) -> Series:
        """Return the next rows, with the covariates that `future` or the series' own rows give."""
        series, clock, given = self.series, self.clock, self.upcoming
        if future is not None:
            given = given.joined(future)
        given = given.take(given.stamps > clock.times[-1]) if len(given.y) else given
        times = clock.future(horizon)
        if not clock.grid.is_even and len(given.times) >= horizon:
            times = given.times[:horizon]
        covariates = np.full((len(times), series.covariates.shape[1]), np.nan)
        if len(given.y) and covariates.size:
            found = self._find(times, among=given.times)
            covariates[found >= 0] = given.covariates[given.starts[1:] - 1][found[found >= 0]]
        return Series(series.name, times, np.full(len(times), np.nan), covariates)

    def runs(self, rows: Series) -> Iterator[OnSteps]:
        """Find the rows, in any order, that the members by lead can forecast.

        A time may come again with other covariates, so its n-th row belongs to the n-th run.
        """
        clock, reach = self.clock, max(entry.member.reach for entry in self.model.by_lead)
        furthest = np.nanmax(clock.place(rows.stamps) - clock.places[-1], initial=0) / clock.step
        places = self._find(rows.stamps, clock.future(min(int(furthest) + 2, reach + len(rows.y))))
        on = np.argsort(places, kind="stable")[np.sum(places < 0) :]
        turns = np.arange(len(on)) - np.searchsorted(places[on], places[on])
        for turn in np.unique(turns[places[on] < reach]):
            own = on[turns == turn]
            yield OnSteps(
                own, places[own], self.at(self.ahead(places[own[-1]] + 1, rows.take(own)))
            )

    def _find(self, times: pd.Index, among: pd.Index) -> Ints:
        """Return the place of each time, or -1. Numbers may have been rounded."""
        near = None if self.clock.has_dates else 1e-3 * self.clock.step
        return among.get_indexer(times, "nearest" if near else None, tolerance=near)

    def check(self, rows: Series) -> Series:
        """Return the rows, if they have every covariate that the model reads."""
        for j, name in self.covariates.items():
            if (missing := np.isnan(rows.covariates[:, j])).any():
                raise ValueError(
                    f"The covariate {name!r} has no value for {spell(rows.stamps[missing][0])}. "
                    "Give it for each time of the forecast, in future= or --future, or leave the "
                    "column out."
                )
        return rows

    def at(self, rows: Series) -> Floats:
        """Return the model's standardised inputs for the rows."""
        schema = self.model.dataset.schema
        return schema.standardise(self.inputs.encoded(schema, rows, self.series, self.clock))

    def summarise(self, rows: Series, levels: Sequence[float], cumulative: bool = False) -> Floats:
        """Return the mean and then the quantiles, as (rows, 1 + levels)."""
        X = self.at(rows)
        if not cumulative:
            return forecasts.summarise(
                self.model, X, lambda d: np.column_stack([usable_mean(d), d.quantiles(levels)])
            )
        totals = self.sample(rows, PATHS, 0)
        np.cumsum(totals, axis=0, out=totals)
        quantiles = np.quantile(totals, levels, axis=1, method="inverted_cdf", overwrite_input=True)
        return np.c_[forecasts.summarise(self.model, X, usable_mean).cumsum(), quantiles.T]

    def moments(self, rows: Series) -> tuple[Floats, Floats]:
        """Return the mean and the variance."""
        both = forecasts.summarise(
            self.model, self.at(rows), lambda d: np.column_stack([usable_mean(d), d.variance()])
        )
        return both[:, 0], both[:, 1]

    def sample(self, rows: Series, n_samples: int, seed: int) -> Floats:
        check_path(rows)
        rng = np.random.default_rng([seed, zlib.crc32(ascii(self.series.name).encode())])
        return forecasts.sample(self.model, self.at(rows), n_samples, rng)

    def fresh(self) -> Self:
        """Return a copy without factorisations, which thousands of series could not all keep."""
        return replace(self, selection=replace(self.selection, model=self.model.fresh()))

    def updated(self, new: Series, inputs: Inputs) -> Self | None:
        """Take rows, keeping the members; return None if the series needs a new search.

        It does if no member can take a value, or if its parts have gone stale.
        """
        series, old, y = self.series.joined(new), self.model.dataset, new.observed.y
        if not len(y):
            return replace(self, series=series, inputs=inputs)
        if not any(gp.likelihood.takes(y).all() for gp, _ in self.model.gps):
            return None
        clock = series.clock
        if self.clock.calendar.local is None:
            clock = Clock.of(clock.times, Calendar(clock.grid))
        selection = carried_on(self.selection, inputs.dataset(series, clock, old.schema))
        return None if selection is None else type(self)(series, inputs, selection)


def check_path(rows: Series) -> None:
    if len(rows.y) > MAX_PATH:
        raise ValueError(
            f"horizon is {len(rows.y):,}. Sample paths and running totals take {MAX_PATH:,} "
            "steps at most."
        )
