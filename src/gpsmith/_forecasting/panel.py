"""Fit many series on workers. A few are searched in full, and the others share their priors."""

import hashlib
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from gpsmith._forecasting.features import FEATURES
from gpsmith._forecasting.recipe import Recipe, checked_model
from gpsmith._forecasting.series import Roles, Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._formats.forecasts import Finished, SeriesRows
from gpsmith._formats.model import blaming
from gpsmith._kernels.warm_up import warm_up
from gpsmith._runtime import time_shares
from gpsmith._runtime.cautions import SeriesWarning
from gpsmith._runtime.files import PathLike
from gpsmith._runtime.progress import progress_bar
from gpsmith._runtime.workers import Pool, one_thread
from gpsmith._search.strategies.parts.shared_priors import SharedPriors, share

LEAST_TIMES = 4  # of a series among many
_FEWEST_FULL, _MOST_FULL = 12, 40  # searches among the series with one step; else a quarter
_PARALLEL_SERIES = 200  # with fewer, sending the models to workers costs more than it saves
_NAMED = 10  # series in a warning

T = TypeVar("T")


class Failure(NamedTuple):
    reason: str


class Outcomes(NamedTuple):
    fits: dict[Any, SeriesModel]
    failures: dict[Any, str]
    interrupted: bool = False


def _guarded(function: Callable[[T], Any], task: T) -> Any:
    try:
        return function(task)
    except (ValueError, ArithmeticError, MemoryError) as error:
        return Failure(str(error))


def workers_for(n_series: int, n_jobs: int | None) -> int | None:
    """Return the workers for a quick task on each of so many fitted series."""
    return n_jobs if n_series >= _PARALLEL_SERIES else 1


def each(
    function: Callable[[T], Any], tasks: Sequence[T], n_jobs: int | None
) -> Iterator[tuple[int, Any]]:
    """Yield each task's number and its result or Failure, as they finish."""
    with one_thread(), Pool(partial(_guarded, function), n_jobs if len(tasks) > 1 else 1) as pool:
        for i, result in pool.run(tasks):
            yield i, Failure("Its worker crashed.") if result is None else result


def report_failures(failures: dict[Any, str], n_done: int, verb: str) -> None:
    """Warn of the series that failed, or raise ValueError if no other is left."""
    if not failures:
        return
    names = defaultdict(list)
    for name, reason in failures.items():
        names[reason].append(repr(name))
    lines = [
        f"Series {', '.join(same[:_NAMED])}"
        f"{f' and {len(same) - _NAMED:,} more' * (len(same) > _NAMED)} "
        f"could not be {verb}. {reason}"
        for reason, same in list(names.items())[:_NAMED]
    ]
    if len(names) > _NAMED:
        lines.append(f"In all, {len(failures):,} series could not be {verb}.")
    if not n_done:
        raise ValueError(failures.get(None) or "\n".join(lines))
    warnings.warn("\n".join(lines), SeriesWarning, stacklevel=4)


