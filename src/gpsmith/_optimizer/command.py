"""A user's program as the function to optimise."""

import json
import math
import re
import shutil
from collections.abc import Collection, Sequence
from typing import Any

from gpsmith._bayesopt.spaces.variables import spelt
from gpsmith._optimizer.aims import Aims, Outcomes
from gpsmith._optimizer.processes import last_line
from gpsmith._runtime.checks import suggestion


class Command:
    """Runs `arguments` without a shell, with each {name} replaced by that variable's value.

    Other braces stay as they are. The last line of output that is not blank is the result.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        names: Collection[str],
        aims: Aims,
        timeout: float = math.inf,
    ):
        self._arguments, self._aims, self._timeout = arguments, aims, timeout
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

    def __call__(self, params: dict[str, Any]) -> Outcomes:
        last = last_line(self._words(params), self._timeout)
        try:
            result = json.loads(last) if last.startswith(b"{") else float(last)
        except (ValueError, RecursionError):
            raise ChildProcessError(
                f"The command's last line of output is {last[-80:].decode(errors='replace')!r}. "
                "Make it print the result alone on its last line: a number, or a JSON object."
            ) from None
        try:
            return self._aims.check(result)
        except ValueError as error:
            raise ChildProcessError(f"In the command's last line: {error}") from None

    def _words(self, params: dict[str, Any]) -> list[str]:
        """Fill in the command's arguments, leaving out --C={C} or --C {C} if C is inactive."""
        words: list[str] = []
        for before, word in zip(["", *self._arguments], self._arguments, strict=False):
            names = self._placeholder.findall(word)
            if not names or " " in word or params.keys() & names:
                words.append(self._placeholder.sub(lambda m: spelt(params.get(m[1], "")), word))
            elif self._placeholder.fullmatch(word) and re.fullmatch(r"--?[A-Za-z][\w.-]*", before):
                words.pop()
        return words
