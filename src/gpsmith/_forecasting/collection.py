"""Fit many series on workers. A few are searched in full, and the others start from those."""

import hashlib
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from gpsmith._discovery.structural.lessons import Lessons, learn
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.fitting import Recipe
from gpsmith._forecasting.saving import restore_fit, saved_fit
from gpsmith._forecasting.series import Series
from gpsmith._formats.forecaster import CheckpointV1, FinishedV1
from gpsmith._formats.model import blaming
from gpsmith._kernels.warm_up import warm_up
from gpsmith._runtime.cautions import SeriesWarning
from gpsmith._runtime.files import PathLike
from gpsmith._runtime.journal import Journal
from gpsmith._runtime.progress import progress_bar
from gpsmith._runtime.workers import Pool, one_thread

_LEAST_TIMES = 4  # of a series among many
_FEWEST_PILOTS, _MOST_PILOTS = 12, 40  # of the series with one step; between these, a quarter
_PILOTS_SHARE = 0.4  # of a time limit
_NAMED = 10  # series in a warning

T = TypeVar("T")


class Failure(NamedTuple):
    reason: str


class Outcomes(NamedTuple):
    fits: dict[Any, Fitted]
    failures: dict[Any, str]


def _guarded(function: Callable[[T], Any], task: T) -> Any:
    try:
        return function(task)
    except (ValueError, ArithmeticError, MemoryError) as error:
        return Failure(str(error))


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


class SeriesCheckpoint:
    """Finished series, each under a digest of its rows and of all that its fit depends on."""

    def __init__(self, path: PathLike):
        self._journal: Journal[CheckpointV1, FinishedV1] = Journal(
            path, "forecasts", 1, CheckpointV1, FinishedV1
        )
        if not self._journal.exists():
            self._journal.write(CheckpointV1())
        self._finished = {entry.digest: entry.fit for entry in self._journal.read()[1]}

    def find(self, digest: str, series: Series, recipe: Recipe) -> Fitted | None:
        if digest not in self._finished:
            return None
        with blaming(self._journal.path):
            return restore_fit(self._finished[digest], series, recipe.inputs)

    def keep(self, digest: str, fitted: Fitted) -> None:
        self._journal.append(FinishedV1(digest, saved_fit(fitted)))


def _digest(series: Series, recipe: Recipe, lessons: Lessons | None) -> str:
    search = recipe.regressor and [
        getattr(recipe.regressor, name, None) for name in ("strategy", "base_kernels", "batch_size")
    ]
    settings = recipe.inputs, recipe.periods, recipe.assumed, recipe.max_fits
    digest, rows = (
        hashlib.sha256(repr((settings, search)).encode(errors="replace")),
        series.observed,
    )
    digest.update(msgspec.json.encode(lessons, enc_hook=np.ndarray.tolist, order="sorted"))
    for part in getattr(rows.stamps, "asi8", rows.stamps), rows.y, rows.covariates, rows.noise:
        digest.update(b"" if part is None else np.ascontiguousarray(part).tobytes())
    return digest.hexdigest()[:32]


def _fit(recipe: Recipe, task: tuple[Series, Lessons | None]) -> Fitted:
    fitted = recipe.fit(*task)
    return fitted if recipe.is_alone else fitted.released()


def fit_all(
    recipe: Recipe, collection: dict[Any, Series], n_jobs: int | None, path: PathLike | None
) -> Outcomes:
    """The results are in the collection's order, and do not depend on the number of workers."""
    warm_up(announce=recipe.verbose)
    recipe = replace(recipe, is_alone=len(collection) == 1)
    groups, failures = _by_step(collection, 2 if None in collection else _LEAST_TIMES)
    checkpoint = None if path is None else SeriesCheckpoint(path)
    fits: dict[Any, Fitted] = {}
    show = recipe.verbose and not recipe.is_alone

    def run(recipe: Recipe, tasks: list[tuple[Series, Lessons | None]]) -> None:
        digests = {s.name: _digest(s, recipe, lessons) for s, lessons in tasks if checkpoint}
        for series, _ in tasks:
            if checkpoint and (found := checkpoint.find(digests[series.name], series, recipe)):
                fits[series.name] = found
        tasks = [task for task in tasks if task[0].name not in fits]
        for i, result in each(partial(_fit, recipe), tasks, n_jobs):
            name = tasks[i][0].name
            if isinstance(result, Failure):
                failures[name] = result.reason
            else:
                fits[name] = result
                # A fit that was cut short would not repeat.
                if checkpoint and time.time() < recipe.deadline and not result.was_interrupted:
                    checkpoint.keep(digests[name], result)
            advance(len(fits) + len(failures), str(name))

    counts = [int(np.clip(len(group) // 4, _FEWEST_PILOTS, _MOST_PILOTS)) for group in groups]
    pilots = [group[:count] for group, count in zip(groups, counts, strict=True)]
    share = 1.0 if pilots == groups else _PILOTS_SHARE
    deadline = time.time() + share * (recipe.deadline - time.time())
    with progress_bar("Fitting", len(collection), show=show) as advance:
        try:
            run(replace(recipe, deadline=deadline), [(s, None) for few in pilots for s in few])
            taught = [
                learn([fits[s.name].experience for s in few if s.name in fits]) for few in pilots
            ]
            pairs = zip(groups, counts, taught, strict=True)
            run(recipe, [(s, lessons) for group, count, lessons in pairs for s in group[count:]])
        except KeyboardInterrupt:
            if not fits:
                raise
            waiting = collection.keys() - fits.keys() - failures.keys()
            failures |= {name: INTERRUPTED for name in collection if name in waiting}
    return Outcomes(
        {name: fits[name] for name in collection if name in fits},
        {name: failures[name] for name in collection if name in failures},
    )


INTERRUPTED = "The fit was interrupted."


def _by_step(
    collection: dict[Any, Series], least: int
) -> tuple[list[list[Series]], dict[Any, str]]:
    """Group the series that have the same step, each group in a fixed random order."""
    groups, failures = defaultdict(list), {}
    for name in sorted(collection, key=lambda name: hashlib.sha256(ascii(name).encode()).digest()):
        series = collection[name]
        try:
            if (n := len(series.observed.times)) < least:
                raise ValueError(
                    f"There are values at {n} different time{'s' * (n != 1)}, which is too short. "
                    f"A forecast needs at least {least}."
                )
            clock = series.clock
            groups[f"{clock.step:.2g}" if clock.calendar.is_even else ""].append(series)
        except ValueError as error:
            failures[name] = str(error)
    for group in groups.values():  # the shortest have least to teach, and most to learn
        usual = np.median([len(series.y) for series in group])
        group.sort(key=lambda series: bool(len(series.y) < usual / 2))
    return list(groups.values()), failures
