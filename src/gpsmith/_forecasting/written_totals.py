"""Totals that a table already holds, such as a shop named Total, must not be counted twice."""

import numpy as np
import pandas as pd

from gpsmith._forecasting.series import Roles
from gpsmith._tables.cells import listed
from gpsmith._tables.frames import as_kind
from gpsmith._tables.subtotals import ROUNDING, names_a_total

_MOSTLY = 0.9  # of the times, at which such rows must be the sum of the others


def without_written_totals(table: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, list[str]]:
    """Leave them out where they would be added to their parts. Elsewhere they are series.

    A label raises the suspicion, and the sums at each time decide, whatever the rows' order.
    """
    summed = [*roles.keys] if roles.totals else []
    if roles.aggregate:
        summed += [name for name in table if name not in (*roles.keys, roles.time.name)]
    if not {roles.time.name, roles.target} <= set(table):
        return table, []
    notes = []
    for name in (name for name in summed if name in table and table[name].dtype.kind == "O"):
        codes, labels = pd.factorize(table[name])
        is_named = names_a_total([str(label) for label in labels])
        if name == roles.target or not is_named.any():
            continue
        is_total, named = (codes >= 0) & is_named[codes], listed([*map(str, labels[is_named])])
        if _are_sums(table, is_total, roles):
            table = table[~is_total]
            notes.append(f"Left out the rows whose {name!r} is {named}: they sum up the others.")
        else:
            notes.append(
                f"The rows whose {name!r} is {named} are not the sums of all the others, so they "
                "are added like any other. If they are subtotals, remove them."
            )
    return table, notes


def _are_sums(table: pd.DataFrame, is_total: np.ndarray, roles: Roles) -> bool:
    """Each level of subtotals holds the others' sum once."""
    y = pd.to_numeric(as_kind(table[roles.target], "number"), errors="coerce").astype(float)
    times = pd.factorize(table[roles.time.name])[0] + 1
    sums, others = (np.bincount(times, y.fillna(0.0) * rows) for rows in (is_total, ~is_total))
    if not (is_shown := (sums != 0) & (others != 0)).any():
        return False
    ratios = sums[is_shown] / others[is_shown]
    levels = max(round(float(np.median(ratios))), 1)
    return bool(np.isclose(ratios, levels, rtol=ROUNDING).mean() >= _MOSTLY)
