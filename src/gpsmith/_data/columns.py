"""Users' input columns, and the numbers that stand for them."""

import datetime
import math
import re
import unicodedata
import warnings
import zoneinfo
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gpsmith._runtime.arrays import Floats

MAX_COLUMNS = 2000
UNSEEN, NO_LEVEL = -1.0, -2.0  # the codes of a level that training lacked, and of a missing one

Kind = Literal["number", "date", "category"]

_EPOCH, _DAY = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s"), pd.Timedelta(days=1).as_unit("s")


@dataclass(frozen=True)
class Column:
    """Dates are encoded as days since 1970 in UTC, and levels as their positions in `levels`.

    With a `knee`, numbers are warped to asinh((x − anchor)/knee), before `centre` and `scale`
    apply. That is like a logarithm far from the anchor, but takes any value that a new row holds.

    A column with `blank_of` is not the user's: it says whether the one at that position is blank.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    timezone: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    ignored: Literal["", "constant", "identifier"] = ""
    # "timeless" if the user said so; "past" for a series' covariate that has no future
    role: Literal["time", "input", "timeless", "past"] = "input"
    anchor: float = 0.0
    knee: float = 0.0
    blank_of: int | None = None

    def warp(self, x: Floats) -> Floats:
        return np.arcsinh((x - self.anchor) / self.knee) if self.knee else x

    def restore(self, z: Any) -> Any:
        """Map the GP's standardised input back to the encoded values."""
        x = self.centre + self.scale * z
        return self.anchor + self.knee * np.sinh(x) if self.knee else x

    @property
    def unit(self) -> float:
        """The length of one standardised unit; under a warping, at the column's centre."""
        return self.scale * (self.knee * math.cosh(self.centre) if self.knee else 1.0)

    def locate(self, point: float | str) -> float:
        """Standardise one number, or one date in ISO text."""
        if isinstance(point, str) != (self.kind == "date"):
            example = 'a date such as "2020-03-15"' if self.kind == "date" else "a number"
            raise ValueError(f"Column {self.name!r} holds {self.kind}s, so give {example}")
        return float((self.warp(self.encode(pd.Series([point])))[0] - self.centre) / self.scale)

    def encode(self, values: pd.Series) -> Floats:
        if self.kind == "category":
            labels = _labels(values)
            known = respelt(set(labels), self.levels, _word)
            known = respelt(set(labels), self.levels) | known
            codes = pd.Index(self.levels, dtype=object).get_indexer(
                [known.get(n, n) for n in labels]
            )
            return np.where(values.isna(), NO_LEVEL, codes)
        typed = converted(values)
        if values.isna().all():
            return np.full(len(values), np.nan)
        if (kind := _kind(typed)) != self.kind:
            raise ValueError(
                f"Column {self.name!r} held {self.kind}s in training, but now holds values such as "
                f"{_example(values, self.kind)!r}, of kind {kind}. Convert the column."
            )
        if kind == "number":
            numbers = typed.to_numpy(dtype=np.float64, na_value=np.nan)
            if (np.abs(numbers) > 1e150).any():
                raise ValueError(
                    f"Column {self.name!r} holds infinity or a number over 1e150. "
                    "Remove it, or mark it as missing."
                )
            return numbers
        if typed.dt.tz is None:
            typed = typed.dt.tz_localize(self.timezone or "UTC", True, "shift_forward")
        return ((typed - _EPOCH) / _DAY).to_numpy(dtype=np.float64, na_value=np.nan)

    def decode(self, codes: Floats) -> pd.Series:
        """Undo `encode`; dates to the millisecond."""
        if self.kind == "category":
            levels = pd.Categorical.from_codes(np.fmax(codes, -1).astype(int), self.levels)
            return pd.Series(levels, name=self.name)
        if self.kind == "number":
            return pd.Series(codes, name=self.name)
        dates = pd.Series(np.round(codes * 86_400_000).astype("datetime64[ms]"), name=self.name)
        return dates.dt.tz_localize("UTC").dt.tz_convert(self.timezone)

    def with_levels_of(self, values: pd.Series) -> "Column":
        if self.kind != "category":
            return self
        counts = Counter(sorted(_labels(values.dropna())))
        known = {*self.levels, *respelt(counts, self.levels)}
        spellings = {_word(label): label for label, _ in reversed(counts.most_common())}
        new = set(spellings.values()) - known
        taken = {_word(level) for level in self.levels}
        new = {label for label in new if _word(label) not in taken}
        return replace(self, levels=self.levels + tuple(sorted(new)))


