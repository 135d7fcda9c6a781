"""From a path to a table. The content tells the format, so the file's name does not matter."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from bs4 import UnicodeDammit
from xopen import xopen

from gpsmith._runtime.checks import check_choice
from gpsmith._runtime.files import PathLike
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

# Tried in order, unless there is a byte-order mark. A table has too few words for statistical
# detectors, which misjudge even valid UTF-8.
_ENCODINGS = ["utf-8", "windows-1252"]


def read_table(
    source: PathLike,
    *,
    missing: Sequence[str] = (),
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a table from a path, or from standard input if `source` is "-".

    Each argument is the command line's flag of that name. The first three take effect when a
    column is chosen.
    """
    if decimal is not None:
        check_choice("--decimal", decimal, (".", ","))
    if date_format is not None:
        check_date_format(date_format)
    if delimiter is not None:
        delimiter = check_delimiter(delimiter)
    name = "standard input" if source == "-" else os.fspath(source)
    origin = Source(name, tuple(word.strip().lower() for word in missing), date_format, decimal)
    content = sys.stdin.buffer.read(LIMITS["bytes"] + 1) if source == "-" else _read(Path(source))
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


def _read(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        check_limit(str(path), "bytes", size)
        with path.open("rb") as file:
            return file.read((size if path.is_file() else LIMITS["bytes"]) + 1)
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
    notes = []
    if encoding is None:
        decoded = UnicodeDammit(content or b"\n", user_encodings=_ENCODINGS)
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
        if not encoding.startswith("utf"):
            notes.append(f"Read as {encoding} text. If names look wrong, give --encoding.")
    else:
        try:
            text = content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(
                f"--encoding is {encoding!r}, which cannot read {name} ({error}). Give the "
                "file's own, such as utf-8, cp1251 or shift_jis."
            ) from None
    if "\0" in text[:16] or content.startswith(b"ustar", 257):  # the latter is a tar archive
        raise ValueError(
            f"{name} is not text that can be read. Unpack it, save it as CSV, or give its "
            "--encoding, such as utf-16-le."
        )
    if re.match(r"(?i)\s*(<\?xml|<!doctype|<html|%PDF)", text):
        raise ValueError(f"{name} is XML, HTML or PDF, not a table. Export its data as CSV.")
    return text, notes
