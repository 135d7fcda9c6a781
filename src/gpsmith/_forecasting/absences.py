"""The calendar that a table's series share, and what a time without a row means."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Calendar, Clock, find_calendar, wall_numbers
from gpsmith._forecasting.gathering import MAX_PERIODS, check_periods
from gpsmith._forecasting.series import Roles, Series, distinct_times, spell

_SMALL = 10  # the median of a series' sales; above it, a step without any is too rare to matter
_ABSENT = 0.1  # the share of the steps
_SCATTERED = 0.05  # gaps to each row, of which outages make far fewer
_LEAST_GAPS = 5
_LATE = 3  # steps, by which any series' rows may lag
# A silence is unusual if it is so many times longer than any other of at least so many. Among sales
# that come at random, the next one is so by chance less than once in 200.
_SILENT, _LEAST_SILENCES = 2.0, 20
_WEEK = 7  # days; a silence within both a step and a week is a holiday
_SHOWN_STEPS = 200  # of a given frequency, from which its calendar is read: weeks of opening hours
_SPARSE_FREQUENCIES = "YS", "QS", "MS", "ME", "7D", "D"  # the coarsest first


def table_clock(panel: dict[Any, Series], roles: Roles) -> Clock:
    """Return the clock of all the table's steps, up to the last that has a target.

    Raise ValueError if the times keep no step, or not the one that `roles.freq` gives.
    """
    seen = distinct_times(series.observed for series in panel.values())
    if len(seen) < 2:
        raise ValueError(
            f"The table has values in {len(seen)} whole period{'s' * (not len(seen))}. A forecast "
            "needs at least two."
        )
    if roles.freq:
        return _of_frequency(seen, roles.freq)
    if (clock := _inferred(seen)) is None:
        raise ValueError(
            f"The times, such as {spell(seen[-2])} and {spell(seen[-1])}, keep no step. Gather the "
            "rows into periods, as with freq='D' and aggregate='sum', or --freq D --aggregate sum."
        )
    return clock


def _of_frequency(seen: pd.Index, freq: str) -> Clock:
    check_periods(seen, freq)
    times = pd.date_range(seen[0], seen[-1], freq=freq, unit="us")
    if len(off := seen.difference(times)):
        raise ValueError(
            f"freq is {freq!r}, but {spell(off[0])} is not one of its times. Give the one that "
            "fits, such as 'W-MON' or 'MS', or gather the rows with aggregate= or --aggregate."
        )
    n_steps = _SHOWN_STEPS if times[1] - times[0] < pd.Timedelta(days=300) else len(times)
    shown = pd.date_range(times[0], periods=max(n_steps, len(times)), freq=freq, unit="us")
    return Clock.of(times, find_calendar(shown))


def _inferred(seen: pd.Index) -> Clock | None:
    """Rare sales are too far apart to show their step, which is then the longest that fits."""
    calendar = Clock.of(seen).calendar
    if not calendar.grid.is_even and isinstance(seen, pd.DatetimeIndex):
        for freq in _SPARSE_FREQUENCIES:
            if seen.isin(pd.date_range(seen[0], seen[-1], freq=freq, unit="us")).all():
                return _of_frequency(seen, freq)
    elif not calendar.grid.is_even and not (seen % 1).any():
        step = np.gcd.reduce(np.diff(seen).astype(np.int64))
        calendar = find_calendar(pd.Index(seen[0] + step * np.arange(_SHOWN_STEPS)))
    return _filled(seen, calendar) if calendar.grid.is_even else None


def _filled(seen: pd.Index, calendar: Calendar) -> Clock | None:
    """Add the open slots between the times. One that has a row, if only near it, keeps that."""
    grid = calendar.grid
    if (n_steps := int(np.ptp(grid.ranks(grid.frequency.slots(seen))))) > MAX_PERIODS:
        return None
    slots = grid.after(seen[:1], max(n_steps, 1))
    is_new = ~np.isin(grid.frequency.slots(slots), grid.frequency.slots(seen)) & (slots < seen[-1])
    return Clock.of(seen.append(slots[is_new].astype(seen.dtype)).sort_values(), calendar)


def with_zeros(series: Series, times: pd.Index) -> Series:
    """Give each of the times, from the series' first value on, a row. Covariates stay as they were.

    A new product did not sell nothing before it existed.
    """
    if not len(series.observed.y):
        return series
    later = times[times.searchsorted(series.observed.stamps[0]) :]
    if not len(absent := later[~later.isin(series.stamps)]):
        return series
    zeros = np.zeros(len(absent))
    covariates = series.covariates[series.stamps.searchsorted(absent) - 1]
    noise = None if series.noise is None else zeros
    return series.joined(
        replace(series, stamps=absent, y=zeros, covariates=covariates, noise=noise)
    )


def has_ended(series: Series, times: pd.Index) -> bool:
    """Say whether a series' last row is too long before the table's for it to be merely late."""
    if not len(series.observed.y):
        return False
    first, last = times.searchsorted(series.stamps[[0, -1]])
    return bool(len(times) - 1 - last > max(_LATE, min(last - first, _ABSENT * len(times))))


def unusual_silence(new: Collection[Series], old: Collection[Series], step: float) -> str:
    """Name a stretch beside a `new` row in which no series has one, if it is unusually long.

    It is compared with those between the `old` sales, or else with the other new ones. One that
    borders on a new row of 0 is meant.
    """
    fresh = distinct_times(series.observed for series in new)
    times = distinct_times(series.observed for series in (*new, *old))
    if len(times) <= _LEAST_SILENCES:
        return ""
    is_new, is_meant = times.isin(fresh), times.isin(distinct_times(s.take(s.y == 0) for s in new))
    lengths = np.diff(wall_numbers(times))
    doubtful = lengths * (is_new[:-1] | is_new[1:]) * ~(is_meant[:-1] | is_meant[1:])
    others = np.delete(lengths, i := int(doubtful.argmax()))
    if old:
        others = np.diff(wall_numbers(distinct_times(s.take(np.abs(s.y) > 0) for s in old)))
    if len(others) < _LEAST_SILENCES or doubtful[i] <= max(
        _SILENT * others.max(), min(step, _WEEK)
    ):
        return ""
    return f"No series has a row between {spell(times[i])} and {spell(times[i + 1])}"


def check_absences(panel: dict[Any, Series]) -> None:
    """Raise ValueError if the table looks like a log of sales, which leaves its zeros out."""
    values = np.concatenate([series.observed.y for series in panel.values()])
    if (values == 0).any() or (values % 1).any():
        return
    for name, series in panel.items():
        rows = series.observed
        if len(rows.times) <= _LEAST_GAPS or not 0 < np.median(rows.y) <= _SMALL:
            continue
        if (clock := _inferred(series.times)) is None:
            continue
        gaps = np.diff(clock.times.searchsorted(series.times)) - 1
        is_scattered = np.sum(gaps > 0) >= max(_LEAST_GAPS, _SCATTERED * len(gaps))
        if is_scattered and gaps.sum() >= _ABSENT * len(clock.times):
            raise ValueError(
                f"{'The series' if name is None else f'Series {name!r}'} has no row at "
                f"{gaps.sum():,} of its {len(clock.times):,} times, and no value is 0, as in a log "
                "of sales. If nothing was sold then, give absent='zero' or --absent zero; if the "
                "values are not known, 'missing'."
            )
