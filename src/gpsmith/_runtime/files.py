"""Versioned JSON files, written atomically."""

import errno
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

PathLike = str | os.PathLike[str]
T = TypeVar("T")

MAX_BYTES = 2**32

_NOUNS = {
    "model": "a model",
    "report": "a report",
    "optimizer": "a study",
    "search": "a search's checkpoint",
    "forecasts": "a forecaster's checkpoint",
}
_HEAD = 4096  # bytes, within which a file shows what it is
_sources: ContextVar[list[os.stat_result] | None] = ContextVar("sources", default=None)


class _Stamp(msgspec.Struct):
    format: str
    version: int


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Give an error of the system's inside the file's name and a remedy."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space, or choose another path" if is_full else "Choose another path"
        named = type(error)(f"Cannot write {path}: {error.strerror}. {remedy}.")
        named.errno = error.errno
        raise named from None


def check_writable(path: PathLike, kind: str | None = None) -> None:
    """Raise now if `path` could not be written later, after the work is done.

    A file of some `kind`, such as "model" or "report", replaces only one of that kind.
    """
    with writing(path):
        given = Path(path)
        with suppress(FileNotFoundError):
            given.stat()  # which refuses a name that is too long, where `exists` may not
        if given.is_dir():
            raise IsADirectoryError(f"{given} is a folder. Give the name of a file.")
        if given.exists() and not os.access(given, os.W_OK):
            raise PermissionError(f"Cannot write {given}, which is read-only. Choose another path.")
        if _is_device(given):
            return
        if kind and given.exists() and given.stat().st_size and (held := _kind_in(given)) != kind:
            raise FileExistsError(
                f"Cannot write {_NOUNS.get(kind, kind)} to {given}, which holds "
                f"{_NOUNS.get(held, 'something else')}. Choose another path, or delete that file."
            )
        folder = Path(os.path.realpath(given)).parent
        if not folder.is_dir():
            raise FileNotFoundError(f"Cannot write {given}: create the folder {folder} first.")
        tempfile.TemporaryFile(dir=folder).close()  # permissions alone do not tell


def _kind_in(path: Path) -> str:
    """Return the kind of file that gpsmith wrote there (a model may be cut short), or ""."""
    with path.open("rb") as file:
        start = file.read(_HEAD).lstrip()
        content = start + file.read(MAX_BYTES) if start.startswith((b"{", b"<")) else b""
    if start.startswith(b"<"):
        return "report" if b"<footer>Written by gpsmith" in content else ""
    found = re.search(rb'"format":\s*"gpsmith\.(\w+)"', content)
    return found[1].decode().replace("forecaster", "model") if found else ""


@contextmanager
def as_private_as_sources() -> Iterator[None]:
    """Inside, whoever may not read a file that has been read may not read those written."""
    token = _sources.set([])
    try:
        yield
    finally:
        _sources.reset(token)


def read_source(file: BinaryIO, limit: int) -> bytes:
    """Read up to `limit` bytes, and remember who else may read them."""
    with suppress(OSError):  # a stream in memory has no descriptor
        status, sources = os.fstat(file.fileno()), _sources.get()
        if stat.S_ISREG(status.st_mode):
            limit = min(limit, status.st_size + 1)  # since that much memory is reserved
            if sources is not None:
                sources.append(status)
    return file.read(limit)


def _permissions(draft: Path, target: Path) -> int:
    """Return those of the file that is replaced, or of a new one, less any that a source lacks."""
    mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
    for source in _sources.get() or ():
        if not source.st_mode & stat.S_IROTH:
            is_shared = source.st_mode & stat.S_IRGRP and source.st_gid == draft.stat().st_gid
            mode &= ~stat.S_IRWXO if is_shared else stat.S_IRWXU
    return mode


def write_atomically(path: PathLike, content: bytes, kind: str | None = None) -> None:
    """Replace `path` by `content`, or leave it as it was."""
    check_writable(path, kind)
    with writing(path):
        if _is_device(Path(path)):
            Path(path).write_bytes(content)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".gpsmith-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("xb") as file:
                if (mode := _permissions(draft, target)) != stat.S_IMODE(draft.stat().st_mode):
                    draft.chmod(mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    """A rename outlasts a power cut only once its folder is on the disk."""
    with suppress(OSError):  # Windows and some network drives cannot, and the file is whole anyway
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_device(path: Path) -> bool:
    """Say whether the path is a device or a pipe, which must not be replaced."""
    return path.exists() and not path.is_file()


def read_saved(path: PathLike) -> bytes:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError(
                f"{path} is larger than {MAX_BYTES // 2**30} GiB, the limit for a saved file. "
                "Check the path."
            )
        with Path(path).open("rb") as file:
            return read_source(file, MAX_BYTES)
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def is_document(path: PathLike) -> bool:
    """Say whether a file starts as those that gpsmith saves do, and no table does."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        start = file.read(_HEAD)
    return start.lstrip().startswith(b"{") and b'"gpsmith.' in start


def encode_document(kind: str, version: int, body: Any) -> bytes:
    """Return one line of JSON: the format's name and version, then the fields of `body`."""
    fields = {"format": f"gpsmith.{kind}", "version": version, **msgspec.to_builtins(body)}
    return msgspec.json.encode(fields) + b"\n"


def document_kind(content: bytes, source: PathLike) -> str:
    """Return the kind that `encode_document` was given."""
    return _stamp(content, source).format.removeprefix("gpsmith.")


def saved_kind(content: bytes, source: PathLike) -> str:
    """A journal starts with a line of its own; a model may have been spread over many lines."""
    first = content.partition(b"\n")[0]
    return document_kind(first if first.rstrip().endswith(b"}") else content, source)


def decode_document(content: bytes, source: PathLike, kind: str, version: int, body: type[T]) -> T:
    """Check a document's kind, version and types. `source` names it in errors."""
    stamp = _stamp(content, source)
    if stamp.format != f"gpsmith.{kind}":
        raise ValueError(
            f"{source} holds a {stamp.format:.80}, not a gpsmith.{kind}. Check the path."
        )
    if stamp.version > version:
        raise ValueError(
            f"{source} has format version {stamp.version}, and this gpsmith reads up to "
            f"version {version}. Upgrade gpsmith to open it."
        )
    try:
        return msgspec.json.decode(content, type=body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {error}. Restore it from a copy.") from None


def _stamp(content: bytes, source: PathLike) -> _Stamp:
    try:
        return msgspec.json.decode(content, type=_Stamp)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(
            f"{source} is damaged, or is not a file that gpsmith saved ({error}). "
            "Check the path, or restore the file from a copy."
        ) from None
