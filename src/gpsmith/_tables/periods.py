"""Periods that look like something else: 2020.10, 202053 and 2020.4, or the fiscal year 2019-20."""

import numpy as np
import pyarrow.compute as pc

from gpsmith._runtime.arrays import Floats
from gpsmith._tables.cells import Cells, keep, matches

_YEAR = r"(?:1[789]|20)\d\d"
_PERIOD = rf"^(?P<year>{_YEAR})(?P<mark>[-/.,_ ]?)(?P<part>\d\d?)$"
_FISCAL = rf"^(?:FY ?)?(?P<year>{_YEAR})(?: ?[-/–] ?(?P<next>\d\d|\d{{4}}))?$"
_PER_YEAR = {"%q": 4, "%m": 12, "%V": 53}
NOUNS = {"%q": "quarters", "%m": "months", "%V": "weeks"}


class Periods:
    """A column of a year and a number, of which nearly every cell must have that form."""

    def __init__(self, cells: Cells):
        present = self.restored(cells).drop_null()
        found = pc.extract_regex(present, _PERIOD)
        self.formats: list[str] = []  # those that read every such cell
        self.is_dotted = False  # and so might be decimal years
        if not len(present) or found.null_count > len(present) / 10:
            return
        years, marks, parts = found.drop_null().flatten()
        self._mark, self._parts = marks[0].as_py(), set(parts.unique().to_pylist())
        self._years, self._numbers = (np.asarray(c.cast("int64")) for c in (years, parts))
        self.is_dotted = self._mark in (".", ",")
        widths = set(map(len, self._parts))
        if len(marks.unique()) > 1 or (not self._mark and len(widths) > 1):
            return
        if self._numbers.min() > 0:
            self.formats = [
                f"{'%G' if code == '%V' else '%Y'}{self._mark}{code}"
                for code, most in _PER_YEAR.items()
                if self._numbers.max() <= most
                and (widths == {1} if code == "%q" else self._mark or widths == {2})
            ]

    def evident_format(self) -> str | None:
        """Return the format under which the cells run on, period by period, over a year's end."""
        for form in self.formats:
            code = form[-2:]
            years, numbers = np.divmod(np.unique(100 * self._years + self._numbers), 100)
            is_last = numbers[:-1] >= min(_PER_YEAR[code], 52)
            turns = (np.diff(years) == 1) & is_last & (numbers[1:] == 1)
            runs = (np.diff(years) == 0) & (np.diff(numbers) == 1)
            # Within one year, 2020.1 beside 2020.10 is no decimal, and 2020-14 is no month.
            has_twins = self.is_dotted and {"1", "10"} <= self._parts
            is_past = self._mark in ("-", "/") and {"12", "13", "14"} <= self._parts
            if has_twins or ((turns.any() or is_past) and np.mean(turns | runs) > 0.5):
                return form
        return None

    def is_evident(self) -> bool:
        return self.has_lost_zeros() or self.evident_format() is not None

    def has_lost_zeros(self) -> bool:
        """Check for 2020.9, 2020.1, 2020.11: October, once a program took it for a number."""
        others = {str(month) for month in range(1, 13) if month != 10}
        return self.is_dotted and self._parts == others

    @staticmethod
    def restored(cells: Cells) -> Cells:
        """Beside 2020.09, the cell 2020.1 is 2020.10."""
        if matches(cells, rf"{_YEAR}[.,]0[1-9]").any():
            return pc.replace_substring_regex(cells, r"([.,]\d)$", r"\10")
        return cells


def fiscal_years(cells: Cells) -> Floats | None:
    """Return the first year of each cell, if nearly all are like 2019-20, 2019/2020 or FY2019."""
    is_spelt = matches(cells, _FISCAL) & ~matches(cells, _YEAR)
    if not is_spelt.any():
        return None
    parts = pc.extract_regex(keep(cells, is_spelt), _FISCAL).flatten()
    first, second = (np.asarray(keep(p, matches(p, ".+")).cast("float64")) for p in parts)
    years = np.where(np.isnan(second) | ((second - first) % 100 == 1), first, np.nan)
    return years if np.isfinite(years).sum() >= 0.9 * (len(cells) - cells.null_count) else None
