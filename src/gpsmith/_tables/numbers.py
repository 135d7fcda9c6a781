"""Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, (12), 12-, $12, $(12), $ - and 12%."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._tables.cells import Cells, keep, matches, sample


def _unsigned(mark: str, separator: str) -> str:
    groups = rf"[1-9]\d{{0,2}}(?:[{separator}'’_\xa0]\d{{3}})+"
    return rf"(?:(?:\d+|{groups})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"


_INDIAN = r"[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d*)?"
_BY_MARK = {
    ".": rf"[-+]?(?:{_unsigned('.', ', ')}|{_INDIAN})",
    ",": rf"[-+]?{_unsigned(',', '. ')}",
}
_SYMBOLS = "$€£¥₹%"
_SYMBOL, _MONEY = f"[{_SYMBOLS}]", f"[{_SYMBOLS.removesuffix('%')}]"
# Any number that is not grouped by plain spaces, which could as well divide two cells.
NUMBER = rf"[-+]?{_SYMBOL}?(?:{_unsigned('.', ',')}|{_unsigned(',', '.')}){_SYMBOL}?"
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # a number under both marks, with different values
# Marks of a footnote, and the letters by which statistical offices flag a break, an estimate and so
# on. Those that often stand for a unit, such as k and m, are not among them.
_FLAG = r"[*#†‡]{1,3}| [bcdefprsu]{1,3}| ?[(\[][bcdefprsu][)\]]"


def normalise(cells: Cells) -> Cells:
    """Spell digits, signs and exponents the plain way."""
    cells = pc.utf8_normalize(cells, "NFKC") if _has(cells, "[０-９]") else cells
    for pattern, plain in (
        (rf"(\d) ?(?:{_FLAG})$", r"\1"),
        ("[−–]", "-"),
        ("[\u2009\u202f]", "\xa0"),
        (r"(\d) (\d{3})\b", "\\1\xa0\\2"),
        (rf"[ \xa0]?({_SYMBOL})[ \xa0]?", r"\1"),
        (rf"^({_MONEY})[-—]+$|^[-—]+({_MONEY})$", r"\1\20"),  # an account's zero
        (rf"^({_SYMBOL}?)\((.*)\)({_SYMBOL}?)$", r"-\1\2\3"),
        (r"^(.*\d)-$", r"-\1"),
        (rf"^({_SYMBOL})-", r"-\1"),
        (r"(\d)[dD]([-+]\d+)$", r"\1e\2"),  # Fortran's exponent
    ):
        if _has(cells, pattern):
            cells = pc.replace_substring_regex(cells, pattern, plain)
    return cells


def flags_in(cells: Cells) -> list[str]:
    found = pc.extract_regex(cells, rf"\d ?(?P<flag>{_FLAG})$").drop_null().flatten()[0]
    return sorted({flag.strip() for flag in found.unique().to_pylist()})


def _has(cells: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def shared_symbol(cells: Cells) -> str | None:
    """Return the currency or percent sign that most cells have, if there is one."""
    cells = sample(cells)
    return next((s for s in _SYMBOLS if 2 * matches(cells, f".*[{s}].*").sum() > len(cells)), None)


def _bare(cells: Cells) -> Cells:
    """Normalise, and drop the shared symbol. A cell without it may be in another unit."""
    cells = normalise(cells)
    if not _has(cells, _SYMBOL) or not (symbol := shared_symbol(cells)):
        return cells
    cells = keep(cells, matches(cells, f".*[{symbol}].*"))
    return pc.replace_substring(cells, symbol, "", max_replacements=1)


def evident_mark(cells: Cells) -> str | None:
    """Return the decimal mark that the cells show, if they show one."""
    twice = cells.filter(matches(cells, r".*[.,].*[.,].*"))  # which settle it, however few
    cells = _bare(
        pa.concat_arrays([sample(twice), sample(cells.filter(matches(cells, r".*[.,].*")))])
    )
    point, comma = (matches(cells, _BY_MARK[mark]).sum() for mark in ".,")
    mark, other = ".," if point > comma else ",."
    # One stray "1,5" must not turn a column like "1.234" into thousands.
    n_grouped = (matches(cells, _EITHER) & matches(cells, f".*[{other}].*")).sum()
    is_proven = (matches(cells, _BY_MARK[mark]) & matches(cells, r".*[.,].*[.,].*")).any()
    return mark if abs(point - comma) > (0 if is_proven else n_grouped) else None


def parse_numbers(cells: Cells, mark: str) -> Floats:
    """Return the nearest float to each cell; NaN if it is not a finite number."""
    values = None
    if mark == ".":
        with suppress(pa.ArrowInvalid):  # a clean column needs no patterns
            values = cells.cast(pa.float64())
    if values is None:
        cells = _bare(cells)
        cells = keep(cells, matches(cells, _BY_MARK[mark]))
        cells = pc.replace_substring_regex(cells, rf"[^-+\deE{mark}]", "")
        values = pc.replace_substring(cells, mark, ".").cast(pa.float64())
    numbers = values.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def doubtful(cells: Cells) -> Ints:
    """Return the rows whose value depends on the decimal mark."""
    if not _has(cells, "[.,]"):
        return np.array([], dtype=np.int64)
    return np.flatnonzero(matches(_bare(cells), _EITHER))
