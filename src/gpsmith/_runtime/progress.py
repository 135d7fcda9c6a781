"""A progress bar on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from gpsmith._runtime.escapes import inert

Advance = Callable[[int, str], None]


@contextmanager
def progress_bar(title: str, total: int | None, *, show: bool) -> Iterator[Advance]:
    """Yield a function that takes the number of steps done and a status, shown as plain text."""
    if not show:
        yield lambda done, status: None
        return
    status_column = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    with Progress(
        TextColumn(title),
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False, table_column=status_column),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=4,
        expand=True,
    ) as bar:
        task = bar.add_task(title, total=total, status="")
        yield lambda done, status: bar.update(task, completed=done, status=inert(status))
