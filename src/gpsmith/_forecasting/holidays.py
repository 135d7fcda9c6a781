"""The holidays of a country, or a user's own list of special days."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from gpsmith._runtime.checks import suggestion

_EPOCH = pd.Timestamp("1970-01-01")


@dataclass(frozen=True)
class Holidays:
    """Days are counted from 1970."""

    code: str | None = None
    listed: tuple[tuple[int, str], ...] = ()

    @classmethod
    def read(cls, given: Any) -> "Holidays | None":
        if given is None:
            return None
        if isinstance(given, str):
            _of_year(given, 2020)
            return cls(given)
        frame = given.to_pandas() if hasattr(given, "to_pandas") else given
        if isinstance(frame, pd.DataFrame):
            for date, name in ("date", "name"), ("ds", "holiday"):  # the latter are Prophet's
                if date in frame and name in frame:
                    return cls(None, _listed(frame[date], frame[name]))
        raise ValueError(
            f"holidays is {given!r:.80}. Give a country's code such as 'DE' or 'US-NY', or a table "
            "with the columns 'date' and 'name'."
        )

    def as_given(self) -> Any:
        frame = pd.DataFrame(list(self.listed), columns=["date", "name"])
        return self.code or frame.assign(date=pd.to_datetime(frame["date"], unit="D"))

    def between(self, first: int, last: int) -> dict[int, str]:
        if self.code is None:
            return {day: name for day, name in self.listed if first <= day <= last}
        start, end = (1970 + int(day // 365.2425) for day in (first, last))
        years = (_of_year(self.code, year) for year in range(max(start - 1, 1), min(end + 2, 9999)))
        return {day: name for year in years for day, name in year.items() if first <= day <= last}


def _listed(dates: pd.Series, names: pd.Series) -> tuple[tuple[int, str], ...]:
    is_numeric = dates.dtype.kind in "biuf"
    times = pd.to_datetime(dates.astype(str) if is_numeric else dates, "coerce", format="ISO8601")
    if (bad := times.isna() | names.isna()).any():
        raise ValueError(
            f"holidays has the row {dates[bad].iloc[0]!s:.40}, {names[bad].iloc[0]!s:.40}. Give "
            "each row a date such as 2024-12-25, and a name."
        )
    days = (times.dt.tz_localize(None) - _EPOCH).dt.days
    by_day = names.astype(str).groupby(days.to_numpy()).agg(lambda same: "; ".join(sorted({*same})))
    return tuple((int(day), name) for day, name in by_day.items())


@lru_cache(maxsize=512)
def _of_year(code: str, year: int) -> dict[int, str]:
    import holidays  # takes a fifth of a second

    country, _, region = code.strip().upper().partition("-")
    try:  # a fixed language, or the names in a saved model would depend on the user's locale
        days = holidays.country_holidays(country, region or None, year, language="en_US")
    except (NotImplementedError, TypeError):
        known = holidays.list_supported_countries()
        codes = [f"{country}-{part}" for part in known[country]] if country in known else known
        raise ValueError(
            f"holidays is {code!r}, which is no country or region that the package 'holidays' "
            f"knows. Give a code such as 'DE' or 'US-NY'.{suggestion(code, codes)}"
        ) from None
    return {day.toordinal() - _EPOCH.toordinal(): name for day, name in days.items()}
