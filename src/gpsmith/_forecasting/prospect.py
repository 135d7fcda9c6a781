"""The next steps of all a table's series: each alone, or as paths that move together and add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpsmith._forecasting.borrowing import Borrower, Lending, Support
from gpsmith._forecasting.coupling import couple, loadings_of, past_errors
from gpsmith._forecasting.fitted_panel import FittedPanel
from gpsmith._forecasting.hierarchy import Hierarchy, total_covariates
from gpsmith._forecasting.panel import Failure, each, report_failures, with_names, workers_for
from gpsmith._forecasting.reconciling import Draws, reconcile
from gpsmith._forecasting.series import Roles, Series, distinct_times
from gpsmith._forecasting.series_model import PATHS, SeriesModel
from gpsmith._forecasting.siblings import Loan
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.workers import one_thread

MAX_VALUES = 500_000_000  # in all the sample paths

# Behind the quantiles of forecasts that add up. A 95% bound is then right to 0.09 sd, or to 0.27.
_JOINT_PATHS, _FEWEST_PATHS = 1000, 100
# A variance counts for at most so many times that of the paths, cut off at this quantile. With 1.3,
# half as many car parts lost half their forecast in adding up, and no CRPS was worse.
_TAIL, _BODY = 1.3, 0.99


class Ahead(NamedTuple):
    """What forecasts a series, and its rows from its last value on. The first `lag` are past."""

    model: SeriesModel | Borrower
    rows: Series
    lag: int


class Forecasts(NamedTuple):
    """Each series' times, and its values as (steps, columns)."""

    times: dict[Any, pd.Index]
    values: Sequence[Floats] | Floats

    def table(self, roles: Roles, columns: list[Any]) -> pd.DataFrame:
        table = pd.DataFrame(np.reshape(self.values, (-1, len(columns))), columns=columns)
        first, *others = self.times.values()
        table.insert(0, "time", first.append(others))
        return with_names(table, roles, {name: len(own) for name, own in self.times.items()})


class _Joint(NamedTuple):
    times: dict[Any, pd.Index]
    means: Floats
    paths: list[Floats]  # each as (steps, size)


