"""Run tasks on a Dask cluster. Only this module imports Dask, and only once a cluster is in use.

Tasks go straight to the client of joblib's Dask backend. The backend itself would send the data
again with each batch, and would wait for ever on a task that Dask has given up.
"""

import logging
import os
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker, rejoin, secede
from distributed.comm import CommClosedError

_CONNECT_SECONDS, _WORKER_SECONDS = 15, 60
_POLL_SECONDS = 5


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """Connect to a scheduler that has a worker."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # what it would log as a traceback is raised in words
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise ConnectionError(
                f"Cannot reach a Dask scheduler at {address!r} ({error}). Start one with 'dask "
                "scheduler', and give the address that it prints, such as tcp://127.0.0.1:8786."
            ) from None
        _await_worker(stack.enter_context(client))
        yield client


def _await_worker(client: Client) -> int:
    """Return how many tasks the cluster can run at once, as soon as that is any."""
    try:
        if not (threads := sum(client.nthreads().values())):
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise TimeoutError(
            f"The Dask cluster has had no worker for {_WORKER_SECONDS} seconds. Start one with "
            "'dask worker ADDRESS', and run this again."
        ) from None
    return threads or 1


class Remote:
    """Calls a function on a cluster. Each worker gets it once, however late that worker joins."""

    def __init__(self, backend: Any, function: Callable[[Any], Any]):
        self._client, self._options = backend.client, backend.submit_kwargs
        self._name, self._unsent = f"gpsmith-{os.urandom(16).hex()}", [_Holder(function)]
        # Inside a task, such as a fold of a cross-validation, waiting must not occupy a thread:
        # with as many folds as threads, none would be left for their candidates.
        self._is_nested = _is_in_task()
        if self._is_nested:
            secede()

    def close(self) -> None:
        if self._is_nested:
            rejoin()
        with suppress(Exception):  # a lost cluster holds nothing
            self._client.unregister_worker_plugin(self._name)

    def stream(self, tasks: Sequence[Any]) -> Iterator[Any]:
        """Yield results as they come. Raise BrokenExecutor if a task keeps killing workers."""
        waiting, running, done = iter(tasks), set[Any](), queue.SimpleQueue[Any]()
        try:
            # Dask suspects every task that a dead worker held, so no worker gets a queue.
            width = _await_worker(self._client)
            if self._unsent:
                self._client.register_plugin(self._unsent.pop(), name=self._name)
            while True:
                for task in islice(waiting, max(width - len(running), 0)):
                    running.add(future := self._submit(task))
                    future.add_done_callback(done.put)
                if not running:
                    return
                try:
                    running.remove(future := done.get(timeout=_POLL_SECONDS))
                except queue.Empty:
                    width = _await_worker(self._client)
                else:
                    yield future.result()
        except KilledWorker as error:
            raise BrokenExecutor from error
        except Exception as error:
            is_lost = isinstance(error, CancelledError | CommClosedError)
            if self._client.status == "running" and not is_lost:
                raise
            raise ConnectionError(
                "The connection to the Dask scheduler is lost. Start it again, and repeat the run; "
                "with a checkpoint, it resumes."
            ) from None
        finally:
            for future in running:
                future.release()

    def _submit(self, task: Any) -> Any:
        return self._client.submit(_call_held, self._name, task, pure=False, **self._options)


def _is_in_task() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


class _Holder(WorkerPlugin):
    """As a future, the function would be dropped from idle workers, and fetched again and again."""

    def __init__(self, function: Callable[[Any], Any]):
        self.function = function


def _call_held(name: str, task: Any) -> Any:
    holder: Any = get_worker().plugins[name]
    return holder.function(task)
