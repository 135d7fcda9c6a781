"""Say which rows a fit left out, and call them outliers only if chance would not give them."""

import numpy as np

from gpsmith._explain.words import counted
from gpsmith._forecasting.fitted import Fitted
from gpsmith._forecasting.series import spell

_NAMED = 5
_CHANCE = 0.01  # that any ordinary row of a series is called an outlier


def outlier_notes(fitted: Fitted) -> list[str]:
    training, series = fitted.model.training, fitted.series.observed
    rows = np.array(training.outliers, dtype=np.int64)
    if not len(rows):
        return []
    X, y = training.schema.standardise(training.X[rows]), training.y[rows]
    below = fitted.model.summarise(X, lambda each, kept: each.cdf(y[kept]))
    far = rows[2 * np.minimum(below, 1 - below) < _CHANCE / len(training.y)]
    times = series.stamps[np.isin(fitted.series.clock.place(series.stamps), training.X[far, 0])]
    notes = []
    if len(times):
        more = f" and {len(times) - _NAMED:,} earlier" * (len(times) > _NAMED)
        notes.append(f"Left out as outliers: {', '.join(map(spell, times[-_NAMED:]))}{more}.")
    if n := len(rows) - len(far):
        notes.append(
            f"The fit skipped {counted(n, 'far row')} to be safe, though chance could give "
            f"{'it' if n == 1 else 'them'}."
        )
    return notes