@dataclass(frozen=True)
class PanelProspect:
    """`panel` has every series in the order of the output, whether or not it has a model."""

    panel: dict[Any, Series]
    fits: dict[Any, SeriesModel]
    loans: dict[Any, Loan]
    roles: Roles
    futures: dict[Any, Series]
    horizon: int
    n_jobs: int | None

    @classmethod
    def of(
        cls, fitted: FittedPanel, futures: dict[Any, Series], horizon: int, n_jobs: int | None
    ) -> Self:
        return cls(
            fitted.ledger.panel,
            fitted.fits,
            fitted.loans,
            fitted.inputs.roles,
            futures,
            horizon,
            n_jobs,
        )

    def summaries(self, levels: Sequence[float], cumulative: bool = False) -> Forecasts:
        """Return the mean and then the quantiles."""
        if not self.roles.totals:
            found = self._each(partial(_summarise, levels, cumulative), self._plan())
            return Forecasts(*_unzipped(found))
        size = np.clip(MAX_VALUES // 2 // (len(self.panel) * self.horizon), _FEWEST_PATHS, None)
        times, means, paths = self._joint(int(min(size, _JOINT_PATHS)), 0)
        pairs = zip(means, paths, strict=True)
        return Forecasts(times, [_of_paths(*pair, levels, cumulative) for pair in pairs])

    def paths(self, size: int, seed: int) -> Forecasts:
        if len(self.panel) == 1 and not self.roles.totals:
            return Forecasts(*_unzipped(self._each(partial(_sample, size, seed), self._plan())))
        # How steps follow each other is read from the paths, which takes some number of them.
        times, _, paths = self._joint(max(size, _FEWEST_PATHS), seed)
        return Forecasts(times, [own[:, :size] for own in paths])

    def future_of(self, name: Any) -> Series | None:
        """A table of the future that lacks some keys serves each of their values."""
        if name in self.futures or len(self.roles.keys) < 2 or not self.futures:
            return self.futures.get(name, self.futures.get(None))
        given = next(iter(self.futures)) or [None] * len(name)
        part = tuple(None if it is None else own for it, own in zip(given, name, strict=True))
        return self.futures.get(part, self.futures.get(None))

    def _plan(self) -> dict[Any, Ahead | Failure]:
        plan: dict[Any, Ahead | Failure] = {}
        lending, times = Lending(self.fits), None
        if self.roles.has_one_origin:
            times = distinct_times(series.observed for series in self.panel.values())
        names = [name for name in self.panel if name in self.fits or name in self.loans]
        futures = {name: self.future_of(name) for name in self.panel}
        futures |= self._futures_of_totals(futures)
        with one_thread():
            for name in names:
                try:
                    plan[name] = self._ahead(name, futures[name], times, lending)
                except ValueError as error:
                    plan[name] = Failure(str(error))
        return plan

    def _ahead(
        self, name: Any, future: Series | None, times: pd.Index | None, lending: Lending
    ) -> Ahead:
        series, loan, lag = self.panel[name], self.loans.get(name), 0
        fitted = self.fits.get(name) or replace(
            self.fits[self.loans[name].lenders[0]], series=series
        )
        if times is not None:
            grid, ends = fitted.clock.grid, fitted.clock.times[-1:].append(times[-1:])
            lag = int(np.ptp(grid.ranks(grid.frequency.slots(ends))))
        rows = fitted.ahead(lag + self.horizon, future)
        fitted.check(rows.take(slice(lag, None)))
        return Ahead(lending.borrower(series, loan, rows) if loan else fitted, rows, lag)

    def _futures_of_totals(self, futures: dict[Any, Series | None]) -> dict[Any, Series]:
        """A total's covariates come from its parts', as in the past."""
        if not (self.roles.totals and self.futures):
            return {}
        hierarchy = Hierarchy.of(self.panel, self.roles)
        parts = []
        for name in hierarchy.parts:
            planned = self.panel[name].take(np.isnan(self.panel[name].y))
            parts.append(planned if (given := futures[name]) is None else planned.joined(given))
        stamps = distinct_times(parts)
        covariates, y = (
            total_covariates(hierarchy, parts, stamps, self.roles),
            np.full(len(stamps), np.nan),
        )
        pairs = zip(hierarchy.totals, covariates, strict=True)
        return {name: Series(name, stamps, y, values) for name, values in pairs}

    def _each(
        self, compute: Any, plan: dict[Any, Ahead | Failure], keep: Any = None
    ) -> dict[Any, Any]:
        """Return the times and the result of each series that has one, and warn of the others.

        `keep(name, result)` takes each result as it comes, and returns what is left of it.
        """
        tasks = {name: task for name, task in plan.items() if isinstance(task, Ahead)}
        n_jobs = workers_for(len(tasks), self.n_jobs)
        names, found = list(tasks), dict[Any, Any](plan)
        for i, result in each(compute, list(tasks.values()), n_jobs):
            is_kept = keep and not isinstance(result, Failure)
            found[names[i]] = keep(names[i], result) if is_kept else result
        failures = {name: it.reason for name, it in found.items() if isinstance(it, Failure)}
        done = {
            name: (task.rows.stamps[task.lag :], found[name])
            for name, task in tasks.items()
            if name not in failures
        }
        failures = {name: why for name, why in failures.items() if not self.roles.is_total(name)}
        report_failures(failures, sum(not self.roles.is_total(name) for name in done), "forecast")
        return done

    def _draws(
        self, plan: dict[Any, Ahead | Failure], size: int, seed: int
    ) -> tuple[Draws, list[Any], dict[Any, tuple[pd.Index, pd.Series | None]]]:
        """Return each series' own draws, their names in that order, and their times and errors.

        Paths take most of the memory, so they go straight to their place.
        """
        # Random numbers go by a series' name, and not by its place in the table.
        names = sorted(plan, key=lambda name: (self.roles.is_total(name), ascii(name)))
        places, shape = {name: i for i, name in enumerate(names)}, (len(names), self.horizon)
        draws = Draws(np.empty(shape), np.empty(shape), np.empty((*shape, size)))

        def keep(name: Any, result: Any) -> pd.Series | None:
            i = places[name]
            draws.means[i], draws.variances[i], draws.paths[i], errors = result
            return errors

        found = self._each(partial(_draw, size, seed), plan, keep)
        if len(found) < len(names):
            names = [name for name in names if name in found]
            draws = Draws(*(x[[places[name] for name in names]] for x in draws))
        return draws, names, found

    def _joint(self, size: int, seed: int) -> _Joint:
        plan = self._plan()
        draws, names, found = self._draws(plan, size, seed)
        times = {name: found[name][0] for name in found}
        places = {name: i for i, name in enumerate(names)}
        loadings = loadings_of([found[name][1] for name in names])
        for name, loan in self.loans.items():
            if name in places and all(lender in places for lender in loan.lenders):
                loadings[places[name]] = loan.weights @ loadings[[places[n] for n in loan.lenders]]
        first, *others = (times[name] for name in names)
        slots = pd.factorize(first.append(others), sort=True)[0].reshape(draws.means.shape)
        with one_thread():
            couple(draws.paths, loadings, slots, seed)
            if self.roles.totals:
                return self._added_up(draws, places, times[names[0]], plan, seed)
        order = [places[name] for name in times]
        return _Joint(times, draws.means[order], [draws.paths[i] for i in order])

    def _added_up(
        self, draws: Draws, places: dict[Any, int], times: pd.Index, plan: dict[Any, Any], seed: int
    ) -> _Joint:
        """A total is left out if one of its parts has no forecast. It needs none of its own."""
        parts = [name for name in places if not self.roles.is_total(name)]
        lost = [name for name in self.panel if name not in places and not self.roles.is_total(name)]
        lost = [name for name in lost if len(self.panel[name].observed.y)]
        short = set(Hierarchy.of(lost, self.roles).totals)
        reasons = dict.fromkeys(sorted(short, key=ascii), "One of its parts has no forecast.")
        report_failures(reasons, len(parts), "forecast")
        hierarchy = Hierarchy.of(parts, self.roles)
        totals, n = hierarchy.totals, len(parts)
        distinct = np.flatnonzero(hierarchy.distinct())
        used = [i for i in distinct if totals[i] in places and totals[i] not in short]
        if used:
            models = (plan[name].model for name in parts)
            supports = [m.support if isinstance(m, Borrower) else Support.of(m) for m in models]
            own = [places[totals[i]] for i in used]
            below, above = Draws(*(x[:n] for x in draws)), Draws(*(x[own] for x in draws))
            newness = np.array([self.loans[n].share if n in self.loans else 0.0 for n in parts])
            reconcile(below, above, hierarchy.matrix[used], np.array(supports), newness, seed)
        rows = {name: i for i, name in enumerate([*parts, *totals]) if name not in short}
        names = [name for name in self.panel if name in rows]
        order = [rows[name] for name in names]
        means = np.vstack([draws.means[:n], hierarchy.matrix @ draws.means[:n]])
        sums = hierarchy.matrix @ draws.paths[:n].reshape(n, -1)
        paths = [*draws.paths[:n], *sums.reshape(len(totals), *draws.paths.shape[1:])]
        return _Joint(dict.fromkeys(names, times), means[order], [paths[i] for i in order])


def _unzipped(found: dict[Any, tuple[pd.Index, Floats]]) -> tuple[dict[Any, pd.Index], Floats]:
    times = {name: own for name, (own, _) in found.items()}
    return times, np.array([values for _, values in found.values()])


def _light(task: Ahead) -> Any:
    """Only a lone series keeps its factorisations."""
    return task.model if task.rows.name is None else task.model.fresh()


def _summarise(levels: Sequence[float], cumulative: bool, task: Ahead) -> Floats:
    model, (_, rows, lag) = _light(task), task
    if isinstance(model, SeriesModel) and not (cumulative and lag):
        return model.summarise(rows, levels, cumulative)[lag:]
    return _of_paths(
        model.moments(rows)[0][lag:], model.sample(rows, PATHS, 0)[lag:], levels, cumulative
    )


def _sample(size: int, seed: int, task: Ahead) -> Floats:
    return _light(task).sample(task.rows, size, seed)[task.lag :]


def _draw(size: int, seed: int, task: Ahead) -> tuple[Floats, Floats, Floats, pd.Series | None]:
    model, (_, rows, lag) = _light(task), task
    mean, variance = (x[lag:] for x in model.moments(rows))
    paths = model.sample(rows, size, seed)[lag:].copy()
    # A far tail can hold nearly all the variance, and the part would take up every disagreement.
    body = np.minimum(paths, np.quantile(paths, _BODY, axis=1, keepdims=True)).var(axis=1)
    variance = np.fmin(variance, _TAIL * body)
    return mean, variance, paths, past_errors(model) if isinstance(model, SeriesModel) else None


def _of_paths(mean: Floats, paths: Floats, levels: Sequence[float], cumulative: bool) -> Floats:
    if cumulative:
        mean, paths = mean.cumsum(), paths.cumsum(axis=0)
    ranks = np.ceil(np.multiply(levels, paths.shape[1])).astype(np.int64) - 1
    return np.column_stack([mean, np.sort(paths, axis=1)[:, ranks]])
