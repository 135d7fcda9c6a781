"""An append-only file of JSON lines that survives a kill at any moment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from gpsmith._runtime.files import (
    PathLike,
    decode_document,
    encode_document,
    read_saved,
    write_atomically,
    writing,
)

Header = TypeVar("Header")
Entry = TypeVar("Entry")


class Journal(Generic[Header, Entry]):
    """A versioned header line, then one entry per line.

    An entry counts once it is whole JSON. A torn last line is ignored, and the next append
    overwrites it. Callers that share a journal between processes hold a lock around their calls.
    """

    def __init__(self, path: PathLike, kind: str, version: int, header: type[Header], entry: Any):
        self.path = Path(path)
        self._kind, self._version, self._header, self._entry = kind, version, header, entry

    def exists(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    def write(self, header: Header, entries: list[Entry] | tuple[()] = ()) -> None:
        """Replace the whole file atomically."""
        first = encode_document(self._kind, self._version, header)
        write_atomically(
            self.path, first + msgspec.json.Encoder().encode_lines(entries), self._kind
        )

    def read(self) -> tuple[Header, list[Entry]]:
        first, *lines = read_saved(self.path).split(b"\n")
        header = decode_document(first, self.path, self._kind, self._version, self._header)
        if lines and not _is_whole(lines[-1]):
            lines.pop()
        decoder = msgspec.json.Decoder(self._entry)
        entries = []
        for number, line in enumerate(lines, start=2):
            with self.blaming(number):
                entries.append(decoder.decode(line))
        return header, entries

    @contextmanager
    def blaming(self, line: int) -> Iterator[None]:
        """Report what goes wrong inside as damage to this line, counted from 1."""
        try:
            yield
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise ValueError(
                f"Line {line} of {self.path} is damaged: {reason}. "
                "Delete that line to keep the rest."
            ) from None

    def append(self, entry: Entry) -> None:
        with writing(self.path), self.path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.seek(0)
                before, newline, last = file.read().rpartition(b"\n")
                if newline and not _is_whole(last):
                    file.seek(len(before) + 1)
                    file.truncate()
                else:
                    file.write(b"\n")
            file.write(msgspec.json.encode(entry) + b"\n")
            file.flush()
            os.fsync(file.fileno())


def _is_whole(line: bytes) -> bool:
    """No part of a JSON object is itself JSON, so a torn line cannot pass for a whole one."""
    try:
        msgspec.json.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
