"""The lattice of times that are plain numbers, such as counts and decimal years."""

import numpy as np
import pandas as pd

from gpsmith._forecasting.lattices import YEAR, TimeSlots
from gpsmith._runtime.arrays import Floats, Ints

_PARTS_OF_A_YEAR = {2: "half-year", 4: "quarter", 12: "month", 24: "half-month"}
_SHORT_STEPS = {365.2425 / 7: "week", 365.2425: "day", 8765.82: "hour"}  # by their number in a year
_YEARS = (1000, 3000)


def number_lattice(times: Floats, recent: slice) -> TimeSlots:
    """Fit the step to all the recent times, since each may have been rounded."""
    if _are_months(times):
        raise ValueError(
            f"The times, such as {times[-1]:.0f}, look like years and months but are read as "
            "numbers. Add --date-format %Y%m."
        )
    places, step = _decimal_places(times[recent]), _step(times[recent])
    seconds, name, parts = None, f"{step:.6g} apart", 0
    if _YEARS[0] < times[0] and times[-1] < _YEARS[1]:
        for count, unit in (_PARTS_OF_A_YEAR | _SHORT_STEPS).items():
            if abs(step * count - 1) < (0.02 if count in _PARTS_OF_A_YEAR else 0.005):
                seconds, name = YEAR / count, f"1 {unit} apart, in decimal years"
                parts = int(count) if count in _PARTS_OF_A_YEAR else 0
    step = 1 / parts if parts else step
    slots = np.rint((times - times[-1]) / step).astype(np.int64)
    # Months differ in length, so each keeps the fraction that the file last gave it.
    latest = dict(zip(slots[recent] % (parts or 1), (times - slots * step)[recent], strict=True))
    shifts = np.array([latest.get(part, times[-1]) for part in range(parts or 1)])

    def at(slots: Ints) -> pd.Index:
        values = shifts[slots % len(shifts)] + slots * step
        if places == 0 and np.abs(values).max() < 2**53:
            return pd.Index(np.rint(values).astype(np.int64))
        return pd.Index(values if places is None else values.round(places))

    return TimeSlots(name, seconds, slots, at, parts or 1)


def is_even(times: Floats, lattice: TimeSlots, recent: slice) -> bool:
    """Say whether nearly all times lie as near their slots as rounding would leave them."""
    step = _step(times[recent])
    errors = np.abs(lattice.at(lattice.slots[recent]).to_numpy() - times[recent])
    return bool(np.mean(errors < 0.2 * step) >= 0.8)


def _step(times: Floats) -> float:
    gaps = np.diff(times)
    step = np.quantile(gaps, 0.25, method="lower")  # still a single step if half the rows lack
    single = gaps[np.abs(gaps / step - 1) < 0.6].mean()
    counts = np.rint(gaps / single)
    if np.mean(np.abs(gaps / single - counts) < 0.25) < 0.8 or not counts.all():
        return float(np.quantile(gaps, 0.5, method="lower"))
    return float(gaps.sum() / counts.sum())


def _decimal_places(times: Floats) -> int | None:
    """Return the digits after the point that the times are written with, unless they are many."""
    tolerance = 4 * np.spacing(np.abs(times).max())
    fits = (d for d in range(10) if np.abs(times.round(d) - times).max() <= tolerance)
    return next(fits, None)


def _are_months(times: Floats) -> bool:
    years, months = np.divmod(times, 100)
    spans_years = 1800 <= years[0] < years[-1] <= 2200
    return bool(spans_years and np.isin(months, range(1, 13)).all())