def folded(text: str) -> str:
    """Remove the differences of letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label_key(label: object) -> str:
    """Remove also a last full stop, and what a spreadsheet does to a code: "007" is 7 and 7.0."""
    return re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", folded(str(label)).removesuffix("."))


def respelt(
    labels: Iterable[Any], known: Collection[Any], key: Callable[[Any], str] = label_key
) -> dict[Any, Any]:
    """Map each label that is not known to the one known label that it is a spelling of."""
    if not (new := set(labels).difference(known)):
        return {}
    counts, by_key = Counter(map(key, known)), {key(label): label for label in known}
    return {label: by_key[key(label)] for label in new if counts[key(label)] == 1}


def _word(label: str) -> str:
    """Letter case tells symbols apart, such as Aa and aa or Co and CO, but not longer words."""
    return folded(label).removesuffix(".") if len(label.strip()) > 2 else label.strip()


def read_column(name: str, values: pd.Series) -> Column:
    """Find a column's kind, and its levels or time zone."""
    values = without_arrow(values)
    typed = converted(values)
    kind = _kind(typed)
    if kind == "number" and _are_digit_labels(values):
        return Column(name, "category").with_levels_of(values)
    if kind == "category" and not isinstance(values.dtype, pd.CategoricalDtype):
        numbers = pd.to_numeric(values.dropna(), errors="coerce")
        if numbers.notna().mean() > 0.8 and numbers.nunique() > 10:
            raise ValueError(
                f"Column {name!r} holds numbers, but also {_example(values, 'number')!r}. Mark "
                "such values as missing, or give the column the dtype 'category'."
            )
    zone = _zone_name(typed) if kind == "date" and typed.dt.tz is not None else None
    return Column(name, kind, timezone=zone).with_levels_of(values)


def _are_digit_labels(values: pd.Series) -> bool:
    """Say whether the values are text that spells whole numbers, most of which repeat."""
    texts = values.dropna()
    is_text = pd.api.types.infer_dtype(texts) == "string"
    return is_text and 2 * texts.nunique() <= len(texts) and texts.str.fullmatch("[0-9]+").all()


def is_zone(name: str) -> bool:
    """Say whether the name is one that a model can keep: an IANA zone or an offset."""
    with suppress(KeyError, ValueError, OSError):
        offset = re.fullmatch(r"UTC([-+]([01][0-9]|2[0-3]):[0-5][0-9])?", name)
        return bool(offset or zoneinfo.ZoneInfo(name))
    return False


def _zone_name(times: pd.Series) -> str:
    """Name the zone of any library; dateutil gives a path, and some only an offset."""
    name = str(times.dt.tz).rpartition("zoneinfo/")[2].removesuffix("')")
    if not is_zone(name) and times.notna().any():
        name = str(datetime.timezone(times.max().utcoffset()))
    return name if is_zone(name) else "UTC"


def encode_frame(columns: Sequence[Column], frame: pd.DataFrame) -> Floats:
    encoded: list[Floats] = []
    for i, column in enumerate(columns):
        j = column.blank_of
        encoded.append(column.encode(frame.iloc[:, i]) if j is None else np.isnan(encoded[j]) * 1.0)
    return np.column_stack(encoded)


def own_columns(columns: Sequence[Column]) -> list[Column]:
    """Return those that the user gives, which come first."""
    return [column for column in columns if column.blank_of is None]


def without_arrow(values: pd.Series) -> pd.Series:
    """Give a column that Arrow backs the dtype that pandas would have given it."""
    if not isinstance(values.dtype, pd.ArrowDtype):
        return values
    plain = values.array.__arrow_array__().to_pandas(date_as_object=False)
    return plain.set_axis(values.index).rename(values.name)


def converted(values: pd.Series) -> pd.Series:
    """Convert what plainly is numbers or dates, such as ISO dates that were read as text."""
    values = without_arrow(values)
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if values.dtype.kind == "m":
        return values / _DAY
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {values.name!r}. Use real numbers.")
    if _kind(values) == "category" and not isinstance(values.dtype, pd.CategoricalDtype):
        with suppress(ValueError, TypeError):
            return pd.to_numeric(values).astype(float)
        for utc in (False, True):  # the offsets differ on either side of summer time
            with suppress(ValueError, TypeError, FutureWarning), warnings.catch_warnings():
                warnings.simplefilter("error", FutureWarning)  # pandas 2 only warns of them
                return pd.to_datetime(values, format="ISO8601", utc=utc)
    return values


def _kind(values: pd.Series) -> Kind:
    if values.dtype.kind == "M":
        return "date"
    return "number" if values.dtype.kind in "biuf" else "category"


def _labels(values: pd.Series) -> list[str]:
    """Spell levels as text, so that 1, 1.0 and "1" are one level."""
    return [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()]


def _example(values: pd.Series, wanted: Kind) -> object:
    odd = values.dropna()
    if wanted == "number" and odd.dtype.kind != "M":
        odd = odd[pd.to_numeric(odd, errors="coerce").isna()] if odd.dtype != "category" else odd
    return odd.tolist()[0]
