"""The gpsmith command. Each command imports the library when it runs, so that --help is instant."""

import atexit
import gc
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from gpsmith._cli import campaign, forecast, optimise, predict, report, search, status, update
from gpsmith._cli.printing import note, prepare_streams
from gpsmith._runtime.cautions import OtherDataWarning
from gpsmith._runtime.files import as_private_as_sources

_ECHO_SECONDS = 1  # `timeout` signals a command, and then at once its whole group

app = typer.Typer(
    help="Find the structure a Gaussian process should have.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(search.demo)
app.command()(search.search)
app.command()(predict.predict)
app.command()(forecast.forecast)
app.command()(update.update)
app.command()(report.report)
app.command()(optimise.minimize)
app.command()(campaign.ask)
app.command(context_settings=campaign.TELL_SETTINGS)(campaign.tell)
app.command()(campaign.cancel)
app.command()(campaign.add)
app.command()(campaign.widen)
app.command()(status.status)


def main() -> None:
    """Run a command. A mistake in its input gives one message and the exit status 2."""
    gc.set_threshold(100_000)  # the imports make many objects and little garbage
    atexit.register(gc.freeze)  # which spares a last collection
    prepare_streams()
    try:
        with _terminating_as_ctrl_c(), as_private_as_sources(), warnings.catch_warnings():
            warnings.simplefilter("error", OtherDataWarning)
            app(prog_name="gpsmith")
    except MemoryError:
        note("Error: The memory ran out. Use fewer rows, columns or --jobs.")
        sys.exit(2)
    except (ValueError, OSError) as error:
        plain = isinstance(error, OSError) and error.filename
        note(f"Error: {error.filename}: {error.strerror}." if plain else f"Error: {error}")  # type: ignore[union-attr]
        sys.exit(2)


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """Batch systems and containers send SIGTERM, and leave some time to save the work."""
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _ECHO_SECONDS
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
