"""What the rows say of holidays before any fit: which days a week's row covers, and which matter.

Both are read from how far each row departs from its neighbours.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from gpsmith._data.calendar.clock import Clock, wall_numbers
from gpsmith._forecasting import features
from gpsmith._forecasting.gathering import ends_its_period
from gpsmith._forecasting.holidays import Holidays
from gpsmith._forecasting.series import Roles, Series
from gpsmith._runtime.arrays import Floats

_NEIGHBOURS = 7  # rows whose median is the usual level; three holidays in a run do not move it
_MOST_SERIES = 50  # of many, the longest, whose evidence is pooled
# Log odds against a row's date being its last day, and any other but its first. Without evidence
# it is the first, and most exports use one of the two.
_AGAINST_LAST, _AGAINST_OTHER = 1.0, 5.0
_RATIOS = np.geomspace(1e-2, 1e4, 13)  # of a holiday's variance to the noise's; from none to vast


def aligned(holidays: Holidays | None, panel: Iterable[Series], roles: Roles) -> Holidays | None:
    """Find how many days before its date a row of several days begins, for the whole table."""
    if holidays is None or roles.time.kind != "date":
        return holidays
    if roles.freq and roles.aggregate:  # then it is known
        first, second = pd.date_range("2001", periods=2, freq=roles.freq)
        days = (second - first).days
        is_last = ends_its_period(roles.freq) and 1 < days <= features.SHORTEST_MONTH
        return replace(holidays, leads=((days, days - 1),) * is_last)
    scores: dict[int, Floats] = defaultdict(lambda: np.zeros(1))
    usable = (series for series in panel if len(series.observed.times) > _NEIGHBOURS)
    for series in sorted(usable, key=lambda series: -len(series.observed.y))[:_MOST_SERIES]:
        days = round(series.clock.days_in_step or 1.0)
        if not 1 < days <= features.SHORTEST_MONTH:
            continue
        wall, apart = wall_numbers(series.observed.stamps), departures(series.observed, roles)
        options = (replace(holidays, leads=((days, lead),)) for lead in range(days + 1))
        labels = (features.feature(features.HOLIDAY, wall, days, each) for each in options)
        scores[days] = scores[days] + [_evidence(apart, each) for each in labels]
    leads = {}
    for days, score in sorted(scores.items()):
        against = np.full(days + 1, _AGAINST_OTHER)
        against[[0, days - 1]] = 0.0, _AGAINST_LAST
        leads[days] = int(np.argmax(score - against))
    return replace(holidays, leads=tuple((days, lead) for days, lead in leads.items() if lead))


def by_strength(labels: np.ndarray, rows: Series, roles: Roles, clock: Clock) -> list[str]:
    """Return the distinct labels, that whose rows depart most first."""
    apart = departures(rows, roles, has_week="week" in clock.cycles)
    sizes = pd.Series(apart).groupby(labels).mean().abs()
    return sizes.sort_values(ascending=False, kind="stable").index.tolist()


def departures(rows: Series, roles: Roles, *, has_week: bool = False) -> Floats:
    """Return the target less the covariates' effects and the median of like rows nearby."""
    y = rows.y
    if roles.covariates:
        X = pd.get_dummies(rows.frame(roles).iloc[:, 1:]).select_dtypes(["number", "bool"])
        X = X.astype(float).ffill().bfill().fillna(0.0).to_numpy()
        y = y - X @ np.linalg.lstsq(np.diff(X, axis=0), np.diff(y))[0]
    wall = wall_numbers(rows.stamps)
    alike = np.round(wall % 7, 3) if has_week else np.zeros(len(y))
    windows = pd.Series(y).groupby(alike).rolling(_NEIGHBOURS, min_periods=1, center=True)
    return y - windows.median().droplevel(0).sort_index().to_numpy()


def _evidence(y: Floats, labels: np.ndarray) -> float:
    """Return the log Bayes factor of holidays with a shared effect and one each, against none.

    With the indicators Z and the ratio g, y ~ N(0, s²(I + gZZᵀ)), and s² is profiled out.
    """
    names = np.setdiff1d(labels, [features.ORDINARY])
    if not (len(names) and y.any()):
        return 0.0
    Z = np.column_stack([labels != features.ORDINARY, labels[:, None] == names]).astype(float)
    U, singular, _ = np.linalg.svd(Z, full_matrices=False)
    gains = np.outer(_RATIOS, singular**2)
    explained = (gains / (1 + gains)) @ (U.T @ y) ** 2 / (y @ y)
    return float(np.max(-len(y) * np.log1p(-explained) - np.log1p(gains).sum(axis=1)) / 2)
