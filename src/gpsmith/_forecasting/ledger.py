"""From a table's rows to the series that are fitted: repeats, periods, zeros and totals."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpsmith._explain.words import counted
from gpsmith._forecasting.absences import (
    check_absences,
    has_ended,
    table_clock,
    unusual_silence,
    with_zeros,
)
from gpsmith._forecasting.frames import read_series
from gpsmith._forecasting.gathering import gathered, read_freq
from gpsmith._forecasting.hierarchy import read_totals, total_series
from gpsmith._forecasting.naming import title
from gpsmith._forecasting.repeats import merged, without_copies
from gpsmith._forecasting.series import Roles, Series, distinct_times
from gpsmith._forecasting.written_totals import without_written_totals
from gpsmith._runtime.checks import check_choice
from gpsmith._tables.cells import listed

_COARSER = 1.5  # times the table's step, from which a series has another


def with_gathering(roles: Roles, settings: dict[str, Any]) -> Roles:
    """Check a Forecaster's `totals`, `aggregate`, `absent` and `freq`, and add them."""
    for name, choices in ("aggregate", ("sum", "mean")), ("absent", ("zero", "missing")):
        if settings[name] is not None:
            check_choice(name, settings[name], choices)
    if settings["freq"] is not None and roles.time.kind != "date":
        raise ValueError(f"freq needs dates, but {roles.time.name!r} holds numbers. Convert it.")
    return roles._replace(
        totals=read_totals(settings["totals"], roles.keys),
        aggregate=settings["aggregate"],
        absent=settings["absent"],
        freq=None if settings["freq"] is None else read_freq(settings["freq"]),
    )


class Ledger(NamedTuple):
    """The series, totals first. A `log` keeps the rows that were gathered into periods.

    So an update may end a period that an earlier one began, or bring rows that are known.
    """

    panel: dict[Any, Series]
    log: dict[Any, Series]
    notes: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame, roles: Roles) -> Self:
        rows, notes = read_rows(table, roles)
        ledger = cls._from_rows(rows, roles, notes)
        if roles.absent is None:
            check_absences({n: s for n, s in ledger.panel.items() if not roles.is_total(n)})
        elif roles.absent == "zero" and (
            silence := unusual_silence(rows.values(), (), ledger.step)
        ):
            ledger.notes.append(f"{silence}. All that time counts as 0.")
        return ledger

    @property
    def rows(self) -> dict[Any, Series]:
        return self.log or self.panel

    @property
    def step(self) -> float:
        return max(self.panel.values(), key=lambda series: len(series.y)).clock.step

    def extended(self, new: dict[Any, Series], roles: Roles, notes: list[str]) -> Self:
        """Add rows, which replace those of the same series and time.

        Raise ValueError if a file that was skipped, or a mistyped year, would bring a run of zeros.
        """
        rows = {name: series for name, series in self.rows.items() if not roles.is_total(name)}
        if roles.absent == "zero":
            if new and (silence := unusual_silence(new.values(), rows.values(), self.step)):
                raise ValueError(
                    f"{silence}, so all that time would count as 0. Give the missing rows too, or "
                    "correct the time. If nothing was sold, add a row of 0 anywhere in between."
                )
            rows = _plans_come_to_nothing(rows, new)
        rows |= {name: rows[name].joined(s) if name in rows else s for name, s in new.items()}
        return self._from_rows(rows, roles, notes)

    @classmethod
    def _from_rows(cls, rows: dict[Any, Series], roles: Roles, notes: list[str]) -> Self:
        panel, log = rows, {}
        if roles.freq and roles.aggregate:
            (panel, more), log = gathered(rows, roles), rows
            notes = notes + more
        if not (roles.has_one_origin or roles.freq):
            if roles.aggregate == "sum" and roles.time.kind == "date":
                table_clock(panel, roles)  # sums at moments that keep no step mean nothing
            return cls(panel, log, notes + _gap_notes(panel, roles))
        clock = table_clock(panel, roles)
        if roles.totals and roles.absent != "zero":
            _check_steps(panel, clock.step)
        panel = {name: replace(s, calendar=clock.calendar) for name, s in panel.items()}
        if roles.absent == "zero":
            panel = {name: with_zeros(series, clock.times) for name, series in panel.items()}
        elif roles.totals and roles.absent is None:
            panel, more = _with_endings(panel, clock.times)
            notes = notes + more
        notes = notes + _gap_notes(panel, roles)
        return cls(total_series(panel, roles, clock) | panel if roles.totals else panel, log, notes)


