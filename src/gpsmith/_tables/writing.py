"""CSV output that reads back exactly and is safe to open in a spreadsheet."""

import re
from typing import TextIO

import pandas as pd
import pyarrow.compute as pc

from gpsmith._runtime.escapes import inert
from gpsmith._tables.cells import Cells

_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][-+]?\d+)?")
_FORMULA = re.compile(r"'*\s*[-+=@＋－＝＠]|[\t\r\n]")
# A spreadsheet set to another separator starts a new cell after it, even inside our quotes.
_INNER_FORMULA = re.compile(r"""([;\t\r\n])(?=[ "]*[-+=@＋－＝＠])""")
_ESCAPED = r"""^'('*\s*[-+=@＋－＝＠])|([;\t\n])'([ "]*[-+=@＋－＝＠])"""


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    """Write full-precision numbers, ISO dates and harmless text. Missing values are empty."""
    columns = {j: _spell(column) for j, (_, column) in enumerate(frame.items())}
    header = [_harmless(name) for name in frame.columns]
    pd.DataFrame(columns).to_csv(stream, header=header, index=False, lineterminator="\n")


def _spell(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    if not pd.api.types.is_datetime64_any_dtype(column):
        return column.astype(object).map(_harmless, na_action="ignore")
    times = column.dropna()
    if times.dt.tz is None and (times == times.dt.normalize()).all():
        return column.map(lambda time: time.isoformat().partition("T")[0], na_action="ignore")
    return column.map(pd.Timestamp.isoformat, na_action="ignore")


def unescaped(cells: Cells) -> Cells:
    """Take away the apostrophes that `write_csv`, like other programs, puts before a formula."""
    return pc.replace_substring_regex(cells, _ESCAPED, r"\1\2\3")


def _harmless(value: object) -> str:
    """Put an apostrophe before whatever a spreadsheet would run."""
    text = _INNER_FORMULA.sub(r"\1'", inert(re.sub(r"\r\n?", "\n", str(value))))
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
