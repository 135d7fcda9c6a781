"""Gather the rows of a log into periods such as weeks, labelled as pandas' `resample` does."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._forecasting.repeats import merged
from gpsmith._forecasting.series import Roles, Series, distinct_times, spell

MAX_PERIODS = 1_000_000

_SHORT_NAMES = {"M": "MS", "Q": "QS", "Y": "YS", "H": "h"}  # which pandas 3 no longer takes
# A period at an end of the log is whole if the part that the log does not reach usually holds less
# than the first share of the rows, or is empty in the second share of the other periods.
_NEGLIGIBLE, _OFTEN = 0.01, 0.1


def read_freq(given: Any) -> str:
    """Return a frequency as pandas spells it."""
    try:
        name = given
        if isinstance(given, str):
            name = given.upper() if given in ("d", "w", "b") else _SHORT_NAMES.get(given, given)
        offset = pd.tseries.frequencies.to_offset(name)
        if offset.n > 0 and pd.tseries.frequencies.to_offset(offset.freqstr) == offset:
            return offset.freqstr
    except (ValueError, TypeError):
        pass
    raise ValueError(
        f"freq is {given!r:.80}. Use a frequency of pandas, such as 'h', 'D', 'W', 'MS' or 'QS'."
    )


def check_periods(times: pd.Index, freq: str) -> None:
    """Refuse a frequency that is far too fine, before the memory is spent."""
    first, second = pd.date_range(times[0], periods=2, freq=freq)
    if (times[-1] - times[0]) / (second - first) > MAX_PERIODS:
        raise ValueError(
            f"freq is {freq!r}, which gives over {MAX_PERIODS:,} steps from {spell(times[0])} to "
            f"{spell(times[-1])}. Use a longer one, or check those times."
        )


def ends_its_period(freq: str) -> bool:
    """Say whether a period is labelled by its last day, as weeks are."""
    return pd.Grouper(freq=freq).label == "right"


def labels_of(times: pd.Index, freq: str) -> pd.Index:
    """Return the period of each of these distinct, sorted times. The first anchors such as 2W."""
    check_periods(times, freq)
    counts = pd.Series(0, times).resample(freq).size()
    return counts.index.repeat(counts.to_numpy()).as_unit("us")


def in_periods(
    panel: dict[Any, Series], roles: Roles, anchors: Iterable[Series] = ()
) -> dict[Any, Series]:
    """Return a row for each series and period. The periods are those of the log `anchors`."""
    assert roles.freq is not None
    firsts = (series.take(slice(1)) for series in anchors)
    times = distinct_times([*panel.values(), *firsts])
    if not len(times):
        return panel
    labels = labels_of(times, roles.freq)
    return {
        name: merged(replace(series, stamps=labels[times.searchsorted(series.stamps)]), roles)
        for name, series in panel.items()
    }


def gathered(log: dict[Any, Series], roles: Roles) -> tuple[dict[Any, Series], list[str]]:
    """Return the log in periods, without a first or last one that it covers only in part."""
    assert roles.freq is not None
    panel, notes = in_periods(log, roles), list[str]()
    first, *others = (series.observed.stamps for series in log.values())
    counts = first.append(others).value_counts().sort_index()
    if not len(counts):
        return panel, notes
    times = distinct_times(log.values())
    labels = labels_of(times, roles.freq)[times.searchsorted(counts.index)]
    starts, ends = _edges(labels, roles.freq)
    for end, verb, room in (0, "starts", counts.index - starts), (-1, "ends", ends - counts.index):
        if _is_partial(counts, labels, room, end):
            label = labels[end]
            panel = {n: s.take((s.stamps != label) | np.isnan(s.y)) for n, s in panel.items()}
            notes.append(
                f"The table {verb} at {spell(counts.index[end])}, within the period of "
                f"{spell(label)}. That period is left out{' until an update ends it' * -end}."
            )
    return {name: series for name, series in panel.items() if len(series.y)}, notes


def _edges(labels: pd.Index, freq: str) -> tuple[pd.Index, pd.Index]:
    """Return the first moment of each period, and of the next."""
    offset, (codes, distinct) = pd.tseries.frequencies.to_offset(freq), pd.factorize(labels)
    if ends_its_period(freq):
        day = pd.Timedelta(days=1)
        return (distinct - offset + day)[codes], labels + day
    return labels, pd.DatetimeIndex([label + offset for label in distinct])[codes]


def _is_partial(counts: pd.Series, labels: pd.Index, room: pd.Index, end: int) -> bool:
    """Say whether other periods have rows nearer to their edge than the log's `end` is to its own.

    So a week that ends on Saturday is whole for a shop that never opens on Sundays.
    """
    others = np.asarray(labels != labels[end])
    if not others.any():
        return False
    slack = (counts.index[1:] - counts.index[:-1]).median() / 2  # months differ in length
    is_beyond = pd.Series(np.asarray(room < room[end] - slack)[others])
    share = np.average(is_beyond, weights=counts.to_numpy()[others])
    is_reached = is_beyond.groupby(pd.factorize(labels[others])[0]).any()
    return bool(share > _NEGLIGIBLE and 1 - is_reached.mean() < _OFTEN)
