"""How the evaluator's loops are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

from gpsmith._kernels.lanes import WIDTH

# The loops allocate nothing, so they need no reference counting.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# numba's cache notices a change only in the file that defines a function, so the name under
# which a loop is cached carries a digest of every file that goes into it. It carries
# WIDTH too, which differs between machines that NUMBA_CPU_NAME makes alike to the cache.
_SOURCES = ("codes.py", "derivatives.py", "lanes.py", "tiles.py", "values.py")
_DIGEST = hashlib.sha256(b"".join(Path(__file__).with_name(n).read_bytes() for n in _SOURCES))


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls, caching it if any cache folder is writable."""
    function.__qualname__ += f"_{_DIGEST.hexdigest()[:8]}_{WIDTH}"
    loop = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # raised when no folder is
        loop.enable_caching()
    return loop


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a step of a loop into its callers."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return njit(**options)(function)
