"""A series' rows as a model reads them: the clock's time, the covariates and the calendar."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Clock, wall_numbers
from gpsmith._data.calendar.frequency import DAY, YEAR
from gpsmith._data.columns import NO_LEVEL, UNSEEN, Column
from gpsmith._data.dataset import Dataset
from gpsmith._data.schema import Schema
from gpsmith._forecasting import features
from gpsmith._forecasting.delays import CovariateHistory, delayed_columns
from gpsmith._forecasting.holiday_evidence import by_strength, departures
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.series import Roles, Series
from gpsmith._forecasting.stretches import find_stretches, stretch_labels
from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.parts.catalogue import Knowledge

MAX_HISTORY = 10_000  # the latest rows, which a model of parts is given: over a year of hours

# A few rows off the grid, such as the hour that summer time repeats, would cost a long series
# its speed.
_LONG, _FEW = 300, 0.02


@dataclass(frozen=True)
class Inputs:
    """What turns the series of one table into data sets."""

    roles: Roles
    holidays: Holidays | None = None

    def dataset(self, series: Series, clock: Clock, schema: Schema | None = None) -> Dataset:
        """Return the rows that have a target. Without a `schema`, one is learnt from them."""
        rows = series.observed if clock.calendar.local is None else _on_the_grid(series, clock)
        columns = list(schema.columns) if schema else self._columns(rows, clock)
        values = self._all_values(columns, rows, series, clock)
        for i, column in enumerate(columns):
            if values[i].dtype == object:
                found = sorted(set(values[i]))
                if column.name in features.OF_HOLIDAYS:  # the order serves `nearest_label`
                    found = by_strength(values[i], rows, self.roles, clock)
                columns[i] = replace(column, levels=tuple(dict.fromkeys([*column.levels, *found])))
            elif column.kind == "category" and not column.ignored:
                source = self.delayed.get(column.name, self._covariate(column))[0]
                columns[i] = replace(column, levels=self.roles.covariates[source].levels)
        X = np.column_stack([self._encoded(*pair) for pair in zip(columns, values, strict=True)])
        if schema:
            schema = replace(schema, columns=tuple(columns))
        else:
            y = pd.Series(rows.y, name=self.roles.target, copy=False)
            schema = Schema.learn(columns, X, y, time=self.roles.time.name)
            past = self.roles.past_only
            marked = (replace(c, role="past") if c.name in past else c for c in schema.columns)
            schema = replace(schema, columns=tuple(marked))
        return Dataset(replace(schema, calendar=clock.calendar), X, rows.y, rows.noise)

    def encoded(self, schema: Schema, rows: Series, series: Series, clock: Clock) -> Floats:
        """Return the model's columns at any rows. One without a future takes its usual value."""
        if self.holidays and (
            years := self.unknown_years(rows.stamps[rows.stamps > clock.times[-1]])
        ):
            raise ValueError(
                f"The package 'holidays' does not know those of {self.holidays.code!r} in "
                f"{years[0]}. Upgrade it, shorten the horizon, or give the holidays as a table."
            )
        pairs = zip(
            schema.columns, self._all_values(schema.columns, rows, series, clock), strict=True
        )
        X = np.column_stack([self._encoded(*pair) for pair in pairs])
        usual = [NO_LEVEL if c.kind == "category" else c.centre for c in schema.columns]
        return np.where([column.role == "past" for column in schema.columns], usual, X)

    @cached_property
    def delayed(self) -> dict[str, tuple[int, int]]:
        return delayed_columns(self.roles.covariates)

    def unknown_years(self, times: pd.Index) -> list[int]:
        """Return those of the times' years whose holidays are not known."""
        if not (self.holidays and len(times)):
            return []
        wall = np.floor(wall_numbers(times))
        return self.holidays.unknown_years(int(wall.min()), int(wall.max()))

    def known(self, schema: Schema, clock: Clock, periods: list[float] | None) -> Knowledge:
        """`periods` are the user's, or None for the calendar's."""
        own = {column.name for column in self.roles.covariates}
        names = [c.name for c in schema.inputs if c.name in features.FEATURES and c.name not in own]
        special = [name for name in names if name in (*features.OF_HOLIDAYS, features.STRETCH)]
        days = 1.0 if clock.has_dates else YEAR / DAY if clock.cycles else None
        cycles = dict(clock.cycles)
        if periods is not None:
            called = {round(length, 1): name for name, length in cycles.items()}
            cycles = {called.pop(round(p, 1), f"cycle of {p:g}"): p for p in sorted(set(periods))}
        others = [name for name in names if name not in special]
        delayed = [column.name for column in schema.inputs if column.name in self.delayed]
        return Knowledge(
            cycles, periods is None, days, special, others, delayed, seeks_episodes=True
        )

    def _columns(self, rows: Series, clock: Clock) -> list[Column]:
        covariates = self.roles.covariates
        columns = [Column(self.roles.time.name, self.roles.time.kind), *covariates]
        if clock.grid.is_even and len(rows.times) == len(rows.y):
            columns += [replace(covariates[j], name=name) for name, (j, _) in self.delayed.items()]
        if (step := clock.days_in_step) is None:
            return columns
        span, taken = float(clock.places[-1] - clock.places[0]), {c.name for c in columns}
        names = features.suitable_features(step, span, self.holidays)
        made = [Column(name, features.FEATURES[name]) for name in names]
        if step <= 1 and span > YEAR / DAY and (levels := self._stretches(rows, clock, step)):
            made.append(Column(features.STRETCH, "category", levels))
        return columns + [column for column in made if column.name not in taken]

    def _stretches(self, rows: Series, clock: Clock, step: float) -> tuple[str, ...]:
        """Holidays have their own effects, and so are no evidence of a stretch."""
        wall = wall_numbers(rows.stamps)
        apart = departures(rows, self.roles, has_week="week" in clock.cycles)
        if self.holidays:
            labels = features.feature(features.HOLIDAY, wall, step, self.holidays)
            apart = np.where(labels == features.ORDINARY, apart, np.nan)
        return find_stretches(wall, apart)

    def _all_values(
        self, columns: Sequence[Column], rows: Series, series: Series, clock: Clock
    ) -> list[np.ndarray]:
        late = {c.name for c in columns if c.name in self.delayed and not c.ignored}
        history = CovariateHistory(series, rows, clock) if late else None
        return [
            history.earlier(*self.delayed[c.name], is_category=c.kind == "category")
            if history and c.name in late
            else self._values(c, rows, clock)
            for c in columns
        ]

    def _covariate(self, column: Column) -> tuple[int, Column]:
        known = enumerate(self.roles.covariates)
        return next(((j, c) for j, c in known if c.name == column.name), (-1, column))

    def _values(self, column: Column, rows: Series, clock: Clock) -> np.ndarray:
        if column.ignored:
            return np.zeros(len(rows.y))
        if column.name == self.roles.time.name:
            return clock.place(rows.stamps)
        if (j := self._covariate(column)[0]) >= 0:
            values = rows.covariates[:, j]
            return np.nan_to_num(values, nan=NO_LEVEL) if column.kind == "category" else values
        wall = wall_numbers(rows.stamps)
        wall = np.where(np.isnan(wall), clock.places[-1], wall)
        if column.name == features.STRETCH:
            return stretch_labels(wall, column.levels)
        return features.feature(column.name, wall, clock.days_in_step or 1.0, self.holidays)

    def _encoded(self, column: Column, values: np.ndarray) -> Floats:
        if values.dtype != object:
            return values
        codes = {level: float(code) for code, level in enumerate(column.levels)}
        if self.holidays and not self.holidays.verbatim:
            nearest = {label: features.nearest_label(label, column.levels) for label in set(values)}
            codes = {label: codes.get(level, UNSEEN) for label, level in nearest.items()}
        return np.array([codes.get(label, UNSEEN) for label in values])


def _on_the_grid(series: Series, clock: Clock) -> Series:
    """Return a long series' latest rows, without a few that would spoil its Toeplitz algebra."""
    rows = series.observed
    if len(rows.y) <= _LONG:
        return rows
    rows = rows.take(slice(-MAX_HISTORY, None))
    steps = (clock.place(rows.stamps) - clock.places[0]) / clock.step
    steps -= np.median(steps - np.rint(steps))
    on = np.flatnonzero(np.abs(steps - np.rint(steps)) < 0.01)[::-1]
    kept = on[np.unique(np.rint(steps[on]), return_index=True)[1]]
    return rows.take(kept) if (1 - _FEW) * len(steps) <= len(kept) < len(steps) else rows
