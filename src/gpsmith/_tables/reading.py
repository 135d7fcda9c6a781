"""From a path to a table. The content tells the format, so the file's name does not matter."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gpsmith._runtime.checks import check_choice
from gpsmith._runtime.files import PathLike
from gpsmith._tables.binary import parquet_table, workbook_grid
from gpsmith._tables.dates import check_date_format
from gpsmith._tables.layout import find_table
from gpsmith._tables.limits import LIMITS, check_limit
from gpsmith._tables.table import Source, Table
from gpsmith._tables.text import text_grid

_NOT_READ: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91"): "compressed. Unpack it first",
    (b'{"', b"[{", b"{\n", b"[\n", b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html", b"%PDF"): (
        "a document (JSON, XML, HTML or PDF), not a table. Export its data as CSV"
    ),
}


def read_table(
    source: PathLike,
    *,
    missing: Sequence[str] = (),
    date_format: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read text, Excel or Parquet from a path, or from standard input if `source` is "-".

    `missing` adds spellings of a missing value, `date_format` is a strptime format, and
    `decimal` is "." or ",". They take effect when a column is chosen.
    """
    if decimal is not None:
        check_choice("--decimal", decimal, (".", ","))
    if date_format is not None:
        check_date_format(date_format)
    name = "standard input" if source == "-" else os.fspath(source)
    content = sys.stdin.buffer.read(LIMITS["bytes"] + 1) if source == "-" else _read(Path(source))
    check_limit(name, "bytes", len(content))
    for signatures, what in _NOT_READ.items():
        if content.startswith(signatures):
            raise ValueError(f"{name} is {what}.")
    origin = Source(name, tuple(word.strip().lower() for word in missing), date_format, decimal)
    if content.startswith(b"PAR1\x15"):
        return parquet_table(origin, content)
    to_grid = workbook_grid if content.startswith(b"PK\x03\x04") else text_grid
    return find_table(to_grid(origin, content))


def _read(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        check_limit(str(path), "bytes", size)
        with path.open("rb") as file:
            return file.read((size if path.is_file() else LIMITS["bytes"]) + 1)
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {error.strerror}. Check the path.") from None
