"""A user's program as the function to minimise."""

import json
import math
import re
import shutil
from collections.abc import Collection, Sequence
from typing import Any

from gpsmith._optimizer.processes import last_line
from gpsmith._runtime.checks import suggestion


class Command:
    """Runs `arguments` without a shell, with each {name} replaced by that variable's value.

    Other braces stay as they are. The last line of output that is not blank is the result.
    """

    def __init__(self, arguments: Sequence[str], names: Collection[str], timeout: float = math.inf):
        self._arguments, self._timeout = arguments, timeout
        self._placeholder = re.compile(r"\{(" + "|".join(map(re.escape, names)) + r")\}")
        if not self._placeholder.search(arguments[0]) and shutil.which(arguments[0]) is None:
            raise FileNotFoundError(
                f"Cannot run {arguments[0]!r}: no such program, or it is not executable. After "
                "'--', give the program and each of its arguments as separate words."
            )
        used = {name for word in arguments for name in self._placeholder.findall(word)}
        self.unused = [name for name in names if name not in used]
        for word in arguments:
            for unknown in re.findall(r"\{(\w+)\}", self._placeholder.sub("", word)):
                if hint := suggestion(unknown, self.unused):
                    raise ValueError(f"The command has {{{unknown}}}, which the space lacks.{hint}")

    def __call__(self, params: dict[str, Any]) -> float:
        words = [
            self._placeholder.sub(lambda match: _as_text(params[match[1]]), word)
            for word in self._arguments
        ]
        last = last_line(words, self._timeout)
        try:
            return float(last)
        except ValueError:
            raise ChildProcessError(
                f"The command's last line of output is {last[-80:].decode(errors='replace')!r}. "
                "Make it print the result alone on its last line."
            ) from None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
