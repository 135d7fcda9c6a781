"""From a path to a table. The content tells the format, so the file's name does not matter."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from xopen import xopen

from gpsmith._runtime.checks import check_choice
from gpsmith._runtime.files import PathLike, read_source
from gpsmith._tables.cells import listed
from gpsmith._tables.delimiters import check_delimiter
from gpsmith._tables.formats import check_date_format
from gpsmith._tables.layout import find_table
from gpsmith._tables.limits import LIMITS, check_limit
from gpsmith._tables.parquet import parquet_table
from gpsmith._tables.records import records_table
from gpsmith._tables.subtotals import without_subtotals
from gpsmith._tables.table import Source, Table, damage_reported
from gpsmith._tables.text import text_grid
from gpsmith._tables.workbooks import workbook_grid

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"]


def read_table(
    source: PathLike,
    *,
    missing: Sequence[str] = (),
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    series: bool = False,
) -> Table:
    """Read a table from a path, or from standard input if `source` is "-".

    Each argument is the command line's flag of that name. The first three take effect when a
    column is chosen. Among `series`, one may be named like a total.
    """
    if decimal is not None:
        check_choice("--decimal", decimal, (".", ","))
    if date_format is not None:
        check_date_format(date_format)
    if delimiter is not None:
        delimiter = check_delimiter(delimiter)
    name = "standard input" if source == "-" else os.fspath(source)
    words = tuple(word.strip().lower() for word in missing)
    origin = Source(name, words, date_format, decimal, has_series=series)
    content = _read(source)
    check_limit(name, "bytes", len(content))
    content = _unpacked(origin, content)

    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return without_subtotals(find_table(workbook_grid(origin, content, sheet)))
    if sheet is not None:
        raise ValueError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if content.startswith(b"PAR1\x15"):
        return without_subtotals(parquet_table(origin, content))
    text, notes = _decoded(name, content, encoding)
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        return without_subtotals(records_table(origin, text))
    return without_subtotals(find_table(text_grid(origin, text, delimiter, notes)))


def _read(path: PathLike) -> bytes:
    if path == "-":
        return read_source(sys.stdin.buffer, LIMITS["bytes"] + 1)
    try:
        check_limit(str(path), "bytes", Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            return read_source(file, LIMITS["bytes"] + 1)
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _unpacked(source: Source, content: bytes) -> bytes:
    """Undo any compression, and take the file out of a zip archive that is not a workbook."""
    subject, unpacked = f"{source.name}, unpacked,", io.BytesIO()
    with damage_reported(source, "a compressed file or a workbook"):
        with xopen(io.BytesIO(content), "rb", threads=0) as file:
            while chunk := file.read(2**24):
                check_limit(subject, "bytes", unpacked.tell() + unpacked.write(chunk))
        if not (content := unpacked.getvalue()).startswith(b"PK\x03\x04"):
            return content
        archive = zipfile.ZipFile(unpacked)
        check_limit(subject, "bytes", sum(part.file_size for part in archive.infolist()))
        names = [n for n in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", n)]
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return content
        if len(names) == 1:
            return archive.read(names[0])
    raise ValueError(f"{source.name} holds several files: {listed(names)}. Unpack the one to read.")


def _decoded(name: str, content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    import chardet  # a data frame has no use for it

    found = (
        encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)[
            "encoding"
        ]
    )
    try:
        text = content.decode(found or "utf-8").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        fault = f"{name} is not text in UTF-8, UTF-16 or Windows-1252, or it is damaged."
        if encoding:
            fault = f"--encoding is {encoding!r}, which cannot read {name} ({error})."
        raise ValueError(
            f"{fault} Give its --encoding, such as utf-8, cp1251 or shift_jis."
        ) from None
    is_guess = encoding is None and found == "Windows-1252"
    notes = [f"Read as {found} text. If names look wrong, give --encoding."] if is_guess else []
    if "\0" in text[:16] or content.startswith(b"ustar", 257):  # the latter is a tar archive
        raise ValueError(
            f"{name} is not text that can be read. Unpack it, save it as CSV, or give its "
            "--encoding, such as utf-16-le."
        )
    if re.match(r"(?i)\s*(<\?xml|<!doctype|<html|%PDF)", text):
        raise ValueError(f"{name} is XML, HTML or PDF, not a table. Export its data as CSV.")
    return text, notes
