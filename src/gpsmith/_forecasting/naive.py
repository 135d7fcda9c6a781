"""The forecast to beat: each time repeats the value of a season earlier."""

import numpy as np
import pandas as pd

from gpsmith._runtime.arrays import Floats, Ints


def seasonal_naive(slots: Ints, values: Floats, wanted: Ints, season: int) -> Floats:
    """Return the latest value a whole number of seasons before each wanted slot.

    Where there is none, and for a season of 1, it is the last value.
    """
    latest = pd.Series(values).groupby(slots % season).last()
    return latest.reindex(wanted % season, fill_value=values[-1]).to_numpy()


def best_season(slots: Ints, values: Floats, seasons: list[int], horizon: int) -> int | None:
    """Return the season whose repeats, `horizon` slots ahead, fit these values best."""
    series, errors = pd.Series(values).groupby(slots).last(), {}
    for season in seasons:
        if season <= slots[-1] - slots[0] + 1:
            lags = np.unique(-(-np.linspace(1, horizon, 5).astype(int) // season)) * season
            changes = [series.to_numpy() - series.reindex(series.index - lag) for lag in lags]
            errors[season] = pd.concat(changes).abs().mean()  # NaN if nothing repeats yet
    return min(errors, key=lambda s: np.nan_to_num(errors[s], nan=np.inf), default=None)
