"""What runs inside a worker. It imports little, so that workers start quickly."""

import functools
import gc
import os
import pkgutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController

_latest = threading.local()  # the parcel that this thread last opened, and its function


class Parcel(NamedTuple):
    """A function and its data, packed for the journey to a worker. It is never saved."""

    token: str
    content: np.ndarray  # of bytes: an array, which joblib shares between local processes

    @classmethod
    def of(cls, function: Callable[[Any], Any]) -> "Parcel":
        return cls(os.urandom(16).hex(), np.frombuffer(cloudpickle.dumps(function), np.uint8))

    def __call__(self, task: Any, /) -> Any:
        if getattr(_latest, "token", None) != self.token:
            _latest.function, _latest.token = cloudpickle.loads(self.content.data), self.token
        return _latest.function(task)


def call(function: Callable[[Any], Any], numbered: tuple[int, Any]) -> tuple[int, Any]:
    with one_thread():
        return numbered[0], function(numbered[1])


def settle_in(parent: int, prepare: str | None) -> None:
    """Set up a local worker process: it leaves Ctrl-C to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, lambda *_: None)  # SIG_IGN would pass on to a user's programs
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    if prepare is not None:
        gc.disable()  # imports make many objects and little garbage
        pkgutil.resolve_name(prepare)()
        gc.freeze()
        gc.enable()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


class _BlasLimit:
    """The limit holds for the whole process, so it stays until the last thread is done with it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @functools.cached_property
    def _controller(self) -> ThreadpoolController:
        import scipy.linalg  # noqa: F401  (so that the controller finds SciPy's own BLAS)

        return ThreadpoolController()

    def thread_count(self) -> int:
        """Return how many threads BLAS may use now. Our own loops take as many."""
        pools = self._controller.select(user_api="blas").info()
        return max((pool["num_threads"] for pool in pools), default=1)

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Limit BLAS to one thread: faster on small matrices, and the same bits on every worker."""
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._controller.limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


_limit = _BlasLimit()
one_thread, thread_count = _limit.hold, _limit.thread_count
