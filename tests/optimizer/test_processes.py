"""Whatever a trial's command starts ends with the trial, or with gpsmith."""

import os
import select
import signal
import subprocess
import sys

import pytest

from gpsmith._optimizer.processes import last_line

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses process groups")


@pytest.fixture
def lifeline(tmp_path):
    """A pipe that reads as ended once every process that opened it is gone."""
    os.mkfifo(path := tmp_path / "lifeline")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    def read():
        assert select.select([reader], [], [], 60)[0]
        return os.read(reader, 1)

    yield path, read
    os.close(reader)


def family(path, trap=""):
    return ["sh", "-c", f"{trap} exec 3>'{path}'; sleep 300 & printf x >&3; wait", "{x}"]


@pytest.mark.parametrize("trap", ["", "trap '' TERM;"], ids=["polite", "stubborn"])
def test_a_timeout_ends_the_command_and_its_children(lifeline, trap):
    path, read = lifeline
    with pytest.raises(ChildProcessError, match="stopped after 1 seconds"):
        last_line(family(path, trap), 1)
    assert (read(), read()) == (b"x", b"")


@pytest.mark.parametrize(("stop", "jobs"), [("SIGKILL", "1"), ("SIGINT", "1"), ("SIGKILL", "2")])
def test_commands_end_with_gpsmith(lifeline, stop, jobs):
    path, read = lifeline
    words = ["minimize", '{"x": {"low": 0, "high": 1}}', "--max-evaluations", "1", "--jobs", jobs]
    with subprocess.Popen([sys.executable, "-m", "gpsmith", *words, "--", *family(path)]) as parent:
        assert read() == b"x"
        parent.send_signal(getattr(signal, stop))
    assert read() == b""