def read_rows(
    table: pd.DataFrame, roles: Roles, known: Collection[Any] = ()
) -> tuple[dict[Any, Series], list[str]]:
    """Return each series' rows, one at each time unless a mean of a period is still to come."""
    table, notes = without_written_totals(table, roles)
    rows = read_series(table, roles, known=known)
    if total := next(filter(roles.is_total, rows), None):
        raise ValueError(f"The series {total!r} has the name of a total. Rename or remove it.")
    if roles.aggregate == "mean" and roles.freq:
        return rows, notes
    if roles.aggregate:
        return {name: merged(series, roles) for name, series in rows.items()}, notes
    kept = {name: without_copies(series, roles, table) for name, series in rows.items()}
    if n := sum(len(rows[name].y) - len(kept[name].y) for name in rows):
        notes.append(f"Left out {counted(n, 'row')} that came twice, with the same time and value.")
    return kept, notes


def _plans_come_to_nothing(rows: dict[Any, Series], new: dict[Any, Series]) -> dict[Any, Series]:
    """Put zeros in the rows that gave only covariates, once the table has moved past them."""
    before, now = (distinct_times(s.observed for s in each.values()) for each in (rows, new))
    if not len(now):
        return rows
    passed = {n: (s.stamps > before[-1]) & (s.stamps <= now[-1]) for n, s in rows.items()}
    return {name: replace(s, y=np.where(passed[name], 0.0, s.y)) for name, s in rows.items()}


def _with_endings(panel: dict[Any, Series], times: pd.Index) -> tuple[dict[Any, Series], list[str]]:
    """A shop that has shut, or a name that was once mistyped, must not go on adding to totals."""
    ended = {
        name: with_zeros(series, times[times > series.stamps[-1]])
        for name, series in panel.items()
        if has_ended(series, times)
    }
    note = (
        f"Series whose rows ended long ago count as 0 since: {len(ended):,} "
        f"({listed([*map(title, ended)])}). If they go on, give absent='missing' or --absent "
        "missing."
    )
    return panel | ended, [note] * bool(ended)


def _check_steps(panel: dict[Any, Series], step: float) -> None:
    for name, series in panel.items():
        gaps = np.diff(series.clock.places) if len(series.observed.times) > 12 else [step]
        if np.min(gaps) > _COARSER * step and series.clock.grid.is_even:
            raise ValueError(
                f"The times of series {name!r} are {series.clock.grid.frequency.name}, and others' "
                "are closer, so they do not add up. Gather the rows with freq= and aggregate=, or "
                "--freq and --aggregate."
            )


def _gap_notes(panel: dict[Any, Series], roles: Roles) -> list[str]:
    """Where values are summed, say that gaps are not taken for zeros."""
    if roles.absent is not None or not (roles.totals or roles.aggregate == "sum"):
        return []
    times = table_clock(panel, roles).times if roles.time.kind == "date" or roles.totals else None
    if times is None:
        return []
    n_absent = sum(
        len(times) - times.searchsorted(s.stamps[0]) - np.sum(s.times <= times[-1])
        for s in panel.values()
        if len(s.y)
    )
    return [
        f"Times at which a series has no row are taken as unknown: {n_absent:,}. If they mean 0, "
        "give absent='zero' or --absent zero."
    ] * bool(n_absent > 0)


def news_in(new: Series, old: Series) -> Series | None:
    """Return the rows of `new` from the first that differs; None if it does not continue `old`."""
    if new is old:
        return new.take(slice(0))
    if new.calendar != old.calendar or not old.observed.stamps.isin(new.observed.stamps).all():
        return None
    n = min(len(new.y), len(old.y))
    mine, theirs = (
        np.column_stack([s.y, s.covariates, s.y if s.noise is None else s.noise])[:n]
        for s in (new, old)
    )
    is_same = ((mine == theirs) | (np.isnan(mine) & np.isnan(theirs))).all(axis=1)
    first = int(np.append(is_same & (new.stamps[:n] == old.stamps[:n]), False).argmin())
    if first < len(new.y):  # with all the rows at its time, as they replace the old ones
        first = new.stamps.searchsorted(new.stamps[first])
    return new.take(slice(first, None))
