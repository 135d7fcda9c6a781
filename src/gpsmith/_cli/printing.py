"""Results go to stdout and notes to stderr. Users' text in them cannot steer the terminal."""

import io
import sys
from itertools import accumulate
from typing import Any

from gpsmith._runtime.escapes import inert

_KERNEL_WIDTH = 60  # characters


def show(text: str) -> None:
    print(inert(text))


def note(text: str) -> None:
    print(inert(text), file=sys.stderr)


def kernel_text(kernel: Any, is_full: bool) -> str:
    """Return a kernel's text; of a long one, only the first terms that fit a line."""
    terms = str(kernel).split(" + ")
    n_kept = sum(end <= _KERNEL_WIDTH for end in accumulate(len(term) + 3 for term in terms))
    if is_full or len(terms) < n_kept + 2:
        return str(kernel)
    rest = f"{len(terms) - n_kept}{' more' if n_kept else ''} terms (see --full-kernels)"
    return " + ".join([*terms[:n_kept], rest])


def prepare_streams() -> None:
    """Let no command fail for a sign that its output lacks, or because its reader has left.

    A terminal keeps its own encoding. Files and pipes get UTF-8, whatever the locale.
    """
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue
        stream.reconfigure(errors="backslashreplace")
        if not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, "utf-8", stream.errors, None, True))


class _Pipe(io.FileIO):
    """Once a reader such as `head` has what it wanted, the rest is dropped and the work goes on."""

    def write(self, content: Any, /) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            return len(content)
