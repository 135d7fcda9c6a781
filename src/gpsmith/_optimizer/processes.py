"""Run a program so that nothing it starts outlives the call, or this process."""

import math
import os
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

# The guard leads a process group, and ends that group once its input closes. The system closes it
# however this process dies. Programs get two seconds to tidy up, and are then killed.
_GUARD = "trap '' HUP INT TERM; read _; kill -s TERM 0; (sleep 2; kill -s KILL 0) &"


def last_line(words: Sequence[str], timeout: float) -> bytes:
    """Run the program, and return the last line of its output that is not blank."""
    last = b""

    def read(lines: Iterable[bytes]) -> None:
        nonlocal last
        for line in lines:
            last = line.strip().rpartition(b"\r")[2] or last

    deadline = time.monotonic() + timeout

    def time_left() -> float | None:
        return None if math.isinf(deadline) else min(deadline - time.monotonic(), 1e6)

    with _started(words) as (process, output):
        reader = threading.Thread(target=read, args=(output,), daemon=True)
        reader.start()
        while time.monotonic() < deadline and (reader.is_alive() or process.poll() is None):
            reader.join(time_left())
            with suppress(subprocess.TimeoutExpired):
                process.wait(time_left())
        if reader.is_alive() or process.poll() is None:
            raise ChildProcessError(
                f"The command {list(words)} was stopped after {timeout:g} seconds. "
                "Raise --timeout if it needs longer."
            )
    if process.returncode:
        raise ChildProcessError(
            f"The command {list(words)} ended with status {process.returncode}. "
            "Run it by hand to see why."
        )
    return last


@contextmanager
def _started(words: Sequence[str]) -> Iterator[tuple[subprocess.Popen[bytes], Iterator[bytes]]]:
    process = None
    try:
        with _guarded_group() as group:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, process_group=group
            )
            yield process, _lines(process)
    finally:
        if process is not None:
            if os.name == "posix":  # the guard has asked it to stop
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)
            process.kill()
            process.wait()


def _lines(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    assert process.stdout is not None
    with process.stdout:
        yield from process.stdout


@contextmanager
def _guarded_group() -> Iterator[int | None]:
    """Yield a process group that ends on leaving. Windows has none."""
    if os.name != "posix":
        yield None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as guard:
        yield guard.pid
