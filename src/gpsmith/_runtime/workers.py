"""Run tasks side by side. This is the one place that knows joblib."""

import os
import signal
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from multiprocessing import resource_tracker
from numbers import Integral
from pickle import PicklingError
from typing import Any, Generic, Self, TypeVar

import joblib
from joblib.parallel import LokyBackend, get_active_backend

from gpsmith._runtime.worker_side import Parcel, call, settle_in
from gpsmith._runtime.worker_side import one_thread as one_thread

MAX_JOBS = 1000
IN_PROCESS = 0  # as the `n_jobs` of a pool whose function must stay here, even beside a cluster
# Up to here a second BLAS thread saves at most a quarter of a step, and nothing of a whole fit. If
# other programs are using the cores, it makes a fit over three times as slow.
_ROWS_FOR_ONE_THREAD = 1500

Task = TypeVar("Task")
Result = TypeVar("Result")
Prepare = str | None  # as "module:function", which each local worker calls first


def count_workers(n_jobs: int | None) -> int:
    """Return how many tasks would run at once, under the caller's `joblib.parallel_config`."""
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and 0 != n_jobs <= MAX_JOBS):
        raise ValueError(
            f"n_jobs is {n_jobs!r}. Use 1 to {MAX_JOBS:,} workers, or -1 for every core."
        )
    return int(joblib.effective_n_jobs(n_jobs))


def threads_for(n_rows: int) -> AbstractContextManager[None]:
    """Leave BLAS its threads only for a fit that gains by them."""
    return one_thread() if n_rows <= _ROWS_FOR_ONE_THREAD else nullcontext()


def on_cluster() -> bool:
    """Say whether the caller's `joblib.parallel_config` sends tasks to Dask."""
    return any(c.__name__ == "DaskDistributedBackend" for c in type(get_active_backend()[0]).mro())


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the tasks inside to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    try:
        from gpsmith._runtime.cluster import connect
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask. Install gpsmith's extra 'dask', or 'dask[distributed]'."
        ) from None
    with connect(address) as client, joblib.parallel_config(backend="dask", client=client):
        yield


def start_workers(n_jobs: int | None, prepare: Prepare) -> None:
    """Have local workers start up in the background, for a `Pool` with the same arguments."""
    if isinstance(get_active_backend()[0], LokyBackend) and count_workers(n_jobs) > 1:
        with ExitStack() as stack:
            _open_parallel(stack, n_jobs, prepare)


class Pool(Generic[Task, Result]):
    """Applies one function to batch after batch. The function's data goes to each worker once."""

    def __init__(
        self, function: Callable[[Task], Result], n_jobs: int | None, prepare: Prepare = None
    ):
        self._function, self._n_jobs, self._prepare = function, n_jobs, prepare
        self._stack = ExitStack()
        self._stream: Callable[[list[tuple[int, Task]]], Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def run(self, tasks: Sequence[Task]) -> Generator[tuple[int, Result | None], None, None]:
        """Yield (i, function(tasks[i])) as tasks finish, or None for one that kills its worker."""
        left = dict(enumerate(tasks))
        try:
            for i, result in self._attempt(list(left.items())):
                del left[i]
                yield i, result
        except BrokenExecutor:  # a dead worker takes other tasks along, so find the culprit alone
            for i, task in left.items():
                try:
                    yield from self._attempt([(i, task)])
                except BrokenExecutor:
                    yield i, None

    def _attempt(self, tasks: list[tuple[int, Task]]) -> Iterator[tuple[int, Result]]:
        if not tasks:
            return
        results = None
        try:
            self._stream = self._stream or self._open()
            results = self._stream(tasks)
            for result in results:  # noqa: UP028  (`yield from` would close it, with a warning)
                yield result
        except BaseException as error:
            with warnings.catch_warnings(action="ignore"):  # that some tasks are cancelled
                getattr(results, "close", int)()
            self._close()
            if isinstance(error, PicklingError) and "OSError" in str(error.__cause__):
                raise OSError(
                    "Cannot put the data in a temporary file for the workers. Free some space, "
                    "name another folder in JOBLIB_TEMP_FOLDER, or use one worker."
                ) from error
            raise

    def _open(self) -> Callable[[list[tuple[int, Task]]], Any]:
        function: Any = self._function
        if self._n_jobs == IN_PROCESS or (count_workers(self._n_jobs) == 1 and not on_cluster()):
            return lambda tasks: (call(function, task) for task in tasks)
        backend = get_active_backend()[0]
        if on_cluster():
            from gpsmith._runtime.cluster import Remote

            function = Parcel.of(function)
            remote = Remote(backend, partial(call, function))
            return self._stack.enter_context(closing(remote)).stream
        if not getattr(backend, "supports_sharedmem", False):
            function = Parcel.of(function)
        parallel = _open_parallel(self._stack, self._n_jobs, self._prepare)
        return lambda tasks: parallel(joblib.delayed(call)(function, task) for task in tasks)

    def _close(self) -> None:
        self._stream = None
        self._stack.close()


def run_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[tuple[int, Result | None]]:
    """Run one batch, as `Pool.run` does."""
    with Pool(function, n_jobs) as pool:
        yield from pool.run(tasks)


def _open_parallel(stack: ExitStack, n_jobs: int | None, prepare: Prepare) -> joblib.Parallel:
    backend = get_active_backend()[0]
    options: dict[str, Any] = {"backend": backend, "batch_size": 1, "pre_dispatch": "all"}
    if backend.supports_return_generator:
        options["return_as"] = "generator_unordered"
    if not isinstance(backend, LokyBackend):
        return stack.enter_context(joblib.Parallel(n_jobs, **options))
    # Under max_nbytes=0, joblib puts a parcel in shared memory once, and sends only its name.
    options |= {"max_nbytes": 0, "initializer": settle_in, "initargs": (os.getpid(), prepare)}
    parallel = stack.enter_context(joblib.Parallel(n_jobs, **options))
    with _interrupts_blocked(), suppress(BrokenExecutor):
        backend.submit(int)  # the first task starts every worker
    return parallel


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Processes started inside are deaf to Ctrl-C until they have settled in."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
