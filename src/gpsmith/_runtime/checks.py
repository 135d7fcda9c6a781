"""Checks of users' arguments. Each error names the argument, its value and the remedy."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def suggestion(word: object, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the known word nearest to `word`, or "" if none is near."""
    by_lower = {name.lower(): name for name in known}
    near = difflib.get_close_matches(str(word).lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]!r}?" if near else ""


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} is {value!r}. Use one of {listed}.{suggestion(value, choices)}")
    return value


def check_count(name: str, value: Any, *, least: int = 1, otherwise: str = "") -> int:
    """Return `value` as an int. `otherwise` lists what else the argument accepts."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        also = f", or {otherwise}" if otherwise else ""
        raise ValueError(f"{name} is {value!r}. Use a whole number of at least {least}{also}.")
    return int(value)


def check_seconds(name: str, value: Any) -> float:
    """Return a time limit in seconds, infinite for None."""
    if value is None:
        return math.inf
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > 0:
        raise ValueError(f"{name} is {value!r}. Use a positive number of seconds, or None.")
    return float(value)


def resolve_seed(random_state: Any) -> int:
    """Turn None, an integer, a Generator or a RandomState into one integer seed."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return check_count("random_state", random_state, least=0, otherwise="a generator, or None")
