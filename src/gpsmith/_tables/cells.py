"""Arrays of text cells. They live in Arrow, so a million cells cost no Python objects."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells: TypeAlias = pa.Array  # of strings; null where a cell is missing
Mask = NDArray[np.bool_]

# Compared in lower case. Only BLANK applies to categories, where "none" or "-" can be a label.
BLANK = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "?")
NO_VALUE = (
    *BLANK,
    *("none", "nil", "nat", "missing", "n.a.", "n.a", "nd", "n.d.", "#na", "-nan", "\\n"),
    *("–", "—", "…"),
    *(":", ": c", ": u", ": z"),  # Eurostat's, with its reasons
    *(mark * count for mark in ".-*" for count in range(1, 9)),
)


def tidy(cells: Cells) -> Cells:
    """Strip the padding that exports leave around cells."""
    return pc.utf8_trim(cells, " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff")


def matches(cells: Cells, pattern: str) -> Mask:
    """Flag the cells that match `pattern` from end to end."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False))


def among(cells: Cells, words: tuple[str, ...]) -> Mask:
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(words, cells.type)))


def keep(cells: Cells, mask: Mask) -> Cells:
    """Make the cells outside `mask` null."""
    return pc.if_else(mask, cells, None)


def sample(cells: Cells, size: int = 1000) -> Cells:
    """Return up to `size` cells that are not null, from all over the column."""
    cells = cells.drop_null()
    return cells.take(np.linspace(0, len(cells) - 1, min(size, len(cells)), dtype=np.int64))


def quoted(text: str) -> str:
    """Show a file's text in a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return ", ".join(map(quoted, names[:20])) + more
