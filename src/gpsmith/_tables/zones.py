"""Recover a column's time zone from the UTC offsets written beside its times."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpsmith._runtime.arrays import Floats
from gpsmith._tables.cells import Cells, matches

# Many zones share their rules, and these are the names that most readers know them by.
_FAMILIAR = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland"),
)
_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?$"
_SCREENED = 50  # times on which each zone is tried first


def written_offsets(cells: Cells) -> Floats:
    """Return the seconds by which each zoned cell is ahead of UTC."""
    sign, *parts = pc.extract_regex(cells, _OFFSET).flatten()
    hours, minutes = (np.asarray(pc.utf8_lpad(part, 1, "0").cast("float64")) for part in parts)
    return np.nan_to_num(3600 * hours + 60 * minutes) * np.where(matches(sign, "-"), -1, 1)


def find_zone(times: pd.DatetimeIndex, offsets: Floats) -> datetime.tzinfo:
    """Return a zone that gives these times, in UTC, these offsets; or else the latest offset."""
    order = times.argsort()
    times, offsets = times[order], offsets[order]
    changes = np.flatnonzero(np.diff(offsets))[-_SCREENED:]
    if len(changes):
        for name in (*_FAMILIAR, *sorted(zoneinfo.available_timezones())):
            if "/" in name and all(
                np.array_equal(_offsets(times[rows], name), offsets[rows])
                for rows in (np.append(changes, changes + 1), slice(None))
            ):
                return zoneinfo.ZoneInfo(name)
    return datetime.timezone(datetime.timedelta(seconds=offsets[-1]))


def _offsets(times: pd.DatetimeIndex, zone: str) -> Floats:
    local = times.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return (local - times).total_seconds().to_numpy()
