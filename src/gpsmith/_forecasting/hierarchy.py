"""Totals over the keys of a table's series: their names, their parts and their rows."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from gpsmith._data.calendar.clock import Clock
from gpsmith._forecasting.series import ALL, Roles, Series, distinct_times
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion

_GUESSED = 0.1  # the share of a total that may be filled in; with more, the total is missing
_NEARBY = 7  # values of a part, whose mean fills in a gap


def read_totals(given: Any, keys: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Return the keys that each level of totals keeps, in the order of `keys`."""
    if given is None or given is False:
        return ()
    if not keys:
        raise ValueError("totals need several series. Name their columns with series= or --by.")
    if given is True:
        return tuple(keys[:n] for n in range(len(keys)))
    if not isinstance(given, list | tuple):
        raise ValueError(
            f"totals is {given!r:.80}. Use True, or lists of the keys that each total keeps, such "
            f"as [[], [{keys[0]!r}]]."
        )
    levels = []
    for level in given:
        kept = [str(key) for key in (level if isinstance(level, list | tuple) else [level])]
        if unknown := [key for key in kept if key not in keys]:
            raise ValueError(
                f"totals names {unknown[0]!r}, which is no key.{suggestion(unknown[0], keys)} The "
                f"keys, from series= or --by, are {list(keys)}."
            )
        levels.append(tuple(key for key in keys if key in kept))
    return tuple(level for level in dict.fromkeys(levels) if level != keys)


class Hierarchy(NamedTuple):
    """Each total is a row of `matrix` times the parts. A column has a 1 for each level."""

    totals: list[Any]
    parts: list[Any]
    matrix: sparse.csr_array

    @classmethod
    def of(cls, names: Iterable[Any], roles: Roles) -> Self:
        """Any totals among the `names` are passed over."""
        parts = [name for name in names if not roles.is_total(name)]
        numbers: dict[Any, int] = {}
        rows = [
            numbers.setdefault(_total_of(name, level, roles), len(numbers))
            for level in roles.totals
            for name in parts
        ]
        columns = np.tile(np.arange(len(parts)), len(roles.totals))
        entries = np.ones(len(rows)), (np.array(rows, dtype=np.int64), columns)
        return cls(list(numbers), parts, sparse.csr_array(entries, (len(numbers), len(parts))))

    def distinct(self) -> np.ndarray:
        """Flag the totals that have several parts, and not the same ones as an earlier total."""
        members = np.split(self.matrix.indices, self.matrix.indptr[1:-1])[: len(self.totals)]
        is_again = pd.Index([np.sort(own).tobytes() for own in members], object).duplicated()
        return ~is_again & (np.diff(self.matrix.indptr) > 1)


def _total_of(name: Any, level: Sequence[str], roles: Roles) -> Any:
    pairs = zip(roles.keys, roles.labels(name), strict=True)
    labels = tuple(label if key in level else ALL for key, label in pairs)
    return labels if len(labels) > 1 else labels[0]


def total_series(panel: dict[Any, Series], roles: Roles, clock: Clock) -> dict[Any, Series]:
    """Return the totals' rows. A part counts from its first value, and its gaps are filled in."""
    hierarchy, times = Hierarchy.of(panel, roles), clock.times
    parts, matrix = [panel[name] for name in hierarchy.parts], hierarchy.matrix
    values, guesses = np.zeros((2, len(parts), len(times)))
    noise, first = np.zeros_like(values), np.full(len(parts), len(times))
    for i, rows in enumerate(part.observed for part in parts):
        if len(places := times.searchsorted(rows.stamps)):
            values[i, places], first[i] = rows.y, places[0]
            noise[i, places] = 0.0 if rows.noise is None else rows.noise
            if len(gaps := np.setdiff1d(np.arange(places[0], len(times)), places)):
                level = pd.Series(rows.y).rolling(_NEARBY, min_periods=1, center=True).mean()
                guesses[i, gaps] = np.interp(gaps, places, level)
    guessed = matrix @ guesses
    sums = matrix @ values + (guessed if (values % 1).any() else np.rint(guessed))
    sums[matrix @ np.abs(guesses) > _GUESSED * (matrix @ np.abs(values + guesses))] = np.nan
    starts = np.minimum.reduceat(first[matrix.indices], matrix.indptr[:-1])

    planned = distinct_times(parts)
    stamps = times.append(planned[planned > times[-1]])
    later = (0, 0), (0, len(stamps) - len(times))
    sums, noise = np.pad(sums, later, constant_values=np.nan), np.pad(matrix @ noise, later)
    covariates = total_covariates(hierarchy, parts, stamps, roles)
    return {
        name: Series(
            name, stamps, sums[i], covariates[i], noise[i] if roles.noise else None, clock.calendar
        ).take(slice(starts[i], None))
        for i, name in enumerate(hierarchy.totals)
    }


def total_covariates(
    hierarchy: Hierarchy, parts: list[Series], stamps: pd.Index, roles: Roles
) -> Floats:
    """Return the parts' mean number or commonest label, as (totals, stamps, covariates)."""
    found = np.full((len(hierarchy.totals), len(stamps), len(roles.covariates)), np.nan)
    if not roles.covariates:
        return found
    values = np.full((len(parts), *found.shape[1:]), np.nan)
    for i, part in enumerate(parts):
        places = stamps.get_indexer(part.stamps)
        values[i, places[places >= 0]] = part.covariates[places >= 0]
    for j, column in enumerate(roles.covariates):
        x = values[..., j]
        if column.kind != "category":
            with np.errstate(invalid="ignore"):
                found[..., j] = hierarchy.matrix @ np.nan_to_num(x) / (hierarchy.matrix @ (x == x))
            continue
        most = np.zeros(found.shape[:2])
        for code in np.unique(x[~np.isnan(x)]):
            counts = hierarchy.matrix @ (x == code)
            found[counts > most, j], most = code, np.maximum(most, counts)
    return found
