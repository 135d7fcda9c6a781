"""Run the command as a user does: in this process, or in one of its own that can be killed."""

import io
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

from gpsmith._cli import main

PATIENCE = 300  # seconds; reached only by a hang


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    def refuses(self, *words):
        assert self.status == 2, self.err
        assert "Traceback" not in self.err, self.err
        for word in words:
            assert word in self.err.rpartition("Error: ")[2]
        return True


def run(*arguments):
    out, err, status = io.StringIO(), io.StringIO(), 0
    argv = ["gpsmith", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Result(status, out.getvalue(), err.getvalue())


@contextmanager
def started(*arguments, module="gpsmith", output=subprocess.PIPE):
    """Yield a process that leads a group of its own, as a command in a terminal does."""
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        stdout=output,
        stderr=output,
        text=True,
        start_new_session=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        # A shell starts background jobs with Ctrl-C ignored, which their children inherit.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def finish(process):
    """Wait until the process, and every worker that shares its output, has ended."""
    out, err = process.communicate(timeout=PATIENCE)
    return Result(process.returncode, out, err)


def wait_until(condition, process):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < end
        time.sleep(0.01)


def count_candidates(checkpoint):
    return checkpoint.read_bytes().count(b"\n") - 1 if checkpoint.exists() else 0


def monthly_sales(n=60, seed=0):
    """Return a trend, a yearly cycle and a little noise."""
    t = np.arange(n)
    noise = np.random.default_rng(seed).normal(0, 0.5, 500)[:n]
    sales = 50 + 0.4 * t + 8 * np.sin(2 * np.pi * t / 12) + noise
    return pd.DataFrame(
        {"month": pd.date_range("2015-01-01", periods=n, freq="MS"), "sales": sales}
    )