def fit_all(
    recipe: Recipe, panel: dict[Any, Series], n_jobs: int | None, path: PathLike | None
) -> Outcomes:
    """Fit each series. The results keep the panel's order, whatever the number of workers."""
    verbose, is_many = recipe.request.verbose, None not in panel
    warm_up(announce=verbose)
    recipe = recipe.among_many() if is_many else recipe
    groups, failures = _by_step(panel, recipe.inputs.roles, 2 if None in panel else LEAST_TIMES)
    journal = None if path is None else Finished(path, recipe.key())
    fits = _resumed(journal, recipe, [s for group in groups for s in group]) if journal else {}

    def run(recipe: Recipe, tasks: list[tuple[Series, SharedPriors | None]]) -> None:
        tasks = [task for task in tasks if task[0].name not in fits]
        for i, result in each(partial(_fit, recipe, is_many), tasks, n_jobs):
            series = tasks[i][0]
            if isinstance(result, Failure):
                failures[series.name] = result.reason
            else:
                fits[series.name] = result
                # A fit that was cut short would not repeat.
                if journal and time.time() < recipe.deadline and not result.selection.interrupted:
                    journal.keep(_rows(series), result.selection)
            advance(len(fits) + len(failures), str(series.name))

    counts = [int(np.clip(len(group) // 4, _FEWEST_FULL, _MOST_FULL)) for group in groups]
    firsts = [group[:count] for group, count in zip(groups, counts, strict=True)]
    part = 1.0 if firsts == groups else time_shares.FULL_SEARCHES
    deadline = time.time() + part * (recipe.deadline - time.time())
    with progress_bar("Fitting", len(panel), show=verbose and is_many) as advance:
        try:
            run(replace(recipe, deadline=deadline), [(s, None) for few in firsts for s in few])
            profiles = (
                [fits[s.name].selection.profile for s in f if s.name in fits] for f in firsts
            )
            pairs = zip(groups, map(share, profiles), strict=True)
            run(recipe, [(s, shared) for g, shared in pairs for s in g if s.name not in failures])
        except KeyboardInterrupt:
            if not fits:
                raise
    waiting = [name for name in panel if name not in fits and name not in failures]
    failures |= dict.fromkeys(waiting, "The fit was interrupted.")
    return Outcomes(
        {name: fits[name] for name in panel if name in fits},
        {name: failures[name] for name in panel if name in failures},
        bool(waiting) or any(each.selection.interrupted for each in fits.values()),
    )


def _fit(recipe: Recipe, is_many: bool, task: tuple[Series, SharedPriors | None]) -> SeriesModel:
    """Ctrl-C keeps a lone series' best model so far. Of many, it keeps those that are finished."""
    fitted = recipe.fit(*task)
    if is_many and fitted.selection.interrupted:
        raise KeyboardInterrupt
    return fitted.fresh() if is_many else fitted


def _rows(series: Series) -> SeriesRows:
    rows = series.observed
    return SeriesRows(rows.stamps, rows.y, rows.covariates, rows.noise)


def _resumed(journal: Finished, recipe: Recipe, panel: list[Series]) -> dict[Any, SeriesModel]:
    with blaming(journal.path):
        found = zip(panel, journal.find([_rows(series) for series in panel]), strict=True)
        fits = {s.name: checked_model(s, recipe.inputs, fit) for s, fit in found if fit}
    return {name: fitted for name, fitted in fits.items() if _has_same_holidays(fitted)}


def _has_same_holidays(fitted: SeriesModel) -> bool:
    """Another version, of gpsmith or of the package, may have given the rows other holidays."""
    if fitted.inputs.holidays is None:
        return True
    old = fitted.model.dataset
    new = fitted.inputs.dataset(fitted.series, fitted.clock, old.schema)
    used = [j for j, c in enumerate(old.columns) if c.name in FEATURES and not c.ignored]
    return np.array_equal(new.X[:, used], old.X[:, used])


def _by_step(
    panel: dict[Any, Series], roles: Roles, least: int
) -> tuple[list[list[Series]], dict[Any, str]]:
    """Group the series that have the same step, totals apart, each in a fixed random order."""
    groups, failures = defaultdict(list), {}
    for name in sorted(panel, key=lambda name: hashlib.sha256(ascii(name).encode()).digest()):
        series = panel[name]
        try:
            if (n := len(series.observed.times)) < least:
                raise ValueError(
                    f"There are values at {n} different time{'s' * (n != 1)}, which is too short. "
                    f"A forecast needs at least {least}."
                )
            clock = series.clock
            groups[f"{clock.step:.2g}" if clock.grid.is_even else "", roles.is_total(name)].append(
                series
            )
        except ValueError as error:
            failures[name] = str(error)
    for group in groups.values():  # the shortest say least about the others, and need them most
        usual = np.median([len(series.y) for series in group])
        group.sort(key=lambda series: bool(len(series.y) < usual / 2))
    return list(groups.values()), failures


def with_names(table: pd.DataFrame, roles: Roles, counts: dict[Any, int]) -> pd.DataFrame:
    """Put the keys' columns first, given the number of rows that each series has."""
    for j, key in enumerate(roles.keys):
        labels = pd.Index([roles.labels(name)[j] for name in counts], tupleize_cols=False)
        table.insert(j, f"{key}_" if key in table else key, labels.repeat(list(counts.values())))
    return table
