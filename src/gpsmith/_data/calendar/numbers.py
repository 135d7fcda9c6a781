"""The frequency of times that are plain numbers, such as counts and decimal years."""

from typing import Annotated

import msgspec
import numpy as np
import pandas as pd

from gpsmith._data.calendar.frequency import RECENT, YEAR, Frequency, Zone
from gpsmith._runtime.arrays import Floats, Ints

_PARTS_OF_A_YEAR = {2: "half-year", 4: "quarter", 12: "month", 24: "half-month"}
_SHORT_STEPS = {365.2425 / 7: "week", 365.2425: "day", 8765.82: "hour"}  # by their number in a year
_YEARS = (1000, 3000)


class Numbers(Frequency, frozen=True, tag="numbers"):
    """Slot k is at k × step, plus the shift for its place in the cycle.

    Months differ in length, so in decimal years each keeps the fraction that the file last gave it.
    """

    step: Annotated[float, msgspec.Meta(gt=0)]
    shifts: Annotated[tuple[float, ...], msgspec.Meta(min_length=1)]
    decimals: Annotated[int, msgspec.Meta(ge=0, lt=10)] | None
    in_years: bool
    per_year: Annotated[float, msgspec.Meta(ge=1)] | None  # if a step is a unit of the calendar
    words: str

    def slots(self, times: pd.Index) -> Ints:
        return np.rint((np.asarray(times) - self.shifts[0]) / self.step).astype(np.int64)

    def at(self, slots: Ints, zone: Zone = None) -> pd.Index:
        values = np.array(self.shifts)[slots % self.cycle] + slots * self.step
        if self.decimals == 0 and np.abs(values).max() < 2**53:
            return pd.Index(np.rint(values).astype(np.int64))
        return pd.Index(values if self.decimals is None else values.round(self.decimals))

    @property
    def name(self) -> str:
        return self.words

    @property
    def seconds(self) -> float | None:
        return self.per_year and YEAR / self.per_year

    @property
    def cycle(self) -> int:
        return len(self.shifts)


def number_frequency(times: Floats) -> tuple[Numbers, bool]:
    """Return the frequency, and whether nearly all times lie on it but for rounding.

    The step is fitted to all the recent times, since each may have been rounded.
    """
    if _are_months(times):
        raise ValueError(
            f"The times, such as {times[-1]:.0f}, look like years and months but are read as "
            "numbers. Add --date-format %Y%m."
        )
    in_years = bool(_YEARS[0] < times[0] and times[-1] < _YEARS[1])
    times = times[RECENT]
    step = _step(times)
    words, per_year, parts = f"{step:.6g} apart", None, 1
    for count, unit in (_PARTS_OF_A_YEAR | _SHORT_STEPS).items() if in_years else ():
        if abs(step * count - 1) < (0.02 if count in _PARTS_OF_A_YEAR else 0.005):
            words, per_year = f"1 {unit} apart, in decimal years", float(count)
            parts = int(count) if count in _PARTS_OF_A_YEAR else 1
    step = 1 / parts if parts > 1 else step
    slots = np.rint((times - times[-1]) / step).astype(np.int64)
    latest = dict(zip(slots % parts, times - slots * step, strict=True))
    shifts = tuple(float(latest.get(part, times[-1])) for part in range(parts))
    frequency = Numbers(step, shifts, _decimal_places(times), in_years, per_year, words)
    errors = np.abs(frequency.at(slots).to_numpy() - times)
    return frequency, bool(np.mean(errors < 0.2 * step) >= 0.8)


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
